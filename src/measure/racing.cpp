#include "measure/racing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "measure/interval.hpp"
#include "measure/pacer.hpp"
#include "measure/race.hpp"
#include "measure/recording_check.hpp"
#include "measure/write_back.hpp"

namespace wg::measure {
namespace {

// As wide as it can be while a winner stays within 1% of the best, since times crowd close to the best, and a
// candidate on the edge of a tie wins in some processes and not in others.
constexpr double kWinnersTie = 0.007;
// Those this close to the best are timed in full.
constexpr double kFinalistsTie = 0.015;
// A race is over before the power limit notices.
constexpr double kRaceDuty = 0.3;
// At the power limit, candidates that alternate faster than this share one clock, which flatters the hungrier. The
// first turn only sorts out those that are far behind.
constexpr int64_t kFirstTurnNs = 100 * kMillisecond;
constexpr int64_t kTurnNs = 400 * kMillisecond;
constexpr int64_t kBatchInTurnNs = 25 * kMillisecond;
constexpr int64_t kBatchOfLoopNs = 2 * kMillisecond;

// Some candidates of another rig.
class SubsetRig : public Rig {
 public:
  SubsetRig(Rig& rig, std::vector<size_t> chosen) : rig_(rig), chosen_(std::move(chosen)) {}

  size_t candidates() const override { return chosen_.size(); }
  TimerFacts timer() const override { return rig_.timer(); }
  bool waits_for_device(size_t candidate) const override { return rig_.waits_for_device(chosen_[candidate]); }
  Sample take(size_t candidate, int64_t executions, bool gated) override {
    return rig_.take(chosen_[candidate], executions, gated);
  }
  bool set_recording(bool on) override { return rig_.set_recording(on); }
  void set_cache_trial(CacheTrial trial) override { rig_.set_cache_trial(trial); }
  int64_t now_ns() override { return rig_.now_ns(); }
  void rest(int64_t duration_ns) override { rig_.rest(duration_ns); }
  Health health() override { return rig_.health(); }
  double unloaded_clock_mhz() override { return rig_.unloaded_clock_mhz(); }
  Contention check_contention() override { return rig_.check_contention(); }
  void timing_begins() override { rig_.timing_begins(); }

 private:
  Rig& rig_;
  std::vector<size_t> chosen_;
};

// A CPU's plan is sustained too, but has no batches.
bool is_at_power_limit(const Plan& plan) { return plan.mode == Mode::kSustained && plan.policy.batch_ns > 0; }

Plan plan_of_heats(Plan plan, Metric metric) {
  plan.limits.race.reset();
  plan.policy.duty = std::max(plan.policy.duty, kRaceDuty);
  if (is_at_power_limit(plan)) {
    plan.policy.batch_ns = kBatchInTurnNs;
  } else if (metric == Metric::kLoop && plan.mode == Mode::kBurst) {
    plan.policy.batch_ns = kBatchOfLoopNs;
  }
  return plan;
}

RaceRules rules_of(const Plan& plan, const TimerFacts& timer, double tie) {
  // The host's clock, on a CPU or around a loop.
  constexpr RaceRules kOnHost{.tie = 0.03, .usual_noise = 0.06};
  if (timer.timer == Timer::kWall && !is_at_power_limit(plan)) return kOnHost;
  // A sample at the power limit is a mean over a whole turn.
  const double noise = is_at_power_limit(plan) ? plan.policy.ripple / 3 : plan.policy.ripple;
  // Events hold the kernel's launch, whose time varies far more than the kernel's own.
  constexpr double kEventsNoiseNs = 450;
  constexpr double kRecordsNoiseNs = 100;
  const double noise_ns = is_at_power_limit(plan)         ? 0
                          : timer.timer == Timer::kEvents ? kEventsNoiseNs
                                                          : kRecordsNoiseNs;
  return {.tie = tie, .step_ns = timer.step_ns, .usual_noise = noise, .usual_noise_ns = noise_ns};
}

// Takes a race's rounds, and keeps their samples.
class Heats {
 public:
  Heats(Rig& rig, const Plan& plan, Metric metric, Observations& seen)
      : rig_(rig), plan_(plan), metric_(metric), seen_(seen), pacer_(rig, plan.policy) {
    if (seen_.series.empty()) seen_.series = pacer_.empty_series();
  }

