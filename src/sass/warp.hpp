#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sass/instruction.hpp"

namespace wg::sass {

// One bit for each lane.
using Mask = uint32_t;
constexpr Mask kAllLanes = ~Mask{0};

// A value in each lane of a warp, of which only some may be known.
struct Lanes {
  std::array<uint64_t, kLanes> of{};
  Mask known = 0;
};

struct Truth {
  Mask holds = 0;
  Mask known = 0;
};

// The words of the first bank of constants that are known, by offset.
using Constants = std::map<uint32_t, uint32_t>;

// An instruction, ready to be executed many times.
struct Step;

// The registers of one warp. It computes what addresses and branches are made of, which is integer arithmetic on a
// thread's place and the kernel's parameters. All else, and so all data from memory, is unknown.
class Warp {
 public:
  Warp(std::span<const Instruction> code, const Constants& constants);
  Warp(const Warp&) = delete;
  Warp& operator=(const Warp&) = delete;
  ~Warp();

  // Makes it the warp of that block which begins with that thread.
  void start(const std::array<int64_t, 3>& block_index, const std::array<int64_t, 3>& block, int64_t first_thread);

  Truth truth(const Operand& predicate) const;
  Lanes address(const Operand& operand, bool is_global) const;
  // For the lanes in `lanes`, and perhaps for those in `perhaps`.
  void execute(size_t position, Mask lanes, Mask perhaps);

 private:
  struct Register {
    std::array<uint32_t, kLanes> of{};
    Mask known = 0;
  };

  Lanes read_register(int number, bool is_wide) const;
  Lanes read(const Operand& operand, bool is_wide) const;
  Lanes read_constant(const Operand& operand, bool is_wide) const;
  void write(int number, int count, const Lanes& value);
  void write(const Operand& predicate, Truth value);
  void forget(const Instruction& instruction);
  void compute(const Instruction& instruction, const Step& step);
  void combine_predicates(const Instruction& instruction);
  void load_constants(const Instruction& instruction);
  void shuffle(const Instruction& instruction);
  void use_stack(const Instruction& instruction);

  std::span<const Instruction> code_;
  const Constants& constants_;
  std::vector<Step> steps_;
  std::vector<Register> registers_;
  std::array<Truth, kPredicateCount> predicates_;
  std::array<Lanes, Operand::kUnknown + 1> specials_;
  // Spilled registers, by offset.
  std::map<int64_t, Register> stack_;
  // Of the instruction that is being executed.
  Mask writing_ = 0;
  Mask unsure_ = 0;
};

}  // namespace wg::sass
