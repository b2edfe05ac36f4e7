#include "hlo/diff/outline.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "hlo/diff/settings.hpp"

namespace wg::hlo::diff {
namespace {

using enum Opcode;

constexpr uint32_t kNone = UINT32_MAX;

Hash hash_of(std::string_view text) { return text.empty() ? 0 : hash64(text); }
Hash hash_of(double number) { return std::bit_cast<Hash>(number); }

Hash hash_of(const std::map<std::string, std::string>& settings, bool with_defaults) {
  Hash hash = 0;
  for (const auto& [key, value] : settings) {
    if (with_defaults || !is_default_setting(value)) hash = mix(hash, hash_of(key), hash_of(value));
  }
  return hash;
}

Hash hash_of(const Shape& array) {
  Hash hash = mix(static_cast<Hash>(array.type), array.layout.integer(layout_field::kMemorySpace));
  for (const int64_t size : array.dims) hash = mix(hash, size);
  // A dimension of one element can stand anywhere in a layout.
  for (const int64_t axis : array.minor_to_major) hash = array.dims[axis] == 1 ? hash : mix(hash, axis);
  return hash;
}

bool is_any_of(Opcode opcode, std::initializer_list<Opcode> opcodes) {
  return std::ranges::find(opcodes, opcode) != opcodes.end();
}

Role role_of(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  if (is_any_of(opcode, {kParameter, kConstant})) return Role::kInput;
  if (is_any_of(opcode, {kBroadcast, kConvert, kCopy, kCopyStart, kPad, kReshape, kTranspose})) return Role::kMove;
  if (opcode == kReduce) return Role::kReduction;
  const bool is_light = instruction.family() == Family::kArithmetic ||
                        instruction.family() == Family::kTranscendental ||
                        is_any_of(opcode, {kSlice, kDynamicSlice, kConcatenate, kIota, kReverse, kDynamicUpdateSlice});
  return is_light ? Role::kLight : Role::kHeavy;
}

Hash label_of(const Instruction& instruction) {
  const std::string_view target = instruction.target();
  if (is_product(instruction)) return hash_of("product");
  if (contains(target, "cub_sort") || contains(target, "RadixSort")) return hash_of("sort");
  if (target.ends_with("TopK")) return hash_of("topk");
  std::string_view name = instruction.opcode == kCustomCall ? target : instruction.opcode_name();
  if (name.ends_with("-start")) name.remove_suffix(6);
  return hash_of(name);
}

// The hashes of what each instruction and computation does, whatever its operands are.
class Forms {
 public:
  struct Form {
    Hash fixed = 0;
    Hash tuned = 0;
  };

  explicit Forms(const Module& module) : own_(module.instruction_count), computations_(module.computations.size()) {
    std::vector<Hash> deep(module.instruction_count);
    for (const Computation* computation : module.computations) {
      Form& whole = computations_[computation->index];
      for (const Instruction* instruction : computation->instructions) {
        own_[instruction->index] = read(*instruction);
        whole.tuned += own_[instruction->index].tuned;
        // The order of a fusion's outputs, like that of its parameters, is an accident.
        const bool is_tuple = instruction->opcode == kTuple;
        Hash hash = is_tuple ? 0 : own_[instruction->index].fixed;
        for (const Instruction* operand : instruction->operands)
          hash = is_tuple ? hash + deep[operand->index] : mix(hash, deep[operand->index]);
        deep[instruction->index] = hash;
      }
      whole.fixed = mix(deep[computation->root->index], computation->parameters.size());
    }
  }

  const Form& of(const Instruction& instruction) const { return own_[instruction.index]; }

