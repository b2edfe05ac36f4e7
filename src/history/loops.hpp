#pragma once

#include <optional>
#include <span>
#include <vector>

#include "history/store.hpp"

// The loop of a user's callable, as a series of its own beside the busy time.
namespace wg::history {

// Those of `points` that have such a loop, with its time and variance in place of the median's.
std::vector<Point> loop_points(Store& store, std::span<const Point> points);

// Whether the last of `points` has such a loop, and the host or gaps limited any of them.
bool loop_matters(Store& store, std::span<const Point> points);

// Whether the device explained the loop of each of `points`, but not that of `time`, which is clearly longer.
bool loop_outgrew_device(Store& store, std::span<const Point> points, const Time& time);

// Of the logarithm of one run's loop, from its interval; 0 without one.
double loop_variance(const OtherTimes& times);

// What became of the loop, or else of the device's time, whichever the row quotes; nothing if it was not weighed.
std::optional<Figure> figure_of(const Change& change, bool loop);

}  // namespace wg::history
