#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"
#include "measure/plan.hpp"
#include "model/result.hpp"
#include "suite/hlo_options.hpp"

namespace wg::suite {

enum class ModeChoice { kBurst, kSustained, kBoth };
constexpr auto enum_names(ModeChoice) { return std::to_array<std::string_view>({"burst", "sustained", "both"}); }

constexpr int64_t kDefaultTimeoutNs = 600 * kSecond;
constexpr int64_t kMaxProcesses = 1000;
constexpr int64_t kMaxIterations = 1'000'000;
// Rows in one run, after sweeps are multiplied out.
constexpr size_t kMaxRows = 100'000;

// What applies to every kind of benchmark. The command line overrides an entry, which overrides the suite's defaults.
struct Settings {
  std::optional<ModeChoice> mode;
  std::optional<Cache> cache;
  std::optional<int64_t> processes;
  // For each row in each process.
  std::optional<int64_t> timeout_ns;
  std::optional<int64_t> seed;
  measure::Limits limits;
  // For HLO. Later flags win.
  std::vector<std::string> xla_flags;
  std::optional<std::string> autotune_cache;
  // Write each input and output as a .npy file.
  bool save_arrays = false;
  // Say why each kernel takes its time.
  std::optional<bool> explain;

  HloOptions hlo;

  void override_with(const Settings& other);
  // Once "both" has been split into two jobs.
  Mode single_mode() const { return mode == ModeChoice::kSustained ? Mode::kSustained : Mode::kBurst; }

  static void fields(auto& self, auto& visit) {
    WG_FIELD(mode);
    WG_FIELD(cache);
    WG_FIELD(processes);
    WG_FIELD(timeout_ns);
    WG_FIELD(seed);
    WG_FIELD(limits);
    WG_FIELD(xla_flags);
    WG_FIELD(autotune_cache);
    WG_FIELD(save_arrays);
    WG_FIELD(explain);
    WG_FIELD(hlo);
  }
};

// One row to be.
struct Case {
  std::string name;
  Workload workload;
  // JSON that only its kind reads.
  std::string spec;
  // Candidates that solve the same problem name the same group.
  std::optional<std::string> rank_group;
  // The case of that group against which it gets a speed-up.
  std::optional<std::string> baseline;
  // Set if it is known before running that it cannot.
  std::optional<std::string> error;
  Status status_on_error = Status::kFailed;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(workload);
    WG_FIELD(spec);
    WG_FIELD(rank_group);
    WG_FIELD(baseline);
  }
};

// One benchmark, or the candidates of a sweep. A worker process does one job; the runner cuts up those that are too
// large.
struct Job {
  // Names its folder.
  std::string name;
  std::string kind;
  std::vector<Case> cases;
  std::vector<std::string> tags;
  // On the other device it is skipped.
  std::optional<DeviceKind> only_on;
  Settings settings;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(kind);
    WG_FIELD(cases);
    WG_FIELD(tags);
    WG_FIELD(only_on);
    WG_FIELD(settings);
  }
};

// A row with all that is known before the case has run.
Benchmark blank_row(const Job& job, const Case& item, DeviceKind device);

// Applies the command line's settings, and makes two jobs of each that asks for both modes. Throws Error if two rows
// would share a name.
std::vector<Job> finalize_jobs(std::vector<Job> jobs, const Settings& overrides);

// Keeps the rows that match any of the patterns: a part of the name, a glob for all of it, or a tag. Throws Error for a
// pattern that matches nothing.
void filter_jobs(std::vector<Job>& jobs, const std::vector<std::string>& patterns);

}  // namespace wg::suite
