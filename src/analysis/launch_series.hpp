#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/timeline.hpp"
#include "trace/filter.hpp"
#include "trace/groups.hpp"

namespace wg::analysis {

// One launch of a kernel, with what only a walk over the whole device can say about it.
struct LaunchRef {
  uint32_t activity;
  uint16_t device;
  // The part of it during which another stream was at work, in 255ths.
  uint8_t overlap;
  // Whether the device had been idle long enough to cool its caches or lower its clock.
  bool after_idle;
};

// For each of `groups`, its launches that pass `matcher`, in order of time. What does not pass still counts as overlap.
std::vector<std::vector<LaunchRef>> find_launches(const Timeline& timeline, const trace::Grouper& grouper,
                                                  const trace::Matcher& matcher, std::span<const uint32_t> groups);

// A division of the launches into classes, numbered from 0.
struct Classes {
  std::vector<uint16_t> of;
  size_t count = 0;
};

// What may explain the times of one kernel's launches.
class LaunchSeries {
 public:
  LaunchSeries(const Timeline& timeline, std::vector<LaunchRef> launches)
      : timeline_(timeline), launches_(std::move(launches)) {}

  const Timeline& timeline() const { return timeline_; }
  size_t size() const { return launches_.size(); }
  const LaunchRef& ref(size_t i) const { return launches_[i]; }
  const DeviceTimeline& device(size_t i) const { return timeline_.devices[launches_[i].device]; }
  const Activity& activity(size_t i) const { return device(i).activities[launches_[i].activity]; }
  const Operation& operation(size_t i) const { return timeline_.operation_of(activity(i)); }

  Classes devices() const;
  // Also tells kernels apart, for a group that is an op or a range.
  Classes shapes() const;
  // By op, range and graph node.
  Classes sites() const;
  // By what ran before and after on the device.
  Classes neighbours() const;
  // By a launch's number on its device, modulo `period`.
  Classes places(size_t period) const;
  // After how many launches the work around them repeats, or 0.
  size_t launches_per_step() const;
  // The first reading at least `lag_ns` after the middle of each launch; empty if one has none. NVML reports late.
  std::vector<float> clocks_mhz(int64_t lag_ns) const;
  // Of the readings between the first launch and the last.
  uint64_t throttle_reasons() const;

 private:
  uint64_t neighbourhood(size_t i) const;

  const Timeline& timeline_;
  std::vector<LaunchRef> launches_;
};

}  // namespace wg::analysis
