#include "measure/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/units.hpp"
#include "measure/pacer.hpp"
#include "measure/series.hpp"

namespace wg::measure {
namespace {

constexpr int64_t kContentionIntervalNs = 300 * kMillisecond;
// A slow workload may overrun the default time this many times to get enough samples.
constexpr int64_t kOverrun = 10;
constexpr size_t kFewestSamples = 3;
constexpr size_t kFewestRoughSamples = 5;
// Of a rough run's time.
constexpr int64_t kWarmupParts = 4;
constexpr double kNormal95 = 1.96;
// Looking costs more as samples add up, so a long run looks less often.
constexpr double kCheckGrowth = 1.1;
constexpr size_t kMostBlocks = 8;

std::vector<double> times_of(const std::vector<Sample>& samples) {
  std::vector<double> times;
  times.reserve(samples.size());
  for (const Sample& sample : samples) times.push_back(sample.ns);
  return times;
}

class Sampler {
 public:
  Sampler(Rig& rig, const Plan& plan)
      : rig_(rig),
        plan_(plan),
        pacer_(rig, plan.policy, [this] { probe_unloaded_clock(); }),
        count_(static_cast<int64_t>(rig.candidates())),
        budget_ns_(plan.limits.max_time_ns.value_or(plan.policy.max_time_ns) * count_),
        order_(count_) {
    std::iota(order_.begin(), order_.end(), 0);
    seen_.series = pacer_.empty_series();
  }

  Observations run() {
    start_ns_ = rig_.now_ns();
    check_contention();
    warm_up();
    rig_.timing_begins();
    take_timed_samples();
    read_health();
    check_contention();
    seen_.elapsed_ns = elapsed_ns();
    for (Series& series : seen_.series) finish(series);
    return std::move(seen_);
  }

 private:
  int64_t elapsed_ns() { return rig_.now_ns() - start_ns_; }
  bool paced() const { return plan_.policy.duty < 1; }

  void warm_up() {
    read_health();
    if (plan_.limits.warmup_iterations) return take_exactly(*plan_.limits.warmup_iterations, &Series::warmup);
    const int64_t rough_ns = plan_.limits.target_time_ns.value_or(INT64_MAX) / kWarmupParts;
    for (int64_t next_check_ns = std::min(plan_.policy.min_warmup_ns, rough_ns);;) {
      take_round(&Series::warmup);
      if (elapsed_ns() >= budget_ns_ / 2 || seen_.series[0].warmup.size() >= kMostSamples) return;
      if (elapsed_ns() < next_check_ns) continue;
      const bool throttled = paced() && slow_down_if_throttled();
      const auto is_ready = [&](const Series& series) { return elapsed_ns() >= 2 * rough_ns || has_settled(series); };
      if (!throttled && std::ranges::all_of(seen_.series, is_ready)) return;
      next_check_ns = elapsed_ns() + std::max(kHealthIntervalNs, elapsed_ns() / 8);
    }
  }

  // Throttling in a burst is left over from an earlier load, or means that this card needs longer rests.
  bool slow_down_if_throttled() {
    constexpr double kNoticeable = 0.1;
    constexpr int64_t kForgottenNs = 300 * kMillisecond;
    read_health();
    const auto recent = std::span(seen_.health).last(std::min<size_t>(3, seen_.health.size()));
    const bool throttled = throttled_share(recent, &Health::power) > kNoticeable;
    if (throttled && elapsed_ns() > kForgottenNs) pacer_.halve_duty();
    return throttled;
  }

  // The last third of the warm-up is level with the third before it.
  bool has_settled(const Series& series) const {
    const std::vector<double> times = times_of(series.warmup);
    const size_t third = times.size() / 3;
    const auto recent = std::span(times).last(2 * third);
    const double tolerance = std::max(settled_tolerance(), plan_.policy.ripple);
    return third > 0 && !find_shift(recent.first(third), recent.last(third), series.step_ns, tolerance);
  }

  double settled_tolerance() const { return std::max(2 * plan_.precision(), plan_.policy.tolerance / 4); }

  void take_timed_samples() {
    seen_.health.clear();
    seen_.unloaded_clocks_mhz.clear();
    probed_at_ns_.reset();
    read_health();
    const int64_t began_ns = rig_.now_ns();
    const auto count_periods = [&] {
      const double periods =
          static_cast<double>(rig_.now_ns() - began_ns) / static_cast<double>(plan_.policy.period_ns);
      for (Series& series : seen_.series) series.periods = periods;
      return periods;
    };
    if (plan_.limits.iterations) take_exactly(*plan_.limits.iterations, &Series::timed);
    for (double next_check = 1; !plan_.limits.iterations;) {
      take_round(&Series::timed);
      const size_t samples = seen_.series[0].timed.size();
      if (samples >= kMostSamples || out_of_time(samples) || is_enough_for_rough(samples, began_ns)) break;
      const double periods = count_periods();
      if (periods < next_check || samples < kEnoughSamples) continue;
      if (std::ranges::all_of(seen_.series, [&](const Series& series) { return is_known(series); })) break;
      next_check = std::floor(periods * kCheckGrowth) + 1;
    }
    count_periods();
  }

  bool out_of_time(size_t samples) {
    if (plan_.limits.max_time_ns || samples >= kEnoughSamples) return elapsed_ns() >= budget_ns_;
    return samples >= kFewestSamples && elapsed_ns() >= kOverrun * budget_ns_;
  }

  bool is_enough_for_rough(size_t samples, int64_t began_ns) {
    const std::optional<int64_t>& target_ns = plan_.limits.target_time_ns;
    return target_ns && samples >= kFewestRoughSamples &&
           rig_.now_ns() - began_ns >= *target_ns - *target_ns / kWarmupParts;
  }

