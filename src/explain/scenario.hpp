#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/occupancy.hpp"
#include "analysis/peaks.hpp"
#include "model/card.hpp"
#include "sass/instruction.hpp"
#include "sass/profile.hpp"

// A launch as the work that it asks of a card, and the time that each part of the card needs for that. A rule changes
// a copy as the remedy would, and the two are priced alike.
namespace wg::explain {

using sass::Sort;

// An instruction, and all that it did.
struct Item : sass::Activity {
  Sort sort = Sort::kOther;
  int bytes = 0;
  // From the issue of the instruction before to its own, leaving out waits for global and local memory.
  double cycles = 1;
  // Of a load: how often a warp stood waiting for the batch that it ends.
  double waits = 0;
  // Of one execution on the tensor cores.
  double matrix_flops = 0;
  analysis::Math math = analysis::Math::kF16;
  bool is_product = false;
  bool is_in_loop = false;
  bool gathers = false;

  void scale_with_waits(double factor) {
    scale(factor);
    waits *= factor;
  }
};

struct Scenario {
  // One for each instruction, where the code is known.
  std::vector<Item> items;
  double dram_read_bytes = 0;
  double dram_written_bytes = 0;
  double blocks = 1;
  double warps_per_block = 1;
  // Of one SM: the blocks that it can hold.
  double resident_blocks = 1;
  // The busiest SM's work over the mean, and the time of the waves of blocks over that of full ones.
  double imbalance = 1;
  double wave_rounding = 1;
  // The share that is left of the time that nothing accounts for.
  double unexplained = 1;

  double sum(const auto& figure) const {
    double total = 0;
    for (const Item& item : items) total += figure(item);
    return total;
  }
};

enum class Unit { kDram, kL2, kL1, kIssue, kFma, kAlu, kF64, kSpecial, kBarriers, kTensor, kAtomics, kBlocks };
constexpr auto enum_names(Unit) {
  return std::to_array<std::string_view>(
      {"dram", "l2", "l1", "issue", "fma", "alu", "f64", "special", "barriers", "tensor", "atomics", "blocks"});
}
constexpr size_t kUnits = enum_names(Unit{}).size();
constexpr bool is_in_sm(Unit unit) { return unit >= Unit::kL1 && unit <= Unit::kTensor; }

// What a warp spends its time on when no unit is short.
enum class Wait { kMemory, kBarrier, kExecution };
constexpr size_t kWaits = 3;

struct Times {
  // With the work spread evenly over the card, and at its peak.
  std::array<double, kUnits> unit_ns{};
  // Along the warps that follow each other on an SM.
  std::array<double, kWaits> wait_ns{};

  double& operator[](Unit unit) { return unit_ns[static_cast<size_t>(unit)]; }
  double operator[](Unit unit) const { return unit_ns[static_cast<size_t>(unit)]; }
  double& operator[](Wait wait) { return wait_ns[static_cast<size_t>(wait)]; }
  double operator[](Wait wait) const { return wait_ns[static_cast<size_t>(wait)]; }
};

Times price(const Scenario& scenario, const Card& card, double clock_mhz);

// Of one item: the cycles of an SM that it takes in the unit where it is dearest.
double sm_cycles(const Item& item, int architecture);
// How many doubles an SM multiplies in a cycle, and how many floats.
int f64_lanes(int architecture);
int f32_lanes(int architecture);

}  // namespace wg::explain
