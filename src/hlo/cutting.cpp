#include "hlo/cutting.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"

namespace wg::hlo {
namespace {

constexpr uint8_t kOutputToOperandAliases = 74;
constexpr int64_t kMayAlias = 1;

const Instruction* past_bitcasts(const Instruction* instruction) {
  while (instruction->opcode == Opcode::kBitcast) instruction = instruction->operands[0];
  return instruction;
}

// By the result's member, or 0 for a single array: the operand whose buffer it is written to.
std::map<int64_t, size_t> overwritten_operands(const Instruction& instruction) {
  std::map<int64_t, size_t> operands;
  const auto arrays = static_cast<size_t>(std::max<int64_t>(std::ssize(instruction.shape->members), 1));
  if (instruction.opcode == Opcode::kDynamicUpdateSlice || instruction.opcode == Opcode::kScatter ||
      instruction.opcode == Opcode::kSort) {
    for (size_t i = 0; i < arrays; ++i) operands[static_cast<int64_t>(i)] = i;
  }
  if (instruction.opcode == Opcode::kFusion) {
    Instruction* const& root = instruction.callees[0]->root;
    const std::span<Instruction* const> outputs = root->opcode == Opcode::kTuple ? root->operands : std::span(&root, 1);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Instruction& output = *past_bitcasts(outputs[i]);
      for (const auto& [member, operand] :
           output.opcode == Opcode::kFusion ? decltype(operands)() : overwritten_operands(output)) {
        const Instruction* input = operand < output.operands.size() ? past_bitcasts(output.operands[operand]) : &output;
        if (input->opcode == Opcode::kParameter)
          operands[member + static_cast<int64_t>(i)] = input->fields.integer(instruction_field::kParameterNumber);
      }
    }
  }
  for (const Fields alias : instruction.fields.messages(kOutputToOperandAliases)) {
    const std::vector<int64_t> index = alias.integers(1);
    if (index.size() <= 1 && alias.integers(3).empty()) operands[index.empty() ? 0 : index[0]] = alias.integer(2);
  }
  return operands;
}

// Adds those that the module donates to its outputs, as an optimiser does its weights.
std::map<int64_t, size_t> with_donations(const Module& module, const Instruction& instruction,
                                         std::map<int64_t, size_t> operands) {
  const Instruction& root = *module.entry->root;
  for (const Fields alias : module.fields.messages({module_field::kAliases, 1})) {
    const std::vector<int64_t> index = alias.integers(1);
    const auto number = static_cast<size_t>(alias.integer(2));
    const bool is_member =
        index.size() == 1 && root.opcode == Opcode::kTuple && static_cast<size_t>(index[0]) < root.operands.size();
    if (number >= module.entry->parameters.size() || !alias.integers(3).empty()) continue;
    const Instruction* output = past_bitcasts(is_member ? root.operands[index[0]] : &root);
    int64_t member = is_member || index.empty() ? 0 : index[0];
    if (output->opcode == Opcode::kGetTupleElement) {
      member = output->fields.integer(instruction_field::kTupleIndex);
      output = output->operands[0];
    }
    const auto operand = std::ranges::find(instruction.operands, module.entry->parameters[number], past_bitcasts);
    if (output == &instruction && operand != instruction.operands.end())
      operands.try_emplace(member, operand - instruction.operands.begin());
  }
  return operands;
}

// The members of a tuple that the module goes on to use; all of them if it takes the tuple whole, or uses none.
std::vector<int64_t> used_members(const Module& module, const Instruction& instruction) {
  std::set<int64_t> used;
  const bool is_taken_whole = any_instruction(module, [&](const Instruction& user) {
    if (std::ranges::count(user.operands, &instruction) == 0) return false;
    used.insert(user.fields.integer(instruction_field::kTupleIndex));
    return user.opcode != Opcode::kGetTupleElement;
  });
  const bool is_all = is_taken_whole || used.empty() || instruction.opcode != Opcode::kCustomCall;
  for (int64_t i = 0; is_all && i < std::ssize(instruction.shape->members); ++i) used.insert(i);
  return {used.begin(), used.end()};
}

class Cutter {
 public:
  Cutter(const Module& source, const Instruction& target)
      : source_(source), target_(target), overwritten_(with_donations(source, target, overwritten_operands(target))) {}

