#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"
#include "base/terminal.hpp"
#include "workloads/gemm/cutlass_catalog.hpp"

namespace wg::workloads::gemm {

// CUTLASS's include folder: under `chosen` if given, else $CUTLASS_DIR, $CUTLASS_PATH or NVIDIA's pip package.
// Throws Error.
Path find_cutlass_headers(const std::optional<std::string>& chosen);
// "4.2.0".
std::string cutlass_version(const Path& headers);
// Throws Error.
Path find_nvcc();

struct BuiltKernel {
  // A shared library in the cache.
  Path library;
  std::optional<std::string> error;
};

// Compiles the kernels that the cache lacks, under the governor of `warpgauge build`. The cache is keyed by the
// source, the headers, the compiler and the architecture. Throws Interrupted.
std::vector<BuiltKernel> build_kernels(const std::vector<const CutlassKernel*>& kernels, const Path& headers,
                                       int architecture, Progress& progress);

}  // namespace wg::workloads::gemm
