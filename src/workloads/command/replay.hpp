#pragma once

#include <string>

#include "measure/plan.hpp"
#include "model/result.hpp"
#include "model/timeline.hpp"

namespace wg::workloads::command {

// What one sample is: a run of the range, or else a launch of the kernel, or else all that the command did. With both,
// it is the kernel's launches in a run of the range.
struct Timed {
  std::string kernel;
  std::string range;
};

// Puts a recording through the engine that times everything else, and fills `row`. With a range, the timeline's sites
// must be numbered for it. Throws Error if nothing matches, or records were lost.
void time_recording(const Timeline& timeline, const Timed& timed, const measure::Limits& limits, Benchmark& row);

}  // namespace wg::workloads::command
