#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/result.hpp"

// How rows that solve one problem stand against each other, in words that every view shares.
namespace wg::report {

class Rankings {
 public:
  // `results` must outlive it.
  explicit Rankings(const Results& results);

  // "2", or "=1" in a tie; empty for a row without rivals.
  std::string place_of(const Benchmark& row) const;
  // Who won in the first few groups; empty if no row has rivals.
  std::string conclusion() const;

 private:
  using Key = std::tuple<std::string, DeviceKind, Mode>;
  static Key key_of(const Benchmark& row);

  std::map<Key, std::vector<const Benchmark*>> groups_;
  // Of the groups with rivals.
  std::vector<Key> in_order_;
};

// "1.52x ±0.3%" or "baseline"; empty for a row without one.
std::string format_speedup(const Benchmark& row);

// What follows a ratio of such times: " in a loop", " by span", or nothing for the busy time.
std::string_view metric_suffix(std::string_view metric);

}  // namespace wg::report
