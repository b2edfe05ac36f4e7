#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/result.hpp"

namespace wg::report {

// One variant's rows along an axis, in its order.
struct SweepLine {
  std::string variant;
  bool is_baseline = false;
  // Indices of the results' rows.
  std::vector<int64_t> rows;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(variant);
    WG_FIELD(is_baseline);
    WG_FIELD(rows);
  }
};

// The lines at one value of each other axis.
struct SweepSlice {
  // Such as "k=1024, n=512"; empty if there is no other axis.
  std::string held;
  std::vector<SweepLine> lines;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(held);
    WG_FIELD(lines);
  }
};

struct SweepChart {
  std::string sweep;
  // A key of the rows' parameters.
  std::string axis;
  std::vector<SweepSlice> slices;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(sweep);
    WG_FIELD(axis);
    WG_FIELD(slices);
  }
};

// A chart for each axis of each sweep. An axis is a parameter that rivals share and problems differ in; the parameters
// in which rivals differ name a variant.
std::vector<SweepChart> sweep_charts(const Results& results);

}  // namespace wg::report
