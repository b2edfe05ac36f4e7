#include "sass/warp.hpp"

#include <algorithm>
#include <bit>

#include "sass/arithmetic.hpp"

namespace wg::sass {

struct Step {
  enum Kind : uint8_t { kForget, kCompute, kPredicates, kConstants, kShuffle, kStack, kSucceeds, kElects };
  Kind kind = kForget;
  Arithmetic arithmetic;
};

namespace {

constexpr uint64_t kLowHalf = 0xffffffff;

Lanes in_every_lane(uint64_t value) {
  Lanes lanes{.known = kAllLanes};
  lanes.of.fill(value);
  return lanes;
}

Step step_for(const Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  const size_t operands = instruction.operands.size();
  if (opcode.ends_with("PLOP3") && operands == 7) return {Step::kPredicates};
  if ((opcode == "LDC" || opcode == "ULDC" || opcode == "LDCU") && operands == 2) return {Step::kConstants};
  if (opcode == "SHFL" && instruction.has("IDX") && operands == 5) return {Step::kShuffle};
  if (is_local(instruction.sort) && operands == 2) return {Step::kStack};
  // A wait for other warps or for a copy is taken to be over.
  if (opcode == "SYNCS" || opcode == "USETMAXREG") return {Step::kSucceeds};
  if (opcode == "ELECT") return {Step::kElects};
  Arithmetic arithmetic = arithmetic_of(instruction);
  return {arithmetic.compute != nullptr ? Step::kCompute : Step::kForget, std::move(arithmetic)};
}

}  // namespace

Warp::Warp(std::span<const Instruction> code, const Constants& constants)
    : code_(code), constants_(constants), registers_(kRegisterCount) {
  std::ranges::transform(code, std::back_inserter(steps_), step_for);
}

Warp::~Warp() = default;

void Warp::start(const std::array<int64_t, 3>& block_index, const std::array<int64_t, 3>& block, int64_t first_thread) {
  for (int r = 0; r < kRegisterCount; ++r) registers_[r].known = r >= kZeroRegister ? kAllLanes : 0;
  predicates_.fill({});
  predicates_[kTruePredicate] = {kAllLanes, kAllLanes};
  stack_.clear();
  std::fill_n(specials_.begin(), Operand::kUnknown, in_every_lane(0));
  for (int axis = 0; axis < 3; ++axis) specials_[Operand::kBlockX + axis] = in_every_lane(block_index[axis]);
  for (int lane = 0; lane < kLanes; ++lane) {
    const int64_t thread = first_thread + lane;
    specials_[Operand::kThreadX].of[lane] = thread % block[0];
    specials_[Operand::kThreadY].of[lane] = thread / block[0] % block[1];
    specials_[Operand::kThreadZ].of[lane] = thread / block[0] / block[1];
    specials_[Operand::kLane].of[lane] = lane;
  }
}

Truth Warp::truth(const Operand& predicate) const {
  if (predicate.kind != Operand::kPredicate) return {};
  const Truth value = predicates_[predicate.number];
  return {predicate.negated ? ~value.holds : value.holds, value.known};
}

Lanes Warp::read_register(int number, bool is_wide) const {
  const Register& first = registers_[number];
  const Register& second = registers_[is_wide ? number + 1 : kZeroRegister];
  Lanes value{.known = first.known & second.known};
  for (int lane = 0; lane < kLanes; ++lane) value.of[lane] = uint64_t{second.of[lane]} << 32 | first.of[lane];
  return value;
}

Lanes Warp::address(const Operand& operand, bool is_global) const {
  if (operand.kind != Operand::kAddress && operand.kind != Operand::kConstant) return {};
  Lanes sum = read_register(operand.number, is_global && !operand.is_narrow);
  const Lanes base = read_register(operand.uniform, is_global);
  sum.known &= base.known;
  for (int lane = 0; lane < kLanes; ++lane) {
    sum.of[lane] = sum.of[lane] * operand.scale + base.of[lane] + static_cast<uint64_t>(operand.value);
    if (!is_global) sum.of[lane] &= kLowHalf;
  }
  return sum;
}

Lanes Warp::read_constant(const Operand& operand, bool is_wide) const {
  const Lanes offsets = address(operand, false);
  if (offsets.known == 0) return {};
  const uint64_t offset = offsets.of[std::countr_zero(offsets.known)];
  const auto first = constants_.find(offset / 4 * 4);
  const auto second = is_wide ? constants_.find(offset + 4) : first;
  if (first == constants_.end() || second == constants_.end()) return {};
  Lanes value =
      in_every_lane(is_wide ? uint64_t{second->second} << 32 | first->second : first->second >> offset % 4 * 8);
  for (int lane = 0; lane < kLanes; ++lane) value.known &= ~(Mask{offsets.of[lane] != offset} << lane);
  value.known &= offsets.known;
  return value;
}

Lanes Warp::read(const Operand& operand, bool is_wide) const {
  Lanes value;
  if (operand.kind == Operand::kRegister) value = read_register(operand.number, is_wide);
  if (operand.kind == Operand::kConstant) value = read_constant(operand, is_wide);
  if (operand.kind == Operand::kSpecial) value = specials_[operand.number];
  const uint64_t bits = is_wide ? ~uint64_t{0} : kLowHalf;
  if (operand.kind == Operand::kNumber && operand.real == 0) value = in_every_lane(operand.value & bits);
  if (operand.absolute) value.known = 0;
  if (operand.negated || operand.inverted) {
    for (uint64_t& lane : value.of) lane = (~lane & bits) + (operand.negated ? 1 : 0);
  }
  return value;
}

void Warp::write(int number, int count, const Lanes& value) {
  if (number >= kZeroRegister) return;
  // The lanes share a uniform register.
  const bool is_uniform = number >= kFirstUniformRegister;
  const int first = std::countr_zero(writing_ | unsure_);
  const Mask known = value.known & ~unsure_;
  for (int half = 0; half < count && number + half < kZeroRegister; ++half) {
    Register& target = registers_[number + half];
    if (is_uniform) {
      target.known = (known >> first & 1) != 0 && half < 2 ? kAllLanes : 0;
      target.of.fill(value.of[first] >> 32 * (half % 2));
      continue;
    }
    target.known = (target.known & ~(writing_ | unsure_)) | (half < 2 ? known & writing_ : 0);
    if (known == 0 || half >= 2) continue;
    for (int lane = 0; lane < kLanes; ++lane) {
      if ((writing_ >> lane & 1) != 0) target.of[lane] = value.of[lane] >> 32 * half;
    }
  }
}

void Warp::write(const Operand& predicate, Truth value) {
  if (predicate.kind != Operand::kPredicate || predicate.number == kTruePredicate) return;
  Truth& target = predicates_[predicate.number];
  const Mask written = writing_ | unsure_;
  value.known &= ~unsure_;
  if (predicate.number >= kFirstUniformPredicate) {
    const auto spread = [&](Mask mask) { return (mask >> std::countr_zero(written) & 1) != 0 ? kAllLanes : 0; };
    target = {spread(value.holds), spread(value.known)};
  } else {
    target = {(target.holds & ~written) | (value.holds & written), (target.known & ~written) | (value.known & written)};
  }
}

void Warp::forget(const Instruction& instruction) {
  static const Lanes kUnknown;
  write(instruction.result, instruction.result_registers, kUnknown);
  const std::vector<Operand>& operands = instruction.operands;
  // A vote's result follows its register.
  const size_t first = instruction.opcode.starts_with("VOTE") && operands.size() == 3 ? 1 : 0;
  for (size_t i = first; i < operands.size() && i < 2 && operands[i].kind == Operand::kPredicate; ++i)
    write(operands[i], {});
  if (instruction.opcode != "R2P" && instruction.opcode != "UR2UP") return;
  const int64_t restored = operands.size() == 3 ? operands[2].value : -1;
  for (int p = 0; p < kTruePredicate; ++p) {
    const int number = instruction.opcode == "R2P" ? p : kFirstUniformPredicate + p;
    if ((restored >> p & 1) != 0) write({.kind = Operand::kPredicate, .number = number}, {});
  }
}

void Warp::compute(const Instruction& instruction, const Step& step) {
  const Arithmetic& how = step.arithmetic;
  std::array<Lanes, Inputs().values.size()> values;
  std::array<Truth, Inputs().predicates.size()> predicates;
  // One lane does for a result that all share.
  Lanes result{.known = instruction.sort == Sort::kUniform ? writing_ & -writing_ : writing_};
  for (size_t i = 0; i < how.values.size() && result.known != 0; ++i) {
    values[i] = read(instruction.operands[how.values[i]], (how.wide >> i & 1) != 0);
    result.known &= values[i].known;
  }
  for (size_t i = 0; i < how.predicates_in.size(); ++i) {
    predicates[i] = truth(instruction.operands[how.predicates_in[i]]);
    result.known &= predicates[i].known;
  }
  std::array<Mask, Outputs().predicates.size()> holds{};
  for (Mask left = result.known; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    Inputs inputs;
    for (size_t i = 0; i < values.size(); ++i) inputs.values[i] = values[i].of[lane];
    for (size_t i = 0; i < predicates.size(); ++i) inputs.predicates[i] = (predicates[i].holds >> lane & 1) != 0;
    const Outputs outputs = how.compute(how, inputs);
    result.of[lane] = outputs.value;
    for (size_t i = 0; i < holds.size(); ++i) holds[i] |= Mask{outputs.predicates[i]} << lane;
  }
  write(instruction.result, instruction.result_registers, result);
  for (size_t i = 0; i < how.predicates_out.size(); ++i)
    write(instruction.operands[how.predicates_out[i]], {holds[i], result.known});
}

void Warp::combine_predicates(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  const Truth a = truth(operands[2]);
  const Truth b = truth(operands[3]);
  const Truth c = truth(operands[4]);
  for (size_t i = 0; i < 2; ++i)
    write(operands[i], {apply_table(operands[5 + i].value, a.holds, b.holds, c.holds), a.known & b.known & c.known});
}

void Warp::load_constants(const Instruction& instruction) {
  Operand word = instruction.operands[1];
  const uint64_t bits = instruction.has("U8") ? 0xff : instruction.has("U16") ? 0xffff : kLowHalf;
  for (int i = 0; i < instruction.result_registers; ++i, word.value += 4) {
    Lanes value = read(word, false);
    for (uint64_t& lane : value.of) {
      lane = instruction.has("S8")    ? static_cast<int8_t>(lane)
             : instruction.has("S16") ? static_cast<int16_t>(lane)
                                      : lane & bits;
    }
    write(instruction.result + i, 1, value);
  }
}

// Over the whole warp, which is how a kernel tells the compiler that its warp's number is the same in all lanes.
void Warp::shuffle(const Instruction& instruction) {
  const Lanes values = read(instruction.operands[2], false);
  const Lanes sources = read(instruction.operands[3], false);
  Lanes result;
  for (int lane = 0; lane < kLanes && instruction.operands[4].value == kLanes - 1; ++lane) {
    const uint64_t source = sources.of[lane] % kLanes;
    result.of[lane] = values.of[source];
    result.known |= (sources.known >> lane & values.known >> source & 1) << lane;
  }
  write(instruction.result, 1, result);
  write(instruction.operands[0], {});
}

// Only spills are followed, which are whole registers at fixed offsets from R1.
void Warp::use_stack(const Instruction& instruction) {
  const bool stores = instruction.sort == Sort::kLocalStore;
  const Operand& place = instruction.operands[stores ? 0 : 1];
  const Operand& data = instruction.operands[stores ? 1 : 0];
  if (place.number != 1 || place.uniform != kZeroRegister || instruction.bytes < 4 || data.kind != Operand::kRegister) {
    if (stores) stack_.clear();
    return forget(instruction);
  }
  for (int i = 0; i < instruction.bytes / 4; ++i) {
    Register& slot = stack_[place.value + 4 * i];
    if (stores) {
      slot = registers_[data.number + i];
      slot.known &= writing_;
      continue;
    }
    Lanes value{.known = slot.known};
    std::ranges::copy(slot.of, value.of.begin());
    write(data.number + i, 1, value);
  }
}

void Warp::execute(size_t position, Mask lanes, Mask perhaps) {
  if ((lanes | perhaps) == 0) return;
  writing_ = lanes;
  unsure_ = perhaps;
  const Instruction& instruction = code_[position];
  const Step& step = steps_[position];
  switch (step.kind) {
    case Step::kForget:
      return forget(instruction);
    case Step::kCompute:
      return compute(instruction, step);
    case Step::kPredicates:
      return combine_predicates(instruction);
    case Step::kConstants:
      return load_constants(instruction);
    case Step::kShuffle:
      return shuffle(instruction);
    case Step::kStack:
      return use_stack(instruction);
    case Step::kSucceeds:
    case Step::kElects:
      forget(instruction);
      if (!instruction.operands.empty())
        write(instruction.operands[0], {step.kind == Step::kElects ? lanes & -lanes : kAllLanes, kAllLanes});
  }
}

}  // namespace wg::sass
