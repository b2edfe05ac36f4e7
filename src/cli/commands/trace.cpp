#include <unistd.h>

#include "analysis/spill_cost.hpp"
#include "analysis/spill_join.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "cli/commands/options.hpp"
#include "cli/commands/spill_costs_option.hpp"
#include "cli/commands/trace_output.hpp"
#include "logs/digester.hpp"
#include "record/recorder.hpp"
#include "record/save_recording.hpp"
#include "report/digest_view.hpp"
#include "trace/impossible_records.hpp"

namespace wg::cli {
namespace {

record::RecordOptions record_options(const Arguments& arguments) {
  const record::RecordOptions options{arguments.duration_ns("delay").value_or(0), arguments.duration_ns("duration"),
                                      !arguments.enabled("no-nvtx"), arguments.enabled("ops")};
  if (options.duration_ns == 0)
    throw Error("--duration must be more than zero", "Leave it out to record until the command ends.");
  return options;
}

void show_digest(const logs::Digest& digest, const report::DigestView& view, int stream) {
  const std::string text = report::digest_text(digest, view, Terminal::of(stream));
  if (!text.empty()) write_all(stream, "\n" + text);
}

int run_trace(const Arguments& arguments) {
  const TraceOutput output(arguments);
  const Path folder = *arguments.text("out");
  const std::optional<ExplainedKernels> explained = read_spill_costs_option(arguments);
  record::Recorder recorder(folder, record_options(arguments));
  process::Supervision supervision{.launch = {.arguments = arguments.child_command},
                                   .output_to_standard_error = output.is_for_programs()};
  recorder.attach(supervision.launch);
  logs::Digester digester(arguments.text("raw"));
  const process::Outcome outcome = digester.run(supervision);

  Timeline timeline;
  try {
    timeline = record::save_recording(recorder, folder);
    trace::set_aside_impossible(timeline);
  } catch (const Error&) {
    // The folded lines are gone, so their summary is owed even now.
    show_digest(digester.digest(), {.command = arguments.child_command}, STDERR_FILENO);
    throw;
  }
  const analysis::DeviceWork work = analysis::device_work(timeline);
  analysis::join_spills(digester.digest().spills, work);
  if (explained) analysis::add_spill_costs(digester.digest().spills, explained->kernels);

  if (!output.is_for_programs()) print("\n");
  output.show(timeline, digester.digest().spills);
  if (!outcome.status.ok()) print_note(wg::format("The command {}.", outcome.status.describe()));
  print_note(wg::format("The trace is in {}.", timeline.files.front()));
  show_digest(digester.digest(), {.command = arguments.child_command, .work = &work},
              output.is_for_programs() ? STDERR_FILENO : STDOUT_FILENO);
  return outcome.status.shell_code();
}

}  // namespace

Command trace_command() {
  return {.name = "trace",
          .summary = "Record any CUDA program, then show its statistics",
          .operands = "-- CMD",
          .runs_child = true,
          .options = with_trace_options(
              {{.name = "out", .value_name = "DIR", .help = "Write xspace.pb here", .default_value = "warpgauge-trace"},
               {.name = "delay",
                .value_name = "DURATION",
                .help = "Start recording this long after the command starts (default: 0s)"},
               {.name = "duration",
                .value_name = "DURATION",
                .help = "Stop recording after this long; the command runs on (default: until it ends)"},
               {.name = "ops", .help = "Record PyTorch's ops, with shapes and source lines; this slows the host"},
               kRawOption,
               kSpillCostsOption,
               {.name = "no-nvtx", .help = "Leave out NVTX ranges, which some programs are slow to produce"}}),
          .details =
              {"The command and its children run unmodified, and keep the terminal. With --json their output goes to "
               "standard error. They cannot use a profiler of their own meanwhile.",
               "Compiler warnings are folded as by 'warpgauge digest', and the summary says which of the kernels that "
               "spill really ran."},
          .statuses = "the command's, or 2 for an error of warpgauge's own",
          .examples = {"warpgauge trace --ops -- python train.py",
                       "warpgauge trace --delay 30s --duration 5s --html report.html -- ./server"},
          .run = run_trace};
}

}  // namespace wg::cli
