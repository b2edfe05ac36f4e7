#pragma once

#include <string_view>

#include "base/input.hpp"
#include "model/timeline.hpp"

namespace wg::trace {

bool looks_like_sqlite(std::string_view start);

// An export of Nsight Systems. `path` is where `input` came from. An export can hold ten NVTX ranges for each kernel,
// so without `all_ranges` they are read only if there are few. Throws Error.
Timeline read_nsys(const Path& path, Input& input, bool all_ranges);
// The same for a plain file, which messages call `name`.
Timeline read_nsys(const Path& path, const std::string& name, bool all_ranges);

}  // namespace wg::trace
