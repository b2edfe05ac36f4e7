#include "base/terminal.hpp"
#include "cli/comparing.hpp"
#include "history/baseline.hpp"
#include "model/comparison_json.hpp"
#include "report/comparison_text.hpp"

namespace wg::cli {
namespace {

void record(Compared& compared) {
  history::Addition addition{compared.current};
  for (Benchmark& benchmark : addition.results.benchmarks) {
    if (benchmark.time) benchmark.time->samples_ns = benchmark.time->sample_clocks_mhz = {};
  }
  addition.held = history::rows_to_hold(*compared.store, compared.current, *compared.comparison);
  compared.store->add({&addition, 1});
}

int run_compare(const Arguments& arguments) {
  const bool records = arguments.enabled("record");
  if (records && arguments.operands.size() == 2 && !arguments.has("history")) {
    throw Error("--record needs a history", "Add --history FILE.");
  }
  const size_t top = rows_to_show(arguments);
  Compared compared =
      load_and_compare(arguments, arguments.has("html") ? history::Samples::kKeep : history::Samples::kSkip, true,
                       records ? sqlite::Database::Open::kCreate : sqlite::Database::Open::kExisting);
  const Comparison& comparison = *compared.comparison;
  if (records) record(compared);

  bool printed = false;
  const auto write_if_asked = [&](std::string_view option, const auto& make) {
    const std::optional<std::string> path = arguments.text(option);
    if (path) write_output(*path, make());
    printed = printed || path == "-";
  };
  write_if_asked("markdown", [&] { return report::comparison_markdown(comparison, top); });
  write_if_asked("csv", [&] { return report::comparison_csv(comparison); });
  write_if_asked("html", [&] { return html_of(compared, comparison.threshold); });
  if (arguments.enabled("json")) {
    print(comparison_text(comparison));
  } else if (!printed) {
    print(report::comparison_terminal(comparison, top, Terminal::standard_output()));
  }
  return exit_status_of(comparison);
}

}  // namespace

Command compare_command() {
  return {
      .name = "compare",
      .summary = "Say which benchmarks became slower or faster, and what changed in them",
      .operands = "[OLD] NEW",
      .min_operands = 1,
      .max_operands = 2,
      .options = comparison_options({
          {.name = "record", .help = "Then add NEW to the history; rows that are slower do not become baselines"},
          {.name = "top",
           .value_name = "N",
           .help = "Kernels to show for a benchmark; 0 for all",
           .default_value = "8",
           .section = "Output"},
          kJsonOption,
          {.name = "markdown", .value_name = "FILE", .help = "Write Markdown for a pull request; - is standard output"},
          {.name = "csv", .value_name = "FILE", .help = "Write one row per benchmark"},
          {.name = "html", .value_name = "FILE", .help = "Write the report of NEW, with this comparison"},
      }),
      .details =
          "OLD and NEW are results files or their folders, or two traces. Without OLD, each benchmark is compared\n"
          "with its last good result in the history.\n\n"
          "Exit status: 0 nothing is slower; 1 a benchmark is slower or failed; 3 it cannot tell.\n",
      .run = run_compare};
}

}  // namespace wg::cli
