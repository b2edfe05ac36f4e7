#include "sass/walk.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "sass/accesses.hpp"
#include "sass/flow.hpp"
#include "sass/warp.hpp"

namespace wg::sass {
namespace {

// In the effort of following one instruction of floats, for all the warps together and for one: about 0.1 s.
constexpr int64_t kBudget = 3'000'000;
constexpr int64_t kLongestWalk = 1'500'000;
// What a warp still gets once the budget is spent.
constexpr int64_t kShortestWalk = 30'000;
// Of a loop whose end is not known.
constexpr int kAssumedTrips = 16;

Constants constants_of(const Kernel& kernel, const Launch& launch) {
  constexpr int kBlackwell = 100;
  const uint32_t block = kernel.architecture >= kBlackwell ? 0x360 : 0;
  const uint32_t grid = kernel.architecture >= kBlackwell ? 0x370 : 0xc;
  Constants constants;
  for (uint32_t axis = 0; axis < 3; ++axis) {
    constants[block + 4 * axis] = launch.block[axis];
    constants[grid + 4 * axis] = launch.grid[axis];
  }
  const uint32_t base = kernel.facts.parameter_base;
  const std::vector<Parameter>& parameters = kernel.facts.parameters;
  if (launch.parameters) {
    for (uint32_t i = 0; i < launch.parameters->size(); ++i) constants[base + 4 * i] = (*launch.parameters)[i];
  } else if (std::ranges::count(parameters, sizeof(uint64_t), &Parameter::size) == std::ssize(parameters)) {
    for (const Parameter& pointer : parameters) {
      constants[base + pointer.offset] = 0;
      constants[base + pointer.offset + 4] = 32 * (pointer.offset + 8);
    }
  }
  return constants;
}

int64_t effort_of(Sort sort) {
  if (is_memory(sort)) return 60;
  return sort == Sort::kInteger || sort == Sort::kMultiply || sort == Sort::kUniform ? 12
         : sort == Sort::kBranch                                                     ? 4
                                                                                     : 1;
}

class Walker {
 public:
  Walker(const Kernel& kernel, const Launch& launch)
      : code_(kernel.code), launch_(launch), constants_(constants_of(kernel, launch)), warp_(code_, constants_) {
    profile_.of.resize(code_.size());
  }

  // Walks every `stride`th warp of a block that stands for `blocks` of them, and returns the effort that took.
  int64_t walk_block(int64_t index, double blocks, int64_t stride) {
    const auto& [grid, block, parameters] = launch_;
    const int64_t threads = block[0] * block[1] * block[2];
    const int64_t warps = (threads + kLanes - 1) / kLanes;
    const int64_t walked = (warps + stride - 1) / stride;
    weight_ = blocks * static_cast<double>(warps) / static_cast<double>(walked);
    accesses_.start_block(weight_);
    int64_t steps = 0;
    std::vector<int64_t> most(code_.size());
    std::vector<int64_t> all(code_.size());
    // From the last, since the first warp of a block often has duties of its own.
    for (int64_t first = (warps - 1) * kLanes; first >= 0; first -= stride * kLanes) {
      warp_.start({index % grid[0], index / grid[0] % grid[1], index / grid[0] / grid[1]}, block, first);
      steps += walk_warp(kAllLanes >> std::max<int64_t>(0, first + kLanes - threads));
      for (size_t i = 0; i < code_.size(); ++i) {
        most[i] = std::max(most[i], executions_[i]);
        all[i] += executions_[i];
      }
    }
    const auto is_barrier = [](const Instruction& instruction) { return instruction.sort == Sort::kBarrier; };
    for (size_t i = 0; i < code_.size(); ++i) profile_.of[i].executions += weight_ * static_cast<double>(all[i]);
    if (std::ranges::none_of(code_, is_barrier)) return steps;
    for (size_t i = 0; i < code_.size(); ++i)
      profile_.of[i].awaited_executions += weight_ * static_cast<double>(most[i] * walked - all[i]);
    return steps;
  }

  Profile finish() && {
    accesses_.finish(profile_);
    return std::move(profile_);
  }

 private:
  // Lanes that are at the same instruction.
  struct Group {
    size_t at = 0;
    Mask lanes = 0;
    std::vector<size_t> returns;
  };

