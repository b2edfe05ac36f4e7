#pragma once

#include <span>

#include "history/store.hpp"
#include "model/trend.hpp"

namespace wg::history {

// The figures of each series, and its steps that exceed `threshold`, with what else changed at each.
Trends trends_of(Store& store, std::span<const Series> series, double threshold);

// Every result of each series in turn, oldest first, the failed ones too.
void visit_entries(Store& store, std::span<const Series> series, const std::function<void(const HistoryEntry&)>& visit);

}  // namespace wg::history
