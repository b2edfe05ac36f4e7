#include "report/ranking_text.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/figures.hpp"

namespace wg::report {
namespace {

std::string winner_sentence(const std::vector<const Benchmark*>& rivals) {
  const int best = std::ranges::min(rivals, {}, [](const Benchmark* row) { return row->rank->place; })->rank->place;
  std::vector<const Benchmark*> leaders = rivals;
  std::erase_if(leaders, [&](const Benchmark* row) { return row->rank->place != best; });
  const Benchmark& first = *leaders.front();
  // A merge does not join rankings whose baselines differ, since they may solve different problems.
  const auto stranger = std::find_if(leaders.begin() + 1, leaders.end(), [&](const Benchmark* row) {
    return !first.rank->tied || !row->rank->tied || row->rank->baseline != first.rank->baseline;
  });
  if (stranger != leaders.end())
    return wg::format("{} and {} each lead a ranking of their own.", first.name, (*stranger)->name);
  const bool is_untrusted = std::ranges::any_of(
      rivals, [](const Benchmark* row) { return row->trust && row->trust->verdict == Verdict::kUntrusted; });
  const std::string_view doubt = is_untrusted ? ", but this rests on an untrusted time" : "";
  if (leaders.size() > 1) {
    return wg::format("{} and {} {}cannot be told apart{}.", first.name,
                      leaders.size() == 2 ? leaders[1]->name : wg::format("{} others", leaders.size() - 1),
                      leaders.size() < rivals.size() ? "are the fastest, and " : "", doubt);
  }
  const Rank& rank = *first.rank;
  if (!rank.speedup || !rank.baseline || rank.baseline == first.name)
    return wg::format("{} is the fastest{}.", first.name, doubt);
  return wg::format("{} is the fastest, and {} times as fast as {}{}{}.", first.name,
                    format_significant(*rank.speedup, 3), *rank.baseline, metric_suffix(rank.metric.value_or("")),
                    doubt);
}

}  // namespace

Rankings::Rankings(const Results& results) {
  for (const Benchmark& row : results.benchmarks) {
    if (!row.rank || !row.measured()) continue;
    std::vector<const Benchmark*>& group = groups_[key_of(row)];
    group.push_back(&row);
    if (group.size() == 2) in_order_.push_back(key_of(row));
  }
}

Rankings::Key Rankings::key_of(const Benchmark& row) {
  return {row.rank->group, row.device, row.experiment.value_or(Experiment()).mode};
}

std::string Rankings::place_of(const Benchmark& row) const {
  if (!row.rank || !row.measured() || groups_.at(key_of(row)).size() < 2) return {};
  return wg::format("{}{}", row.rank->tied ? "=" : "", row.rank->place);
}

std::string Rankings::conclusion() const {
  constexpr size_t kMostGroups = 3;
  std::vector<std::string> sentences;
  for (const Key& key : std::span(in_order_).first(std::min(kMostGroups, in_order_.size())))
    sentences.push_back(winner_sentence(groups_.at(key)));
  std::erase(sentences, "");
  if (in_order_.size() > kMostGroups)
    sentences.push_back(wg::format("The table ranks {}.", plural(in_order_.size() - kMostGroups, "more group")));
  return join(sentences, " ");
}

std::string format_speedup(const Benchmark& row) {
  if (!row.rank || !row.rank->speedup) return {};
  const Rank& rank = *row.rank;
  if (rank.baseline == row.name) return "baseline";
  const double low = rank.speedup_low.value_or(0);
  const double high = rank.speedup_high.value_or(0);
  // Past this the two sides differ too much for one figure.
  constexpr double kWide = 1.3;
  return wg::format("{}x {}{}", format_significant(*rank.speedup, 3),
                    high > kWide * *rank.speedup
                        ? wg::format("({} to {})", format_significant(low, 2), format_significant(high, 2))
                        : format_interval(*rank.speedup, low, high),
                    metric_suffix(rank.metric.value_or("")));
}

std::string_view metric_suffix(std::string_view metric) {
  return metric == "loop" ? " in a loop" : metric == "span" ? " by span" : "";
}

}  // namespace wg::report
