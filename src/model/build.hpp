#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fields.hpp"

namespace wg {

// In the order in which nvcc runs them.
enum class BuildPhase { kPreprocess, kCudafe, kCicc, kPtxas, kHost, kNvlink, kLink };
constexpr auto enum_names(BuildPhase) {
  return std::to_array<std::string_view>({"preprocess", "cudafe++", "cicc", "ptxas", "host", "nvlink", "link"});
}

// A step is one process of a compiler or linker. Its name is the same in every build of a project.
struct StepName {
  std::string project;
  // From the project's top folder. For a link, what it writes.
  std::string file;
  BuildPhase phase = BuildPhase::kHost;
  // "sm_90a"; empty for work that all architectures share.
  std::string architecture;

  auto operator<=>(const StepName&) const = default;
};

enum class StepEnd { kOk, kFailed, kEvicted, kKilled };
constexpr auto enum_names(StepEnd) { return std::to_array<std::string_view>({"ok", "failed", "evicted", "killed"}); }

// One attempt at a step.
struct BuildStep {
  StepName name;
  StepEnd status = StepEnd::kOk;
  // From the start of the build.
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  int64_t waited_ns = 0;
  int64_t paused_ns = 0;
  int64_t cpu_ns = 0;
  int64_t peak_bytes = 0;

  static void fields(auto& self, auto& visit) {
    visit("project", self.name.project);
    visit("file", self.name.file);
    visit("phase", self.name.phase);
    visit("architecture", self.name.architecture);
    WG_FIELD(status);
    WG_FIELD(start_ns);
    WG_FIELD(duration_ns);
    WG_FIELD(waited_ns);
    WG_FIELD(paused_ns);
    WG_FIELD(cpu_ns);
    WG_FIELD(peak_bytes);
  }
};

enum class BudgetSource { kMachine, kCgroup, kAffinity, kSlurm, kShare, kOption };
constexpr auto enum_names(BudgetSource) {
  return std::to_array<std::string_view>({"machine", "cgroup", "affinity", "slurm", "share", "option"});
}

struct BuildBudget {
  // What the build may use, and the tightest limit, from which that follows.
  int64_t memory_bytes = 0;
  int64_t limit_bytes = 0;
  BudgetSource memory_source = BudgetSource::kMachine;
  int jobs = 1;
  BudgetSource jobs_source = BudgetSource::kMachine;
  // A share is one of this many.
  int shares = 1;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(memory_bytes);
    WG_FIELD(limit_bytes);
    WG_FIELD(memory_source);
    WG_FIELD(jobs);
    WG_FIELD(jobs_source);
    WG_FIELD(shares);
  }
};

// The steps of one file, phase or architecture, without the attempts that were run again.
struct BuildTotal {
  std::string name;
  int64_t steps = 0;
  int64_t cpu_ns = 0;
  int64_t peak_bytes = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(steps);
    WG_FIELD(cpu_ns);
    WG_FIELD(peak_bytes);
  }
};

struct BuildAdvice {
  // "architectures", "memory" or "jobs".
  std::string kind;
  std::string detail;
  // Processor time that would not be spent, or time for which cores stood idle.
  int64_t saving_cpu_ns = 0;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(kind);
    WG_FIELD(detail);
    WG_FIELD(saving_cpu_ns);
  }
};

// A step that did not fit even alone.
struct OversizedStep {
  StepName name;
  // A lower bound if it was killed.
  int64_t needed_bytes = 0;
  int64_t available_bytes = 0;
  bool killed = false;

  static void fields(auto& self, auto& visit) {
    visit("file", self.name.file);
    visit("phase", self.name.phase);
    visit("architecture", self.name.architecture);
    WG_FIELD(needed_bytes);
    WG_FIELD(available_bytes);
    WG_FIELD(killed);
  }
};

struct BuildSample {
  int64_t time_ns = 0;
  int64_t used_bytes = 0;
  int64_t capacity_bytes = 0;
  int64_t waiting = 0;
};

struct BuildReport {
  int exit_status = 0;
  int64_t wall_ns = 0;
  int64_t cpu_ns = 0;
  // Of all steps together.
  int64_t peak_bytes = 0;
  // At the start.
  BuildBudget budget;
  int64_t evictions = 0;
  int64_t kernel_kills = 0;
  int64_t lost_cpu_ns = 0;
  // Summed over cores: idle while steps waited for memory, and idle because the build offered no more steps.
  int64_t idle_for_memory_ns = 0;
  int64_t idle_for_work_ns = 0;
  // The most steps that ran or waited at once.
  int64_t most_steps_at_once = 0;
  // Each with the most processor time first.
  std::vector<BuildTotal> files;
  std::vector<BuildTotal> phases;
  std::vector<BuildTotal> architectures;
  std::vector<OversizedStep> oversized;
  std::vector<BuildAdvice> advice;
  std::vector<std::string> warnings;
  std::vector<BuildStep> steps;
  // For the timeline only.
  std::vector<BuildSample> samples;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(exit_status);
    WG_FIELD(wall_ns);
    WG_FIELD(cpu_ns);
    WG_FIELD(peak_bytes);
    WG_FIELD(budget);
    WG_FIELD(evictions);
    WG_FIELD(kernel_kills);
    WG_FIELD(lost_cpu_ns);
    WG_FIELD(idle_for_memory_ns);
    WG_FIELD(idle_for_work_ns);
    WG_FIELD(most_steps_at_once);
    WG_FIELD(files);
    WG_FIELD(phases);
    WG_FIELD(architectures);
    WG_FIELD(oversized);
    WG_FIELD(advice);
    WG_FIELD(warnings);
    WG_FIELD(steps);
  }
};

enum class StepHealth { kWorking, kPaused, kSwapping, kStalled };

struct LiveStep {
  StepName name;
  StepHealth health = StepHealth::kWorking;
  int64_t elapsed_ns = 0;
  // Since it last used the processor.
  int64_t still_ns = 0;
  int64_t used_bytes = 0;
};

// A build at one moment.
struct BuildStatus {
  int64_t elapsed_ns = 0;
  BuildBudget budget;
  // The oldest first.
  std::vector<LiveStep> started;
  int64_t waiting = 0;
  bool waiting_for_memory = false;
  int64_t finished = 0;
  int64_t used_bytes = 0;
  // If everything that earlier builds compiled is compiled again.
  std::optional<int64_t> left_ns;
};

}  // namespace wg
