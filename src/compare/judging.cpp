#include "compare/judging.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/format.hpp"
#include "compare/restating.hpp"
#include "compare/weighing.hpp"

namespace wg::compare {
namespace {

// For the power behind "can detect", and for ruling a change out. Neither can raise a false alarm, so neither is
// corrected for the number of rows.
constexpr double kMissRate = 0.05;
// Keeps an interval from a useless measurement a finite number.
constexpr double kLongestReach = 20;
constexpr double kClockOnlyMargin = 0.003;
constexpr size_t kProcessesForGulf = 5;
constexpr double kGulf = 3;

// The noise of a ratio, and the part of its logarithm that is the cards' and not the code's.
struct Background {
  Noise noise;
  double card_offset = 0;
};

Noise noise_from_history(const Pair& pair, const Restated& times, Spread spread) {
  return noise_from_spread("history", spread, pair.past->usual_own_variance, times.before, times.after);
}

std::optional<Background> background_across_cards(const Pair& pair, const Restated& times) {
  if (pair.past == nullptr) return std::nullopt;
  const auto& cards = pair.past->cards;
  const auto before = cards.find(pair.before.setup.card);
  const auto after = cards.find(pair.after.setup.card);
  if (before != cards.end() && after != cards.end() && history_knows_better(*pair.past, std::nullopt)) {
    // The offset is a median of differences between runs, and has its own error.
    Spread spread = pair.past->between_runs;
    spread.variance *= 1 + std::numbers::pi / std::min(before->second.switches, after->second.switches);
    return Background{noise_from_history(pair, times, spread), after->second.offset - before->second.offset};
  }
  if (!pair.past->between_cards) return std::nullopt;
  return Background{noise_from_history(pair, times, *pair.past->between_cards)};
}

std::string card_advice(const std::optional<Background>& background) {
  if (!background) return "how far such runs differ is unknown: give a --history that has both, or --noise";
  if (background->card_offset == 0) return "the noise allows for that";
  return wg::format("the ratio leaves out the {:+.2f}% that the history shows between them",
                    100 * std::expm1(background->card_offset));
}

bool is_on_other_card(const Pair& pair) {
  return results::known_to_differ(pair.before.setup.card, pair.after.setup.card);
}

std::string noise_advice(const Pair& pair, Metric metric, std::string_view basis) {
  if (metric == Metric::kLoop) return "a loop varies too much between processes to tell whether it changed";
  std::string_view remedy = pair.is_interleaved() ? "use more processes" : "use more processes or a history";
  if (basis == "given") remedy = pair.is_interleaved() ? "leave out the given noise" : "time both by turns";
  if (basis == "history") remedy = pair.is_interleaved() ? "time both on one card" : "time both by turns";
  return wg::format("the noise hides whether it changed: {}, or raise the threshold", remedy);
}

// Whether the noise comes from the two runs alone. Any other source describes times as they were measured.
bool has_own_noise(const Pair& pair, const Rules& rules) {
  if (rules.noise || is_on_other_card(pair)) return false;
  if (pair.past == nullptr || pair.is_interleaved()) return true;
  const Benchmark& after = pair.after.benchmark;
  return !history_knows_better(*pair.past,
                               noise_of_runs(*pair.before.benchmark.time, *after.time, after.device, false));
}

std::optional<Background> background_of(const Pair& pair, const Restated& times, const Rules& rules, Change& change) {
  const auto& [before, after, past] = pair;
  const bool other_card = is_on_other_card(pair);
  std::optional<Background> background;
  if (rules.noise) {
    const double variance = *rules.noise * *rules.noise;
    background = {noise_from_spread("given", {variance}, variance / 2, times.before, times.after)};
  } else if (other_card) {
    background = background_across_cards(pair, times);
  } else if (!has_own_noise(pair, rules)) {
    background = {noise_from_history(pair, times, past->between_runs)};
  } else if (auto own = noise_of_runs(times.before, times.after, after.benchmark.device, pair.is_interleaved())) {
    background = {*own};
  } else {
    change.flags.push_back({"no_interval", "a time has no interval, so its noise is unknown: give --noise"});
  }
  if (background) {
    Noise& noise = background->noise;
    noise.parts.insert(noise.parts.end(), times.doubt.parts.begin(), times.doubt.parts.end());
    noise.shift += times.doubt.shift;
    noise.slack += times.doubt.slack;
  }
  if (other_card) {
    const bool on_gpu = after.benchmark.device == DeviceKind::kGpu;
    change.flags.push_back(
        {on_gpu ? "different_card" : "different_host",
         wg::format("another {}; {}", on_gpu ? "card of the same model" : "host", card_advice(background))});
  }
  return background;
}

Outcome judge(const Background& background, const Rules& rules, double tail, Change& change) {
  const double estimate = std::log(*change.ratio) - background.card_offset;
  const double centre = estimate + background.noise.shift;
  const double reach = std::min(background.noise.reach(tail), kLongestReach);
  const double doubt = std::min(background.noise.reach(kMissRate), kLongestReach);
  const double threshold = std::log1p(rules.threshold);
  if (background.card_offset != 0) change.ratio = std::exp(estimate);
  change.ratio_low = std::exp(std::min(centre - reach, estimate));
  change.ratio_high = std::exp(std::max(centre + reach, estimate));
  change.detectable = std::expm1(std::max(reach, threshold) + doubt);
  change.noise_basis = background.noise.basis;
  if (centre > reach && estimate > threshold) return Outcome::kSlower;
  if (centre < -reach && estimate < -threshold) return Outcome::kFaster;
  if (std::abs(estimate) <= threshold && std::abs(centre) + doubt <= 2 * threshold) return Outcome::kSame;
  return Outcome::kInconclusive;
}

// A t-test of a few processes fails when one of them is slower still, however far all have moved. So five or more that
// are each beyond the gulf decide alone, unless over a fifth of the old ones lay there too: that is a second mode.
// `sign` is 1 to look for a slowdown, and -1 for a gain.
bool judge_by_gulf(const Time& before, const Time& after, double sign, Change& change) {
  if (after.process_medians_ns.size() < kProcessesForGulf) return false;
  const auto distances = [&](const std::vector<double>& medians) {
    std::vector<double> sorted;
    sorted.reserve(medians.size());
    for (const double ns : medians) sorted.push_back(sign * std::log(ns / before.median_ns));
    std::ranges::sort(sorted);
    return sorted;
  };
  const std::vector<double> now = distances(after.process_medians_ns);
  const std::vector<double> old =
      before.process_medians_ns.empty() ? std::vector{0.0} : distances(before.process_medians_ns);
  const double gap = now.front() - old[old.size() - 1 - old.size() / kProcessesForGulf];
  if (now.front() < std::log(kGulf) || gap < std::log(kGulf) / 4) return false;
  const std::array ends = {std::exp(sign * gap), std::exp(sign * (now.back() - old.front())), *change.ratio};
  change.ratio_low = std::ranges::min(ends);
  change.ratio_high = std::ranges::max(ends);
  change.detectable = std::min(change.detectable.value_or(kGulf), kGulf - 1);
  if (change.noise_basis != "interleaved") change.noise_basis = "processes";
  change.flags.push_back(
      {"far_apart", wg::format("every process is over {} times as {}", kGulf, sign > 0 ? "slow" : "fast")});
  return true;
}

void explain_by_clock(const Time& before, const Time& after, Change& change) {
  if (!before.cycles || !after.cycles || !before.clock_mhz || !after.clock_mhz) return;
  const double in_cycles = std::abs(std::log(*after.cycles / *before.cycles));
  const double in_time = std::abs(std::log(after.median_ns / before.median_ns));
  if (!(in_cycles < std::max(kClockOnlyMargin, in_time / 10) && in_cycles < in_time / 2)) return;
  const bool is_works_doing = before.unloaded_clock_mhz && after.unloaded_clock_mhz &&
                              std::abs(std::log(*after.unloaded_clock_mhz / *before.unloaded_clock_mhz)) < in_time / 4;
  change.flags.push_back(
      {"clock_only", is_works_doing ? "it takes the same number of cycles, and the idle card has the same clock: "
                                      "the work draws another amount of power"
                                    : "it takes the same number of cycles: the clock changed, not the work"});
}

// Where the clock explains a noticeable part of the raw change, or could.
void flag_moved_clock(const Time& before, const Time& after, const Rules& rules, Change& change) {
  const bool is_taken_out = change.rescaled_by.has_value();
  const auto clock = is_taken_out ? &Time::clock_mhz : &Time::unloaded_clock_mhz;
  if (!(before.*clock > 0 && after.*clock > 0)) return;
  const double size = change.rescaled_by.value_or(*(before.*clock) / *(after.*clock));
  if (std::abs(size - 1) < rules.threshold / 2) return;
  const std::string move =
      wg::format("the card's clock went from {:.0f} to {:.0f} MHz", *(before.*clock), *(after.*clock));
  change.flags.push_back(
      {"clock_moved",
       is_taken_out ? wg::format("{}; the ratio leaves out the {:+.2f}% that this explains", move, 100 * (size - 1))
                    : wg::format("{}, which can move the time by up to {:+.2f}%", move, 100 * (size - 1))});
}

// Hosts differ more from night to night than one run's interval can know.
void widen_by_past_loops(const Pair& pair, double tail, Noise& noise) {
  if (pair.past == nullptr || !pair.past->loop_between_runs || pair.is_interleaved()) return;
  const Spread spread = *pair.past->loop_between_runs;
  if (!history_knows_better({.between_runs = spread}, noise)) return;
  Noise past{"history", {{2 * spread.variance, spread.degrees_of_freedom}}};
  if (past.reach(tail) > noise.reach(tail)) noise = std::move(past);
}

// Whether another estimate of the ratio lies where the verdict puts it. For `same` it may be off by `allowed`.
bool bears_out(double ratio, Outcome verdict, const Rules& rules, double allowed) {
  const double threshold = std::log1p(rules.threshold);
  if (verdict == Outcome::kSlower) return std::log(ratio) > threshold;
  if (verdict == Outcome::kFaster) return std::log(ratio) < -threshold;
  return verdict == Outcome::kSame && std::abs(std::log(ratio)) <= std::max(threshold, allowed);
}

Change judge_on(Footing footing, const Pair& pair, Metric metric, const Rules& rules, double tail) {
  const Benchmark& before = pair.before.benchmark;
  const Benchmark& after = pair.after.benchmark;
  Change change{.metric = metric};
  const Restated as_measured = restate(before, after, metric, {.with_write_back = footing.with_write_back});
  const Restated times = restate(before, after, metric, footing);
  change.old_ns = as_measured.before.median_ns;
  change.new_ns = as_measured.after.median_ns;
  change.ratio = times.after.median_ns / times.before.median_ns;
  change.rescaled_by = times.rescaled_by;
  if (times.has_write_back) change.with_write_back = true;

  std::optional<Background> background = background_of(pair, times, rules, change);
  // A history, or a given noise, is of the device. It can only add to what a host does.
  if (background && metric == Metric::kLoop && !has_own_noise(pair, rules)) {
    const Noise own = *noise_of_runs(times.before, times.after, after.device, false);
    if (own.reach(tail) > background->noise.reach(tail)) background->noise = own;
    background->card_offset = 0;
  }
  if (background && metric == Metric::kLoop && !rules.noise) widen_by_past_loops(pair, tail, background->noise);
  if (background) change.verdict = judge(*background, rules, tail, change);
  if (change.verdict == Outcome::kInconclusive && std::abs(std::log(*change.ratio)) > std::log1p(rules.threshold)) {
    const bool rose = *change.ratio > 1;
    if (judge_by_gulf(times.before, times.after, rose ? 1 : -1, change))
      change.verdict = rose ? Outcome::kSlower : Outcome::kFaster;
  }
  if (background && change.verdict == Outcome::kInconclusive)
    change.flags.push_back({"too_noisy", noise_advice(pair, metric, background->noise.basis)});
  if (metric == Metric::kLoop) return change;
  if (before.experiment && after.experiment && before.experiment->timer != after.experiment->timer) {
    change.flags.push_back(
        {"different_timer", wg::format("{} -> {}; the events' own time is taken off, and the interval allows for that",
                                       name_of(before.experiment->timer), name_of(after.experiment->timer))});
  }
  flag_moved_clock(*before.time, *after.time, rules, change);
  if (moved(change.verdict)) explain_by_clock(*before.time, *after.time, change);
  return change;
}

// Cycles sharpen a verdict, but hide what a kernel's own power does to the clock. So the time must agree.
Change judge_with_cycles(bool with_write_back, const Pair& pair, Metric metric, const Rules& rules, double tail) {
  Change timed = judge_on({false, with_write_back}, pair, metric, rules, tail);
  if (!has_own_noise(pair, rules)) return timed;
  const Restated times = restate(pair.before.benchmark, pair.after.benchmark, metric, {.at_one_clock = true});
  const auto without_verdict = [&](double corrected) {
    timed.verdict = Outcome::kInconclusive;
    if (std::ranges::count(timed.flags, "clock_moved", &Flag::kind) == 0) {
      timed.flags.push_back(
          {"clock_moved", wg::format("at one clock the change would be {:+.2f}%", 100 * (corrected - 1))});
    }
    return timed;
  };
  const double less_cards_move = *timed.ratio / times.unloaded_factor.value_or(1);
  if (!times.is_at_one_clock) {
    const bool holds =
        !times.unloaded_factor || !moved(timed.verdict) || bears_out(less_cards_move, timed.verdict, rules, 0);
    return holds ? timed : without_verdict(less_cards_move);
  }
  Change counted = judge_on({true, with_write_back}, pair, metric, rules, tail);
  if (times.unloaded_factor) {
    const bool time_moved_too = moved(counted.verdict) && bears_out(*timed.ratio, counted.verdict, rules, 0);
    if (counted.verdict == Outcome::kInconclusive || time_moved_too ||
        bears_out(less_cards_move, counted.verdict, rules, 0))
      return counted;
    return moved(timed.verdict) ? without_verdict(*counted.ratio) : timed;
  }
  // Nothing tells whose move it was, so the time stands unless the cycles have another verdict.
  if (counted.verdict == timed.verdict) return timed;
  if (moved(counted.verdict) && std::log(*timed.ratio) * std::log(*counted.ratio) > 0) return counted;
  return moved(timed.verdict) || moved(counted.verdict) ? without_verdict(*counted.ratio) : timed;
}

}  // namespace

Change judge_metric(const Pair& pair, Metric metric, const Rules& rules, double tail) {
  // By how much gaps and write-backs alone may seem to move an unchanged time.
  constexpr double kUsualScatter = 0.03;
  Change whole = judge_with_cycles(true, pair, metric, rules, tail);
  if (whole.verdict != Outcome::kInconclusive || rules.metric == Metric::kSpan ||
      !restate(pair.before.benchmark, pair.after.benchmark, metric, {}).has_alike_parts)
    return whole;
  // Their noise can hide a change in the kernels. The busy time then speaks, as long as the whole bears it out.
  Change busy = judge_with_cycles(false, pair, Metric::kBusy, rules, tail);
  return bears_out(*whole.ratio, busy.verdict, rules, kUsualScatter) ? busy : whole;
}

}  // namespace wg::compare
