#include "cli/commands/spill_costs_option.hpp"

#include "base/format.hpp"
#include "results/load.hpp"

namespace wg::cli {

std::optional<ExplainedKernels> read_spill_costs_option(const Arguments& arguments) {
  const std::optional<std::string> path = arguments.text(kSpillCostsOption.name);
  if (!path) return std::nullopt;
  ExplainedKernels explained;
  const Results results = results::load_run(*path, results::Samples::kSkip);
  for (const Benchmark& row : results.benchmarks) {
    if (!row.explanation) continue;
    explained.timed.insert(explained.timed.end(), row.kernels.begin(), row.kernels.end());
    std::ranges::copy(row.explanation->kernels, std::back_inserter(explained.kernels));
  }
  if (explained.kernels.empty())
    throw Error(wg::format("{} explains no kernel", *path),
                "Make it with 'warpgauge run --explain --out DIR' on a GPU.");
  return explained;
}

}  // namespace wg::cli
