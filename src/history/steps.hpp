#pragma once

#include <span>
#include <vector>

namespace wg::history {

// Values from `begin` up to `end` that scatter about one level.
struct Segment {
  size_t begin = 0;
  size_t end = 0;
  double level = 0;
  // The step up or down to this level lies, 95 times in 100, before one of the values from `earliest` to `latest`.
  size_t earliest = 0;
  size_t latest = 0;
};

// Cuts a series at its lasting steps: those that hold for two values or more, exceed `smallest_step`, and would arise
// from noise alone in about one series of 500. Takes time n log n for each level of steps within steps.
std::vector<Segment> find_segments(std::span<const double> values, double smallest_step);

}  // namespace wg::history
