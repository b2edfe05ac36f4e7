#include "report/step_text.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"
#include "report/step_tables.hpp"

namespace wg::report {
namespace {

constexpr size_t kBudgetBarWidth = 30;
constexpr size_t kStripWidth = 100;
constexpr size_t kCollectivesShown = 5;

std::string repeated(std::string_view piece, double count) {
  std::string text;
  for (int64_t i = 0; i < std::llround(count); ++i) text += piece;
  return text;
}

Table budget_table(const StepStats& steps) {
  const double whole_ns = budget_total_ns(steps.budget);
  Table table{{{steps.count > 0 ? "In a step" : "In the trace", Align::kLeft, true},
               {"Time", kRight},
               {"Share", kRight},
               {""}}};
  table.drop_order = {""};
  for (const BudgetEntry& entry : steps.budget) {
    if (entry.time_ns == 0) continue;
    const double share = static_cast<double>(entry.time_ns) / whole_ns;
    table.rows.push_back({std::string(budget_title(entry.part)), format_duration(static_cast<double>(entry.time_ns)),
                          format_percent(share), repeated(is_idle(entry.part) ? "░" : "█", share * kBudgetBarWidth)});
  }
  return table;
}

std::string strip_line(const std::vector<double>& strip, const Terminal& terminal) {
  constexpr std::array<std::string_view, 5> kShades = {"·", "░", "▒", "▓", "█"};
  constexpr std::string_view kTitle = "Busy, start to end  ";
  const size_t width = std::min({kStripWidth, strip.size(), terminal.width - std::min(terminal.width, kTitle.size())});
  if (width == 0) return {};
  std::string line(kTitle);
  for (size_t i = 0; i < width; ++i) {
    const size_t from = i * strip.size() / width;
    const size_t to = (i + 1) * strip.size() / width;
    double sum = 0;
    for (size_t slice = from; slice < to; ++slice) sum += strip[slice];
    line += kShades[std::lround(sum / static_cast<double>(to - from) * (kShades.size() - 1))];
  }
  return line + "\n";
}

std::string ranks_text(const RankStats& ranks, size_t rows, const Terminal& terminal) {
  std::string text =
      paragraph(ranks.sentence, terminal, "") +
      to_terminal_with_top(collective_table(ranks, rows == SIZE_MAX ? rows : kCollectivesShown), terminal);
  return ranks.devices.size() < 2 ? text : text + "\n" + to_terminal_with_top(rank_table(ranks, rows), terminal);
}

}  // namespace

std::string findings_text(std::span<const Finding> findings, const Terminal& terminal) {
  constexpr std::string_view kUnder = "   ";
  std::string text;
  for (size_t i = 0; i < findings.size(); ++i) {
    const Finding& finding = findings[i];
    std::string title = wg::format("{}. {}", i + 1, finding.kind);
    if (finding.recoverable_ns)
      title += ": an estimated " + format_duration(static_cast<double>(*finding.recoverable_ns), 3) + " to win";
    text += terminal.paint(shorten(title, terminal.width), Style::kBold) + "\n";
    for (const auto& [name, fact] : finding_facts(findings, i))
      text += paragraph(wg::format("{}: {}", name, fact), terminal, kUnder);
  }
  return text;
}

std::string steps_text(const TraceStats& stats, size_t rows, const Terminal& terminal) {
  const StepStats& steps = *stats.steps;
  std::string text = paragraph(steps.sentence, terminal, "") + paragraph(describe_steps(stats), terminal, "") + "\n" +
                     to_terminal(budget_table(steps), terminal) + strip_line(steps.strip, terminal);
  if (stats.findings && !stats.findings->empty()) text += "\n" + findings_text(*stats.findings, terminal);
  if (stats.ranks) text += "\n" + ranks_text(*stats.ranks, rows, terminal);
  return text;
}

std::string steps_text(const StepPair& pair, size_t rows, const Terminal& terminal) {
  return paragraph(pair.sentence, terminal, "") + "\n" + to_terminal(budget_change_table(pair), terminal) + "\n" +
         to_terminal_with_top(op_change_table(pair, rows), terminal);
}

}  // namespace wg::report
