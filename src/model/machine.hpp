#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace wg {

struct GpuFacts {
  // NVML's numbering, as nvidia-smi shows it. CUDA's can differ; match by UUID.
  int index = 0;
  std::string name;
  std::string uuid;
  int64_t memory_bytes = 0;
  std::string compute_capability;
  std::optional<double> max_clock_mhz;
  std::optional<double> power_limit_w;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(index);
    WG_FIELD(name);
    WG_FIELD(uuid);
    WG_FIELD(memory_bytes);
    WG_FIELD(compute_capability);
    WG_FIELD(max_clock_mhz);
    WG_FIELD(power_limit_w);
  }
};

struct CpuFacts {
  std::string model;
  // Those this process may use.
  int cores = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(model);
    WG_FIELD(cores);
  }
};

// Of the file system that holds the working folder.
struct DiskFacts {
  int64_t total_bytes = 0;
  int64_t free_bytes = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(total_bytes);
    WG_FIELD(free_bytes);
  }
};

struct Machine {
  std::string host;
  std::vector<GpuFacts> gpus;
  CpuFacts cpu;
  int64_t memory_bytes = 0;
  DiskFacts disk;
  std::string kernel;
  // Always "warpgauge"; where they took part, "driver", "cuda_driver", "cupti", "cublas", "nvrtc", "cutlass", "plugin",
  // "plugin_hash" and "pjrt_api".
  std::map<std::string, std::string> versions;
  // Of the repository that holds the working folder.
  std::optional<std::string> git_commit;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(host);
    WG_FIELD(gpus);
    WG_FIELD(cpu);
    WG_FIELD(memory_bytes);
    WG_FIELD(disk);
    WG_FIELD(kernel);
    WG_FIELD(versions);
    WG_FIELD(git_commit);
  }
};

// A hash cut to a length that people read. Any other label, such as a tag, stays whole.
inline std::string short_commit(const std::string& commit) {
  constexpr size_t kHashLength = 40;
  const bool is_hash = commit.size() >= kHashLength && commit.find_first_not_of("0123456789abcdef") == commit.npos;
  return is_hash ? commit.substr(0, 12) : commit;
}

}  // namespace wg
