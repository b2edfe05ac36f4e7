#include "analysis/fits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/statistics.hpp"
#include "measure/series.hpp"

namespace wg::analysis {
namespace {

// The variance and lag-one correlation of what a model leaves.
class Noise {
 public:
  void add(double value) {
    squares_ += value * value;
    products_ += value * last_;
    last_ = value;
  }
  double squares() const { return squares_; }
  double correlation() const { return squares_ > 0 ? products_ / squares_ : 0; }

 private:
  double squares_ = 0;
  double products_ = 0;
  double last_ = 0;
};

// An estimate from a short series is too low, and more so after a fit.
double cautious_correlation(double correlation, double size) {
  const double raised =
      correlation + 3 * (1 + 3 * std::max(correlation, 0.0)) / size + std::sqrt((1 - correlation * correlation) / size);
  return std::clamp(raised, 0.0, 0.999);
}

// By how much correlation in both the noise and the explanation widens the chance fits (Bartlett's formula).
double widening(const Noise& noise, double persistence, double size) {
  const double both = cautious_correlation(noise.correlation(), size) * std::clamp(persistence, 0.0, 1.0);
  return std::min((1 + both) / (1 - both), std::max(1.0, size / 2));
}

// Paulson's normal approximation to the F distribution.
double z_of_f(double f, double between, double within) {
  const double a = 2 / (9 * between);
  const double b = 2 / (9 * within);
  const double root = std::cbrt(f);
  return ((1 - b) * root - (1 - a)) / std::sqrt(a + b * root * root);
}

double noise_variance(const Noise& noise, double freedom, double step) {
  return std::max(noise.squares() / freedom, step * step / 12);
}

}  // namespace

double Residuals::sum_of_squares() const {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double value) { return sum + value * value; });
}

void Residuals::centre() {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  for (float& value : values) value = static_cast<float>(value - mean);
}

std::optional<ClassFit> fit_classes(const Residuals& residuals, std::span<const uint16_t> classes, size_t count,
                                    double z) {
  const std::vector<float>& values = residuals.values;
  if (count < 2) return std::nullopt;
  ClassFit fit{0, std::vector<double>(count), std::vector<int64_t>(count)};
  double repeats = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    fit.means[classes[i]] += values[i];
    ++fit.sizes[classes[i]];
    repeats += i > 0 && classes[i] == classes[i - 1] ? 1 : 0;
  }
  const auto size = static_cast<double>(values.size());
  double used = 0;
  double chance_repeats = 0;
  double between = 0;
  for (size_t k = 0; k < count; ++k) {
    if (fit.sizes[k] == 0) continue;
    ++used;
    fit.means[k] /= fit.sizes[k];
    between += fit.sizes[k] * fit.means[k] * fit.means[k];
    chance_repeats += std::pow(fit.sizes[k] / size, 2);
  }
  if (used < 2 || size - used < 2) return std::nullopt;
  Noise noise;
  for (size_t i = 0; i < values.size(); ++i) noise.add(values[i] - fit.means[classes[i]]);
  const double variance = noise_variance(noise, size - used, residuals.step);
  const double persistence = (repeats / (size - 1) - chance_repeats) / (1 - chance_repeats);
  const double f = between / (used - 1) / (variance * widening(noise, persistence, size));
  // With few launches the approximation cannot reach z, however large the differences.
  constexpr double kOverwhelmingF = 1000;
  // Correlated noise also makes the means of neighbouring classes move together.
  const double alike = std::pow(std::max(0.0, noise.correlation()), 2);
  const double freedom = std::max(1.0, (used - 1) * (1 - alike) / (1 + alike));
  if (z_of_f(f, freedom, size - used) < z && f < kOverwhelmingF) return std::nullopt;
  fit.explained = between - (used - 1) * noise.squares() / (size - used);
  return fit;
}

