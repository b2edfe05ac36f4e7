#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/result.hpp"
#include "report/table.hpp"

namespace wg::report {

// GEMM results in the columns of the CUTLASS profiler's CSV, after one for each tag; ours follow them.
Table profiler_table(const Results& results, const std::vector<std::pair<std::string, std::string>>& tags);

}  // namespace wg::report
