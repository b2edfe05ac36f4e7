#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/difference.hpp"

// What differs between two HLO modules, and its price. Figures are for one execution on one device.
namespace wg {

enum class ChangeKind { kCame, kWent, kSplit, kMerged, kRegrouped, kChanged, kAlgorithm, kUnchanged };
constexpr auto enum_names(ChangeKind) {
  return std::to_array<std::string_view>(
      {"came", "went", "split", "merged", "regrouped", "changed", "algorithm", "unchanged"});
}

enum class ChangeCause { kAutotuning, kCompiler, kProgram };
constexpr auto enum_names(ChangeCause) {
  return std::to_array<std::string_view>({"autotuning", "compiler", "program"});
}

// Some instructions of one of the two modules.
struct DiffSide {
  // Place by place, and in each the costliest first.
  std::vector<std::string> instructions;
  // Only where both modules were traced, and the kernels of these are known.
  std::optional<double> time_ns;
  // Absent if an instruction is unpriced.
  std::optional<double> flops;
  std::optional<double> transcendentals;
  std::optional<double> bytes_accessed;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(instructions);
    WG_FIELD(time_ns);
    WG_FIELD(flops);
    WG_FIELD(transcendentals);
    WG_FIELD(bytes_accessed);
  }
};

struct ModuleChange {
  ChangeKind kind = ChangeKind::kChanged;
  // Each that can be behind it; none if nothing is known to differ.
  std::vector<ChangeCause> causes;
  // The places in which the same happened, such as the layers of a model. The sides add them up.
  int64_t count = 1;
  // The heaviest operation and its result, such as "dot f32[1024,768]".
  std::string work;
  std::optional<std::string> source;
  std::optional<std::string> op_name;
  std::vector<Difference> differences;
  DiffSide before;
  DiffSide after;

  std::optional<double> gained_ns() const {
    return before.time_ns && after.time_ns ? std::optional(*after.time_ns - *before.time_ns) : std::nullopt;
  }
  bool is_autotuning() const { return causes == std::vector{ChangeCause::kAutotuning}; }
  bool is_structural() const { return kind != ChangeKind::kUnchanged && !is_autotuning(); }
  static void fields(auto& self, auto& visit) {
    WG_FIELD(kind);
    WG_FIELD(causes);
    WG_FIELD(count);
    WG_FIELD(work);
    WG_FIELD(source);
    WG_FIELD(op_name);
    WG_FIELD(differences);
    visit("old", self.before);
    visit("new", self.after);
  }
};

struct ModuleTotal {
  // Those that do work: not parameters, tuples or what is inside a fusion.
  int64_t instruction_count = 0;
  // Of all kernels, also those of no instruction.
  std::optional<double> time_ns;
  double flops = 0;
  double transcendentals = 0;
  double bytes_accessed = 0;

  double operations() const { return flops + transcendentals; }
  static void fields(auto& self, auto& visit) {
    WG_FIELD(instruction_count);
    WG_FIELD(time_ns);
    WG_FIELD(flops);
    WG_FIELD(transcendentals);
    WG_FIELD(bytes_accessed);
  }
};

struct ModuleDiff {
  // "time" or "cost".
  std::string ranked_by;
  // The changes that autotuning alone does not account for.
  int64_t structural_change_count = 0;
  ModuleTotal before;
  ModuleTotal after;
  // What added most comes first, or what saved most if the new module is faster or cheaper.
  std::vector<ModuleChange> changes;
  std::vector<std::string> notes;

  bool has_times() const { return before.time_ns && after.time_ns; }
  static void fields(auto& self, auto& visit) {
    WG_FIELD(ranked_by);
    WG_FIELD(structural_change_count);
    visit("old", self.before);
    visit("new", self.after);
    WG_FIELD(changes);
    WG_FIELD(notes);
  }
};

}  // namespace wg