std::optional<LineFit> fit_rise(const Residuals& residuals, std::span<const float> x, double z) {
  const std::vector<float>& values = residuals.values;
  const auto size = static_cast<double>(values.size());
  LineFit fit{.centre = std::accumulate(x.begin(), x.end(), 0.0) / size};
  Noise spread_of_x;
  double products = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    spread_of_x.add(x[i] - fit.centre);
    products += (x[i] - fit.centre) * values[i];
  }
  if (size < 5 || products <= 0 || spread_of_x.squares() <= 1e-10 * size * fit.centre * fit.centre) return std::nullopt;
  fit.slope = products / spread_of_x.squares();
  fit.explained = fit.slope * products;
  Noise noise;
  for (size_t i = 0; i < values.size(); ++i) noise.add(values[i] - fit.slope * (x[i] - fit.centre));
  const double variance =
      noise_variance(noise, size - 2, residuals.step) * widening(noise, spread_of_x.correlation(), size);
  return z_of_f(fit.explained / variance, 1, size - 2) >= z ? std::optional(fit) : std::nullopt;
}

size_t likely_period(std::span<const float> values) {
  constexpr size_t kLongestPeriod = 64;
  constexpr size_t kFewestRepeats = 4;
  values = values.last(std::min<size_t>(values.size(), 1024));
  const double centre = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  double total = 0;
  for (const float value : values) total += (value - centre) * (value - centre);
  size_t best = 0;
  double best_share = 0.05;
  for (size_t period = 2; period <= std::min(kLongestPeriod, values.size() / kFewestRepeats) && total > 0; ++period) {
    double between = 0;
    for (size_t place = 0; place < period; ++place) {
      double sum = 0;
      double count = 0;
      for (size_t i = place; i < values.size(); i += period, ++count) sum += values[i] - centre;
      between += sum * sum / count;
    }
    const double share = 1 - (1 - between / total) * (values.size() - 1) / (values.size() - period);
    // A multiple of the true period fits as well, and by chance a little better.
    if (share > best_share + 0.1 * (1 - best_share) * (best != 0) + 1e-6)
      std::tie(best, best_share) = std::pair(period, share);
  }
  return best;
}

namespace {

constexpr size_t kMostBlocks = 1024;
constexpr size_t kFewestForTrend = 12;

// Means of consecutive launches, with the outliers pulled in.
std::vector<double> block_means(std::span<const float> values, size_t block) {
  const std::vector<double> sample = measure::thinned(values);
  const auto low = static_cast<float>(quantile(sample, 0.02));
  const auto high = static_cast<float>(quantile(sample, 0.98));
  std::vector<double> means(values.size() / block);
  for (size_t k = 0; k < means.size(); ++k) {
    for (const float value : values.subspan(k * block, block)) means[k] += std::clamp(value, low, high);
    means[k] /= block;
  }
  const double centre = mean(means);
  for (double& value : means) value -= centre;
  return means;
}

struct Trend {
  std::vector<double> fitted;
  std::vector<size_t> steps;
  // How many times the long-run variance it must explain. The more freedom a model has, the higher.
  double threshold;

  double explained() const { return std::inner_product(fitted.begin(), fitted.end(), fitted.begin(), 0.0); }
};

// `settling` is the part of the series in which a drift falls to 1/e; 0 for a straight line.
Trend drift(const std::vector<double>& means, double settling) {
  std::vector<double> x(means.size());
  for (size_t i = 0; i < x.size(); ++i) x[i] = settling > 0 ? std::exp(-1.0 * i / (settling * x.size())) : i;
  const double centre = mean(x);
  for (double& value : x) value -= centre;
  const double slope = std::inner_product(x.begin(), x.end(), means.begin(), 0.0) /
                       std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
  for (double& value : x) value *= slope;
  return {x, {}, settling > 0 ? 36.0 : 25.0};
}

class Levels {
 public:
  explicit Levels(const std::vector<double>& means) : sums_(means.size() + 1), size_(means.size()) {
    std::partial_sum(means.begin(), means.end(), sums_.begin() + 1);
  }

