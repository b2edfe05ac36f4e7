#pragma once

#include <functional>

#include "model/cluster.hpp"
#include "suite/job.hpp"
#include "worker/target.hpp"

namespace wg::runner {

struct RunOptions {
  worker::TargetOptions target;
  // Where results.json and each benchmark's files go; with none, nothing is kept.
  std::optional<Path> out;
  // Keep the rows in `out` that still hold, and run only the other cases.
  bool resume = false;
  // All the jobs, if those to be run have been filtered or sharded.
  std::vector<suite::Job> suite;
  // These two go into the results.
  std::optional<Shard> shard;
  std::optional<std::string> interleaving;
  // For one rank of several, which all run the same jobs.
  std::optional<Cluster> cluster;
  // Whether to say where it runs.
  bool announces = true;
};

struct RunOutcome {
  Results results;
  // The signal that cut the run short. The rows that it did not reach are "skipped".
  int interrupted_by = 0;
  // A sentence for each benchmark that was not measured as asked, although its row, an earlier attempt's, is good.
  std::vector<std::string> hidden_failures;

  bool failed() const;
  bool all_trusted() const;
};

// Runs each job in worker processes, showing progress, and keeps results.json up to date as rows finish.
// Throws Error, before anything has run, if a prerequisite is missing.
RunOutcome run_jobs(std::vector<suite::Job> jobs, const RunOptions& options);

struct Variant {
  std::vector<suite::Job> jobs;
  RunOptions options;
};

// Two runs in which the jobs at each position take turns, process by process: old, new, new, old, and so on.
std::pair<RunOutcome, RunOutcome> run_interleaved(Variant before, Variant after);

}  // namespace wg::runner
