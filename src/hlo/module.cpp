#include "hlo/module.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/source_frame.hpp"

namespace wg::hlo {
namespace {

// XLA's rule: a number after the last dot is kept if it is free, and else becomes the lowest free one.
class NameUniquer {
 public:
  std::string take(std::string_view name) {
    const size_t dot = name.rfind('.');
    const std::optional<int64_t> written =
        dot != std::string_view::npos && dot > 0 ? parse_integer(name.substr(dot + 1)) : std::nullopt;
    const std::string_view stem = written ? name.substr(0, dot) : name;
    Numbers& numbers = stems_[stem];
    int64_t number = written.value_or(0);
    while (!numbers.used.insert(number).second) number = numbers.next++;
    return number == 0 && !written ? std::string(stem) : wg::format("{}.{}", stem, number);
  }

 private:
  struct Numbers {
    std::unordered_set<int64_t> used;
    int64_t next = 0;
  };
  std::unordered_map<std::string_view, Numbers> stems_;
};

size_t callees_needed(const Instruction& instruction) {
  if (instruction.opcode == Opcode::kConditional) return instruction.operands.size() - 1;
  return std::ranges::count_if(info_of(instruction.opcode).attributes, [](const Attribute& attribute) {
    return attribute.required && attribute.syntax == Syntax::kCallee;
  });
}

// Row `id` of a table that counts from 1; empty if there is none.
Fields row(const std::vector<Fields>& table, int64_t id) {
  return id >= 1 && id <= std::ssize(table) ? table[id - 1] : Fields();
}

// 0 for the user's own file, 1 for an installed package's, which may hold their model, and 2 for a library of layers
// or Python's own.
int distance_from_user(std::string_view file) {
  constexpr std::string_view kLayers[] = {"jax/_src/",   "jax/experimental/", "flax/linen/", "flax/nnx/", "flax/core/",
                                          "haiku/_src/", "equinox/nn/",       "optax/_src/", "keras/src/"};
  if (file.empty()) return 3;
  if (std::ranges::any_of(kLayers, [&](std::string_view part) { return contains(file, part); })) return 2;
  if (contains(file, "site-packages/") || contains(file, "dist-packages/")) return 1;
  return is_users_file(file) ? 0 : 2;
}

}  // namespace

std::string_view Instruction::opcode_name() const {
  return opcode == Opcode::kUnknown ? fields.text(instruction_field::kOpcode) : info_of(opcode).name;
}

const Shape& Instruction::operand_shape(size_t position) const {
  if (position >= operands.size()) throw Error(wg::format("operand {} is missing", position));
  return *operands[position]->shape;
}

Computation* Module::add_computation(std::string_view computation_name, const std::vector<Instruction*>& instructions,
                                     Instruction* root) {
  size_t parameter_count = 0;
  for (Instruction* instruction : instructions) {
    instruction->index = static_cast<uint32_t>(instruction_count++);
    parameter_count += instruction->opcode == Opcode::kParameter ? 1 : 0;
  }
  const std::span<Instruction*> parameters = arena.make_array<Instruction*>(parameter_count);
  std::ranges::fill(parameters, nullptr);
  for (Instruction* instruction : instructions) {
    if (instruction->opcode != Opcode::kParameter) continue;
    const int64_t number = instruction->fields.integer(instruction_field::kParameterNumber);
    if (number < 0 || number >= std::ssize(parameters) || parameters[number] != nullptr) {
      throw Error(wg::format("'{}' is parameter({}), but the {} of '{}' must be numbered from 0, each number once",
                             instruction->name, number, plural(std::ssize(parameters), "parameter"), computation_name));
    }
    parameters[number] = instruction;
  }
  return computations.emplace_back(arena.make(Computation{.name = computation_name,
                                                          .instructions = arena.copy(instructions),
                                                          .parameters = parameters,
                                                          .root = root,
                                                          .index = static_cast<uint32_t>(computations.size())}));
}

void Module::adopt_entry_shapes() {
  parameter_shapes.clear();
  for (const Instruction* parameter : entry->parameters) parameter_shapes.push_back(parameter->shape);
  result_shape = entry->root->shape;
}

void check_arity(const Instruction& instruction) {
  const OpcodeInfo& info = info_of(instruction.opcode);
  const int64_t count = std::ssize(instruction.operands);
  if (count < info.min_operands || count > info.max_operands) {
    throw Error(wg::format("{} takes {}{}, not {}", info.name, info.max_operands > info.min_operands ? "at least " : "",
                           plural(info.min_operands, "operand"), count));
  }
  const size_t needed = callees_needed(instruction);
  if ((needed > 0 && instruction.callees.size() != needed) || std::ranges::count(instruction.callees, nullptr) > 0) {
    throw Error(wg::format("this {} needs {}", info.name, plural(needed, "computation")));
  }
}

std::string_view comparison_type(const Instruction& compare) {
  const std::string_view order = compare.fields.text(instruction_field::kComparisonOrder);
  if (info_of(compare.operand_shape(0).type).kind != NumberKind::kFloat || order.empty() || order == "PARTIAL")
    return compare.fields.text(instruction_field::kComparisonType);
  // Such an XLA has no weak order, and refuses the word instead of comparing in another way.
  return order == "TOTAL" ? "TOTALORDER" : "WEAKORDER";
}

UniqueNames unique_names(const Module& module) {
  UniqueNames names;
  names.instructions.reserve(module.instruction_count);
  NameUniquer computations;
  NameUniquer instructions;
  const auto take = [&](NameUniquer& uniquer, std::string_view name) {
    return module.names_are_unique ? std::string(name) : uniquer.take(name);
  };
  for (const Computation* computation : module.computations) {
    names.computations.push_back(take(computations, computation->name));
    for (const Instruction* instruction : computation->instructions) {
      names.instructions.push_back(take(instructions, instruction->name));
    }
  }
  return names;
}

SourceIndex::SourceIndex(const Module& module) : files_(module.fields.messages({module_field::kStackFrames, 1})) {
  const std::vector<Fields> locations = module.fields.messages({module_field::kStackFrames, 3});
  const auto distance = [&](Fields location) { return distance_from_user(row(files_, location.integer(1)).bytes()); };
  // A frame comes after its caller's.
  for (const Fields frame : module.fields.messages({module_field::kStackFrames, 4})) {
    const Fields own = row(locations, frame.integer(1));
    const Fields outer = row(chosen_, frame.integer(2));
    chosen_.push_back(distance(outer) < distance(own) ? outer : own);
  }
}

std::string SourceIndex::location_of(const Instruction& instruction) const {
  const Fields metadata = instruction.metadata();
  std::string_view file = metadata.text(metadata_field::kSourceFile);
  int64_t line = metadata.integer(metadata_field::kSourceLine);
  const Fields location = row(chosen_, metadata.integer(metadata_field::kStackFrameId));
  if (const std::string_view other = row(files_, location.integer(1)).bytes();
      distance_from_user(other) < distance_from_user(file)) {
    file = other;
    line = location.integer(3);
  }
  // For StableHLO without locations, XLA names the lines of the text that it was handed as "-".
  return file.empty() || file == "-" ? std::string() : wg::format("{}:{}", file, line);
}

}  // namespace wg::hlo
