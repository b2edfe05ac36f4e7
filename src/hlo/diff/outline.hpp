#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hlo/cost/analysis.hpp"

// A module without its names, at two levels: the values that it computes, whichever fusion holds them, and the
// instructions that it launches.
namespace wg::hlo::diff {

using Hash = uint64_t;
Hash mix(Hash seed, Hash value);
template <typename... More>
Hash mix(Hash seed, Hash value, More... more) {
  return mix(mix(seed, value), more...);
}

// Where something stands in its module. Each hash can survive a change that breaks the others.
struct Place {
  // Of all that it is computed from, of all that is computed from it, and of its neighbours alone.
  Hash upstream = 0;
  Hash downstream = 0;
  Hash near = 0;
  // Of the parameters that were read last on the way to it, such as the weights of its layer.
  Hash parameters = 0;
  // Of the metadata; 0 without any.
  Hash op_name = 0;
  Hash source = 0;
  // From 0 at the inputs to 1 at the last output.
  double depth = 0;
};

// In rising order of what it tells about the instruction that holds it.
enum class Role { kInput, kMove, kLight, kReduction, kHeavy };

// The result of one operation. Copies of it in several fusions are one value.
struct Value {
  const Instruction* instruction;
  Role role;
  // The kind of operation, which is the same for a product and for the library call that it becomes.
  Hash label;
  // Of its result; of a product's operands, which splitting its sum does not change.
  double elements;
  double weight;
  Place place;
  // Past any transposes, copies and conversions.
  std::vector<uint32_t> operands;
  // The units that compute it.
  std::vector<uint32_t> units;
};

// A fusion, library call or other instruction that does work, outside any fusion.
struct Unit {
  const Instruction* instruction;
  // Of what it computes, in which layouts; and of how the backend does that.
  Hash form = 0;
  Hash tuning = 0;
  double runs = 0;
  // The loops around it that `runs` counts once.
  int open_loops = 0;
  // Over all its runs.
  Counters cost;
  bool is_priced = true;
  Place place;
  // The heaviest first; never empty.
  std::vector<uint32_t> values;
  double weight = 0;
  // The instruction whose metadata stands for it: its heaviest, or else the loop around it.
  const Instruction* origin = nullptr;

  // Not if only one of the two has a known count.
  bool runs_differ_from(const Unit& other) const { return open_loops == other.open_loops && runs != other.runs; }
  // Its share of these flops plus its share of these bytes, which ranks it without any figure of a device.
  double share_of(double flops, double bytes) const;
};

struct Outline {
  const Module& module;
  SourceIndex sources;
  // Each after its operands.
  std::vector<Value> values;
  std::vector<Unit> units;
  Counters total;
  // Loops whose bodies are counted once, since their trips depend on the data.
  int64_t open_loops = 0;

  const Value& heaviest(const Unit& unit) const { return values[unit.values[0]]; }
};

// Throws Error for a module that cannot be priced.
Outline outline_of(const Module& module);

// A reduction, or a stage of one.
bool sums_up(const Value& value);

// The result without a library's scratch memory.
std::vector<const Shape*> results_of(const Instruction& instruction);

}  // namespace wg::hlo::diff
