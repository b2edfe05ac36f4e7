#include "measure/loop.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/interval.hpp"

namespace wg::measure {
namespace {

// How a loop's mean varies between processes where the host sets its pace, and where a rested card does.
constexpr double kHostFloor = 0.06;
constexpr double kDeviceFloor = 0.02;
// A shared host keeps one speed for tens of milliseconds, so its wandering shows between this many parts of a loop.
constexpr int64_t kStretches = 3;
// What a batch's start and wait can cost beyond the host's time for its first call, and how much that varies.
constexpr double kLongestEndsNs = 100 * kMicrosecond;
constexpr double kEndsDeviationNs = 5 * kMicrosecond;
// With this many calls in a batch, they are a small part.
constexpr int64_t kCallsToHideEnds = 16;
constexpr int64_t kMostCalls = 100'000;
// The host sets the pace if it is still launching for this share of a batch.
constexpr double kLaunchingShare = 0.85;
// A time that is this many times another names a limit.
constexpr double kLimitingRatio = 1.15;
// Up to this ratio, two times agree.
constexpr double kAgreeingRatio = 1.05;

struct LoopBudget {
  int64_t batch_ns = 0;
  // It stops after the first of these if the device sets a steady pace, and after the last if the host's speed wanders.
  int64_t steady_ns = 0;
  int64_t usual_ns = 0;
  int64_t wandering_ns = 0;
};

LoopBudget budget_for(const Plan& plan, Launcher launcher) {
  constexpr int64_t kPartsOfARun = 8;
  LoopBudget budget = launcher == Launcher::kOurs ? LoopBudget{kMillisecond, kMillisecond, kMillisecond}
                                                  : LoopBudget{4 * kMillisecond, 8 * kMillisecond, 100 * kMillisecond};
  if (plan.mode == Mode::kSustained) budget = {plan.policy.batch_ns, plan.policy.period_ns, plan.policy.period_ns};
  const bool is_burst = plan.mode == Mode::kBurst;
  const std::optional<int64_t> asked_ns =
      plan.limits.target_time_ns ? plan.limits.target_time_ns : plan.limits.max_time_ns;
  const int64_t allowed_ns = asked_ns.value_or(is_burst ? plan.policy.max_time_ns : INT64_MAX);
  for (int64_t* part : {&budget.batch_ns, &budget.steady_ns, &budget.usual_ns})
    *part = std::min(*part, allowed_ns / kPartsOfARun);
  const bool has_time = launcher == Launcher::kUsers && is_burst && !asked_ns && plan.limits.race != true;
  budget.wandering_ns = (has_time ? kStretches : 1) * budget.usual_ns;
  return budget;
}

// What a call takes when the host is out of the way, as far as the burst shows it: usually, and on average.
double typical_ns(const Benchmark& row) {
  return row.experiment->gated ? row.time->span_ns.value_or(row.time->median_ns) : row.time->median_ns;
}
double device_pace_ns(const Benchmark& row) {
  return typical_ns(row) + std::max(0.0, mean(row.time->samples_ns) - row.time->median_ns);
}

// Even one sample can do that, and then only the loop can tell whether it was chance.
bool has_long_samples(const Benchmark& row) {
  constexpr double kRaised = 1.1;
  return device_pace_ns(row) > kRaised * typical_ns(row);
}

// For gated work whose loop neither the host nor gaps explain.
void explain_long_loop(Benchmark& row, double usual_ns) {
  if (row.trust->verdict != Verdict::kTrusted) return;
  const std::string detail = wg::format("a call takes {} in a loop, far more than most samples suggest",
                                        format_duration(*row.time->loop_ns, 3));
  // One stall of the host raises the loop's mean, but neither the lower end of its interval nor a sample.
  if (row.time->loop_ci_low_ns > usual_ns || has_long_samples(row)) {
    row.trust->add({CauseKind::kRareLongCalls, Verdict::kDoubtful, detail,
                    "Some calls may do more than others, or CUPTI may miss a part; go by the loop."});
  } else {
    row.notes.push_back(detail + ", because of rare long calls or stalls of the host");
  }
}

struct LoopFigures {
  double mean_ns = 0;
  double error_ns = 0;
  // The deviation from starts and waits that could not be taken out, which more batches do not lessen.
  double ends_ns = 0;
  double host_ns = 0;
  double total_ns = 0;
  // From 0 to 1. A host that nearly sets the pace here does so in a slower process.
  double host_weight = 0;
  // The deviation of the host's speed, which many batches do not average out as they do chance.
  double wander_ns = 0;
};

double wander_of(std::span<const double> means) {
  if (std::ssize(means) < kStretches) return 0;
  std::vector<double> paces;
  for (size_t i = 0; i < kStretches; ++i) {
    const size_t begin = i * means.size() / kStretches;
    paces.push_back(mean(means.subspan(begin, (i + 1) * means.size() / kStretches - begin)));
  }
  return standard_deviation(paces);
}

// The standard error of the mean over all calls. The batches' plain spread misses a stall, as later ones are smaller.
double jackknife_error(std::span<const LoopBatch> batches, std::span<const double> means, double mean_ns,
                       double calls) {
  if (batches.size() < 2) return 0;
  std::vector<double> without_one;
  for (size_t i = 0; i < batches.size(); ++i) {
    const auto own = static_cast<double>(batches[i].calls);
    without_one.push_back((mean_ns * calls - means[i] * own) / (calls - own));
  }
  const auto count = static_cast<double>(batches.size());
  return standard_deviation(without_one) * (count - 1) / std::sqrt(count);
}

// One call alone beats a loop if the host was faster then. So it does if a few calls are long, which only time can
// tell.
bool may_wander(const LoopFigures& figures, std::optional<double> wall_ns) {
  const double excess_ns = figures.host_weight * (figures.mean_ns - wall_ns.value_or(figures.mean_ns));
  return std::max(2 * figures.wander_ns, excess_ns) > kHostFloor * figures.mean_ns;
}

LoopFigures figures_of(std::span<const LoopBatch> batches, std::optional<double> wall_ns) {
  if (batches.size() > 1) batches = batches.subspan(1);
  LoopFigures figures;
  std::vector<double> means;
  double calls = 0;
  for (const LoopBatch& batch : batches) {
    const auto count = static_cast<double>(batch.calls);
    double each_ns = batch.total_ns / count;
    // One call alone has the same start and wait, so what the others add to it is their pace. That one may have
    // stalled.
    if (wall_ns && batch.calls > 1) {
      const double launching_ns = batch.launching_ns / count;
      const double least_ns = std::max(launching_ns, each_ns - (launching_ns + kLongestEndsNs) / count);
      const bool is_plausible = *wall_ns <= each_ns + launching_ns + kLongestEndsNs;
      if (is_plausible) {
        each_ns = std::clamp((batch.total_ns - *wall_ns) / (count - 1), least_ns, each_ns);
      } else {
        figures.ends_ns += kLongestEndsNs / 2;
      }
    }
    means.push_back(each_ns);
    figures.mean_ns += each_ns * count;
    figures.host_ns += batch.launching_ns;
    figures.total_ns += batch.total_ns;
    calls += count;
  }
  figures.mean_ns /= calls;
  figures.host_ns /= calls;
  figures.ends_ns /= calls;
  const auto count = static_cast<double>(means.size());
  const double chance_ns = jackknife_error(batches, means, figures.mean_ns, calls);
  figures.error_ns = std::hypot(chance_ns, kEndsDeviationNs * count / calls);
  figures.host_weight = std::clamp((figures.host_ns / figures.mean_ns - 0.5) / (kLaunchingShare - 0.5), 0.0, 1.0);
  figures.wander_ns = figures.host_weight * wander_of(means);
  return figures;
}

// A lone batch has no spread in which a stall of the host could show. So another time must bear it out, unless it is
// too long for a stall to matter.
bool may_stand_alone(const LoopBatch& batch, double expected_each_ns) {
  constexpr double kHidesAStallNs = 600 * kMillisecond;
  const double expected_ns = static_cast<double>(batch.calls) * expected_each_ns;
  return expected_ns >= kHidesAStallNs || batch.total_ns <= kAgreeingRatio * expected_ns + kLongestEndsNs;
}

}  // namespace

double longest_usual_loop_ns(double device_ns, std::optional<double> write_back_ns) {
  // A power limit takes up to a fifth of the clock, even in a short loop.
  constexpr double kPastPowerLimit = 1.4;
  constexpr double kBetweenCallsNs = 5 * kMicrosecond;
  return kPastPowerLimit * (device_ns + write_back_ns.value_or(0)) + kBetweenCallsNs;
}

std::vector<LoopBatch> sample_loop(const std::function<LoopBatch(int64_t)>& run, const Benchmark& row, const Plan& plan,
                                   Launcher launcher) {
  constexpr double kSteady = 0.01;
  constexpr double kLongestInBatches = 10;
  const LoopBudget budget = budget_for(plan, launcher);
  const std::optional<double> wall_ns = row.time->wall_ns;
  // Whoever fixes a count may have work that cannot run many more times.
  const int64_t allowed_calls = plan.limits.iterations.value_or(INT64_MAX);
  const bool has_rare_calls = row.trust->has(CauseKind::kRareLongCalls);
  // As many as showed the rare calls.
  const int64_t fewest_calls = has_rare_calls ? std::ssize(row.time->samples_ns) : 0;
  // Two batches at least, whose difference shows a stall.
  const auto calls_for = [&](double each_ns) {
    const double fitting = static_cast<double>(budget.batch_ns) / std::max(each_ns, 1.0);
    const double wanted = std::max(fitting, std::min<double>(kCallsToHideEnds, kLongestInBatches * fitting));
    return std::max<int64_t>(2, std::min({static_cast<int64_t>(std::llround(wanted)), kMostCalls, allowed_calls / 2}));
  };
  const double guess_ns = std::max(wall_ns.value_or(0), device_pace_ns(row));
  std::vector<LoopBatch> batches = {run(std::max<int64_t>(2, calls_for(guess_ns) / 4))};
  // Slow work warms itself, and is too dear to run twice.
  const bool is_slow = batches[0].total_ns >= kLongestInBatches * static_cast<double>(budget.batch_ns);
  const bool is_as_guessed = 2 * guess_ns >= batches[0].total_ns / 2 && may_stand_alone(batches[0], guess_ns);
  if (is_slow && is_as_guessed && !has_rare_calls) return batches;
  const double first_pace_ns = figures_of(batches, wall_ns).mean_ns;
  const bool may_be_steady = !has_long_samples(row);
  bool has_wandered = false;
  for (int64_t calls = 0;;) {
    const int64_t left = std::max<int64_t>(2, allowed_calls - calls);
    batches.push_back(run(std::min(left, calls_for(figures_of(batches, wall_ns).mean_ns))));
    calls += batches.back().calls;
    const LoopFigures so_far = figures_of(batches, wall_ns);
    const bool is_steady =
        so_far.host_ns < so_far.mean_ns / 2 && so_far.error_ns <= kSteady * so_far.mean_ns && may_be_steady;
    if (so_far.total_ns >= static_cast<double>(budget.usual_ns) && may_wander(so_far, wall_ns)) has_wandered = true;
    const int64_t wanted_ns = is_steady ? budget.steady_ns : has_wandered ? budget.wandering_ns : budget.usual_ns;
    const bool is_long_enough = so_far.total_ns >= static_cast<double>(wanted_ns);
    const bool is_confirmed = batches.size() > 2 || may_stand_alone(batches.back(), first_pace_ns);
    if (calls >= allowed_calls || (is_long_enough && is_confirmed && calls >= fewest_calls)) return batches;
  }
}

void add_loop(std::span<const LoopBatch> batches, const Plan& plan, Benchmark& row) {
  Time& time = *row.time;
  const LoopFigures figures = figures_of(batches, time.wall_ns);
  time.loop_ns = std::round(figures.mean_ns);
  time.host_ns = std::round(figures.host_ns);
  const double share = std::max({kDeviceFloor, plan.policy.floor.share, figures.host_weight * kHostFloor});
  const double error_ns = std::hypot(figures.error_ns, figures.ends_ns);
  set_loop_interval(time, std::hypot(error_ns, figures.wander_ns, share * figures.mean_ns));
}

bool host_sets_pace(const Benchmark& row) {
  const double loop_ns = row.time->loop_ns.value_or(0);
  return loop_ns > kLimitingRatio * device_pace_ns(row) && row.time->host_ns >= kLaunchingShare * loop_ns;
}

void allow_for_idle_recorder(Benchmark& row) {
  constexpr double kShare = 0.07;
  set_loop_interval(*row.time, std::hypot(loop_deviation_ns(*row.time), kShare * *row.time->loop_ns));
  row.notes.emplace_back(
      "the loop may read a quarter high or more, since CUPTI must stay attached, as it must once it has recorded a "
      "CUDA graph");
}

bool is_at_power_limit(const Benchmark& row) {
  return row.experiment->mode == Mode::kSustained && row.trust->has(CauseKind::kPowerThrottle);
}

void correct_wall_time(Benchmark& row) {
  Time& time = *row.time;
  if (!time.idle_share || !is_at_power_limit(row)) return;
  if (!time.loop_ns) return time.idle_share.reset();
  time.wall_ns = time.loop_ns;
  // The loop is a mean, so against the median a long call would count as idle.
  time.idle_share = std::max(0.0, 1 - mean(time.samples_ns) / *time.loop_ns);
}

void add_limit(Benchmark& row) {
  Time& time = *row.time;
  if (row.experiment->timer == Timer::kWall) return;
  const double pace_ns = device_pace_ns(row);
  const double loop_ns = time.loop_ns.value_or(0);
  // CUPTI lengthens gaps, so the loop must bear them out.
  const bool has_gaps = row.experiment->gated && time.span_ns > kLimitingRatio * time.median_ns &&
                        (!time.loop_ns || loop_ns > kAgreeingRatio * time.median_ns);
  const bool may_wait_for_host =
      !time.loop_ns && row.workload.kind == "callback" && time.wall_ns > kLimitingRatio * pace_ns + kLongestEndsNs / 2;
  if (host_sets_pace(row)) {
    time.limited_by = Limit::kHost;
  } else if (has_gaps) {
    time.limited_by = Limit::kGaps;
  } else if (row.trust->has(CauseKind::kPowerThrottle)) {
    time.limited_by = Limit::kPower;
  } else if (time.loop_ns) {
    const double known_ns = row.experiment->gated ? typical_ns(row) : pace_ns;
    const double usual_ns = longest_usual_loop_ns(known_ns, time.write_back_ns);
    // Without the gate, only the loop shows the gaps.
    time.limited_by = time.loop_ci_low_ns > usual_ns && !row.experiment->gated ? Limit::kGaps : Limit::kDevice;
    if (loop_ns > usual_ns && row.experiment->gated) explain_long_loop(row, usual_ns);
  } else if (row.experiment->gated && !may_wait_for_host) {
    time.limited_by = Limit::kDevice;
  }
  if (may_wait_for_host) {
    row.notes.push_back(wg::format("prepare rules a loop out, but one call took the host {}, so that may limit it",
                                   format_duration(*time.wall_ns, 3)));
  }
}

bool is_users_loop(const Benchmark& row) { return row.workload.kind == "callback" && row.time->loop_ns > 0; }

bool waits_for_host(const Benchmark& row) { return row.time->limited_by == OpenEnum(Limit::kHost); }

int64_t launches_of(const Benchmark& row) {
  int64_t count = 0;
  for (const KernelSummary& kernel : row.kernels) count += kernel.count;
  return count;
}

bool make_as_many_launches(const Benchmark& one, const Benchmark& other) {
  if (one.time->host_launches && other.time->host_launches) return one.time->host_launches == other.time->host_launches;
  return launches_of(one) > 0 && launches_of(one) == launches_of(other);
}

bool are_alike_launchers(const Benchmark& one, const Benchmark& other) {
  // No model or graph would hide a wait for the device.
  const auto only_launches = [](const Benchmark& row) {
    return waits_for_host(row) && !(row.trust && row.trust->has(CauseKind::kSynchronises));
  };
  return only_launches(one) && only_launches(other) && make_as_many_launches(one, other);
}

bool power_may_part_loops(const Benchmark& one, const Benchmark& other) {
  constexpr double kLargestRatio = 1.25;
  const auto is_short_and_on_device = [](const Benchmark& row) {
    return row.experiment && row.experiment->mode == Mode::kBurst && !waits_for_host(row) &&
           !(row.trust && row.trust->has(CauseKind::kRareLongCalls));
  };
  if (!is_short_and_on_device(one) || !is_short_and_on_device(other)) return false;
  const Benchmark& slower = one.time->loop_ns > other.time->loop_ns ? one : other;
  const Time& time = *slower.time;
  // A card that idles for much of the loop draws little.
  constexpr double kLeastBusyShare = 0.6;
  if (*time.loop_ns > longest_usual_loop_ns(time.median_ns, time.write_back_ns) ||
      time.median_ns + time.write_back_ns.value_or(0) < kLeastBusyShare * *time.loop_ns) {
    return false;
  }
  const double faster_ns = std::min(*one.time->loop_ns, *other.time->loop_ns);
  const double rested_ns = std::max(time.median_ns, time.span_ns.value_or(0)) + time.write_back_ns.value_or(0);
  // A loop below the rested time gained from its cache, which repeats. Half, since that time is from a cold one.
  return *time.loop_ns <= kLargestRatio * faster_ns && *time.loop_ns - rested_ns > (*time.loop_ns - faster_ns) / 2;
}

double loop_deviation_ns(const Time& time) {
  if (time.loop_ci_high_ns > time.loop_ns) return (*time.loop_ci_high_ns - *time.loop_ns) / reach_in_deviations();
  return (!time.limited_by || *time.limited_by == Limit::kHost ? kHostFloor : kDeviceFloor) * *time.loop_ns;
}

void set_loop_interval(Time& time, double deviation_ns) {
  const double reach_ns = reach_in_deviations() * deviation_ns;
  time.loop_ci_low_ns = std::round(std::max(0.0, *time.loop_ns - reach_ns));
  time.loop_ci_high_ns = std::round(*time.loop_ns + reach_ns);
}

}  // namespace wg::measure
