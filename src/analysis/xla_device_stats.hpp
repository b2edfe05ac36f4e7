#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace wg::analysis {

// The sums that XLA's own tools take over an XSpace, flaws included: copies count as device time, and streams that
// overlap count twice. They are kept apart from the timeline, which leaves some of those events out.
struct XlaDeviceStats {
  // get_device_stats_main: every line of /device:GPU:0. Nothing if there is no such plane.
  std::optional<double> first_gpu_us;
  double first_gpu_memcpy_us = 0;
  // compute_xspace_stats_main: the streams, as a mean over the GPUs that did any work.
  int64_t gpus = 0;
  double device_us = 0;
  double memcpy_us = 0;
  double gpu_wall_us = 0;
  double host_wall_us = 0;
  double cpu_us = 0;
  std::optional<int64_t> peak_memory_bytes;
};

// Throws wire::Malformed for anything but an XSpace.
XlaDeviceStats xla_device_stats(std::string_view xspace);

}  // namespace wg::analysis