  int64_t walk_warp(Mask lanes) {
    groups_ = {{0, lanes}};
    alive_ = lanes;
    meeting_.fill(0);
    guesses_.clear();
    executions_.assign(code_.size(), 0);
    int64_t steps = 0;
    for (const int64_t most = std::clamp(2 * kBudget - spent_, kShortestWalk, kLongestWalk);
         !groups_.empty() && steps < most;) {
      Group& group = next_group();
      if (group.at < code_.size()) {
        steps += effort_of(code_[group.at].sort);
        step(group);
      } else {
        alive_ &= ~std::exchange(group.lanes, 0);
      }
      std::erase_if(groups_, [](const Group& each) { return each.lanes == 0; });
    }
    profile_.is_partial |= !groups_.empty();
    spent_ += steps;
    ++warps_walked_;
    return steps;
  }

  bool is_waiting(const Group& group) const {
    if (group.at >= code_.size() || code_[group.at].opcode != "BSYNC" || code_[group.at].operands.empty()) return false;
    return (meeting_[code_[group.at].operands[0].number % meeting_.size()] & alive_ & ~group.lanes) != 0;
  }

  // The one that is furthest behind, so that lanes come together again where the code does.
  Group& next_group() {
    if (groups_.size() == 1) return groups_[0];
    std::ranges::sort(groups_, {}, &Group::at);
    for (size_t i = groups_.size() - 1; i > 0; --i) {
      if (groups_[i].at != groups_[i - 1].at || groups_[i].returns != groups_[i - 1].returns) continue;
      groups_[i - 1].lanes |= groups_[i].lanes;
      groups_.erase(groups_.begin() + static_cast<ptrdiff_t>(i));
    }
    const auto ready = std::ranges::find_if(groups_, [&](const Group& group) { return !is_waiting(group); });
    return ready != groups_.end() ? *ready : groups_[0];
  }

  // A branch, and a copy, can have a second condition among its operands.
  Truth condition_of(const Instruction& instruction) const {
    const Truth guard = warp_.truth(instruction.guard);
    if (instruction.operands.empty() || (instruction.sort != Sort::kBranch && instruction.sort != Sort::kAsyncCopy))
      return guard;
    const Operand& other =
        instruction.sort == Sort::kBranch ? instruction.operands.front() : instruction.operands.back();
    if (other.kind != Operand::kPredicate) return guard;
    const Truth second = warp_.truth(other);
    return {guard.holds & second.holds,
            (guard.known & second.known) | (guard.known & ~guard.holds) | (second.known & ~second.holds)};
  }

  void step(Group& group) {
    const Instruction& instruction = code_[group.at];
    const Truth condition = condition_of(instruction);
    const Mask surely = group.lanes & condition.known & condition.holds;
    const Mask perhaps = group.lanes & ~condition.known;
    Activity& activity = profile_.of[group.at];
    ++executions_[group.at];
    activity.threads += weight_ * std::popcount(group.lanes);
    activity.working_threads += weight_ * std::popcount(surely | perhaps);
    if (instruction.sort == Sort::kBranch)
      return branch(group, surely | (perhaps != 0 && guess(group.at) ? perhaps : 0));
    if (is_memory(instruction.sort)) accesses_.add(group.at, instruction, warp_, surely | perhaps, activity);
    warp_.execute(group.at++, surely, perhaps);
  }

  // Whether to take a branch that depends on data: around a rare path, round a loop for some trips, and otherwise in
  // every second warp.
  bool guess(size_t at) {
    const Instruction& instruction = code_[at];
    const bool jumps = instruction.opcode == "BRA" && !instruction.targets.empty() && at + 1 < code_.size();
    if ((jumps || instruction.opcode == "EXIT") && at + 1 < code_.size() && code_[at + 1].is_rare) return true;
    if (jumps && code_[instruction.targets[0]].is_rare) return false;
    profile_.has_guesses = true;
    const bool goes_either_way = jumps && warps_walked_ % 2 == 1;
    if (instruction.depth == 0) return goes_either_way && instruction.targets[0] > at;
    const bool leaves_if_taken = !jumps || code_[instruction.targets[0]].depth < instruction.depth;
    if (!leaves_if_taken && code_[at + 1].depth >= instruction.depth && instruction.targets[0] > at)
      return goes_either_way;
    profile_.is_partial = true;
    return (++guesses_[at] % kAssumedTrips == 0) == leaves_if_taken;
  }

