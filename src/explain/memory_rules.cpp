#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "explain/rules.hpp"

namespace wg::explain {
namespace {

using sass::kLanes;
using sass::kSectorBytes;

// A row that starts in the middle of a sector takes 5 for 4, which costs little.
constexpr double kScattered = 1.5;
constexpr double kVectorBytes = 16;

bool reads_global(const Item& item) { return item.sort == Sort::kGlobalLoad || item.sort == Sort::kAsyncCopy; }
bool is_scattered(const Item& item) {
  return (reads_global(item) || item.sort == Sort::kGlobalStore) && item.sectors > kScattered * item.ideal_sectors;
}

// Time that nothing accounts for is put down to these requests to memory, as far as they are many beside the
// instructions: an SM issues about four of those in the time of one request.
void claim_unexplained(Scenario& scenario, double requests) {
  const double executions = scenario.sum([](const Item& item) { return item.executions; });
  scenario.unexplained *= std::max(0.0, 1 - 4 * requests / executions);
}

std::string sectors_each(const Item& item, double sectors) { return wg::format("{:.3g}", sectors / item.executions); }

// Addresses that come from data cannot be followed, but time that nothing else accounts for is likely theirs.
std::optional<Diagnosis> suspect_gather(const Case& subject, Scenario& scenario) {
  const auto unknown = [](const Item& item) {
    return item.gathers && item.sort != Sort::kGlobalAtomic && sass::is_global(item.sort) ? item.unknown_accesses : 0;
  };
  const std::optional<size_t> worst = worst_item(scenario, unknown);
  const double accesses =
      scenario.sum([](const Item& item) { return sass::is_global(item.sort) ? item.executions : 0; });
  constexpr double kLeastGatheredShare = 0.1;
  if (scenario.sum(unknown) <= kLeastGatheredShare * accesses || subject.has_counters() || scenario.unexplained == 0)
    return std::nullopt;
  claim_unexplained(scenario, kLanes * scenario.sum(unknown));
  return Diagnosis{"some addresses come from data, and the kernel takes longer than it would if they were neighbours",
                   "sort or group the indices, so that the threads of a warp touch neighbouring addresses",
                   "This is only suspected: counters would tell.", worst};
}

// Where the loads stream data once, and would not be served better by a wider one if they were shared or scattered.
bool streams(const Item& item) {
  constexpr double kMostly = 0.7;
  return item.sort == Sort::kGlobalLoad && item.sectors > 0 && !is_scattered(item) && item.unknown_accesses == 0 &&
         item.sectors * kSectorBytes >= kMostly * item.working_threads * item.bytes &&
         item.working_threads >= kMostly * kLanes * item.executions && item.l2_sectors >= kMostly * item.sectors;
}

// An update that the hardware lacks is a short loop that compares and swaps until it succeeds. Empty for any other.
std::pair<size_t, size_t> retry_loop(const std::vector<sass::Instruction>& code, size_t atomic) {
  constexpr size_t kLongest = 16;
  if (!code[atomic].has("CAS") && !code[atomic].has("CAST")) return {};
  for (size_t i = atomic; i < std::min(code.size(), atomic + kLongest); ++i) {
    if (code[i].opcode == "BRA" && !code[i].targets.empty() && code[i].targets[0] <= atomic)
      return {code[i].targets[0], i + 1};
  }
  return {};
}

std::string advice_on_local_memory(const sass::Kernel& kernel) {
  const auto is_variable = [](const sass::Operand& operand) {
    return operand.kind == sass::Operand::kAddress && (operand.number != 1 || operand.uniform != sass::kZeroRegister);
  };
  const auto is_indexed = [&](const sass::Instruction& instruction) {
    return sass::is_local(instruction.sort) && !instruction.is_rare &&
           std::ranges::any_of(instruction.operands, is_variable);
  };
  if (std::ranges::any_of(kernel.code, is_indexed))
    return "an array is indexed by a variable: unroll its loops so that every index is a constant, or keep it in "
           "shared memory";
  constexpr int64_t kMostRegisters = 255;
  const int64_t registers = kernel.facts.registers;
  if (registers >= kMostRegisters)
    return "all 255 registers are in use, so each thread must hold less: smaller tiles, more warps, or less unrolling";
  // Launch bounds allow a multiple of 8.
  return wg::format(
      "{} more than {} registers, by smaller figures in __launch_bounds__ or a larger -maxrregcount, or {}",
      registers % 8 == 0 ? "allow" : "if they are capped, allow", registers,
      registers % 8 == 0 ? "let each thread hold less" : "else inline the function that is given a variable's address");
}

void remove_local_memory(Scenario& scenario) {
  claim_unexplained(scenario, scenario.sum([](const Item& item) {
    return sass::is_local(item.sort) ? item.working_threads * item.bytes / kSectorBytes : 0;
  }));
  for (Item& item : scenario.items) item.scale_with_waits(sass::is_local(item.sort) ? 0 : 1);
  // Counters include the spills that L2 wrote back.
  const double global_bytes =
      kSectorBytes * scenario.sum([](const Item& item) { return item.sort == Sort::kGlobalStore ? item.sectors : 0; });
  scenario.dram_written_bytes = std::min(scenario.dram_written_bytes, global_bytes);
}

}  // namespace

std::optional<Diagnosis> mend_uncoalesced(const Case& subject, Scenario& scenario) {
  const auto excess = [](const Item& item) { return is_scattered(item) ? item.sectors - item.ideal_sectors : 0; };
  const std::optional<size_t> worst = worst_item(scenario, excess);
  if (!worst) return suspect_gather(subject, scenario);
  const Item culprit = scenario.items[*worst];
  const double wasted = scenario.sum(excess) / scenario.sum([](const Item& item) { return item.sectors; });
  claim_unexplained(scenario, scenario.sum(excess));
  for (Item& item : scenario.items) {
    if (!is_scattered(item)) continue;
    item.sectors = item.ideal_sectors;
    item.lines = std::max(item.executions, item.sectors * kSectorBytes / sass::kLineBytes);
    item.l2_sectors = std::min(item.l2_sectors, item.sectors);
  }
  const auto needed = [&](bool reads) {
    return kSectorBytes *
           scenario.sum([&](const Item& item) { return reads_global(item) == reads ? item.sectors : 0; });
  };
  scenario.dram_read_bytes = std::min(scenario.dram_read_bytes, needed(true));
  scenario.dram_written_bytes = std::min(scenario.dram_written_bytes, needed(false));
  const std::string_view access = reads_global(culprit) ? "load" : "store";
  return Diagnosis{
      wg::format(
          "a warp's {} touches {} sectors of 32 bytes where {} would hold its data; {} of all sectors are excess",
          access, sectors_each(culprit, culprit.sectors), sectors_each(culprit, culprit.ideal_sectors),
          format_percent(wasted)),
      "have neighbouring threads touch neighbouring addresses: swap the indices, keep each field in an array of its "
      "own, or go through a tile in shared memory",
      std::nullopt, worst};
}

std::optional<Diagnosis> mend_bank_conflicts(const Case& /*subject*/, Scenario& scenario) {
  const auto excess = [](const Item& item) {
    return item.sort == Sort::kSharedLoad || item.sort == Sort::kSharedStore ? item.wavefronts - item.ideal_wavefronts
                                                                             : 0;
  };
  const std::optional<size_t> worst = worst_item(scenario, excess);
  if (!worst) return std::nullopt;
  const Item culprit = scenario.items[*worst];
  const double wasted = scenario.sum(excess) / scenario.sum([](const Item& item) { return item.wavefronts; });
  for (Item& item : scenario.items) item.wavefronts -= excess(item);
  return Diagnosis{
      wg::format("a {} shared memory has {:.3g}-way bank conflicts; {} of all passes through the banks are excess",
                 culprit.sort == Sort::kSharedStore ? "store to" : "load from",
                 culprit.wavefronts / std::max(culprit.ideal_wavefronts, 1.0), format_percent(wasted)),
      "pad each row of the array by one element, or swizzle its columns, so that a warp's addresses fall "
      "in different banks",
      std::nullopt, worst};
}

std::optional<Diagnosis> mend_spill(const Case& subject, Scenario& scenario) {
  const auto bytes = [](const Item& item) { return sass::is_local(item.sort) ? item.working_threads * item.bytes : 0; };
  const std::optional<size_t> worst = worst_item(scenario, bytes);
  if (!worst) return std::nullopt;
  const auto count = [&](bool in_loop) {
    return std::ranges::count_if(scenario.items,
                                 [&](const Item& item) { return bytes(item) > 0 && item.is_in_loop == in_loop; });
  };
  const double moved_bytes = scenario.sum(bytes);
  if (subject.kernel == nullptr) {
    remove_local_memory(scenario);
    return Diagnosis{
        wg::format("spills or arrays on the stack move {} of local memory in a launch", format_bytes(moved_bytes)),
        "let each thread hold less, or allow it more registers"};
  }
  const sass::CubinKernel& facts = subject.kernel->facts;
  std::string detail = wg::format("{} bytes a thread are in local memory, with ", facts.stack_bytes);
  detail += count(true) > 0
                ? wg::format("{} inside a loop and {} outside", plural(count(true), "access", "accesses"), count(false))
                : wg::format("{}, all outside loops", plural(count(false), "access", "accesses"));
  if (subject.launch != nullptr && !subject.is_partial)
    detail += wg::format("; they move {} in a launch", format_bytes(moved_bytes));
  const std::string advice = advice_on_local_memory(*subject.kernel);
  remove_local_memory(scenario);
  return Diagnosis{detail, advice, std::nullopt, worst};
}

std::optional<Diagnosis> mend_narrow_loads(const Case& subject, Scenario& scenario) {
  const auto is_narrow = [](const Item& item) { return streams(item) && item.bytes < kVectorBytes; };
  const auto narrow_sectors = [&](const Item& item) { return is_narrow(item) ? item.sectors : 0; };
  const std::optional<size_t> worst = worst_item(scenario, narrow_sectors);
  const double all_sectors = scenario.sum([](const Item& item) { return reads_global(item) ? item.l2_sectors : 0; });
  if (!worst || subject.kernel == nullptr || scenario.sum(narrow_sectors) < all_sectors / 2) return std::nullopt;
  const int width = scenario.items[*worst].bytes;
  const double waits = scenario.sum([](const Item& item) { return item.sort == Sort::kGlobalLoad ? item.waits : 0; });
  const double loaded =
      scenario.sum([](const Item& item) { return item.sort == Sort::kGlobalLoad ? item.executions * item.bytes : 0; });
  const double under_way = loaded / std::max(waits, 1.0);
  // Without a time, only loads that are sure to starve a kernel that does little else.
  const double arithmetic = share_of_executions(scenario, [](const Item& item) {
    return item.sort == Sort::kFloat || item.sort == Sort::kDouble || item.sort == Sort::kTensor ||
           sass::is_shared(item.sort);
  });
  const bool is_main_work = share_of_executions(scenario, is_narrow) > 0.04 && arithmetic < 0.4;
  const bool is_alone = std::ranges::count_if(scenario.items, is_narrow) == 1;
  if (subject.launch == nullptr && !(is_main_work && (width < 4 || (width == 4 && is_alone)))) return std::nullopt;

  const double narrowness = width / kVectorBytes;
  const double fewer_waits = std::min(1.0, under_way / kVectorBytes);
  const bool is_in_loop = scenario.items[*worst].is_in_loop;
  for (Item& item : scenario.items) {
    if (is_narrow(item) || (item.sort == Sort::kGlobalStore && item.bytes < kVectorBytes && !is_scattered(item))) {
      const double factor = item.bytes / kVectorBytes;
      item.executions *= factor, item.working_threads *= factor, item.threads *= factor;
      item.lines = std::min(item.lines, item.sectors * kSectorBytes / sass::kLineBytes);
      item.bytes = kVectorBytes;
      item.waits *= fewer_waits;
    } else if (item.is_in_loop == is_in_loop && (item.sort == Sort::kUniform || item.sort == Sort::kBranch ||
                                                 item.sort == Sort::kMultiply || item.sort == Sort::kOther)) {
      // The arithmetic of addresses is done once for each vector.
      item.scale_with_waits(narrowness);
    }
  }
  if (!is_in_loop) {
    const double one_wave = std::min(scenario.blocks, scenario.resident_blocks * subject.card.multiprocessors);
    scenario.blocks = std::max(scenario.blocks * fewer_waits, one_wave);
  }
  return Diagnosis{wg::format("each thread loads {} at a time, and has {} under way when it waits",
                              plural(width, "byte"), plural(std::llround(under_way), "byte")),
                   "load 16 bytes a thread, as float4 or uint4 on aligned data; in Triton, give each program more "
                   "elements or fewer warps, and masks a bound that is divisible by 16",
                   std::nullopt, worst};
}

std::optional<Diagnosis> mend_atomics(const Case& subject, Scenario& scenario) {
  const auto is_atomic = [](const Item& item) {
    return item.sort == Sort::kGlobalAtomic || item.sort == Sort::kSharedAtomic;
  };
  const auto updates = [&](const Item& item) { return is_atomic(item) ? item.working_threads : 0; };
  const std::optional<size_t> worst = worst_item(scenario, updates);
  if (!worst || subject.launch == nullptr) return std::nullopt;
  const Item culprit = scenario.items[*worst];
  const double count = scenario.sum(updates);
  const bool is_global = culprit.sort == Sort::kGlobalAtomic;
  claim_unexplained(scenario, count);
  // As if a block, or at least a warp, had summed up first.
  const double fewer = std::min(1.0 / 8, scenario.blocks / count);
  const auto [first, end] =
      subject.kernel != nullptr ? retry_loop(subject.kernel->code, *worst) : std::pair<size_t, size_t>();
  for (size_t i = 0; i < scenario.items.size(); ++i)
    scenario.items[i].scale_with_waits(is_atomic(scenario.items[i]) || (i >= first && i < end) ? fewer : 1);
  std::string detail = wg::format("{} atomic updates of {} memory in a launch", format_count(std::llround(count)),
                                  is_global ? "global" : "shared");
  if (culprit.serial_updates > 1 && subject.kernel != nullptr)
    detail +=
        wg::format(", of which {} follow each other on one line", format_count(std::llround(culprit.serial_updates)));
  if (!is_global && culprit.unknown_accesses == 0)
    detail += wg::format(", at {:.3g} passes through the banks for each warp", culprit.wavefronts / culprit.executions);
  return Diagnosis{
      detail,
      is_global ? "sum up within each warp or block first, by shuffles or in shared memory, and update once "
                  "for each block"
                : "sum up within each warp first, or give each warp a copy of its own",
      culprit.unknown_accesses > 0 && !subject.has_counters()
          ? std::optional<std::string>("Their addresses come from data, so the contention is only suspected.")
          : std::nullopt,
      worst};
}

}  // namespace wg::explain