 private:
  Form read(const Instruction& instruction) {
    const auto [known, is_new] =
        configs_.at(has_own_keys(instruction) ? 1 : 0).try_emplace(instruction.backend_config());
    if (is_new) {
      const Settings settings = read_backend_config(instruction);
      known->second = {hash_of(settings.fixed, false), hash_of(settings.tuned, false)};
    }
    Form form = known->second;
    form.fixed = mix(form.fixed, hash_of(instruction.opcode_name()), hash_of(attributes_of(instruction), true));
    for (const Computation* callee : instruction.callees) {
      form.fixed = mix(form.fixed, computations_[callee->index].fixed);
      form.tuned += computations_[callee->index].tuned;
    }
    if (instruction.opcode == kFusion || instruction.opcode == kTuple) return form;
    for (const Shape* result : results_of(instruction)) form.fixed = mix(form.fixed, hash_of(*result));
    return form;
  }

  std::vector<Form> own_;
  std::vector<Form> computations_;
  std::array<std::unordered_map<std::string_view, Form>, 2> configs_;
};

class Outliner {
 public:
  explicit Outliner(const Module& module)
      : outline_{module, SourceIndex(module)},
        cost_(analyze_cost(module, CostModel::kExecuted)),
        forms_(module),
        flows_(module.instruction_count),
        visited_(module.computations.size()) {
    for (const Unpriced& unpriced : cost_.unpriced) unpriced_.insert(unpriced.instruction);
    for (const Loop& loop : cost_.loops) {
      if (!loop.trips) open_loops_.insert(loop.instruction);
    }
  }

  Outline run() {
    const Flow result = visit(*outline_.module.entry, {}, {});
    while (!too_deep_.empty()) {
      const Computation* computation = too_deep_.back();
      too_deep_.pop_back();
      visit(*computation, {}, {});
    }
    place_values(result);
    for (Unit& unit : outline_.units) place_unit(unit);
    outline_.total = cost_.total;
    outline_.open_loops = std::ssize(open_loops_);
    return std::move(outline_);
  }

 private:
  // What an instruction hands to its users: a value, or a tuple of flows.
  struct Flow {
    uint32_t value = kNone;
    uint32_t tuple = kNone;
  };
  struct Scope {
    uint32_t unit = kNone;
    // The nearest loop or call that has metadata.
    const Instruction* caller = nullptr;
    int depth = 0;
    int open_loops = 0;
  };

  Flow flow_of(const Instruction* instruction) const { return flows_[instruction->index]; }

  std::vector<Flow> operand_flows(const Instruction& instruction) const {
    std::vector<Flow> flows;
    flows.reserve(instruction.operands.size());
    for (const Instruction* operand : instruction.operands) flows.push_back(flow_of(operand));
    return flows;
  }

  // A computation that is called again is not entered again; `again` stands for its result.
  Flow visit(const Computation& computation, std::span<const Flow> arguments, Scope scope,
             Flow again = {kNone, kNone}) {
    if (visited_[computation.index]) return again;
    if (++scope.depth > kMaxNesting) {
      if (scope.unit == kNone) too_deep_.push_back(&computation);
      return again;
    }
    visited_[computation.index] = true;
    for (const Instruction* instruction : computation.instructions) {
      const auto number = static_cast<size_t>(instruction->fields.integer(instruction_field::kParameterNumber));
      const bool is_bound = instruction->opcode == kParameter && number < arguments.size();
      flows_[instruction->index] = is_bound ? arguments[number] : follow(*instruction, computation, scope);
    }
    return flow_of(computation.root);
  }

  Flow follow(const Instruction& instruction, const Computation& parent, Scope scope) {
    if (role_of(instruction) == Role::kInput) return {add_value(instruction, scope)};
    if (instruction.opcode == kTuple) {
      tuples_.push_back(operand_flows(instruction));
      return {.tuple = static_cast<uint32_t>(tuples_.size() - 1)};
    }
    const Flow first = instruction.operands.empty() ? Flow() : flow_of(instruction.operands[0]);
    if (instruction.opcode == kGetTupleElement && first.tuple != kNone) {
      const auto index = static_cast<size_t>(instruction.fields.integer(instruction_field::kTupleIndex));
      return index < tuples_[first.tuple].size() ? tuples_[first.tuple][index] : first;
    }
    if (instruction.family() == Family::kFree || instruction.family() == Family::kBookkeeping) return first;
    if (instruction.family() == Family::kControlFlow) return enter(instruction, scope, first);
    const bool starts_unit = scope.unit == kNone;
    if (starts_unit) scope.unit = add_unit(instruction, parent, scope);
    if (instruction.opcode == kFusion) {
      const Flow result = visit(*instruction.callees[0], operand_flows(instruction), scope, first);
      if (!starts_unit || !outline_.units[scope.unit].values.empty()) return result;
    }
    const uint32_t value = add_value(instruction, scope);
    const Value& added = outline_.values[value];
    if (!hands_on_its_operand(added)) return {add_bias(value, instruction, scope)};
    return added.role == Role::kMove ? first : Flow{added.operands[0]};
  }

