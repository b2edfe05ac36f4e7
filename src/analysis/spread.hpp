#pragma once

#include "model/timeline.hpp"
#include "model/trace_stats.hpp"
#include "trace/filter.hpp"

namespace wg::analysis {

// Gives a Spread to up to `most` of the kernels, ops or ranges in `stats`: the longest that take at least 1% of the
// time. `timeline` is the whole trace, and `stats` describes what passes `filter`.
void explain_spreads(const Timeline& timeline, const trace::Filter& filter, size_t most, TraceStats& stats);

}  // namespace wg::analysis
