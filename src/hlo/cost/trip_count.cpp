#include "hlo/cost/trip_count.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "hlo/cost/config.hpp"
#include "hlo/cost/library_calls.hpp"
#include "hlo/literal.hpp"

namespace wg::hlo {
namespace {

using enum Opcode;
// Holds every 64-bit integer and every float exactly.
using Number = long double;
// Through nested tuples; the outermost index is last.
using TuplePath = std::vector<int64_t>;

// One run of a computation: what its parameters stand for.
struct Frame {
  const Computation* computation;
  // Null if it has to be looked up.
  const Instruction* caller = nullptr;
  const Frame* outer = nullptr;
  // The parameter is the state of a loop, and is not looked into.
  bool opaque = false;
};

// Part of an instruction's result.
struct Value {
  const Instruction* instruction;
  const Frame* frame;
  TuplePath path;

  Value operand(size_t position) const { return {instruction->operands[position], frame, {}}; }
  bool is_state(const Frame* loop_frame) const { return instruction->opcode == kParameter && frame == loop_frame; }
};

// Whether the type counts exactly up to `value`.
bool holds(ElementType type, Number value) {
  const ElementInfo& info = info_of(type);
  if (info.kind == NumberKind::kFloat) return std::abs(value) <= std::ldexp(Number{1}, info.mantissa_bits + 1);
  const Number limit = std::ldexp(Number{1}, info.bits - (info.kind == NumberKind::kSigned ? 1 : 0));
  return value < limit && value >= (info.kind == NumberKind::kSigned ? -limit : 0);
}

std::optional<Number> whole_constant(const Instruction& constant) {
  const ElementInfo& info = info_of(constant.shape->type);
  if (constant.shape->elements != 1 || !constant.shape->is_array() || info.kind == NumberKind::kComplex ||
      constant.is_elided_constant()) {
    return std::nullopt;
  }
  const uint64_t bits = literal_values(*constant.shape, constant.fields.text(instruction_field::kLiteral))[0];
  if (info.bits == 64 && info.kind == NumberKind::kSigned) return static_cast<int64_t>(bits);
  if (info.bits == 64 && info.kind == NumberKind::kUnsigned) return bits;
  const double value = decode_element(info.type, info.bits == 64 ? bits : bits & ((uint64_t{1} << info.bits) - 1));
  return std::isfinite(value) && value == std::floor(value) ? std::optional<Number>(value) : std::nullopt;
}

// Of `while (counter DIRECTION limit) counter += step`.
std::optional<Number> trips_until(std::string_view direction, Number start, Number limit, Number step) {
  const Number distance = limit - start;
  if (direction == "EQ")
    return distance != 0 ? std::optional<Number>(0) : step != 0 ? std::optional<Number>(1) : std::nullopt;
  if (direction == "NE") {
    if (distance == 0) return 0;
    return step != 0 && std::fmod(distance, step) == 0 && distance / step > 0 ? std::optional(distance / step)
                                                                              : std::nullopt;
  }
  const Number sign = direction.starts_with('L') ? 1 : -1;
  const Number room = sign * distance + (direction.ends_with('E') ? 1 : 0);
  if (room <= 0) return 0;
  return sign * step > 0 ? std::optional(std::ceil(room / (sign * step))) : std::nullopt;
}

class Derivation {
 public:
  explicit Derivation(const std::vector<TripCounter::Caller>& callers) : callers_(callers) {}

  std::optional<Number> trips(const Instruction& loop, const Computation& parent) {
    const Frame* outer = enter({&parent});
    const Frame* condition = enter({loop.callees[1], &loop, outer, true});
    const Value test = origin({loop.callees[1]->root, condition, {}});
    if (test.instruction->opcode == kConstant && whole_constant(*test.instruction) == 0) return 0;
    if (test.instruction->opcode != kCompare) return std::nullopt;
    std::string direction(test.instruction->fields.text(instruction_field::kDirection));
    for (const size_t side : {0, 1}) {
      const std::optional<Number> limit = constant(test.operand(1 - side));
      const std::optional<Offset> tested = offset_from_state(test.operand(side), condition);
      if (!limit || !tested || direction.empty()) continue;
      if (side == 1) direction[0] = direction[0] == 'L' ? 'G' : direction[0] == 'G' ? 'L' : direction[0];
      const std::optional<Number> start = constant({loop.operands[0], outer, tested->path});
      const Frame* body = enter({loop.callees[0], &loop, outer, true});
      const std::optional<Offset> next = offset_from_state({loop.callees[0]->root, body, tested->path}, body);
      if (!start || !next || next->path != tested->path) return std::nullopt;
      const std::optional<Number> count = trips_until(direction, *start + tested->amount, *limit, next->amount);
      // A counter that would wrap around, or stop growing, never gets there.
      const bool arrives =
          count && holds(tested->type, *start + *count * next->amount) &&
          holds(test.instruction->operand_shape(side).type, *start + tested->amount + *count * next->amount);
      return arrives ? count : std::nullopt;
    }
    return std::nullopt;
  }

 private:
  // An element of the loop's state, plus a constant.
  struct Offset {
    TuplePath path;
    ElementType type;
    Number amount = 0;
  };

  const Frame* enter(const Frame& frame) { return &frames_.emplace_back(frame); }
  // Bounds both the time and the depth of recursion.
  bool spend() { return ++steps_ < 2000; }

  // Follows a value back through everything that only hands it on.
  Value origin(Value value) {
    while (spend() && step_back(value)) {
    }
    return value;
  }

