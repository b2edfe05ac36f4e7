#include "workloads/gemm/cutlass_catalog.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"

namespace wg::workloads::gemm {
namespace {

using enum Type;
using enum Layout;

struct Tiling {
  Extent tile;
  int stages;
  Extent warps;
};

// The tilings that the profiler builds for each family.
constexpr Tiling kSimt50[] = {{{128, 128, 8}, 2, {4, 2, 1}}, {{128, 64, 8}, 2, {2, 2, 1}},
                              {{64, 128, 8}, 2, {2, 2, 1}},  {{64, 64, 8}, 2, {2, 1, 1}},
                              {{128, 32, 8}, 2, {2, 1, 1}},  {{32, 128, 8}, 2, {1, 2, 1}}};
constexpr Tiling kSimt80[] = {
    {{256, 128, 8}, 5, {4, 2, 1}}, {{128, 256, 8}, 5, {2, 4, 1}}, {{128, 128, 8}, 5, {4, 2, 1}},
    {{256, 128, 8}, 4, {4, 2, 1}}, {{128, 256, 8}, 4, {2, 4, 1}}, {{128, 128, 8}, 4, {4, 2, 1}},
    {{128, 64, 8}, 5, {2, 2, 1}},  {{64, 128, 8}, 5, {2, 2, 1}},  {{64, 64, 8}, 5, {2, 1, 1}},
    {{128, 32, 8}, 5, {2, 1, 1}},  {{32, 128, 8}, 5, {1, 2, 1}}};
constexpr Tiling kSimt80Double[] = {{{128, 128, 8}, 3, {4, 2, 1}}, {{128, 64, 8}, 4, {2, 2, 1}},
                                    {{64, 128, 8}, 4, {2, 2, 1}},  {{64, 64, 8}, 5, {2, 1, 1}},
                                    {{128, 32, 8}, 5, {2, 1, 1}},  {{32, 128, 8}, 5, {1, 2, 1}}};
constexpr Tiling kTensorDouble[] = {
    {{128, 128, 16}, 3, {4, 2, 1}}, {{256, 64, 16}, 3, {4, 2, 1}}, {{64, 256, 16}, 3, {2, 4, 1}},
    {{256, 32, 16}, 3, {4, 1, 1}},  {{32, 256, 16}, 3, {1, 4, 1}}, {{128, 64, 16}, 3, {2, 2, 1}},
    {{64, 128, 16}, 3, {2, 2, 1}},  {{64, 64, 16}, 4, {2, 2, 1}},  {{64, 32, 16}, 4, {2, 2, 1}},
    {{32, 64, 16}, 4, {2, 2, 1}},   {{32, 32, 16}, 5, {2, 2, 1}},  {{16, 32, 16}, 5, {1, 2, 1}},
    {{32, 16, 16}, 5, {2, 1, 1}}};
// In these three the depth is in bytes, so that one list serves every type.
constexpr Tiling kTensor[] = {
    {{256, 128, 64}, 3, {4, 2, 1}},  {{128, 256, 64}, 3, {2, 4, 1}}, {{256, 64, 64}, 4, {4, 1, 1}},
    {{64, 256, 64}, 4, {1, 4, 1}},   {{128, 128, 64}, 5, {2, 2, 1}}, {{128, 64, 64}, 6, {2, 2, 1}},
    {{64, 128, 64}, 6, {2, 2, 1}},   {{64, 64, 64}, 10, {2, 2, 1}},  {{256, 128, 128}, 3, {4, 2, 1}},
    {{128, 256, 128}, 3, {2, 4, 1}}, {{256, 64, 128}, 4, {4, 1, 1}}, {{64, 256, 128}, 4, {1, 4, 1}},
    {{128, 128, 128}, 4, {2, 2, 1}}, {{128, 64, 128}, 3, {2, 2, 1}}, {{64, 128, 128}, 3, {2, 2, 1}},
    {{64, 64, 128}, 5, {2, 2, 1}}};
constexpr Tiling kTensorFloatOnly[] = {
    {{128, 128, 64}, 3, {2, 2, 1}}, {{128, 128, 64}, 4, {2, 2, 1}}, {{128, 128, 128}, 3, {2, 2, 1}}};
constexpr Tiling kTensorHalfOnly[] = {
    {{256, 64, 64}, 3, {4, 1, 1}}, {{256, 64, 128}, 3, {4, 1, 1}}, {{64, 256, 128}, 3, {1, 4, 1}}};

constexpr std::pair<Layout, Layout> kEveryLayout[] = {
    {kColumn, kColumn}, {kColumn, kRow}, {kRow, kColumn}, {kRow, kRow}};

// Tensor cores read narrow types, and on Hopper tf32, only along k.
std::span<const std::pair<Layout, Layout>> layouts_for(bool along_k_only) {
  return along_k_only ? std::span(kEveryLayout).subspan(2, 1)
                      : std::span<const std::pair<Layout, Layout>>(kEveryLayout);
}

std::string name_before_hopper(const CutlassKernel& kernel) {
  const Form& form = kernel.form;
  const char accumulator = form.accumulator == kF32   ? 's'
                           : form.accumulator == kF64 ? 'd'
                           : form.accumulator == kF16 ? 'h'
                                                      : 'i';
  std::string core(1, accumulator);
  if (kernel.tensor_cores)
    core += wg::format("{}{}{}", kernel.instruction[0], kernel.instruction[1], kernel.instruction[2]);
  core += kernel.rounds_to_tf32 ? "tf32gemm" : "gemm";
  if (form.c.type != form.accumulator) core = wg::format("{}_{}", name_of(form.c.type), core);
  if (form.a.type != form.accumulator && !kernel.rounds_to_tf32) core += wg::format("_{}", name_of(form.a.type));
  return wg::format("cutlass_{}_{}_{}x{}_{}x{}_{}{}_align{}", kernel.tensor_cores ? "tensorop" : "simt", core,
                    kernel.tile[0], kernel.tile[1], kernel.tile[2], kernel.stages, form.a.letter(), form.b.letter(),
                    kernel.alignment);
}

std::string hopper_name(const CutlassKernel& kernel) {
  constexpr std::string_view kSchedules[] = {"", "", "_pingpong", "_cooperative"};
  const Form& form = kernel.form;
  return wg::format(
      "cutlass3x_sm90_tensorop_gemm_{0}_{1}_{2}_{3}_{3}_{4}x{5}x{6}_{7}x{8}x1_0_{9}{10}n_align{11}{12}"
      "_warpspecialized{13}{14}_epi_{15}",
      name_of(form.a.type), name_of(form.b.type), name_of(form.accumulator), name_of(form.c.type), kernel.tile[0],
      kernel.tile[1], kernel.tile[2], kernel.cluster[0], kernel.cluster[1], form.a.letter(), form.b.letter(),
      kernel.alignment, kernel.stream_k ? "_stream_k" : "", kSchedules[static_cast<int>(kernel.schedule)],
      kernel.fast_accumulation ? "_fp8_fastaccum" : "", kernel.tma_epilogue ? "tma" : "nosmem");
}

class CatalogBuilder {
 public:
  std::vector<CutlassKernel> build() && {
    add_simt(kF32, 50, kSimt50);
    add_simt(kF64, 50, kSimt50);
    add_simt(kF32, 80, kSimt80);
    add_simt(kF64, 80, kSimt80Double);
    add_family(
        {.form = {{kF64}, {kF64}, {kF64}, kF64}, .tensor_cores = true, .architecture = 80, .instruction = {8, 8, 4}},
        kTensorDouble);
    for (const Form& form :
         {Form{{kF16}, {kF16}, {kF16}, kF32}, Form{{kF16}, {kF16}, {kF32}, kF32}, Form{{kF16}, {kF16}, {kF16}, kF16},
          Form{{kBf16}, {kBf16}, {kBf16}, kF32}, Form{{kBf16}, {kBf16}, {kF32}, kF32},
          Form{{kTf32}, {kTf32}, {kF32}, kF32}, Form{{kS8}, {kS8}, {kS32}, kS32}}) {
      add_ampere(form, false);
      if (form.a.type == kTf32) add_ampere(form, true);
      add_hopper(form);
    }
    for (const Type output : {kBf16, kF16, kF32}) {
      for (const auto& [a, b] : {std::pair(kE4m3, kE4m3), {kE4m3, kE5m2}, {kE5m2, kE4m3}})
        add_hopper({{a}, {b}, {output}, kF32});
    }
    return std::move(kernels_);
  }

