#include "report/run_text.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/kernel_name.hpp"
#include "report/explanation_text.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"
#include "report/ranking_text.hpp"
#include "report/results_export.hpp"
#include "report/roofline_table.hpp"
#include "report/shown_times.hpp"
#include "report/spill_view.hpp"
#include "report/table.hpp"

namespace wg::report {
namespace {

constexpr size_t kKernelsOfARow = 5;
constexpr size_t kErrorLines = 12;

struct Field {
  Column column;
  // Of a row that has a time.
  std::string (*text)(const Benchmark&);
};

std::string interval(const Benchmark& row) {
  return format_interval(row.time->median_ns, row.time->ci_low_ns, row.time->ci_high_ns);
}

std::string experiment(const Benchmark& row) {
  if (!row.experiment || row.device == DeviceKind::kCpu) return {};
  return wg::format("{}, {}{}", name_of(row.experiment->mode), name_of(row.experiment->cache),
                    row.experiment->timer == Timer::kEvents ? ", events" : "");
}

// Of work that is one kernel; the others have theirs in their list of kernels.
template <std::string (*kText)(const KernelSummary&)>
std::string of_own_kernel(const Benchmark& row) {
  return row.kernels.size() == 1 && row.kernels.front().registers ? kText(row.kernels.front()) : "";
}

std::string registers(const KernelSummary& kernel) { return std::to_string(kernel.registers.value_or(0)); }
std::string shared_memory(const KernelSummary& kernel) { return format_bytes(kernel.shared_memory_bytes.value_or(0)); }
std::string occupancy(const KernelSummary& kernel) { return kernel.occupancy ? format_percent(*kernel.occupancy) : ""; }

// Only the compiler tells spills from other local memory.
std::string spills(const KernelSummary& kernel) {
  if (!kernel.spill_store_bytes && !kernel.local_memory_bytes) return {};
  const int64_t local = kernel.local_memory_bytes.value_or(0);
  return kernel.spill_store_bytes || local == 0 ? format_bytes(kernel.spill_store_bytes.value_or(0))
                                                : format_bytes(local) + " local";
}

const Field kBeforeVerdict[] = {
    {{"Time", kRight}, [](const Benchmark& row) { return format_duration(row.time->median_ns); }},
    {{kIntervalTitle, kRight}, interval},
    {{"Speed-up", kRight}, format_speedup},
    {{kWriteBackTitle, kRight}, [](const Benchmark& row) { return short_duration(shown_times(row).write_back_ns); }},
    {{"Span", kRight}, [](const Benchmark& row) { return short_duration(shown_times(row).span_ns); }},
    {{"Loop", kRight}, [](const Benchmark& row) { return short_duration(shown_times(row).loop_ns); }},
    {{"Limit"}, [](const Benchmark& row) { return shown_times(row).limit; }},
};
const Field kAfterVerdict[] = {
    {{"TFLOP/s", kRight}, [](const Benchmark& row) { return format_teraflops(row.flops_per_s()); }},
    {{"GB/s", kRight}, [](const Benchmark& row) { return format_gigabytes(row.bytes_per_s()); }},
    {{"Roof"},
     [](const Benchmark& row) { return row.roof ? format_percent(row.roof->share) + " " + row.roof->bound : ""; }},
    {{"Peak"}, [](const Benchmark& row) { return row.roof ? format_peak(*row.roof) : ""; }},
    {{"Cycles", kRight}, [](const Benchmark& row) { return row.time->cycles ? format_si(*row.time->cycles, "") : ""; }},
    {{"MHz", kRight},
     [](const Benchmark& row) { return row.time->clock_mhz ? wg::format("{:.0f}", *row.time->clock_mhz) : ""; }},
    {{"Power", kRight},
     [](const Benchmark& row) { return row.power ? wg::format("{:.0f} W", row.power->mean_w) : ""; }},
    {{"Energy", kRight},
     [](const Benchmark& row) {
       return row.power ? format_significant(1e3 * row.power->energy_per_launch_j, 3) + " mJ" : "";
     }},
    {{"Wall", kRight},
     [](const Benchmark& row) { return row.time->idle_share ? short_duration(row.time->wall_ns) : ""; }},
    {{"Idle", kRight},
     [](const Benchmark& row) { return row.time->idle_share ? format_percent(*row.time->idle_share) : ""; }},
    {{"Compile", kRight}, [](const Benchmark& row) { return row.first_run_ns ? short_duration(row.compile_ns) : ""; }},
    {{"First run", kRight}, [](const Benchmark& row) { return short_duration(row.first_run_ns); }},
    {{"Experiment"}, experiment},
    {{"Registers", kRight}, of_own_kernel<registers>},
    {{"Shared", kRight}, of_own_kernel<shared_memory>},
    {{"Spills", kRight}, of_own_kernel<spills>},
    {{"Occupancy", kRight}, of_own_kernel<occupancy>},
};

Style style_of(Verdict verdict) {
  return verdict == Verdict::kTrusted ? Style::kGood : verdict == Verdict::kDoubtful ? Style::kWarning : Style::kBad;
}

Cell verdict_cell(const Benchmark& row) {
  if (!row.measured()) return {status_word(row), row.failed() ? Style::kBad : Style::kDim};
  if (row.lost_race() && row.trust->verdict != Verdict::kUntrusted) return {"lost race", Style::kDim};
  return row.trust ? Cell(std::string(name_of(row.trust->verdict)), style_of(row.trust->verdict)) : Cell();
}

// As run, except that each sweep's candidates stand together, fastest first.
std::vector<const Benchmark*> in_reading_order(const Results& results) {
  std::map<std::string, size_t> group_starts;
  std::vector<std::tuple<size_t, int, double, const Benchmark*>> keyed;
  for (const Benchmark& row : results.benchmarks) {
    const bool ranked = row.rank && row.measured();
    const size_t start = ranked ? group_starts.try_emplace(row.rank->group, keyed.size()).first->second : keyed.size();
    keyed.emplace_back(start, ranked ? row.rank->place : 0, ranked ? row.time->with_write_back_ns() : 0, &row);
  }
  std::ranges::sort(keyed);
  std::vector<const Benchmark*> rows;
  rows.reserve(keyed.size());
  for (const auto& entry : keyed) rows.push_back(std::get<3>(entry));
  return rows;
}

Table overview(const std::vector<const Benchmark*>& rows, const Rankings& rankings) {
  Table table{{{"Rank", kRight}, {"Benchmark"}}};
  table.drop_order = {"First run",    "Compile",       "Energy",  "Power", "Cycles",    "Idle",
                      "Shared",       "Occupancy",     "MHz",     "Wall",  "Registers", "Peak",
                      "Experiment",   "Limit",         "Span",    "Roof",  "GB/s",      "Spills",
                      kIntervalTitle, kWriteBackTitle, "TFLOP/s", "Rank",  "Loop",      "Speed-up"};
  for (const Field& field : kBeforeVerdict) table.columns.push_back(field.column);
  table.columns.push_back({"Verdict"});
  for (const Field& field : kAfterVerdict) table.columns.push_back(field.column);
  for (const Benchmark* row : rows) {
    std::vector<Cell>& cells = table.rows.emplace_back();
    cells.emplace_back(rankings.place_of(*row));
    cells.emplace_back(row->name);
    for (const Field& field : kBeforeVerdict) cells.emplace_back(row->measured() ? field.text(*row) : "");
    cells.push_back(verdict_cell(*row));
    for (const Field& field : kAfterVerdict) cells.emplace_back(row->measured() ? field.text(*row) : "");
  }
  table.drop_empty_columns();
  return table;
}

std::string resources(const KernelSummary& kernel) {
  if (!kernel.registers) return {};
  return plural(*kernel.registers, "register") + (kernel.occupancy ? ", occupancy " + occupancy(kernel) : "") +
         (kernel.local_memory_bytes > 0 ? ", " + spills(kernel) : "");
}

std::string top_kernels(const Benchmark& row, const Terminal& terminal) {
  // A GEMM's or user's only kernel is the row itself.
  if (row.kernels.empty() || (row.kernels.size() == 1 && row.rank)) return {};
  double total_ns = 0;
  for (const KernelSummary& kernel : row.kernels) total_ns += kernel.total_ns;
  Table table{{{"", kRight}, {"", kRight}, {"", kRight}, {"", Align::kLeft, true}, {"", Align::kLeft, true}}};
  for (const KernelSummary& kernel : std::span(row.kernels).first(std::min(kKernelsOfARow, row.kernels.size()))) {
    table.rows.push_back({format_percent(kernel.total_ns / total_ns),
                          format_duration(kernel.total_ns),
                          format_times(kernel.count),
                          short_kernel_name(kernel.name),
                          {row.kernels.size() > 1 ? resources(kernel) : "", Style::kDim}});
  }
  table.left_out = beyond(row.kernels.size(), kKernelsOfARow);
  table.drop_empty_columns();
  return to_terminal(table, terminal, "  ");
}

std::string remark(std::string_view text, Style style, const Terminal& terminal) {
  return terminal.paint(paragraph(text, terminal), style);
}

std::string error_text(const Benchmark& row) {
  if (!row.error) return {};
  const std::vector<std::string_view> lines = split(*row.error, '\n');
  std::string text;
  for (const std::string_view line : std::span(lines).first(std::min(kErrorLines, lines.size()))) {
    text += wg::format("  {}\n", shorten(printable(line), 600));
  }
  if (lines.size() > kErrorLines)
    text += wg::format("  {} lines; --json has them all\n", more_rows(lines.size() - kErrorLines));
  return text;
}

std::string limit_remark(const Benchmark& row, const Terminal& terminal) {
  const std::string sentence = shown_times(row).sentence;
  return sentence.empty() ? "" : remark(sentence, Style::kWarning, terminal);
}

std::string remarks(const Benchmark& row, const Terminal& terminal) {
  std::string text = error_text(row);
  for (const Cause& cause : row.trust ? row.trust->causes : std::vector<Cause>()) {
    const bool explains = cause.verdict == Verdict::kTrusted;
    text += remark(wg::format("{}: {}. {}", explains ? "note" : name_of(cause.verdict), cause.detail, cause.advice),
                   explains ? Style::kPlain : style_of(cause.verdict), terminal);
  }
  if (row.outputs && row.outputs->nan + row.outputs->infinite > 0) {
    text += remark(
        wg::format("warning: of {} output values, {} are NaN and {} infinite. Set the inputs with a suite's 'fill'.",
                   format_count(row.outputs->elements), format_count(row.outputs->nan),
                   format_count(row.outputs->infinite)),
        Style::kWarning, terminal);
  }
  if (row.measured() && row.cost && row.cost->unpriced > 0) {
    text += remark(wg::format("note: the rates leave out {}.", plural(row.cost->unpriced, "unpriced instruction")),
                   Style::kPlain, terminal);
  }
  if (row.measured() && row.roof && row.roof->bound == "memory" && row.roof->share > 1) {
    text += remark(
        "note: this is faster than the card's memory, so some of the bytes counted come from a cache or never move.",
        Style::kPlain, terminal);
  }
  if (row.spills) text += benchmark_spills_text(*row.spills, terminal);
  for (const std::string& note : row.notes) text += remark("note: " + note + ".", Style::kPlain, terminal);
  return text;
}

// What kept rows from being explained in full is mostly the machine's doing, and is said once.
std::string explanation_notes(const std::vector<const Benchmark*>& rows, const Terminal& terminal) {
  std::map<std::string_view, std::vector<std::string_view>> names_by_note;
  for (const Benchmark* row : rows) {
    if (!row->explanation) continue;
    for (const std::string& note : row->explanation->notes) names_by_note[note].push_back(row->name);
  }
  std::string text;
  for (const auto& [note, names] : names_by_note) {
    const std::string whose = names.size() == rows.size() ? ""
                              : names.size() == 1 ? wg::format(" on {}", names[0])
                                                  : wg::format(" on {} and {} more", names[0], names.size() - 1);
    text += paragraph(wg::format("Note{}: {}.", whose, note), terminal, "");
  }
  return text.empty() ? "" : "\n" + text;
}

}  // namespace

std::string run_text(const Results& results, const Terminal& terminal) {
  const std::vector<const Benchmark*> rows = in_reading_order(results);
  const Rankings rankings(results);
  std::string text = to_terminal(overview(rows, rankings), terminal);
  if (contains(split(text, '\n').front(), kWriteBackTitle))
    text += terminal.paint(paragraph(kWriteBackLegend, terminal, ""), Style::kDim);
  if (std::ranges::any_of(rows, [](const Benchmark* row) { return row->rank && row->rank->tied; })) {
    text += terminal.paint("= marks a tie: another run could put those rows in another order.\n", Style::kDim);
  }
  // Rows with the same thing to say, as is common in a sweep, say it once.
  std::vector<std::pair<std::string, std::vector<std::string>>> details;
  for (const Benchmark* row : rows) {
    std::string detail = limit_remark(*row, terminal) + (row->roofline ? "" : top_kernels(*row, terminal)) +
                         module_text(*row, terminal) +
                         (row->explanation ? explanation_text(*row->explanation, terminal) : "") +
                         remarks(*row, terminal);
    if (detail.empty()) continue;
    auto same = std::ranges::find(details, detail, [](const auto& entry) { return entry.first; });
    if (same == details.end()) same = details.emplace(same, std::move(detail), std::vector<std::string>());
    same->second.push_back(printable(row->name));
  }
  for (const auto& [detail, names] : details) {
    const std::string title =
        names.size() <= 3 ? join(names, ", ") : wg::format("{} and {} more", names[0], names.size() - 1);
    text += wg::format("\n{}\n{}", terminal.paint(title, Style::kBold), detail);
  }
  const std::string conclusion = rankings.conclusion();
  return (conclusion.empty() ? "" : paragraph(conclusion, terminal, "") + "\n") + text +
         explanation_notes(rows, terminal);
}

std::string launches_text(const Results& results, const Terminal& terminal) {
  constexpr std::string_view kRoles[] = {"timed", "warm-up", "verification", "fill", "instrument"};
  // Counts by role, for each name and library.
  std::map<std::pair<std::string, std::string>, std::map<std::string_view, int64_t>> totals;
  for (const Benchmark& row : results.benchmarks) {
    for (const KernelLaunches& launch : row.launches)
      totals[{launch.name, launch.library}][launch.role] += launch.count;
  }
  Table table{{{"Launched", Align::kLeft, true}, {"Library"}}};
  table.drop_order = {"Instrument", "Fill", "Library", "Warm-up", "Verification"};
  for (const char* title : {"Timed", "Warm-up", "Verification", "Fill", "Instrument"})
    table.columns.push_back({title, kRight});
  for (auto& [key, by_role] : totals) {
    const auto& [name, library] = key;
    std::vector<Cell>& cells = table.rows.emplace_back();
    cells = {name.starts_with('[') ? name : short_kernel_name(name), library};
    for (const std::string_view role : kRoles)
      cells.emplace_back(by_role.contains(role) ? format_count(by_role[role]) : "");
  }
  std::ranges::stable_partition(table.rows, [](const std::vector<Cell>& cells) { return !cells[2].text.empty(); });
  table.drop_empty_columns();
  return table.rows.empty() ? "" : "\n" + to_terminal(table, terminal);
}

}  // namespace wg::report