  Flow enter(const Instruction& instruction, Scope scope, Flow first) {
    if (!instruction.metadata().text(metadata_field::kOpName).empty()) scope.caller = &instruction;
    if (open_loops_.contains(&instruction)) ++scope.open_loops;
    const std::vector<Flow> operands = operand_flows(instruction);
    Flow result = first;
    // A loop's body comes first, and gives its result.
    for (size_t i = instruction.callees.size(); i-- > 0;) {
      const bool is_branch = instruction.opcode == kConditional;
      result =
          visit(*instruction.callees[i], is_branch ? std::span(operands).subspan(i + 1, 1) : operands, scope, first);
    }
    return result;
  }

  uint32_t add_unit(const Instruction& instruction, const Computation& parent, const Scope& scope) {
    const Counters& weight = cost_.weights[parent.index];
    Unit unit{.instruction = &instruction,
              .form = forms_.of(instruction).fixed,
              .tuning = mix(forms_.of(instruction).tuned, hash_of(backend_of(instruction)),
                            hash_of(instruction.fields.text(instruction_field::kFusionKind))),
              .runs = std::max(weight.flops, weight.bytes),
              .cost = cost_.prices[instruction.index] * weight,
              .origin = scope.caller};
    if (instruction.opcode != kFusion) {
      for (const Instruction* operand : instruction.operands) unit.form = mix(unit.form, hash_of(*operand->shape));
    }
    unit.open_loops = scope.open_loops;
    unit.is_priced = !unpriced_.contains(&instruction);
    outline_.units.push_back(std::move(unit));
    return static_cast<uint32_t>(outline_.units.size() - 1);
  }

  Value value_of(const Instruction& instruction) const {
    const std::vector<const Shape*> results = results_of(instruction);
    Value value{&instruction, role_of(instruction), label_of(instruction), results.empty() ? 0 : results[0]->elements};
    if (is_product(instruction))
      value.elements = instruction.operand_shape(0).elements + instruction.operand_shape(1).elements;
    const size_t operands = is_product(instruction) ? 2 : value.role == Role::kMove ? 1 : SIZE_MAX;
    for (const Instruction* operand : instruction.operands.first(std::min(operands, instruction.operands.size()))) {
      if (flow_of(operand).value != kNone) value.operands.push_back(flow_of(operand).value);
    }
    if (instruction.opcode != kReduce || value.operands.empty()) return value;
    // XLA makes a tree of a long reduction, in as many stages as it likes.
    for (const Value* stage = &outline_.values[value.operands[0]]; sums_up(*stage) && !stage->operands.empty();
         stage = &outline_.values[value.operands[0]])
      value.operands[0] = stage->operands[0];
    return value;
  }

  // A move leaves a value as it is, and so does the sum that ends a split product.
  bool hands_on_its_operand(const Value& value) const {
    if (value.role == Role::kMove) return !value.instruction->operands.empty();
    return value.role == Role::kReduction && !value.operands.empty() &&
           is_product(*outline_.values[value.operands[0]].instruction) &&
           outline_.values[value.operands[0]].role == Role::kHeavy;
  }

