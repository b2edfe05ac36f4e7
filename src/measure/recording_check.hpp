#pragma once

#include "measure/sampler.hpp"

namespace wg::measure {

// CUPTI adds code to every block, which can slow a kernel of many short ones by several percent. Events add a fixed
// time instead. So where that could matter, this takes a few samples with events, and if they are faster replaces all
// of `seen` with a run timed that way. Returns the facts of the timer that `seen` then comes from.
TimerFacts retime_if_recording_slows(Rig& rig, const Plan& plan, Observations& seen);

}  // namespace wg::measure
