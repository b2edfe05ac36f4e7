#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "base/open_enum.hpp"

namespace wg {

// Burst rests the card between samples; sustained runs back to back until the power limit has taken hold.
enum class Mode { kBurst, kSustained };
constexpr auto enum_names(Mode) { return std::to_array<std::string_view>({"burst", "sustained"}); }

// The state of the GPU's L2 cache when an execution starts.
enum class Cache { kCold, kWarm };
constexpr auto enum_names(Cache) { return std::to_array<std::string_view>({"cold", "warm"}); }

enum class Timer { kCupti, kEvents, kWall };
constexpr auto enum_names(Timer) { return std::to_array<std::string_view>({"cupti", "events", "wall"}); }

// Figures from different experiments are not comparable.
struct Experiment {
  Mode mode = Mode::kBurst;
  Cache cache = Cache::kWarm;
  Timer timer = Timer::kWall;
  // Whether a gate kernel kept launch latency out.
  bool gated = false;
  // Rises from 1, which is left out, when a new way of sampling moves the times.
  std::optional<int> method;

  bool operator==(const Experiment&) const = default;
  static void fields(auto& self, auto& visit) {
    WG_FIELD(mode);
    WG_FIELD(cache);
    WG_FIELD(timer);
    WG_FIELD(gated);
    WG_FIELD(method);
  }
};

struct DeviceTime {
  int index = 0;
  double busy_ns = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(index);
    WG_FIELD(busy_ns);
  }
};

// What keeps the work from repeating faster.
enum class Limit { kDevice, kGaps, kHost, kPower };
constexpr auto enum_names(Limit) { return std::to_array<std::string_view>({"device", "gaps", "host", "power"}); }

// Bounds on the share of a time that follows the SM clock: 1 for arithmetic, and 0 for waiting on memory.
struct ClockSensitivity {
  double low = 0;
  double high = 1;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(low);
    WG_FIELD(high);
  }
};

// All per execution.
struct Time {
  // On a GPU, busy time on the slowest device; on a CPU, wall time.
  double median_ns = 0;
  // Where the median lands, 95 times in 100, when it is measured again in a new process.
  double ci_low_ns = 0;
  double ci_high_ns = 0;
  // "floor": one process, with a calibrated allowance for the spread between processes. "processes": from several.
  std::string interval_basis;
  // The standard deviation of one process's median that the interval rests on.
  double deviation_ns = 0;
  // One for each process.
  std::vector<double> process_medians_ns;
  // In the order taken, warm-up left out; the processes follow one another.
  std::vector<double> samples_ns;
  // The SM clock during each sample, where probes could read it.
  std::vector<double> sample_clocks_mhz;
  // Wall time spent on warm-up and sampling.
  double measured_for_ns = 0;
  int64_t warmup_samples = 0;
  int64_t dropped_samples = 0;
  double timer_step_ns = 0;
  // From the host's call to the result being ready. At the power limit, the loop's time if it has an idle share.
  std::optional<double> wall_ns;
  // From the first device activity's start to the last one's end.
  std::optional<double> span_ns;
  // The part of the wall time in which the device did nothing, from 0 to 1.
  std::optional<double> idle_share;
  std::optional<double> clock_mhz;
  std::optional<double> cycles;
  std::vector<DeviceTime> devices;

  // The mean when it is called back to back, unrecorded; and where that lands, 95 times in 100, in a new process.
  std::optional<double> loop_ns;
  std::optional<double> loop_ci_low_ns;
  std::optional<double> loop_ci_high_ns;
  // What the host spends in each call of that loop.
  std::optional<double> host_ns;
  // A CUDA graph counts as one.
  std::optional<int64_t> host_launches;
  std::optional<OpenEnum<Limit>> limited_by;
  // What a cold run leaves dirty in L2, as the time that writing it back takes; and that figure's standard deviation.
  std::optional<double> write_back_ns;
  std::optional<double> write_back_deviation_ns;

  // Of an SM with nothing to do, between the samples: the state that the card was in.
  std::optional<double> unloaded_clock_mhz;
  // One for each process, where all have a clock_mhz.
  std::vector<double> process_clocks_mhz;
  std::optional<ClockSensitivity> clock_sensitivity;
  // What is left of deviation_ns between runs that have the same clock.
  std::optional<double> steady_deviation_ns;

