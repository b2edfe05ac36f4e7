#include "history/comparing.hpp"

#include "base/format.hpp"
#include "history/baseline.hpp"
#include "history/trends.hpp"

namespace wg::history {
namespace {

std::string name_in_history(const std::vector<Results>& baseline) {
  if (baseline.empty()) return "nothing, as the history has no earlier good result on this machine";
  const Results& newest = baseline.front();
  return wg::format("the history's run of {}{}", newest.started_at,
                    newest.machine.git_commit ? " at " + short_commit(*newest.machine.git_commit) : "");
}

}  // namespace

Comparison compare_with_history(Store& store, const std::vector<Results>& baseline, const Results& current,
                                const compare::Rules& rules) {
  Comparison comparison = compare::compare(baseline, current, rules, noise_from(store, current));
  comparison.old_name = name_in_history(baseline);
  return comparison;
}

void record_compared(Store& store, Results current, const Path& place, const Comparison& comparison) {
  Addition addition{.held = rows_to_hold(store, current, comparison), .modules = pack_modules(place, current)};
  addition.results = std::move(current);
  for (Benchmark& benchmark : addition.results.benchmarks) {
    if (benchmark.time) benchmark.time->samples_ns = benchmark.time->sample_clocks_mhz = {};
  }
  store.add({&addition, 1});
}

std::optional<Trends> trends_for(Store& store, const Results& results, double threshold) {
  std::vector<Series> known;
  for (const auto& series : series_of(store, results)) {
    if (series) known.push_back(*series);
  }
  return known.empty() ? std::nullopt : std::optional(trends_of(store, known, threshold));
}

}  // namespace wg::history
