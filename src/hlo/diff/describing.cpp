#include "hlo/diff/describing.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "hlo/cost/config.hpp"
#include "hlo/diff/settings.hpp"

namespace wg::hlo::diff {
namespace {

std::string operation_name(const Value& value) {
  const Instruction& instruction = *value.instruction;
  if (instruction.opcode != Opcode::kCustomCall) return std::string(instruction.opcode_name());
  if (value.role == Role::kLight) return "add";
  if (is_product(instruction)) return contains(instruction.target(), "conv") ? "convolution" : "dot";
  return backend_of(instruction) == "CUB" ? "sort" : std::string(instruction.target());
}

std::string result_text(const Instruction& instruction, bool with_layout) {
  const std::vector<const Shape*> results = results_of(instruction);
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min<size_t>(results.size(), 3); ++i) texts.push_back(to_text(*results[i], with_layout));
  if (results.size() > texts.size()) texts.emplace_back("...");
  return texts.size() == 1 ? texts[0] : "(" + join(texts, ", ") + ")";
}

// One side of a group.
struct Part {
  Part(const Outline& whole, const std::vector<uint32_t>& members) : outline(whole), size(members.size()) {
    for (const uint32_t i : members) {
      const Unit& unit = outline.units[i];
      values.insert(unit.values.begin(), unit.values.end());
      flops += unit.cost.flops;
      const auto rank = [&](const Unit& each) { return std::pair(outline.heaviest(each).weight, each.weight); };
      if (lead == nullptr || rank(unit) > rank(*lead)) lead = &unit;
    }
  }

  const Value& heaviest() const { return outline.heaviest(*lead); }

  const Outline& outline;
  size_t size;
  const Unit* lead = nullptr;
  std::set<uint32_t> values;
  double flops = 0;
};

class Describer {
 public:
  Describer(const Both<const Outline*>& outlines, const Matching& matching, const Group& group)
      : matching_(matching), parts_{Part(*outlines[0], group[0]), Part(*outlines[1], group[1])} {}

  Description run() {
    const auto& [before, after] = parts_;
    const bool shows_old = after.size == 0 || (before.size > 0 && before.heaviest().role > after.heaviest().role);
    name_work(shows_old ? before : after);
    ModuleChange& change = description_.change;
    if (before.size == 0 || after.size == 0) {
      change.kind = before.size == 0 ? ChangeKind::kCame : ChangeKind::kWent;
    } else if (before.size == 1 && after.size == 1 && before.lead->form == after.lead->form) {
      describe_twins();
    } else {
      describe_group();
    }
    return std::move(description_);
  }

 private:
  void name_work(const Part& part) {
    ModuleChange& change = description_.change;
    const Value& value = part.heaviest();
    const std::vector<const Shape*> results = results_of(*value.instruction);
    change.work = operation_name(value) + (results.empty() ? "" : " " + to_text(*results[0]));
    if (std::string source = part.outline.sources.location_of(*part.lead->origin); !source.empty())
      change.source = std::move(source);
    if (const std::string_view name = part.lead->origin->metadata().text(metadata_field::kOpName); !name.empty())
      change.op_name = name;
  }

  template <typename Show>
  bool add(std::string_view what, const Show& show) {
    Difference difference{std::string(what), show(parts_[0]), show(parts_[1])};
    if (difference.before == difference.after) return false;
    description_.change.differences.push_back(std::move(difference));
    return true;
  }

  bool add_settings(const std::map<std::string, std::string>& before, const std::map<std::string, std::string>& after) {
    const std::vector<Difference> more = setting_differences(before, after);
    std::ranges::copy(more, std::back_inserter(description_.change.differences));
    return !more.empty();
  }

  // Whether the backend or its tuning differs, in a way that the autotuner could have chosen.
  bool add_algorithm() {
    const Instruction& before = *parts_[0].lead->instruction;
    const Instruction& after = *parts_[1].lead->instruction;
    if (!add("backend", [](const Part& part) { return backend_of(*part.lead->instruction); }))
      return add_settings(settings_of(before).tuned, settings_of(after).tuned);
    const Both<std::string>& backends =
        description_.backends.emplace(Both<std::string>{backend_of(before), backend_of(after)});
    return std::ranges::any_of(backends, is_tuned_backend) &&
           std::ranges::all_of(backends,
                               [](const std::string& name) { return name == "XLA" || is_tuned_backend(name); });
  }

