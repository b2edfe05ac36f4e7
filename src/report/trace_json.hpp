#pragma once

#include <string>

#include "model/trace_stats.hpp"

namespace wg::report {

// As schemas/stats.schema.json describes it.
std::string trace_json(const TraceStats& stats);
std::string trace_json(const TracePair& pair);

}  // namespace wg::report