  bool is_known(const Series& series) const {
    Series settled{.step_ns = series.step_ns, .periods = series.periods};
    const size_t leftover = leftover_warmup(series);
    for (const Sample& sample : std::span(series.timed).subspan(leftover)) settled.timed.push_back({.ns = sample.ns});
    settled.periods *= static_cast<double>(settled.timed.size()) / static_cast<double>(series.timed.size());
    const std::vector<double> times = settled.times();
    // A fraction of a step is all that the timer can give, and the next process differs by the floor anyway.
    const double wanted_ns =
        std::max({plan_.precision() * interpolated_median(times, series.step_ns), series.step_ns / 4,
                  plan_.limits.precision ? 0 : series.floor_ns(plan_.policy.floor)});
    return std::round(settled.periods) >= 1 && kNormal95 * settled.error_ns() <= wanted_ns &&
           !find_drift(times, series.step_ns, settled.blocks(), settled_tolerance());
  }

  // Timed samples that turn out to belong to the warm-up. Counts that the user fixed are kept as they are.
  size_t leftover_warmup(const Series& series) const {
    if (plan_.limits.iterations || plan_.limits.warmup_iterations) return 0;
    const size_t spare = series.timed.size() - std::min(series.timed.size(), kEnoughSamples);
    const double tolerance = series.beyond_ripple(settled_tolerance(), plan_.policy);
    return std::min(spare, unsettled_start(series.times(), series.step_ns, series.blocks(), tolerance));
  }

  void finish(Series& series) const {
    const auto cut = series.timed.begin() + static_cast<ptrdiff_t>(leftover_warmup(series));
    series.periods *= static_cast<double>(series.timed.end() - cut) / static_cast<double>(series.timed.size());
    std::move(series.timed.begin(), cut, std::back_inserter(series.warmup));
    series.timed.erase(series.timed.begin(), cut);
    if (rig_.timer().timer != Timer::kWall) series.step_ns = observed_step(series.times(), series.step_ns);
  }

  void take_exactly(int64_t executions, std::vector<Sample> Series::* phase) {
    // Batches are cut so that there are still enough samples to judge.
    const int64_t largest_batch = std::max<int64_t>(1, executions / static_cast<int64_t>(kEnoughSamples));
    for (int64_t left = executions; left > 0;) {
      pacer_.level_batches(std::min(left, largest_batch));
      take_round(phase);
      // A rig runs fewer than asked if it has work to do between two executions.
      left -= (seen_.series[0].*phase).back().executions;
    }
  }

  void take_round(std::vector<Sample> Series::* phase) {
    pacer_.shuffle(order_);
    for (const size_t candidate : order_) {
      Series& series = seen_.series[candidate];
      // The first launch loads code and may allocate, which waits for the device and so for the gate.
      const bool first = series.warmup.empty() && series.timed.empty() && plan_.limits.warmup_iterations != 0;
      (series.*phase).push_back(pacer_.take(candidate, series, !first));
      if (rig_.now_ns() - seen_.health.back().at_ns >= kHealthIntervalNs) read_health();
      if (paced() && rig_.now_ns() - looked_at_ns_ >= kContentionIntervalNs) check_contention();
    }
  }

  // After a rest, since the work pulls the clock down. A sustained run has none.
  void probe_unloaded_clock() {
    if (!paced() || (probed_at_ns_ && rig_.now_ns() - *probed_at_ns_ < kHealthIntervalNs)) return;
    if (const double mhz = rig_.unloaded_clock_mhz(); mhz > 0) seen_.unloaded_clocks_mhz.push_back(mhz);
    probed_at_ns_ = rig_.now_ns();
  }

  void read_health() {
    Health health = rig_.health();
    if (health.at_ns == 0) health.at_ns = rig_.now_ns();
    if (seen_.health.empty() || health.at_ns > seen_.health.back().at_ns) seen_.health.push_back(health);
  }

  void check_contention() {
    const Contention contention = rig_.check_contention();
    seen_.contention.stolen_share = std::max(seen_.contention.stolen_share, contention.stolen_share);
    seen_.contention.other_processes = std::max(seen_.contention.other_processes, contention.other_processes);
    seen_.contention.mps_neighbours = std::max(seen_.contention.mps_neighbours, contention.mps_neighbours);
    looked_at_ns_ = rig_.now_ns();
  }

  Rig& rig_;
  const Plan& plan_;
  Pacer pacer_;
  int64_t count_;
  int64_t budget_ns_;
  std::vector<size_t> order_;
  Observations seen_;
  int64_t start_ns_ = 0;
  int64_t looked_at_ns_ = 0;
  std::optional<int64_t> probed_at_ns_;
};

}  // namespace

std::vector<double> Series::times() const { return times_of(timed); }

size_t Series::blocks() const {
  const auto whole = static_cast<size_t>(std::lround(periods));
  return whole >= 2 ? std::min(whole, kMostBlocks) : kMostBlocks;
}

double Series::beyond_ripple(double share, const SamplingPolicy& policy) const {
  return std::lround(periods) >= 2 ? share : std::max(share, policy.ripple);
}

double Series::floor_ns(const Floor& floor) const {
  int64_t launches = 0;
  for (const KernelUse& use : timed.back().kernels) launches += use.launches;
  return floor.ns * static_cast<double>(std::max<int64_t>(1, launches / timed.back().executions));
}

double Series::error_ns() const { return median_error(times(), step_ns, blocks()); }

Observations sample(Rig& rig, const Plan& plan) { return Sampler(rig, plan).run(); }

}  // namespace wg::measure
