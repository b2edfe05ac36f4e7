#include "model/comparison_json.hpp"

#include "base/json_fields.hpp"
#include "model/versioned_json.hpp"

namespace wg {

std::string comparison_text(const Comparison& comparison) { return json_text(to_versioned_json(comparison)); }

std::string diff_json(const ModuleDiff& diff) {
  Json object = versioned_object();
  object["diff"] = to_json_value(diff);
  return json_text(object);
}

std::string compact_text(const Comparison& comparison) { return compact_json_text(to_json_value(comparison)); }
std::string compact_text(const Trends& trends) { return compact_json_text(to_json_value(trends)); }
std::string compact_text(const HistoryEntry& entry) { return compact_json_text(to_json_value(entry)); }

Json to_json(const std::vector<StoredRun>& runs) { return to_json_value(runs); }
Json to_json(const std::vector<HistoryEntry>& entries) { return to_json_value(entries); }
Json to_json(const std::vector<ChangePoint>& change_points) { return to_json_value(change_points); }

}  // namespace wg