  // Finds the size of each candidate's batches, and brings the card to its power limit if that is wanted.
  void warm_up() {
    const int64_t until_ns = rig_.now_ns() + (is_at_power_limit(plan_) ? plan_.policy.min_warmup_ns / 2 : 0);
    const size_t count = seen_.series.size();
    for (size_t i = 0; i < count || rig_.now_ns() < until_ns; ++i) {
      Series& series = seen_.series[i % count];
      series.warmup.push_back(pacer_.take(i % count, series, false));
    }
  }

  void run_round(Race& race) {
    std::vector<size_t> order = race.runners();
    pacer_.shuffle(order);
    const int64_t turn_ns = !is_at_power_limit(plan_) ? 0 : race.rounds() == 0 ? kFirstTurnNs : kTurnNs;
    for (const size_t runner : order) race.add(runner, take_turn(runner, turn_ns));
    race.end_round();
  }

 private:
  // The first half of a turn lets the clock settle.
  double take_turn(size_t runner, int64_t turn_ns) {
    Series& series = seen_.series[runner];
    const int64_t began_ns = rig_.now_ns();
    while (rig_.now_ns() - began_ns < turn_ns / 2) series.warmup.push_back(pacer_.take(runner, series, true));
    std::vector<double> times;
    do {
      Sample sample = pacer_.take(runner, series, true);
      if (metric_ == Metric::kSpan) sample.ns = sample.span_ns;
      // Events see no kernels.
      if (sample.kernels.empty() && !series.timed.empty()) sample.kernels = series.timed.back().kernels;
      times.push_back(series.timed.emplace_back(std::move(sample)).ns);
    } while (rig_.now_ns() - began_ns < turn_ns);
    return mean(times);
  }

