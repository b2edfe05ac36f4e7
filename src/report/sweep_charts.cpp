#include "report/sweep_charts.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"

namespace wg::report {
namespace {

using ParameterNames = std::set<std::string>;

// A rank group is named SWEEP/PROBLEM, and then its mode if both were run.
std::string sweep_of(const Benchmark& row) {
  std::string_view group = row.rank->group;
  const std::string mode = row.experiment ? wg::format("/{}", name_of(row.experiment->mode)) : "";
  const bool has_mode = !mode.empty() && group.ends_with(mode);
  if (has_mode) group.remove_suffix(mode.size());
  return std::string(group.substr(0, group.rfind('/'))) + (has_mode ? mode : "");
}

std::string parameter_of(const Benchmark& row, const std::string& name) {
  const auto found = row.workload.parameters.find(name);
  return found != row.workload.parameters.end() ? found->second : "";
}

void add_differences(const Benchmark& one, const Benchmark& other, ParameterNames& names) {
  for (const Benchmark* row : {&one, &other}) {
    for (const auto& [name, value] : row->workload.parameters) {
      if (parameter_of(one, name) != parameter_of(other, name)) names.insert(name);
    }
  }
}

std::string label_of(const Benchmark& row, const ParameterNames& names) {
  std::vector<std::string> parts;
  for (const std::string& name : names) {
    const std::string value = parameter_of(row, name);
    const bool speaks_for_itself = name == "variant" || name == "kernel" || name == "provider";
    if (!value.empty()) parts.push_back(speaks_for_itself ? value : wg::format("{}={}", name, value));
  }
  return join(parts, ", ");
}

template <typename Item>
Item& find_or_add(std::vector<Item>& items, std::string Item::* key, const std::string& value) {
  const auto found = std::ranges::find(items, value, key);
  if (found != items.end()) return *found;
  items.emplace_back().*key = value;
  return items.back();
}

void add_charts(const std::string& sweep, const std::vector<Benchmark>& all, const std::vector<int64_t>& rows,
                std::vector<SweepChart>& charts) {
  ParameterNames axes;
  ParameterNames of_variant = {"variant"};
  std::map<std::string_view, const Benchmark*> first_of_group;
  for (const int64_t index : rows) {
    const Benchmark& row = all[index];
    add_differences(all[rows[0]], row, axes);
    add_differences(*first_of_group.try_emplace(row.rank->group, &row).first->second, row, of_variant);
  }
  std::erase_if(axes, [&](const std::string& name) { return of_variant.contains(name); });
  std::multimap<size_t, std::string, std::greater<>> longest_first;
  for (const std::string& axis : axes) {
    std::set<std::string> values;
    for (const int64_t index : rows) values.insert(parameter_of(all[index], axis));
    longest_first.emplace(values.size(), axis);
  }
  for (const auto& [length, axis] : longest_first) {
    ParameterNames others = axes;
    others.erase(axis);
    SweepChart chart{sweep, axis};
    for (const int64_t index : rows) {
      const Benchmark& row = all[index];
      SweepSlice& slice = find_or_add(chart.slices, &SweepSlice::held, label_of(row, others));
      SweepLine& line = find_or_add(slice.lines, &SweepLine::variant, label_of(row, of_variant));
      line.is_baseline = row.rank->baseline == row.name;
      line.rows.push_back(index);
    }
    // An axis that follows from the others never moves alone, so its chart holds nothing fixed.
    const auto is_one_point = [](const SweepSlice& slice) {
      return std::ranges::all_of(slice.lines, [](const SweepLine& line) { return line.rows.size() == 1; });
    };
    if (std::ranges::all_of(chart.slices, is_one_point)) {
      SweepSlice whole;
      for (const SweepSlice& slice : chart.slices) {
        for (const SweepLine& line : slice.lines) {
          SweepLine& joined = find_or_add(whole.lines, &SweepLine::variant, line.variant);
          joined.is_baseline = line.is_baseline;
          joined.rows.push_back(line.rows[0]);
        }
      }
      chart.slices = {std::move(whole)};
    }
    charts.push_back(std::move(chart));
  }
}

}  // namespace

std::vector<SweepChart> sweep_charts(const Results& results) {
  std::map<std::string, std::vector<int64_t>> sweeps;
  for (int64_t index = 0; const Benchmark& row : results.benchmarks) {
    if (row.rank && row.measured()) sweeps[sweep_of(row)].push_back(index);
    ++index;
  }
  std::vector<SweepChart> charts;
  for (const auto& [sweep, rows] : sweeps) add_charts(sweep, results.benchmarks, rows, charts);
  return charts;
}

}  // namespace wg::report
