#include "bisect/bisect.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "bisect/flags.hpp"
#include "bisect/search.hpp"
#include "bisect/trials.hpp"
#include "compare/modules.hpp"
#include "results/load.hpp"
#include "results/output_folder.hpp"
#include "runner/fingerprint.hpp"
#include "runner/runtime_choice.hpp"

namespace wg::bisect {
namespace {

const std::string& name_of_benchmark(const runner::Variant& benchmark) { return benchmark.jobs.at(0).cases.at(0).name; }

void require_module(const runner::Variant& benchmark) {
  if (benchmark.jobs.at(0).kind == "hlo") return;
  throw Error(
      wg::format("{} does not run through XLA, so flags and plugins cannot slow it", name_of_benchmark(benchmark)),
      "Give a module. With --git, any kind of benchmark will do.");
}

// The same benchmark on the device that it would choose now, so that every trial has that one.
runner::Variant on_one_device(runner::Variant benchmark) {
  benchmark.options.target.device = worker::choose_target(benchmark.options.target).device;
  return benchmark;
}

// Also makes sure that there is a runtime, whose lack is no trial's fault.
std::string recipe_of(const runner::Variant& benchmark, const std::vector<std::string>& candidates,
                      const Options& options) {
  std::string recipe = wg::format("{} {}\n{}\n", *runner::Fingerprints(benchmark.jobs).of(name_of_benchmark(benchmark)),
                                  name_of(options.metric), join(candidates, "\n"));
  worker::Target target = worker::choose_target(benchmark.options.target);
  runner::require_runtime(benchmark.jobs[0], target);
  return content_hash(recipe + (target.plugin.empty() || !options.out ? "" : file_hash(target.plugin)));
}

// The trials of one bisection, and what is known from them.
class Session {
 public:
  Session(Subject subject, const std::string& recipe, const Options& options)
      : options_(options),
        lock_(options.out.value_or(scratch_.path())),
        trials_(std::move(subject), lock_.path(), recipe, options.resume),
        evidence_([this](const Choice& choice, bool keep) { return trials_.measure(choice, keep); }, options.policy) {}

  Evidence& evidence() { return evidence_; }
  const Trials& trials() const { return trials_; }

  void require_to_run(const Choice& choice, std::string_view which, const std::string& remedy = {}) const {
    if (const std::optional<std::string> error = trials_.error_of(choice))
      throw Error(wg::format("{} fails: {}", which, *error), remedy);
  }

  Bisection conclude(Bisection bisection, const Search& search) const {
    if (options_.metric != Metric::kBusy || std::ranges::any_of(trials_.processes(), &Process::on_gpu))
      bisection.metric = options_.metric;
    bisection.threshold = options_.policy.threshold;
    if (search.whole.verdict != Outcome::kFailed) bisection.whole = search.whole.slowdown;
    bisection.verdict = !search.steps.empty()                    ? Outcome::kSlower
                        : search.whole.verdict == Outcome::kSame ? Outcome::kSame
                                                                 : Outcome::kInconclusive;
    for (const Step& step : search.steps) {
      bisection.slowdowns.push_back({trials_.names_of(step.culprits), trials_.names_of(step.before), step.is_minimal,
                                     step.slowdown, step.alone_ratios, diff_of(step)});
      std::ranges::copy(bisection.slowdowns.back().culprits, std::back_inserter(bisection.culprits));
    }
    bisection.trials = trials_.summary();
    for (Trial& trial : bisection.trials) trial.folder = options_.out ? trial.folder : std::nullopt;
    if (search.left_unexplained) {
      bisection.notes.push_back(wg::format(
          "{} slowdown shows that no candidate was confirmed to cause: it may be spread over many, each under the "
          "threshold, or come and go",
          search.steps.empty() ? "a" : "a further"));
    }
    add_notes(bisection);
    return bisection;
  }

 private:
  std::optional<ModuleDiff> diff_of(const Step& step) const {
    const std::optional<Path> old_folder = trials_.folder_of(step.before);
    const std::optional<Path> new_folder = trials_.folder_of(step.after);
    try {
      if (!old_folder || !new_folder) return std::nullopt;
      const Results before = results::load_run(*old_folder, results::Samples::kSkip);
      const Results after = results::load_run(*new_folder, results::Samples::kSkip);
      return compare::diff_rows(before, before.benchmarks.at(0), compare::modules_beside(*old_folder), after,
                                after.benchmarks.at(0), compare::modules_beside(*new_folder));
    } catch (const Error&) {
      // It is no module, or its files have gone. The culprit stands without them.
      return std::nullopt;
    }
  }

  void add_notes(Bisection& bisection) const {
    const std::vector<Process>& processes = trials_.processes();
    std::set<std::string> causes;
    std::set<std::string> experiments;
    int64_t untrusted = 0;
    for (const Process& process : processes) {
      causes.insert(process.distrust.begin(), process.distrust.end());
      untrusted += process.distrust.empty() ? 0 : 1;
      if (!process.error) experiments.insert(process.experiment);
    }
    if (untrusted > 0) {
      bisection.notes.push_back(wg::format("{} of {} processes are untrusted ({}); their spread is in the intervals",
                                           untrusted, processes.size(), join(causes, ", ")));
    }
    if (experiments.size() > 1)
      bisection.notes.push_back("the trials were not all timed in one way: " + join(experiments, "; "));
    if (const auto failed =
            std::ranges::count_if(bisection.trials, [](const Trial& each) { return each.error.has_value(); }))
      bisection.notes.push_back(wg::format("{} failed", plural(failed, "trial")));
    if (bisection.verdict != Outcome::kSlower && processes.size() > 1) note_wall_time(bisection);
    std::ranges::copy(processes.at(0).notes, std::back_inserter(bisection.notes));
  }

