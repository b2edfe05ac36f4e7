#pragma once

#include <optional>
#include <string>
#include <vector>

#include "explain/case.hpp"

// A rule looks for one fault in a scenario. If that is there it says so, and changes the scenario as the remedy would.
namespace wg::explain {

struct Diagnosis {
  std::string detail;
  std::string advice;
  std::optional<std::string> caveat;
  // The item that is most to blame.
  std::optional<size_t> culprit;
};

using Rule = std::optional<Diagnosis>(const Case&, Scenario&);

// In memory_rules.cpp.
Rule mend_uncoalesced, mend_bank_conflicts, mend_spill, mend_narrow_loads, mend_atomics;
// In execution_rules.cpp.
Rule mend_divergence, mend_f64, mend_no_tensor_cores, mend_barriers;
// In shape_rules.cpp.
Rule mend_low_occupancy, mend_small_grid, mend_tail;

// The item for which `blame` is largest, if it is above zero for any.
std::optional<size_t> worst_item(const Scenario& scenario, const auto& blame) {
  std::optional<size_t> worst;
  double most = 0;
  for (size_t i = 0; i < scenario.items.size(); ++i) {
    const double figure = blame(scenario.items[i]);
    if (figure > most) worst = i, most = figure;
  }
  return worst;
}

// Its share of the instructions executed.
inline double share_of_executions(const Scenario& scenario, const auto& counts) {
  const double all = scenario.sum([](const Item& item) { return item.executions; });
  return all > 0 ? scenario.sum([&](const Item& item) { return counts(item) ? item.executions : 0; }) / all : 0;
}

// Such kernels hide latency by pipelines of their own, and are built for few warps.
inline bool feeds_tensor_cores(const Scenario& scenario) {
  return share_of_executions(scenario, [](const Item& item) { return item.sort == Sort::kTensor; }) > 0;
}

}  // namespace wg::explain
