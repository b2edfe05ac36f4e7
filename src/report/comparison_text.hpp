#pragma once

#include <string>

#include "base/terminal.hpp"
#include "model/comparison.hpp"
#include "report/table.hpp"

namespace wg::report {

constexpr size_t kTopKernels = 8;

// The conclusion, the table, then what changed in each benchmark that needs a look, with its kernels up to `limit`.
std::string comparison_terminal(const Comparison& comparison, RowLimit limit, const Terminal& terminal);
// For a pull request or a job summary: the findings first, and short enough for a comment.
std::string comparison_markdown(const Comparison& comparison, size_t top_kernels);
std::string comparison_csv(const Comparison& comparison);

// "+1.20%".
std::string format_change(double ratio);
// "registers 128 -> 168; ...".
std::string describe(const std::vector<Difference>& differences);

}  // namespace wg::report
