#pragma once

#include <string_view>

#include "base/input.hpp"
#include "model/timeline.hpp"

namespace wg::trace {

// XSpace has no magic number; this checks that `start` begins as one would.
bool looks_like_xspace(std::string_view start);

// One pass, in memory that grows with the device activities alone. Throws Error.
Timeline read_xspace(Input& input);

}  // namespace wg::trace
