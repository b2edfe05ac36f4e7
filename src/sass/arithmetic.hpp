#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sass/instruction.hpp"

// What the instructions of index arithmetic compute, in one lane.
namespace wg::sass {

struct Inputs {
  // In the order of the operands. A negated one of 32 bits is its complement plus one, so that sums carry.
  std::array<uint64_t, 4> values{};
  std::array<bool, 3> predicates{};
};

struct Outputs {
  uint64_t value = 0;
  std::array<bool, 2> predicates{};
};

struct Arithmetic {
  // Null for an instruction that is not followed.
  Outputs (*compute)(const Arithmetic&, const Inputs&) = nullptr;
  // Positions among the operands.
  std::vector<size_t> values;
  std::vector<size_t> predicates_in;
  std::vector<size_t> predicates_out;
  // A bit for each of `values` that takes two registers.
  unsigned wide = 0;
  // What the modifiers say.
  bool is_unsigned = false;
  bool is_high = false;
  bool is_extended = false;
  bool is_64 = false;
  bool extends_sign = false;
  bool wraps = false;
  bool goes_left = false;
  // Bits for less, equal and greater; and AND, OR or XOR.
  unsigned relation = 0;
  int combination = 0;
  uint64_t constant = 0;
};

Arithmetic arithmetic_of(const Instruction& instruction);

// Applies a table of eight bits to each bit of the three.
uint32_t apply_table(uint64_t table, uint32_t a, uint32_t b, uint32_t c);

}  // namespace wg::sass
