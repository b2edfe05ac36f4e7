#include "history/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/format.hpp"
#include "base/text.hpp"
#include "history/loops.hpp"

namespace wg::history {
namespace {

constexpr int64_t kNoiseWindow = 100;
constexpr double kUnusualVarianceRatio = 9;
constexpr size_t kLongestYoungSeries = 20;
constexpr size_t kGoodPointsForRange = 3;
constexpr double kRangesToRegression = 3;
constexpr double kLargeRiseOfLoop = 1.1;
constexpr double kSureRiseOfLoop = 1.5;

std::set<int64_t> runs_at(const std::vector<StoredRun>& runs, const std::string& commit) {
  std::map<std::string, std::set<int64_t>> matches;
  for (const StoredRun& run : runs) {
    if (!commit.empty() && run.commit.starts_with(commit)) matches[run.commit].insert(run.id);
  }
  if (matches.contains(commit)) return matches[commit];
  if (matches.size() == 1) return matches.begin()->second;
  throw Error(wg::format("{} in the history starts with '{}'", matches.empty() ? "no commit" : "more than one commit",
                         printable(commit)),
              "'warpgauge history list' shows its commits.");
}

// Adds the rows of `run` that `current` lacks. `matched` of its rows are known to be there.
void add_vanished(Store& store, const Results& current, const std::vector<StoredRun>& runs, int64_t run, size_t matched,
                  Results& newest) {
  const auto count = static_cast<size_t>(std::ranges::find(runs, run, &StoredRun::id)->benchmarks);
  if (count == matched) return;
  std::set<std::string_view> names;
  for (const Benchmark& benchmark : current.benchmarks) names.insert(benchmark.name);
  std::vector<size_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  for (Benchmark& benchmark : store.details(run, positions).benchmarks) {
    if (!names.contains(benchmark.name)) newest.benchmarks.push_back(std::move(benchmark));
  }
}

bool has_flag(const Change& change, std::string_view kind) {
  return std::ranges::count(change.flags, kind, &Flag::kind) > 0;
}

// Whether the loop, or else the device's time, rose past the threshold without a verdict.
bool may_have_risen(const Change& change, bool loop, double threshold) {
  const std::optional<Figure> figure = figure_of(change, loop);
  if (!figure || !(figure->ratio > 1 + threshold)) return false;
  if (change.verdict == Outcome::kInconclusive) return true;
  // The device's verdict stands where the loop is too noisy for one.
  return loop && figure->verdict == Outcome::kInconclusive && figure->ratio > kLargeRiseOfLoop;
}

// Ordinary noise is no reason to hold a row. The baseline would sink to the luckiest run, and the rest look slower.
bool may_hide_slowdown(Store& store, int64_t series, Moment now, const Time& time, const Change& change, bool loop) {
  // A new experiment has to start somewhere.
  if (has_flag(change, "different_mode") || has_flag(change, "different_gpu") || has_flag(change, "no_metric"))
    return false;
  const Figure figure = *figure_of(change, loop);
  // A loop at the power limit is such noise: even one hold would hold the noisy nights that follow. But it must not
  // carry a slower device into the baseline.
  if (has_flag(change, "loop_moved") && (loop || figure.verdict == Outcome::kSlower)) return !loop;
  if (!figure.ratio_low) return true;
  bool last_was_held = false;
  store.visit_results(series, now, [&](const StoredResult& result) {
    const bool usable = result.median_ns && result.trust != "untrusted";
    last_was_held = usable && !result.good;
    return !usable;
  });
  std::vector<Point> last = store.points(series, now, 1);
  if (loop) last = loop_points(store, last);
  const double variance = loop ? loop_variance({.loop_ns = time.loop_ns,
                                                .loop_ci_low_ns = time.loop_ci_low_ns,
                                                .loop_ci_high_ns = time.loop_ci_high_ns})
                               : compare::own_variance(time).value_or(0);
  return last_was_held || (!last.empty() && variance > kUnusualVarianceRatio * last[0].own_variance);
}

// A young series is too short for past_noise() to tell a regression from noise, so held results far above all the good
// ones are left out. Those that have come and gone twice are noise after all, and another card's show its offset.
// Before the good ones have a range, only those over `sure_ratio` times the highest go.
void drop_regressions(std::vector<Point>& points, double sure_ratio = HUGE_VAL) {
  if (points.size() > kLongestYoungSeries) return;
  std::vector<double> good;
  std::set<std::string_view> cards;
  int recoveries = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    cards.insert(points[i].card);
    if (points[i].held) continue;
    good.push_back(points[i].median_ns);
    if (i > 0 && points[i - 1].held) ++recoveries;
  }
  if (good.empty() || recoveries > 1 || cards.size() > 1) return;
  const auto [lowest, highest] = std::ranges::minmax(good);
  const double limit =
      good.size() < kGoodPointsForRange ? sure_ratio * highest : highest + kRangesToRegression * (highest - lowest);
  std::erase_if(points, [&](const Point& point) { return point.held && point.median_ns > limit; });
}

}  // namespace

