#pragma once

#include <span>
#include <string>
#include <vector>

#include "explain/findings.hpp"
#include "model/explanation.hpp"

namespace wg::explain {

// "model.py:54", or the offset where the code has no line information.
std::string place_of(const sass::Kernel& kernel, size_t position);

// The lines at which warps spend most time, and those that findings point to.
std::vector<AnnotatedLine> annotate_lines(const sass::Kernel& kernel, std::span<const InstructionSamples> samples,
                                          std::span<const PlacedFinding> findings);

// Why warps did not issue, largest first.
std::vector<NamedShare> stalls_of(std::span<const InstructionSamples> samples);

}  // namespace wg::explain