 private:
  void add_in_each_layout(CutlassKernel kernel) {
    const int64_t bytes = bytes_of(kernel.form.a.type);
    for (const auto& [a, b] : layouts_for(bytes == 1 || (kernel.architecture == 90 && bytes == 4))) {
      kernel.form.a.layout = a;
      kernel.form.b.layout = b;
      kernel.name = kernel.architecture == 90 ? hopper_name(kernel) : name_before_hopper(kernel);
      kernels_.push_back(kernel);
    }
  }

  void add_family(CutlassKernel kernel, std::span<const Tiling> tilings, int bytes_in_depth = 1) {
    for (const Tiling& tiling : tilings) {
      kernel.tile = {tiling.tile[0], tiling.tile[1], tiling.tile[2] / bytes_in_depth};
      kernel.stages = tiling.stages;
      kernel.warps = tiling.warps;
      add_in_each_layout(kernel);
    }
  }

  void add_simt(Type type, int architecture, std::span<const Tiling> tilings) {
    add_family({.form = {{type}, {type}, {type}, type}, .architecture = architecture}, tilings);
  }

  void add_ampere(const Form& form, bool rounds_to_tf32) {
    const auto bytes = static_cast<int>(bytes_of(form.a.type));
    for (int aligned_bytes = 16; aligned_bytes >= (bytes == 1 ? 16 : 4); aligned_bytes /= 2) {
      const CutlassKernel kernel{.form = form,
                                 .tensor_cores = true,
                                 .architecture = 80,
                                 .instruction = {16, 8, 32 / bytes},
                                 .alignment = aligned_bytes / bytes,
                                 .rounds_to_tf32 = rounds_to_tf32};
      add_family(kernel, kTensor, bytes);
      if (bytes > 1) add_family(kernel, kTensorFloatOnly, bytes);
      if (bytes == 2) add_family(kernel, kTensorHalfOnly, bytes);
    }
  }

