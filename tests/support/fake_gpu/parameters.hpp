#pragma once

#include <cstdint>
#include <string>

#include "clock_model.hpp"

namespace fake {

// FAKE_GPU sets these, as in FAKE_GPU="step_ns=1024 clocks=1980:2,1995:0.5 wrong=split2". The keys are the members'
// names, and for the clock: ripple, period_ns, step_ns, and clocks, which lists MHZ:SECONDS.
struct Parameters {
  ClockModel clock;

  std::string name = "Fake GPU";
  int architecture = 90;
  int multiprocessors = 100;
  int max_clock_mhz = 2000;
  // With the bus, 2 TB/s.
  int memory_clock_mhz = 2500;
  int memory_bus_bits = 3200;
  int64_t memory_bytes = 1 << 30;
  int l2_bytes = 1 << 18;

  // What a launch costs the host, in virtual time.
  int64_t launch_ns = 4000;
  // And what CUPTI adds to that from its first recording until it is finalized, even while it is idle.
  int64_t cupti_launch_ns = 0;
  // What a block costs its SM while CUPTI records. Blocks short of a whole round of the SMs are free.
  int64_t cupti_block_ns = 15;
  // What a flush of L2 pays after a kernel, and the most of that which another kernel pays.
  int64_t write_back_ns = 0;
  int64_t unhidden_ns = INT64_MAX;
  // The idle time between two kernels of a stream.
  int64_t gap_ns = 0;
  // The first SM that a context may use.
  int first_sm = 0;
  // Of L2, for lines that persist. While there are any, other kernels take half their time.
  int persisting_bytes = 0;
  // "free", "taken" by another profiler, "unsupported" as on a virtual GPU, or "miscounting" the time in its records.
  // "newest" is free too, and has the second interface.
  std::string cupti = "free";
  // "refused" for want of privileges, "busy" or "open".
  std::string counters = "refused";
  // The share of the card's time that another process takes.
  double stolen = 0;
  // CARD:MASK holds one card's clock down for NVML's reasons, in hexadecimal. A mask of "x" is not supported.
  std::string reasons;
  int mps_clients = 0;

  // Kernels whose names contain these give one wrong element, touch an illegal address, never end, and spill.
  std::string wrong;
  std::string faults;
  std::string hangs;
  std::string spills;
  // Whether the plugin has a profiler.
  bool profiler = true;
};

// Aborts at a key or value that it does not know.
const Parameters& parameters();

inline bool matches(const std::string& kernel, const std::string& part) {
  return !part.empty() && kernel.find(part) != std::string::npos;
}

}  // namespace fake
