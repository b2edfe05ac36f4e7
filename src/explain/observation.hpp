#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace wg::explain {

// How often warps were found at one instruction, by NVIDIA's name for their state.
struct InstructionSamples {
  uint32_t offset = 0;
  std::map<std::string, double> states;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(offset);
    WG_FIELD(states);
  }
};

// All that was seen of one launch of a kernel. The last two are empty where counters were refused.
struct Observation {
  // Mangled.
  std::string symbol;
  // By the timing, and never by a pass for counters.
  double time_ns = 0;
  double clock_mhz = 0;
  // Whether its data had to come from memory, and could not have stayed in L2.
  bool is_cold = true;
  std::vector<int64_t> grid;
  std::vector<int64_t> block;
  int64_t registers = 0;
  int64_t shared_bytes = 0;
  std::optional<std::vector<uint32_t>> parameters;
  // Of the roof that its known flops and bytes give.
  std::optional<double> declared_roof_share;
  // By NVIDIA's names.
  std::map<std::string, double> counters;
  std::vector<InstructionSamples> samples;

  int64_t blocks() const { return grid[0] * grid[1] * grid[2]; }
  int64_t threads() const { return block[0] * block[1] * block[2]; }

  static void fields(auto& self, auto& visit) {
    WG_FIELD(symbol);
    WG_FIELD(time_ns);
    WG_FIELD(clock_mhz);
    WG_FIELD(is_cold);
    WG_FIELD(grid);
    WG_FIELD(block);
    WG_FIELD(registers);
    WG_FIELD(shared_bytes);
    WG_FIELD(parameters);
    WG_FIELD(declared_roof_share);
    WG_FIELD(counters);
    WG_FIELD(samples);
  }
};

}  // namespace wg::explain