  bool add_executions() {
    return parts_[0].lead->runs_differ_from(*parts_[1].lead) && add("executions", [](const Part& part) {
             return format_count(std::llround(std::min(part.lead->runs, 1e18)));
           });
  }

  void describe_twins() {
    const bool runs_differ = add_executions();
    const bool is_same = parts_[0].lead->tuning == parts_[1].lead->tuning;
    description_.change.kind = runs_differ ? ChangeKind::kChanged
                               : is_same   ? ChangeKind::kUnchanged
                                           : ChangeKind::kAlgorithm;
    if (is_same) return;
    description_.looks_tuned = add_algorithm() && !runs_differ;
    if (!description_.backends)
      add("kind", [](const Part& part) {
        return std::string(part.lead->instruction->fields.text(instruction_field::kFusionKind));
      });
  }

  // The values that the other side of the group lacks.
  std::vector<const Value*> own_values(size_t side) const {
    std::vector<const Value*> own;
    for (const uint32_t i : parts_[side].values) {
      const std::optional<uint32_t> counterpart = matching_.counterparts[side][i];
      if (!counterpart || !parts_[1 - side].values.contains(*counterpart))
        own.push_back(&parts_[side].outline.values[i]);
    }
    return own;
  }

  // By kind, since an operation that went and came again was only not recognised.
  void add_operations() {
    constexpr size_t kMostNamed = 4;
    std::map<std::string, std::pair<double, int64_t>> surplus;
    for (const size_t side : {0, 1}) {
      for (const Value* value : own_values(side)) {
        if (value->instruction->opcode == Opcode::kBroadcast || value->instruction->opcode == Opcode::kReshape)
          continue;
        auto& [weight, count] = surplus[operation_name(*value)];
        weight = std::max(weight, value->weight);
        count += side == 0 ? -1 : 1;
      }
    }
    std::vector<std::pair<std::string, std::pair<double, int64_t>>> sorted(surplus.begin(), surplus.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second.first; });
    add("operations", [&](const Part& part) {
      std::vector<std::string> names;
      for (const auto& [name, entry] : sorted) {
        const int64_t count = &part == parts_.data() ? -entry.second : entry.second;
        if (count > 0) names.push_back(count > 1 ? wg::format("{} {}", count, name) : name);
      }
      if (names.size() > kMostNamed) {
        names.resize(kMostNamed);
        names.emplace_back("...");
      }
      return names.empty() ? "none" : join(names, ", ");
    });
  }

  // What a backend folds into a product, or needs around it: a scale, a bias, an activation, the sum of a split.
  bool differs_only_by_epilogues() const {
    using enum Opcode;
    const bool folds_activation = std::ranges::any_of(parts_, [](const Part& part) {
      return contains(Config(part.lead->instruction->backend_config())["epilogue"].word(), "LU");
    });
    const auto is_usual = [&](const Value* value) {
      const Opcode opcode = value->instruction->opcode;
      if (value->role == Role::kMove || opcode == kSlice || opcode == kReduce) return true;
      return description_.backends && value->role == Role::kLight &&
             (folds_activation || opcode == kCustomCall || opcode == kAdd || opcode == kMultiply);
    };
    const auto is_usual_or_moved = [&](size_t side) {
      return std::ranges::all_of(parts_[side].values, [&](uint32_t i) {
        return matching_.counterparts[side][i] || is_usual(&parts_[side].outline.values[i]);
      });
    };
    return is_usual_or_moved(0) && is_usual_or_moved(1);
  }

