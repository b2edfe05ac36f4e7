#pragma once

#include <string>
#include <vector>

#include "runner/runner.hpp"

// XLA's flags as candidates.
namespace wg::bisect {

// A list of disabled passes becomes one flag for each, since XLA adds such flags up. Of equal flags the last stays.
std::vector<std::string> separate_flags(const std::vector<std::string>& flags);

// Throws Error if one of these flags, from separate_flags(), disables a pass that the benchmark's XLA does not have.
// Gives a note on those that it has, but does not run for this module.
std::vector<std::string> check_passes(const runner::Variant& benchmark, const std::vector<std::string>& flags);

}  // namespace wg::bisect
