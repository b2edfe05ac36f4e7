#pragma once

#include <string>
#include <vector>

#include "runner/runner.hpp"

// XLA's flags as candidates.
namespace wg::bisect {

// A list of disabled passes becomes one flag for each, since XLA adds such flags up. One that a later flag overrides is
// left out. Each of these functions adds to `notes` what the user should know.
std::vector<std::string> separate_flags(const std::vector<std::string>& flags, std::vector<std::string>& notes);

// A candidate that the suite or $XLA_FLAGS has too would be in every trial, and so seem harmless. This changes that
// variable for the whole process.
void take_out_of_baseline(const std::vector<std::string>& candidates, suite::Job& job, std::vector<std::string>& notes);

// Throws Error if a candidate disables a pass that the benchmark's XLA does not have.
void check_passes(const runner::Variant& benchmark, const std::vector<std::string>& flags,
                  std::vector<std::string>& notes);

}  // namespace wg::bisect
