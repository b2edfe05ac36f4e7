#include "report/trace_text.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/plot_points.hpp"
#include "report/op_view.hpp"
#include "report/paragraph.hpp"
#include "report/step_tables.hpp"
#include "report/step_text.hpp"
#include "report/trace_tables.hpp"

namespace wg::report {
namespace {

constexpr size_t kGapsShown = 3;
constexpr size_t kTransfersShown = 5;
constexpr size_t kSpreadsShown = 5;
constexpr size_t kPlotWidth = 60;
// A plot's title, and the values after it.
constexpr size_t kPlotMargins = 36;

std::string title_line(std::string_view text, const Terminal& terminal) {
  return terminal.paint(shorten(printable(text), terminal.width), Style::kBold) + "\n";
}

// One line of bars, then the values of the lowest and the highest bar.
template <typename Format>
std::string plot(std::string_view title, const std::vector<double>& series, SpreadCause cause, const Terminal& terminal,
                 const Format& format_value) {
  constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const size_t width = std::clamp(terminal.width, kPlotMargins + 10, kPlotMargins + kPlotWidth) - kPlotMargins;
  const std::vector<double> points = plot_points(series.size(), width, cause, [&](size_t i) { return series[i]; });
  if (points.size() < 2) return {};
  const auto [low, high] = std::ranges::minmax(points);
  std::string bars;
  for (const double point : points)
    bars += kBars[high > low ? static_cast<size_t>((point - low) / (high - low) * 7.999) : 0];
  return wg::format("  {:<9}{}  {} to {}\n", title, bars, format_value(low), format_value(high));
}

std::string spread_text(const GroupStats& group, bool with_sentence, const Terminal& terminal) {
  const Spread& spread = *group.spread;
  std::string text = "\n" + title_line(group.short_name, terminal);
  if (group.origin) text += paragraph(describe_origin(*group.origin), terminal);
  if (with_sentence) text += paragraph(spread.sentence, terminal);
  if (!spread.shares.empty()) text += paragraph("Variance: " + describe_shares(spread) + ".", terminal);
  text += plot("In order", spread.series_ns, spread.cause, terminal, [](double ns) { return format_duration(ns); });
  const std::vector<double>& clocks = spread.series_clock_mhz;
  if (std::ranges::adjacent_find(clocks, std::not_equal_to()) == clocks.end()) return text;
  text +=
      plot("Clock", clocks, SpreadCause::kClock, terminal, [](double mhz) { return wg::format("{:.0f} MHz", mhz); });
  return text;
}

// For a trace that is not a model's, whose steps would come first. A filter may have left most kernels out.
std::string longest_sentence(const TraceStats& stats, const GroupStats& longest) {
  double total_ns = 0;
  for (const GroupStats& group : main_groups(stats)) total_ns += static_cast<double>(group.total_ns);
  const std::string share = format_percent(static_cast<double>(longest.total_ns) / total_ns);
  return wg::format("Of the {} of kernels counted here, {}.{}", format_duration(total_ns),
                    longest.name.empty() ? wg::format("{} is in no {}", share, name_of(stats.grouped_by))
                                         : wg::format("{} takes {}", shorten(longest.short_name, 100), share),
                    longest.spread ? " " + longest.spread->sentence : "");
}

// The sentence on `told` stands further up.
std::string explanations(std::span<const GroupStats> groups, bool is_model, const Terminal& terminal,
                         const GroupStats* told = nullptr) {
  std::string text;
  std::vector<std::string> advice;
  size_t shown = 0;
  for (const GroupStats& group : groups) {
    if (group.spread && is_worth_telling(*group.spread, is_model) && shown++ < kSpreadsShown) {
      text += spread_text(group, &group != told, terminal);
      const auto& own = group.spread->advice;
      if (own && std::ranges::find(advice, *own) == advice.end()) advice.push_back(*own);
    } else if (group.origin && group.origin->note) {
      text += "\n" + title_line(group.short_name, terminal) + paragraph(describe_origin(*group.origin), terminal);
    }
  }
  for (const std::string& each : advice) text += "\n" + paragraph(each, terminal, "");
  return text;
}

}  // namespace

std::string trace_text(const TraceStats& stats, size_t rows, const Terminal& terminal) {
  const bool is_model = is_of_a_model(stats);
  const std::string steps = stats.steps ? steps_text(stats, rows, terminal) : "";
  const std::string ops = stats.ops ? "\n" + ops_text(*stats.ops, rows, terminal) : "";
  std::string text = is_model ? steps + ops + "\n" : "";
  const std::span<const GroupStats> groups = main_groups(stats);
  const bool has_longest = !is_model && !stats.devices.empty() && !groups.empty() && groups.front().total_ns > 0;
  const GroupStats* longest = has_longest ? &groups.front() : nullptr;
  if (has_longest) text += paragraph(longest_sentence(stats, *longest), terminal, "") + "\n";
  text += stats.devices.empty() ? "This trace holds no GPU work.\n" : to_terminal(device_table(stats), terminal);
  for (const DeviceStats& device : stats.devices) {
    for (const std::string& note : device_notes(device)) text += paragraph(note, terminal, "");
  }
  const auto add = [&](const Table& table) {
    if (!table.rows.empty()) text += "\n" + to_terminal(table, terminal);
  };
  if (!is_model) text += ops;
  add(group_table(groups, main_title(stats), rows));
  const auto is_guess = [](const GroupStats& group) { return group.origin && group.origin->guess; };
  if (contains(text, "Library") && std::ranges::any_of(groups.first(std::min(rows, groups.size())), is_guess)) {
    text += terminal.paint(kGuessLegend, Style::kDim) + "\n";
  }
  if (!stats.autotuning.empty()) text += paragraph(describe_autotuning(stats), terminal, "");
  add(group_table(stats.transfers, "Copy or set", rows == SIZE_MAX ? rows : kTransfersShown));
  add(gap_table(stats, kGapsShown));
  text += explanations(groups, is_model, terminal, longest);
  return !is_model && has_news(stats) ? text + "\n" + steps : text;
}

std::string trace_text(const TracePair& pair, size_t rows, const Terminal& terminal) {
  const bool are_models = pair.steps && std::ranges::any_of(pair.traces, is_of_a_model);
  std::string text =
      are_models ? steps_text(*pair.steps, rows, terminal) + "\n" : paragraph(pair.sentence, terminal, "") + "\n";
  for (size_t i = 0; i < pair.traces.size(); ++i) {
    const TraceStats& stats = pair.traces[i];
    text += title_line(wg::format("{}: {}", i + 1, trace_title(stats)), terminal) +
            to_terminal(device_table(stats), terminal, "  ");
    if (are_models) text += paragraph(stats.steps->sentence, terminal);
    text +=
        explanations(main_groups(stats).first(std::min<size_t>(1, main_groups(stats).size())), are_models, terminal) +
        "\n";
  }
  return text + to_terminal(pair_table(pair, rows), terminal) +
         (are_models ? "\n" + paragraph(pair.sentence, terminal, "") : "");
}

}  // namespace wg::report
