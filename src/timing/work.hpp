#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace wg::timing {

// How to execute something once. Only `launch` is always there.
struct Work {
  // Starts one execution.
  std::function<void()> launch;
  // Runs before each execution, untimed, and says whether it used the device.
  std::function<bool()> prepare;
  // For work on streams that are out of reach: waits for all executions that were started.
  std::function<void()> finish;
  // For virtual CPU devices, in place of `finish`: waits, and gives the moment at which each had finished.
  std::function<std::vector<int64_t>()> finish_each;
  // Starts this many, with less between two of them than calls of `launch` would have.
  std::function<void(int64_t)> repeat_launch;
  // Then it cannot be put behind the gate.
  bool waits_for_device = false;
};

}  // namespace wg::timing
