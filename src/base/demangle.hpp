#pragma once

#include <string>
#include <string_view>

namespace wg {

// The C++ name behind a mangled one; any other name comes back unchanged.
std::string demangle(std::string_view name);

}  // namespace wg
