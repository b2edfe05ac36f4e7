#pragma once

// fmt's small header checks format strings at compile time. Its large one is compiled once, in format.cpp.
#define FMT_ASSERT(condition, message) static_cast<void>(0)
#if __has_include(<fmt/base.h>)
#include <fmt/base.h>
#else
#include <fmt/core.h>
#endif

#include <string>
#include <string_view>

namespace wg {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

// Takes numbers and strings; pass a path as path.string().
template <typename... Args>
std::string format(fmt::format_string<Args...> pattern, Args&&... args) {
  return format_arguments(pattern, fmt::make_format_args(args...));
}

}  // namespace wg
