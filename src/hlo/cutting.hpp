#pragma once

#include <memory>

#include "hlo/module.hpp"

namespace wg::hlo {

// One fusion, library call or other operation as a module of its own, with its layouts, its configuration, its
// constants and the buffers that it overwrites. The result points into `module`. Throws Error for an instruction that
// cannot run alone.
std::unique_ptr<Module> cut_out(const Module& module, const Instruction& instruction);

}  // namespace wg::hlo
