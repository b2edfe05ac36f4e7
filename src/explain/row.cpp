#include "explain/row.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/peaks.hpp"
#include "analysis/spill_cost.hpp"
#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/kernel_name.hpp"
#include "trace/kernel_origin.hpp"

namespace wg::explain {
namespace {

constexpr size_t kMostKernels = 6;
constexpr size_t kMostSpilling = 16;
// Of the whole time, as for the findings of a step.
constexpr double kLeastRowShare = 0.03;

bool launches(const RooflineRow& instruction, const std::string& kernel) {
  const std::string short_name = short_kernel_name(kernel);
  return std::ranges::any_of(instruction.kernels,
                             [&](const std::string& name) { return name == short_name || demangle(name) == kernel; });
}

// The part of its time that is lost, taken to be all where no roof is known.
double lost_ns(const KernelSummary& kernel, const Benchmark& row) {
  if (!row.roofline) return kernel.total_ns;
  double lost = 0;
  double all = 0;
  for (const RooflineRow& instruction : row.roofline->rows) {
    if (!launches(instruction, kernel.name)) continue;
    lost += instruction.lost_ns.value_or(instruction.time_ns);
    all += instruction.time_ns;
  }
  return all > 0 ? kernel.total_ns * lost / all : kernel.total_ns;
}

// A library's kernel can serve products of several sizes, which their times tell apart.
void name_instruction(const Roofline& roofline, KernelExplanation& kernel) {
  const RooflineRow* nearest = nullptr;
  const auto distance = [&](const RooflineRow& row) {
    return std::abs(row.time_ns / row.executions - *kernel.total_ns / static_cast<double>(*kernel.count));
  };
  for (const RooflineRow& row : roofline.rows) {
    if (launches(row, kernel.name) && (nearest == nullptr || distance(row) < distance(*nearest))) nearest = &row;
  }
  if (nearest == nullptr) return;
  kernel.op = nearest->name;
  for (Finding& finding : kernel.findings) {
    finding.op = nearest->name;
    if (!finding.source) finding.source = nearest->source;
  }
}

// Nobody edits the kernels that XLA or a library chooses.
std::string advice_from_outside(const Finding& finding, std::string_view owner) {
  if (finding.kind == "no_tensor_cores") return "allow TF32, or give the product 16-bit inputs";
  if (finding.kind == "f64") return "keep its arrays and constants in f32";
  if (finding.kind == "small_grid" || finding.kind == "tail")
    return "batch several such operations into one, or choose sizes whose tiles fill the card";
  if (contains(*finding.kernel, "gemm_fusion"))
    return "pad the product's sizes to multiples of 64, or time the module with --xla_gpu_enable_triton_gemm=false";
  if (owner == "XLA") return "XLA wrote this kernel: change the op's shapes or layout, or write it in Pallas";
  return wg::format(
      "this kernel is {}'s: give it contiguous arrays whose sizes are multiples of 64, or fuse or replace the op",
      owner);
}

// Nothing for the user's own kernel.
std::optional<std::string> owner_of(const KernelExplanation& kernel, const Benchmark& row) {
  const std::optional<KernelOrigin> origin = trace::kernel_origin(kernel.name, "");
  constexpr std::string_view kLibraries[] = {"cuBLAS", "cuDNN", "PyTorch"};
  if (row.workload.kind == "kernel") return std::nullopt;
  if (origin && std::ranges::count(kLibraries, origin->library) > 0) return origin->library;
  if (row.workload.kind == "hlo") return "XLA";
  return row.workload.kind == "gemm" ? std::optional<std::string>("the library") : std::nullopt;
}

void add_roof(const std::vector<ExplainedLaunch>& explained, const Card& card, Benchmark& row) {
  constexpr double kNearlyAll = 0.9;
  double counted_ns = 0;
  double memory_ns = 0;
  double compute_ns = 0;
  for (const ExplainedLaunch& each : explained) {
    if (!each.memory_ns) continue;
    counted_ns += *each.explanation.total_ns;
    memory_ns += *each.memory_ns;
    compute_ns += *each.compute_ns;
  }
  if (row.roof || counted_ns < kNearlyAll * row.time->median_ns) return;
  const analysis::Math math = std::ranges::max_element(explained, {}, &ExplainedLaunch::compute_ns)->math;
  const bool computes = compute_ns > memory_ns;
  const Roof roof{analysis::peak_flops_per_s(card, math).value_or(0), analysis::peak_bytes_per_s(card),
                  computes ? "compute" : "memory", std::max(memory_ns, compute_ns) / counted_ns,
                  computes ? std::optional<std::string>(name_of(math)) : std::nullopt};
  if ((computes ? roof.peak_flops_per_s : roof.peak_bytes_per_s) == 0) return;
  row.roof = roof;
  row.notes.emplace_back("its roof is from counters, so wasted work counts towards it and the write-back does not");
}

int64_t most_to_win(const KernelExplanation& kernel) {
  return kernel.findings.empty() ? 0 : *kernel.findings[0].recoverable_ns;
}

}  // namespace

std::vector<const KernelSummary*> kernels_that_matter(const Benchmark& row) {
  std::vector<std::pair<double, const KernelSummary*>> ranked;
  for (const KernelSummary& kernel : row.kernels) {
    if (!kernel.grid.empty()) ranked.emplace_back(lost_ns(kernel, row), &kernel);
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.first; });
  std::vector<const KernelSummary*> kernels;
  size_t spilling = 0;
  for (size_t i = 0; i < ranked.size(); ++i) {
    const KernelSummary* kernel = ranked[i].second;
    const bool is_large =
        kernels.size() - spilling < kMostKernels && kernel->total_ns >= kLeastKernelShare * row.time->median_ns;
    const bool spills = !is_large && kernel->local_memory_bytes > 0 && spilling < kMostSpilling;
    spilling += spills ? 1 : 0;
    if (is_large || spills || i == 0) kernels.push_back(kernel);
  }
  return kernels;
}

