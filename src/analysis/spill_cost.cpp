#include "analysis/spill_cost.hpp"

#include "base/demangle.hpp"

namespace wg::analysis {

void add_spill_costs(std::vector<Spill>& spills, std::span<const KernelExplanation> explained) {
  for (Spill& spill : spills) {
    if (!spill.use || spill.use->verdict != SpillVerdict::kSpills) continue;
    const std::string name = demangle(spill.function);
    double cost_ns = 0;
    double total_ns = 0;
    for (const KernelExplanation& kernel : explained) {
      // XLA gives one name to many variants.
      if (kernel.name != name || kernel.local_memory_bytes != spill.use->local_memory_bytes || !kernel.spill_ns)
        continue;
      cost_ns += *kernel.spill_ns;
      total_ns += kernel.total_ns.value_or(0);
      if (kernel.code && kernel.code->contains("local_in_loops"))
        spill.use->in_loop = kernel.code->at("local_in_loops") > 0;
    }
    if (total_ns > 0) spill.use->spill_ns = spill.use->total_ns * cost_ns / total_ns;
  }
}

}  // namespace wg::analysis
