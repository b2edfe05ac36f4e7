#include "extract/choosing.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "hlo/diff/outline.hpp"

namespace wg::extract {
namespace {

using hlo::Instruction;

bool names_alike(std::string_view instruction, std::string_view kernel) {
  return std::ranges::equal(instruction, kernel,
                            [](char a, char b) { return a == b || (b == '_' && (a == '.' || a == '-')); });
}

const Instruction* fusion_of(const hlo::Module& module, const hlo::Computation* computation) {
  const Instruction* found = nullptr;
  any_instruction(module, [&](const Instruction& each) {
    if (each.opcode == hlo::Opcode::kFusion && each.callees[0] == computation) found = &each;
    return found != nullptr;
  });
  return found;
}

const Instruction& launched_for(const hlo::Module& module, const hlo::Computation* parent,
                                const Instruction* instruction) {
  while (const Instruction* fusion = fusion_of(module, parent)) {
    instruction = fusion;
    parent = *std::ranges::find_if(module.computations, [&](const hlo::Computation* each) {
      return each->position(*fusion) < each->instructions.size();
    });
  }
  if (instruction->opcode == hlo::Opcode::kAsyncStart) instruction = instruction->callees[0]->root;
  const hlo::Family family = instruction->family();
  if (family != hlo::Family::kFree && family != hlo::Family::kBookkeeping && family != hlo::Family::kControlFlow)
    return *instruction;
  throw Error(wg::format("'{}' is a {}, which cannot be cut out", instruction->name, instruction->opcode_name()),
              "Name a fusion or a library call; --top 0 lists them.");
}

}  // namespace

const Instruction& instruction_named(const hlo::Module& module, std::string_view name) {
  if (name.starts_with('%')) name.remove_prefix(1);
  const hlo::UniqueNames names = hlo::unique_names(module);
  for (const bool exactly : {true, false}) {
    for (const hlo::Computation* computation : module.computations) {
      for (const Instruction* instruction : computation->instructions) {
        const std::string& own = names.instructions[instruction->index];
        if (exactly ? own == name : names_alike(own, name)) return launched_for(module, computation, instruction);
      }
    }
  }
  std::vector<std::string_view> known;
  for (const hlo::diff::Unit& unit : hlo::diff::outline_of(module).units)
    known.emplace_back(names.instructions[unit.instruction->index]);
  const std::string nearest = did_you_mean(name, known);
  throw Error(
      wg::format("the module '{}' has no instruction '{}'", module.name, name),
      wg::format("{}{}Each compilation numbers them anew; --top 0 lists them.", nearest, nearest.empty() ? "" : " "));
}

std::vector<const Instruction*> costliest_instructions(const hlo::Module& module, const Roofline* roofline,
                                                       size_t count) {
  const hlo::diff::Outline outline = hlo::diff::outline_of(module);
  std::map<std::string_view, double> times_ns;
  for (size_t i = 0; roofline != nullptr && i < roofline->rows.size(); ++i)
    times_ns[roofline->rows[i].name] = roofline->rows[i].time_ns;
  const double flops = outline.total.flops + outline.total.transcendentals;
  std::vector<std::pair<double, const hlo::diff::Unit*>> priced;
  for (const hlo::diff::Unit& unit : outline.units) {
    const double price =
        roofline != nullptr ? times_ns[unit.instruction->name] : unit.share_of(flops, outline.total.bytes);
    if (unit.instruction->family() != hlo::Family::kCollective && price > 0) priced.emplace_back(price, &unit);
  }
  std::ranges::stable_sort(priced, std::greater(), [](const auto& entry) { return entry.first; });
  std::set<std::pair<hlo::diff::Hash, hlo::diff::Hash>> forms;
  std::vector<const Instruction*> chosen;
  for (const auto& [price, unit] : priced) {
    if (chosen.size() < count && forms.emplace(unit->form, unit->tuning).second) chosen.push_back(unit->instruction);
  }
  return chosen;
}

}  // namespace wg::extract
