#include "history/loops.hpp"

#include <algorithm>

#include "measure/loop.hpp"

namespace wg::history {
namespace {

bool has_users_loop(const OtherTimes& times) { return times.is_callable && times.loop_ns > 0; }

bool device_idled(const OtherTimes& times) {
  return times.limited_by == name_of(Limit::kHost) || times.limited_by == name_of(Limit::kGaps);
}

}  // namespace

std::vector<Point> loop_points(Store& store, std::span<const Point> points) {
  std::vector<Point> loops;
  for (Point point : points) {
    const OtherTimes& times = store.other_times(point.run, point.position);
    if (!has_users_loop(times)) continue;
    point.median_ns = *times.loop_ns;
    point.own_variance = loop_variance(times);
    loops.push_back(point);
  }
  return loops;
}

bool loop_matters(Store& store, std::span<const Point> points) {
  // Asking the last one first spares other benchmarks the unpacking of every run.
  if (points.empty() || !has_users_loop(store.other_times(points.back().run, points.back().position))) return false;
  return std::ranges::any_of(
      points, [&](const Point& point) { return device_idled(store.other_times(point.run, point.position)); });
}

bool loop_outgrew_device(Store& store, std::span<const Point> points, const Time& time) {
  // Loops that scatter just below the bound will cross it now and then.
  constexpr double kClearRatio = 1.15;
  if (time.loop_ns <= measure::longest_usual_loop_ns(time.median_ns, time.write_back_ns)) return false;
  return std::ranges::all_of(points, [&](const Point& point) {
    const OtherTimes& times = store.other_times(point.run, point.position);
    return !device_idled(times) && time.loop_ns > kClearRatio * times.loop_ns.value_or(0) &&
           times.loop_ns <= measure::longest_usual_loop_ns(point.median_ns, times.write_back_ns);
  });
}

double loop_variance(const OtherTimes& times) {
  if (!times.loop_ns || !times.loop_ci_low_ns || !times.loop_ci_high_ns) return 0;
  const Time loop{
      .median_ns = *times.loop_ns, .ci_low_ns = *times.loop_ci_low_ns, .ci_high_ns = *times.loop_ci_high_ns};
  return compare::own_variance(loop).value_or(0);
}

std::optional<Figure> figure_of(const Change& change, bool loop) {
  for (const Figure& figure : change.figures) {
    if ((figure.metric == Metric::kLoop) == loop) return figure;
  }
  const Metric quoted = change.metric.value_or(Metric::kBusy);
  if (!change.ratio || (quoted == Metric::kLoop) != loop) return std::nullopt;
  return Figure{quoted,        change.verdict,   *change.old_ns,   *change.new_ns,
                *change.ratio, change.ratio_low, change.ratio_high};
}

}  // namespace wg::history
