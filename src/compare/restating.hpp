#pragma once

#include <optional>

#include "compare/noise.hpp"
#include "model/comparison.hpp"
#include "model/result.hpp"

// Puts two rows' figures on one footing, as the median_ns of two times that can be judged like any others.
namespace wg::compare {

struct Restated {
  // Without samples.
  Time before;
  Time after;
  // What restating adds to the noise of their ratio.
  Noise doubt;
  // By which the card's clock moved the new time, and which `after` leaves out.
  std::optional<double> rescaled_by;
  // The same by the unloaded clock alone, which the work cannot have moved, if both rows have that.
  std::optional<double> unloaded_factor;
  bool is_at_one_clock = false;
  bool has_write_back = false;
  // Whether gaps or write-backs were added, which differ by no more than their own noise.
  bool has_alike_parts = false;
};

// Of kernels, copies and sets in one execution; 0 where they are not listed.
bool has_metric(const Benchmark& row, Metric metric);

struct Footing {
  // Takes a move of the card's clock out, and the noise that it causes.
  bool at_one_clock = false;
  // Counts write-backs where both rows have one.
  bool with_write_back = true;
};

// Both rows have the metric. Events' own time is taken off if only one has it.
Restated restate(const Benchmark& before, const Benchmark& after, Metric metric, Footing footing);

}  // namespace wg::compare