  Rig& rig_;
  const Plan& plan_;
  Metric metric_;
  Observations& seen_;
  Pacer pacer_;
};

// Its few samples cover a part of one of the card's swings, and cannot show their own spread.
void mark_as_rough(const RaceRules& rules, Measurement& measurement) {
  Time& time = measurement.time;
  time.steady_deviation_ns =
      std::max(*time.steady_deviation_ns, std::hypot(rules.usual_noise * time.median_ns, rules.usual_noise_ns));
  allow_for_clock(time, 0);
  const Trust all = std::exchange(measurement.trust, {});
  for (const Cause& cause : all.causes) {
    if (cause.kind != CauseKind::kTooFewSamples) measurement.trust.add(cause);
  }
}

void mark_as_lost(Measurement& measurement) {
  measurement.trust.add({CauseKind::kLostRace, Verdict::kDoubtful,
                         "it was clearly behind after a few samples, so its time is rough",
                         "Time it without the race for a precise one."});
}

// Write-backs are too dear to measure for all, so a candidate stays while the leader's could make up for its lag.
double leaders_write_back_ns(Rig& rig, const Plan& plan, Observations& seen) {
  const auto leader = std::ranges::min_element(seen.series, {}, [](const Series& one) { return median(one.times()); });
  SubsetRig alone(rig, {static_cast<size_t>(leader - seen.series.begin())});
  Observations trial{.series = {*leader}};
  measure_write_backs(alone, plan, trial);
  leader->checks = std::move(trial.series[0].checks);
  return trial.series[0].write_back.value_or(WriteBack()).ns;
}

struct Qualifying {
  Observations seen;
  TimerFacts timer;
  RaceRules rules;
  std::vector<size_t> finalists;
};

Qualifying qualify(Rig& rig, const Plan& plan) {
  constexpr int64_t kOpeningRounds = 3;
  const size_t rounds = is_at_power_limit(plan) ? 3 : 12;
  const int64_t began_ns = rig.now_ns();
  Qualifying result{.timer = rig.timer()};
  Observations& seen = result.seen;
  if (!is_at_power_limit(plan)) {
    Plan opening = plan;
    opening.limits = {.iterations = kOpeningRounds, .warmup_iterations = 1};
    seen = sample(rig, opening);
    result.timer = retime_if_recording_slows(rig, opening, seen);
  }
  result.rules = rules_of(plan, result.timer, kFinalistsTie);
  if (plan.measures_write_back) result.rules.slack_ns = leaders_write_back_ns(rig, plan, seen);

  Race race(rig.candidates(), result.rules);
  Heats heats(rig, plan, Metric::kBusy, seen);
  if (is_at_power_limit(plan)) heats.warm_up();
  while (race.rounds() < seen.series[0].timed.size()) {
    for (const size_t runner : race.runners()) race.add(runner, seen.series[runner].timed[race.rounds()].ns);
    race.end_round();
  }
  const bool is_paused = result.timer.timer != rig.timer().timer && rig.set_recording(false);
  while (race.runners().size() > 1 && race.rounds() < rounds) heats.run_round(race);
  if (is_paused) rig.set_recording(true);
  seen.elapsed_ns = rig.now_ns() - began_ns;
  result.finalists = race.runners();
  return result;
}

// Their samples of the heats count as warm-up.
void run_final(Rig& rig, Plan plan, const std::vector<size_t>& finalists, const Observations& heats,
               std::vector<Measurement>& measurements) {
  // Many finalists are many ties, and share the time of a few.
  constexpr int64_t kFullyTimed = 4;
  plan.limits.race.reset();
  plan.policy.max_time_ns = plan.policy.max_time_ns * kFullyTimed / std::max(kFullyTimed, std::ssize(finalists));
  SubsetRig subset(rig, finalists);
  Observations seen = sample(subset, plan);
  for (size_t i = 0; i < finalists.size(); ++i) {
    const Series& earlier = heats.series[finalists[i]];
    for (const std::vector<Sample>* phase : {&earlier.warmup, &earlier.timed, &earlier.checks})
      std::ranges::copy(*phase, std::back_inserter(seen.series[i].checks));
  }
  std::vector<Measurement> finals = conclude(subset, plan, std::move(seen));
  for (size_t i = 0; i < finalists.size(); ++i) {
    finals[i].time.measured_for_ns += measurements[finalists[i]].time.measured_for_ns;
    measurements[finalists[i]] = std::move(finals[i]);
  }
}

std::vector<int> places_in(const Race& race, size_t count) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t one) { return std::pair(!race.ties_with_best(one), race.level_ns(one)); });
  std::vector<int> places(count);
  for (size_t i = 0; i < count; ++i) places[order[i]] = race.ties_with_best(order[i]) ? 1 : static_cast<int>(i) + 1;
  return places;
}

// Races until it is decided, the time is spent, or `should_stop`.
RaceResult run_race(Rig& rig, const Plan& plan, Metric metric, Race& race, const std::function<bool()>& should_stop) {
  constexpr int64_t kBudgetNs = 120 * kMillisecond;
  constexpr int64_t kSustainedBudgetNs = 8 * kSecond;
  // Slow work gets these rounds however long they take, unless the time was given.
  constexpr size_t kFewestRounds = 7;
  constexpr size_t kFewestSustainedRounds = 3;
  const bool is_sustained = is_at_power_limit(plan);
  const size_t fewest = plan.limits.max_time_ns ? 1 : is_sustained ? kFewestSustainedRounds : kFewestRounds;
  const int64_t budget_ns = plan.limits.max_time_ns.value_or(is_sustained ? kSustainedBudgetNs : kBudgetNs);

  Observations seen;
  Heats heats(rig, plan, metric, seen);
  if (plan.policy.batch_ns > 0) heats.warm_up();
  rig.timing_begins();
  const int64_t began_ns = rig.now_ns();
  while (!race.is_decided() && race.rounds() < kMostSamples && !should_stop() &&
         (race.rounds() < fewest || rig.now_ns() - began_ns < budget_ns))
    heats.run_round(race);
  seen.contention = rig.check_contention();
  seen.elapsed_ns = rig.now_ns() - began_ns;

  RaceResult result{race.winner(), places_in(race, rig.candidates()), evaluate(seen, plan, rig.timer())};
  for (Measurement& measurement : result.measurements) mark_as_rough(rules_of(plan, rig.timer(), 0), measurement);
  return result;
}

