#pragma once

#include <array>
#include <optional>
#include <string>

#include "hlo/cost/analysis.hpp"
#include "model/module_cost.hpp"

namespace wg::hlo {

enum class GroupBy { kOp, kInstruction, kSource };
constexpr auto enum_names(GroupBy) { return std::to_array<std::string_view>({"op", "instruction", "source"}); }

// The rows of a breakdown add up to the total, and those with the most flops come first.
ModuleCost summarize_cost(const Module& module, const CostAnalysis& analysis, std::optional<GroupBy> by);

// The opcode, with a custom call's target or a fusion's kind: "custom-call:__cublas$gemm", "fusion:kLoop".
std::string op_label(const Instruction& instruction);

// The instruction's own location; a fusion without one takes that of the last instruction inside that has one.
std::optional<std::string> source_of(const SourceIndex& sources, const Instruction& instruction);

}  // namespace wg::hlo
