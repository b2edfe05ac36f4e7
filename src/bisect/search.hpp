#pragma once

#include <string>

#include "bisect/evidence.hpp"

// Which trials to run. This is pure logic.
namespace wg::bisect {

// A slowdown that fresh processes of its two trials have confirmed.
struct Step {
  Choice before;
  Choice after;
  Choice culprits;
  bool is_minimal = true;
  Slowdown slowdown;
  // For several flags.
  std::vector<double> alone_ratios;
};

struct Search {
  // Between the two ends. If that failed, nothing else was done.
  Duel whole;
  std::vector<Step> steps;
  // Some slowdown shows, and no trial could be pinned down for it.
  bool left_unexplained = false;
};

// Among flags: each smallest set that slows the benchmark, until the others do no harm.
Search find_flags(size_t count, Evidence& evidence);
// The flags without which it would run, given that it runs with none and fails with all.
Choice find_failing_flags(size_t count, Evidence& evidence);

// Among builds in their order, each of which is a trial: every one that is slower than the one before it.
Search find_builds(size_t count, Evidence& evidence);

}  // namespace wg::bisect