std::optional<double> declared_roof_share(const KernelSummary& kernel, const Benchmark& row) {
  if (const double lost = lost_ns(kernel, row); lost < kernel.total_ns) return 1 - lost / kernel.total_ns;
  return row.roof && row.kernels.size() == 1 ? std::optional(row.roof->share) : std::nullopt;
}

void add_to_row(std::vector<ExplainedLaunch> explained, const Card& card, Benchmark& row) {
  add_roof(explained, card, row);
  std::vector<KernelExplanation>& kernels = row.explanation->kernels;
  std::vector<Finding>& findings = row.findings.emplace();
  double explained_ns = 0;
  for (ExplainedLaunch& each : explained) {
    KernelExplanation& kernel = kernels.emplace_back(std::move(each.explanation));
    explained_ns += *kernel.total_ns;
    if (row.roofline) name_instruction(*row.roofline, kernel);
    if (const std::optional<std::string> owner = owner_of(kernel, row)) {
      for (Finding& finding : kernel.findings) finding.advice = advice_from_outside(finding, *owner);
    }
    std::ranges::copy_if(kernel.findings, std::back_inserter(findings), [&](const Finding& finding) {
      return static_cast<double>(*finding.recoverable_ns) >= kLeastRowShare * row.time->median_ns;
    });
    const auto timed = std::ranges::find(row.kernels, kernel.name, &KernelSummary::name);
    if (timed != row.kernels.end() && !timed->local_memory_bytes) timed->local_memory_bytes = kernel.local_memory_bytes;
  }
  std::ranges::stable_sort(kernels, std::greater(), most_to_win);
  std::ranges::stable_sort(findings, std::greater(), &Finding::recoverable_ns);
  if (row.spills) analysis::add_spill_costs(*row.spills, kernels);
  constexpr double kMost = 0.8;
  if (explained_ns < kMost * row.time->median_ns) {
    row.explanation->notes.push_back(wg::format("the kernels that were explained take {} of the time",
                                                format_percent(explained_ns / row.time->median_ns)));
  }
}

}  // namespace wg::explain
