#include "analysis/spread.hpp"

#include <cmath>
#include <numeric>

#include "analysis/causes.hpp"
#include "analysis/clock_swings.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/plot_points.hpp"
#include "trace/device_stats.hpp"

namespace wg::analysis {
namespace {

constexpr int64_t kFewestLaunches = 4;
constexpr double kLeastTimeShare = 0.01;
// Relative spreads: below the first no cause is sought, and below the second none is missed.
constexpr double kNegligibleSpread = 0.002;
constexpr double kSmallSpread = 0.01;
// Shares of the variance: to be listed, and to be called the cause.
constexpr double kLeastShare = 0.03;
constexpr double kLeastMainShare = 0.25;
constexpr size_t kMostPlotPoints = 240;

// From the most concrete to the least. A throttled clock is also a step in time, and overlap can recur at one place in
// the step, so an earlier cause wins if it explains nearly as much as a later one.
constexpr SpreadCause kOrder[] = {SpreadCause::kShape, SpreadCause::kDevice, SpreadCause::kOverlap,
                                  SpreadCause::kClock, SpreadCause::kWarmup, SpreadCause::kCallSite,
                                  SpreadCause::kStep};

Residuals residuals_of(const LaunchSeries& series, double mean_ns) {
  // No profiler's timer is coarser than about a microsecond.
  constexpr int64_t kCoarsestStepNs = 1024;
  Residuals residuals{std::vector<float>(series.size())};
  int64_t step_ns = 0;
  for (size_t i = 0; i < series.size(); ++i) {
    const int64_t duration_ns = series.activity(i).duration_ns;
    residuals.values[i] = static_cast<float>(duration_ns - mean_ns);
    if (step_ns == 0 || (step_ns != 1 && duration_ns % step_ns != 0)) step_ns = std::gcd(step_ns, duration_ns);
  }
  residuals.step = std::clamp<int64_t>(step_ns, 1, kCoarsestStepNs);
  return residuals;
}

// Removes the cause that it finds from `untried`.
std::optional<FoundCause> next_finding(const Causes& causes, std::vector<SpreadCause>& untried, double least,
                                       double left) {
  std::vector<std::pair<SpreadCause, FoundCause>> findings;
  double most = 0;
  for (const SpreadCause cause : untried) {
    std::optional<FoundCause> finding = causes.test(cause);
    if (!finding || finding->explained < least) continue;
    most = std::max(most, finding->explained);
    findings.emplace_back(cause, std::move(*finding));
    // Launches of different shapes are different work, whatever else tells them apart.
    if (cause == SpreadCause::kShape || most >= kNearlyAsMuch * left) break;
  }
  for (auto& [cause, finding] : findings) {
    if (finding.explained < kNearlyAsMuch * most) continue;
    std::erase(untried, cause);
    return std::move(finding);
  }
  return std::nullopt;
}

// Takes out one cause after another, and returns the mean that each leaves behind.
std::vector<double> split_variance(const Causes& causes, Residuals& residuals, double mean_ns, Spread& spread) {
  const double total = residuals.sum_of_squares();
  std::vector<SpreadCause> untried(std::begin(kOrder), std::end(kOrder));
  std::vector<std::pair<VarianceShare, double>> found;
  for (double left = total; spread.unexplained_share >= kLeastShare;) {
    const double least = kLeastShare * total;
    const std::optional<FoundCause> finding = next_finding(causes, untried, least, left);
    if (!finding) break;
    for (size_t i = 0; i < residuals.values.size(); ++i) residuals.values[i] -= static_cast<float>(finding->effect(i));
    residuals.centre();
    const double share = spread.unexplained_share * std::min(1.0, finding->explained / left);
    found.emplace_back(VarianceShare{finding->cause, share, finding->detail + "."}, mean_ns - finding->added_to_mean);
    spread.unexplained_share -= share;
    left = residuals.sum_of_squares();
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& entry) { return entry.first.share; });
  std::vector<double> means;
  for (auto& [share, mean] : found) {
    spread.shares.push_back(std::move(share));
    means.push_back(mean);
  }
  return means;
}

std::optional<std::string> advice_for(const Spread& spread, const LaunchSeries& series, bool has_clocks) {
  const bool is_in_time = spread.cause == SpreadCause::kStep || spread.cause == SpreadCause::kDrift;
  if (spread.cause == SpreadCause::kUnknown && series.timeline().skipped_ranges) {
    return "The NVTX ranges of this large export were not read; --ranges reads them, and may tell call sites apart. "
           "For the clock "
           "beside each launch, record with: warpgauge trace -- CMD";
  }
  if ((is_in_time || spread.cause == SpreadCause::kUnknown) && !has_clocks) {
    return "This trace has no clock readings, so it cannot tell whether the clock moved. Record them with: warpgauge "
           "trace -- CMD";
  }
  const std::vector<std::string> reasons = trace::throttle_reason_names(series.throttle_reasons());
  if (spread.cause == SpreadCause::kClock || (is_in_time && !reasons.empty())) {
    return wg::format(
        "{}For a time that repeats, rest the GPU between launches or let it settle for seconds first, as 'warpgauge "
        "run' does.",
        is_in_time ? "The GPU was held down meanwhile (" + join(reasons, ", ") + "), which NVML's clock can miss. "
                   : "");
  }
  if (spread.cause == SpreadCause::kUnknown) {
    return "A recording cannot see a kernel's data, the state of the caches or other programs on the GPU. NVTX ranges "
           "around the "
           "calls let 'warpgauge trace -- CMD' tell call sites apart.";
  }
  return std::nullopt;
}

Spread explain(const LaunchSeries& series, const GroupStats& group) {
  Spread spread{.relative = group.stddev_ns / group.mean_ns};
  Residuals residuals = residuals_of(series, group.mean_ns);
  const Causes causes(series, residuals, group.mean_ns);
  const std::vector<float>& clocks = causes.clocks_mhz();

  const std::vector<double> means = spread.relative >= kNegligibleSpread
                                        ? split_variance(causes, residuals, group.mean_ns, spread)
                                        : std::vector<double>();

  if (spread.relative >= kNegligibleSpread) add_unread_clock_swings(series, residuals, spread);

  const std::string relative = format_percent(spread.relative);
  if (!spread.shares.empty() && spread.shares[0].share >= kLeastMainShare) {
    const VarianceShare& main = spread.shares[0];
    spread.cause = main.cause;
    spread.relative_without_cause = group.stddev_ns * std::sqrt(std::max(0.0, 1 - main.share)) /
                                    std::max(main.cause == SpreadCause::kClock ? group.mean_ns : means[0], 1.0);
    spread.sentence =
        wg::format("{}; without that, its spread of {} would be {}.", main.detail.substr(0, main.detail.size() - 1),
                   relative, format_percent(*spread.relative_without_cause));
  } else if (spread.relative < kSmallSpread || group.stddev_ns < 0.6 * residuals.step) {
    spread.cause = SpreadCause::kNone;
    spread.sentence =
        spread.relative < kSmallSpread
            ? wg::format("Its launches agree to {}.", relative)
            : wg::format("Its launches agree to within the timer's step of {}.", format_duration(residuals.step, 3));
  } else {
    spread.sentence = wg::format("The trace cannot tell what causes {} spread of {} over {} launches.",
                                 spread.shares.empty() ? "its" : "most of its", relative, format_count(group.count));
  }
  spread.series_ns = plot_points(series.size(), kMostPlotPoints, spread.cause,
                                 [&](size_t i) { return series.activity(i).duration_ns; });
  spread.series_clock_mhz =
      plot_points(clocks.size(), kMostPlotPoints, SpreadCause::kClock, [&](size_t i) { return clocks[i]; });
  for (std::vector<double>* points : {&spread.series_ns, &spread.series_clock_mhz}) {
    for (double& point : *points) point = std::round(point);
  }
  spread.advice = advice_for(spread, series, !clocks.empty());
  return spread;
}

}  // namespace

void explain_spreads(const Timeline& timeline, const trace::Filter& filter, size_t most, TraceStats& stats) {
  std::vector<GroupStats>& groups = stats.grouped_by == Grouping::kKernel ? stats.kernels : stats.groups;
  const trace::Grouper grouper(timeline, {.grouping = stats.grouped_by, .phase = Phase::kSteady});
  double total_ns = 0;
  for (const GroupStats& group : groups) total_ns += group.total_ns;
  std::vector<GroupStats*> chosen;
  std::vector<uint32_t> numbers;
  for (GroupStats& group : groups) {
    if (chosen.size() == most || group.total_ns == 0 || group.total_ns < kLeastTimeShare * total_ns) break;
    if (group.count < kFewestLaunches) continue;
    chosen.push_back(&group);
    uint32_t& number = numbers.emplace_back(0);
    while (grouper.name(number) != group.name) ++number;
  }
  if (chosen.empty()) return;
  auto launches = find_launches(timeline, grouper, trace::Matcher(timeline, filter), numbers);
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (std::ssize(launches[i]) == chosen[i]->count)
      chosen[i]->spread = explain(LaunchSeries(timeline, std::move(launches[i])), *chosen[i]);
  }
}

}  // namespace wg::analysis
