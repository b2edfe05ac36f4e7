#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "model/difference.hpp"
#include "model/module_diff.hpp"

namespace wg {

// What became of a benchmark between two runs, from most to least in need of attention.
enum class Outcome { kSlower, kFailed, kInconclusive, kVanished, kFaster, kAppeared, kRecovered, kSame, kSkipped };
constexpr auto enum_names(Outcome) {
  return std::to_array<std::string_view>(
      {"slower", "failed", "inconclusive", "vanished", "faster", "appeared", "recovered", "same", "skipped"});
}

// Per execution. A kernel that came or went has a count of 0 on one side.
struct KernelChange {
  std::string name;
  int64_t old_count = 0;
  int64_t new_count = 0;
  double old_ns = 0;
  double new_ns = 0;
  std::vector<Difference> differences;

  double gained_ns() const { return new_ns - old_ns; }
  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(old_count);
    WG_FIELD(new_count);
    WG_FIELD(old_ns);
    WG_FIELD(new_ns);
    WG_FIELD(differences);
  }
};

// Something to know before believing a verdict, or the reason for it.
struct Flag {
  // A fixed word, such as "different_gpu".
  std::string kind;
  std::string detail;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(kind);
    WG_FIELD(detail);
  }
};

// One of a GPU result's three times.
enum class Metric { kBusy, kSpan, kLoop };
constexpr auto enum_names(Metric) { return std::to_array<std::string_view>({"busy", "span", "loop"}); }

// What became of one of them.
struct Figure {
  Metric metric = Metric::kBusy;
  Outcome verdict = Outcome::kInconclusive;
  double old_ns = 0;
  double new_ns = 0;
  double ratio = 1;
  std::optional<double> ratio_low;
  std::optional<double> ratio_high;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(metric);
    WG_FIELD(verdict);
    WG_FIELD(old_ns);
    WG_FIELD(new_ns);
    WG_FIELD(ratio);
    WG_FIELD(ratio_low);
    WG_FIELD(ratio_high);
  }
};

struct Change {
  std::string name;
  Outcome verdict = Outcome::kInconclusive;
  std::optional<double> old_ns;
  std::optional<double> new_ns;
  // New time over old. The intervals of all rows hold together, but for the comparison's false_alarm_rate.
  std::optional<double> ratio;
  std::optional<double> ratio_low;
  std::optional<double> ratio_high;
  // The smallest slowdown that this row would call slower 95 times in 100, as a fraction.
  std::optional<double> detectable;
  // Where the noise comes from: "interval", "processes", "interleaved", "history" or "given".
  std::optional<std::string> noise_basis;
  std::vector<Flag> flags;
  std::vector<Difference> differences;
  // Those that differ in any way, the largest change in time first.
  std::vector<KernelChange> kernels;
  // Of a GPU's row: the time that old_ns, new_ns and the ratio quote.
  std::optional<Metric> metric;
  // Whether those include each side's write_back_ns.
  std::optional<bool> with_write_back;
  // The factor by which the card's clock moved the time, and which the ratio leaves out.
  std::optional<double> rescaled_by;
  // Where two times were weighed: the device's, then the loop.
  std::vector<Figure> figures;
  // Of an HLO module whose optimised text both sides have kept.
  std::optional<ModuleDiff> module;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(verdict);
    WG_FIELD(old_ns);
    WG_FIELD(new_ns);
    WG_FIELD(ratio);
    WG_FIELD(ratio_low);
    WG_FIELD(ratio_high);
    WG_FIELD(detectable);
    WG_FIELD(noise_basis);
    WG_FIELD(flags);
    WG_FIELD(differences);
    WG_FIELD(kernels);
    WG_FIELD(metric);
    WG_FIELD(with_write_back);
    WG_FIELD(rescaled_by);
    WG_FIELD(figures);
    WG_FIELD(module);
  }
};

struct Comparison {
  // "slower", "failed", "inconclusive", "faster" or "same": the first that applies to any row.
  Outcome verdict = Outcome::kInconclusive;
  std::string old_name;
  std::string new_name;
  // Both are fractions.
  double threshold = 0;
  double false_alarm_rate = 0;
  // Of the machine, its software and the commit.
  std::vector<Difference> differences;
  // In the order of the new run, then those that vanished.
  std::vector<Change> benchmarks;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(verdict);
    WG_FIELD(old_name);
    WG_FIELD(new_name);
    WG_FIELD(threshold);
    WG_FIELD(false_alarm_rate);
    WG_FIELD(differences);
    WG_FIELD(benchmarks);
  }
};

}  // namespace wg
