#include "cli/commands/against.hpp"

#include "base/format.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/commands/comparing.hpp"
#include "cli/commands/sharding.hpp"
#include "compare/modules.hpp"
#include "model/comparison_json.hpp"
#include "report/comparison_text.hpp"
#include "report/results_html.hpp"
#include "results/output_folder.hpp"
#include "runner/baseline.hpp"

namespace wg::cli {
namespace {

void check_combination(const Arguments& arguments) {
  for (const Option& option : sharding_options()) {
    if (!arguments.has(option.name)) continue;
    throw Error(wg::format("--against does not go with --{}", option.name),
                "Both variants must take turns on one card. Divide the suite with --filter instead.");
  }
}

void check_baseline(const runner::Baseline& baseline, const suite::Settings& settings, const Arguments& arguments) {
  for (const std::string& file : baseline.files) {
    if (file == "-" || contents::content_of(file) != Content::kResults) continue;
    throw Error(wg::format("{} holds results, and --against runs its baseline anew", file),
                "Give the module, suite or plugin that was timed, or use 'warpgauge compare'.");
  }
  // XLA adds such lists up, so an empty one takes nothing back.
  const auto does_nothing = [](const std::string& flag) { return flag == "--xla_disable_hlo_passes="; };
  const bool has_same_work =
      baseline.files.empty() || std::ranges::equal(baseline.files, arguments.operands, is_same_file);
  const bool has_same_compiler =
      !baseline.plugin && !baseline.drops_flags && std::ranges::all_of(baseline.flags, does_nothing);
  if (has_same_work && has_same_compiler && !settings.xla_flags.empty())
    print_warning("both sides are the same, since the baseline gets your XLA flags too; --against '' drops them");
}

// A comparison shows no row's notes, and one may say why both sides took as long. Each is printed once.
void print_notes(const Results& before, const Results& after) {
  std::vector<std::pair<std::string_view, std::vector<std::string>>> notes;
  for (const Results* side : {&after, &before}) {
    for (const Benchmark& row : side->benchmarks) {
      for (const std::string& note : row.notes) {
        const auto known = std::ranges::find(notes, note, [](const auto& entry) { return entry.first; });
        std::vector<std::string>& rows =
            known == notes.end() ? notes.emplace_back(note, std::vector<std::string>()).second : known->second;
        if (std::ranges::count(rows, row.name) == 0)
          rows.push_back(side == &after ? row.name : "the baseline of " + row.name);
      }
    }
  }
  for (const auto& [note, rows] : notes) {
    print_note(wg::format("Note on {}{}: {}.", printable(rows[0]),
                          rows.size() > 1 ? wg::format(" and {} more", rows.size() - 1) : "", note));
  }
}

}  // namespace

std::vector<Option> against_options() {
  return {
      {.name = "against",
       .value_name = "BASELINE",
       .help = "Compare with another module, suite, plugin or XLA flag, taking turns on one card in 8 processes "
               "each unless --processes is given; '' drops the command line's XLA flags; may repeat",
       .section = "Comparing"},
      kThresholdOption,
      {"variants", "FLAGS",
       "Rank each module under this set of XLA flags among the others given, taking turns in 5 processes each unless "
       "--processes is given; NAME=FLAGS names it, and '' has no flags; may repeat"}};
}

int run_against(runner::Variant after, const suite::Settings& settings, const Arguments& arguments) {
  check_combination(arguments);
  const runner::Baseline baseline = runner::parse_baseline(arguments.all("against"));
  check_baseline(baseline, settings, arguments);
  const compare::Rules rules{.threshold = *arguments.percentage("threshold")};
  const runner::RunOptions options = after.options;
  const TemporaryFolder scratch;
  // Comparing instructions takes the files that a run keeps.
  if (!options.out && std::ranges::count(after.jobs, "hlo", &suite::Job::kind) > 0)
    after.options.out = scratch.path() / "out";
  const Path new_folder = after.options.out.value_or(Path());
  runner::Variant before =
      runner::pair_with_baseline(after, baseline, settings, arguments.all("filter"), scratch.path());
  const Path old_folder = before.options.out.value_or(Path());
  const auto [old_run, new_run] = runner::run_interleaved(std::move(before), std::move(after));
  Comparison comparison = compare::compare({&old_run.results, 1}, new_run.results, rules);
  compare::add_module_diffs({&old_run.results, 1}, compare::modules_beside(old_folder), new_run.results,
                            compare::modules_beside(new_folder), comparison);
  comparison.old_name = trim(join(arguments.all("against"), " "));
  if (baseline.drops_flags) {
    comparison.old_name =
        (comparison.old_name.empty() ? "" : comparison.old_name + ", ") + "without " + join(settings.xla_flags, " ");
  }
  comparison.new_name = join(arguments.operands, " ");
  if (options.out) {
    write_file(*options.out / "comparison.json", comparison_text(comparison));
    write_file(*options.out / results::kReportFileName, report::results_html(new_run.results, &comparison));
  }
  print(arguments.enabled("json")
            ? comparison_text(comparison)
            : report::comparison_terminal(comparison, {report::kTopKernels}, Terminal::standard_output()));
  print_notes(old_run.results, new_run.results);
  bool baseline_failed = false;
  for (const Benchmark& row : old_run.results.benchmarks) {
    if (row.failed()) print_error(wg::format("the baseline of {} failed: {}", row.name, row.error.value_or("")));
    baseline_failed = baseline_failed || row.failed();
  }
  if (options.out) print_note(wg::format("Results are in {}.", options.out->string()));
  if (new_run.interrupted_by != 0) return 128 + new_run.interrupted_by;
  const int status = baseline_failed ? kExitFinding : exit_status_of(comparison);
  const bool lacks_trust = arguments.enabled("require-trusted") && !(old_run.all_trusted() && new_run.all_trusted());
  return status == kExitOk && lacks_trust ? kExitInconclusive : status;
}

}  // namespace wg::cli
