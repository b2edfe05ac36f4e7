#include "results/differences.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "results/explained_changes.hpp"

namespace wg::results {
namespace {

// Clocks and cycles are measured, and scatter by less than this.
constexpr double kMeasuredFigureMargin = 0.003;

using Labels = std::map<std::string, std::string>;

class DifferenceList {
 public:
  void add(std::string_view what, const std::string& before, const std::string& after) {
    if (before == after) return;
    list_.push_back({std::string(what), before.empty() ? "none" : before, after.empty() ? "none" : after});
  }

  void add_if_known(std::string_view what, const std::string& before, const std::string& after) {
    if (!before.empty() && !after.empty()) add(what, before, after);
  }

  // In full where `show` would round the two to the same text.
  template <typename Number, typename Show>
  void add_numbers(std::string_view what, std::optional<Number> before, std::optional<Number> after, const Show& show) {
    if (!before || !after || *before == *after) return;
    if (show(*before) == show(*after)) return add(what, wg::format("{}", *before), wg::format("{}", *after));
    add(what, show(*before), show(*after));
  }

  void add_labels(const Labels& before, const Labels& after) {
    std::map<std::string_view, std::pair<std::string, std::string>> both;
    for (const auto& [key, value] : before) both[key].first = value;
    for (const auto& [key, value] : after) both[key].second = value;
    for (const auto& [key, values] : both) add(key, values.first, values.second);
  }

  std::vector<Difference> take() { return std::move(list_); }

 private:
  std::vector<Difference> list_;
};

std::string gpu_list(const Machine& machine, std::string (*describe)(const GpuFacts&)) {
  std::set<std::string> distinct;
  for (const GpuFacts& gpu : machine.gpus) distinct.insert(describe(gpu));
  return join(distinct, ", ");
}

std::string shape_text(const std::vector<int64_t>& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const int64_t size : shape) sizes.push_back(std::to_string(size));
  return join(sizes, "x");
}

std::vector<Difference> resource_differences(const KernelSummary& before, const KernelSummary& after) {
  const auto bytes = [](int64_t size) { return format_bytes(static_cast<double>(size)); };
  DifferenceList list;
  list.add_numbers<int64_t>("launches", before.count, after.count, format_count);
  list.add_numbers("registers", before.registers, after.registers, format_count);
  list.add_numbers("spill stores", before.spill_store_bytes, after.spill_store_bytes, bytes);
  list.add_numbers("spill loads", before.spill_load_bytes, after.spill_load_bytes, bytes);
  list.add_numbers("local memory", before.local_memory_bytes, after.local_memory_bytes, bytes);
  list.add_numbers("shared memory", before.shared_memory_bytes, after.shared_memory_bytes, bytes);
  list.add_numbers("occupancy", before.occupancy, after.occupancy, format_percent);
  list.add_if_known("grid", shape_text(before.grid), shape_text(after.grid));
  list.add_if_known("block", shape_text(before.block), shape_text(after.block));
  return list.take();
}

// A name can be listed more than once, with different launch shapes.
void absorb(std::optional<KernelSummary>& total, const KernelSummary& kernel) {
  if (!total) return static_cast<void>(total = kernel);
  total->count += kernel.count;
  total->total_ns += kernel.total_ns;
}

bool moved(std::optional<double> before, std::optional<double> after) {
  return before && after && std::abs(*after - *before) > kMeasuredFigureMargin * *before;
}

}  // namespace

std::vector<Difference> machine_differences(const Machine& before, const Machine& after) {
  DifferenceList list;
  const auto add_gpu_fact = [&](std::string_view what, std::string (*describe)(const GpuFacts&)) {
    list.add_if_known(what, gpu_list(before, describe), gpu_list(after, describe));
  };
  list.add_if_known("commit", short_commit(before.git_commit.value_or("")),
                    short_commit(after.git_commit.value_or("")));
  add_gpu_fact("GPU", [](const GpuFacts& gpu) { return gpu.name; });
  add_gpu_fact("power limit",
               [](const GpuFacts& gpu) { return gpu.power_limit_w ? wg::format("{} W", *gpu.power_limit_w) : ""; });
  add_gpu_fact("highest clock",
               [](const GpuFacts& gpu) { return gpu.max_clock_mhz ? wg::format("{} MHz", *gpu.max_clock_mhz) : ""; });
  list.add_if_known("CPU", before.cpu.model, after.cpu.model);
  if (before.cpu.cores > 0 && after.cpu.cores > 0) {
    list.add_numbers<int64_t>("cores", before.cpu.cores, after.cpu.cores, format_count);
  }
  list.add_if_known("Linux", before.kernel, after.kernel);
  list.add_labels(before.versions, after.versions);
  return list.take();
}

