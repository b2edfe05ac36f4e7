#include "cli/commands/comparing.hpp"

#include "base/format.hpp"
#include "base/process.hpp"
#include "base/terminal.hpp"
#include "compare/modules.hpp"
#include "compare/sides.hpp"
#include "history/baseline.hpp"
#include "history/comparing.hpp"
#include "history/regressions.hpp"
#include "report/results_html.hpp"

namespace wg::cli {
namespace {

compare::Rules rules_of(const Arguments& arguments) {
  const compare::Rules rules{*arguments.percentage("threshold"), *arguments.percentage("false-alarms"),
                             arguments.percentage("noise"), arguments.choice<Metric>("metric")};
  if (!(rules.false_alarm_rate >= 1e-8 && rules.false_alarm_rate <= 0.5)) {
    throw Error("--false-alarms is out of range", "Give a percentage above 0 and up to 50, such as 1%.");
  }
  return rules;
}

std::optional<history::Store> history_to_use(const Arguments& arguments, bool is_needed, sqlite::Database::Open open) {
  if (!arguments.has("history") && !arguments.has("baseline-commit") && !is_needed) return std::nullopt;
  if (!arguments.has("history") && open == sqlite::Database::Open::kExisting && !is_file(history_path(arguments))) {
    throw Error(wg::format("OLD is not given, and there is no history at {}", history_path(arguments).string()),
                "Give OLD before NEW, name a history with --history FILE, or start one with 'warpgauge history add'.");
  }
  return std::make_optional<history::Store>(history_path(arguments), open, arguments.text("machine"));
}

}  // namespace

Path history_path(const Arguments& arguments) {
  return arguments.text("history").value_or(environment("WARPGAUGE_HISTORY").value_or("warpgauge-history.db"));
}

std::vector<Option> comparison_options(const std::vector<Option>& more) {
  std::vector<Option> options{
      kThresholdOption,
      {.name = "metric",
       .help = "The time of a GPU's row to go by; auto weighs a function's loop against the device's time",
       .default_value = "auto",
       .choices = {"auto", "busy", "span", "loop"}},
      {.name = "false-alarms",
       .value_name = "PERCENT",
       .help = "How often an unchanged suite may show any change",
       .default_value = "0.5%"},
      {.name = "noise",
       .value_name = "PERCENT",
       .help = "The standard deviation between runs, for traces or two cards (default: what the results show)"},
      {.name = "history",
       .value_name = "FILE",
       .help = "Take the noise from this history, and without OLD the baseline too",
       .holds = {Content::kHistory}},
      {.name = "baseline-commit",
       .value_name = "COMMIT",
       .help = "Compare with the history's results at this commit (default: its last good ones)"},
      kMachineOption};
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

Compared load_and_compare(const Arguments& arguments, results::Samples samples, bool needs_baseline,
                          sqlite::Database::Open open) {
  const compare::Rules rules = rules_of(arguments);
  const std::vector<std::string>& paths = arguments.operands;
  if (paths.size() == 2 && arguments.has("baseline-commit"))
    throw Error("--baseline-commit and OLD both name a baseline", "Give one of them.");
  compare::Sides sides = compare::load_sides(paths, samples);
  for (const std::string& warning : sides.warnings) print_warning(warning);
  if (sides.seem_swapped())
    print_note(wg::format("{} ran after {}. It is taken as OLD, since it stands first.", paths[0], paths[1]));

  Compared compared{.current = std::move(sides.current),
                    .store = history_to_use(arguments, !sides.old && needs_baseline, open)};
  auto& [current, comparison, store] = compared;
  const compare::ModuleSource new_modules = compare::modules_beside(paths.back());
  if (sides.old) {
    comparison = compare::compare({&*sides.old, 1}, current, rules,
                                  store ? history::noise_from(*store, current) : compare::PastNoises());
    comparison->old_name = paths.front();
    compare::add_module_diffs({&*sides.old, 1}, compare::modules_beside(paths.front()), current, new_modules,
                              *comparison);
  } else if (store) {
    const std::vector<Results> baseline = history::baseline_from(*store, current, arguments.text("baseline-commit"));
    if (!baseline.empty() || needs_baseline)
      comparison = history::compare_with_history(*store, baseline, current, rules);
    if (comparison && !arguments.has("baseline-commit"))
      history::keep_open_regressions(*store, baseline, current, rules, *comparison);
    if (comparison)
      compare::add_module_diffs(baseline, std::bind_front(&history::Store::module_of, &*store), current, new_modules,
                                *comparison);
  }
  if (comparison) comparison->new_name = paths.back();
  return compared;
}

std::string html_of(Compared& compared, double threshold) {
  const std::optional<Trends> trends =
      compared.store ? history::trends_for(*compared.store, compared.current, threshold) : std::nullopt;
  return report::results_html(compared.current, compared.comparison ? &*compared.comparison : nullptr,
                              trends ? &*trends : nullptr);
}

int exit_status_of(const Comparison& comparison) {
  if (comparison.verdict == Outcome::kSlower || comparison.verdict == Outcome::kFailed) return kExitFinding;
  return comparison.verdict == Outcome::kInconclusive ? kExitInconclusive : kExitOk;
}

}  // namespace wg::cli
