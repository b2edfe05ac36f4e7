#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.hpp"

// A run as the history keeps it: compressed lines of JSON, first the run without its benchmarks and then one for each,
// so that a few can be read without parsing the rest.
namespace wg::history {

std::string pack_text(std::string_view text);
std::string pack_details(const Results& results);
Results unpack_details(std::string packed, std::span<const size_t> positions);
// The lines, unparsed.
std::string details_text(std::string packed);

// The number that follows `key`, such as "median_ns": with its quotes, in a part of a line. Parsing each line as JSON
// would take twenty times as long.
std::optional<double> number_after(std::string_view text, std::string_view key);

// The parts of a benchmark's time that the results table has no column for.
struct OtherTimes {
  std::optional<double> write_back_ns;
  std::optional<double> span_ns;
  std::optional<double> loop_ns;
  std::optional<double> loop_ci_low_ns;
  std::optional<double> loop_ci_high_ns;
  // Empty if unknown.
  std::string limited_by;
  // Whether the loop is the user's own.
  bool is_callable = false;
};
// Of every benchmark.
std::vector<OtherTimes> unpack_other_times(std::string packed);

// Tells runs apart by when and where they ran and what they measured, however their files were formatted.
std::string fingerprint_of(const Results& results);

}  // namespace wg::history
