#pragma once

#include <optional>
#include <string>

#include "compare/compare.hpp"
#include "history/store.hpp"

namespace wg::history {

// With the history's noise. `baseline` is from baseline_from(), and gives the old side its name; it may be empty.
Comparison compare_with_history(Store& store, const std::vector<Results>& baseline, const Results& current,
                                const compare::Rules& rules);

// Adds `current`. Rows that would hide a slowdown do not become baselines.
void record_compared(Store& store, Results current, const Path& place, const Comparison& comparison);

// Of the benchmarks of `results`; nothing if the history has none of them.
std::optional<Trends> trends_for(Store& store, const Results& results, double threshold);

}  // namespace wg::history
