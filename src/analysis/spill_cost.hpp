#pragma once

#include <span>
#include <vector>

#include "model/explanation.hpp"
#include "model/spill.hpp"

namespace wg::analysis {

// Gives each spill that ran the share of its time that it costs in an explained kernel of the same name and local
// memory.
void add_spill_costs(std::vector<Spill>& spills, std::span<const KernelExplanation> explained);

}  // namespace wg::analysis