  std::unique_ptr<Module> run() {
    copy_callees();
    std::vector<Instruction*> operands;
    operands.reserve(target_.operands.size());
    for (size_t i = 0; i < target_.operands.size(); ++i) operands.push_back(stand_in_for(i));
    Instruction* copy = entry_.emplace_back(clone(target_, operands));
    std::vector<int64_t> members{0};
    Instruction* root = copy;
    if (target_.shape->is_tuple()) {
      members = used_members(source_, target_);
      if (members.size() < target_.shape->members.size()) root = select(copy, members);
    }
    cut_->name = target_.name;
    std::ranges::replace(cut_->name, '.', '_');
    cut_->entry = cut_->add_computation("main", entry_, root);
    cut_->adopt_entry_shapes();
    cut_->is_scheduled = source_.is_scheduled;
    cut_->names_are_unique = false;
    cut_->fields = cut_->arena.copy(module_fields(*copy, members, root->shape->is_tuple()));
    return std::move(cut_);
  }

 private:
  // Without what ties it to other instructions or devices.
  Instruction* clone(const Instruction& original, const std::vector<Instruction*>& operands) {
    wire::Writer fields;
    original.fields.for_each_encoded([&](const wire::Reader& field, std::string_view encoded) {
      if (field.number() != instruction_field::kSharding) fields.raw(encoded);
    });
    std::vector<Computation*> callees;
    for (const Computation* callee : original.callees) callees.push_back(computations_.at(callee->index));
    return cut_->arena.make(Instruction{.name = original.name,
                                        .shape = original.shape,
                                        .operands = cut_->arena.copy(operands),
                                        .callees = cut_->arena.copy(callees),
                                        .fields = cut_->arena.copy(fields.data()),
                                        .opcode = original.opcode});
  }

  void copy_callees() {
    for (const Computation* callee : target_.callees) computations_[callee->index];
    // A computation comes after those that it calls.
    for (size_t i = source_.computations.size(); i-- > 0;) {
      if (!computations_.contains(i)) continue;
      for (const Instruction* instruction : source_.computations[i]->instructions) {
        for (const Computation* callee : instruction->callees) computations_[callee->index];
      }
    }
    for (auto& [index, copy] : computations_) {
      const Computation& original = *source_.computations[index];
      std::vector<Instruction*> instructions;
      for (const Instruction* instruction : original.instructions) {
        std::vector<Instruction*> operands;
        for (const Instruction* operand : instruction->operands)
          operands.push_back(instructions[original.position(*operand)]);
        instructions.push_back(clone(*instruction, operands));
      }
      copy = cut_->add_computation(original.name, instructions, instructions[original.position(*original.root)]);
    }
  }

  Instruction* add(Opcode opcode, std::string_view name, const Shape* shape, const std::vector<Instruction*>& operands,
                   const wire::Writer& fields = {}) {
    return entry_.emplace_back(cut_->arena.make(Instruction{.name = name,
                                                            .shape = shape,
                                                            .operands = cut_->arena.copy(operands),
                                                            .fields = cut_->arena.copy(fields.data()),
                                                            .opcode = opcode}));
  }

  Instruction* add_input(std::string_view name, const Shape& shape) {
    if (shape.type == ElementType::kToken) return add(Opcode::kAfterAll, name, &shape, {});
    if (!shape.is_tuple())
      return add(Opcode::kParameter, name, &shape, {},
                 wire::Writer().integer(instruction_field::kParameterNumber, parameters_++));
    std::vector<Instruction*> members;
    for (const Shape* member : shape.members) members.push_back(add_input(name, *member));
    return add(Opcode::kTuple, name, &shape, members);
  }

