#pragma once

#include "hlo/module.hpp"

namespace wg::hlo {

// The shape of an instruction that was written without one. Throws Error if its operands do not settle it.
const Shape* infer_shape(Arena& arena, const Instruction& instruction);

}  // namespace wg::hlo