  // For a group in which nothing else shows.
  void add_finer_differences() {
    const auto add_results = [&](std::string_view what, bool with_layout) {
      return add(what, [&](const Part& part) { return result_text(*part.lead->instruction, with_layout); });
    };
    const auto operands = [](const Part& part) {
      std::multiset<std::string> shapes;
      for (const Instruction* operand : part.lead->instruction->operands) shapes.insert(to_text(*operand->shape, true));
      return shapes;
    };
    const auto own_operands = [&](const Part& part) {
      std::vector<std::string> own;
      std::ranges::set_difference(operands(part), operands(parts_[&part == parts_.data() ? 1 : 0]),
                                  std::back_inserter(own));
      return own.empty() ? "none" : shorten(join(own, ", "), 80);
    };
    const auto constants = [](const Part& part) {
      std::set<std::string> values;
      const Instruction& lead = *part.lead->instruction;
      for (const Instruction* inner : lead.opcode == Opcode::kFusion ? lead.callees[0]->instructions : lead.operands) {
        if (inner->opcode == Opcode::kConstant) values.insert(attributes_of(*inner)["value"]);
      }
      return values.empty() ? "none" : shorten(join(values, ", "), 80);
    };
    const auto applied = [](const Part& part) {
      const std::span<Computation*> callees = part.heaviest().instruction->callees;
      return callees.empty() ? "none" : std::string(callees[0]->root->opcode_name());
    };
    if (!add("applies", applied) && !add_results("result", false) && !add_results("layout", true) &&
        !add("operands", own_operands))
      add("constants", constants);
  }

  void describe_group() {
    // Padding adds some work to a product.
    constexpr double kPadding = 1.15;
    const auto& [before, after] = parts_;
    const Instruction& old_work = *before.heaviest().instruction;
    const Instruction& new_work = *after.heaviest().instruction;
    const bool are_products = is_product(old_work) && is_product(new_work);
    bool is_other_work = add_executions();
    if (are_products) {
      is_other_work |= add("math", [](const Part& part) { return math_of(*part.heaviest().instruction); });
      is_other_work |= std::max(before.flops, after.flops) > kPadding * std::min(before.flops, after.flops);
    }
    // The autotuner picks a library's algorithm for the problem that it is given, in the layouts that it is given.
    if (old_work.opcode == Opcode::kCustomCall && old_work.target() == new_work.target())
      is_other_work |= !setting_differences(settings_of(old_work).fixed, settings_of(new_work).fixed).empty();
    const size_t listed = description_.change.differences.size();
    const bool is_heavy = before.heaviest().role == Role::kHeavy && before.heaviest().label == after.heaviest().label;
    const bool is_retuned = is_heavy && !is_other_work && add_algorithm();
    description_.has_retuned_product = is_retuned && are_products;
    description_.looks_tuned = description_.has_retuned_product && differs_only_by_epilogues();
    add("instructions", [](const Part& part) { return std::to_string(part.size); });
    if (!description_.backends && old_work.opcode == new_work.opcode && before.heaviest().role >= Role::kReduction) {
      const Both<Settings> settings{settings_of(old_work), settings_of(new_work)};
      add_settings(settings[0].fixed, settings[1].fixed);
    }
    add_operations();
    if (description_.change.differences.size() == listed || (is_other_work && before.size == after.size))
      add_finer_differences();
    description_.change.kind =
        description_.backends || description_.looks_tuned ? ChangeKind::kAlgorithm : kind_of_group();
  }

  // Only work that both sides do can have been split or merged.
  ChangeKind kind_of_group() const {
    const auto& [before, after] = parts_;
    const auto has_own_work = [&](size_t side) {
      return parts_[side].heaviest().role == Role::kHeavy &&
             !matching_.counterparts[side][parts_[side].lead->values[0]];
    };
    if ((before.size == 1 && after.size == 1) || has_own_work(0) || has_own_work(1)) return ChangeKind::kChanged;
    return before.size == 1 ? ChangeKind::kSplit : after.size == 1 ? ChangeKind::kMerged : ChangeKind::kRegrouped;
  }

  const Matching& matching_;
  Both<Part> parts_;
  Description description_;
};

}  // namespace

Description describe(const Both<const Outline*>& outlines, const Matching& matching, const Group& group) {
  return Describer(outlines, matching, group).run();
}

}  // namespace wg::hlo::diff
