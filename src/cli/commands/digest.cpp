#include <unistd.h>

#include <csignal>

#include "analysis/spill_cost.hpp"
#include "analysis/spill_join.hpp"
#include "base/error.hpp"
#include "base/workflow_commands.hpp"
#include "cli/commands/options.hpp"
#include "cli/commands/spill_costs_option.hpp"
#include "logs/digest_json.hpp"
#include "logs/digester.hpp"
#include "report/digest_view.hpp"

namespace wg::cli {
namespace {

struct Reading {
  int status = kExitOk;
  // Where the summary goes. A command's standard output is its own, and may be data.
  int summary_stream = STDOUT_FILENO;
  // The log went there too.
  bool follows_log = false;
};

Path log_path(const Arguments& arguments) { return arguments.operands.empty() ? "-" : arguments.operands[0]; }

void check_usage(const Arguments& arguments) {
  const bool runs_command = !arguments.child_command.empty();
  if (runs_command && !arguments.operands.empty()) {
    throw Error("digest reads a log or runs a command, not both",
                "Use 'warpgauge digest LOG' or 'warpgauge digest -- CMD'.");
  }
  if (!runs_command && arguments.operands.empty() && isatty(STDIN_FILENO) != 0) {
    throw Error("digest needs a log",
                "Use 'warpgauge digest LOG', 'warpgauge digest -- CMD' or 'CMD 2>&1 | warpgauge digest'.");
  }
}

Reading read_messages(const Arguments& arguments, logs::Digester& digester) {
  const bool json = arguments.enabled("json");
  if (!arguments.child_command.empty()) {
    const process::Outcome outcome =
        digester.run({.launch = {.arguments = arguments.child_command}, .output_to_standard_error = json});
    return {outcome.status.shell_code(), STDERR_FILENO, true};
  }
  // With --json a file can be read again, but what a pipe says would be lost.
  const Path log = log_path(arguments);
  const bool hidden = arguments.enabled("summary") || (json && is_file(log == "-" ? "/dev/stdin" : log));
  const int destination = hidden ? -1 : json ? STDERR_FILENO : STDOUT_FILENO;
  const int signal = digester.read(log, destination);
  return {ExitStatus{.signal = signal}.shell_code(), json ? STDERR_FILENO : STDOUT_FILENO, !hidden};
}

std::optional<analysis::DeviceWork> read_device_work(const Arguments& arguments) {
  if (!arguments.has("trace")) return std::nullopt;
  return analysis::device_work(read_trace_option(arguments));
}

// The command may write the trace itself. If it did not, its output is gone, so the summary must still come.
std::optional<analysis::DeviceWork> read_device_work_after_command(const Arguments& arguments, Reading& reading) {
  try {
    return read_device_work(arguments);
  } catch (const Error& error) {
    print_error(error.describe());
    if (reading.status == kExitOk) reading.status = kExitError;
    return std::nullopt;
  }
}

std::string summary_text(const Arguments& arguments, const logs::Digest& digest, const report::DigestView& view,
                         int stream) {
  std::string text;
  if (arguments.enabled("github")) {
    const std::string workspace = environment("GITHUB_WORKSPACE").value_or(std::filesystem::current_path().string());
    text = report::digest_annotations(digest, view.findings, arguments.has("baseline"), workspace);
  }
  if (arguments.enabled("json")) return text;
  Terminal terminal = Terminal::of(stream);
  if (arguments.enabled("all")) terminal.width = SIZE_MAX;
  text += escape_workflow_commands(report::digest_text(digest, view, terminal));
  if (text.empty() && (!arguments.operands.empty() || (arguments.enabled("summary") && view.command.empty()))) {
    print_note("The log holds no compiler warnings, spills or errors.");
  }
  return text;
}

int run_digest(const Arguments& arguments) {
  check_usage(arguments);
  const bool runs_command = !arguments.child_command.empty();
  logs::Limits limits{.max_spill_bytes = arguments.size_bytes("max-spill")};
  if (const auto baseline = arguments.text("baseline")) limits.baseline = logs::read_baseline(*baseline);
  std::optional<analysis::DeviceWork> work = runs_command ? std::nullopt : read_device_work(arguments);
  const std::optional<ExplainedKernels> explained = read_spill_costs_option(arguments);

  logs::Digester digester(arguments.text("raw"));
  Reading reading = read_messages(arguments, digester);
  if (reading.status == 128 + SIGPIPE && !runs_command) return reading.status;
  if (runs_command) work = read_device_work_after_command(arguments, reading);
  logs::Digest& digest = digester.digest();
  if (!work && !arguments.has("trace") && explained) work = analysis::device_work(explained->timed);
  if (work) analysis::join_spills(digest.spills, *work);
  if (explained) analysis::add_spill_costs(digest.spills, explained->kernels);

  report::DigestView view{.command = arguments.child_command,
                          .work = work ? &*work : nullptr,
                          .findings = logs::check_limits(digest, limits)};
  view.lists_all = arguments.enabled("all");
  std::string text = summary_text(arguments, digest, view, reading.summary_stream);
  if (!text.empty() && reading.follows_log) text.insert(0, digester.separator());
  if (reading.summary_stream == STDOUT_FILENO) {
    print_verbatim(text);
  } else {
    write_all(STDERR_FILENO, text);
  }
  if (arguments.enabled("json")) print(logs::digest_json_text(digest, view.findings));
  return reading.status != kExitOk ? reading.status : view.findings.empty() ? kExitOk : kExitFinding;
}

}  // namespace

Command digest_command() {
  return {
      .name = "digest",
      .summary = "Fold compiler noise, and tell whether a register spill matters",
      .operands = "[LOG | -- CMD]",
      .max_operands = 1,
      .reads = {Content::kLog},
      .runs_child = true,
      .options = {trace_option("A trace of the program, to tell which spilling kernels ran"),
                  kSpillCostsOption,
                  {.name = "json", .help = "Print one JSON object instead of the summary", .section = "Output"},
                  {"summary", "", "Print only the summary of a log or pipe, not its other lines"},
                  kRawOption,
                  kAllOption,
                  in_section("For CI", {"github", "", "Also print annotations for GitHub Actions"}),
                  {"max-spill", "SIZE",
                   "Exit with status 1 if a kernel's spill stores or loads exceed this (default: no limit)"},
                  {.name = "baseline",
                   .value_name = "FILE",
                   .help = "Exit with status 1 for new warnings or grown spills; takes an earlier --json or log",
                   .use = Use::kInput,
                   .holds = {Content::kLog}}},
      .details =
          {"Without LOG or CMD it reads standard input. Warnings, spills and the lines of ptxas -v are folded into a "
           "summary; errors and everything else pass through unchanged. With CMD, the summary goes to standard error."},
      .statuses =
          "the command's, unless that is 0; then 1 if --max-spill or --baseline finds something, or 2 for an error",
      .examples = {"warpgauge digest -- python train.py", "warpgauge digest train.log --trace logdir",
                   "make -j 2>&1 | warpgauge digest --raw build.log",
                   "warpgauge digest --github --baseline main.json -- ninja -C build"},
      .run = run_digest,
  };
}

}  // namespace wg::cli
