#pragma once

#include <string_view>

#include "model/timeline.hpp"

namespace wg::analysis {

// Inside a CUDA graph a launch loses its HLO op. `plain` is a trace of as many executions of the same module without
// graphs, whose launches keep theirs. Each launch in `timed` takes the op of the launch in `plain` that has the same
// kernel, grid and block and the same place among those. Launches without such a partner stay as they are.
void copy_ops(const Timeline& plain, std::string_view module, Timeline& timed);

}  // namespace wg::analysis
