#pragma once

#include <string>
#include <string_view>

namespace wg {

// The C++ name behind a mangled one; any other name comes back unchanged.
std::string demangle(std::string_view name);

// For showing. The C++ runtime refuses names of more than 1024 bytes, which CUTLASS's often are; of those this gives
// the first template arguments and "...", so different names can give the same text.
std::string demangle_start(std::string_view name);

}  // namespace wg
