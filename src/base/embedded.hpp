#pragma once

#include <string_view>

// Defines `std::string_view embedded_NAME()` for a file that warpgauge_embed() in CMake put into the binary.
// A zero byte follows the content. Use it at namespace scope, outside any unnamed namespace.
#define WG_EMBEDDED(NAME)                                                         \
  extern "C" const char wg_embedded_##NAME##_begin[], wg_embedded_##NAME##_end[]; \
  inline std::string_view embedded_##NAME() { return {+wg_embedded_##NAME##_begin, +wg_embedded_##NAME##_end}; }
