#pragma once

#include <cstdint>
#include <string_view>

#include "model/timeline.hpp"

namespace wg::trace {

// A call on the host that put work on a device.
struct HostLaunch {
  int64_t time_ns = 0;
  uint32_t process = 0;
  // Its device activities carry the same number, which is unique within the process.
  uint32_t correlation = 0;
  uint32_t thread = 0;
  // The op, if the reader knows it.
  StringId op = 0;
  // For the reader's own use.
  uint32_t tag = 0;
  // Set by resolve().
  uint32_t site = 0;
};

// Joins device activities to the ranges that were open on the host when they were launched.
class LaunchContext {
 public:
  void add(const HostLaunch& launch) { launches_.push_back(launch); }
  PodVector<HostLaunch>& launches() { return launches_; }

  // Call once, when all launches and the timeline's ranges are in.
  void resolve(Timeline& timeline);
  // Null if the launch was not recorded.
  const HostLaunch* find(uint32_t process, uint32_t correlation);
  uint32_t site_of(uint32_t process, uint32_t correlation) {
    const HostLaunch* launch = find(process, correlation);
    return launch != nullptr ? launch->site : 0;
  }

 private:
  PodVector<HostLaunch> launches_;
  size_t last_found_ = 0;
};

// Without the counters by which PyTorch makes every instance of a range a new name.
std::string_view without_counters(std::string_view range_name);

}  // namespace wg::trace
