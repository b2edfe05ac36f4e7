#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/units.hpp"
#include "explain/rules.hpp"

namespace wg::explain {
namespace {

using sass::kLanes;

bool is_arithmetic(Sort sort) { return sort >= Sort::kFloat && sort <= Sort::kSpecial && sort != Sort::kUniform; }
bool is_f64(const Item& item) { return item.sort == Sort::kDouble || item.sort == Sort::kDoubleConversion; }

// A guard idles lanes too, but on an access it is a bounds check, and on a branch the decision itself.
double busy_lanes(const Item& item) { return is_arithmetic(item.sort) ? item.working_threads : item.threads; }

bool uses_second_axis(const sass::Kernel& kernel) {
  return std::ranges::any_of(kernel.code, [](const sass::Instruction& instruction) {
    return std::ranges::any_of(instruction.operands, [](const sass::Operand& operand) {
      return operand.kind == sass::Operand::kSpecial &&
             (operand.number == sass::Operand::kThreadY || operand.number == sass::Operand::kBlockY);
    });
  });
}

}  // namespace

std::optional<Diagnosis> mend_divergence(const Case& subject, Scenario& scenario) {
  constexpr double kFullEnough = 24;
  const double executions = scenario.sum([](const Item& item) { return item.executions; });
  const auto idle = [](const Item& item) {
    const bool runs = item.working_threads > 0;
    return runs && busy_lanes(item) < kFullEnough * item.executions ? item.executions - busy_lanes(item) / kLanes : 0;
  };
  const double wasted = scenario.sum(idle);
  constexpr double kLeastWaste = 0.25;
  if (wasted <= kLeastWaste * executions) return std::nullopt;
  const std::optional<size_t> worst = worst_item(scenario, idle);
  const double lanes = busy_lanes(scenario.items[*worst]) / scenario.items[*worst].executions;
  for (Item& item : scenario.items) {
    if (idle(item) == 0) continue;
    const double kept = 1 - idle(item) / item.executions;
    item.executions *= kept, item.waits *= kept, item.awaited_executions *= kept;
  }
  const int64_t threads = subject.launch->threads();
  const bool is_ragged = static_cast<double>(threads) < kFullEnough * scenario.warps_per_block;
  return Diagnosis{
      wg::format("on average {:.3g} of a warp's 32 threads work here; full warps would issue {} fewer instructions",
                 lanes, format_percent(wasted / executions)),
      is_ragged ? wg::format("make the block's size, now {}, a multiple of 32", threads)
                : "let the threads of a warp take the same path: branch on the warp's number, or sort the "
                  "work so that neighbours are alike",
      std::nullopt, worst};
}

std::optional<Diagnosis> mend_f64(const Case& subject, Scenario& scenario) {
  const int architecture = subject.card.architecture;
  const auto cost = [&](const Item& item) { return is_f64(item) ? sm_cycles(item, architecture) : 0; };
  const std::optional<size_t> worst = worst_item(scenario, cost);
  if (!worst) return std::nullopt;
  const double share = share_of_executions(scenario, is_f64);
  const bool converts =
      share_of_executions(scenario, [](const Item& item) { return item.sort == Sort::kDoubleConversion; }) > 0;
  const bool is_stray =
      subject.kernel != nullptr && std::ranges::none_of(subject.kernel->code, &sass::Instruction::moves_double);
  // A kernel whose data are doubles means them.
  if (!is_stray && subject.launch == nullptr) return std::nullopt;
  // The functions of doubles take up to three times the instructions, of every sort.
  const bool has_functions =
      share_of_executions(scenario, [](const Item& item) { return item.sort == Sort::kSpecial; }) > 0;
  const double kept = has_functions ? std::max(0.35, 1 - 2 * share) : 1;
  for (Item& item : scenario.items) {
    if (item.sort == Sort::kDoubleConversion) item.scale_with_waits(0);
    if (!sass::is_memory(item.sort)) item.scale_with_waits(kept);
    if (item.sort == Sort::kDouble) item.sort = Sort::kFloat, item.cycles /= 2;
  }
  const int slower = f32_lanes(architecture) / f64_lanes(architecture);
  return Diagnosis{
      wg::format("{} of the instructions {} doubles, which this GPU computes at 1/{} of the rate of floats",
                 format_percent(share), converts ? "compute on or convert to" : "compute on", slower),
      is_stray ? "write constants as 0.5f, and call the float functions, such as expf and sqrtf; in Triton, cast to "
                 "tl.float32"
               : "compute in floats where their precision will do",
      is_stray ? std::nullopt : std::optional<std::string>("If its data are doubles, this may be meant."), worst};
}

std::optional<Diagnosis> mend_no_tensor_cores(const Case& subject, Scenario& scenario) {
  const auto products = [](const Item& item) { return item.is_product ? item.executions : 0; };
  const std::optional<size_t> worst = worst_item(scenario, products);
  if (!worst || feeds_tensor_cores(scenario)) return std::nullopt;
  const double share = share_of_executions(scenario, [](const Item& item) { return item.is_product; });
  const double flops = 2 * kLanes * scenario.sum(products);
  // A product of matrices uses each value many times. One with a vector does not, and is bound by memory anyway.
  // A filter does, but needs neither tiles nor a second axis, and its taps are seldom hundreds.
  const auto share_of = [&](Sort sort) {
    return share_of_executions(scenario, [&](const Item& item) { return item.sort == sort; });
  };
  const bool is_tiled = share_of(Sort::kSharedLoad) > 4 * share_of(Sort::kGlobalLoad);
  const bool looks_like_one = share > 0.5 || is_tiled || uses_second_axis(*subject.kernel);
  const double least_flops_per_byte = looks_like_one ? 8 : 64;
  const bool reuses = subject.launch != nullptr && !subject.is_partial
                          ? flops >= least_flops_per_byte * subject.distinct_bytes
                          : scenario.items[*worst].is_in_loop && looks_like_one;
  constexpr double kLeastShare = 0.08;
  if (share < kLeastShare || !reuses) return std::nullopt;

  const bool is_f32 = subject.kernel->code[*worst].opcode.starts_with('F');
  const bool is_in_loop = scenario.items[*worst].is_in_loop;
  const double loaded_bytes = sass::kSectorBytes * scenario.sum([](const Item& item) { return item.l2_sectors; });
  // Tiles for the tensor cores are fed by a small part of the loads, and at this many flops for a byte from L2.
  constexpr double kFeeding = 1.0 / 8;
  constexpr double kFlopsPerLoadedByte = 32;
  for (Item& item : scenario.items) {
    const double l2_sectors = item.l2_sectors * std::min(1.0, flops / kFlopsPerLoadedByte / loaded_bytes);
    if (item.is_product) {
      // Few kernels get more than half of the peak.
      item.matrix_flops = 2 * (is_f32 ? 2 : 4) * kLanes / (kFeeding * kFeeding);
      item.scale_with_waits(kFeeding * kFeeding);
      item.sort = Sort::kTensor;
    } else if (item.is_in_loop == is_in_loop) {
      item.scale_with_waits(kFeeding);
      item.l2_sectors = l2_sectors;
    }
  }
  scenario.unexplained = kFeeding;
  return Diagnosis{
      wg::format("{} of the instructions multiply and add values from memory on the plain cores, and none uses the "
                 "tensor cores",
                 format_percent(share)),
      is_f32 ? "use cuBLAS, wmma or tl.dot with TF32 or 16-bit inputs; in Triton, drop input_precision='ieee'; in "
               "PyTorch, "
               "torch.set_float32_matmul_precision('high')"
             : "use cuBLAS, wmma or tl.dot",
      is_f32 ? "That holds if this is a product of matrices, and if 10 bits of precision in its inputs will do."
             : "That holds if this is a product of matrices.",
      worst};
}

std::optional<Diagnosis> mend_barriers(const Case& subject, Scenario& scenario) {
  const auto passes = [](const Item& item) { return item.sort == Sort::kBarrier ? item.executions : 0; };
  const std::optional<size_t> worst = worst_item(scenario, passes);
  if (!worst || subject.launch == nullptr || feeds_tensor_cores(scenario)) return std::nullopt;
  const double each = scenario.sum(passes) / (scenario.blocks * scenario.warps_per_block);
  const double between =
      1 / share_of_executions(scenario, [](const Item& item) { return item.sort == Sort::kBarrier; });
  // One or two are the price of sharing anything, and with much work between them that all warps share, the
  // waits have other causes.
  constexpr double kFewest = 3;
  constexpr double kLongestStretch = 64;
  const double waiting = scenario.sum([](const Item& item) {
    return (item.awaited_executions + (item.sort == Sort::kBarrier ? item.executions : 0)) * item.cycles;
  });
  const double working =
      scenario.sum([](const Item& item) { return item.sort != Sort::kBarrier ? item.executions * item.cycles : 0; });
  if (each < kFewest || (between > kLongestStretch && waiting < working)) return std::nullopt;
  const bool is_stepwise = std::ranges::any_of(scenario.items, [](const Item& item) {
    return sass::is_shared(item.sort) && item.is_in_loop && item.working_threads > 0 &&
           item.working_threads < (item.threads + kLanes * item.awaited_executions) / 2;
  });
  for (Item& item : scenario.items) {
    if (item.sort == Sort::kBarrier) item.scale_with_waits(1 / each);
    // Steps at which most warps only wait take their bookkeeping with them.
    if (is_stepwise && item.is_in_loop && !sass::is_global(item.sort)) item.scale_with_waits(0.5);
    item.awaited_executions /= each;
  }
  return Diagnosis{
      wg::format("each block of {} threads passes {} barriers or fences, one for every {:.0f} instructions",
                 subject.launch->threads(), format_count(std::llround(each)), between),
      "exchange values by shuffles within a warp, give each thread more to do between barriers, or use smaller blocks",
      std::nullopt, worst};
}

}  // namespace wg::explain
