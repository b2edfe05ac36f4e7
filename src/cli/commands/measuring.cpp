#include "cli/commands/measuring.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/commands/options.hpp"
#include "measure/card_profile.hpp"
#include "measure/plan.hpp"
#include "model/result_json.hpp"
#include "model/versioned_json.hpp"
#include "report/results_html.hpp"
#include "report/run_text.hpp"
#include "report/table.hpp"
#include "results/output_folder.hpp"

namespace wg::cli {
namespace {

int exit_status(const runner::RunOutcome& outcome, bool require_trusted) {
  if (outcome.interrupted_by != 0) return 128 + outcome.interrupted_by;
  if (outcome.failed()) return kExitFinding;
  return require_trusted && !outcome.all_trusted() ? kExitInconclusive : kExitOk;
}

// The default of a limit, which depends on what is timed.
template <typename Show>
std::string with_defaults(std::string_view help, const Show& show) {
  using enum measure::Subject;
  const auto of = [&](measure::Subject subject, Mode mode) {
    return show(measure::make_plan(subject, mode, Cache::kWarm, {}, {}).policy);
  };
  return wg::format("{} (default: {} for a kernel, {} for a module on a GPU, {} when sustained, {} on a CPU)", help,
                    of(kKernel, Mode::kBurst), of(kGpuModule, Mode::kBurst), of(kKernel, Mode::kSustained),
                    of(kCpuModule, Mode::kBurst));
}

}  // namespace

std::vector<Option> with_measuring_options(std::vector<Option> own) {
  static const std::string kPrecisionHelp =
      with_defaults("Stop sampling when the median is known this well",
                    [](const measure::SamplingPolicy& policy) { return wg::format("{:g}%", 100 * policy.precision); });
  static const std::string kMaxTimeHelp = with_defaults(
      "Stop sampling a benchmark after this long",
      [](const measure::SamplingPolicy& policy) { return wg::format("{:g}s", policy.max_time_ns / 1e9); });
  const std::vector<Option> shared = {
      {.name = "mode",
       .help = "Rest the GPU between samples, or run it back to back at its power limit (default: burst)",
       .choices = {"burst", "sustained", "both"},
       .section = "Measuring"},
      {.name = "cache",
       .help = "L2 at the start of each execution (default: cold for a burst of a kernel or GEMM, or else warm)",
       .choices = {"cold", "warm"}},
      {"processes", "N", "Repeat in N fresh processes, and take the interval from their medians (default: 1)"},
      {"precision", "PERCENT", kPrecisionHelp},
      {"max-time", "DURATION", kMaxTimeHelp},
      {.name = "iterations",
       .value_name = "N",
       .help = "Time exactly N executions (default: as many as --precision needs)",
       .alias = "profiling-iterations"},
      {"warmup-iterations", "N", "Warm up with exactly N executions (default: until the device has settled)"},
      {"race", "",
       "In a sweep of kernels, GEMMs or functions, time in full only the candidates that may be the fastest"},
      {"timeout", "DURATION", "Give up on a benchmark after this long (default: 10m)"},
      {"seed", "N", "Seed for the inputs (default: the same in every run)"},
      {"explain", "", "After timing, say what bounds each kernel that matters, and what would win most"},
      {"require-trusted", "", "Exit with status 3 unless every verdict is 'trusted'"},
      {.name = "out",
       .value_name = "DIR",
       .help = "Write results.json, report.html and a folder per benchmark here",
       .section = "Output"},
      kJsonOption,
      {"list", "", "Print the benchmarks' names and run nothing"},
  };
  for (const Option& option : shared) {
    if (std::ranges::count(own, option.name, &Option::name) == 0) own.push_back(option);
  }
  return own;
}

suite::Settings read_measuring_options(const Arguments& arguments) {
  suite::Settings settings{.cache = arguments.choice<Cache>("cache"),
                           .processes = arguments.integer("processes", 1, suite::kMaxProcesses),
                           .timeout_ns = arguments.duration_ns("timeout"),
                           .seed = arguments.integer("seed"),
                           .limits = {arguments.duration_ns("max-time"), arguments.percentage("precision"),
                                      arguments.integer("iterations", 0, suite::kMaxIterations),
                                      arguments.integer("warmup-iterations", 0, suite::kMaxIterations)}};
  if (arguments.has("race")) settings.limits.race = arguments.enabled("race");
  if (arguments.has("explain")) settings.explain = arguments.enabled("explain");
  if (settings.timeout_ns == 0)
    throw Error("--timeout must be more than zero", "To wait longer than the default, give more, such as 12h.");
  // As for the CUTLASS profiler, 0 leaves the count to us.
  if (settings.limits.iterations == 0) settings.limits.iterations.reset();
  return settings;
}

int list_jobs(const std::vector<suite::Job>& jobs, const Arguments& arguments) {
  Json listing = versioned_object();
  Json& rows = listing["benchmarks"] = Json::array();
  report::Table table{{{}, {}, {}}};
  for (const suite::Job& job : jobs) {
    for (const suite::Case& item : job.cases) {
      rows.push_back({{"name", item.name}, {"kind", job.kind}, {"tags", job.tags}});
      if (item.error && item.status_on_error == Status::kFailed)
        print_warning(wg::format("{} will fail: {}", printable(item.name), *item.error));
      table.rows.push_back({item.name, job.kind, join(job.tags, ", ")});
    }
  }
  print(arguments.enabled("json") ? json_text(listing) : to_terminal(table, Terminal::standard_output()));
  return kExitOk;
}

int present(const runner::RunOutcome& outcome, const Arguments& arguments) {
  const Results& results = outcome.results;
  const std::optional<Path> out = arguments.text("out");
  if (out) write_file(*out / results::kReportFileName, report::results_html(results));
  if (arguments.enabled("json")) {
    print(results_text(results));
  } else if (!arguments.prints_a_file) {
    const Terminal terminal = Terminal::standard_output();
    print(report::run_text(results, terminal));
    if (arguments.enabled("launches")) print(report::launches_text(results, terminal));
  }
  for (const std::string& failure : outcome.hidden_failures) print_error(failure);
  if (outcome.interrupted_by != 0) print_warning("interrupted; the rows that had finished are kept");
  if (out) print_note(wg::format("Results are in {}.", out->string()));
  return exit_status(outcome, arguments.enabled("require-trusted"));
}

}  // namespace wg::cli
