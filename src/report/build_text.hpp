#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "model/build.hpp"

namespace wg::report {

// One sentence: what the build may use, and why.
std::string budget_text(const BuildBudget& budget);
// A headline, then a row for each of the first `most_rows` steps. No line is wider than the terminal.
std::vector<std::string> build_panel_lines(const BuildStatus& status, const Terminal& terminal, size_t most_rows);
// For a log.
std::string build_status_line(const BuildStatus& status);

std::string build_summary_text(const BuildReport& report, const Terminal& terminal, bool lists_all);
// Why steps were killed or overstepped the budget. Empty if none did.
std::string oversized_text(const BuildReport& report, const Terminal& terminal);

// What `build --json` prints; schemas/build.schema.json describes it.
std::string build_json_text(const BuildReport& report);
// Trace-event JSON, which Perfetto opens.
std::string build_timeline_text(const BuildReport& report);

}  // namespace wg::report
