#include "explain/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace wg::explain {
namespace {

// In the order of Count. Each is the sum of those of its metrics that the chip has.
constexpr std::string_view kCounts[] = {
    "smsp__inst_executed.sum",
    "smsp__thread_inst_executed.sum",
    "dram__bytes_read.sum dram__bytes_op_read.sum",
    "dram__bytes_write.sum dram__bytes_op_write.sum",
    "lts__t_sectors.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "l1tex__t_requests_pipe_lsu_mem_global_op_atom.sum l1tex__t_requests_pipe_lsu_mem_global_op_red.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum",
    "l1tex__t_requests_pipe_lsu_mem_local_op_ld.sum l1tex__t_requests_pipe_lsu_mem_local_op_st.sum",
    "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
    "sm__cycles_active.avg",
    "sm__cycles_active.max",
};

// A unit is as busy as the busiest of its counters, each over what it can count in a cycle. A pass's own duration holds
// the profiler's work, so none of NVIDIA's percentages is used.
constexpr std::pair<Unit, std::string_view> kUnitCounters[] = {
    {Unit::kL2, "lts__t_tag_requests.avg"},
    {Unit::kL2, "lts__d_sectors.avg"},
    {Unit::kL2, "lts__lts2xbar_cycles_active.avg"},
    {Unit::kL2, "lts__xbar2lts_cycles_active.avg"},
    {Unit::kL1, "l1tex__data_pipe_lsu_wavefronts.avg"},
    {Unit::kL1, "l1tex__m_l1tex2xbar_req_cycles_active.avg"},
    {Unit::kIssue, "smsp__issue_active.avg"},
    {Unit::kFma, "sm__pipe_fma_cycles_active.avg"},
    {Unit::kAlu, "sm__pipe_alu_cycles_active.avg"},
    {Unit::kF64, "sm__pipe_fp64_cycles_active.avg"},
    {Unit::kSpecial, "sm__inst_executed_pipe_xu.avg"},
    {Unit::kTensor, "sm__pipe_tensor_cycles_active.avg"},
    {Unit::kAtomics, "lts__d_atomic_input_cycles_active.max"},
};
constexpr std::string_view kL2Clock = "lts__cycles_elapsed.avg.per_second";

std::string peak_of(std::string_view counter) { return std::string(counter) + ".peak_sustained"; }

std::optional<double> metric(const Observation& launch, std::string_view name) {
  const auto found = launch.counters.find(std::string(name));
  return found != launch.counters.end() && std::isfinite(found->second) && found->second >= 0
             ? std::optional(found->second)
             : std::nullopt;
}

constexpr std::pair<std::string_view, Stall> kStalls[] = {
    {"long_scoreboard", {"memory", Wait::kMemory}},
    {"drain", {"stores_to_finish", Wait::kMemory}},
    {"short_scoreboard", {"shared_memory_or_special", Wait::kExecution}},
    {"barrier", {"barrier", Wait::kBarrier}},
    {"membar", {"fence", Wait::kBarrier}},
    {"sleeping", {"sleep", Wait::kBarrier}},
    {"warpgroup_arrive", {"tensor_cores", Wait::kExecution}},
    {"gmma", {"tensor_cores", Wait::kExecution}},
    {"wait", {"arithmetic", Wait::kExecution}},
    {"branch_resolving", {"branch", Wait::kExecution}},
    {"no_instructions", {"instruction_fetch", Wait::kExecution}},
    {"imc_miss", {"constants", Wait::kExecution}},
    {"selected", {"issuing", Wait::kExecution}},
    {"not_selected", {"their_turn"}},
    {"dispatch_stall", {"their_turn"}},
    {"math_pipe_throttle", {"a_busy_pipe"}},
    {"lg_throttle", {"memory_queue"}},
    {"tex_throttle", {"memory_queue"}},
    {"mio_throttle", {"shared_queue"}},
};

}  // namespace

std::vector<std::string> metric_names() {
  std::vector<std::string> names{std::string(kL2Clock)};
  for (const std::string_view parts : kCounts) {
    for (const std::string_view name : split_words(parts)) names.emplace_back(name);
  }
  for (const auto& [unit, counter] : kUnitCounters) names.insert(names.end(), {std::string(counter), peak_of(counter)});
  return names;
}

std::optional<double> count_of(Count count, const Observation& launch) {
  std::optional<double> sum;
  for (const std::string_view name : split_words(kCounts[static_cast<size_t>(count)])) {
    if (const auto value = metric(launch, name)) sum = sum.value_or(0) + *value;
  }
  return sum;
}

std::optional<double> busy_ns_of(Unit unit, const Observation& launch) {
  std::optional<double> busy_ns;
  for (const auto& [counted, counter] : kUnitCounters) {
    const std::optional<double> hertz = is_in_sm(unit) ? 1e6 * launch.clock_mhz : metric(launch, kL2Clock);
    const std::optional<double> value = counted == unit ? metric(launch, counter) : std::nullopt;
    const std::optional<double> peak = value ? metric(launch, peak_of(counter)) : std::nullopt;
    if (peak > 0 && hertz > 0) busy_ns = std::max(busy_ns.value_or(0), 1e9 * *value / *peak / *hertz);
  }
  return busy_ns;
}

std::map<std::string, double> shown_counters(const Observation& launch) {
  using enum Count;
  std::map<std::string, double> shown;
  const auto add = [&](const char* key, Count count, double factor = 1) {
    if (const auto value = count_of(count, launch)) shown[key] = factor * *value;
  };
  const auto add_ratio = [&](const char* key, Count count, Count per) {
    if (const auto divisor = count_of(per, launch); divisor > 0) add(key, count, 1 / *divisor);
  };
  add("instructions", kInstructions);
  add("dram_read_bytes", kDramReadBytes);
  add("dram_written_bytes", kDramWrittenBytes);
  add("l2_bytes", kL2Sectors, sass::kSectorBytes);
  add("local_bytes", kLocalSectors, sass::kSectorBytes);
  add("atomic_requests", kAtomicRequests);
  add_ratio("threads_per_instruction", kThreadInstructions, kInstructions);
  add_ratio("sectors_per_load", kLoadSectors, kLoadRequests);
  add_ratio("sectors_per_store", kStoreSectors, kStoreRequests);
  add("bank_conflicts", kBankConflicts);
  return shown;
}

Stall stall_named(std::string_view state) {
  const auto* found = std::ranges::find(kStalls, state, &std::pair<std::string_view, Stall>::first);
  return found != std::end(kStalls) ? found->second : Stall{state, Wait::kExecution};
}

std::optional<std::array<double, kWaits>> wait_shares_of(std::span<const InstructionSamples> samples) {
  constexpr double kFewestSamples = 100;
  std::array<double, kWaits> shares{};
  for (const InstructionSamples& sampled : samples) {
    for (const auto& [state, count] : sampled.states) {
      if (const auto wait = stall_named(state).wait) shares[static_cast<size_t>(*wait)] += count;
    }
  }
  return std::reduce(shares.begin(), shares.end()) >= kFewestSamples ? std::optional(shares) : std::nullopt;
}

}  // namespace wg::explain
