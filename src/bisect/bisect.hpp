#pragma once

#include "bisect/evidence.hpp"
#include "runner/runner.hpp"

// Each `benchmark` has one job of one case. All three throw Error, and Interrupted.
namespace wg::bisect {

struct Options {
  Policy policy;
  Metric metric = Metric::kBusy;
  // For the journal and the files of the trials that confirm a culprit; with none, nothing is kept.
  std::optional<Path> out;
  bool resume = false;
};

// The flags come after those of the benchmark.
Bisection bisect_flags(const runner::Variant& benchmark, const std::vector<std::string>& flags, const Options& options);

// The oldest first.
Bisection bisect_plugins(const runner::Variant& benchmark, const std::vector<std::string>& plugins,
                         const Options& options);

// One step of `git bisect`. It is inconclusive if `benchmark` cannot run, and an error if the baseline cannot.
Bisection judge_commit(const runner::Variant& baseline, const runner::Variant& benchmark, const Options& options);

}  // namespace wg::bisect