  // Operands that were one buffer stay one, so that no more is read than in the whole module.
  Instruction* stand_in_for(size_t position) {
    const Instruction& operand = *target_.operands[position];
    Instruction*& known = stand_ins_[&operand];
    if (known != nullptr) return known;
    const bool is_overwritten =
        std::ranges::any_of(overwritten_, [&](const auto& entry) { return entry.second == position; });
    if (operand.opcode == Opcode::kConstant && !operand.is_elided_constant() && !is_overwritten)
      return known = entry_.emplace_back(clone(operand, {}));
    Instruction*& buffer = buffers_[past_bitcasts(&operand)];
    if (buffer != nullptr) return known = add(Opcode::kBitcast, operand.name, operand.shape, {buffer});
    return known = buffer = add_input(operand.name, *operand.shape);
  }

  // A library's scratch memory is no result.
  Instruction* select(Instruction* tuple, const std::vector<int64_t>& members) {
    std::vector<Instruction*> elements;
    std::vector<const Shape*> shapes;
    for (const int64_t index : members) {
      shapes.push_back(&tuple->shape->member(index));
      elements.push_back(add(Opcode::kGetTupleElement, "result", shapes.back(), {tuple},
                             wire::Writer().integer(instruction_field::kTupleIndex, index)));
    }
    return elements.size() == 1 ? elements[0]
                                : add(Opcode::kTuple, "results", make_tuple_shape(cut_->arena, shapes), elements);
  }

  // The copies that made an operand safe to overwrite stay behind, so its parameter is donated instead.
  std::string module_fields(const Instruction& copy, const std::vector<int64_t>& members, bool gives_tuple) const {
    wire::Writer out;
    source_.fields.for_each_encoded([&](const wire::Reader& field, std::string_view encoded) {
      if (field.number() == module_field::kStackFrames || field.number() == module_field::kFrontendAttributes)
        out.raw(encoded);
    });
    std::set<const Instruction*> donated;
    for (const auto& entry : source_.is_scheduled ? overwritten_ : decltype(overwritten_)()) {
      const auto place = std::ranges::find(members, entry.first);
      if (place == members.end() || entry.second >= copy.operands.size()) continue;
      const Instruction* parameter = past_bitcasts(copy.operands[entry.second]);
      if (parameter->opcode != Opcode::kParameter || !donated.insert(parameter).second) continue;
      out.message(module_field::kAliases, [&] {
        out.message(1, [&] {
          out.packed_integers(1, std::vector<int64_t>(gives_tuple ? 1 : 0, place - members.begin()));
          out.integer(2, parameter->fields.integer(instruction_field::kParameterNumber)).integer(4, kMayAlias);
        });
      });
    }
    return out.take();
  }

  const Module& source_;
  const Instruction& target_;
  std::map<int64_t, size_t> overwritten_;
  std::unique_ptr<Module> cut_ = std::make_unique<Module>();
  // By their index in the source.
  std::map<uint32_t, Computation*> computations_;
  std::vector<Instruction*> entry_;
  std::map<const Instruction*, Instruction*> stand_ins_;
  std::map<const Instruction*, Instruction*> buffers_;
  int64_t parameters_ = 0;
};

}  // namespace

std::unique_ptr<Module> cut_out(const Module& module, const Instruction& instruction) {
  const auto needs_others = [](const Instruction& each) {
    constexpr Opcode kTransfers[] = {Opcode::kSend, Opcode::kRecv, Opcode::kInfeed, Opcode::kOutfeed,
                                     Opcode::kCopyStart};
    return each.family() == Family::kCollective || std::ranges::count(kTransfers, each.opcode) > 0;
  };
  std::unique_ptr<Module> cut = Cutter(module, instruction).run();
  if (any_instruction(*cut, needs_others)) {
    throw Error(
        wg::format("'{}' exchanges data with other devices or the host, so it cannot run alone", instruction.name),
        "Name a fusion or a library call.");
  }
  return cut;
}

}  // namespace wg::hlo
