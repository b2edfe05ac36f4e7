#pragma once

#include <string_view>

namespace wg {

std::string_view version();

}  // namespace wg
