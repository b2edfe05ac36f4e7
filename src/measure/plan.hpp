#pragma once

#include <cstdint>
#include <optional>

#include "base/fields.hpp"
#include "model/measurement.hpp"

namespace wg::measure {

// What the user asked of the sampling. What they left open comes from the SamplingPolicy.
struct Limits {
  // For each candidate.
  std::optional<int64_t> max_time_ns;
  // Stop when the median is known to this share of itself (95%, inside this process).
  std::optional<double> precision;
  // These two replace the adaptive rules.
  std::optional<int64_t> iterations;
  std::optional<int64_t> warmup_iterations;
  // For a rough time: sample for about this long, unless the card is throttled or the work is slow.
  std::optional<int64_t> target_time_ns;
  // Candidates that are clearly behind leave after a few samples.
  std::optional<bool> race;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(max_time_ns);
    WG_FIELD(precision);
    WG_FIELD(iterations);
    WG_FIELD(warmup_iterations);
    WG_FIELD(target_time_ns);
    WG_FIELD(race);
  }
};

// The standard deviation of a median between processes that no one process can see. docs/measuring.md gives the
// calibration.
struct Floor {
  double share = 0;
  // For each launch.
  double ns = 0;
  // That of the card's clock, which adds to `share` as far as the work follows the clock.
  double state_share = 0;
};

// How one kind of experiment is sampled and judged.
struct SamplingPolicy {
  // The share of the time that the device works; 1 for no rests.
  double duty = 1;
  // A sample is as many executions back to back as fill this time.
  int64_t batch_ns = 0;
  int64_t min_warmup_ns = 0;
  // A GPU's regulators make its speed rise and fall with this period. Timing covers whole periods, at least one.
  int64_t period_ns = 0;
  // The share by which stretches shorter than a period differ for that reason alone.
  double ripple = 0;
  int64_t max_time_ns = 0;
  double precision = 0;
  // A drift, or a distance between two modes, of less than this share is not worth a word.
  double tolerance = 0;
  Floor floor;
  // For the row's experiment.
  std::optional<int> method;
};

enum class Subject {
  // On a stream that we can gate: GEMMs, users' kernels and most callbacks.
  kKernel,
  // A callback that uses other streams or devices.
  kOtherStreams,
  // XLA's work on a GPU.
  kGpuModule,
  // The same, compiled with autotuning choices that an earlier process made.
  kPretunedGpuModule,
  // Anything that only the host's clock can time.
  kCpuModule,
  // Another program, which paces itself; the second if XLA compiled its work.
  kCommand,
  kXlaCommand,
};

// Who repeats the work, which decides what can be done about a flaw.
enum class Repetition { kOurs, kCommands, kNone };

struct Plan {
  Mode mode = Mode::kBurst;
  Cache cache = Cache::kWarm;
  Limits limits;
  SamplingPolicy policy;
  Repetition repetition = Repetition::kOurs;
  // Of a GPU's timer. The engine finds a coarser one for itself.
  double step_ns = 1;
  bool measures_write_back = false;
  // Whether the floors are assumed, for want of data on this card.
  bool is_uncalibrated = false;

  double precision() const { return limits.precision.value_or(policy.precision); }
};

struct CardProfile;

// `card` has no bearing on a CPU's plan.
Plan make_plan(Subject subject, Mode mode, Cache cache, const Limits& limits, const CardProfile& card);

}  // namespace wg::measure
