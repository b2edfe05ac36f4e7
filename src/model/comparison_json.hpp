#pragma once

#include <string>

#include "base/json_fwd.hpp"
#include "model/comparison.hpp"
#include "model/trend.hpp"

namespace wg {

// What `compare --json` prints.
std::string comparison_text(const Comparison& comparison);
// What `cost A B --json` prints.
std::string diff_json(const ModuleDiff& diff);

// Without white space or a version, for a page to carry.
std::string compact_text(const Comparison& comparison);
std::string compact_text(const Trends& trends);
std::string compact_text(const HistoryEntry& entry);

Json to_json(const std::vector<StoredRun>& runs);
Json to_json(const std::vector<HistoryEntry>& entries);
Json to_json(const std::vector<ChangePoint>& change_points);

}  // namespace wg