  // Flags such as those of CUDA graphs move the gaps between kernels, and leave the busy time alone.
  void note_wall_time(Bisection& bisection) const {
    constexpr double kNoticeableShare = 0.1;
    const std::vector<Process>& processes = trials_.processes();
    std::array<std::vector<double>, 2> idle_ns;
    for (const Process& process : processes) {
      for (const size_t end : {0, 1}) {
        if (process.wall_ns && !process.error && process.choice == processes[end].choice)
          idle_ns[end].push_back(*process.wall_ns - *process.time_ns);
      }
    }
    if (idle_ns[0].empty() || idle_ns[1].empty()) return;
    if (std::ranges::min(idle_ns[1]) - std::ranges::max(idle_ns[0]) <=
        kNoticeableShare * processes[0].wall_ns.value_or(HUGE_VAL))
      return;
    bisection.notes.push_back(wg::format(
        "the time in which the GPU is idle went from {} to {}; --metric span counts the gaps between kernels",
        format_duration(median(idle_ns[0])), format_duration(median(idle_ns[1]))));
  }

  Options options_;
  TemporaryFolder scratch_;
  results::OutputFolder lock_;
  Trials trials_;
  Evidence evidence_;
};

}  // namespace

Bisection bisect_flags(const runner::Variant& given, const std::vector<std::string>& flags, const Options& options) {
  require_module(given);
  runner::Variant benchmark = on_one_device(given);
  std::vector<std::string> notes;
  const std::vector<std::string> candidates = separate_flags(flags, notes);
  take_out_of_baseline(candidates, benchmark.jobs[0], notes);
  if (candidates.empty()) throw Error("there are no flags to bisect", "Write it like --flags='--xla_a=1 --xla_b=2'.");
  const auto variant_of = [&](const Choice& choice) {
    runner::Variant variant = benchmark;
    for (const size_t i : choice) variant.jobs[0].settings.xla_flags.push_back(candidates[i]);
    return variant;
  };
  const auto describe = [&](const Choice& choice) {
    return choice.size() == 1 ? candidates[choice[0]]
                              : wg::format("{} of {}", choice.size(), plural(std::ssize(candidates), "flag"));
  };
  Session session({candidates, variant_of, describe, options.metric}, recipe_of(benchmark, candidates, options),
                  options);
  Bisection bisection{
      .benchmark = name_of_benchmark(benchmark), .over = "flags", .candidate_count = std::ssize(candidates)};
  check_passes(benchmark, candidates, notes);
  bisection.notes = std::move(notes);
  const Search search = find_flags(candidates.size(), session.evidence());
  if (search.whole.verdict == Outcome::kFailed) {
    session.require_to_run({}, "without any of the flags, it");
    const Choice failing = find_failing_flags(candidates.size(), session.evidence());
    session.evidence().runs(failing);
    session.require_to_run(failing, wg::format("with {}, it", join(session.trials().names_of(failing), " ")),
                           "Mend or leave out that flag, and bisect the others.");
    throw Error("it fails now and then with all the flags: " + session.trials().summary().at(1).error.value_or(""));
  }
  return session.conclude(std::move(bisection), search);
}

Bisection bisect_plugins(const runner::Variant& given, const std::vector<std::string>& plugins,
                         const Options& options) {
  require_module(given);
  if (plugins.size() < 2)
    throw Error("it takes two plugins or more to bisect", "List them from the oldest to the newest.");
  std::vector<std::string> identities;
  for (const std::string& plugin : plugins) {
    if (!is_file(plugin)) throw Error(wg::format("there is no plugin file {}", plugin), "List the plugins' .so files.");
    // Hashing each would read gigabytes that the search never loads.
    identities.push_back(wg::format("{} {} {}", plugin, std::filesystem::file_size(plugin),
                                    std::filesystem::last_write_time(plugin).time_since_epoch().count()));
  }
  runner::Variant first = given;
  first.options.target.plugin = plugins[0];
  first = on_one_device(first);
  const auto variant_of = [&](const Choice& choice) {
    runner::Variant variant = first;
    variant.options.target.plugin = plugins[choice[0]];
    return variant;
  };
  const auto describe = [&](const Choice& choice) {
    return wg::format("plugin {} of {}, {}", choice[0] + 1, plugins.size(), plugins[choice[0]]);
  };
  Session session({plugins, variant_of, describe, options.metric}, recipe_of(first, identities, options), options);
  const Search search = find_builds(plugins.size(), session.evidence());
  for (const size_t end : {size_t{0}, plugins.size() - 1}) {
    if (search.whole.verdict == Outcome::kFailed)
      session.require_to_run({end}, wg::format("with {}, it", plugins[end]),
                             "The first and the last plugin must run it.");
  }
  return session.conclude(
      {.benchmark = name_of_benchmark(first), .over = "plugins", .candidate_count = std::ssize(plugins)}, search);
}

Bisection judge_commit(const runner::Variant& baseline, const runner::Variant& benchmark, const Options& options) {
  std::array variants{on_one_device(baseline), benchmark};
  variants[1].options.target.device = variants[0].options.target.device;
  const std::vector<std::string> names{"the baseline", "this commit"};
  Session session({names, [&](const Choice& choice) { return variants.at(choice[0]); },
                   [&](const Choice& choice) { return names[choice[0]]; }, options.metric},
                  "", options);
  Search search{session.evidence().duel({0}, {1}, true)};
  session.require_to_run({0}, "the baseline");
  if (search.whole.verdict == Outcome::kSlower) search.steps.push_back({{0}, {1}, {1}, true, search.whole.slowdown});
  return session.conclude({.benchmark = name_of_benchmark(benchmark), .over = "commit", .candidate_count = 1}, search);
}

}  // namespace wg::bisect
