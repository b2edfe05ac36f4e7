#pragma once

#include <optional>
#include <vector>

#include "explain/case.hpp"
#include "explain/estimator.hpp"
#include "model/finding.hpp"

namespace wg::explain {

struct PlacedFinding {
  Finding finding;
  // Of its instruction.
  std::optional<size_t> position;
};

// A kernel this near the peak of memory or of the tensor cores, or of its plain arithmetic, has reached its roof.
constexpr double kNearRoof = 0.8;

// The unit among those that comes nearest to its peak.
Unit roof_unit(const Times& demands);

// For one launch, the most to be won first.
std::vector<PlacedFinding> findings_of_launch(const Case& subject, const Estimator& estimator);
// Where nothing ran: by the share of the cycles, with loops weighted, that each is likely to cost.
std::vector<PlacedFinding> findings_of_code(const Case& subject);

// What one launch's use of local memory costs, however little. Nothing if it has none.
std::optional<double> spill_cost_ns(const Case& subject, const Estimator& estimator);

}  // namespace wg::explain
