#pragma once

#include "compare/compare.hpp"
#include "results/setup.hpp"

// Whether one time of a row moved by more than its noise.
namespace wg::compare {

struct Variant {
  const Benchmark& benchmark;
  const Results& run;
  results::Setup setup = results::setup_of(benchmark, run.machine);
};

struct Pair {
  Variant before;
  Variant after;
  const PastNoise* past;

  bool is_interleaved() const { return before.run.interleaving && before.run.interleaving == after.run.interleaving; }
};

// Both rows have the metric, and it is judged as if it were their only one. `tail` is the rate of false alarms allowed
// on each side.
Change judge_metric(const Pair& pair, Metric metric, const Rules& rules, double tail);

}  // namespace wg::compare
