#include "base/terminal.hpp"
#include "cli/commands/comparing.hpp"
#include "cli/commands/csv_output.hpp"
#include "history/comparing.hpp"
#include "model/comparison_json.hpp"
#include "report/comparison_text.hpp"

namespace wg::cli {
namespace {

int run_compare(const Arguments& arguments) {
  const bool records = arguments.enabled("record");
  if (records && arguments.operands.size() == 2 && !arguments.has("history")) {
    throw Error("--record needs a history", "Add --history FILE.");
  }
  const size_t top = rows_to_show(arguments);
  Compared compared =
      load_and_compare(arguments, arguments.has("html") ? results::Samples::kKeep : results::Samples::kSkip, true,
                       records ? sqlite::Database::Open::kCreate : sqlite::Database::Open::kExisting);
  const Comparison& comparison = *compared.comparison;
  if (records) history::record_compared(*compared.store, compared.current, arguments.operands.back(), comparison);

  const auto write_if_asked = [&](std::string_view option, const auto& make) {
    if (const auto path = arguments.text(option)) write_output(*path, make());
  };
  write_if_asked("markdown", [&] { return report::comparison_markdown(comparison, top); });
  if (const auto path = arguments.text("csv")) write_csv(*path, report::comparison_csv(comparison));
  write_if_asked("html", [&] { return html_of(compared, comparison.threshold); });
  if (arguments.enabled("json")) {
    print(comparison_text(comparison));
  } else if (!arguments.prints_a_file) {
    print(report::comparison_terminal(comparison, {top, true}, Terminal::standard_output()));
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
      .reads = {Content::kResults, Content::kTrace},
      .options = comparison_options({
          {.name = "record", .help = "Then add NEW to the history; rows that are slower do not become baselines"},
          {.name = "top",
           .value_name = "N",
           .help = "Instructions or kernels to show for a benchmark; 0 for all",
           .default_value = "8",
           .section = "Output"},
          kJsonOption,
          output_option("markdown", "Write the comparison as Markdown, for a pull request"),
          output_option("csv", "Write one row per benchmark as CSV"),
          output_option("html", "Write the report of NEW, with this comparison"),
      }),
      .details =
          {"OLD and NEW are results files or their folders, or two traces. Without OLD, each benchmark is compared "
           "with its last good result in the history.",
           "For an HLO module it also matches the optimised instructions, and ranks those that changed by their time."},
      .statuses = "0 if nothing is slower; 1 if a benchmark is slower or failed; 2 for an error; 3 if it cannot tell",
      .examples = {"warpgauge compare before after", "warpgauge compare results --history history.db --record"},
      .run = run_compare};
}

}  // namespace wg::cli