  bool step_back(Value& value) {
    const Instruction& instruction = *value.instruction;
    const auto move_to = [&](size_t position) {
      return position < instruction.operands.size() && (value.instruction = instruction.operands[position], true);
    };
    switch (instruction.opcode) {
      case kGetTupleElement:
        value.path.push_back(instruction.fields.integer(instruction_field::kTupleIndex));
        return move_to(0);
      case kTuple:
        return !value.path.empty() && move_to(value.path.back()) && (value.path.pop_back(), true);
      case kCopy:
      case kOptBarrier:
      case kReshape:
      case kDomain:
      case kAddDependency:
        return move_to(0);
      case kBitcast:
        return instruction.shape->type == instruction.operand_shape(0).type && move_to(0);
      case kCustomCall:
        return is_annotation(instruction) && instruction.operands.size() == 1 &&
               compatible(*instruction.shape, instruction.operand_shape(0)) && move_to(0);
      case kCall:
      case kFusion:
        value.frame = enter({instruction.callees[0], &instruction, value.frame});
        value.instruction = instruction.callees[0]->root;
        return true;
      case kParameter:
        return !value.frame->opaque && step_to_argument(value);
      default:
        return false;
    }
  }

  bool step_to_argument(Value& value) {
    const Instruction* caller = value.frame->caller;
    const Frame* outer = value.frame->outer;
    if (caller == nullptr) {
      const TripCounter::Caller& only = callers_[value.frame->computation->index];
      if (only.count != 1) return false;
      caller = only.instruction;
      outer = enter({only.parent});
    }
    auto position = static_cast<size_t>(value.instruction->fields.integer(instruction_field::kParameterNumber));
    if (caller->opcode == kConditional) {
      position = 1 + (std::ranges::find(caller->callees, value.frame->computation) - caller->callees.begin());
    } else if (caller->opcode == kWhile ? !is_invariant(*caller, outer, value.path)
                                        : caller->opcode != kCall && caller->opcode != kFusion) {
      return false;
    }
    if (position >= caller->operands.size()) return false;
    value.instruction = caller->operands[position];
    value.frame = outer;
    return true;
  }

  bool is_invariant(const Instruction& loop, const Frame* outer, const TuplePath& path) {
    const Frame* body = enter({loop.callees[0], &loop, outer, true});
    const Value next = origin({loop.callees[0]->root, body, path});
    return next.is_state(body) && next.path == path;
  }

  std::optional<Number> constant(const Value& start) {
    Value value = origin(start);
    const Instruction& instruction = *value.instruction;
    if (!spend()) return std::nullopt;
    if (instruction.opcode == kParameter)
      return value.frame->opaque && step_to_argument(value) ? constant(value) : std::nullopt;
    if (instruction.opcode == kConstant) return whole_constant(instruction);
    if (instruction.operands.empty() || instruction.shape->elements != 1) return std::nullopt;
    const bool converts = instruction.opcode == kConvert && instruction.shape->type != ElementType::kPred;
    const std::optional<Number> a = constant(value.operand(0));
    const std::optional<Number> b = instruction.operands.size() == 2 && a ? constant(value.operand(1)) : std::nullopt;
    std::optional<Number> result;
    if (converts || instruction.opcode == kBroadcast) result = a;
    if (a && instruction.opcode == kNegate) result = -*a;
    if (b && instruction.opcode == kAdd) result = *a + *b;
    if (b && instruction.opcode == kSubtract) result = *a - *b;
    if (b && instruction.opcode == kMultiply) result = *a * *b;
    if (b && instruction.opcode == kMinimum) result = std::min(*a, *b);
    if (b && instruction.opcode == kMaximum) result = std::max(*a, *b);
    return result && holds(instruction.shape->type, *result) ? result : std::nullopt;
  }

  std::optional<Offset> offset_from_state(const Value& start, const Frame* loop_frame) {
    const Value value = origin(start);
    const Instruction& instruction = *value.instruction;
    if (value.is_state(loop_frame)) {
      const Shape* shape = instruction.shape;
      for (size_t i = value.path.size(); i-- > 0;) shape = &shape->member(value.path[i]);
      return Offset{value.path, shape->type};
    }
    if (!spend()) return std::nullopt;
    if (instruction.opcode == kConvert && info_of(instruction.shape->type).bits >= 32)
      return offset_from_state(value.operand(0), loop_frame);
    if (instruction.opcode != kAdd && instruction.opcode != kSubtract) return std::nullopt;
    for (size_t side = 0; side < (instruction.opcode == kAdd ? 2 : 1); ++side) {
      const std::optional<Number> amount = constant(value.operand(1 - side));
      std::optional<Offset> offset = amount ? offset_from_state(value.operand(side), loop_frame) : std::nullopt;
      if (!offset) continue;
      offset->amount += instruction.opcode == kAdd ? *amount : -*amount;
      return offset;
    }
    return std::nullopt;
  }

  const std::vector<TripCounter::Caller>& callers_;
  std::deque<Frame> frames_;
  int steps_ = 0;
};

}  // namespace

TripCounter::TripCounter(const Module& module) : callers_(module.computations.size()) {
  for (const Computation* computation : module.computations) {
    for (const Instruction* instruction : computation->instructions) {
      for (const Computation* callee : instruction->callees) {
        callers_[callee->index] = {instruction, computation, callers_[callee->index].count + 1};
      }
    }
  }
}

Loop TripCounter::count(const Instruction& loop, const Computation& parent) const {
  if (const Config stated = Config(loop.backend_config())["known_trip_count"]) {
    // JSON leaves a count of 0 out.
    const std::optional<int64_t> trips = stated["n"] ? stated["n"].integer() : 0;
    if (trips >= 0) return {&loop, trips, true};
  }
  const std::optional<Number> trips = Derivation(callers_).trips(loop, parent);
  return {&loop, trips && *trips < 0x1p63 ? std::optional(static_cast<int64_t>(*trips)) : std::nullopt};
}

}  // namespace wg::hlo
