#pragma once

#include <string>
#include <vector>

#include "model/result.hpp"
#include "report/table.hpp"

namespace wg::report {

// Adds up instructions that do the same work with the same kernels for the same source line, as a model's layers do,
// under the name of the first. Most time lost first.
std::vector<RooflineRow> group_alike(const std::vector<RooflineRow>& rows);

// `title` is that of the column of names.
Table roofline_table(const std::vector<RooflineRow>& groups, std::string title, size_t top);

// A sentence on those that bound a row, or nothing.
std::string describe_peaks(const std::vector<RooflineRow>& rows);

// One sentence on how much of the time the table explains.
std::string roofline_summary(const Roofline& roofline);

// The sentence, the table and the longest unattributed kernels.
std::string roofline_text(const Roofline& roofline, RowLimit limit, const Terminal& terminal,
                          std::string_view indent = {});

// What `run` says of an HLO module beyond its time: each device's time, its memory on a GPU, and its roofline.
std::string module_text(const Benchmark& row, const Terminal& terminal);

}  // namespace wg::report
