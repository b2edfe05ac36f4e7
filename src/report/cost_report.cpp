#include "report/cost_report.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/json_fields.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/versioned_json.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"
#include "report/roofline_table.hpp"

namespace wg::report {
namespace {

std::string whole_number(double value) {
  return std::abs(value) < 0x1p63 ? format_count(std::llround(value)) : wg::format("{:.6g}", value);
}

std::string amount(double value, std::string_view unit) {
  return value == 0 ? "" : value < 1000 ? wg::format("{:.0f} {}", value, unit) : format_si(value, unit);
}

std::string totals_text(const ModuleCost& cost, const Terminal& terminal) {
  Table table{.columns = {{}, {.align = Align::kRight}, {}}};
  const auto add = [&](const char* label, double value, std::string_view unit) {
    table.rows.push_back({label, whole_number(value), {value >= 1000 ? format_si(value, unit) : "", Style::kBold}});
  };
  // XLA's GPU analysis counts clock cycles for elementwise work.
  add(cost.model == "xla-gpu" ? "Flops and cycles" : "Flops", cost.flops, "FLOP");
  add("Transcendentals", cost.transcendentals, "");
  add("Bytes accessed", cost.bytes_accessed, "B");
  if (cost.wire_bytes > 0)
    add(cost.partitions ? "Bytes on the wire, each" : "Bytes on the wire", *cost.wire_bytes, "B");
  return to_terminal(table, terminal, "  ");
}

std::string loops_text(const std::vector<LoopTrips>& loops, size_t top, const Terminal& terminal) {
  std::vector<std::string> counted;
  for (const LoopTrips& loop : loops) {
    if (loop.trips) counted.push_back(loop.name + " " + format_times(*loop.trips));
  }
  if (counted.empty()) return {};
  if (counted.size() > top) {
    counted[top] = more_rows(counted.size() - top) + kTopHint;
    counted.resize(top + 1);
  }
  return "\nLoops, with their trips:\n" + paragraph(join(counted, ", "), terminal);
}

std::string unpriced_text(const std::vector<UnpricedInstruction>& unpriced, const Terminal& terminal) {
  constexpr size_t kNamesShown = 3;
  if (unpriced.empty()) return {};
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
  for (const UnpricedInstruction& instruction : unpriced)
    groups[{instruction.op, instruction.reason}].push_back(instruction.name);
  Table table{.columns = {{.align = Align::kRight}, {}, {}, {.shrinks = true}}};
  for (auto& [key, names] : groups) {
    const size_t count = names.size();
    names.resize(std::min(count, kNamesShown));
    table.rows.push_back({format_times(count),
                          key.first,
                          key.second,
                          {join(names, ", ") + (count > kNamesShown ? ", ..." : ""), Style::kDim}});
  }
  const std::string title =
      wg::format("Unpriced, so the totals fall short: {}", plural(std::ssize(unpriced), "instruction"));
  return wg::format("\n{}\n{}", terminal.paint(title, Style::kWarning), to_terminal(table, terminal, "  "));
}

std::vector<CostShare> first_rows(std::vector<CostShare> rows, size_t top) {
  if (rows.size() <= top + 1) return rows;
  CostShare rest{.name = more_rows(rows.size() - top) + kTopHint};
  for (size_t i = top; i < rows.size(); ++i) {
    rest.executions += rows[i].executions;
    rest.flops += rows[i].flops;
    rest.transcendentals += rows[i].transcendentals;
    rest.bytes_accessed += rows[i].bytes_accessed;
    rest.wire_bytes += rows[i].wire_bytes;
  }
  rows.resize(top);
  rows.push_back(rest);
  return rows;
}

std::string breakdown_text(const ModuleCost& cost, const Terminal& terminal, size_t top) {
  if (!cost.breakdown) return {};
  const std::string title = cost.by == "op" ? "Op" : cost.by == "source" ? "Source" : "Instruction";
  Table table{.columns = {{title, Align::kLeft, true},
                          {"Op", Align::kLeft, true},
                          {"Count", Align::kRight},
                          {"Flops", Align::kRight},
                          {"Share", Align::kRight},
                          {"Transcendentals", Align::kRight},
                          {"Bytes", Align::kRight},
                          {"Share", Align::kRight},
                          {"On the wire", Align::kRight},
                          {"Source", Align::kLeft, true}}};
  table.drop_order = {"Transcendentals", "On the wire", "Share", "Count"};
  // Unless that is what the rows are.
  for (const std::string_view detail : {"Op", "Source"}) {
    if (detail != title) table.drop_order.insert(table.drop_order.begin(), detail);
  }
  const auto share = [](double part, double whole) {
    return part > 0 && whole > 0 ? (part < 1e-4 * whole ? "<0.01%" : format_percent(part / whole)) : "";
  };
  for (const CostShare& row : first_rows(*cost.breakdown, top)) {
    table.rows.push_back({row.name, row.op.value_or(""), whole_number(row.executions), amount(row.flops, ""),
                          share(row.flops, cost.flops), amount(row.transcendentals, ""),
                          amount(row.bytes_accessed, "B"), share(row.bytes_accessed, cost.bytes_accessed),
                          amount(row.wire_bytes, "B"), row.source.value_or("")});
  }
  table.drop_empty_columns();
  return "\n" + to_terminal(table, terminal);
}

ModuleCost sum_of(const std::vector<ModuleCost>& costs) {
  ModuleCost sum{.module = wg::format("({} modules)", costs.size()), .model = costs[0].model};
  for (const ModuleCost& cost : costs) {
    sum.flops += cost.flops;
    sum.transcendentals += cost.transcendentals;
    sum.bytes_accessed += cost.bytes_accessed;
    if (cost.wire_bytes) sum.wire_bytes = sum.wire_bytes.value_or(0) + *cost.wire_bytes;
    sum.computations += cost.computations;
    sum.instructions += cost.instructions;
    sum.unpriced.insert(sum.unpriced.end(), cost.unpriced.begin(), cost.unpriced.end());
    sum.loops.insert(sum.loops.end(), cost.loops.begin(), cost.loops.end());
    sum.notes.insert(sum.notes.end(), cost.notes.begin(), cost.notes.end());
  }
  return sum;
}

}  // namespace

std::string cost_text(const ModuleCost& cost, const Terminal& terminal, size_t top) {
  const std::string partitions =
      cost.partitions ? wg::format(", summed over {} partitions with any work that they repeat", *cost.partitions) : "";
  return wg::format("{}: {} in {}, {} model{}\n", terminal.paint(printable(cost.module), Style::kBold),
                    plural(cost.instructions, "instruction"), plural(cost.computations, "computation"), cost.model,
                    partitions) +
         totals_text(cost, terminal) + breakdown_text(cost, terminal, top) + loops_text(cost.loops, top, terminal) +
         unpriced_text(cost.unpriced, terminal) +
         (cost.roofline ? "\n" + roofline_text(*cost.roofline, {top, true}, terminal) : "");
}

std::string module_list_text(const std::vector<ModuleCost>& costs, const Terminal& terminal, size_t top) {
  Table table{.columns = {{"", Align::kRight},
                          {"Module", Align::kLeft, true},
                          {"Flops", Align::kRight},
                          {"Bytes", Align::kRight},
                          {"Unpriced", Align::kRight},
                          {"File", Align::kLeft, true}}};
  for (const ModuleCost& cost : std::span(costs).first(std::min(top, costs.size()))) {
    table.rows.push_back({std::to_string(table.rows.size() + 1), cost.module, amount(cost.flops, ""),
                          amount(cost.bytes_accessed, "B"),
                          cost.unpriced.empty() ? "" : format_count(std::ssize(cost.unpriced)),
                          Path(cost.file.value_or("")).filename().string()});
  }
  table.left_out = beyond(costs.size(), top);
  table.drop_empty_columns();
  return wg::format("The costliest of {} is {}.\n\n", plural(std::ssize(costs), "module"),
                    terminal.paint(printable(costs[0].module), Style::kBold)) +
         to_terminal_with_top(table, terminal);
}

std::string cost_json(const std::vector<ModuleCost>& costs) {
  Json json = versioned_object();
  json.update(to_json_value(costs.size() == 1 ? costs[0] : sum_of(costs)));
  if (costs.size() > 1 || costs[0].file) json["modules"] = to_json_value(costs);
  return json_text(json);
}

}  // namespace wg::report
