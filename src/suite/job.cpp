#include "suite/job.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace wg::suite {
namespace {

Job in_mode(Job job, ModeChoice mode) {
  const std::string suffix = wg::format("/{}", name_of(mode));
  job.settings.mode = mode;
  job.name += suffix;
  for (Case& item : job.cases) {
    item.name += suffix;
    if (item.rank_group) *item.rank_group += suffix;
    if (item.baseline) *item.baseline += suffix;
  }
  return job;
}

void check_names(const std::vector<Job>& jobs) {
  std::set<std::string_view> names;
  for (const Job& job : jobs) {
    for (const Case& item : job.cases) {
      if (names.insert(item.name).second) continue;
      throw Error(wg::format("two benchmarks are named '{}'", item.name), "Give each a name of its own in its suite.");
    }
  }
  if (names.size() > kMaxRows) {
    throw Error(wg::format("that makes more than {} benchmarks", format_count(kMaxRows)), "Narrow the sweep.");
  }
}

bool matches(std::string_view pattern, const Job& job, const Case& item) {
  return contains(item.name, pattern) || glob_match(pattern, item.name) ||
         std::ranges::any_of(job.tags, [&](const std::string& tag) { return glob_match(pattern, tag); });
}

}  // namespace

void Settings::override_with(const Settings& other) {
  const auto take = [](auto& mine, const auto& theirs) {
    if (theirs) mine = theirs;
  };
  take(mode, other.mode);
  take(cache, other.cache);
  take(processes, other.processes);
  take(timeout_ns, other.timeout_ns);
  take(seed, other.seed);
  take(limits.max_time_ns, other.limits.max_time_ns);
  take(limits.precision, other.limits.precision);
  take(limits.iterations, other.limits.iterations);
  take(limits.warmup_iterations, other.limits.warmup_iterations);
  take(limits.race, other.limits.race);
  take(autotune_cache, other.autotune_cache);
  take(save_arrays, other.save_arrays);
  take(explain, other.explain);
  hlo.override_with(other.hlo);
  xla_flags.insert(xla_flags.end(), other.xla_flags.begin(), other.xla_flags.end());
}

Benchmark blank_row(const Job& job, const Case& item, DeviceKind device) {
  Benchmark row{.name = item.name, .device = device, .tags = job.tags, .workload = item.workload};
  if (item.rank_group) row.rank = Rank{.group = *item.rank_group, .baseline = item.baseline};
  return row;
}

std::vector<Job> finalize_jobs(std::vector<Job> jobs, const Settings& overrides) {
  std::vector<Job> finished;
  for (Job& job : jobs) {
    job.settings.override_with(overrides);
    if (job.settings.mode == ModeChoice::kBoth) {
      finished.push_back(in_mode(job, ModeChoice::kBurst));
      finished.push_back(in_mode(job, ModeChoice::kSustained));
    } else {
      finished.push_back(std::move(job));
    }
  }
  check_names(finished);
  return finished;
}

void filter_jobs(std::vector<Job>& jobs, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return;
  for (const std::string& pattern : patterns) {
    std::vector<std::string_view> known;
    bool used = false;
    for (const Job& job : jobs) {
      known.insert(known.end(), job.tags.begin(), job.tags.end());
      for (const Case& item : job.cases) {
        known.emplace_back(item.name);
        used = used || matches(pattern, job, item);
      }
    }
    if (used) continue;
    const std::string nearest = did_you_mean(pattern, known);
    throw Error(wg::format("--filter '{}' matches no benchmark or tag", pattern),
                nearest.empty() ? "--list shows them all." : nearest);
  }
  for (Job& job : jobs) {
    std::erase_if(job.cases, [&](const Case& item) {
      return std::ranges::none_of(patterns, [&](const std::string& pattern) { return matches(pattern, job, item); });
    });
  }
  std::erase_if(jobs, [](const Job& job) { return job.cases.empty(); });
}

}  // namespace wg::suite
