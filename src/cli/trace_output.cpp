#include "cli/trace_output.hpp"

#include "analysis/spread.hpp"
#include "analysis/trace_pair.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "report/trace_html.hpp"
#include "report/trace_json.hpp"
#include "report/trace_tables.hpp"
#include "report/trace_text.hpp"
#include "trace/groups.hpp"
#include "trace/perfetto_writer.hpp"
#include "trace/summary.hpp"
#include "trace/xspace_writer.hpp"

namespace wg::cli {
namespace {

trace::Filter filter_of(const Arguments& arguments) {
  trace::Filter filter{
      arguments.all("name"), arguments.all("range"), {}, arguments.duration_ns("from"), arguments.duration_ns("to")};
  for (const std::string& list : arguments.all("device")) {
    for (const std::string_view device : split(list, ',')) filter.devices.emplace_back(trim(device));
  }
  if (filter.to_ns && *filter.to_ns <= filter.from_ns.value_or(0)) {
    throw Error("--to must be later than --from",
                "Both count from the trace's first GPU activity, as in --from 2s --to 2.5s.");
  }
  return filter;
}

Grouping grouping_of(std::string_view word) {
  return word == "kernel" ? Grouping::kKernel : word == "op" || word == "hlo" ? Grouping::kOp : Grouping::kRange;
}

void write_or_print(const std::string& path, std::string_view text) {
  path == "-" ? print(text) : write_file(path, text);
}

}  // namespace

std::vector<Option> with_trace_options(std::vector<Option> own) {
  own.insert(
      own.end(),
      {{.name = "by",
        .value_name = "WHAT",
        .help = "Group kernels by name, by HLO or framework op, or by NVTX range",
        .default_value = "kernel",
        .choices = {"kernel", "op", "hlo", "range", "nvtx"},
        .alias = "group-by",
        .section = "Choosing"},
       {.name = "name",
        .value_name = "PATTERN",
        .help = "Only kernels and copies with this in their name; * and ? are wild",
        .alias = "filter"},
       {.name = "range", .value_name = "PATTERN", .help = "Only work launched inside such an NVTX range or annotation"},
       {.name = "device", .value_name = "LIST", .help = "Only these devices"},
       {.name = "from", .value_name = "TIME", .help = "Only work that starts this long after the first, or later"},
       {.name = "to", .value_name = "TIME", .help = "Only work that starts before this time"},
       {.name = "top",
        .value_name = "N",
        .help = "Rows in the table; 0 for all",
        .default_value = "15",
        .section = "Output"},
       {.name = "explain",
        .value_name = "N",
        .help = "Explain the spread of up to this many kernels",
        .default_value = "10"},
       kJsonOption,
       {.name = "format",
        .value_name = "FORMAT",
        .help = "What to print; nsys has the columns of cuda_gpu_kern_sum",
        .default_value = "table",
        .choices = {"table", "json", "csv", "nsys"}},
       {.name = "csv", .value_name = "FILE", .help = "Write every row as CSV, with nsys's columns under --format nsys"},
       {.name = "html", .value_name = "FILE", .help = "Write a report that needs no network"},
       {.name = "xspace", .value_name = "FILE", .help = "Write the trace as an XSpace, for XProf"},
       {.name = "perfetto", .value_name = "FILE", .help = "Write the trace as JSON that Perfetto opens"}});
  return own;
}

TraceOutput::TraceOutput(const Arguments& arguments)
    : arguments_(arguments),
      filter_(filter_of(arguments)),
      grouping_(grouping_of(*arguments.text("by"))),
      format_(arguments.enabled("json")                                  ? "json"
              : arguments.text("csv") == "-" && !arguments.has("format") ? "csv"
                                                                         : *arguments.text("format")),
      rows_(rows_to_show(arguments)),
      explained_(*arguments.integer("explain")) {
  if (arguments.enabled("json") && arguments.has("format") && arguments.text("format") != "json") {
    throw Error("--json and --format both say what to print", "Give one of them; --csv FILE writes a file beside it.");
  }
  for (const char* option : {"csv", "html", "xspace", "perfetto"}) {
    const bool prints_csv = option == std::string_view("csv") && (format_ == "csv" || format_ == "nsys");
    if (arguments.text(option) == "-" && !prints_csv)
      throw Error(wg::format("--{} cannot go to standard output here", option), "Give a file.");
  }
}

bool TraceOutput::needs_all_ranges() const {
  return grouping_ != Grouping::kKernel || !filter_.ranges.empty() || arguments_.has("xspace") ||
         arguments_.has("perfetto");
}

TraceStats TraceOutput::analyse(const Timeline& whole, const Timeline& part) const {
  TraceStats stats = trace::summarize(part, grouping_, whole.first_start_ns());
  analysis::explain_spreads(whole, filter_, explained_, stats);
  return stats;
}

void TraceOutput::show(const Timeline& timeline, std::optional<std::vector<Spill>> spills) const {
  const std::optional<Timeline> filtered = trace::filtered(timeline, filter_);
  const Timeline& part = filtered ? *filtered : timeline;
  TraceStats stats = analyse(timeline, part);
  stats.spills = std::move(spills);
  if (const auto path = arguments_.text("xspace")) trace::write_xspace(part, *path);
  if (const auto path = arguments_.text("perfetto")) trace::write_perfetto(part, *path);
  if (const auto path = arguments_.text("html")) write_file(*path, report::trace_html(stats));

  // As nsys does, its table pools the autotuner's launches with the rest.
  const auto rows = [&] {
    return format_ == "nsys" ? report::nsys_table(trace::group_stats(part, {}))
                             : report::group_csv_table(report::main_groups(stats));
  };
  const std::optional<std::string> csv =
      format_ == "csv" ? arguments_.text("csv").value_or("-") : arguments_.text("csv");
  if (csv) write_or_print(*csv, report::to_csv(rows()));
  if (format_ == "csv" && csv != "-") print(report::to_csv(rows()));
  if (format_ == "json") print(report::trace_json(stats));
  if (format_ == "table") print(report::trace_text(stats, rows_, Terminal::standard_output()));
  if (format_ == "nsys" && csv != "-") {
    Terminal terminal = Terminal::standard_output();
    if (!terminal.interactive) terminal.width = SIZE_MAX;
    print(report::to_terminal(rows(), terminal));
  }
  for (const std::string& warning : stats.warnings) print_warning(warning);
}

void TraceOutput::show_pair(const Timeline& first, const Timeline& second) const {
  if (format_ == "nsys" || arguments_.has("xspace") || arguments_.has("perfetto")) {
    throw Error("--format nsys, --xspace and --perfetto take one trace, and two are compared",
                "Add --merge if the files belong to one job.");
  }
  const auto stats_of = [&](const Timeline& timeline) {
    const std::optional<Timeline> filtered = trace::filtered(timeline, filter_);
    return analyse(timeline, filtered ? *filtered : timeline);
  };
  const TracePair pair = analysis::pair_traces(stats_of(first), stats_of(second));
  if (const auto path = arguments_.text("html")) write_file(*path, report::trace_html(pair));
  if (const auto path = arguments_.text("csv"); path && path != "-")
    write_file(*path, report::to_csv(report::pair_csv_table(pair)));
  print(format_ == "json"  ? report::trace_json(pair)
        : format_ == "csv" ? report::to_csv(report::pair_csv_table(pair))
                           : report::trace_text(pair, rows_, Terminal::standard_output()));
  for (const TraceStats& stats : pair.traces) {
    for (const std::string& warning : stats.warnings) print_warning(warning);
  }
}

}  // namespace wg::cli