std::vector<std::optional<Series>> series_of(Store& store, const Results& results) {
  const std::vector<Series> all = store.all_series();
  const auto key = [](const Series& series) { return std::tie(series.name, series.machine); };
  std::vector<std::optional<Series>> found;
  for (const Benchmark& benchmark : results.benchmarks) {
    const Series wanted{.machine = store.machine_of(benchmark, results.machine), .name = benchmark.name};
    const auto match = std::ranges::lower_bound(all, key(wanted), {}, key);
    found.push_back(match != all.end() && key(*match) == key(wanted) ? std::optional(*match) : std::nullopt);
  }
  return found;
}

std::vector<Results> baseline_from(Store& store, const Results& current, const std::optional<std::string>& commit) {
  const auto snapshot = store.snapshot();
  const Moment now = store.moment_of(current);
  const std::vector<StoredRun> runs = store.runs();
  const std::set<int64_t> chosen = commit ? runs_at(runs, *commit) : std::set<int64_t>();
  std::map<Moment, std::vector<size_t>, std::greater<>> positions;
  Moment latest{INT64_MIN};
  for (const std::optional<Series>& series : series_of(store, current)) {
    if (!series) continue;
    store.visit_results(series->id, commit ? Moment() : now, [&](const StoredResult& result) {
      if (commit && (!chosen.contains(result.moment.run) || result.moment == now)) return true;
      latest = std::max(latest, result.moment);
      const bool fits = commit ? result.median_ns.has_value() : result.good;
      if (fits) positions[result.moment].push_back(result.position);
      return !fits;
    });
  }
  std::vector<Results> baseline;
  baseline.reserve(positions.size());
  for (const auto& [moment, rows] : positions) baseline.push_back(store.details(moment.run, rows));
  // From the latest run, good or not, so that a benchmark vanishes once.
  if (!baseline.empty()) add_vanished(store, current, runs, latest.run, positions[latest].size(), baseline.front());
  return baseline;
}

void add_past_noise(Store& store, int64_t series, Moment end, const Benchmark& benchmark, const Machine& machine,
                    compare::PastNoises& noises) {
  const std::string experiment = results::setup_of(benchmark, machine).experiment;
  std::vector<Point> points = store.points(series, end, kNoiseWindow);
  std::erase_if(points, [&](const Point& point) { return point.experiment != experiment; });
  const bool has_loop = benchmark.workload.kind == "callback" && benchmark.time && benchmark.time->loop_ns;
  // The power limit's noise is bounded, and so is no excuse for a loop beyond that bound.
  const bool knows_loop = has_loop && !loop_outgrew_device(store, points, *benchmark.time);
  std::vector<Point> loops = knows_loop ? loop_points(store, points) : std::vector<Point>();
  drop_regressions(points);
  if (points.empty()) return;
  compare::PastNoise& past = noises.emplace(benchmark.name, past_noise(points)).first->second;
  // How hosts differ counts as noise: no offset is taken out of a loop.
  for (Point& point : loops) point.card = {};
  drop_regressions(loops, kSureRiseOfLoop);
  if (!loops.empty()) past.loop_between_runs = past_noise(loops).between_runs;
}

compare::PastNoises noise_from(Store& store, const Results& current) {
  const auto snapshot = store.snapshot();
  const Moment now = store.moment_of(current);
  const std::vector<std::optional<Series>> series = series_of(store, current);
  compare::PastNoises noises;
  for (size_t i = 0; i < series.size(); ++i) {
    if (series[i]) add_past_noise(store, series[i]->id, now, current.benchmarks[i], current.machine, noises);
  }
  return noises;
}

std::set<std::string, std::less<>> rows_to_hold(Store& store, const Results& current, const Comparison& comparison) {
  const auto snapshot = store.snapshot();
  const Moment now = store.moment_of(current);
  const std::vector<std::optional<Series>> series = series_of(store, current);
  std::set<std::string, std::less<>> held;
  for (size_t i = 0; i < series.size(); ++i) {
    const Change& change = comparison.benchmarks[i];
    const Benchmark& row = current.benchmarks[i];
    const auto is_suspect = [&](bool loop) {
      return series[i] && may_have_risen(change, loop, comparison.threshold) &&
             may_hide_slowdown(store, series[i]->id, now, *row.time, change, loop);
    };
    if (change.verdict == Outcome::kSlower || is_suspect(false) ||
        (row.workload.kind == "callback" && is_suspect(true)))
      held.insert(change.name);
  }
  return held;
}

}  // namespace wg::history
