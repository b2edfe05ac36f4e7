#include "report/step_tables.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"

namespace wg::report {
namespace {

std::string shown_time(int64_t time_ns) { return format_duration(static_cast<double>(time_ns)); }

std::vector<Cell> change_row(const StepChange& change, std::string_view name) {
  const int64_t difference_ns = change.second_ns - change.first_ns;
  const auto side = [](int64_t time_ns) { return time_ns > 0 ? shown_time(time_ns) : ""; };
  return {side(change.first_ns), side(change.second_ns),
          difference_ns == 0 ? "" : (difference_ns > 0 ? "+" : "-") + shown_time(std::abs(difference_ns)),
          std::string(name)};
}

bool has_marked_steps(const TraceStats& stats) {
  return stats.steps && stats.steps->count > 0 && stats.steps->found_by != StepSource::kPattern;
}

Table change_table(const char* title) {
  Table table = right_aligned({"First", "Second", "Change", title});
  table.columns.back() = {title, Align::kLeft, true};
  return table;
}

}  // namespace

bool is_worth_telling(const Spread& spread, bool is_model) {
  constexpr double kLarge = 0.05;
  const auto is_other_work = [](SpreadCause cause) {
    return cause == SpreadCause::kShape || cause == SpreadCause::kCallSite;
  };
  if (spread.cause == SpreadCause::kNone) return false;
  return !is_model || (!is_other_work(spread.cause) && spread.relative >= kLarge);
}

bool is_of_a_model(const TraceStats& stats) {
  constexpr size_t kFewKernels = 5;
  return stats.steps && !stats.steps->is_one_kernel &&
         (has_marked_steps(stats) || stats.steps->by_kernel.size() > kFewKernels);
}

bool has_news(const TraceStats& stats) {
  return (stats.findings && !stats.findings->empty()) || stats.ranks || has_marked_steps(stats);
}

std::string_view budget_title(BudgetPart part) {
  constexpr std::array<std::string_view, kBudgetParts> kTitles = {
      "Products and convolutions",   "Attention",
      "Elementwise and reductions",  "Other kernels",
      "Exposed communication",       "Copies and sets",
      "Idle: loading data",          "Idle: around copies",
      "Idle: synchronising",         "Idle: the host is behind",
      "Idle: between queued kernels"};
  return kTitles[static_cast<size_t>(part)];
}

double budget_total_ns(std::span<const BudgetEntry> budget) {
  double total_ns = 0;
  for (const BudgetEntry& entry : budget) total_ns += static_cast<double>(entry.time_ns);
  return total_ns;
}

std::string describe_steps(const TraceStats& stats) {
  const StepStats& steps = *stats.steps;
  std::string text = steps.unit;
  if (steps.count > 1) {
    const int64_t steady = steps.count - std::ranges::count(steps.each, false, &OneStep::steady);
    text += wg::format(" There are {}", format_count(steps.count));
    if (steady == 1) {
      text += "; the figures are of the one that is complete and past start-up.";
    } else {
      text += wg::format("{} {} to {}.",
                         steady == steps.count ? ", of" : wg::format("; the {} steady ones take", format_count(steady)),
                         shown_time(*steps.min_ns), shown_time(*steps.max_ns));
    }
  }
  if (steps.matrix_flops) {
    text += wg::format(" A step has {} in matrices, which makes {}.", format_si(*steps.matrix_flops, "FLOP"),
                       format_si(1e9 * *steps.matrix_flops / static_cast<double>(*steps.median_ns), "FLOP/s"));
  }
  if (stats.devices.size() > 1) text += wg::format(" This is device {}; --device shows another.", steps.device);
  return text;
}

std::vector<std::pair<std::string_view, std::string>> finding_facts(std::span<const Finding> findings, size_t index) {
  const Finding& finding = findings[index];
  std::vector<std::pair<std::string_view, std::string>> facts{{"Seen", finding.detail + "."}};
  std::vector<std::string> places;
  for (const std::optional<std::string>& place : {finding.source, finding.op, finding.kernel}) {
    if (place) places.push_back(shorten(*place, 80));
  }
  if (!places.empty()) facts.emplace_back("At", join(places, ", "));
  facts.emplace_back("Fix", finding.advice + ".");
  if (!finding.caveat) return facts;
  const auto same =
      static_cast<size_t>(std::ranges::find(findings, finding.caveat, &Finding::caveat) - findings.begin());
  facts.emplace_back("Note", same < index ? wg::format("The note of finding {} applies.", same + 1) : *finding.caveat);
  return facts;
}

Table collective_table(const RankStats& ranks, size_t rows) {
  const auto optional_time = [](std::optional<int64_t> time_ns) { return time_ns ? shown_time(*time_ns) : ""; };
  Table collectives =
      right_aligned({"Count", "Size", "Ranks", "Mean", "Transfer", "Waiting", "Bus GB/s", "Collective"});
  collectives.columns.back() = {"Collective", Align::kLeft, true};
  collectives.drop_order = {"Ranks", "Mean"};
  const size_t shown = std::min(ranks.collectives.size(), rows);
  for (const CollectiveStats& row : std::span(ranks.collectives).first(shown)) {
    collectives.rows.push_back({format_count(row.count), row.bytes ? format_bytes(static_cast<double>(*row.bytes)) : "",
                                row.group_size ? format_count(*row.group_size) : "", shown_time(row.time_ns),
                                optional_time(row.transfer_ns), optional_time(row.waiting_ns),
                                format_gigabytes(row.bus_bytes_per_s), row.name});
  }
  collectives.left_out = beyond(ranks.collectives.size(), shown);
  collectives.drop_empty_columns();
  return collectives;
}

Table rank_table(const RankStats& ranks, size_t rows) {
  std::vector<RankWaits> worst = ranks.devices;
  std::ranges::stable_sort(worst, std::greater(), &RankWaits::caused_waiting_ns);
  Table devices = right_aligned({"Transfer", "Waiting", "Entered last", "Others waited", "Device"});
  devices.columns.back() = {"Device", Align::kLeft, true};
  for (const RankWaits& rank : std::span(worst).first(std::min(worst.size(), rows))) {
    devices.rows.push_back({shown_time(rank.transfer_ns), shown_time(rank.waiting_ns), format_count(rank.last_count),
                            shown_time(rank.caused_waiting_ns), rank.device});
  }
  devices.left_out = beyond(worst.size(), rows);
  return devices;
}

Table budget_change_table(const StepPair& pair) {
  Table budget = change_table("In a step");
  for (size_t i = 0; i < pair.budget.size(); ++i) {
    if (pair.budget[i].first_ns + pair.budget[i].second_ns > 0)
      budget.rows.push_back(change_row(pair.budget[i], budget_title(static_cast<BudgetPart>(i))));
  }
  return budget;
}

Table op_change_table(const StepPair& pair, size_t rows) {
  Table ops = change_table(pair.by_op ? "Op, in a step" : "Kernel, in a step");
  for (const StepChange& change : std::span(pair.ops).first(std::min(pair.ops.size(), rows)))
    ops.rows.push_back(change_row(change, change.name));
  ops.left_out = beyond(pair.ops.size(), rows);
  return ops;
}

}  // namespace wg::report
