#pragma once

#include <string_view>

namespace wg {

// The columns that text takes on a terminal: two for a wide character and none for a combining one.
size_t display_width(std::string_view text);

}  // namespace wg
