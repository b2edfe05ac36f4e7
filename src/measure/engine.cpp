#include "measure/engine.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/clock_sensitivity.hpp"
#include "measure/interval.hpp"
#include "measure/racing.hpp"
#include "measure/recording_check.hpp"
#include "measure/sampler.hpp"
#include "measure/series.hpp"
#include "measure/verdict.hpp"
#include "measure/write_back.hpp"

namespace wg::measure {
namespace {

double median_of(const std::vector<Sample>& samples, double Sample::* member) {
  std::vector<double> values;
  values.reserve(samples.size());
  for (const Sample& sample : samples) values.push_back(sample.*member);
  return median(std::move(values));
}

void add_clocks(const Series& series, Time& time) {
  // Over fewer of the timer's steps than this, one sample's clock is too coarse to take a median of.
  constexpr double kFewestSteps = 1000;
  constexpr double kRipple = 0.015;
  std::vector<double> clocks;
  std::vector<double> cycles;
  double held_ns = 0;
  double held_times_clock = 0;
  for (const Sample& sample : series.timed) {
    time.sample_clocks_mhz.push_back(std::round(sample.clock_mhz * 10) / 10);
    if (sample.clock_mhz == 0) continue;
    clocks.push_back(sample.clock_mhz);
    cycles.push_back(sample.ns * sample.clock_mhz * 1e-3);
    held_ns += sample.held_ns;
    held_times_clock += sample.held_ns * sample.clock_mhz;
  }
  if (clocks.empty()) return time.sample_clocks_mhz.clear();
  const double steps = held_ns / series.step_ns / static_cast<double>(clocks.size());
  // A clock that moved by more than the timer explains has no one figure for all samples.
  const bool is_coarse =
      steps > 0 && steps < kFewestSteps && standard_deviation(clocks) <= mean(clocks) * (1 / steps + kRipple);
  time.clock_mhz = is_coarse ? held_times_clock / held_ns : median(clocks);
  time.cycles = std::round(is_coarse ? time.median_ns * *time.clock_mhz * 1e-3
                                     : interpolated_median(cycles, series.step_ns * *time.clock_mhz * 1e-3));
  time.process_clocks_mhz = {1e3 * *time.cycles / time.median_ns};
  time.clock_sensitivity =
      is_coarse ? ClockSensitivity() : sensitivity_of_samples(time.samples_ns, time.sample_clocks_mhz);
}

void add_device_times(const Series& series, Time& time) {
  std::map<int, std::vector<double>> by_device;
  for (const Sample& sample : series.timed) {
    for (const DeviceTime& device : sample.devices) by_device[device.index].push_back(device.busy_ns);
  }
  for (const auto& [index, times] : by_device)
    time.devices.push_back({index, interpolated_median(times, series.step_ns)});
}

Time time_of(const Series& series, const Plan& plan, const TimerFacts& timer) {
  Time time{.samples_ns = series.times(),
            .warmup_samples = static_cast<int64_t>(series.warmup.size()),
            .dropped_samples = series.gate_timeouts + series.lost_samples,
            .timer_step_ns = series.step_ns};
  time.median_ns = interpolated_median(time.samples_ns, series.step_ns);
  time.process_medians_ns = {time.median_ns};
  add_clocks(series, time);
  Floor floor = plan.policy.floor;
  floor.ns = series.floor_ns(floor);
  set_interval_from_floor(time, series.error_ns(), floor);
  add_device_times(series, time);
  if (timer.timer == Timer::kWall) {
    time.wall_ns = time.median_ns;
    return time;
  }
  time.span_ns = median_of(series.timed, &Sample::span_ns);
  if (const Sample& last = series.timed.back(); last.host_launches > 0)
    time.host_launches = std::max<int64_t>(1, last.host_launches / last.executions);
  if (series.write_back) {
    time.write_back_ns = series.write_back->ns;
    time.write_back_deviation_ns = series.write_back->deviation_ns;
  }
  return time;
}

std::vector<KernelSummary> kernels_of(const Series& series) {
  struct Uses {
    const KernelUse* first = nullptr;
    std::vector<double> launches;
    std::vector<double> times;
  };
  std::map<std::string_view, Uses> by_name;
  for (const Sample& sample : series.timed) {
    for (const KernelUse& use : sample.kernels) {
      Uses& uses = by_name.try_emplace(use.name, Uses{&use}).first->second;
      uses.launches.push_back(static_cast<double>(use.launches) / static_cast<double>(sample.executions));
      uses.times.push_back(static_cast<double>(use.total_ns) / static_cast<double>(sample.executions));
    }
  }
  std::vector<KernelSummary> kernels;
  for (auto& [name, uses] : by_name) {
    // A sample without it counts as zero, so one that ran only now and then is not part of the typical execution.
    uses.launches.resize(series.timed.size());
    uses.times.resize(series.timed.size());
    const int64_t count = std::llround(median(uses.launches));
    if (count == 0) continue;
    KernelSummary& kernel =
        kernels.emplace_back(demangle(name), count, interpolated_median(uses.times, series.step_ns));
    const std::optional<LaunchShape>& shape = uses.first->shape;
    if (!shape) continue;
    kernel.grid.assign(shape->grid.begin(), shape->grid.end());
    kernel.block.assign(shape->block.begin(), shape->block.end());
    kernel.registers = shape->registers;
    kernel.shared_memory_bytes = shape->shared_bytes;
  }
  std::ranges::stable_sort(kernels, std::greater(), &KernelSummary::total_ns);
  return kernels;
}

void add_launches(std::initializer_list<std::span<const Sample>> phases, const char* role,
                  std::vector<KernelLaunches>& launches) {
  std::map<std::string_view, int64_t> counts;
  for (const std::span<const Sample> samples : phases) {
    for (const Sample& sample : samples) {
      for (const KernelUse& use : sample.kernels) counts[use.name] += use.launches;
    }
  }
  for (const auto& [name, count] : counts) launches.push_back({.name = demangle(name), .role = role, .count = count});
}

}  // namespace

void Measurement::store_in(Benchmark& row) && {
  row.experiment = experiment;
  row.time = std::move(time);
  row.trust = std::move(trust);
  row.power = power;
  row.kernels = std::move(kernels);
  std::ranges::move(launches, std::back_inserter(row.launches));
}

std::vector<Measurement> measure(Rig& rig, const Plan& plan) {
  if (plan.limits.race == true && rig.candidates() > 1) return measure_by_race(rig, plan);
  return conclude(rig, plan, sample(rig, plan));
}

std::vector<Measurement> conclude(Rig& rig, const Plan& plan, Observations seen) {
  const TimerFacts timer = retime_if_recording_slows(rig, plan, seen);
  if (plan.measures_write_back) measure_write_backs(rig, plan, seen);
  return evaluate(seen, plan, timer);
}

std::vector<Measurement> evaluate(const Observations& seen, const Plan& plan, const TimerFacts& timer) {
  const std::optional<double> watts = plan.mode == Mode::kSustained ? mean_power_w(seen.health) : std::nullopt;
  std::vector<Measurement> measurements;
  for (const Series& series : seen.series) {
    Measurement& result = measurements.emplace_back(Experiment{plan.mode, plan.cache, timer.timer, series.gated},
                                                    time_of(series, plan, timer), judge(series, seen, plan, timer));
    result.experiment.method = plan.policy.method;
    result.time.measured_for_ns =
        std::round(static_cast<double>(seen.elapsed_ns) / static_cast<double>(seen.series.size()));
    if (!seen.unloaded_clocks_mhz.empty()) result.time.unloaded_clock_mhz = median(seen.unloaded_clocks_mhz);
    if (watts) result.power = Power{*watts, *watts * result.time.median_ns * 1e-9};
    result.kernels = kernels_of(series);
    add_launches({series.warmup, series.checks}, "warm-up", result.launches);
    add_launches({series.timed}, "timed", result.launches);
  }
  share_equal_write_backs(measurements);
  return measurements;
}

void add_wall_time(Benchmark& row, double wall_ns) {
  // A card's clock differs by less than this from one burst to the next.
  constexpr double kMargin = 1.02;
  row.time->wall_ns = wall_ns;
  row.time->idle_share = std::max(0.0, 1 - row.time->median_ns / wall_ns);
  // XLA's kernel that drives a loop inside a CUDA graph. The graph is older than the recording, as its wall time is.
  const auto drives_loop = [](const KernelSummary& kernel) { return kernel.name.starts_with("set_while_condition"); };
  if (std::ranges::any_of(row.kernels, drives_loop)) {
    row.trust->add({CauseKind::kUnrecordedTime, Verdict::kUntrusted,
                    wg::format("a loop runs inside a CUDA graph, where CUPTI records one pass; the wall time is {}",
                               format_duration(wall_ns)),
                    "Go by the wall time, or take WHILE out of --xla_gpu_enable_command_buffer."});
  }
  // A cold cache or the power cap would explain it as well.
  const Experiment& how = *row.experiment;
  const bool comparable = how.timer == Timer::kCupti && how.mode == Mode::kBurst && how.cache == Cache::kWarm;
  if (!comparable || row.time->median_ns <= kMargin * wall_ns) return;
  row.notes.push_back(
      wg::format("a whole execution took only {} without CUPTI, so its recording or a lower clock adds at least {}",
                 format_duration(wall_ns), format_percent(row.time->median_ns / wall_ns - 1)));
}

}  // namespace wg::measure
