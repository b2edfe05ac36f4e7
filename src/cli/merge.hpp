#pragma once

#include <optional>
#include <vector>

#include "base/files.hpp"

namespace wg::cli {

// Merges these results files, prints the table or the JSON and what is missing, and writes results.json and report.html
// into `out`. Returns the exit status.
int merge_and_report(const std::vector<Path>& files, const std::optional<Path>& out, bool json);

}  // namespace wg::cli
