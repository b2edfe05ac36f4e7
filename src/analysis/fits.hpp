#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// Models of a series of times. Each gives nothing unless its fit is beyond what noise makes, where the noise may be
// heavy-tailed, correlated from one launch to the next, and rounded to the timer's step.
namespace wg::analysis {

// A more concrete cause wins if it explains this part of what a vaguer one does.
constexpr double kNearlyAsMuch = 0.7;

// What earlier models left of each time; the mean is zero. Floats, since there can be millions.
struct Residuals {
  std::vector<float> values;
  // The timer's step.
  double step = 1;

  double sum_of_squares() const;
  void centre();
};

struct ClassFit {
  // Of the sum of squares, less what so many classes take by chance.
  double explained = 0;
  std::vector<double> means;
  std::vector<int64_t> sizes;
};
// One mean for each class. `z` is how far beyond chance the fit must be, in standard deviations.
std::optional<ClassFit> fit_classes(const Residuals& residuals, std::span<const uint16_t> classes, size_t count,
                                    double z);

struct LineFit {
  double explained = 0;
  double slope = 0;
  double centre = 0;
};
// Times that rise with `x`, by `z` deviations more than chance would give.
std::optional<LineFit> fit_rise(const Residuals& residuals, std::span<const float> x, double z = 4);

// The period, up to 64, with which the series repeats best; 0 if none stands out.
size_t likely_period(std::span<const float> values);

struct TrendFit {
  double explained = 0;
  // The launches at which the level changes; none for a gradual drift.
  std::vector<size_t> steps;
  // One value for every `block` launches.
  std::vector<double> fitted;
  size_t block = 1;

  double at(size_t launch) const { return fitted[std::min(launch / block, fitted.size() - 1)]; }
};
// One step, two steps, or a drift that is straight or levels off.
std::optional<TrendFit> fit_trend(const Residuals& residuals);

}  // namespace wg::analysis
