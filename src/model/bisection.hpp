#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/comparison.hpp"

// What `bisect` found.
namespace wg {

// The times of two trials that took turns.
struct Slowdown {
  double old_ns = 0;
  double new_ns = 0;
  double ratio = 1;
  // At 95%.
  double ratio_low = 1;
  double ratio_high = 1;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(old_ns);
    WG_FIELD(new_ns);
    WG_FIELD(ratio);
    WG_FIELD(ratio_low);
    WG_FIELD(ratio_high);
  }
};

// One cause of a slowdown.
struct Blame {
  // Flags that do it together, or the first slow plugin.
  std::vector<std::string> culprits;
  // What the old side had: the plugin before, or the flags without which these do no harm.
  std::vector<std::string> baseline;
  // False if trials failed, so that some of the culprits may be innocent.
  bool is_minimal = true;
  Slowdown slowdown;
  // Of several flags: the ratio with each alone, or NaN if that failed.
  std::vector<double> alone_ratios;
  std::optional<ModuleDiff> module;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(culprits);
    WG_FIELD(baseline);
    WG_FIELD(is_minimal);
    WG_FIELD(slowdown);
    WG_FIELD(alone_ratios);
    WG_FIELD(module);
  }
};

// One set of flags, or one plugin, with all its processes.
struct Trial {
  std::vector<std::string> candidates;
  std::vector<double> process_medians_ns;
  std::optional<std::string> error;
  // Under --out: the results of one process, with its files.
  std::optional<std::string> folder;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(candidates);
    WG_FIELD(process_medians_ns);
    WG_FIELD(error);
    WG_FIELD(folder);
  }
};

struct Bisection {
  // "slower" if there are culprits, "same" if there is no slowdown to explain, or "inconclusive".
  Outcome verdict = Outcome::kInconclusive;
  std::string benchmark;
  // "flags", "plugins" or "commit".
  std::string over;
  int64_t candidate_count = 0;
  // Absent on a CPU, which has only its wall time.
  std::optional<Metric> metric;
  double threshold = 0;
  // From no flag to all, or from the first plugin to the last.
  std::optional<Slowdown> whole;
  // Those of all the slowdowns.
  std::vector<std::string> culprits;
  std::vector<Blame> slowdowns;
  // In the order in which they were first run.
  std::vector<Trial> trials;
  std::vector<std::string> notes;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(verdict);
    WG_FIELD(benchmark);
    WG_FIELD(over);
    WG_FIELD(candidate_count);
    WG_FIELD(metric);
    WG_FIELD(threshold);
    WG_FIELD(whole);
    WG_FIELD(culprits);
    WG_FIELD(slowdowns);
    WG_FIELD(trials);
    WG_FIELD(notes);
  }
};

}  // namespace wg
