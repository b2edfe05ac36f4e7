#include "model/comparison_json.hpp"

#include "base/json_fields.hpp"

namespace wg {

std::string comparison_text(const Comparison& comparison) { return json_text(to_versioned_json(comparison)); }

std::string compact_text(const Comparison& comparison) { return compact_json_text(to_json_value(comparison)); }
std::string compact_text(const Trends& trends) { return compact_json_text(to_json_value(trends)); }

}  // namespace wg
