#include "runner/baseline.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/input.hpp"
#include "base/text.hpp"
#include "runner/sweeps.hpp"
#include "suite/reader/suite.hpp"
#include "workloads/hlo/hlo_kind.hpp"

namespace wg::runner {
namespace {

using suite::Job;

constexpr int64_t kDefaultProcesses = 8;

// "old.hlo" and "new.hlo" are one benchmark, though they name two.
void match_names(std::vector<Job>& before, const std::vector<Job>& after) {
  std::set<std::string_view> names;
  for (const Job& job : after) {
    for (const suite::Case& item : job.cases) names.insert(item.name);
  }
  const auto shares_a_name = [&](const Job& job) {
    return std::ranges::any_of(job.cases, [&](const suite::Case& item) { return names.contains(item.name); });
  };
  if (std::ranges::any_of(before, shares_a_name)) return;
  const auto size = [](const Job& job) { return job.cases.size(); };
  if (!std::ranges::equal(before, after, {}, size, size)) {
    const auto count = [&](const std::vector<Job>& jobs) {
      return static_cast<int64_t>(std::transform_reduce(jobs.begin(), jobs.end(), size_t{0}, std::plus(), size));
    };
    throw Error(wg::format("the baseline's {} cannot be paired with your {}, since they share no name",
                           plural(count(before), "benchmark"), count(after)),
                "Give the benchmarks that are to be compared the same names.");
  }
  for (size_t job = 0; job < before.size(); ++job) {
    before[job].name = after[job].name;
    for (size_t i = 0; i < size(before[job]); ++i) before[job].cases[i].name = after[job].cases[i].name;
  }
}

// Puts the jobs that both variants have first, in the same order, since those at one position take turns.
void align(std::vector<Job>& before, std::vector<Job>& after) {
  size_t paired = 0;
  for (size_t i = 0; i < after.size(); ++i) {
    const auto partner = std::ranges::find(before.begin() + paired, before.end(), after[i].name, &Job::name);
    if (partner == before.end()) continue;
    std::rotate(before.begin() + paired, partner, partner + 1);
    std::rotate(after.begin() + paired, after.begin() + i, after.begin() + i + 1);
    ++paired;
  }
}

// A baseline that reaches no benchmark would compare each with itself, and call that a result.
void check_baseline_applies(const Baseline& baseline, const std::vector<Job>& jobs) {
  const bool is_for_xla = !baseline.flags.empty() || baseline.drops_flags || baseline.plugin;
  if (!is_for_xla || std::ranges::count(jobs, "hlo", &Job::kind) > 0) return;
  throw Error("--against gives XLA flags or a plugin, but no benchmark here runs through XLA",
              "Give it another suite.");
}

}  // namespace

Baseline parse_baseline(const std::vector<std::string>& values) {
  Baseline baseline;
  for (const std::string& value : values) {
    if (trim(value).empty()) {
      baseline.drops_flags = true;
    } else if (trim(value).starts_with("--")) {
      std::ranges::move(workloads::split_xla_flags(value), std::back_inserter(baseline.flags));
    } else if (is_file(value) && Input(Path(value)).peek(4) == "\177ELF") {
      baseline.plugin = value;
    } else {
      baseline.files.push_back(value);
    }
  }
  return baseline;
}

Variant pair_with_baseline(Variant& after, const Baseline& baseline, const suite::Settings& settings,
                           const std::vector<std::string>& filters, const Path& scratch) {
  Variant before = after;
  if (!baseline.files.empty())
    before.jobs = finalize_jobs(suite::load_jobs(baseline.files, scratch, settings.hlo.module), settings);
  if (baseline.drops_flags && settings.xla_flags.empty())
    throw Error("--against '' drops the command line's XLA flags, but there are none", "Give the flags to try.");
  for (Job& job : before.jobs) {
    // The command line's come last.
    std::vector<std::string>& flags = job.settings.xla_flags;
    if (baseline.drops_flags) flags.resize(flags.size() - settings.xla_flags.size());
    job.settings.override_with({.xla_flags = baseline.flags});
  }
  match_names(before.jobs, after.jobs);
  const std::string interleaving = content_hash(wg::format("{} {}", epoch_ns(), now_ns()));
  for (Variant* each : {&before, &after}) {
    filter_jobs(each->jobs, filters);
    for (Job& job : each->jobs) job.settings.processes = job.settings.processes.value_or(kDefaultProcesses);
    each->jobs = split_sweeps(std::move(each->jobs));
    each->options.interleaving = interleaving;
  }
  check_baseline_applies(baseline, before.jobs);
  align(before.jobs, after.jobs);
  if (baseline.plugin) before.options.target.plugin = baseline.plugin;
  if (after.options.out) before.options.out = *after.options.out / "against";
  return before;
}

}  // namespace wg::runner
