#pragma once

#include "model/trace_stats.hpp"

namespace wg::analysis {

// Matches the kernels of two traces by name, however each profiler spells it, and says what differs.
TracePair pair_traces(TraceStats first, TraceStats second);

}  // namespace wg::analysis