  uint32_t add_value(const Instruction& instruction, const Scope& scope) {
    Value value = value_of(instruction);
    // Shapes stay out where they can, since padding and layouts change them without changing the value.
    Hash own = 0;
    if (instruction.opcode == kParameter) {
      own = mix(instruction.fields.integer(instruction_field::kParameterNumber), hash_of(value.elements));
    } else if (instruction.opcode == kReduce) {
      own = hash_of(value.elements);
    } else if (value.role <= Role::kMove || is_any_of(instruction.opcode, {kSlice, kIota})) {
      own = forms_.of(instruction).fixed;
    }
    return intern(std::move(value), own, scope);
  }

  // A library adds a third operand to its product, where the program has an addition.
  uint32_t add_bias(uint32_t product, const Instruction& call, const Scope& scope) {
    if (call.opcode != kCustomCall || !is_product(call) || call.operands.size() != 3) return product;
    Value sum{&call, Role::kLight, hash_of("add"), call.shape->first().elements};
    sum.operands = {product};
    if (flow_of(call.operands[2]).value != kNone) sum.operands.push_back(flow_of(call.operands[2]).value);
    return intern(std::move(sum), 0, scope);
  }

  uint32_t intern(Value value, Hash own, const Scope& scope) {
    const bool commutes = value.role == Role::kHeavy || value.label == hash_of("add") ||
                          is_any_of(value.instruction->opcode, {kMultiply, kMaximum, kMinimum, kAnd, kOr});
    Hash operands = 0;
    for (const uint32_t operand : value.operands) {
      const Hash upstream = outline_.values[operand].place.upstream;
      operands = commutes ? operands + upstream : mix(operands, upstream);
    }
    value.place.upstream = mix(value.label, own, operands);
    const auto [entry, is_new] = numbers_.try_emplace(value.place.upstream, outline_.values.size());
    if (is_new) outline_.values.push_back(std::move(value));
    Value& kept = outline_.values[entry->second];
    if (scope.unit != kNone && kept.role != Role::kInput && (kept.units.empty() || kept.units.back() != scope.unit)) {
      kept.units.push_back(scope.unit);
      outline_.units[scope.unit].values.push_back(entry->second);
    }
    return entry->second;
  }

  void read_metadata(const Instruction& instruction, Place& place) const {
    place.op_name = hash_of(instruction.metadata().text(metadata_field::kOpName));
    place.source = hash_of(outline_.sources.location_of(instruction));
  }