  Trend one_step() const {
    const size_t shortest = std::max<size_t>(4, size_ / 50);
    return trend({best_cut(0, size_, shortest).second}, 36);
  }

  // The first cut is tried on a grid, then placed exactly.
  Trend two_steps() const {
    const size_t shortest = std::max<size_t>(4, size_ / 12);
    std::pair<double, size_t> best(-1, 0);
    for (size_t first = shortest; first + 2 * shortest <= size_; first += size_ / 24 + 1) {
      const auto [explained, second] = best_cut(first, size_, shortest);
      best = std::max(best, {score(0, first) + explained, second});
    }
    const size_t first = best_cut(0, best.second, shortest).second;
    return trend({first, best_cut(first, size_, shortest).second}, 70);
  }

 private:
  double score(size_t from, size_t to) const { return std::pow(sums_[to] - sums_[from], 2) / (to - from); }

  std::pair<double, size_t> best_cut(size_t from, size_t to, size_t shortest) const {
    std::pair<double, size_t> best(-1, 0);
    for (size_t cut = from + shortest; cut + shortest <= to; ++cut)
      best = std::max(best, {score(from, cut) + score(cut, to), cut});
    return best;
  }

  Trend trend(const std::vector<size_t>& cuts, double threshold) const {
    Trend levels{{}, cuts, threshold};
    for (size_t k = 0, from = 0; k <= cuts.size(); ++k) {
      const size_t to = k < cuts.size() ? cuts[k] : size_;
      levels.fitted.resize(to, (sums_[to] - sums_[from]) / (to - from));
      from = to;
    }
    return levels;
  }

  std::vector<double> sums_;
  size_t size_;
};

bool is_beyond_noise(const Trend& trend, const std::vector<double>& means, double step, size_t block) {
  // Rounding turns a small wobble into a step of one tick.
  const auto [low, high] = std::ranges::minmax(trend.fitted);
  if (high - low < 1.2 * step) return false;
  const auto size = static_cast<double>(means.size());
  Noise noise;
  // Batch means catch slow noise that white noise hides from the lag-one correlation.
  constexpr size_t kBatches = 12;
  std::array<double, kBatches> batches{};
  for (size_t i = 0; i < means.size(); ++i) {
    noise.add(means[i] - trend.fitted[i]);
    batches[i * kBatches / means.size()] += means[i] - trend.fitted[i];
  }
  const double by_batches =
      std::inner_product(batches.begin(), batches.end(), batches.begin(), 0.0) / size * kBatches / (kBatches - 4);
  const double by_correlation = noise_variance(noise, size - 3, step / std::sqrt(block)) * widening(noise, 1, size);
  // A short series says little about its own noise.
  return trend.explained() > trend.threshold * (1 + 30 / size) * std::max(by_correlation, by_batches);
}

}  // namespace

std::optional<TrendFit> fit_trend(const Residuals& residuals) {
  const std::vector<float>& values = residuals.values;
  if (values.size() < kFewestForTrend) return std::nullopt;
  const size_t block = (values.size() + kMostBlocks - 1) / kMostBlocks;
  const std::vector<double> means = block_means(values, block);
  const Levels levels(means);
  std::optional<Trend> best;
  for (Trend& trend :
       std::array{drift(means, 0), levels.one_step(), drift(means, 0.3), drift(means, 0.1), levels.two_steps()}) {
    const double handicap = trend.steps.size() == 2 ? 1.1 : 1;
    if ((!best || trend.explained() > handicap * best->explained()) &&
        is_beyond_noise(trend, means, residuals.step, block))
      best = std::move(trend);
  }
  if (!best) return std::nullopt;
  TrendFit fit{0, best->steps, best->fitted, block};
  for (size_t& step : fit.steps) step *= block;
  for (size_t i = 0; i < values.size(); ++i) {
    const double fitted = fit.at(i);
    fit.explained += fitted * (2 * values[i] - fitted);
  }
  return fit;
}

}  // namespace wg::analysis
