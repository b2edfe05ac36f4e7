#include "compare/restating.hpp"

#include <algorithm>
#include <cmath>

#include "measure/clock_sensitivity.hpp"
#include "measure/interval.hpp"
#include "measure/loop.hpp"
#include "measure/rig.hpp"
#include "measure/write_back.hpp"

namespace wg::compare {
namespace {

Time without_samples(const Time& time) {
  return {.median_ns = time.median_ns,
          .ci_low_ns = time.ci_low_ns,
          .ci_high_ns = time.ci_high_ns,
          .deviation_ns = time.deviation_ns,
          .process_medians_ns = time.process_medians_ns,
          .timer_step_ns = time.timer_step_ns};
}

void add(double ns, Time& time) {
  // A time without an interval must not gain one.
  if (time.ci_high_ns > 0) time.ci_low_ns += ns, time.ci_high_ns += ns;
  time.median_ns += ns;
  for (double& median : time.process_medians_ns) median += ns;
}

Time loop_of(const Time& time) {
  const double reach_ns = measure::reach_in_deviations() * measure::loop_deviation_ns(time);
  return {.median_ns = *time.loop_ns, .ci_low_ns = *time.loop_ns - reach_ns, .ci_high_ns = *time.loop_ns + reach_ns};
}

bool has_clock(const Benchmark& row) {
  const Time& time = *row.time;
  // Sustained, the clock is what the work's own power makes it.
  const bool is_burst = !row.experiment || row.experiment->mode == Mode::kBurst;
  const bool each_has_one =
      time.process_medians_ns.size() < 2 || time.process_clocks_mhz.size() == time.process_medians_ns.size();
  return is_burst && each_has_one && time.clock_mhz > 0 && time.cycles > 0;
}

// The clock that makes the row's time its cycles.
double clock_of(const Time& time) {
  return time.process_medians_ns.size() < 2 ? 1e3 * *time.cycles / time.median_ns : *time.clock_mhz;
}

std::optional<double> unloaded_move(const Time& before, const Time& after) {
  if (!(before.unloaded_clock_mhz > 0 && after.unloaded_clock_mhz > 0)) return std::nullopt;
  return std::log(*after.unloaded_clock_mhz / *before.unloaded_clock_mhz);
}

// Work that draws more power pulls the clock down, and is then slower at equal cycles. So a move is the card's only if
// the unloaded clock made it too, give or take the card's usual wander. Heavy work makes only a part of such a move.
bool is_cards_move(const Time& before, const Time& after, double move) {
  // Without that reading: a step or two of any card's clock.
  constexpr double kUsualMove = 0.015;
  constexpr double kWanderInDeviations = 2.2;
  const std::optional<double> unloaded = unloaded_move(before, after);
  if (!unloaded) return std::abs(move) <= kUsualMove;
  const double wander = std::max(before.deviation_ns / before.median_ns, after.deviation_ns / after.median_ns);
  return std::abs(move - std::clamp(move, std::min(0.0, *unloaded), std::max(0.0, *unloaded))) <=
         kWanderInDeviations * wander;
}

void move_to_clock(const Time& measured, double clock_mhz, double following, Time& time) {
  const auto factor = [&](double own_mhz) { return std::pow(own_mhz / clock_mhz, following); };
  if (time.process_medians_ns.size() >= 2) {
    for (size_t i = 0; i < time.process_medians_ns.size(); ++i)
      time.process_medians_ns[i] *= factor(measured.process_clocks_mhz[i]);
    return measure::set_interval_from_processes(time);
  }
  add(time.median_ns * (factor(clock_of(measured)) - 1), time);
  time.steady_deviation_ns = measured.steady_deviation_ns;
  if (time.steady_deviation_ns) measure::allow_for_clock(time, 0);
}

void restate_at_one_clock(const Benchmark& before, const Benchmark& after, Restated& times) {
  if (!has_clock(before) || !has_clock(after)) return;
  const double clock_mhz = clock_of(*before.time);
  const double move = std::log(clock_of(*after.time) / clock_mhz);
  const ClockSensitivity old_bounds = measure::clock_sensitivity(before);
  const ClockSensitivity new_bounds = measure::clock_sensitivity(after);
  const double low = std::min(old_bounds.low, new_bounds.low);
  const double high = std::max(old_bounds.high, new_bounds.high);
  // Work that mostly follows the clock is taken to do so wholly. The interval covers all that the bounds allow.
  const double following = low >= 0.5 ? high : low;
  if (const auto unloaded = unloaded_move(*before.time, *after.time))
    times.unloaded_factor = std::exp(-following * *unloaded);
  if (!is_cards_move(*before.time, *after.time, move)) return;
  move_to_clock(*before.time, clock_mhz, following, times.before);
  move_to_clock(*after.time, clock_mhz, following, times.after);
  times.doubt.shift += ((low + high) / 2 - following) * move;
  times.doubt.slack += (high - low) / 2 * std::abs(move);
  const double factor =
      after.time->median_ns / before.time->median_ns / (times.after.median_ns / times.before.median_ns);
  if (std::abs(factor - 1) > 1e-6) times.rescaled_by = factor;
  times.is_at_one_clock = true;
}

// Adds a noisier part to each side, with the deviation of the two parts' difference.
void add_part(double old_ns, double new_ns, double deviation_ns, Restated& times) {
  add(old_ns, times.before);
  add(new_ns, times.after);
  // Each side's noise is in proportion to it, so the smaller must not be charged with the larger's.
  times.doubt.parts.push_back({std::pow(deviation_ns / (old_ns > new_ns ? times.before : times.after).median_ns, 2)});
}

double gaps_ns(const Benchmark& row) { return std::max(0.0, row.time->span_ns.value_or(0) - row.time->median_ns); }

// False if they plainly differ.
bool add_gaps(const Benchmark& before, const Benchmark& after, Restated& times) {
  // How gaps vary between processes when the card makes them, and when the host does.
  constexpr double kGated = 0.08;
  constexpr double kUngated = 0.15;
  constexpr double kDeviationsApart = 3;
  const auto own = [](const Benchmark& row) {
    return (row.experiment && row.experiment->gated ? kGated : kUngated) * gaps_ns(row);
  };
  const double deviation_ns = std::hypot(own(before), own(after));
  add_part(gaps_ns(before), gaps_ns(after), deviation_ns, times);
  return measure::launches_of(before) == measure::launches_of(after) &&
         std::abs(gaps_ns(before) - gaps_ns(after)) <= kDeviationsApart * deviation_ns;
}

// The same.
bool add_write_backs(const Time& before, const Time& after, Restated& times) {
  times.has_write_back = true;
  add_part(*before.write_back_ns, *after.write_back_ns, measure::write_backs_deviation_ns(before, after), times);
  return !measure::write_backs_differ(before, after);
}

// A pair of events reads the span, and a little more. CUPTI lengthens the gaps, and up to 1% of the work unnoticed.
void take_off_events(const Benchmark& recorded, Metric metric, Time& by_events, Noise& doubt) {
  constexpr double kOverheadDoubtNs = 1000;
  constexpr double kUnnoticedShare = 0.01;
  constexpr double kLongerGaps = 0.25;
  add(-std::min(measure::kEventOverheadNs, by_events.median_ns / 2), by_events);
  const double doubt_ns = kOverheadDoubtNs + (metric == Metric::kSpan ? kLongerGaps : 1) * gaps_ns(recorded);
  const double recorded_ns = recorded.time->median_ns + (metric == Metric::kSpan ? gaps_ns(recorded) : 0);
  doubt.slack += kUnnoticedShare + std::log1p(doubt_ns / std::min(recorded_ns, by_events.median_ns));
}

}  // namespace

bool has_metric(const Benchmark& row, Metric metric) {
  return metric == Metric::kBusy || (metric == Metric::kSpan ? row.time->span_ns : row.time->loop_ns) > 0;
}

Restated restate(const Benchmark& before, const Benchmark& after, Metric metric, Footing footing) {
  if (metric == Metric::kLoop) return {loop_of(*before.time), loop_of(*after.time)};
  Restated times{without_samples(*before.time), without_samples(*after.time)};
  if (footing.at_one_clock) restate_at_one_clock(before, after, times);
  bool are_alike = true;
  if (metric == Metric::kSpan) are_alike &= add_gaps(before, after, times);
  if (footing.with_write_back && before.time->write_back_ns >= 0 && after.time->write_back_ns >= 0)
    are_alike &= add_write_backs(*before.time, *after.time, times);
  times.has_alike_parts = are_alike && !times.doubt.parts.empty();
  if (before.experiment && after.experiment && before.experiment->timer != after.experiment->timer) {
    const bool is_old = before.experiment->timer == Timer::kEvents;
    take_off_events(is_old ? after : before, metric, is_old ? times.before : times.after, times.doubt);
  }
  return times;
}

}  // namespace wg::compare
