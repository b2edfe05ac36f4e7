#include "history/steps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "base/statistics.hpp"

// Seeded binary segmentation proposes steps freely; then the weakest is dropped until each that is left passes a
// t-test.
namespace wg::history {
namespace {

constexpr size_t kShortestSegment = 2;
constexpr double kSpikeDeviations = 4;
constexpr double kProposalDeviations = 3.5;
constexpr double kFalseStepsPerSeries = 0.0005;
// The 95% point of the likelihood ratio for the place of a step: -2 ln(1 - sqrt(0.95)).
constexpr double kPlaceLikelihoodRatio = 7.35;
// Keeps a series without any noise from dividing by zero.
constexpr double kLeastDeviation = 1e-7;

// From the differences of neighbours, which a few steps hardly disturb.
double rough_deviation(std::span<const double> values) {
  std::vector<double> distances;
  for (size_t i = 1; i < values.size(); ++i) distances.push_back(std::abs(values[i] - values[i - 1]));
  constexpr double kMedianDistance = 0.6745 * std::numbers::sqrt2;
  return std::max(kLeastDeviation, median(std::move(distances)) / kMedianDistance);
}

// A value far from both its neighbours takes the nearer one's place.
std::vector<double> without_spikes(std::span<const double> values, double deviation) {
  std::vector<double> calm(values.begin(), values.end());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t centre = std::clamp<size_t>(i, 1, values.size() - 2);
    const double middle = std::clamp(values[centre], std::min(values[centre - 1], values[centre + 1]),
                                     std::max(values[centre - 1], values[centre + 1]));
    if (std::abs(values[i] - middle) > kSpikeDeviations * deviation) calm[i] = middle;
  }
  return calm;
}

struct Split {
  size_t at = 0;
  // The squared error that splitting there removes.
  double gain = 0;
};

class Sums {
 public:
  explicit Sums(std::span<const double> values) : origin_(values.front()), sums_(1) {
    for (const double value : values) {
      sums_.push_back(sums_.back() + (value - origin_));
      squares_ += (value - origin_) * (value - origin_);
    }
  }

  double mean(size_t begin, size_t end) const { return origin_ + (sums_[end] - sums_[begin]) / length(begin, end); }

  double gain(size_t begin, size_t at, size_t end) const {
    const double left = length(begin, at);
    const double right = length(at, end);
    const double imbalance = (sums_[at] - sums_[begin]) * right - (sums_[end] - sums_[at]) * left;
    return imbalance * imbalance / (left * right * (left + right));
  }

  Split best_split(size_t begin, size_t end) const {
    Split best;
    for (size_t at = begin + kShortestSegment; at + kShortestSegment <= end; ++at) {
      if (const double here = gain(begin, at, end); here > best.gain) best = {at, here};
    }
    return best;
  }

  // Of the values about the levels between these bounds.
  double variance(const std::vector<size_t>& bounds) const {
    double error = squares_;
    for (size_t i = 1; i < bounds.size(); ++i) {
      error -= std::pow(sums_[bounds[i]] - sums_[bounds[i - 1]], 2) / length(bounds[i - 1], bounds[i]);
    }
    return std::max(kLeastDeviation * kLeastDeviation, error / length(bounds.size() - 1, bounds.back()));
  }

 private:
  static double length(size_t begin, size_t end) { return static_cast<double>(end - begin); }

  double origin_;
  std::vector<double> sums_;
  double squares_ = 0;
};

// Looks in overlapping windows of every scale: over the whole, a step up and one back down would cancel.
Split strongest_split(const Sums& sums, size_t begin, size_t end) {
  Split best;
  for (size_t width = end - begin; width >= 2 * kShortestSegment; width /= 2) {
    for (size_t from = begin;; from += width / 2) {
      const size_t to = std::min(from + width, end);
      if (const Split split = sums.best_split(to - width, to); split.gain > best.gain) best = split;
      if (to == end) break;
    }
  }
  return best;
}

std::vector<size_t> propose_bounds(const Sums& sums, size_t count, double least_gain) {
  std::vector<size_t> bounds{0};
  for (std::vector<size_t> ends{count}; !ends.empty();) {
    if (const Split split = strongest_split(sums, bounds.back(), ends.back()); split.gain > least_gain) {
      ends.push_back(split.at);
    } else {
      bounds.push_back(ends.back());
      ends.pop_back();
    }
  }
  return bounds;
}

// Removes the weakest step that fails a test; false if all pass.
bool drop_weakest(const Sums& sums, std::vector<size_t>& bounds, double smallest_step) {
  if (bounds.size() <= 2) return false;
  const auto count = static_cast<double>(bounds.back());
  const double critical =
      student_t_quantile(kFalseStepsPerSeries / count, count + 1 - static_cast<double>(bounds.size()));
  const double least_gain = critical * critical * sums.variance(bounds);
  std::optional<Split> weakest;
  for (size_t i = 1; i + 1 < bounds.size(); ++i) {
    const double gain = sums.gain(bounds[i - 1], bounds[i], bounds[i + 1]);
    const double step = std::abs(sums.mean(bounds[i], bounds[i + 1]) - sums.mean(bounds[i - 1], bounds[i]));
    if ((gain <= least_gain || step <= smallest_step) && (!weakest || gain < weakest->gain)) weakest = {i, gain};
  }
  if (weakest) bounds.erase(bounds.begin() + weakest->at);
  return weakest.has_value();
}

void settle_places(const Sums& sums, std::vector<size_t>& bounds) {
  for (size_t i = 1; i + 1 < bounds.size(); ++i) {
    if (const Split split = sums.best_split(bounds[i - 1], bounds[i + 1]); split.gain > 0) bounds[i] = split.at;
  }
}

void bracket_step(const Sums& sums, size_t previous_begin, double variance, Segment& segment) {
  const double plausible = sums.gain(previous_begin, segment.begin, segment.end) - kPlaceLikelihoodRatio * variance;
  for (size_t at = previous_begin + 1; at < segment.end; ++at) {
    if (sums.gain(previous_begin, at, segment.end) < plausible) continue;
    segment.earliest = std::min(segment.earliest, at);
    segment.latest = std::max(segment.latest, at);
  }
}

}  // namespace

std::vector<Segment> find_segments(std::span<const double> values, double smallest_step) {
  if (values.empty()) return {};
  if (values.size() < 2 * kShortestSegment) return {{0, values.size(), mean(values)}};
  const double deviation = rough_deviation(values);
  const Sums sums(without_spikes(values, deviation));
  // A step of the smallest size between the shortest segments gains its own square.
  const double least_gain = std::pow(std::max(kProposalDeviations * deviation, smallest_step), 2);
  std::vector<size_t> bounds = propose_bounds(sums, values.size(), least_gain);
  settle_places(sums, bounds);
  while (drop_weakest(sums, bounds, smallest_step)) settle_places(sums, bounds);

  const double variance = sums.variance(bounds);
  std::vector<Segment> segments;
  for (size_t i = 0; i + 1 < bounds.size(); ++i) {
    segments.push_back({bounds[i], bounds[i + 1], sums.mean(bounds[i], bounds[i + 1]), bounds[i], bounds[i]});
    if (i > 0) bracket_step(sums, bounds[i - 1], variance, segments.back());
  }
  return segments;
}

}  // namespace wg::history