  void mark_outputs(Flow result) {
    const std::vector<Flow> outputs = result.tuple != kNone ? tuples_[result.tuple] : std::vector{result};
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].value != kNone) outline_.values[outputs[i].value].place.downstream += mix(1, i);
    }
  }

  Hash last_parameters(const Value& value) const {
    if (value.instruction->opcode == kParameter) return value.place.upstream;
    Hash direct = 0;
    const Value* deepest = nullptr;
    for (const uint32_t i : value.operands) {
      const Value& operand = outline_.values[i];
      if (operand.instruction->opcode == kParameter) direct += operand.place.upstream;
      if (deepest == nullptr || operand.place.depth > deepest->place.depth) deepest = &operand;
    }
    return direct != 0 || deepest == nullptr ? direct : deepest->place.parameters;
  }

  void place_values(Flow result) {
    constexpr double kWeights[] = {0, 0.25, 1, 4, 100};
    constexpr double kLightDepth = 0.01;
    std::vector<Value>& values = outline_.values;
    double deepest = kLightDepth;
    for (Value& value : values) {
      read_metadata(*value.instruction, value.place);
      value.place.parameters = last_parameters(value);
      double largest = value.elements;
      for (const uint32_t operand : value.operands) {
        value.place.depth = std::max(value.place.depth, values[operand].place.depth);
        if (value.role >= Role::kReduction) largest = std::max(largest, values[operand].elements);
        if (value.role == Role::kMove) continue;
        value.place.near += mix(1, values[operand].label, hash_of(values[operand].elements));
        values[operand].place.near += mix(2, value.label, hash_of(value.elements));
      }
      value.place.depth += value.role == Role::kHeavy ? 1 : value.role == Role::kMove ? 0 : kLightDepth;
      deepest = std::max(deepest, value.place.depth);
      value.weight = kWeights[static_cast<size_t>(value.role)] * std::sqrt(1 + largest) *
                     (value.instruction->opcode == kBroadcast ? 0.01
                      : value.instruction->opcode == kSlice   ? 0.2
                                                              : 1);
    }
    mark_outputs(result);
    for (size_t i = values.size(); i-- > 0;) {
      values[i].place.depth /= deepest;
      if (values[i].role == Role::kMove) continue;
      for (const uint32_t operand : values[i].operands)
        values[operand].place.downstream += mix(values[i].label, values[i].place.downstream);
    }
    for (Value& move : values) {
      if (move.role != Role::kMove || move.operands.empty()) continue;
      move.place.downstream = mix(move.label, values[move.operands[0]].place.downstream);
      move.place.near = mix(values[move.operands[0]].label, values[move.operands[0]].place.near);
    }
  }

  void place_unit(Unit& unit) const {
    const std::vector<Value>& values = outline_.values;
    // Of equals the last, which is nearest to the result.
    std::ranges::sort(unit.values, std::greater(), [&](uint32_t i) { return std::pair(values[i].weight, i); });
    for (const uint32_t i : unit.values) {
      unit.weight += values[i].weight;
      unit.place.upstream += values[i].place.upstream;
      unit.place.downstream += values[i].place.downstream;
      unit.place.parameters += values[i].place.parameters;
      unit.place.near += values[i].place.near;
      unit.place.depth = std::max(unit.place.depth, values[i].place.depth);
    }
    const auto has_name = [](const Instruction* each) { return each->metadata().has(metadata_field::kOpName); };
    const auto named = std::ranges::find_if(unit.values, [&](uint32_t i) { return has_name(values[i].instruction); });
    if (unit.instruction->opcode != kFusion && has_name(unit.instruction)) {
      unit.origin = unit.instruction;
    } else if (named == unit.values.begin() || (named != unit.values.end() && !has_name(unit.instruction))) {
      unit.origin = values[*named].instruction;
    } else if (has_name(unit.instruction) || unit.origin == nullptr) {
      unit.origin = unit.instruction;
    }
    read_metadata(*unit.origin, unit.place);
  }

  Outline outline_;
  CostAnalysis cost_;
  Forms forms_;
  // By instruction.
  std::vector<Flow> flows_;
  std::vector<std::vector<Flow>> tuples_;
  // By computation.
  std::vector<bool> visited_;
  std::vector<const Computation*> too_deep_;
  std::unordered_map<Hash, uint32_t> numbers_;
  std::unordered_set<const Instruction*> unpriced_;
  std::unordered_set<const Instruction*> open_loops_;
};

}  // namespace

Hash mix(Hash seed, Hash value) {
  const Hash words[] = {seed, value};
  return hash64({reinterpret_cast<const char*>(words), sizeof words});
}

bool sums_up(const Value& value) { return is_any_of(value.instruction->opcode, {kReduce, kReduceWindow}); }

std::vector<const Shape*> results_of(const Instruction& instruction) {
  std::vector<const Shape*> results = leaves_of(*instruction.shape);
  const auto is_bytes = [](const Shape* shape) {
    return shape->rank() == 1 && (shape->type == ElementType::kU8 || shape->type == ElementType::kS8);
  };
  if (instruction.opcode == kCustomCall && results.size() > 1 && is_bytes(results.back()) &&
      backend_of(instruction) != instruction.target())
    results.pop_back();
  return results;
}

double Unit::share_of(double flops, double bytes) const {
  double own_bytes = cost.bytes + cost.wire_bytes;
  if (!is_priced) {
    own_bytes = instruction->shape->bytes * runs;
    for (const Instruction* operand : instruction->operands) own_bytes += operand->shape->bytes * runs;
  }
  return (cost.flops + cost.transcendentals) / std::max(flops, 1.0) + own_bytes / std::max(bytes, 1.0);
}

Outline outline_of(const Module& module) { return Outliner(module).run(); }

}  // namespace wg::hlo::diff
