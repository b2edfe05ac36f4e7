#pragma once

#include <algorithm>
#include <vector>

#include "model/trace_stats.hpp"

namespace wg {

// At most `most` points for `size` values in order. A change over time shows best in the means of neighbours. Means
// would hide a cause that alternates from launch to launch, so there the points are their least and greatest in turn.
template <typename Value>
std::vector<double> plot_points(size_t size, size_t most, SpreadCause cause, const Value& value_at) {
  using enum SpreadCause;
  const bool alternates = cause == kShape || cause == kDevice || cause == kCallSite || cause == kOverlap;
  std::vector<double> points(std::min(size, most));
  for (size_t k = 0; k < points.size(); ++k) {
    const size_t first = k * size / points.size();
    const size_t last = (k + 1) * size / points.size();
    // An extreme is taken over two points' values, so that none is passed over.
    const bool in_pairs = alternates && size > most;
    const size_t from = in_pairs ? (k & ~size_t{1}) * size / points.size() : first;
    const size_t to = in_pairs ? std::min(size, ((k | 1) + 1) * size / points.size()) : last;
    double point = value_at(from);
    for (size_t i = from + 1; i < to; ++i) {
      const double value = value_at(i);
      point = !in_pairs ? point + value : k % 2 == 0 ? std::min(point, value) : std::max(point, value);
    }
    points[k] = in_pairs ? point : point / (to - from);
  }
  return points;
}

}  // namespace wg
