#include "doctor/diagnosis.hpp"

#include <algorithm>
#include <functional>

#include "base/format.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "device/cuda/cuda.hpp"
#include "device/discovery/card_support.hpp"
#include "device/discovery/plugin_search.hpp"
#include "device/machine_facts.hpp"
#include "sass/disassembler.hpp"
#include "worker/target.hpp"
#include "workloads/gemm/cutlass_build.hpp"

namespace wg::doctor {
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
  if (const auto too_old = device::driver_too_old_for(device::kOldestCudaMajor))
    throw Error(*too_old, "Upgrade the driver.");
  if (const std::optional<Error> reason = device::why_no_gpu()) {
    throw Error(reason->what(), "Use a machine with an NVIDIA GPU; a container needs --gpus all.");
  }
  return wg::format("{}, with a driver for CUDA {}", device::describe_card().name,
                    device::cuda_version_text(device::driver_cuda_version()));
}

std::string describe_nvml(const Machine& machine) {
  if (machine.versions.contains("driver")) return "driver " + machine.versions.at("driver");
  throw Error("libnvidia-ml.so.1 was not found, or did not start",
              "It comes with NVIDIA's driver; a container needs the 'utility' capability.");
}

std::string describe_plugin(const Path& plugin) {
  const worker::PluginFacts facts = worker::probe_plugin(plugin);
  return wg::format("{}, PJRT {}, for the {}: {}", worker::plugin_version(plugin), facts.api_version,
                    facts.device == DeviceKind::kGpu ? "GPU" : "CPU", plugin.string());
}

std::string describe_installed_plugin(DeviceKind device) {
  const std::optional<Path> plugin = device::find_plugin(device);
  if (!plugin) throw device::missing_plugin(device);
  return describe_plugin(*plugin);
}

std::string describe_nvcc() {
  const Path nvcc = workloads::gemm::find_nvcc();
  const std::string said = run_and_capture({.arguments = {nvcc, "--version"}}, 60 * kSecond).output;
  const std::vector<std::string_view> words = split_words(said);
  const auto release = std::ranges::find(words, "release");
  if (words.end() - release < 2)
    throw Error(wg::format("{} does not tell its version", nvcc.string()), "Set CUDA_HOME to a CUDA toolkit.");
  const std::string_view version = split(release[1], ',')[0];
  const auto major = static_cast<int>(parse_integer(split(version, '.')[0]).value_or(0));
  if (const auto too_old = device::driver_too_old_for(major)) {
    throw Error(wg::format("what {} builds cannot run, because {}", nvcc.string(), *too_old),
                wg::format("Set CUDA_HOME to a CUDA {} toolkit, or upgrade the driver.", device::usable_cuda_major()));
  }
  const auto minor = static_cast<int>(parse_integer(split(version, '.').back()).value_or(0));
  for (const auto& problem : {device::card_too_old_for(major), device::card_too_new_for(major * 1000 + minor * 10)}) {
    if (!problem) continue;
    throw Error(wg::format("{} cannot be used, because {}", nvcc.string(), *problem),
                wg::format("Set CUDA_HOME to a recent CUDA {} toolkit.", device::usable_cuda_major()));
  }
  return wg::format("CUDA {}: {}", version, nvcc.string());
}

std::string describe_cutlass() {
  const Path headers = workloads::gemm::find_cutlass_headers(std::nullopt);
  return wg::format("{}: {}", workloads::gemm::cutlass_version(headers), headers.string());
}

// Loads it as a run would.
Check check_library(const device::ToolkitLibrary& library, std::string needed_for) {
  const device::LibrarySearch search = device::search_cuda_library(library.stem);
  const auto chosen = std::ranges::find_if(search.copies, [](const auto& copy) { return !copy.problem; });
  Check result = check(std::string(library.title), std::move(needed_for), [&] {
    if (!search.library) throw device::unusable_library(library, search.copies);
    return wg::format("CUDA {}: {}", chosen->major, chosen->file.lexically_normal().string());
  });
  if (result.found) result.source = chosen->source;
  for (const device::LibraryCopy& copy : search.copies) {
    if (&copy == (result.found ? &*chosen : &search.copies.front())) continue;
    result.passed_over.push_back({copy.file.lexically_normal(), copy.source, copy.problem.value_or("it comes later")});
  }
  return result;
}

// A module's worker shares CUPTI with its plugin, and so may take another copy than the other commands.
std::optional<Check> check_cupti_for_plugin(const std::optional<Path>& plugin) {
  const auto best = [](const Path& near) {
    std::vector<device::LibraryCopy> copies = device::cuda_library_copies(device::kCupti.stem, near);
    std::erase_if(copies, [](const device::LibraryCopy& copy) { return copy.problem.has_value(); });
    return copies.empty() ? std::nullopt : std::optional(copies.front());
  };
  const auto beside = plugin ? best(*plugin) : std::nullopt;
  const auto usual = best({});
  if (!beside || (usual && is_same_file(beside->file, usual->file))) return std::nullopt;
  return Check{.name = "CUPTI for HLO",
               .needed_for = "device times of modules",
               .found = true,
               .detail = wg::format("CUDA {}: {}", beside->major, beside->file.lexically_normal().string()),
               .source = beside->source};
}

}  // namespace

Diagnosis diagnose(const std::optional<Path>& plugin) {
  const std::optional<Path> chosen = plugin ? plugin : device::plugin_from_environment();
  // Before any copy is loaded here, which would then win.
  const std::optional<Check> cupti_for_plugin =
      check_cupti_for_plugin(chosen ? chosen : device::find_plugin(DeviceKind::kGpu));
  Diagnosis diagnosis{device::describe_machine()};
  diagnosis.checks = {
      check("CPU plugin", "HLO on the CPU", [] { return describe_installed_plugin(DeviceKind::kCpu); }),
      check("GPU", "all timing on a GPU", describe_gpu),
      check("GPU plugin", "HLO on the GPU", [] { return describe_installed_plugin(DeviceKind::kGpu); }),
      check("NVML", "seeing throttling, power and other processes", [&] { return describe_nvml(diagnosis.machine); }),
      check_library(device::kCupti, "trace, kernel lists and exact device times"),
      check_library(device::kCublas, "gemm with cuBLAS"),
      check_library(device::kNvrtc, "your own .cu kernels"),
      check("nvcc", "gemm with CUTLASS", describe_nvcc),
      check("CUTLASS", "gemm with CUTLASS", describe_cutlass),
      check("nvdisasm", "explaining from machine code", [] { return sass::require_binary_tool("nvdisasm").string(); }),
      check("cuobjdump", "explain on objects and libraries",
            [] { return sass::require_binary_tool("cuobjdump").string(); }),
  };
  if (cupti_for_plugin)
    diagnosis.checks.insert(std::ranges::find(diagnosis.checks, device::kCupti.title, &Check::name) + 1,
                            *cupti_for_plugin);
  if (chosen) diagnosis.checks.push_back(check("Chosen plugin", "HLO", [&] { return describe_plugin(*chosen); }));
  return diagnosis;
}

}  // namespace wg::doctor
