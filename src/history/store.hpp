#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/sqlite.hpp"
#include "history/details.hpp"
#include "history/modules.hpp"
#include "history/series.hpp"
#include "model/trend.hpp"
#include "results/setup.hpp"

namespace wg::history {

// Runs are in the order of their start, then of their arrival.
struct Moment {
  int64_t started_s = INT64_MAX;
  int64_t run = INT64_MAX;

  auto operator<=>(const Moment&) const = default;
};

// One benchmark on one kind of machine.
struct Series {
  int64_t id = 0;
  std::string machine;
  std::string name;
};

// A row of the results table.
struct StoredResult {
  Moment moment;
  // In its run's list of benchmarks.
  size_t position = 0;
  std::string status;
  std::string trust;
  std::optional<double> median_ns;
  std::optional<double> ci_low_ns;
  std::optional<double> ci_high_ns;
  const results::Setup* setup = nullptr;
  // May serve as a baseline.
  bool good = false;
};

struct Addition {
  Results results;
  // Benchmarks whose figures must not become baselines.
  std::set<std::string, std::less<>> held;
  PackedModules modules;
};

// Results in an SQLite file; docs/history.md describes its tables.
class Store {
 public:
  // `machine` files every row under that name instead of its GPU's or CPU's model.
  Store(const Path& path, sqlite::Database::Open open, std::optional<std::string> machine = {});

  struct Added {
    int64_t run = 0;
    bool is_new = false;
  };
  // All or none. Adding a run again stores nothing; if none is held this time, its rows become baselines.
  std::vector<Added> add(std::span<const Addition> additions);

  // Reads within one see one state of the file, and take its lock once.
  sqlite::Transaction snapshot() { return {database_, sqlite::Transaction::Kind::kRead}; }

  std::string machine_of(const Benchmark& benchmark, const Machine& machine) const;
  // Where these results stand in the history, or would stand.
  Moment moment_of(const Results& results);

  // Oldest first.
  std::vector<StoredRun> runs();
  // By name, then machine.
  std::vector<Series> all_series();
  // The last `limit` figures before `end` that are neither failed nor untrusted, oldest first.
  std::vector<Point> points(int64_t series, Moment end = {}, int64_t limit = INT64_MAX);
  // Newest first, until `visit` returns false.
  void visit_results(int64_t series, Moment end, const std::function<bool(const StoredResult&)>& visit);

  // Everything but samples, for the rows at these positions.
  Results details(int64_t run, std::span<const size_t> positions);
  // The optimised module of a row that details() gave, if the history still has it.
  std::optional<std::string> module_of(const Results& run, const Benchmark& row);
  // Unpacks each run once.
  const OtherTimes& other_times(int64_t run, size_t position);

 private:
  Added add_run(const Addition& addition);
  void add_rows(const Addition& addition, Moment moment);
  const results::Setup& setup(int64_t id);

  sqlite::Database database_;
  std::optional<std::string> machine_;
  std::map<int64_t, results::Setup> setups_;
  std::map<int64_t, std::vector<OtherTimes>> other_times_;
};

}  // namespace wg::history
