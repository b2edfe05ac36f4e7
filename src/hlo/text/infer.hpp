#pragma once

#include "hlo/module.hpp"

namespace wg::hlo {

// The shape of an instruction that was written without one. Throws Error if its operands do not settle it.
const Shape* infer_shape(Arena& arena, const Instruction& instruction);

// For a few opcodes XLA's parser disregards all or part of the shape that is written; this gives the one it uses.
const Shape* effective_shape(Arena& arena, const Instruction& instruction);

}  // namespace wg::hlo
