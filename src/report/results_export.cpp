#include "report/results_export.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/figures.hpp"
#include "report/ranking_text.hpp"
#include "report/shown_times.hpp"

namespace wg::report {
namespace {

constexpr size_t kMarkdownBytes = 60'000;

std::string cause_list(const Benchmark& benchmark, std::string_view separator) {
  if (!benchmark.trust) return {};
  std::vector<std::string_view> kinds;
  kinds.reserve(benchmark.trust->causes.size());
  for (const Cause& cause : benchmark.trust->causes) kinds.emplace_back(cause.kind.word());
  return join(kinds, separator);
}

std::string trust_word(const Benchmark& benchmark) {
  return benchmark.trust ? std::string(name_of(benchmark.trust->verdict)) : "";
}

// A time without its communication must not pass for the step's.
std::string hosts_sentence(const Benchmark& benchmark) {
  if (benchmark.mocked_hosts)
    return wg::format("One of {} mocked hosts: communication was skipped. ", *benchmark.mocked_hosts);
  return benchmark.distributed ? wg::format("On {}. ", plural(std::ssize(benchmark.distributed->ranks), "rank")) : "";
}

std::vector<Cell> summary_row(const Benchmark& benchmark, const Rankings& rankings) {
  if (!benchmark.measured()) {
    const std::string reason = benchmark.error.value_or("");
    return {"",
            benchmark.name,
            "",
            "",
            "",
            "",
            "",
            "",
            status_word(benchmark),
            "",
            "",
            shorten(split(reason, '\n').front(), 200)};
  }
  const Time& time = *benchmark.time;
  const ShownTimes shown = shown_times(benchmark);
  return {rankings.place_of(benchmark),
          benchmark.name,
          format_duration(time.median_ns),
          format_interval(time.median_ns, time.ci_low_ns, time.ci_high_ns),
          format_speedup(benchmark),
          short_duration(shown.write_back_ns),
          short_duration(shown.span_ns),
          short_duration(shown.loop_ns),
          trust_word(benchmark),
          format_teraflops(benchmark.flops_per_s()),
          format_gigabytes(benchmark.bytes_per_s()),
          std::string(trim(hosts_sentence(benchmark) + shown.sentence + (shown.sentence.empty() ? "" : " ") +
                           cause_list(benchmark, ", ")))};
}

}  // namespace

std::string status_word(const Benchmark& benchmark) {
  return benchmark.verification && !benchmark.verification->passed ? "wrong" : std::string(name_of(benchmark.status));
}

Table summary_table(const Results& results) {
  Table table{.columns = {{"Rank", Align::kRight},
                          {"Benchmark", Align::kLeft, true},
                          {"Time", Align::kRight},
                          {kIntervalTitle, Align::kRight},
                          {"Speed-up", Align::kRight},
                          {kWriteBackTitle, Align::kRight},
                          {"Span", Align::kRight},
                          {"Loop", Align::kRight},
                          {"Verdict"},
                          {"TFLOP/s", Align::kRight},
                          {"GB/s", Align::kRight},
                          {"Notes", Align::kLeft, true}}};
  const Rankings rankings(results);
  for (const Benchmark& benchmark : results.benchmarks) table.rows.push_back(summary_row(benchmark, rankings));
  table.drop_empty_columns();
  return table;
}

template <typename Part>
std::string exact_member(const std::optional<Part>& part, double Part::* member) {
  return part ? exact((*part).*member) : "";
}

std::string machine_line(const Machine& machine) {
  std::map<std::string, int> cards;
  for (const GpuFacts& gpu : machine.gpus) ++cards[gpu.name];
  std::vector<std::string> parts;
  parts.reserve(cards.size());
  for (const auto& [name, count] : cards) parts.push_back(count > 1 ? wg::format("{} x {}", count, name) : name);
  if (!machine.cpu.model.empty()) parts.push_back(machine.cpu.model);
  if (machine.versions.contains("driver")) parts.push_back("driver " + machine.versions.at("driver"));
  if (machine.git_commit) parts.push_back("commit " + short_commit(*machine.git_commit));
  return join(parts, ", ");
}

std::string markdown_within(Table table, size_t bytes) {
  if (table.rows.empty()) return {};
  const size_t rows = table.rows.size();
  std::string text = to_markdown(table);
  while (text.size() > bytes && table.rows.size() > 1) {
    table.rows.resize(std::max<size_t>(1, table.rows.size() * bytes / text.size()));
    text = to_markdown(table);
  }
  if (table.rows.size() < rows) text += wg::format("\n{} left out.\n", plural(rows - table.rows.size(), "more row"));
  return text;
}

std::string results_markdown(const Results& results) {
  Table table = summary_table(results);
  // Where rows may be left out, those that failed must not be among them.
  std::vector<std::vector<Cell>> failed;
  std::vector<std::vector<Cell>> others;
  for (size_t i = 0; i < table.rows.size(); ++i) {
    (results.benchmarks[i].failed() ? failed : others).push_back(std::move(table.rows[i]));
  }
  const std::string heading = wg::format("### warpgauge: {}{}", plural(results.benchmarks.size(), "benchmark"),
                                         failed.empty() ? "" : wg::format(", {} failed", failed.size()));
  table.rows = std::move(failed);
  table.rows.insert(table.rows.end(), others.begin(), others.end());
  const bool has_write_back = std::ranges::count(table.columns, kWriteBackTitle, &Column::title) > 0;
  const std::string conclusion = Rankings(results).conclusion();
  return wg::format("{}\n\n{}{}\n\n{}{}", heading,
                    conclusion.empty() ? "" : escape_markdown(shorten(conclusion, 1000)) + "\n\n",
                    escape_markdown(machine_line(results.machine)), markdown_within(std::move(table), kMarkdownBytes),
                    has_write_back ? wg::format("\n{}\n", kWriteBackLegend) : "");
}

std::string exact(std::optional<double> value) {
  return value && std::isfinite(*value) ? wg::format("{}", *value) : "";
}

std::string results_csv(const Results& results) {
  Table table;
  for (const char* title :
       {"name",        "status",         "device",    "mode",     "cache",  "median_ns",      "ci_low_ns",
        "ci_high_ns",  "interval_basis", "trust",     "causes",   "flops",  "bytes_accessed", "flops_per_s",
        "bytes_per_s", "roof_share",     "clock_mhz", "gpu_uuid", "commit", "started_at",     "error"}) {
    table.columns.push_back({title});
  }
  for (const auto& [title, member] : kOtherTimes) table.columns.push_back({title});
  for (const char* title : {"limited_by", "rank_count", "mocked_hosts", "place", "tied", "speedup", "speedup_low",
                            "speedup_high", "baseline", "metric"})
    table.columns.push_back({title});
  for (const Benchmark& benchmark : results.benchmarks) {
    const auto& experiment = benchmark.experiment;
    table.rows.push_back({benchmark.name,
                          std::string(name_of(benchmark.status)),
                          std::string(name_of(benchmark.device)),
                          std::string(experiment ? name_of(experiment->mode) : ""),
                          std::string(experiment ? name_of(experiment->cache) : ""),
                          exact_member(benchmark.time, &Time::median_ns),
                          exact_member(benchmark.time, &Time::ci_low_ns),
                          exact_member(benchmark.time, &Time::ci_high_ns),
                          benchmark.time ? benchmark.time->interval_basis : "",
                          trust_word(benchmark),
                          cause_list(benchmark, " "),
                          exact_member(benchmark.cost, &Cost::flops),
                          exact_member(benchmark.cost, &Cost::bytes_accessed),
                          benchmark.cost && benchmark.time ? exact(benchmark.flops_per_s()) : "",
                          benchmark.cost && benchmark.time ? exact(benchmark.bytes_per_s()) : "",
                          exact_member(benchmark.roof, &Roof::share),
                          benchmark.time ? exact(benchmark.time->clock_mhz) : "",
                          benchmark.gpu_uuid.value_or(""),
                          results.machine.git_commit.value_or(""),
                          results.started_at,
                          benchmark.error.value_or("")});
    std::vector<Cell>& cells = table.rows.back();
    const std::optional<Time>& time = benchmark.time;
    for (const auto& [title, member] : kOtherTimes) cells.emplace_back(time ? exact(*time.*member) : "");
    cells.emplace_back(time && time->limited_by ? time->limited_by->word() : "");
    cells.emplace_back(benchmark.distributed ? std::to_string(benchmark.distributed->ranks.size()) : "");
    cells.emplace_back(benchmark.mocked_hosts ? std::to_string(*benchmark.mocked_hosts) : "");
    if (const std::optional<Rank>& rank = benchmark.rank) {
      cells.insert(cells.end(), {std::to_string(rank->place), wg::format("{}", rank->tied), exact(rank->speedup),
                                 exact(rank->speedup_low), exact(rank->speedup_high), rank->baseline.value_or(""),
                                 rank->metric.value_or("")});
    }
    cells.resize(table.columns.size());
  }
  return to_csv(table);
}

}  // namespace wg::report
