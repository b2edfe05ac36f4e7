#pragma once

#include <string>
#include <utility>

#include "model/result.hpp"
#include "report/table.hpp"

// Results in the forms that other programs read.
namespace wg::report {

// The GPUs or the CPU, the driver and the commit, on one line.
std::string machine_line(const Machine& machine);
// A line for each benchmark.
Table summary_table(const Results& results);

// The status as a table shows it: "wrong" for a row that failed its check.
std::string status_word(const Benchmark& benchmark);
// GitHub cuts a comment at 65,536 characters, so a longer table ends with a count of the rows left out.
std::string markdown_within(Table table, size_t bytes);
std::string results_markdown(const Results& results);

// What the exports give after the median, under the names that they have in results.json.
constexpr std::pair<const char*, std::optional<double> Time::*> kOtherTimes[] = {
    {"write_back_ns", &Time::write_back_ns},
    {"span_ns", &Time::span_ns},
    {"loop_ns", &Time::loop_ns},
    {"loop_ci_low_ns", &Time::loop_ci_low_ns},
    {"loop_ci_high_ns", &Time::loop_ci_high_ns}};

// A number in full, for a table that a program reads; nothing gives an empty cell.
std::string exact(std::optional<double> value);
std::string results_csv(const Results& results);

// As Google Benchmark's --benchmark_format=json, with the median as each benchmark's one run.
std::string google_benchmark_json(const Results& results);

}  // namespace wg::report
