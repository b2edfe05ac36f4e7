#pragma once

#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "model/timeline.hpp"

namespace wg::trace {

// The files of one recording: those of its processes, and of the clock sampler. Throws Error.
//
// With `timed_range`, a pattern, each run of a range of that name is numbered, and what its process launched meanwhile
// gets the number as Site::instance. That includes other threads, since PyTorch launches a backward pass from its own.
Timeline read_recording(const std::vector<Path>& files, std::string_view timed_range = {});

}  // namespace wg::trace
