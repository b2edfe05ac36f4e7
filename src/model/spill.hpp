#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace wg {

// Whether a spill costs anything, worst first.
enum class SpillVerdict {
  // The function that ran has local memory.
  kSpills,
  // A kernel of this name ran, and nothing tells whether it was the variant that spilled.
  kMaySpill,
  // No trace shows this function, because only kernels appear in traces.
  kDeviceFunction,
  // Absent from a trace that has gaps.
  kNotSeen,
  // The function that ran has no local memory, so the message was about another variant.
  kDoesNotSpill,
  kAutotuningOnly,
  kNeverRan,
};
constexpr auto enum_names(SpillVerdict) {
  return std::to_array<std::string_view>(
      {"spills", "may_spill", "device_function", "not_seen", "does_not_spill", "autotuning_only", "never_ran"});
}

constexpr bool costs_nothing(SpillVerdict verdict) { return verdict >= SpillVerdict::kDoesNotSpill; }

// What a trace says about a function that the compiler warned of.
struct SpillUse {
  SpillVerdict verdict = SpillVerdict::kNeverRan;
  // These three leave out XLA's autotuning. The share is of all kernel time, from 0 to 1.
  int64_t launches = 0;
  double total_ns = 0;
  double share = 0;
  int64_t autotuning_launches = 0;
  // Stack and spills per thread of the function that ran, where it was read.
  std::optional<int64_t> local_memory_bytes;
  // An estimate of the part of total_ns that the spill costs, where the kernel was explained.
  std::optional<double> spill_ns;
  // Whether its machine code uses local memory inside a loop, where that was read.
  std::optional<bool> in_loop;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(verdict);
    WG_FIELD(launches);
    WG_FIELD(total_ns);
    WG_FIELD(share);
    WG_FIELD(autotuning_launches);
    WG_FIELD(local_memory_bytes);
    WG_FIELD(spill_ns);
    WG_FIELD(in_loop);
  }
};

// All that ptxas said about the spills of one function, across architectures, ranks and autotuning candidates.
struct Spill {
  // As ptxas prints it: mangled.
  std::string function;
  int64_t messages = 0;
  // Per thread. A message without figures counts as 0.
  int64_t min_store_bytes = 0;
  int64_t max_store_bytes = 0;
  int64_t min_load_bytes = 0;
  int64_t max_load_bytes = 0;
  // These three are known only from `ptxas -v`.
  std::vector<std::string> architectures;
  std::optional<int64_t> registers;
  bool device_function = false;
  bool from_xla = false;
  std::optional<SpillUse> use;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(function);
    WG_FIELD(messages);
    WG_FIELD(min_store_bytes);
    WG_FIELD(max_store_bytes);
    WG_FIELD(min_load_bytes);
    WG_FIELD(max_load_bytes);
    WG_FIELD(architectures);
    WG_FIELD(registers);
    WG_FIELD(device_function);
    WG_FIELD(from_xla);
    WG_FIELD(use);
  }
};

}  // namespace wg
