#include "sass/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "model/element_type.hpp"

namespace wg::sass {
namespace {

using How = const Arithmetic&;
using In = const Inputs&;

uint64_t low(uint64_t value) { return static_cast<uint32_t>(value); }
uint64_t widened(How how, uint64_t value) {
  return how.is_unsigned ? low(value) : static_cast<uint64_t>(int64_t{static_cast<int32_t>(value)});
}
uint64_t carries(How how, In in) {
  return how.is_extended ? (in.predicates[0] ? 1 : 0) + (in.predicates[1] ? 1 : 0) : 0;
}
Outputs with_carries(uint64_t sum) { return {sum, {sum >> 32 >= 1, sum >> 32 >= 2}}; }
float as_float(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }

bool is_less(How how, uint64_t a, uint64_t b) {
  if (!how.is_64) return is_less({.is_unsigned = how.is_unsigned, .is_64 = true}, widened(how, a), widened(how, b));
  return how.is_unsigned ? a < b : static_cast<int64_t>(a) < static_cast<int64_t>(b);
}

Outputs move(How, In in) { return {in.values[0]}; }
Outputs constant(How how, In) { return {how.constant}; }
Outputs select(How, In in) { return {in.values[in.predicates[0] ? 0 : 1]}; }
Outputs absolute(How, In in) { return {static_cast<uint64_t>(std::abs(int64_t{static_cast<int32_t>(in.values[0])}))}; }
Outputs add(How how, In in) { return with_carries(in.values[0] + in.values[1] + in.values[2] + carries(how, in)); }

Outputs multiply_add(How how, In in) {
  const uint64_t product = widened(how, in.values[0]) * widened(how, in.values[1]);
  const uint64_t sum = product + in.values[2] + carries(how, in);
  return {how.is_high ? sum >> 32 : sum, {sum < product}};
}

Outputs shift_add(How how, In in) {
  const bool has_upper = how.is_high && !how.extends_sign;
  const uint64_t pair = has_upper ? in.values[2] << 32 | low(in.values[0]) : widened({}, in.values[0]);
  const uint64_t shifted = pair << (in.values[has_upper ? 3 : 2] & 31);
  return with_carries(low(how.is_high ? shifted >> 32 : shifted) + in.values[1] + carries(how, in));
}

Outputs funnel_shift(How how, In in) {
  const uint64_t pair = in.values[2] << 32 | low(in.values[0]);
  const uint64_t width = how.is_64 ? 64 : 32;
  const uint64_t by = how.wraps ? in.values[1] % width : std::min({low(in.values[1]), width, uint64_t{63}});
  const uint64_t shifted = how.goes_left     ? pair << by
                           : how.is_unsigned ? pair >> by
                                             : static_cast<uint64_t>(static_cast<int64_t>(pair) >> by);
  return {how.is_high ? shifted >> 32 : shifted};
}

Outputs logic(How, In in) {
  const uint32_t bits = apply_table(in.values[3], in.values[0], in.values[1], in.values[2]);
  return {bits, {bits != 0}};
}

Outputs compare(How how, In in) {
  const bool less = is_less(how, in.values[0], in.values[1]);
  const bool greater = is_less(how, in.values[1], in.values[0]);
  // Of 64 bits, the lower halves decide where the upper ones are equal.
  const bool holds = how.is_extended && !less && !greater ? in.predicates[1]
                                                          : (how.relation & (less      ? 1
                                                                             : greater ? 4
                                                                                       : 2)) != 0;
  const auto combined = [&](bool value) {
    return how.combination == 0 ? value && in.predicates[0]
                                : (how.combination == 1 ? value || in.predicates[0] : value != in.predicates[0]);
  };
  return {0, {combined(holds), combined(!holds)}};
}

Outputs extreme(How how, In in) {
  uint64_t best = in.values[0];
  for (size_t i = 1; i < how.values.size(); ++i)
    best = is_less(how, in.values[i], best) == in.predicates[0] ? in.values[i] : best;
  return {best};
}

Outputs extreme_of_sum(How how, In in) {
  const uint64_t sum = in.values[0] + in.values[1];
  return {is_less(how, sum, in.values[2]) == in.predicates[0] ? sum : in.values[2]};
}

Outputs permute(How, In in) {
  const uint64_t bytes = in.values[2] << 32 | low(in.values[0]);
  uint64_t result = 0;
  for (int i = 0; i < 4; ++i) {
    const uint64_t selector = in.values[1] >> 4 * i;
    const uint64_t byte = bytes >> 8 * (selector & 7) & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return {result};
}

Outputs extend(How how, In in) {
  const uint64_t bits = std::min<uint64_t>(low(in.values[1]), 32);
  const uint64_t kept = in.values[0] & ((uint64_t{1} << bits) - 1);
  return {how.is_unsigned || bits == 0 ? kept : kept - (kept >> (bits - 1) << bits)};
}

Outputs bit_mask(How, In in) {
  return {((uint64_t{1} << std::min<uint64_t>(in.values[1], 32)) - 1) << std::min<uint64_t>(in.values[0], 32)};
}

// These three begin a division. The steps that follow correct a quotient that is a little low.
Outputs to_float(How how, In in) {
  const uint64_t value = how.is_64 ? in.values[0] : widened(how, in.values[0]);
  const double exact = how.is_unsigned ? static_cast<double>(value) : static_cast<double>(static_cast<int64_t>(value));
  const auto rounded = static_cast<float>(exact);
  return {std::bit_cast<uint32_t>(rounded < exact ? std::nextafter(rounded, INFINITY) : rounded)};
}
Outputs reciprocal(How, In in) {
  return {std::bit_cast<uint32_t>(as_float(in.values[0]) != 0 ? 1 / as_float(in.values[0]) : INFINITY)};
}
Outputs to_unsigned(How how, In in) {
  const double value = as_float(in.values[0]);
  return {value > 0 ? static_cast<uint64_t>(std::min(value, how.is_64 ? 0x1.fffffffffffffp63 : 0x1p32 - 1)) : 0};
}

struct Operation {
  std::string_view opcode;
  Outputs (*compute)(How, In);
};

constexpr Operation kOperations[] = {
    {"MOV", move},         {"S2R", move},        {"S2UR", move},     {"CS2R", move},
    {"CS2UR", move},       {"SEL", select},      {"IABS", absolute}, {"IADD3", add},
    {"IADD", add},         {"VIADD", add},       {"LEA", shift_add}, {"IMAD", multiply_add},
    {"SHF", funnel_shift}, {"LOP3", logic},      {"ISETP", compare}, {"IMNMX", extreme},
    {"VIMNMX", extreme},   {"VIMNMX3", extreme}, {"PRMT", permute},  {"VIADDMNMX", extreme_of_sum},
    {"SGXT", extend},      {"BMSK", bit_mask},   {"I2F", to_float},  {"MUFU", reciprocal},
    {"F2I", to_unsigned},  {"HFMA2", constant},  {"R2UR", move},
};

// Whether this form of the opcode is the one that the function computes.
bool is_followed(const Instruction& instruction, const Arithmetic& how) {
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.sort == Sort::kDoubleConversion || instruction.modifiers.find("16x2") != std::string::npos)
    return false;
  if (how.compute == reciprocal) return instruction.has("RCP");
  if (how.compute == to_float) return instruction.has("RP");
  if (how.compute == to_unsigned) return how.is_unsigned && instruction.has("TRUNC");
  if (how.compute == permute) return instruction.modifiers == ".";
  // The compiler loads a constant as -0 * 0 plus two halves.
  if (how.compute == constant) {
    return operands.size() == 5 && operands[1].number == kZeroRegister && operands[2].number == kZeroRegister &&
           operands[3].kind == Operand::kNumber && operands[4].kind == Operand::kNumber;
  }
  return how.values.size() <= Inputs().values.size() && how.predicates_in.size() <= Inputs().predicates.size();
}

void read_modifiers(const Instruction& instruction, Arithmetic& how) {
  how.is_unsigned = instruction.has("U32") || instruction.has("U64");
  how.is_high = instruction.has("HI");
  how.is_extended = instruction.has("X") || instruction.has("EX");
  how.is_64 = instruction.has("64") || instruction.has("U64") || instruction.has("S64");
  how.extends_sign = instruction.has("SX32");
  how.wraps = instruction.has("W");
  how.goes_left = instruction.has("L");
  how.combination = instruction.has("OR") ? 1 : instruction.has("XOR") ? 2 : 0;
  constexpr std::string_view kRelations[] = {"F", "LT", "EQ", "LE", "GT", "NE", "GE", "T"};
  for (unsigned i = 0; i < std::size(kRelations); ++i) how.relation |= instruction.has(kRelations[i]) ? i : 0;
  if (how.compute == multiply_add) {
    how.wide = how.is_high || instruction.has("WIDE") ? 0b100 : 0;
  } else if (how.compute != funnel_shift && how.compute != to_unsigned) {
    how.wide = how.is_64 || (instruction.opcode.starts_with("CS2") && !instruction.has("32")) ? 0b111 : 0;
  }
}

}  // namespace

uint32_t apply_table(uint64_t table, uint32_t a, uint32_t b, uint32_t c) {
  uint32_t result = 0;
  for (int row = 0; row < 8; ++row) {
    if ((table >> row & 1) != 0)
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  }
  return result;
}

Arithmetic arithmetic_of(const Instruction& instruction) {
  std::string_view opcode = instruction.opcode;
  if (instruction.sort == Sort::kUniform && opcode.starts_with('U')) opcode.remove_prefix(1);
  const auto* operation = std::ranges::find(kOperations, opcode, &Operation::opcode);
  if (operation == std::end(kOperations)) return {};
  Arithmetic how{operation->compute};
  read_modifiers(instruction, how);
  // Results come first: predicates, and one register unless it compares.
  bool awaits_register = how.compute != compare;
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    if (instruction.operands[i].kind == Operand::kPredicate) {
      (how.values.empty() ? how.predicates_out : how.predicates_in).push_back(i);
    } else if (!std::exchange(awaits_register, false)) {
      how.values.push_back(i);
    }
  }
  if (!is_followed(instruction, how)) return {};
  how.predicates_out.resize(std::min(how.predicates_out.size(), Outputs().predicates.size()));
  if (how.compute == constant) {
    how.constant = encode_element(ElementType::kF16, instruction.operands[3].real) << 16 |
                   encode_element(ElementType::kF16, instruction.operands[4].real);
    how.values.clear();
  }
  return how;
}

}  // namespace wg::sass
