#include "base/terminal.hpp"
#include "cli/command.hpp"
#include "report/trace_json.hpp"
#include "report/trace_text.hpp"
#include "trace/read_trace.hpp"
#include "trace/summary.hpp"
#include "trace/xspace_writer.hpp"

namespace wg::cli {
namespace {

int run_stats(const Arguments& arguments) {
  const Timeline timeline = trace::read_trace(arguments.operands[0]);
  const TraceStats stats = trace::summarize(timeline);
  if (const auto path = arguments.text("xspace")) trace::write_xspace(timeline, *path);
  print(arguments.enabled("json") ? report::trace_json(stats)
                                  : report::trace_text(stats, 15, Terminal::standard_output()));
  for (const std::string& warning : stats.warnings) print_warning(warning);
  return kExitOk;
}

}  // namespace

Command stats_command() {
  return {.name = "stats",
          .summary = "Device and kernel statistics of a trace",
          .operands = "TRACE",
          .min_operands = 1,
          .max_operands = 1,
          .options = {kJsonOption, {.name = "xspace", .value_name = "FILE", .help = "Write the trace for XProf"}},
          .run = run_stats};
}

}  // namespace wg::cli
