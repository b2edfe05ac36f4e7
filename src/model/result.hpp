#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/distributed.hpp"
#include "model/explanation.hpp"
#include "model/kernel.hpp"
#include "model/machine.hpp"
#include "model/measurement.hpp"
#include "model/roofline.hpp"
#include "model/spill.hpp"

namespace wg {

enum class Status { kOk, kFailed, kTimeout, kSkipped };
constexpr auto enum_names(Status) { return std::to_array<std::string_view>({"ok", "failed", "timeout", "skipped"}); }

// The error of a row that is skipped because its run did not get that far.
constexpr std::string_view kInterruptedReason = "the run was interrupted";

enum class DeviceKind { kGpu, kCpu };
constexpr auto enum_names(DeviceKind) { return std::to_array<std::string_view>({"gpu", "cpu"}); }

// What was measured.
struct Workload {
  // "hlo", "gemm", "kernel", "command" or "callback".
  std::string kind;
  std::optional<std::string> file;
  // Of the file's decoded content.
  std::optional<std::string> hash;
  // Whatever else defines it: sizes, types, XLA flags, swept values.
  std::map<std::string, std::string> parameters;

  bool operator==(const Workload&) const = default;
  static void fields(auto& self, auto& visit) {
    WG_FIELD(kind);
    WG_FIELD(file);
    WG_FIELD(hash);
    WG_FIELD(parameters);
  }
};

// Of one execution.
struct Cost {
  double flops = 0;
  double transcendentals = 0;
  double bytes_accessed = 0;
  // Where the figures come from: an HLO cost model, "gemm" or "declared".
  std::string model;
  // Instructions that the figures leave out.
  int64_t unpriced = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(flops);
    WG_FIELD(transcendentals);
    WG_FIELD(bytes_accessed);
    WG_FIELD(model);
    WG_FIELD(unpriced);
  }
};

// The card's limits for this work.
struct Roof {
  double peak_flops_per_s = 0;
  double peak_bytes_per_s = 0;
  // "compute" or "memory": the one that allows less speed.
  std::string bound;
  // The time that this roof allows over the time measured.
  double share = 0;
  // Where compute bounds it: the unit whose peak that is, such as "bf16".
  std::optional<std::string> math;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(peak_flops_per_s);
    WG_FIELD(peak_bytes_per_s);
    WG_FIELD(bound);
    WG_FIELD(share);
    WG_FIELD(math);
  }
};

// The outputs of one execution, over all their elements.
struct Outputs {
  int64_t arrays = 0;
  int64_t elements = 0;
  int64_t nan = 0;
  int64_t infinite = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(arrays);
    WG_FIELD(elements);
    WG_FIELD(nan);
    WG_FIELD(infinite);
  }
};

// A comparison of the outputs with a reference, made once and outside the timing.
struct Verification {
  bool passed = false;
  std::string reference;
  double largest_difference = 0;
  // The largest ratio of an element's difference to what it is allowed; at most 1 if it passed.
  double tolerance_used = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(passed);
    WG_FIELD(reference);
    WG_FIELD(largest_difference);
    WG_FIELD(tolerance_used);
  }
};

// A candidate's place among those of a sweep that solve the same problem. Statistical ties share a place.
struct Rank {
  std::string group;
  int place = 0;
  bool tied = false;
  // Rows with the same word here were timed by the same processes.
  std::optional<std::string> batch;
  // The row whose time the speed-up divides by this one's.
  std::optional<std::string> baseline;
  std::optional<double> speedup;
  std::optional<double> speedup_low;
  std::optional<double> speedup_high;
  // Which time that is: "busy", "span" or "loop".
  std::optional<std::string> metric;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(group);
    WG_FIELD(place);
    WG_FIELD(tied);
    WG_FIELD(batch);
    WG_FIELD(baseline);
    WG_FIELD(speedup);
    WG_FIELD(speedup_low);
    WG_FIELD(speedup_high);
    WG_FIELD(metric);
  }
};

