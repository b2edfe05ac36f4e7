#pragma once

#include <optional>

#include "model/timeline.hpp"
#include "model/trace_stats.hpp"

namespace wg::trace {

// Everything but the causes of spread, which analysis/spread.hpp adds. Times count from `zero_ns`, or else from the
// first activity.
TraceStats summarize(const Timeline& timeline, Grouping grouping = Grouping::kKernel,
                     std::optional<int64_t> zero_ns = {});

}  // namespace wg::trace
