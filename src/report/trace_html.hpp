#pragma once

#include <string>

#include "model/trace_stats.hpp"

namespace wg::report {

std::string trace_html(const TraceStats& stats);
std::string trace_html(const TracePair& pair);

}  // namespace wg::report