  // What rates, roofs and ranks go by.
  double with_write_back_ns() const { return median_ns + write_back_ns.value_or(0); }

  static void fields(auto& self, auto& visit) {
    WG_FIELD(median_ns);
    WG_FIELD(ci_low_ns);
    WG_FIELD(ci_high_ns);
    WG_FIELD(interval_basis);
    WG_FIELD(deviation_ns);
    WG_FIELD(process_medians_ns);
    WG_FIELD(samples_ns);
    WG_FIELD(sample_clocks_mhz);
    WG_FIELD(measured_for_ns);
    WG_FIELD(warmup_samples);
    WG_FIELD(dropped_samples);
    WG_FIELD(timer_step_ns);
    WG_FIELD(wall_ns);
    WG_FIELD(span_ns);
    WG_FIELD(idle_share);
    WG_FIELD(clock_mhz);
    WG_FIELD(cycles);
    WG_FIELD(devices);
    WG_FIELD(loop_ns);
    WG_FIELD(loop_ci_low_ns);
    WG_FIELD(loop_ci_high_ns);
    WG_FIELD(host_ns);
    WG_FIELD(host_launches);
    WG_FIELD(limited_by);
    WG_FIELD(write_back_ns);
    WG_FIELD(write_back_deviation_ns);
    WG_FIELD(unloaded_clock_mhz);
    WG_FIELD(process_clocks_mhz);
    WG_FIELD(clock_sensitivity);
    WG_FIELD(steady_deviation_ns);
  }
};

// From best to worst.
enum class Verdict { kTrusted, kDoubtful, kUntrusted };
constexpr auto enum_names(Verdict) { return std::to_array<std::string_view>({"trusted", "doubtful", "untrusted"}); }

enum class CauseKind {
  kOtherProcess,
  kThermalThrottle,
  kPowerThrottle,
  kSlowHost,
  kUnrecordedTime,
  kDrift,
  kTwoModes,
  kTooFewSamples,
  kTimerResolution,
  kGateTimeout,
  kLostRecords,
  kEventTimer,
  kWallTimer,
  kSynchronises,
  kUnseenStreams,
  kUngatedOverlap,
  kDifferentKernels,
  kProcessesDiffer,
  kDroppedRecords,
  kOutdated,
  kRareLongCalls,
  kSpentData,
  kDegenerateData,
  kAbovePeak,
  kUncalibrated,
  kLostRace,
};
constexpr auto enum_names(CauseKind) {
  return std::to_array<std::string_view>(
      {"other_process",   "thermal_throttle",  "power_throttle",   "slow_host",        "unrecorded_time",
       "drift",           "two_modes",         "too_few_samples",  "timer_resolution", "gate_timeout",
       "lost_records",    "event_timer",       "wall_timer",       "synchronises",     "unseen_streams",
       "ungated_overlap", "different_kernels", "processes_differ", "dropped_records",  "outdated",
       "rare_long_calls", "spent_data",        "degenerate_data",  "above_peak",       "uncalibrated",
       "lost_race"});
}

struct Cause {
  OpenEnum<CauseKind> kind;
  // The best verdict that a figure with this cause can get. "trusted" marks a cause that only explains.
  Verdict verdict = Verdict::kDoubtful;
  std::string detail;
  std::string advice;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(kind);
    WG_FIELD(verdict);
    WG_FIELD(detail);
    WG_FIELD(advice);
  }
};

struct Trust {
  Verdict verdict = Verdict::kTrusted;
  std::vector<Cause> causes;

  void add(Cause cause) {
    if (cause.verdict > verdict) verdict = cause.verdict;
    causes.push_back(std::move(cause));
  }
  bool has(CauseKind kind) const {
    return std::any_of(causes.begin(), causes.end(), [&](const Cause& cause) { return cause.kind == kind; });
  }
  static void fields(auto& self, auto& visit) {
    WG_FIELD(verdict);
    WG_FIELD(causes);
  }
};

// Of the whole card, in a sustained run.
struct Power {
  double mean_w = 0;
  double energy_per_launch_j = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(mean_w);
    WG_FIELD(energy_per_launch_j);
  }
};

}  // namespace wg
