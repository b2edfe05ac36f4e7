#pragma once

#include <string>

#include "hlo/module.hpp"

namespace wg::hlo {

// HLO text that XLA and our own parser read back as the same module. Fields of a proto that have no row in the
// attribute table cannot be written, and named shardings and mesh groups come out as lists of devices.
std::string print_module(const Module& module);

}  // namespace wg::hlo