struct Benchmark {
  // Unique in a run.
  std::string name;
  Status status = Status::kOk;
  // Why the status is not "ok".
  std::optional<std::string> error;
  DeviceKind device = DeviceKind::kCpu;
  std::optional<std::string> gpu_uuid;
  // Only where the rows come from several hosts.
  std::optional<std::string> host;
  std::vector<std::string> tags;
  Workload workload;
  // The fingerprint of its suite entry, files and settings, by which --resume knows that the row still holds.
  std::optional<std::string> recipe;
  std::optional<Experiment> experiment;
  std::optional<Time> time;
  std::optional<Trust> trust;
  std::optional<double> compile_ns;
  std::optional<double> first_run_ns;
  // Everything this row cost, from starting its workers to their end.
  std::optional<double> elapsed_ns;
  std::optional<Cost> cost;
  // Of an HLO module after XLA's passes. Fusion removes most of the bytes, so bandwidth is worked out from this one.
  std::optional<Cost> optimized_cost;
  std::optional<Roof> roof;
  // Of an HLO module on a GPU.
  std::optional<Roofline> roofline;
  // What one execution of an HLO module holds on each device: arguments, outputs and temporaries.
  std::optional<int64_t> peak_memory_bytes;
  std::optional<Power> power;
  std::optional<Outputs> outputs;
  std::optional<Verification> verification;
  std::optional<Rank> rank;
  // What the library chose, where it had a choice.
  std::optional<std::string> algorithm;
  // What ran an HLO module: "plugin" or "jax".
  std::optional<std::string> runtime;
  std::optional<Distributed> distributed;
  // Of a module that one device ran as if this many took part, with the communication skipped.
  std::optional<int64_t> mocked_hosts;
  // Longest first.
  std::vector<KernelSummary> kernels;
  std::vector<KernelLaunches> launches;
  // What ptxas warned of while XLA compiled it, joined with `kernels`.
  std::optional<std::vector<Spill>> spills;
  // Where that was asked for: why its kernels take their time, and the findings of them all.
  std::optional<Explanation> explanation;
  std::optional<std::vector<Finding>> findings;
  // Things to know that do not bear on the time.
  std::vector<std::string> notes;
  // Paths from the folder that holds results.json.
  std::map<std::string, std::string> artifacts;

  bool measured() const { return status == Status::kOk && time.has_value(); }
  bool failed() const { return status == Status::kFailed || status == Status::kTimeout; }
  bool lost_race() const { return trust && trust->has(CauseKind::kLostRace); }
  // 0 where the time or the cost is unknown.
  double flops_per_s() const { return time && cost ? per_second(cost->flops) : 0; }
  double bytes_per_s() const { return time && cost ? per_second(optimized_cost.value_or(*cost).bytes_accessed) : 0; }
  double per_second(double amount) const {
    return amount > 0 && time->median_ns > 0 ? 1e9 * amount / time->with_write_back_ns() : 0;
  }

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(status);
    WG_FIELD(error);
    WG_FIELD(device);
    WG_FIELD(gpu_uuid);
    WG_FIELD(host);
    WG_FIELD(tags);
    WG_FIELD(workload);
    WG_FIELD(recipe);
    WG_FIELD(experiment);
    WG_FIELD(time);
    WG_FIELD(trust);
    WG_FIELD(compile_ns);
    WG_FIELD(first_run_ns);
    WG_FIELD(elapsed_ns);
    WG_FIELD(cost);
    WG_FIELD(optimized_cost);
    WG_FIELD(roof);
    WG_FIELD(roofline);
    WG_FIELD(peak_memory_bytes);
    WG_FIELD(power);
    WG_FIELD(outputs);
    WG_FIELD(verification);
    WG_FIELD(rank);
    WG_FIELD(algorithm);
    WG_FIELD(runtime);
    WG_FIELD(distributed);
    WG_FIELD(mocked_hosts);
    WG_FIELD(kernels);
    WG_FIELD(launches);
    WG_FIELD(spills);
    WG_FIELD(explanation);
    WG_FIELD(findings);
    WG_FIELD(notes);
    WG_FIELD(artifacts);
  }
};

struct Assignment {
  std::string name;
  int shard = 0;
  // The benchmark's fingerprint, as the shard that holds this plan saw it.
  std::optional<std::string> recipe;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(shard);
    WG_FIELD(recipe);
  }
};

// One part of a suite. Each part carries the whole plan, so that any one of them can say what is missing.
struct Shard {
  // From 1.
  int index = 0;
  int count = 0;
  // Every benchmark of the suite, in its order.
  std::vector<Assignment> plan;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(index);
    WG_FIELD(count);
    WG_FIELD(plan);
  }
};

// The content of results.json.
struct Results {
  // UTC, as "2026-01-02T03:04:05Z".
  std::string started_at;
  Machine machine;
  std::vector<Benchmark> benchmarks;
  std::optional<Shard> shard;
  // Runs whose processes took turns on one card have the same word here.
  std::optional<std::string> interleaving;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(started_at);
    WG_FIELD(machine);
    WG_FIELD(benchmarks);
    WG_FIELD(shard);
    WG_FIELD(interleaving);
  }
};

}  // namespace wg
