#include "workloads/diagnosis.hpp"

#include <functional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "device/cuda.hpp"
#include "device/machine_facts.hpp"
#include "device/plugin_search.hpp"
#include "workloads/gemm/cutlass_build.hpp"
#include "workloads/target.hpp"

namespace wg::workloads {
namespace {

// `describe` throws Error if the thing is missing.
Check check(std::string name, std::string needed_for, const std::function<std::string()>& describe) {
  try {
    std::string detail = describe();
    return {std::move(name), std::move(needed_for), true, std::move(detail)};
  } catch (const Error& error) {
    return {std::move(name), std::move(needed_for), false, replace_all(error.what(), "\n", " "), error.remedy()};
  }
}

std::string describe_gpu() {
  if (const std::optional<Error> reason = device::why_no_gpu()) {
    throw Error(reason->what(), "Use a machine with an NVIDIA GPU; a container needs --gpus all.");
  }
  return wg::format("{}, with a driver for CUDA {}", device::describe_card().name,
                    device::cuda_version_text(device::driver_cuda_version()));
}

std::string describe_nvml(const Machine& machine) {
  if (machine.versions.contains("driver")) return "driver " + machine.versions.at("driver");
  throw Error("libnvidia-ml.so.1 was not found", "It comes with NVIDIA's driver.");
}

std::string describe_plugin(const Path& plugin) {
  const PluginFacts facts = probe_plugin(plugin);
  return wg::format("{}, PJRT {}, for the {}: {}", plugin_version(plugin), facts.api_version,
                    facts.device == DeviceKind::kGpu ? "GPU" : "CPU", plugin.string());
}

std::string describe_installed_plugin(DeviceKind device) {
  const std::optional<Path> plugin = device::find_plugin(device);
  if (!plugin) throw device::missing_plugin(device);
  return describe_plugin(*plugin);
}

std::string describe_cutlass() {
  const Path headers = gemm::find_cutlass_headers(std::nullopt);
  return wg::format("{}: {}", gemm::cutlass_version(headers), headers.string());
}

Check check_library(const char* title, const char* stem, const char* pip_package, std::string needed_for) {
  return check(title, std::move(needed_for),
               [=] { return device::locate_cuda_library(title, stem, pip_package).string(); });
}

}  // namespace

Diagnosis diagnose(const std::optional<Path>& plugin) {
  Diagnosis diagnosis{device::describe_machine()};
  diagnosis.checks = {
      check("CPU plugin", "HLO on the CPU", [] { return describe_installed_plugin(DeviceKind::kCpu); }),
      check("GPU", "all timing on a GPU", describe_gpu),
      check("GPU plugin", "HLO on the GPU", [] { return describe_installed_plugin(DeviceKind::kGpu); }),
      check("NVML", "throttling and power", [&] { return describe_nvml(diagnosis.machine); }),
      check_library("CUPTI", "cupti", "nvidia-cuda-cupti", "device times and trace"),
      check_library("cuBLASLt", "cublasLt", "nvidia-cublas", "gemm with cuBLAS"),
      check_library("NVRTC", "nvrtc", "nvidia-cuda-nvrtc", "your own .cu kernels"),
      check("nvcc", "gemm with CUTLASS", [] { return gemm::find_nvcc().string(); }),
      check("CUTLASS", "gemm with CUTLASS", describe_cutlass),
  };
  if (const std::optional<Path> chosen = plugin ? plugin : device::plugin_from_environment()) {
    diagnosis.checks.push_back(check("Chosen plugin", "HLO", [&] { return describe_plugin(*chosen); }));
  }
  return diagnosis;
}

}  // namespace wg::workloads
