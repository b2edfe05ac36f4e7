#pragma once

#include <functional>

#include "timing/session.hpp"

namespace wg::timing {

// Gives a timed row its explanation and findings, by running its work some more times. What cannot be looked at becomes
// a note; only what the work itself throws is thrown. `between_steps` is optional, for a sign of life.
void explain_row(Session& session, const device::Gpu& gpu, const Work& work, Benchmark& row,
                 const std::function<void()>& between_steps = {});

// For a row that was to be explained and cannot be. `reason` follows "because".
void leave_unexplained(Benchmark& row, std::string_view reason);

}  // namespace wg::timing
