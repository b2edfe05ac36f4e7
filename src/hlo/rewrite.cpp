#include "hlo/rewrite.hpp"

#include <algorithm>
#include <unordered_map>

#include "hlo/cost/trip_count.hpp"
#include "hlo/literal.hpp"

namespace wg::hlo {
namespace {

using namespace instruction_field;

// Collects the instructions of one computation.
class Builder {
 public:
  explicit Builder(Module& module) : module_(module) {}

  const Shape* scalar(ElementType type) { return make_array_shape(module_.arena, {type}); }
  const Shape* tuple_shape(const std::vector<const Shape*>& members) {
    return make_tuple_shape(module_.arena, members);
  }

  Instruction* keep(Instruction* instruction) { return instructions_.emplace_back(instruction); }

  Instruction* add(Opcode opcode, const Shape* shape, const std::vector<Instruction*>& operands,
                   const wire::Writer& fields = {}, const std::vector<Computation*>& callees = {}) {
    return keep(module_.arena.make(Instruction{.name = info_of(opcode).name,
                                               .shape = shape,
                                               .operands = module_.arena.copy(operands),
                                               .callees = module_.arena.copy(callees),
                                               .fields = module_.arena.copy(fields.data()),
                                               .opcode = opcode}));
  }

  Instruction* element(Instruction* tuple, int64_t index) {
    return add(Opcode::kGetTupleElement, &tuple->shape->member(index), {tuple},
               wire::Writer().integer(kTupleIndex, index));
  }

  Instruction* tuple(const std::vector<Instruction*>& members) {
    std::vector<const Shape*> shapes;
    shapes.reserve(members.size());
    for (const Instruction* member : members) shapes.push_back(member->shape);
    return add(Opcode::kTuple, tuple_shape(shapes), members);
  }

  Instruction* constant(ElementType type, uint64_t bits) {
    const Shape* shape = scalar(type);
    const std::vector<uint64_t> values(info_of(type).kind == NumberKind::kComplex ? 2 : 1, bits);
    wire::Writer fields;
    return add(Opcode::kConstant, shape, {},
               fields.message(kLiteral, [&] { write_array_literal(fields, *shape, values); }));
  }

  Instruction* zeros(const Shape& shape) {
    if (!shape.is_tuple()) return add(Opcode::kBroadcast, &shape, {constant(shape.type, 0)});
    std::vector<Instruction*> members;
    for (const Shape* member : shape.members) members.push_back(zeros(*member));
    return tuple(members);
  }

  // Gives the last instruction's content to `original`, so that its users need no change.
  void finish_as(Instruction& original) {
    const Instruction& last = *instructions_.back();
    original = {.name = original.name,
                .shape = last.shape,
                .operands = last.operands,
                .control_predecessors = original.control_predecessors,
                .callees = last.callees,
                .fields = last.fields,
                .opcode = last.opcode};
    instructions_.back() = &original;
  }

  Computation* build(std::string_view name, Instruction* root) {
    return module_.add_computation(name, instructions_, root);
  }

 private:
  Module& module_;
  std::vector<Instruction*> instructions_;
};

// Adds every computation anew, with `replace` standing in for the instructions of one opcode or another.
template <typename Replace>
void rebuild(Module& module, const Replace& replace) {
  const std::vector<Computation*> old = std::exchange(module.computations, {});
  std::vector<Computation*> fresh;
  module.instruction_count = 0;
  module.names_are_unique = false;
  for (const Computation* computation : old) {
    Builder builder(module);
    for (Instruction* instruction : computation->instructions) {
      for (Computation*& callee : instruction->callees) callee = fresh[callee->index];
      replace(builder, *instruction) ? builder.finish_as(*instruction) : static_cast<void>(builder.keep(instruction));
    }
    fresh.emplace_back(builder.build(computation->name, computation->root))->thread = computation->thread;
  }
  module.entry = fresh[module.entry->index];
}

// The loop's state gains a counter, which alone decides when it ends.
void add_counted_loop(Module& module, Builder& outer, const Instruction& loop, int64_t trips) {
  constexpr ElementType kCounter = ElementType::kS64;
  Instruction* first_state = outer.tuple({loop.operands[0], outer.constant(kCounter, 0)});

  Builder body(module);
  Instruction* state = body.add(Opcode::kParameter, first_state->shape, {});
  Instruction* next = body.add(Opcode::kCall, loop.shape, {body.element(state, 0)}, {}, {loop.callees[0]});
  Instruction* count =
      body.add(Opcode::kAdd, body.scalar(kCounter), {body.element(state, 1), body.constant(kCounter, 1)});
  Computation* step = body.build("counted_body", body.tuple({next, count}));

  Builder condition(module);
  state = condition.add(Opcode::kParameter, first_state->shape, {});
  Instruction* goes_on = condition.add(Opcode::kCompare, condition.scalar(ElementType::kPred),
                                       {condition.element(state, 1), condition.constant(kCounter, trips)},
                                       wire::Writer().bytes(kDirection, "LT"));
  outer.element(outer.add(Opcode::kWhile, first_state->shape, {first_state}, {},
                          {step, condition.build("counted_condition", goes_on)}),
                0);
}

}  // namespace

void fix_trip_counts(Module& module, int64_t trips) {
  const TripCounter counter(module);
  std::unordered_map<const Instruction*, int64_t> counts;
  for (const Computation* computation : module.computations) {
    for (const Instruction* instruction : computation->instructions) {
      if (instruction->opcode == Opcode::kWhile)
        counts[instruction] = std::min(counter.count(*instruction, *computation).trips.value_or(trips), trips);
    }
  }
  rebuild(module, [&](Builder& builder, const Instruction& instruction) {
    if (counts.contains(&instruction)) add_counted_loop(module, builder, instruction, counts[&instruction]);
    return counts.contains(&instruction);
  });
}

void remove_feeds(Module& module, bool keep_outfeed_operands) {
  constexpr uint8_t kApiVersion = 77;
  rebuild(module, [&](Builder& builder, const Instruction& feed) {
    if (feed.opcode == Opcode::kInfeed && !feed.operands.empty())
      return builder.tuple({builder.zeros(feed.shape->member(0)), feed.operands[0]}) != nullptr;
    if (feed.opcode != Opcode::kOutfeed || feed.operands.size() < 2) return false;
    if (keep_outfeed_operands) {
      builder.add(Opcode::kCustomCall, feed.shape, {feed.operands[0], feed.operands[1]},
                  wire::Writer().bytes(kTarget, "NopReturnToken").integer(kHasSideEffect, 1).integer(kApiVersion, 1));
    } else {
      builder.add(Opcode::kAfterAll, feed.shape, {feed.operands[1]});
    }
    return true;
  });
}

const Instruction* find_host_transfer(const Module& module) {
  std::vector<bool> is_called(module.computations.size());
  is_called[module.entry->index] = true;
  for (size_t i = module.computations.size(); i-- > 0;) {
    if (!is_called[i]) continue;
    for (const Instruction* instruction : module.computations[i]->instructions) {
      if (instruction->opcode == Opcode::kInfeed || instruction->opcode == Opcode::kOutfeed ||
          instruction->fields.integer(kIsHostTransfer) != 0) {
        return instruction;
      }
      for (const Computation* callee : instruction->callees) is_called[callee->index] = true;
    }
  }
  return nullptr;
}

}  // namespace wg::hlo
