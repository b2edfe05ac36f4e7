#pragma once

#include <vector>

#include "explain/kernel.hpp"
#include "model/result.hpp"

// From a timed row to the kernels that are worth explaining, and from their explanations back to the row.
namespace wg::explain {

// Of a benchmark's time: a kernel that takes less is not explained, unless it spills.
constexpr double kLeastKernelShare = 0.02;

// Of a module those whose fusions lose most against their roofs, and otherwise the longest.
std::vector<const KernelSummary*> kernels_that_matter(const Benchmark& row);

// From the costs of the row, if the kernel is all of it, or of the instructions of a module that launch the kernel.
std::optional<double> declared_roof_share(const KernelSummary& kernel, const Benchmark& row);

// Fills in its explanation's kernels, its findings, what its spills cost, and a roof if it has none.
void add_to_row(std::vector<ExplainedLaunch> explained, const Card& card, Benchmark& row);

}  // namespace wg::explain
