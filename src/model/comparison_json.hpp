#pragma once

#include <string>

#include "model/comparison.hpp"
#include "model/trend.hpp"

namespace wg {

// What `compare --json` prints.
std::string comparison_text(const Comparison& comparison);

// Without white space or a version, for a page to carry.
std::string compact_text(const Comparison& comparison);
std::string compact_text(const Trends& trends);

}  // namespace wg
