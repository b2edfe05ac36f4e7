#pragma once

#include <string>
#include <vector>

#include "model/timeline.hpp"
#include "model/trace_stats.hpp"

namespace wg::trace {

// The times of idle gaps count from `zero_ns`.
std::vector<DeviceStats> device_stats(const Timeline& timeline, int64_t zero_ns);
WorkTotals total_of(const Timeline& timeline, const std::vector<DeviceStats>& devices);

// The reasons in an NVML mask that cost speed, such as "power cap".
std::vector<std::string> throttle_reason_names(uint64_t mask);

}  // namespace wg::trace
