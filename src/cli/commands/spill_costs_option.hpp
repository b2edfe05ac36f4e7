#pragma once

#include <optional>
#include <vector>

#include "cli/framework/command.hpp"
#include "model/explanation.hpp"
#include "model/kernel.hpp"

namespace wg::cli {

const Option kSpillCostsOption{
    .name = "spill-costs",
    .value_name = "FILE",
    .help = "Price the spills from these results of 'warpgauge run --explain' on the same kernels",
    .holds = {Content::kResults}};

// Of one execution of each benchmark that was explained.
struct ExplainedKernels {
  std::vector<KernelSummary> timed;
  std::vector<KernelExplanation> kernels;
};

std::optional<ExplainedKernels> read_spill_costs_option(const Arguments& arguments);

}  // namespace wg::cli
