#pragma once

#include "base/files.hpp"
#include "model/timeline.hpp"

namespace wg::trace {

// Trace-event JSON, with Kineto's categories, so that Perfetto and the tools for PyTorch's traces open it. Throws
// Error.
void write_perfetto(const Timeline& timeline, const Path& path);

}  // namespace wg::trace
