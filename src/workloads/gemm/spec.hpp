#pragma once

#include <optional>
#include <string>

#include "suite/job.hpp"
#include "workloads/gemm/problem.hpp"

namespace wg::workloads::gemm {

enum class RasterOrder { kHeuristic, kAlongM, kAlongN };
constexpr auto enum_names(RasterOrder) { return std::to_array<std::string_view>({"heuristic", "along_m", "along_n"}); }

enum class SaveWorkspace { kNever, kIncorrect, kAlways };
constexpr auto enum_names(SaveWorkspace) { return std::to_array<std::string_view>({"never", "incorrect", "always"}); }

// The CUTLASS profiler's own test, for those who ask for it instead of ours.
struct RelativeTolerance {
  double epsilon = 0.05;
  double nonzero_floor = 1.0 / 256;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(epsilon);
    WG_FIELD(nonzero_floor);
  }
};

// One candidate for one problem.
struct Spec {
  Problem problem;
  // Nothing for cuBLAS.
  std::optional<std::string> cutlass_kernel;
  std::optional<std::string> cutlass_dir;
  // The compiled CUTLASS kernel.
  std::string library;
  SplitK split;
  // Which of cuBLASLt's proposals, from 0; nothing for its first.
  std::optional<int64_t> proposal;
  RasterOrder raster_order = RasterOrder::kHeuristic;
  int64_t swizzle = 1;
  std::optional<std::string> distribution;
  bool verify = true;
  std::optional<RelativeTolerance> tolerance;
  SaveWorkspace save_workspace = SaveWorkspace::kNever;
  // The start of each saved tensor's file name.
  std::string workspace_name;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(problem);
    WG_FIELD(cutlass_kernel);
    WG_FIELD(cutlass_dir);
    WG_FIELD(library);
    WG_FIELD(split);
    WG_FIELD(proposal);
    WG_FIELD(raster_order);
    WG_FIELD(swizzle);
    WG_FIELD(distribution);
    WG_FIELD(verify);
    WG_FIELD(tolerance);
    WG_FIELD(save_workspace);
    WG_FIELD(workspace_name);
  }
};

Spec spec_of(const suite::Case& item);
std::string encode(const Spec& spec);

}  // namespace wg::workloads::gemm
