#pragma once

#include <optional>
#include <vector>

#include "cli/framework/command.hpp"
#include "model/explanation.hpp"
#include "model/kernel.hpp"

namespace wg::cli {

const Option kExplainedOption{
    .name = "explained",
    .value_name = "FILE",
    .help = "The results of 'run --explain' on the same kernels, to tell what their spills cost",
    .holds = {Content::kResults}};

// Of one execution of each benchmark that was explained.
struct ExplainedKernels {
  std::vector<KernelSummary> timed;
  std::vector<KernelExplanation> kernels;
};

std::optional<ExplainedKernels> read_explained_option(const Arguments& arguments);

}  // namespace wg::cli
