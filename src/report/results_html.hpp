#pragma once

#include <string>

#include "model/comparison.hpp"
#include "model/result.hpp"
#include "model/trend.hpp"

namespace wg::report {

// One page that opens offline. A comparison and trends each add a view, and a part to each benchmark's own.
std::string results_html(const Results& results, const Comparison* comparison = nullptr,
                         const Trends* trends = nullptr);

}  // namespace wg::report
