#pragma once

#include <vector>

#include "hlo/cost/analysis.hpp"

namespace wg::hlo {

// Finds how often loops run: from what XLA has stated, or else from a counter that starts at a constant, moves by a
// constant step and is compared with a constant.
class TripCounter {
 public:
  explicit TripCounter(const Module& module);
  Loop count(const Instruction& loop, const Computation& parent) const;

  struct Caller {
    const Instruction* instruction = nullptr;
    const Computation* parent = nullptr;
    int count = 0;
  };

 private:
  // By computation.
  std::vector<Caller> callers_;
};

}  // namespace wg::hlo
