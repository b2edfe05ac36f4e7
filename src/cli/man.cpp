#include "base/format.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/commands.hpp"

namespace wg::cli {
namespace {

constexpr std::string_view kManualStart = R"(.nh
.ad l
.SH NAME
warpgauge \- build, time and explain GPU kernels
.SH SYNOPSIS
.B warpgauge
.I COMMAND
[options]
.SH DESCRIPTION
Results go to standard output; progress and messages go to standard error.
An option's value follows it, after a space or an equals sign.
.SH COMMANDS
)";

constexpr std::string_view kManualEnd = R"(.SH EXIT STATUS
.TP
.B 0
Fine.
.TP
.B 1
A finding: a benchmark failed, or there is a regression.
.TP
.B 2
Bad usage, bad input or a missing prerequisite.
.TP
.B 3
Inconclusive.
.PP
A command that runs another returns its status, or 128 plus the signal that killed it.
)";

// Text that roff shows as it is, wherever it stands on a line.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    const size_t special = std::string_view("\\-'\"`~^").find(c);
    constexpr std::string_view kEscapes[] = {"\\e", "\\-", "\\(aq", "\\(dq", "\\(ga", "\\(ti", "\\(ha"};
    escaped += special == std::string_view::npos ? std::string_view(&c, 1) : kEscapes[special];
    if (c == '\n') escaped += "\\&";
  }
  return escaped;
}

std::string manual_section(const Command& command) {
  std::string text = wg::format(".SS {}\n{}.\n", roff(usage_line(command)), roff(command.summary));
  for (const Option& option : command.options) {
    if (!option.section.empty()) text += wg::format(".PP\n{}:\n", roff(option.section));
    text += wg::format(".TP\n\\fB\\-\\-{}\\fR \\fI{}\\fR\n{}\n", roff(option.name), roff(option.value_name),
                       roff(describe_option(option)));
  }
  if (!command.details.empty()) text += wg::format(".PP\n.nf\n{}\n.fi\n", roff(trim(command.details)));
  return text;
}

int print_manual(const Arguments& /*unused*/) {
  std::string page = wg::format(".TH WARPGAUGE 1 \"\" \"warpgauge {}\"\n{}", version(), kManualStart);
  for (const Command& command : listed_commands()) page += manual_section(command);
  print(page.append(kManualEnd));
  return kExitOk;
}

}  // namespace

Command man_command() {
  return {.name = "man",
          .summary = "Print the manual page, as roff",
          .details = "Example:\n  warpgauge man | man -l -",
          .run = print_manual};
}

}  // namespace wg::cli
