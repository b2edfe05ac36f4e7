#include "compare/compare.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "compare/judging.hpp"
#include "compare/modules.hpp"
#include "compare/restating.hpp"
#include "compare/weighing.hpp"
#include "results/differences.hpp"
#include "results/explained_changes.hpp"

namespace wg::compare {
namespace {

std::string arrow(std::string_view before, std::string_view after) { return wg::format("{} -> {}", before, after); }

std::string first_line(const std::optional<std::string>& text) {
  return text ? ": " + std::string(split(*text, '\n').front()) : "";
}

bool is_gated(const Benchmark& row) { return row.experiment && row.experiment->gated; }
bool is_timed_by(Timer timer, const Benchmark& row) { return row.experiment && row.experiment->timer == timer; }

// Without the gate, events hold the host's delays, which CUPTI's times do not.
bool has_comparable_device_times(const Benchmark& before, const Benchmark& after) {
  const auto holds_host = [](const Benchmark& row) { return is_timed_by(Timer::kEvents, row) && !is_gated(row); };
  return holds_host(before) == holds_host(after);
}

// Whether two experiments differ only in ways that can be allowed for. A loop knows neither timer nor gate.
bool can_bridge(const Benchmark& before, const Benchmark& after, bool uses_loop) {
  const auto ranks = [](const Benchmark& row) { return row.distributed ? row.distributed->ranks.size() : 0; };
  if (before.mocked_hosts != after.mocked_hosts || ranks(before) != ranks(after)) return false;
  Experiment bridged = *before.experiment;
  bridged.timer = after.experiment->timer;
  if (uses_loop) bridged.gated = after.experiment->gated;
  return bridged == *after.experiment && !is_timed_by(Timer::kWall, before) && !is_timed_by(Timer::kWall, after) &&
         (uses_loop || has_comparable_device_times(before, after));
}

// False if the two figures are of different things.
bool check_setups(const Pair& pair, bool uses_loop, Change& change) {
  const auto& [before, after, past] = pair;
  const size_t flags = change.flags.size();
  if (before.benchmark.device != after.benchmark.device) {
    change.flags.push_back(
        {"different_device", arrow(name_of(before.benchmark.device), name_of(after.benchmark.device))});
  } else if (results::known_to_differ(before.setup.model, after.setup.model)) {
    change.flags.push_back({after.benchmark.device == DeviceKind::kGpu ? "different_gpu" : "different_cpu",
                            arrow(before.setup.model, after.setup.model)});
  }
  if (results::known_to_differ(before.setup.experiment, after.setup.experiment) &&
      !can_bridge(before.benchmark, after.benchmark, uses_loop)) {
    change.flags.push_back({"different_mode", arrow(before.setup.experiment, after.setup.experiment)});
  }
  return change.flags.size() == flags;
}

// False if either figure is untrusted.
bool check_trust(const Pair& pair, Change& change) {
  bool usable = true;
  for (const auto& [side, name] : {std::pair(&pair.before, "old"), std::pair(&pair.after, "new")}) {
    const std::optional<Trust>& trust = side->benchmark.trust;
    if (!trust || trust->verdict == Verdict::kTrusted) continue;
    std::vector<std::string_view> causes;
    for (const Cause& cause : trust->causes) {
      if (cause.verdict != Verdict::kTrusted) causes.emplace_back(cause.kind.word());
    }
    const std::string word(name_of(trust->verdict));
    change.flags.push_back(
        {word, wg::format("the {} figure is {}{}{}", name, word, causes.empty() ? "" : ": ", join(causes, ", "))});
    usable = usable && trust->verdict != Verdict::kUntrusted;
  }
  return usable;
}

// For figures of different things.
Change ratio_only(const Pair& pair, Metric metric) {
  const auto measured = [&](const Variant& side) {
    const Time& time = *side.benchmark.time;
    return metric == Metric::kLoop ? *time.loop_ns : metric == Metric::kSpan ? *time.span_ns : time.median_ns;
  };
  Change change{.old_ns = measured(pair.before), .new_ns = measured(pair.after), .metric = metric};
  change.ratio = *change.new_ns / *change.old_ns;
  return change;
}

Figure figure_of(const Change& judged) {
  return {*judged.metric, judged.verdict,   *judged.old_ns,   *judged.new_ns,
          *judged.ratio,  judged.ratio_low, judged.ratio_high};
}

// The device's figure, unless the user pinned one. Events read a span, so only that can be set beside them.
Metric device_metric(const Benchmark& before, const Benchmark& after) {
  const bool timers_differ = is_timed_by(Timer::kEvents, before) != is_timed_by(Timer::kEvents, after);
  const bool has_spans =
      is_gated(before) && is_gated(after) && has_metric(before, Metric::kSpan) && has_metric(after, Metric::kSpan);
  return has_spans && (timers_differ || weighs_loop(before, after) || are_prepared_functions(before, after))
             ? Metric::kSpan
             : Metric::kBusy;
}

Change judge_with_loop(const Pair& pair, const Rules& rules, double tail) {
  const Benchmark& before = pair.before.benchmark;
  const Benchmark& after = pair.after.benchmark;
  Change loop = judge_metric(pair, Metric::kLoop, rules, tail);
  if (!has_comparable_device_times(before, after)) return loop;
  const Change device = judge_metric(pair, device_metric(before, after), rules, tail);
  const Decision decision = weigh(before, after, figure_of(device), figure_of(loop));
  Change change = decision.quotes_loop ? loop : device;
  change.verdict = decision.verdict;
  change.figures = {figure_of(device), figure_of(loop)};
  if (decision.flag) change.flags.push_back(*decision.flag);
  return change;
}

Change judge_by_device(const Pair& pair, const Rules& rules, double tail) {
  const Benchmark& before = pair.before.benchmark;
  const Benchmark& after = pair.after.benchmark;
  Change change = judge_metric(pair, device_metric(before, after), rules, tail);
  for (const Metric metric : {Metric::kSpan, Metric::kLoop}) {
    if (!has_metric(before, metric) || !has_metric(after, metric)) continue;
    if (!moved(change.verdict)) continue;
    const Figure other = figure_of(judge_metric(pair, metric, rules, tail));
    if (const std::optional<Flag> flag = opposite_move(figure_of(change), other)) change.flags.push_back(*flag);
  }
  if (!are_prepared_functions(before, after)) return change;
  if (const std::optional<Flag> flag = opposite_wall_time(before, after, change.verdict)) {
    change.verdict = Outcome::kInconclusive;
    change.flags.push_back(*flag);
  }
  return change;
}

// Other tenants of a virtual machine's host can halve a core's speed for a whole run, and leave no trace inside it.
void flag_cpu_drift(const Pair& pair, Change& change) {
  const Benchmark& before = pair.before.benchmark;
  const Benchmark& after = pair.after.benchmark;
  // One run may have had half the speed, and its threads may have lain further apart too.
  constexpr double kWidestDrift = 4;
  if (after.device != DeviceKind::kCpu || !moved(change.verdict)) return;
  const bool knows_drift = change.noise_basis != "interval" && change.noise_basis != "processes";
  if (knows_drift || std::max(*change.ratio, 1 / *change.ratio) > kWidestDrift) return;
  const bool can_interleave = after.experiment && after.workload.kind != "callback";
  const std::string_view remedy =
      pair.is_interleaved() ? "use more processes"
      : !can_interleave     ? "repeat both by turns"
      : flags_that_matter(before) != flags_that_matter(after)
          ? "confirm it with 'warpgauge run MODULE --variants=OLD_FLAGS --variants=NEW_FLAGS'"
          : "confirm it with 'warpgauge run NEW --against OLD', given the modules or suites";
  change.flags.push_back({"cpu_drift", wg::format("a shared CPU's speed can halve between two runs: {}", remedy)});
}

// False if a side lacks the time that the user pinned.
bool check_metric(const Pair& pair, Metric metric, Change& change) {
  const bool old_has_it = has_metric(pair.before.benchmark, metric);
  if (old_has_it && has_metric(pair.after.benchmark, metric)) return true;
  change.flags.push_back(
      {"no_metric", wg::format("the {} result has no {} time", old_has_it ? "new" : "old", name_of(metric))});
  return false;
}

void compare_times(const Pair& pair, const Rules& rules, double tail, Change& change) {
  const Benchmark& before = pair.before.benchmark;
  const Benchmark& after = pair.after.benchmark;
  change.kernels = results::kernel_changes(before, after);
  const bool trusted = check_trust(pair, change);
  const bool weighs = !rules.metric && weighs_loop(before, after);
  const bool has_time = !rules.metric || check_metric(pair, *rules.metric, change);
  // Without the gate a span holds the host's delays.
  const bool has_footing =
      rules.metric == Metric::kLoop || (rules.metric && has_comparable_device_times(before, after) &&
                                        (rules.metric == Metric::kBusy || is_gated(before) == is_gated(after)));
  const bool is_comparable = check_setups(pair, weighs || has_footing, change) && has_time;
  Change judged;
  if (!is_comparable) {
    judged = ratio_only(pair, has_time ? rules.metric.value_or(Metric::kBusy) : Metric::kBusy);
  } else if (rules.metric) {
    judged = judge_metric(pair, *rules.metric, rules, tail);
  } else {
    judged = weighs ? judge_with_loop(pair, rules, tail) : judge_by_device(pair, rules, tail);
  }
  judged.name = std::move(change.name);
  judged.flags.insert(judged.flags.begin(), change.flags.begin(), change.flags.end());
  judged.differences = std::move(change.differences);
  judged.kernels = std::move(change.kernels);
  if (!trusted) judged.verdict = Outcome::kInconclusive;
  if (after.device != DeviceKind::kGpu) judged.metric.reset();
  flag_cpu_drift(pair, judged);
  if (const auto why = judged.verdict == Outcome::kSlower ? results::why_slower(before, after) : std::nullopt)
    judged.flags.push_back(*why);
  change = std::move(judged);
}

// For a row that lacks a time on one side or both.
void compare_statuses(const Benchmark* before, const Benchmark& after, Change& change) {
  const bool had_time = before != nullptr && before->measured();
  if (after.failed()) {
    change.verdict = Outcome::kFailed;
    const std::string_view what = after.status == Status::kTimeout ? "timed out" : "failed";
    change.flags.push_back(
        {had_time ? "now_fails" : "no_earlier_time", wg::format("it {}{}", what, first_line(after.error))});
  } else if (after.measured()) {
    change.verdict = before != nullptr && before->failed() ? Outcome::kRecovered : Outcome::kAppeared;
  } else {
    change.verdict = had_time ? Outcome::kVanished : Outcome::kSkipped;
    if (had_time) change.flags.push_back({"now_skipped", "it was skipped" + first_line(after.error)});
  }
}

void add_differences(const Pair& pair, const Comparison& comparison, bool from_newest_run, Change& change) {
  const auto append = [&](const std::vector<Difference>& more) {
    change.differences.insert(change.differences.end(), more.begin(), more.end());
  };
  append(results::workload_differences(pair.before.benchmark.workload, pair.after.benchmark.workload));
  if (!change.differences.empty()) {
    std::vector<std::string_view> parts;
    parts.reserve(change.differences.size());
    for (const Difference& difference : change.differences) parts.emplace_back(difference.what);
    change.flags.push_back({"different_workload", "the workload differs: " + join(parts, ", ")});
  }
  // Modules ran through a plugin before rows said so.
  const auto runtime_of = [](const Benchmark& row) { return row.runtime.value_or("plugin"); };
  if (const std::string was = runtime_of(pair.before.benchmark), is = runtime_of(pair.after.benchmark); was != is) {
    change.flags.push_back({"different_runtime", "the runtime changed: " + arrow(was, is)});
    append({{"runtime", was, is}});
  }
  append(results::figure_differences(pair.before.benchmark, pair.after.benchmark));
  if (from_newest_run) return;
  change.flags.push_back({"older_baseline", "its last good result is from " + pair.before.run.started_at});
  for (const Difference& difference : results::machine_differences(pair.before.run.machine, pair.after.run.machine)) {
    if (std::ranges::count(comparison.differences, difference) == 0) append({difference});
  }
}

std::optional<double> median_of(const Benchmark* benchmark) {
  return benchmark != nullptr && benchmark->measured() ? std::optional(benchmark->time->median_ns) : std::nullopt;
}

Outcome overall(const std::vector<Change>& changes) {
  const auto any = [&](Outcome outcome) { return std::ranges::count(changes, outcome, &Change::verdict) > 0; };
  for (const Outcome outcome : {Outcome::kSlower, Outcome::kFailed, Outcome::kInconclusive}) {
    if (any(outcome)) return outcome;
  }
  // Nobody can tell whether what was not measured became slower.
  if (any(Outcome::kVanished)) return Outcome::kInconclusive;
  if (any(Outcome::kFaster)) return Outcome::kFaster;
  return any(Outcome::kSame) ? Outcome::kSame : Outcome::kInconclusive;
}

}  // namespace

Comparison compare(std::span<const Results> baseline, const Results& current, const Rules& rules,
                   const PastNoises& past) {
  Comparison comparison{.threshold = rules.threshold, .false_alarm_rate = rules.false_alarm_rate};
  if (!baseline.empty())
    comparison.differences = results::machine_differences(baseline.front().machine, current.machine);
  std::unordered_map<std::string_view, std::pair<const Benchmark*, const Results*>> unmatched;
  for (const Results& run : baseline) {
    for (const Benchmark& benchmark : run.benchmarks) unmatched.try_emplace(benchmark.name, &benchmark, &run);
  }
  const auto tests = std::ranges::count_if(current.benchmarks, [&](const Benchmark& benchmark) {
    const auto found = unmatched.find(benchmark.name);
    return benchmark.measured() && found != unmatched.end() && found->second.first->measured();
  });

  for (const Benchmark& after : current.benchmarks) {
    const auto [before, run] = unmatched[after.name];
    unmatched.erase(after.name);
    Change change{.name = after.name, .old_ns = median_of(before), .new_ns = median_of(&after)};
    if (change.old_ns && change.new_ns) {
      const auto known = past.find(after.name);
      const Pair pair{{*before, *run}, {after, current}, known == past.end() ? nullptr : &known->second};
      add_differences(pair, comparison, run == baseline.data(), change);
      // Bonferroni's correction holds however the rows are correlated, as drift makes them.
      compare_times(pair, rules, rules.false_alarm_rate / 2 / static_cast<double>(tests), change);
    } else {
      compare_statuses(before, after, change);
    }
    comparison.benchmarks.push_back(std::move(change));
  }
  for (const Results& run : baseline) {
    for (const Benchmark& gone : run.benchmarks) {
      if (unmatched.erase(gone.name) == 0 || gone.status == Status::kSkipped) continue;
      comparison.benchmarks.push_back({.name = gone.name, .verdict = Outcome::kVanished, .old_ns = median_of(&gone)});
    }
  }
  comparison.verdict = overall(comparison.benchmarks);
  return comparison;
}

}  // namespace wg::compare
