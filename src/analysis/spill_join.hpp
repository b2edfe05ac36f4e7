#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/kernel.hpp"
#include "model/spill.hpp"

namespace wg {
struct Timeline;
}

namespace wg::analysis {

// The launches of one name whose functions had the same local memory. XLA compiles many functions under one name.
struct KernelUse {
  // Mangled or not.
  std::string name;
  std::optional<int64_t> local_memory_bytes;
  // Outside XLA's autotuning.
  int64_t launches = 0;
  double total_ns = 0;
  int64_t autotuning_launches = 0;
};

// As much of a trace as the join needs.
struct DeviceWork {
  std::vector<KernelUse> kernels;
  // Of the kernels outside autotuning. Copies are left out, since loading and autotuning make most of a process's.
  double total_ns = 0;
  // Why a kernel may have run without being listed, or empty.
  std::string gap;
  // Nsight Systems writes "k<(int)4>(T1 *)" where the C++ runtime's demangler writes "k<4>(float*)".
  bool has_nsight_names = false;
};

DeviceWork device_work(const Timeline& timeline);
// Of one execution of a benchmark.
DeviceWork device_work(const std::vector<KernelSummary>& kernels);

// Sets each spill's `use`.
void join_spills(std::vector<Spill>& spills, const DeviceWork& work);

// The kernels that ran with local memory although no spill names them, longest first: they were compiled earlier or
// silently, call a function that spills, or keep an array on their stack.
std::vector<KernelUse> unwarned_local_memory(const std::vector<Spill>& spills, const DeviceWork& work);

}  // namespace wg::analysis
