#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace wg {

// What one kernel does in one execution of a benchmark.
struct KernelSummary {
  // Demangled.
  std::string name;
  int64_t count = 0;
  double total_ns = 0;
  // Of its first launch.
  std::vector<int64_t> grid;
  std::vector<int64_t> block;
  std::optional<int64_t> registers;
  std::optional<int64_t> shared_memory_bytes;
  // Stack and spills per thread, from the loaded function.
  std::optional<int64_t> local_memory_bytes;
  // From the compiler, where we compiled it.
  std::optional<int64_t> spill_store_bytes;
  std::optional<int64_t> spill_load_bytes;
  // The share of an SM's threads that can be resident, from 0 to 1.
  std::optional<double> occupancy;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(count);
    WG_FIELD(total_ns);
    WG_FIELD(grid);
    WG_FIELD(block);
    WG_FIELD(registers);
    WG_FIELD(shared_memory_bytes);
    WG_FIELD(local_memory_bytes);
    WG_FIELD(spill_store_bytes);
    WG_FIELD(spill_load_bytes);
    WG_FIELD(occupancy);
  }
};

// A kernel that a benchmark launched at any point, and why.
struct KernelLaunches {
  std::string name;
  // "fill", "verification", "warm-up", "timed", or "instrument" for the gate, the probes and the cache flush.
  std::string role;
  std::string library;
  int64_t count = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(role);
    WG_FIELD(library);
    WG_FIELD(count);
  }
};

}  // namespace wg
