#include "sass/accesses.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/interval_union.hpp"

namespace wg::sass {
namespace {

constexpr int kBanks = 32;
constexpr uint64_t kBankBytes = 4;

// The addresses of these lanes in units of `size` bytes, sorted.
std::vector<uint64_t> units_of(const Lanes& addresses, Mask lanes, uint64_t size) {
  std::vector<uint64_t> units;
  units.reserve(kLanes);
  for (; lanes != 0; lanes &= lanes - 1) units.push_back(addresses.of[std::countr_zero(lanes)] / size);
  std::ranges::sort(units);
  return units;
}

std::vector<uint64_t> distinct(std::vector<uint64_t> sorted) {
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

// The most elements that fall on one bank.
int deepest_bank(const std::vector<uint64_t>& elements, uint64_t element_bytes) {
  std::array<int, kBanks> depths{};
  for (const uint64_t element : elements) ++depths[element * element_bytes / kBankBytes % kBanks];
  return std::ranges::max(depths);
}

}  // namespace

void Accesses::start_block(double weight) {
  weight_ = weight;
  ++block_;
  for (auto& sectors : touched_by_block_) sectors.clear();
}

void Accesses::add(size_t position, const Instruction& instruction, const Warp& warp, Mask lanes, Activity& activity) {
  if (lanes == 0 || is_local(instruction.sort)) return;
  // A copy names its place in shared memory first.
  const auto& operands = instruction.operands;
  const auto place = std::find_if(operands.rbegin(), operands.rend(),
                                  [](const Operand& operand) { return operand.kind == Operand::kAddress; });
  const bool global = is_global(instruction.sort);
  const Lanes addresses = place != operands.rend() ? warp.address(*place, global) : Lanes();
  if ((lanes & ~addresses.known) == 0) {
    return global ? add_global(position, instruction, addresses, lanes, activity)
                  : add_shared(instruction, addresses, lanes, activity);
  }
  activity.unknown_accesses += weight_;
  const double bytes = std::popcount(lanes) * instruction.bytes;
  const double lines = weight_ * std::ceil(bytes / kLineBytes);
  if (!global) {
    activity.wavefronts += lines;
    activity.ideal_wavefronts += lines;
    return;
  }
  const double sectors = weight_ * std::ceil(bytes / kSectorBytes);
  if (instruction.sort != Sort::kGlobalAtomic) unplaced_bytes_ += sectors * kSectorBytes;
  activity.sectors += sectors;
  activity.ideal_sectors += sectors;
  activity.l2_sectors += sectors;
  activity.lines += lines;
}

void Accesses::add_global(size_t position, const Instruction& instruction, const Lanes& addresses, Mask lanes,
                          Activity& activity) {
  const std::vector<uint64_t> elements = distinct(units_of(addresses, lanes, instruction.bytes));
  const std::vector<uint64_t> sectors = distinct(units_of(addresses, lanes, kSectorBytes));
  const std::vector<uint64_t> lines = distinct(units_of(addresses, lanes, kLineBytes));
  activity.sectors += weight_ * static_cast<double>(sectors.size());
  activity.lines += weight_ * static_cast<double>(lines.size());
  activity.ideal_sectors +=
      weight_ * std::ceil(static_cast<double>(elements.size()) * instruction.bytes / kSectorBytes);

  const bool writes = instruction.sort == Sort::kGlobalStore || instruction.sort == Sort::kGlobalAtomic;
  double fresh = 0;
  for (const uint64_t sector : sectors) fresh += touched_by_block_[writes ? 1 : 0].insert(sector).second ? 1 : 0;
  touched_bytes_[writes ? 1 : 0] += weight_ * fresh * kSectorBytes;
  activity.l2_sectors += weight_ * (writes || instruction.has("BYPASS") ? static_cast<double>(sectors.size()) : fresh);
  Span& span = spans_[position];
  span = {std::min(span.first, elements.front() * instruction.bytes),
          std::max(span.end, (elements.back() + 1) * instruction.bytes), writes};
  if (instruction.sort != Sort::kGlobalAtomic) return;

  // Lanes that update one address take turns, and those with different addresses in a sector go together.
  const std::vector<uint64_t> all = units_of(addresses, lanes, instruction.bytes);
  std::map<uint64_t, double> turns;
  for (const uint64_t element : elements) {
    double& most = turns[element * instruction.bytes / static_cast<uint64_t>(kSectorBytes)];
    most = std::max(most, static_cast<double>(std::ranges::equal_range(all, element).size()));
  }
  for (const auto& [sector, count] : turns) {
    const auto line = static_cast<uint64_t>(sector / (kLineBytes / kSectorBytes));
    Updates& updates = updates_.try_emplace(line, Updates{.first_block = block_, .position = position}).first->second;
    updates.count += count;
    updates.weighted += weight_ * count;
    updates.spans_blocks |= updates.first_block != block_;
  }
}

// Wide accesses go through the banks half or a quarter of a warp at a time, unless lanes share their data.
void Accesses::add_shared(const Instruction& instruction, const Lanes& addresses, Mask lanes,
                          Activity& activity) const {
  const bool moves_matrices = instruction.opcode.ends_with("SM");
  const uint64_t element_bytes = moves_matrices ? 16 : std::max<uint64_t>(instruction.bytes, kBankBytes);
  // Eight lanes give the rows of each matrix.
  if (moves_matrices && instruction.bytes < 16) lanes &= (Mask{1} << 2 * instruction.bytes) - 1;
  const auto passes = [&](Mask group) {
    const std::vector<uint64_t> elements = units_of(addresses, lanes & group, element_bytes);
    const bool takes_turns = instruction.sort == Sort::kSharedAtomic && !instruction.has("POPC");
    return deepest_bank(takes_turns ? elements : distinct(elements), element_bytes);
  };
  const int group_size = static_cast<int>(kBanks * kBankBytes / element_bytes);
  int taken = 0;
  int ideal = 0;
  for (int first = 0; first < kLanes; first += group_size) {
    const int count = passes(kAllLanes >> (kLanes - group_size) << first);
    taken += count;
    ideal += std::min(count, 1);
  }
  if (group_size < kLanes && instruction.sort == Sort::kSharedLoad && !moves_matrices)
    taken = std::min(taken, std::max(passes(kAllLanes), kLanes / group_size / 2));
  activity.wavefronts += weight_ * taken;
  activity.ideal_wavefronts += weight_ * std::min(ideal, taken);
}

// Blocks may share their data, so the sum over blocks is held to the range between the first and the last address.
void Accesses::finish(Profile& profile) const {
  std::vector<Span> spans;
  spans.reserve(spans_.size());
  for (const auto& [position, span] : spans_) spans.push_back(span);
  std::ranges::sort(spans, {}, &Span::first);
  std::array<IntervalUnion, 2> ranges;
  for (const Span& span : spans) ranges[span.is_written ? 1 : 0].add(span.first / 2, (span.end + 1) / 2);
  profile.read_bytes = std::min(touched_bytes_[0], 2 * static_cast<double>(ranges[0].length()));
  profile.written_bytes = std::min(touched_bytes_[1], 2 * static_cast<double>(ranges[1].length()));
  profile.unplaced_bytes = unplaced_bytes_;
  // A line that only one of the sampled blocks updated is taken to be that block's own.
  for (const auto& [line, updates] : updates_) {
    double& serial = profile.of[updates.position].serial_updates;
    serial = std::max(serial, updates.spans_blocks ? updates.weighted : updates.count);
  }
}

}  // namespace wg::sass
