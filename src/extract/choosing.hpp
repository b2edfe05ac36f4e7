#pragma once

#include <string>
#include <vector>

#include "hlo/module.hpp"
#include "model/roofline.hpp"

// Which instructions to cut out.
namespace wg::extract {

// By its name or its kernel's. One inside a fusion stands for that fusion. Throws Error.
const hlo::Instruction& instruction_named(const hlo::Module& module, std::string_view name);

// By their time in the roofline, or without one by their cost. Of identical instructions, only the first.
std::vector<const hlo::Instruction*> costliest_instructions(const hlo::Module& module, const Roofline* roofline,
                                                            size_t count);

}  // namespace wg::extract
