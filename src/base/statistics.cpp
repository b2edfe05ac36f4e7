#include "base/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace wg {

double mean(std::span<const double> values) {
  return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

double standard_deviation(std::span<const double> values) {
  if (values.size() < 2) return 0;
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / (values.size() - 1));
}

double quantile_of_sorted(std::span<const double> sorted, double probability) {
  if (sorted.empty()) return 0;
  const double position = std::clamp(probability, 0.0, 1.0) * (sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], position - below);
}

double quantile(std::vector<double> values, double probability) {
  if (values.empty()) return 0;
  const double position = std::clamp(probability, 0.0, 1.0) * (values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(position);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), position - std::floor(position));
}

double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

double robust_deviation(std::vector<double> values) {
  constexpr double kNormalScale = 1.482602218505602;
  const double centre = median(values);
  for (double& value : values) value = std::abs(value - centre);
  return kNormalScale * median(std::move(values));
}

}  // namespace wg
