#pragma once

#include <nlohmann/json_fwd.hpp>

namespace wg {

using Json = nlohmann::ordered_json;

constexpr int kSchemaVersion = 1;

}  // namespace wg