std::vector<Difference> known_machine_differences(const Machine& before, const Machine& after) {
  std::vector<Difference> differences = machine_differences(before, after);
  std::erase_if(differences, [](const Difference& difference) {
    const auto& [what, was, is] = difference;
    return was == "none" || is == "none";
  });
  return differences;
}

std::vector<Difference> workload_differences(const Workload& before, const Workload& after) {
  if (before == Workload() || after == Workload()) return {};
  DifferenceList list;
  list.add_if_known("kind", before.kind, after.kind);
  list.add_if_known("content", before.hash.value_or("").substr(0, 12), after.hash.value_or("").substr(0, 12));
  list.add_labels(before.parameters, after.parameters);
  return list.take();
}

std::vector<Difference> figure_differences(const Benchmark& before, const Benchmark& after) {
  const auto plain = [](double value) { return format_si(value, ""); };
  DifferenceList list;
  // Version 0.1.0 priced only one device's part of a partitioned module.
  const bool is_same_sharded = before.workload.hash && before.workload.hash == after.workload.hash &&
                               after.workload.parameters.contains("partitions");
  const auto add_cost = [&](const char* what, const Cost& one, const Cost& other, double Cost::* figure, auto show) {
    // Work that became unpriced would read as less work.
    const bool may_be_unpriced = (other.*figure - one.*figure) * static_cast<double>(other.unpriced - one.unpriced) < 0;
    if (!may_be_unpriced) list.add_numbers<double>(what, one.*figure, other.*figure, show);
  };
  if (before.cost && after.cost && !is_same_sharded) {
    const Cost& one = *before.cost;
    const Cost& other = *after.cost;
    add_cost("flops", one, other, &Cost::flops, plain);
    add_cost("transcendentals", one, other, &Cost::transcendentals, plain);
    add_cost("bytes accessed", one, other, &Cost::bytes_accessed, format_bytes);
    list.add("unpriced instructions", std::to_string(one.unpriced), std::to_string(other.unpriced));
  }
  if (before.optimized_cost && after.optimized_cost) {
    const Cost& one = *before.optimized_cost;
    const Cost& other = *after.optimized_cost;
    add_cost("flops once optimized", one, other, &Cost::flops, plain);
    add_cost("bytes once optimized", one, other, &Cost::bytes_accessed, format_bytes);
    list.add("unpriced once optimized", std::to_string(one.unpriced), std::to_string(other.unpriced));
  }
  list.add_if_known("algorithm", before.algorithm.value_or(""), after.algorithm.value_or(""));
  if (!before.time || !after.time) return list.take();
  if (moved(before.time->clock_mhz, after.time->clock_mhz)) {
    list.add_numbers("clock", before.time->clock_mhz, after.time->clock_mhz,
                     [](double mhz) { return wg::format("{:.0f} MHz", mhz); });
  }
  if (moved(before.time->cycles, after.time->cycles)) {
    list.add_numbers("cycles", before.time->cycles, after.time->cycles, plain);
  }
  return list.take();
}

std::vector<KernelChange> kernel_changes(const Benchmark& before, const Benchmark& after) {
  if (before.kernels.empty() || after.kernels.empty()) return {};
  std::map<std::string_view, std::array<std::optional<KernelSummary>, 2>> by_name;
  for (const KernelSummary& kernel : before.kernels) absorb(by_name[kernel.name][0], kernel);
  for (const KernelSummary& kernel : after.kernels) absorb(by_name[kernel.name][1], kernel);

  std::vector<KernelChange> changes;
  for (const auto& [name, sides] : by_name) {
    const auto& [was, is] = sides;
    KernelChange change{std::string(name), was ? was->count : 0, is ? is->count : 0, was ? was->total_ns : 0,
                        is ? is->total_ns : 0};
    if (was && is) change.differences = resource_differences(*was, *is);
    std::ranges::move(explained_differences(before, after, name), std::back_inserter(change.differences));
    if (!was || !is || change.gained_ns() != 0 || !change.differences.empty()) changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(), [](const KernelChange& c) { return std::abs(c.gained_ns()); });
  return changes;
}

}  // namespace wg::results
