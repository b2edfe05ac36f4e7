#pragma once

#include <string>

#include "base/terminal.hpp"
#include "model/trace_stats.hpp"

namespace wg::report {

// `rows` limits the kernel table. The warnings are left to the caller.
std::string trace_text(const TraceStats& stats, size_t rows, const Terminal& terminal);
std::string trace_text(const TracePair& pair, size_t rows, const Terminal& terminal);

}  // namespace wg::report
