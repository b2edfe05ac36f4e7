#include "analysis/steps/step_pair.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/units.hpp"

namespace wg::analysis {
namespace {

int64_t change_ns(const StepChange& row) { return row.second_ns - row.first_ns; }

std::vector<StepChange> changes_of(const std::vector<StepWork>& first, const std::vector<StepWork>& second) {
  std::map<std::string_view, StepChange> rows;
  for (const StepWork& work : first) rows[work.name] = {work.name, work.time_ns};
  for (const StepWork& work : second)
    rows.try_emplace(work.name, StepChange{work.name}).first->second.second_ns = work.time_ns;
  std::vector<StepChange> changes;
  changes.reserve(rows.size());
  for (auto& [name, row] : rows) changes.push_back(std::move(row));
  std::ranges::stable_sort(changes, std::greater(), [](const StepChange& row) { return std::abs(change_ns(row)); });
  return changes;
}

std::string describe_change(const StepStats& first, const StepStats& second, const StepPair& pair) {
  const int64_t total_ns = pair.second_ns - pair.first_ns;
  const auto shown = [](int64_t time_ns) { return format_duration(static_cast<double>(std::abs(time_ns))); };
  std::string text =
      wg::format("A step takes {} in the first and {} in the second", shown(pair.first_ns), shown(pair.second_ns));
  if (total_ns == 0) return text + ".";
  text += wg::format(", {} {}",
                     format_percent(std::abs(static_cast<double>(total_ns)) / static_cast<double>(pair.first_ns)),
                     total_ns < 0 ? "less" : "more");
  const auto holds = [](const StepStats& steps, int64_t time_ns) {
    return time_ns >= steps.min_ns && time_ns <= steps.max_ns;
  };
  if (holds(first, pair.second_ns) && holds(second, pair.first_ns))
    return text + ", which is within what their steps vary by.";
  const int64_t busy_ns = second.busy_ns - first.busy_ns;
  const int64_t idle_ns = total_ns - busy_ns;
  text += wg::format(". The GPU is busy for {} {}, and idle for {} {}.", shown(busy_ns), busy_ns < 0 ? "less" : "more",
                     shown(idle_ns), idle_ns < 0 ? "less" : "more");
  if (pair.ops.empty() || 10.0 * std::abs(change_ns(pair.ops[0])) < std::abs(total_ns)) return text;
  return text + wg::format(" {} changed most, from {} to {}.", pair.ops[0].name, shown(pair.ops[0].first_ns),
                           shown(pair.ops[0].second_ns));
}

}  // namespace

bool is_uneven(const StepStats& steps) {
  constexpr double kUneven = 1.15;
  return static_cast<double>(*steps.mean_ns) > kUneven * static_cast<double>(*steps.median_ns);
}

std::optional<StepPair> pair_steps(const StepStats& first, const StepStats& second) {
  if (!first.median_ns || !second.median_ns) return std::nullopt;
  StepPair pair{.first_ns = *first.median_ns,
                .second_ns = *second.median_ns,
                .by_op = !first.by_op.empty() && !second.by_op.empty()};
  for (size_t i = 0; i < kBudgetParts; ++i)
    pair.budget.push_back(
        {std::string(name_of(first.budget[i].part)), first.budget[i].time_ns, second.budget[i].time_ns});
  pair.ops = pair.by_op ? changes_of(first.by_op, second.by_op) : changes_of(first.by_kernel, second.by_kernel);
  pair.sentence = describe_change(first, second, pair);
  if (is_uneven(first) || is_uneven(second)) {
    pair.sentence = wg::format(
        "Some steps are far longer than the rest: the mean step takes {} in the first and {} in the second. What "
        "follows is of the median. {}",
        format_duration(static_cast<double>(*first.mean_ns)), format_duration(static_cast<double>(*second.mean_ns)),
        pair.sentence);
  }
  if (first.found_by != second.found_by)
    pair.sentence += " Their steps were found in different ways, and may not be the same work.";
  return pair;
}

}  // namespace wg::analysis
