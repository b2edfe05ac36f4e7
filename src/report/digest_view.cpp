#include "report/digest_view.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/process.hpp"
#include "base/units.hpp"
#include "logs/advice.hpp"
#include "report/function_labels.hpp"
#include "report/paragraph.hpp"
#include "report/spill_view.hpp"
#include "report/table.hpp"

namespace wg::report {
namespace {

constexpr size_t kLongestMessage = 400;
// A command that has run cannot be asked again, so warnings are cut late.
constexpr size_t kMostWarnings = 200;
constexpr size_t kMostKernels = 30;
constexpr size_t kMostResources = 10;
// From here on, make's percentage suggests that a build is nearly done.
constexpr int64_t kNearTheEndPercent = 75;

// Demangles the names in "Undefined reference to '_Z4gainf'".
std::string with_readable_names(std::string_view message) {
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(message, '\''))
    pieces.push_back(shorten(function_label(piece), kLongestMessage));
  return contains(message, "'_Z") ? join(pieces, "'") : std::string(message);
}

std::string place(const std::optional<std::string>& file, std::optional<int64_t> line) {
  return !file ? "" : line ? wg::format("{}:{}: ", *file, *line) : *file + ": ";
}

std::string describe(const logs::Diagnostic& diagnostic) {
  const bool compiler = diagnostic.tool == "host" || diagnostic.tool == "edg";
  const std::string where = (compiler ? "" : diagnostic.tool + ": ") + place(diagnostic.file, diagnostic.line);
  const std::string code =
      !diagnostic.code ? "" : wg::format(" [{}{}]", diagnostic.tool == "edg" ? "#" : "", *diagnostic.code);
  return printable(where + shorten(with_readable_names(diagnostic.message), kLongestMessage) + code);
}

std::string quoted_source(const logs::Diagnostic& diagnostic, size_t indentation, const Terminal& terminal) {
  if (diagnostic.source.empty()) return {};
  const std::string source =
      shorten(printable(diagnostic.source), std::max<size_t>(terminal.width, 60) - indentation - 2);
  return std::string(indentation, ' ') + terminal.paint("| " + source, Style::kDim) + "\n";
}

std::string warnings_text(const std::vector<logs::Diagnostic>& warnings, size_t most_rows, const Terminal& terminal) {
  if (warnings.empty()) return {};
  std::vector<const logs::Diagnostic*> sorted;
  int64_t total = 0;
  for (const logs::Diagnostic& warning : warnings) {
    sorted.push_back(&warning);
    total += warning.count;
  }
  std::ranges::stable_sort(sorted, std::greater(), &logs::Diagnostic::count);
  sorted.resize(std::min(sorted.size(), most_rows));
  std::string text =
      heading("Warnings", wg::format("{} distinct in {}", warnings.size(), plural(total, "message")), terminal);
  const size_t width = format_count(sorted.front()->count).size();
  for (const logs::Diagnostic* warning : sorted) {
    text += wg::format("{}{:>{}}x {}\n", kIndent, format_count(warning->count), width, describe(*warning));
    text += quoted_source(*warning, kIndent.size() + width + 2, terminal);
  }
  text += rows_left_out(warnings.size(), most_rows, "warning");
  const std::vector<std::string> switches = logs::silencing_switches(sorted);
  if (switches.empty()) return text;
  return text + paragraph("To silence one that is harmless: " + join(switches, "; ") + ".", terminal);
}

std::string notes_text(const std::vector<logs::PerformanceNote>& notes, size_t most_rows, const Terminal& terminal) {
  if (notes.empty()) return {};
  // Serialised wgmma costs most, so it comes first.
  std::map<std::tuple<bool, std::string, std::string>, std::vector<const logs::PerformanceNote*>> groups;
  for (const logs::PerformanceNote& note : notes) {
    groups[{!contains(note.message, "serialized"), note.code, std::string(logs::meaning_of(note))}].push_back(&note);
  }
  std::string text = heading("Performance notes", plural(groups.size(), "kind") + " from ptxas", terminal);
  for (const auto& [key, members] : groups) {
    text += paragraph(wg::format("{}: {}", members.front()->code, std::get<2>(key)), terminal);
    Table table{.columns = {{"", Align::kLeft, true}, {"", Align::kRight}}};
    for (size_t i = 0; i < std::min(members.size(), most_rows); ++i) {
      table.rows.push_back(
          {members[i]->function.value_or("(no function is named)"), format_count(members[i]->count) + "x"});
    }
    label_functions(table);
    text += to_terminal(table, terminal, "    ");
    text += rows_left_out(members.size(), most_rows, "function");
  }
  return text;
}

// What `ptxas -v` was asked for, since its lines were folded.
std::string resources_text(const std::vector<logs::Resources>& resources, size_t most_rows, const Terminal& terminal) {
  if (resources.empty()) return {};
  std::vector<const logs::Resources*> sorted;
  sorted.reserve(resources.size());
  for (const logs::Resources& kernel : resources) sorted.push_back(&kernel);
  std::ranges::stable_sort(sorted, std::greater(), &logs::Resources::registers);
  sorted.resize(std::min(sorted.size(), most_rows));
  Table table{.columns = {{"Kernel", Align::kLeft, true},
                          {"Architecture"},
                          {"Registers", Align::kRight},
                          {"Stack bytes", Align::kRight},
                          {"Shared bytes", Align::kRight}}};
  table.drop_order = {"Shared bytes", "Stack bytes", "Architecture"};
  for (const logs::Resources* kernel : sorted) {
    table.rows.push_back({kernel->function, kernel->architecture, std::to_string(kernel->registers),
                          kernel->stack_bytes ? std::to_string(*kernel->stack_bytes) : "unknown",
                          std::to_string(kernel->shared_memory_bytes)});
  }
  label_functions(table);
  return heading("Resources", plural(resources.size(), "compiled kernel") + ", most registers first", terminal) +
         to_terminal(table, terminal, kIndent) + rows_left_out(resources.size(), most_rows, "kernel");
}

std::string partial_text(const std::vector<logs::PartialBlock>& blocks, size_t most_rows, const Terminal& terminal) {
  if (blocks.empty()) return {};
  constexpr const char* kMissing[] = {"the function's name", "its spill figures", "its registers"};
  Table table{.columns = {{"Function", Align::kLeft, true}, {"Absent or unreadable"}}};
  for (size_t i = 0; i < std::min(blocks.size(), most_rows); ++i) {
    table.rows.push_back({blocks[i].function.value_or("(unknown)"), kMissing[static_cast<size_t>(blocks[i].missing)]});
  }
  label_functions(table);
  return heading("Read in part", plural(blocks.size(), "report") + " from ptxas, which may hide spills", terminal,
                 Style::kWarning) +
         to_terminal(table, terminal, kIndent) + rows_left_out(blocks.size(), most_rows, "function");
}

std::string limits_text(const logs::Digest& digest, const Terminal& terminal) {
  if (digest.unlisted_messages == 0 && (digest.unread_lines == 0 || digest.folded_lines == 0)) return {};
  std::vector<std::string> parts;
  if (digest.unlisted_messages > 0)
    parts.push_back(plural(digest.unlisted_messages, "message") + " that found the lists full");
  if (digest.unread_lines > 0) parts.push_back(plural(digest.unread_lines, "line") + " too long to read");
  return heading("Passed through unlisted", join(parts, ", "), terminal, Style::kWarning);
}

std::string log_findings_text(const std::vector<logs::Finding>& findings, size_t most_rows, const Terminal& terminal) {
  if (findings.empty()) return {};
  std::string text = heading("Check failed", plural(findings.size(), "finding"), terminal, Style::kBad);
  for (size_t i = 0; i < std::min(findings.size(), most_rows); ++i) {
    const logs::Finding& finding = findings[i];
    text += wg::format("{}- {}\n", kIndent,
                       printable(place(finding.file, finding.line) + shorten(finding.message, kLongestMessage)));
  }
  return text + rows_left_out(findings.size(), most_rows, "finding");
}

std::string first_error_text(const logs::Digest& digest, const Terminal& terminal) {
  const auto first = std::ranges::find_if(digest.errors, [](const logs::Diagnostic& error) {
    return logs::memory_cause(error.message) == logs::Kind::kOther;
  });
  const logs::Ending& ending = digest.ending;
  if (first != digest.errors.end()) {
    const std::string title =
        digest.error_count == 1 ? "Error" : wg::format("First of {} errors", format_count(digest.error_count));
    return heading(title, describe(*first), terminal, Style::kBad) + quoted_source(*first, kIndent.size(), terminal);
  }
  const bool explained = ending.oom_kill || !ending.allocation_failure.empty() || ending.cancelled || ending.succeeded;
  if (explained || ending.failure.empty()) return {};
  return heading("First failure", ending.failure, terminal, Style::kBad) +
         paragraph("No compiler reported an error; look at the lines around this one.", terminal);
}

std::string build_command(const std::vector<std::string>& command) {
  const std::string words = command.empty() ? "YOUR BUILD COMMAND" : printable(shell_quote(command));
  return wg::format("{0}{0}warpgauge build -- {1}\n", kIndent, words);
}

std::string memory_text(const logs::Ending& ending, const std::vector<std::string>& command, const Terminal& terminal) {
  const std::string remedy = "Run the build inside the memory there is:";
  if (ending.oom_kill && !ending.is_build) {
    return heading("A process was killed", ending.kill_evidence, terminal, Style::kBad) +
           paragraph(
               "The usual cause is that the host ran out of memory; 'dmesg' or the job's accounting can confirm it. "
               "If this was a build, run it inside the memory there is:",
               terminal) +
           build_command(command);
  }
  if (ending.oom_kill) {
    return heading("A compiler was killed, most likely for lack of memory", ending.kill_evidence, terminal,
                   Style::kBad) +
           paragraph("That happens when too many run at once, and is no error in the code. " + remedy, terminal) +
           build_command(command);
  }
  if (!ending.allocation_failure.empty()) {
    return heading("A compiler ran out of memory", ending.allocation_failure, terminal, Style::kBad) +
           paragraph("Check 'ulimit -v', since compilers map far more than they use. " + remedy, terminal) +
           build_command(command);
  }
  return {};
}

std::string stall_text(const logs::Digest& digest, const std::vector<std::string>& command, const Terminal& terminal) {
  const logs::Ending& ending = digest.ending;
  const int64_t percent = ending.unfinished_percent.value_or(0);
  const bool failed = digest.error_count > 0 || !ending.failure.empty();
  if (percent < kNearTheEndPercent || ending.succeeded || (failed && !ending.cancelled)) return {};
  return heading(ending.cancelled ? "The build was cancelled" : "The log ends",
                 wg::format("make had reached {}%", percent), terminal, Style::kWarning) +
         paragraph(
             wg::format(
                 "That {}% counts jobs started, not finished. With an unlimited -j every compiler starts at once, and "
                 "a machine short of memory then looks stuck. To stay inside its memory and see what is compiling:",
                 percent),
             terminal) +
         build_command(command);
}

}  // namespace

std::string digest_text(const logs::Digest& digest, const DigestView& view, const Terminal& terminal) {
  const auto rows = [&](size_t most) { return view.lists_all ? SIZE_MAX : most; };
  const std::string memory = memory_text(digest.ending, view.command, terminal);
  std::vector<std::string> sections = {
      resources_text(digest.resources, rows(kMostResources), terminal),
      warnings_text(digest.warnings, rows(kMostWarnings), terminal),
      notes_text(digest.performance_notes, rows(kMostKernels), terminal),
      view.work != nullptr ? local_memory_text(digest.spills, *view.work, terminal) : "",
      spills_text(digest.spills, terminal, rows(kMostKernels)) +
          (view.work != nullptr ? spill_trace_notes(digest.spills, *view.work, terminal) : ""),
      partial_text(digest.partial_blocks, rows(kMostKernels), terminal),
      limits_text(digest, terminal),
      log_findings_text(view.findings, rows(kMostWarnings), terminal),
      view.governed    ? ""
      : memory.empty() ? stall_text(digest, view.command, terminal)
                       : memory,
      first_error_text(digest, terminal)};
  std::erase(sections, "");
  return join(sections, "\n");
}

}  // namespace wg::report
