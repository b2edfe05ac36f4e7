#pragma once

#include <cstdint>
#include <string>

namespace wg {

// The GPU that work runs on, as CUDA describes it.
struct Card {
  std::string name;
  std::string uuid;
  // 90 for compute capability 9.0.
  int architecture = 0;
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  double max_clock_mhz = 0;
  double memory_clock_mhz = 0;
  int memory_bus_bits = 0;
  int64_t memory_bytes = 0;
  int64_t l2_bytes = 0;
};

}  // namespace wg