  void add_hopper(const Form& form) {
    const auto bytes = static_cast<int>(bytes_of(form.a.type));
    CutlassKernel kernel{
        .form = form, .tensor_cores = true, .architecture = 90, .warps = {4, 1, 1}, .alignment = 16 / bytes};
    for (const auto& [rows, columns] : {std::pair(128, 128), {128, 256}, {64, 128}, {64, 256}}) {
      // The profiler does not build this one.
      if (bytes == 2 && rows * columns == 64 * 128) continue;
      kernel.tile = {rows, columns, 128 / bytes};
      kernel.instruction = {64, columns, 32 / bytes};
      for (const Extent cluster : {Extent{2, 1, 1}, Extent{1, 2, 1}}) {
        kernel.cluster = cluster;
        add_hopper_schedules(kernel);
      }
    }
  }

  void add_hopper_schedules(CutlassKernel kernel) {
    const bool fp8 = is_fp8(kernel.form.a.type);
    // The TMA epilogue stages its tile in shared memory, where the largest tile of 4-byte values leaves no room.
    const bool fits_tma = kernel.tile[0] * kernel.tile[1] * bytes_of(kernel.form.c.type) <= 64 * 1024;
    for (const Schedule schedule : {Schedule::kWarpSpecialized, Schedule::kPingpong, Schedule::kCooperative}) {
      if (schedule == Schedule::kCooperative && kernel.tile[0] < 128) continue;
      kernel.schedule = schedule;
      for (int variant = 0; variant < 8; ++variant) {
        kernel.tma_epilogue = (variant & 1) != 0;
        kernel.stream_k = (variant & 2) != 0;
        kernel.fast_accumulation = (variant & 4) != 0;
        if (kernel.tma_epilogue && (!fits_tma || schedule == Schedule::kWarpSpecialized)) continue;
        if (kernel.stream_k && schedule != Schedule::kCooperative) continue;
        if (kernel.fast_accumulation ? !fp8 : fp8 && schedule == Schedule::kPingpong) continue;
        add_in_each_layout(kernel);
      }
    }
  }

  std::vector<CutlassKernel> kernels_;
};

}  // namespace

int CutlassKernel::output_alignment() const {
  const auto widest = static_cast<int>(16 / bytes_of(form.c.type));
  return architecture == 90 ? widest : std::min(alignment, widest);
}

const std::vector<CutlassKernel>& cutlass_catalog() {
  static const std::vector<CutlassKernel> kCatalog = CatalogBuilder().build();
  return kCatalog;
}

const CutlassKernel& cutlass_kernel_named(std::string_view name) {
  const std::vector<CutlassKernel>& catalog = cutlass_catalog();
  return catalog.at(std::ranges::find(catalog, name, &CutlassKernel::name) - catalog.begin());
}

bool matches_kernel_filter(std::string_view filter, std::string_view name) {
  for (const std::string_view piece : split(filter, '*')) {
    const size_t at = name.find(piece);
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + piece.size());
  }
  return true;
}

std::optional<std::string> why_unsuited(const CutlassKernel& kernel, const Problem& problem, const SplitK& split) {
  const Form& form = problem.form;
  if (leading_dimension(form.a, problem.m, problem.k) % kernel.alignment != 0 ||
      leading_dimension(form.b, problem.k, problem.n) % kernel.alignment != 0 ||
      problem.m % kernel.output_alignment() != 0) {
    return wg::format("needs sizes that are multiples of {}", kernel.alignment);
  }
  if (split.slices == 1) return std::nullopt;
  if (kernel.architecture == 90 && (!kernel.stream_k || split.parallel)) {
    return "on Hopper only the stream_k kernels split k, and only serially";
  }
  if (kernel.architecture < 90 && problem.batch > 1) return "cannot split k in a batch";
  if (split.parallel && form.c.type != form.accumulator)
    return "splits k in parallel only if C has the accumulator's type";
  return std::nullopt;
}

}  // namespace wg::workloads::gemm
