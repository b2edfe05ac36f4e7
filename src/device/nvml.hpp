#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/health.hpp"
#include "model/machine.hpp"

// What NVML says of the GPUs. It only reads: nothing here changes a clock, limit or mode. Without NVML every answer is
// empty.
namespace wg::device {

std::vector<GpuFacts> nvml_gpus();
std::optional<std::string> nvml_driver_version();

class GpuMonitor {
 public:
  // By UUID, because CUDA and NVML number devices differently.
  explicit GpuMonitor(const std::string& uuid);

  bool available() const { return device_ != nullptr; }
  // Throttling now and so far. Power and energy take longer to read.
  measure::Health health(bool with_power) const;
  // The clock that was asked for; a kernel can run at less.
  std::optional<double> clock_mhz() const;
  std::optional<double> power_w() const;
  // NVML's mask of reasons for a lowered clock.
  std::optional<uint64_t> clock_reasons() const;
  // Processes that hold a compute context, ours included. Their ids mean nothing inside a container.
  std::optional<int> compute_processes() const;

 private:
  void* device_ = nullptr;
};

}  // namespace wg::device
