#include "history/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/statistics.hpp"

namespace wg::history {
namespace {

// Processes that follow one another share the card's temperature and the host's state, so their spread says nothing
// of what moves between one run and the next. This stands for that until a history shows it.
constexpr double kGpuDriftBetweenRuns = 0.001;
constexpr double kLongHistoryDegrees = 20;
constexpr double kShortHistoryDegrees = 3;
constexpr double kNormal975 = 1.959963984540054;

double square(double value) { return value * value; }

// The variance of the median of `count` normal values over that of their mean, to within 1%.
double median_penalty(size_t count) {
  const auto n = static_cast<double>(count);
  return count <= 2 ? 1 : std::numbers::pi / 2 * n / (n + (count % 2 == 1 ? 0.5 : 1.3));
}

bool has_processes(const Time& time) { return time.process_medians_ns.size() >= 2; }

double variance_between_processes(const Time& time) {
  return square(std::max(standard_deviation(time.process_medians_ns), time.deviation_ns) / time.median_ns);
}

// More processes do not average a timer's step away.
double rounding_variance(const Time& time) { return square(time.timer_step_ns / time.median_ns) / 12; }

std::optional<Spread> own_spread(const Time& time) {
  if (has_processes(time)) {
    const size_t count = time.process_medians_ns.size();
    const auto n = static_cast<double>(count);
    return Spread{variance_between_processes(time) * median_penalty(count) / n, n - 1};
  }
  if (!(time.ci_high_ns > 0)) return std::nullopt;
  // The interval predicts the difference between two runs, so it holds the variance of each twice.
  return Spread{square((time.ci_high_ns - time.ci_low_ns) / 2 / time.median_ns / kNormal975) / 2};
}

// Welch and Satterthwaite's sum. It is too bold in the far tails unless both rest on equally many values.
Spread sum_of_equals(Spread a, Spread b) {
  const double total = a.variance + b.variance;
  const double gain = total > 0 ? square(total) / (square(a.variance) + square(b.variance)) : 1;
  return {total, a.degrees_of_freedom * gain};
}

}  // namespace

double Noise::reach(double tail) const {
  double sum = 0;
  for (const auto& [variance, degrees] : parts) {
    if (!(variance > 0)) continue;
    sum += variance * square(std::isinf(degrees) ? normal_quantile(tail) : student_t_quantile(tail, degrees));
  }
  return std::sqrt(sum);
}

std::optional<double> own_variance(const Time& time) {
  const std::optional<Spread> spread = own_spread(time);
  return spread ? std::optional(spread->variance) : std::nullopt;
}

std::optional<Noise> noise_of_runs(const Benchmark& before, const Benchmark& after, bool interleaved) {
  Noise noise{.basis = "interval"};
  Spread allowance;
  for (const Benchmark* side : {&before, &after}) {
    const Time& time = *side->time;
    std::optional<Spread> spread = own_spread(time);
    if (!spread) return std::nullopt;
    if (has_processes(time)) {
      noise.basis = interleaved ? "interleaved" : "processes";
      allowance.variance += rounding_variance(time);
      if (!interleaved) allowance.variance += square(kGpuDriftBetweenRuns);
      // A CPU's load changes between runs at least as it does between processes.
      if (!interleaved && side->device == DeviceKind::kCpu) spread->variance += variance_between_processes(time);
    }
    noise.parts.push_back(*spread);
  }
  if (noise.parts[0].degrees_of_freedom == noise.parts[1].degrees_of_freedom) {
    noise.parts = {sum_of_equals(noise.parts[0], noise.parts[1])};
  }
  noise.parts.push_back(allowance);
  return noise;
}

Noise noise_from_spread(std::string basis, Spread spread, double usual_own_variance, const Time& before,
                        const Time& after) {
  Noise noise{std::move(basis), {{2 * spread.variance, spread.degrees_of_freedom}}};
  for (const Time* time : {&before, &after}) {
    Spread excess = own_spread(*time).value_or(Spread());
    // Up to twice the usual is the scatter of the estimate itself.
    excess.variance = std::max(0.0, excess.variance - 2 * usual_own_variance);
    noise.parts.push_back(excess);
    noise.parts.push_back({std::max(0.0, rounding_variance(*time) - spread.variance)});
  }
  return noise;
}

bool history_knows_better(const PastNoise& past, const std::optional<Noise>& own) {
  const auto [variance, degrees] = past.between_runs;
  if (degrees < kShortHistoryDegrees) return false;
  if (degrees >= kLongHistoryDegrees || !own) return true;
  double claimed = 0;
  for (const Spread& part : own->parts) claimed += part.variance;
  return 2 * variance * degrees > claimed * chi_squared_quantile(0.99, degrees);
}

}  // namespace wg::history
