#pragma once

#include <vector>

#include "sass/instruction.hpp"

namespace wg::sass {

// Fills in what follows from the order of a kernel's instructions: loops, rare paths, products and waits for loads.
void mark_flow(std::vector<Instruction>& code);

// Whether a branch or an exit can also go on to the next instruction.
bool is_conditional(const Instruction& instruction);

}  // namespace wg::sass