  // `group` is not valid afterwards.
  void branch(Group& group, Mask taken) {
    const Instruction& instruction = code_[group.at++];
    const std::string& opcode = instruction.opcode;
    if (taken == 0 || opcode == "BSYNC" || opcode == "WARPSYNC" || instruction.has("DIV")) return;
    if (opcode == "BSSY" || opcode == "BREAK") {
      const auto barrier = std::ranges::find(instruction.operands, Operand::kBarrier, &Operand::kind);
      if (barrier == instruction.operands.end()) return;
      Mask& expected = meeting_[barrier->number];
      expected = opcode == "BSSY" ? taken : expected & ~taken;
      return;
    }
    if (instruction.calls_outside()) {
      profile_.has_guesses = true;
      return;
    }
    Group gone{code_.size(), taken, group.returns};
    if (opcode == "RET" && !gone.returns.empty()) {
      gone.at = gone.returns.back();
      gone.returns.pop_back();
    } else if (!instruction.targets.empty()) {
      constexpr size_t kDeepestCall = 16;
      if (opcode == "CALL") gone.returns.push_back(group.at);
      if (gone.returns.size() <= kDeepestCall) gone.at = instruction.targets[0];
    }
    // A jump through a table.
    profile_.has_guesses |= opcode.starts_with("BRX") || opcode.starts_with("JMX");
    group.lanes &= ~taken;
    groups_.push_back(std::move(gone));
  }

  const std::vector<Instruction>& code_;
  const Launch& launch_;
  Constants constants_;
  Warp warp_;
  Accesses accesses_;
  Profile profile_;
  double weight_ = 1;
  int64_t spent_ = 0;
  int64_t warps_walked_ = 0;

  // Of the present warp.
  std::vector<Group> groups_;
  Mask alive_ = 0;
  // The lanes that each convergence barrier waits for.
  std::array<Mask, 16> meeting_{};
  std::map<size_t, int> guesses_;
  std::vector<int64_t> executions_;
};

}  // namespace

Profile walk(const Kernel& kernel, const Launch& launch) {
  const int64_t blocks = launch.grid[0] * launch.grid[1] * launch.grid[2];
  const int64_t warps = (launch.block[0] * launch.block[1] * launch.block[2] + kLanes - 1) / kLanes;
  Walker trial(kernel, launch);
  const int64_t steps = trial.walk_block(blocks / 2, static_cast<double>(blocks), warps);
  const int64_t affordable = (kBudget - steps) / std::max<int64_t>(steps, 1);
  if (affordable < 3) return std::move(trial).finish();

  // The first and the last block show the range of the addresses, and the others the usual work.
  constexpr int64_t kMostInnerBlocks = 6;
  const int64_t inner = std::min(blocks - 2, std::clamp<int64_t>(affordable / warps - 2, 1, kMostInnerBlocks));
  const int64_t stride = (warps * (inner + 2) + affordable - 1) / affordable;
  Walker walker(kernel, launch);
  int64_t spent = walker.walk_block(0, 1, stride);
  if (blocks > 1) spent += walker.walk_block(blocks - 1, 1, stride);
  for (int64_t i = 0; i < inner; ++i) {
    // Unevenly, so as not to fall into step with the rows of the grid.
    const double place =
        (static_cast<double>(i) + std::fmod(0.618 * static_cast<double>(i + 1), 1)) / static_cast<double>(inner);
    const auto others = static_cast<double>(blocks - 2);
    const bool is_last = spent > kBudget;
    const double weight = others / static_cast<double>(inner) * static_cast<double>(is_last ? inner - i : 1);
    spent += walker.walk_block(1 + static_cast<int64_t>(place * others), weight, stride);
    if (is_last) break;
  }
  return std::move(walker).finish();
}

Profile profile_by_loops(const Kernel& kernel) {
  Profile profile{.has_guesses = true, .is_partial = true};
  for (const Instruction& instruction : kernel.code) {
    Activity& activity = profile.of.emplace_back();
    if (instruction.is_rare || instruction.never_runs() || instruction.opcode == "NOP") continue;
    activity.executions = std::pow(kAssumedTrips, std::min(instruction.depth, 8));
    activity.threads = activity.working_threads = kLanes * activity.executions;
    const double bytes = kLanes * instruction.bytes;
    const double lines = activity.executions * std::ceil(bytes / kLineBytes);
    if (is_shared(instruction.sort)) activity.wavefronts = activity.ideal_wavefronts = lines;
    if (!is_global(instruction.sort)) continue;
    activity.sectors = activity.ideal_sectors = activity.l2_sectors = activity.executions * bytes / kSectorBytes;
    activity.lines = lines;
  }
  return profile;
}

}  // namespace wg::sass