RaceResult run_whole_race(Rig& rig, const Plan& plan, Metric metric) {
  Race race(rig.candidates(), rules_of(plan, rig.timer(), kWinnersTie));
  return run_race(rig, plan, metric, race, [] { return false; });
}

void take_off(double ns, Time& time) {
  ns = std::min(ns, 0.9 * std::ranges::min(time.samples_ns));
  for (double* figure : {&time.median_ns, &time.ci_low_ns, &time.ci_high_ns}) *figure = std::max(0.0, *figure - ns);
  for (double& sample : time.samples_ns) sample -= ns;
}

// The others' times lose what events added to the finalists'.
void add_final(RaceResult final, const std::vector<size_t>& finalists, RaceResult& whole) {
  std::vector<double> added_ns(finalists.size());
  for (size_t i = 0; i < finalists.size(); ++i)
    added_ns[i] = whole.measurements[finalists[i]].time.median_ns - final.measurements[i].time.median_ns;
  std::vector<size_t> order(whole.places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t one) { return whole.places[one]; });
  for (auto place = static_cast<int>(finalists.size()); const size_t one : order) {
    if (std::ranges::binary_search(finalists, one)) continue;
    whole.places[one] = ++place;
    take_off(mean(added_ns), whole.measurements[one].time);
  }
  for (size_t i = 0; i < finalists.size(); ++i) {
    whole.places[finalists[i]] = final.places[i];
    whole.measurements[finalists[i]] = std::move(final.measurements[i]);
  }
  whole.winner = finalists[final.winner];
}

}  // namespace

RaceResult find_winner(Rig& rig, const Plan& asked, Metric metric, const std::function<bool()>& start_recording) {
  // From here on the events' noise is under a percent, and CUPTI's cost for each block may be more.
  constexpr double kShortNs = 50 * kMicrosecond;
  constexpr size_t kRoundsByEvents = 4;
  const Plan plan = plan_of_heats(asked, metric);
  Race race(rig.candidates(), rules_of(plan, rig.timer(), kWinnersTie));
  const auto needs_records = [&] {
    return start_recording && race.rounds() >= kRoundsByEvents && race.level_ns(race.winner()) < kShortNs;
  };
  RaceResult result = run_race(rig, plan, metric, race, needs_records);
  if (!race.is_decided() && needs_records()) {
    const bool is_recorded = start_recording();
    SubsetRig finalists(rig, race.runners());
    Plan rest = plan;
    // Without CUPTI, only more samples help.
    if (!is_recorded) rest.limits.max_time_ns = plan.limits.max_time_ns.value_or(kSecond / 2);
    add_final(run_whole_race(finalists, rest, metric), race.runners(), result);
  }
  for (size_t i = 0; i < result.measurements.size(); ++i) {
    if (result.places[i] > 1) mark_as_lost(result.measurements[i]);
  }
  return result;
}

std::vector<Measurement> measure_by_race(Rig& rig, const Plan& plan) {
  const Plan plan_before_final = plan_of_heats(plan, Metric::kBusy);
  const auto [seen, timer, rules, finalists] = qualify(rig, plan_before_final);
  std::vector<Measurement> measurements = evaluate(seen, plan_before_final, timer);
  for (Measurement& measurement : measurements) {
    mark_as_rough(rules, measurement);
    mark_as_lost(measurement);
    // The card's mean power was that of all the candidates.
    measurement.power.reset();
  }
  if (is_at_power_limit(plan)) {
    for (const size_t finalist : finalists) run_final(rig, plan, {finalist}, seen, measurements);
  } else {
    run_final(rig, plan, finalists, seen, measurements);
  }
  return measurements;
}

}  // namespace wg::measure
