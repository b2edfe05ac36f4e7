#include "measure/pooling.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/interval.hpp"
#include "measure/loop.hpp"

namespace wg::measure {
namespace {

void append(std::vector<double>& values, const std::vector<double>& more) {
  values.insert(values.end(), more.begin(), more.end());
}

void pool_median(std::optional<double> Time::* member, const std::vector<Benchmark>& rows, Time& pooled) {
  std::vector<double> values;
  for (const Benchmark& row : rows) {
    if (const auto value = *row.time.*member) values.push_back(*value);
  }
  if (!values.empty()) pooled.*member = median(values);
}

void pool_loops(const std::vector<Benchmark>& rows, Time& pooled) {
  std::vector<double> loops;
  std::vector<double> deviations;
  for (const Benchmark& row : rows) {
    if (!row.time->loop_ns) continue;
    loops.push_back(*row.time->loop_ns);
    deviations.push_back(loop_deviation_ns(*row.time));
  }
  // Processes that follow one another share the host's state, so their agreement does not narrow it.
  if (pooled.loop_ns) set_loop_interval(pooled, std::max(standard_deviation(loops), median(deviations)));
}

Time pool_times(const std::vector<Benchmark>& rows, const Time& typical) {
  Time pooled{.timer_step_ns = typical.timer_step_ns,
              .devices = typical.devices,
              .host_launches = typical.host_launches,
              .limited_by = typical.limited_by,
              .clock_sensitivity = typical.clock_sensitivity};
  for (const Benchmark& row : rows) {
    pooled.process_medians_ns.push_back(row.time->median_ns);
    append(pooled.process_clocks_mhz, row.time->process_clocks_mhz);
    append(pooled.samples_ns, row.time->samples_ns);
    append(pooled.sample_clocks_mhz, row.time->sample_clocks_mhz);
    pooled.measured_for_ns += row.time->measured_for_ns;
    pooled.warmup_samples += row.time->warmup_samples;
    pooled.dropped_samples += row.time->dropped_samples;
  }
  if (pooled.sample_clocks_mhz.size() != pooled.samples_ns.size()) pooled.sample_clocks_mhz.clear();
  if (pooled.process_clocks_mhz.size() != rows.size()) pooled.process_clocks_mhz.clear();
  for (const auto member :
       {&Time::wall_ns, &Time::span_ns, &Time::idle_share, &Time::clock_mhz, &Time::cycles, &Time::loop_ns,
        &Time::host_ns, &Time::write_back_ns, &Time::write_back_deviation_ns, &Time::unloaded_clock_mhz}) {
    pool_median(member, rows, pooled);
  }
  pool_loops(rows, pooled);
  set_interval_from_processes(pooled);
  return pooled;
}

// The worst case of each kind of cause, saying in how many processes it arose.
Trust pool_trust(const std::vector<Benchmark>& rows) {
  std::vector<Cause> causes;
  for (const Benchmark& row : rows) causes.insert(causes.end(), row.trust->causes.begin(), row.trust->causes.end());
  std::ranges::stable_sort(causes, std::greater(), &Cause::verdict);
  Trust trust;
  for (Cause cause : causes) {
    // The interval now comes from the processes.
    if (cause.kind == CauseKind::kUncalibrated) continue;
    // One disturbed heat does not make a loser.
    if (cause.kind == CauseKind::kLostRace &&
        2 * std::ranges::count(causes, cause.kind, &Cause::kind) <= std::ssize(rows))
      continue;
    if (std::ranges::count(trust.causes, cause.kind, &Cause::kind) > 0) continue;
    cause.detail +=
        wg::format(" ({} of {} processes)", std::ranges::count(causes, cause.kind, &Cause::kind), rows.size());
    trust.add(std::move(cause));
  }
  return trust;
}

// XLA's autotuner keeps a fusion's name whichever tiling it picks, so the launch shape is part of a kernel's identity.
bool same_kernels(const Benchmark& a, const Benchmark& b) {
  const auto identities = [](const Benchmark& row) {
    std::set<std::tuple<std::string, std::vector<int64_t>, std::vector<int64_t>>> kernels;
    for (const KernelSummary& kernel : row.kernels) kernels.emplace(kernel.name, kernel.grid, kernel.block);
    return kernels;
  };
  return identities(a) == identities(b);
}

void judge_agreement(const std::vector<Benchmark>& rows, const Time& typical, Benchmark& pooled) {
  constexpr double kTimesExpected = 4;
  const bool disagree = pooled.time->deviation_ns > kTimesExpected * typical.deviation_ns;
  const std::string spread = format_percent(pooled.time->deviation_ns / pooled.time->median_ns);
  if (!std::ranges::all_of(rows, [&](const Benchmark& row) { return same_kernels(row, rows[0]); })) {
    pooled.trust->add({CauseKind::kDifferentKernels, disagree ? Verdict::kDoubtful : Verdict::kTrusted,
                       wg::format("the processes ran different kernels, and their medians spread by {}", spread),
                       "Keep XLA's autotuning choices with --autotune-cache DIR."});
  } else if (disagree) {
    pooled.trust->add({CauseKind::kProcessesDiffer, Verdict::kDoubtful,
                       wg::format("the processes' medians spread by {}, far more than each one's samples", spread),
                       "The interval allows for it; more --processes will narrow it."});
  }
}

// Times from different experiments do not mix. Keeps the processes of the commonest, or of the better timer.
std::optional<std::string> keep_one_experiment(std::vector<Benchmark>& rows) {
  const auto merit = [&](const Benchmark& row) {
    return std::pair(std::ranges::count(rows, row.experiment, &Benchmark::experiment),
                     row.experiment && row.experiment->timer == Timer::kCupti);
  };
  const std::optional<Experiment> kept = std::ranges::max_element(rows, {}, merit)->experiment;
  const auto other = std::ranges::find_if(rows, [&](const Benchmark& row) { return row.experiment != kept; });
  if (other == rows.end()) return std::nullopt;
  const Experiment experiment = other->experiment.value_or(Experiment());
  const std::map<std::string, std::string> artifacts = rows[0].artifacts;
  const size_t all = rows.size();
  const size_t dropped = std::erase_if(rows, [&](const Benchmark& row) { return row.experiment != kept; });
  rows[0].artifacts = artifacts;
  return wg::format("left out {} of {} processes, timed in another way ({}, {})", dropped, all,
                    name_of(experiment.timer), experiment.gated ? "gated" : "not gated");
}

}  // namespace

Benchmark pool_processes(std::vector<Benchmark> rows) {
  const auto failed = std::ranges::find_if(rows, [](const Benchmark& row) { return row.status != Status::kOk; });
  if (failed != rows.end()) return std::move(*failed);
  if (const std::optional<std::string> note = keep_one_experiment(rows)) rows[0].notes.push_back(*note);
  if (rows.size() == 1) return std::move(rows[0]);

  std::vector<const Benchmark*> by_time;
  by_time.reserve(rows.size());
  for (const Benchmark& row : rows) by_time.push_back(&row);
  std::ranges::sort(by_time, {}, [](const Benchmark* row) { return row->time->median_ns; });
  const Benchmark& typical = *by_time[(rows.size() - 1) / 2];

  // Only the first process saves files, so all that describes them is its.
  Benchmark pooled = rows[0];
  pooled.power = typical.power;
  pooled.time = pool_times(rows, *typical.time);
  pooled.trust = pool_trust(rows);
  if (pooled.roof) pooled.roof->share *= rows[0].time->with_write_back_ns() / pooled.time->with_write_back_ns();
  if (same_kernels(pooled, typical)) pooled.kernels = typical.kernels;
  judge_agreement(rows, *typical.time, pooled);
  return pooled;
}

}  // namespace wg::measure
