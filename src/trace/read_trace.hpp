#pragma once

#include "base/files.hpp"
#include "model/timeline.hpp"

namespace wg::trace {

// One trace in any format that we know, recognised by content. Throws Error.
Timeline read_trace(const Path& path);

}  // namespace wg::trace
