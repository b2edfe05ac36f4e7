#include "sass/flow.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "base/text.hpp"

namespace wg::sass {
namespace {

using Edges = std::vector<std::vector<size_t>>;

bool is_jump(const Instruction& instruction) {
  return instruction.opcode == "BRA" || instruction.opcode.starts_with("BRX") || instruction.opcode.starts_with("JM");
}

Edges successors_in(const std::vector<Instruction>& code) {
  Edges next(code.size());
  for (size_t i = 0; i < code.size(); ++i) {
    const Instruction& instruction = code[i];
    const bool leaves = is_jump(instruction) || instruction.opcode == "EXIT" || instruction.opcode == "RET";
    if (is_jump(instruction) || instruction.opcode == "CALL") next[i] = instruction.targets;
    if ((!leaves || is_conditional(instruction)) && i + 1 < code.size()) next[i].push_back(i + 1);
  }
  return next;
}

// What can be reached from `starts` without passing an instruction that `reached` marks already.
std::vector<bool> reach(const Edges& edges, std::vector<size_t> starts, std::vector<bool> reached) {
  while (!starts.empty()) {
    const size_t at = starts.back();
    starts.pop_back();
    if (reached[at]) continue;
    reached[at] = true;
    starts.insert(starts.end(), edges[at].begin(), edges[at].end());
  }
  return reached;
}

// A jump back is a loop's only if there is no way to it around its target: code that was moved out of line jumps back
// too.
void mark_loops(std::vector<Instruction>& code, const Edges& next) {
  Edges previous(code.size());
  std::map<size_t, std::vector<size_t>> jumps_back;
  for (size_t from = 0; from < code.size(); ++from) {
    for (const size_t to : next[from]) {
      previous[to].push_back(from);
      if (to < from && is_jump(code[from])) jumps_back[to].push_back(from);
    }
  }
  for (auto& [head, ends] : jumps_back) {
    std::vector<bool> only_head(code.size());
    only_head[head] = true;
    const std::vector<bool> around = reach(next, {0}, only_head);
    std::erase_if(ends, [&](size_t end) { return around[end]; });
    if (ends.empty()) continue;
    const std::vector<bool> body = reach(previous, ends, only_head);
    for (size_t i = 0; i < code.size(); ++i) code[i].depth += body[i] && (i == head || !around[i]) ? 1 : 0;
  }
}

// sinf() and cosf() reduce an argument from this size on by a long loop over a table in local memory.
bool tests_for_huge_angle(const Instruction& instruction) {
  constexpr double kHugeAngle = 105615;
  return instruction.opcode == "FSETP" && std::ranges::count(instruction.operands, kHugeAngle, &Operand::real) > 0;
}

// sin() and cos() do the same in a function.
bool calls_for_huge_angle(const Instruction& instruction) {
  return instruction.opcode == "CALL" && contains(instruction.text, "__internal_trig_reduction_slowpath");
}

// The compiler's slow paths are a call that a short branch skips, or follow such a test.
void mark_rare_paths(std::vector<Instruction>& code, const Edges& next) {
  constexpr size_t kLongestCall = 12;
  std::vector<bool> skipped(code.size());
  std::array<bool, kPredicateCount> means_huge{};
  for (size_t i = 0; i < code.size(); ++i) {
    const Instruction& instruction = code[i];
    if (!instruction.operands.empty() && instruction.operands[0].kind == Operand::kPredicate)
      means_huge[instruction.operands[0].number] = tests_for_huge_angle(instruction);
    if (instruction.opcode != "BRA" || instruction.targets.empty() || instruction.targets[0] <= i) continue;
    const size_t end = instruction.targets[0];
    // Where the lanes have parted unexpectedly.
    if (instruction.has("DIV")) skipped[end] = true;
    if (!instruction.is_guarded()) continue;
    const bool skips_call =
        end - i <= kLongestCall && std::any_of(&code[i], &code[end], [](const Instruction& inside) {
          return calls_for_huge_angle(inside) || (inside.opcode == "CALL" && contains(inside.text, "__cuda_sm"));
        });
    if (skips_call || (means_huge[instruction.guard.number] && instruction.guard.negated)) skipped[i + 1] = true;
  }
  const std::vector<bool> usual = reach(next, {0}, skipped);
  for (size_t i = 0; i < code.size(); ++i) code[i].is_rare = !usual[i] || skipped[i];
}

// printf and assert are called through the driver's table of addresses. Their arguments are doubles on the stack.
void mark_messages(std::vector<Instruction>& code) {
  for (size_t call = 0; call < code.size(); ++call) {
    if (!code[call].calls_outside()) continue;
    size_t first = call;
    while (first > 0 && (code[first - 1].sort != Sort::kBranch || code[first - 1].opcode == "BSSY")) --first;
    const std::span stretch = std::span(code).subspan(first, call + 1 - first);
    const bool is_message = std::ranges::any_of(stretch, [](const Instruction& instruction) {
      return (instruction.opcode.starts_with("LDC") && contains(instruction.text, "c[0x4][")) ||
             contains(instruction.text, "(vprintf)") || contains(instruction.text, "(__assertfail)");
    });
    // A message that is always printed follows the kernel's own work without a branch.
    for (size_t i = stretch.size(); is_message && i > 0 && !is_global(stretch[i - 1].sort); --i)
      stretch[i - 1].is_rare = true;
  }
}

void for_each_input(const Instruction& instruction, const auto& visit) {
  bool is_result = instruction.result_registers > 0;
  for (const Operand& operand : instruction.operands) {
    if (operand.kind != Operand::kRegister && operand.kind != Operand::kAddress) continue;
    if (!std::exchange(is_result, false)) visit(operand.number);
  }
}

void mark_products(std::vector<Instruction>& code) {
  constexpr std::string_view kMultiplyAdds[] = {"FFMA", "FFMA2", "HFMA2", "IDP"};
  // These hand a value on, perhaps in another type.
  constexpr std::string_view kMoves[] = {"MOV", "PRMT", "HADD2", "F2F", "I2F", "I2FP", "IMAD", "SHF", "LOP3", "FSEL"};
  std::array<bool, kRegisterCount> is_loaded{};
  for (Instruction& instruction : code) {
    const std::vector<Operand>& operands = instruction.operands;
    const auto loaded = [&](size_t i) {
      return operands[i].kind == Operand::kRegister && is_loaded[operands[i].number];
    };
    instruction.is_product = std::ranges::count(kMultiplyAdds, instruction.opcode) > 0 && operands.size() >= 4 &&
                             loaded(1) && loaded(2) && operands[1].number != operands[2].number && !loaded(3);
    bool gives_loaded = instruction.sort == Sort::kGlobalLoad || instruction.sort == Sort::kSharedLoad;
    if (std::ranges::count(kMoves, instruction.opcode) > 0)
      for_each_input(instruction, [&](int input) { gives_loaded |= is_loaded[input]; });
    std::fill_n(&is_loaded[instruction.result], instruction.result_registers, gives_loaded);
  }
}

void mark_origins(std::vector<Instruction>& code) {
  constexpr uint8_t kOfThread = 1;
  constexpr uint8_t kOfThreadsData = 2;
  constexpr uint8_t kLoaded = 4;
  constexpr uint8_t kDouble = 8;
  const bool has_double_sines = std::ranges::any_of(code, calls_for_huge_angle);
  std::array<uint8_t, kRegisterCount> origins{};
  for (Instruction& instruction : code) {
    if (instruction.is_rare) continue;
    uint8_t inputs = 0;
    uint8_t address = 0;
    for_each_input(instruction, [&](int input) { inputs |= origins[input]; });
    for (const Operand& operand : instruction.operands) {
      if (operand.kind == Operand::kAddress) address |= origins[operand.number];
      if (operand.kind == Operand::kSpecial &&
          (operand.number == Operand::kThreadX || operand.number == Operand::kLane))
        inputs |= kOfThread;
    }
    const Sort sort = instruction.sort;
    instruction.gathers = (address & kOfThreadsData) != 0;
    instruction.moves_double =
        sort == Sort::kDouble ? (inputs & kLoaded) != 0 : is_global(sort) && (inputs & kDouble) != 0;
    uint8_t result = inputs & (kOfThread | kOfThreadsData);
    if (is_memory(sort)) result = (address & (kOfThread | kOfThreadsData)) != 0 ? kOfThread | kOfThreadsData : 0;
    // Those look their coefficients up by quadrant, not by thread, and that table is not the kernel's data.
    const bool is_table = has_double_sines && address != kOfThread && instruction.has("CONSTANT");
    if (sort == Sort::kGlobalLoad && !is_table) result |= kLoaded;
    if (sort == Sort::kDouble) result |= kDouble;
    if (instruction.opcode == "MOV" || instruction.has("MOV") || instruction.opcode == "FSEL") result = inputs;
    std::fill_n(&origins[instruction.result], instruction.result_registers, result);
  }
}

// Loads that are under way together cost one wait.
void mark_waits(std::vector<Instruction>& code) {
  std::map<int, size_t> pending;
  for (size_t i = 0; i < code.size(); ++i) {
    Instruction& instruction = code[i];
    if (instruction.is_rare) continue;
    std::optional<size_t> awaited;
    for_each_input(instruction, [&](int input) {
      if (const auto found = pending.find(input); found != pending.end()) awaited = found->second;
    });
    if (awaited) {
      instruction.awaits = awaited;
      // A spill comes back long before a load from global memory.
      const bool is_spill = is_local(code[*awaited].sort);
      std::erase_if(pending, [&](const auto& load) { return !is_spill || is_local(code[load.second].sort); });
    }
    const bool is_slow =
        is_global(instruction.sort) || is_local(instruction.sort) || instruction.sort == Sort::kTexture;
    for (int r = instruction.result; r < instruction.result + instruction.result_registers; ++r) {
      if (is_slow) pending[r] = i;
      if (!is_slow && !instruction.is_guarded()) pending.erase(r);
    }
  }
}

int latency_of(Sort sort) {
  if (sort == Sort::kSharedLoad || sort == Sort::kShuffle || sort == Sort::kSharedAtomic) return 26;
  if (sort == Sort::kSpecial || sort == Sort::kDoubleConversion || sort == Sort::kTensor) return 18;
  return sort == Sort::kDouble ? 8 : 4;
}

void mark_cycles(std::vector<Instruction>& code) {
  constexpr int kBranchCycles = 10;
  constexpr int kFenceCycles = 500;
  std::array<int64_t, kRegisterCount> ready_at{};
  int64_t now = 0;
  for (Instruction& instruction : code) {
    int64_t issued_at = now + (instruction.opcode == "MEMBAR"      ? kFenceCycles
                               : instruction.sort == Sort::kBranch ? kBranchCycles
                                                                   : 2);
    for_each_input(instruction, [&](int input) { issued_at = std::max(issued_at, ready_at[input]); });
    instruction.cycles = static_cast<int>(issued_at - std::exchange(now, issued_at));
    std::fill_n(&ready_at[instruction.result], instruction.result_registers, now + latency_of(instruction.sort));
  }
}

}  // namespace

bool is_conditional(const Instruction& instruction) {
  return instruction.is_guarded() || instruction.has("DIV") || instruction.has("CONV") ||
         (!instruction.operands.empty() && instruction.operands[0].kind == Operand::kPredicate);
}

void mark_flow(std::vector<Instruction>& code) {
  if (code.empty()) return;
  const Edges next = successors_in(code);
  mark_loops(code, next);
  mark_rare_paths(code, next);
  mark_messages(code);
  mark_products(code);
  mark_origins(code);
  mark_waits(code);
  mark_cycles(code);
}

}  // namespace wg::sass
