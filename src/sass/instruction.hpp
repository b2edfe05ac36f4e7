#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// One instruction of NVIDIA's machine code, from Volta on, as nvdisasm prints it.
namespace wg::sass {

constexpr int kLanes = 32;
constexpr uint32_t kInstructionBytes = 16;

// Registers are numbered R0 to R254, then the uniform ones; predicates P0 to P6, then the uniform ones.
constexpr int kFirstUniformRegister = 256;
constexpr int kZeroRegister = 384;
constexpr int kRegisterCount = kZeroRegister + 8;
constexpr int kTruePredicate = 7;
constexpr int kFirstUniformPredicate = 8;
constexpr int kPredicateCount = 16;

struct Operand {
  enum Kind : uint8_t { kOther, kRegister, kPredicate, kNumber, kConstant, kAddress, kSpecial, kBarrier };
  // The special registers that tell a thread where it is.
  enum Special : uint8_t { kThreadX, kThreadY, kThreadZ, kBlockX, kBlockY, kBlockZ, kLane, kZero, kUnknown };

  Kind kind = kOther;
  // With '-', '~' or '!', and between bars.
  bool negated = false;
  bool inverted = false;
  bool absolute = false;
  // Of an address: whether its register holds only 32 bits, and what that is multiplied by.
  bool is_narrow = false;
  uint8_t scale = 1;
  // Of the register, predicate, special register or barrier. An address or a constant adds it and `uniform` to `value`.
  int number = kZeroRegister;
  int uniform = kZeroRegister;
  int64_t value = 0;
  // A number as a float instruction reads it.
  double real = 0;
};

// By what it asks of the SM.
enum class Sort : uint8_t {
  kOther,
  kUnknown,
  kFloat,
  kMultiply,
  kInteger,
  kUniform,
  kDouble,
  kDoubleConversion,
  kSpecial,
  kTensor,
  kShuffle,
  kBarrier,
  kBranch,
  kTexture,
  kBulkCopy,
  // From global to shared memory, without a register.
  kAsyncCopy,
  kGlobalLoad,
  kGlobalStore,
  kGlobalAtomic,
  kSharedLoad,
  kSharedStore,
  kSharedAtomic,
  kLocalLoad,
  kLocalStore,
};

constexpr bool is_global(Sort sort) { return sort >= Sort::kAsyncCopy && sort <= Sort::kGlobalAtomic; }
constexpr bool is_shared(Sort sort) { return sort >= Sort::kSharedLoad && sort <= Sort::kSharedAtomic; }
constexpr bool is_local(Sort sort) { return sort >= Sort::kLocalLoad; }
constexpr bool is_memory(Sort sort) { return sort >= Sort::kAsyncCopy; }

struct Instruction {
  // Without its guard: "LDG.E.128 R4, desc[UR4][R2.64]".
  std::string text;
  std::string opcode;
  // With a dot at each end: ".E.128.".
  std::string modifiers;
  Operand guard{.kind = Operand::kPredicate, .number = kTruePredicate};
  std::vector<Operand> operands;
  Sort sort = Sort::kOther;
  // Of memory that each thread reads or writes.
  int bytes = 0;
  // The register that it writes first, and how many it writes.
  int result = kZeroRegister;
  int result_registers = 0;
  // Positions in its function.
  std::vector<size_t> targets;
  // In its function's sources, or -1.
  int source = -1;

  // The rest is from mark_flow(). How many loops it is in.
  int depth = 0;
  // On the way to a printf, or on the slow path of a division or a sine, which ordinary values never take.
  bool is_rare = false;
  // It adds the product of two values from memory to a running sum.
  bool is_product = false;
  // Its address comes from data that each thread has loaded for itself.
  bool gathers = false;
  // It computes on a double straight from memory, or stores one that was computed.
  bool moves_double = false;
  // From the issue of the one before to its own, for a warp that has the SM to itself and whose loads have come.
  int cycles = 1;
  // It is the first to need one of a batch of loads, from global or local memory, and this is that load's position.
  std::optional<size_t> awaits;

  bool has(std::string_view modifier) const;
  bool is_guarded() const { return guard.number != kTruePredicate || guard.negated; }
  // Of a function that was compiled apart, or through a pointer.
  bool calls_outside() const { return opcode == "CALL" && targets.empty(); }
  bool never_runs() const { return guard.number == kTruePredicate && guard.negated; }
  // Of a matrix instruction, for one warp. 0 where the instruction does not tell.
  double matrix_flops() const;
};

// `text` is what stands between an instruction's offset and its semicolon.
Instruction parse_instruction(std::string_view text);

}  // namespace wg::sass
