#include "hlo/diff/diff.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "base/format.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "hlo/diff/describing.hpp"
#include "hlo/diff/settings.hpp"
#include "model/kernel_name.hpp"

namespace wg::hlo {
namespace {

using diff::Both;
using diff::Group;
using diff::Hash;
using diff::Outline;
using diff::Unit;

// With less of the time attributed, a ranking by it would miss too much.
constexpr double kLeastAttributed = 0.5;
// An unchanged instruction is listed once its time has moved by these shares of itself and of the module.
constexpr double kOwnMove = 0.1;
constexpr double kModuleMove = 0.005;

// The row of each unit; null for one that launched nothing.
std::vector<const RooflineRow*> rows_of_units(const Outline& outline, const Roofline& roofline) {
  std::unordered_map<std::string_view, const RooflineRow*> by_name;
  for (const RooflineRow& row : roofline.rows) by_name[row.name] = &row;
  std::map<std::pair<Hash, Hash>, const RooflineRow*> shared;
  std::vector<const RooflineRow*> rows;
  for (const Unit& unit : outline.units) {
    const auto found = by_name.find(unit.instruction->name);
    rows.push_back(found == by_name.end() ? nullptr : found->second);
    if (rows.back() != nullptr && rows.back()->matched_by == "name") shared[{unit.form, unit.tuning}] = rows.back();
  }
  // Identical fusions share a kernel, whose name is that of only one.
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto found = shared.find({outline.units[i].form, outline.units[i].tuning});
    if (rows[i] == nullptr && found != shared.end()) rows[i] = found->second;
  }
  return rows;
}

// A module's units with their times.
struct Timed {
  Timed(const Outline& outline, const Roofline& roofline) : rows(rows_of_units(outline, roofline)) {
    std::unordered_map<const RooflineRow*, double> sharers;
    for (const RooflineRow* row : rows) ++sharers[row];
    for (const RooflineRow* row : rows) {
      times_ns.push_back(row == nullptr ? 0 : row->time_ns / sharers[row]);
      attributed_ns += times_ns.back();
    }
  }

  std::vector<const RooflineRow*> rows;
  std::vector<double> times_ns;
  double attributed_ns = 0;
  // If there is enough of it to matter, a unit without a row may have launched it.
  double unattributed_ns = 0;
};

class Differ {
 public:
  Differ(const Both<const DiffInput*>& inputs, const Both<const Outline*>& outlines, Provenance provenance)
      : inputs_(inputs), outlines_(outlines), provenance_(provenance), matching_(diff::match(outlines)) {}

  ModuleDiff run() {
    take_totals();
    for (const auto& [before, after] : matching_.twins) {
      if (timed_[0] || unit(0, before).tuning != unit(1, after).tuning ||
          unit(0, before).runs_differ_from(unit(1, after)))
        add({{{before}, {after}}});
    }
    for (const Group& group : matching_.groups) add(group);
    for (Entry& entry : entries_) entry.description = diff::describe(outlines_, matching_, entry.first);
    std::erase_if(entries_, [&](const Entry& entry) { return is_noise(entry); });
    find_causes();
    rank();
    for (Entry& entry : entries_) diff_.changes.push_back(change_of(entry));
    diff_.structural_change_count = std::ranges::count_if(diff_.changes, &ModuleChange::is_structural);
    add_notes();
    return std::move(diff_);
  }

 private:
  // Groups that changed in the same way.
  struct Entry {
    Group first;
    Group all;
    int64_t count = 0;
    diff::Description description;
    double price = 0;
  };

  const Unit& unit(size_t side, uint32_t i) const { return outlines_[side]->units[i]; }

  void take_totals() {
    for (const size_t side : {0, 1}) {
      const Outline& outline = *outlines_[side];
      ModuleTotal& total = side == 0 ? diff_.before : diff_.after;
      total.instruction_count = std::ssize(outline.units);
      total.flops = outline.total.flops;
      total.transcendentals = outline.total.transcendentals;
      total.bytes_accessed = outline.total.bytes;
      const Roofline* roofline = inputs_[side]->roofline;
      if (roofline == nullptr || !(roofline->time_ns > 0)) continue;
      const double share = timed_[side].emplace(outline, *roofline).attributed_ns / roofline->time_ns;
      if (1 - share > kModuleMove) {
        timed_[side]->unattributed_ns = (1 - share) * roofline->time_ns;
        diff_.notes.push_back(wg::format("{} of the {} module's kernel time belongs to no instruction",
                                         format_percent(1 - share), side == 0 ? "old" : "new"));
      }
      if (share < kLeastAttributed) timed_[side].reset();
    }
    if (!timed_[0] || !timed_[1]) timed_ = {};
    diff_.ranked_by = timed_[0] ? "time" : "cost";
    if (!timed_[0]) return;
    diff_.before.time_ns = inputs_[0]->roofline->time_ns;
    diff_.after.time_ns = inputs_[1]->roofline->time_ns;
  }

  void add(Group group) {
    Hash signature = 0;
    for (const size_t side : {0, 1}) {
      std::ranges::stable_sort(group[side], std::greater(), [&](uint32_t i) { return price_of(side, i); });
      for (const uint32_t i : group[side])
        signature += diff::mix(side, unit(side, i).form, unit(side, i).tuning, unit(side, i).place.source,
                               std::hash<double>()(unit(side, i).runs));
    }
    const auto [known, is_new] = signatures_.try_emplace(signature, entries_.size());
    Entry& entry = is_new ? entries_.emplace_back(Entry{group}) : entries_[known->second];
    ++entry.count;
    for (const size_t side : {0, 1}) std::ranges::copy(group[side], std::back_inserter(entry.all[side]));
  }

  double price_of(size_t side, uint32_t i) const {
    if (timed_[side]) return timed_[side]->times_ns[i];
    return unit(side, i).share_of(std::max(diff_.before.operations(), diff_.after.operations()),
                                  std::max(diff_.before.bytes_accessed, diff_.after.bytes_accessed));
  }

  double price_of(size_t side, const Entry& entry) const {
    double sum = 0;
    for (const uint32_t i : entry.all[side]) sum += price_of(side, i);
    return sum;
  }

  bool has_time(size_t side, const Entry& entry) const {
    return timed_[side] && (timed_[side]->unattributed_ns == 0 || std::ranges::all_of(entry.all[side], [&](uint32_t i) {
                              return timed_[side]->rows[i] != nullptr;
                            }));
  }

  // What has no time may have all that belongs to no instruction.
  double most_price_of(size_t side, const Entry& entry) const {
    return price_of(side, entry) + (timed_[side] && !has_time(side, entry) ? timed_[side]->unattributed_ns : 0);
  }

  bool is_noise(const Entry& entry) const {
    if (entry.description.change.kind != ChangeKind::kUnchanged) return false;
    if (!has_time(0, entry) || !has_time(1, entry)) return true;
    const double moved_ns = std::abs(price_of(1, entry) - price_of(0, entry));
    return moved_ns <= kOwnMove * price_of(0, entry) || moved_ns <= kModuleMove * *diff_.before.time_ns;
  }

  // The forms of the units that a backend runs.
  std::set<Hash> forms_on(std::string_view backend, size_t side, bool products) const {
    std::set<Hash> forms;
    for (const Unit& each : outlines_[side]->units) {
      if (diff::is_product(*outlines_[side]->heaviest(each).instruction) == products &&
          diff::backend_of(*each.instruction) == backend)
        forms.insert(each.form);
    }
    return forms;
  }

  // A backend that one module uses and the other never does may have been switched off. One that lost several
  // contests at once was.
  std::vector<ChangeCause> causes_of_tuning(const Entry& entry) {
    using enum ChangeCause;
    constexpr size_t kTooManyForChance = 3;
    constexpr double kCloseCall = 1.25;
    const auto& backends = entry.description.backends;
    if (provenance_.same_compiler == true) return {kAutotuning};
    if (provenance_.steers_autotuning) return {kCompiler};
    // The autotuner's mistakes are close calls. Another compiler may have taken the best candidate away.
    const auto [least, most] = std::minmax({price_of(0, entry), price_of(1, entry)});
    const bool is_far = diff_.has_times() && provenance_.same_compiler == false && most > kCloseCall * least;
    auto usual = is_far ? std::vector{kAutotuning, kCompiler} : std::vector{kAutotuning};
    if (!backends) return usual;
    const bool products = diff::is_product(*outlines_[0]->heaviest(unit(0, entry.first[0][0])).instruction) ||
                          entry.description.has_retuned_product;
    const auto [known, is_new] = lone_backends_.try_emplace({*backends, products});
    for (size_t side = 0; is_new && side < 2; ++side) {
      const std::string& backend = (*backends)[side];
      if (diff::is_tuned_backend(backend) && forms_on(backend, 1 - side, products).empty())
        known->second = std::max(known->second, forms_on(backend, side, products).size());
    }
    if (known->second >= kTooManyForChance) return {kCompiler};
    return known->second > 0 && provenance_.same_compiler ? std::vector{kAutotuning, kCompiler} : usual;
  }

  std::vector<ChangeCause> other_causes(ChangeKind kind) const {
    const bool is_compiled = outlines_[0]->module.is_scheduled || outlines_[1]->module.is_scheduled;
    const bool is_same_work = kind == ChangeKind::kUnchanged;
    std::vector<ChangeCause> causes;
    if (!provenance_.same_compiler.value_or(!is_compiled || is_same_work)) causes.push_back(ChangeCause::kCompiler);
    if (!provenance_.same_program.value_or(is_same_work)) causes.push_back(ChangeCause::kProgram);
    return causes;
  }

  // A product that moves between Triton and a library takes in or gives up its neighbours, so their fusions change too.
  bool follows_from(const Entry& entry, const Both<std::vector<bool>>& around_tuned) const {
    for (const size_t side : {0, 1}) {
      for (const uint32_t i : entry.first[side]) {
        for (const uint32_t value : unit(side, i).values) {
          const diff::Value& own = outlines_[side]->values[value];
          const std::optional<uint32_t> counterpart = matching_.counterparts[side][value];
          if (around_tuned[side][value] || (counterpart && around_tuned[1 - side][*counterpart])) return true;
          if (std::ranges::any_of(own.operands, [&](uint32_t operand) { return around_tuned[side][operand]; }))
            return true;
        }
      }
    }
    return false;
  }

  bool has_own_work(const Entry& entry) const {
    for (const size_t side : {0, 1}) {
      for (const uint32_t i : entry.first[side]) {
        const auto is_own = [&](uint32_t value) {
          return outlines_[side]->values[value].role == diff::Role::kHeavy && !matching_.counterparts[side][value];
        };
        if (std::ranges::any_of(unit(side, i).values, is_own)) return true;
      }
    }
    return false;
  }

  void find_causes() {
    Both<std::vector<bool>> around_tuned{std::vector<bool>(outlines_[0]->values.size()),
                                         std::vector<bool>(outlines_[1]->values.size())};
    bool any_tuned = false;
    for (Entry& entry : entries_) {
      diff::Description& description = entry.description;
      if (!description.looks_tuned && !(description.has_retuned_product && provenance_.same_program == true)) continue;
      description.change.kind = ChangeKind::kAlgorithm;
      description.change.causes = causes_of_tuning(entry);
      any_tuned = true;
      if (!description.has_retuned_product || !description.change.is_autotuning()) continue;
      for (const size_t side : {0, 1}) {
        for (const uint32_t i : entry.all[side]) {
          for (const uint32_t value : unit(side, i).values) around_tuned[side][value] = true;
        }
      }
    }
    for (Entry& entry : entries_) {
      ModuleChange& change = entry.description.change;
      if (!change.causes.empty()) continue;
      change.causes = other_causes(change.kind);
      if (change.kind == ChangeKind::kUnchanged) continue;
      const bool may_follow =
          change.causes.empty() ? any_tuned : follows_from(entry, around_tuned) && !has_own_work(entry);
      if (may_follow) change.causes.insert(change.causes.begin(), ChangeCause::kAutotuning);
    }
  }

  void rank() {
    double total = 0;
    for (Entry& entry : entries_) total += entry.price = most_price_of(1, entry) - most_price_of(0, entry);
    const bool grew = provenance_.is_slower.value_or(total >= 0);
    // Among those that cost the same, such as other tiles without times, the larger instruction matters more.
    std::ranges::stable_sort(entries_, std::greater(), [&](const Entry& entry) {
      return std::pair(grew ? entry.price : -entry.price, price_of(1, entry));
    });
  }

  DiffSide side_of(size_t side, const std::vector<uint32_t>& members) const {
    DiffSide sum;
    Counters cost;
    for (const uint32_t i : members) {
      sum.instructions.emplace_back(unit(side, i).instruction->name);
      cost += unit(side, i).cost;
    }
    if (std::ranges::all_of(members, [&](uint32_t i) { return unit(side, i).is_priced; })) {
      sum.flops = cost.flops;
      sum.transcendentals = cost.transcendentals;
      sum.bytes_accessed = cost.bytes;
    }
    return sum;
  }

  // The same instruction can compile to another kernel.
  std::map<std::string, std::string> kernel_facts(size_t side, uint32_t i) const {
    const RooflineRow* row = timed_[side]->rows[i];
    if (row == nullptr || row->kernels.empty()) return {};
    if (unit(side, i).instruction->opcode == Opcode::kCustomCall) return {{"kernels", join(row->kernels, ", ")}};
    const auto kernel = std::ranges::find_if(inputs_[side]->kernels, [&](const KernelSummary& each) {
      return short_kernel_name(each.name) == row->kernels[0];
    });
    if (kernel == inputs_[side]->kernels.end()) return {};
    std::map<std::string, std::string> facts{{"grid", join_integers(kernel->grid, "x")},
                                             {"block", join_integers(kernel->block, "x")}};
    if (kernel->registers) facts["registers"] = std::to_string(*kernel->registers);
    if (kernel->local_memory_bytes > 0) facts["local memory"] = format_bytes(1.0 * *kernel->local_memory_bytes);
    return facts;
  }

  ModuleChange change_of(Entry& entry) const {
    ModuleChange change = std::move(entry.description.change);
    change.count = entry.count;
    change.before = side_of(0, entry.all[0]);
    change.after = side_of(1, entry.all[1]);
    if (!diff_.has_times()) return change;
    if (has_time(0, entry)) change.before.time_ns = price_of(0, entry);
    if (has_time(1, entry)) change.after.time_ns = price_of(1, entry);
    if (change.kind != ChangeKind::kUnchanged) return change;
    const Both<std::map<std::string, std::string>> facts{kernel_facts(0, entry.first[0][0]),
                                                         kernel_facts(1, entry.first[1][0])};
    if (!facts[0].empty() && !facts[1].empty()) change.differences = diff::setting_differences(facts[0], facts[1]);
    // An edit elsewhere cannot change its code.
    if (!change.differences.empty() && provenance_.same_compiler == false) change.causes = {ChangeCause::kCompiler};
    return change;
  }

  // What is no property of any one instruction.
  void note_order_and_aliases() {
    const auto aliases = [](const Outline* outline) {
      std::set<std::pair<std::vector<int64_t>, int64_t>> pairs;
      for (const Fields alias : outline->module.fields.messages({module_field::kAliases, 1}))
        pairs.emplace(alias.integers(1), alias.integer(2));
      return pairs;
    };
    if (aliases(outlines_[0]) != aliases(outlines_[1]))
      diff_.notes.emplace_back("the modules write other outputs over their inputs");
    const bool are_scheduled = outlines_[0]->module.is_scheduled && outlines_[1]->module.is_scheduled;
    if (are_scheduled && matching_.groups.empty() && provenance_.same_compiler != true &&
        !std::ranges::equal(outlines_[0]->units, outlines_[1]->units, {}, &Unit::form, &Unit::form))
      diff_.notes.emplace_back("the instructions are scheduled in another order");
  }

  void add_notes() {
    note_order_and_aliases();
    const Both<int64_t> loops{outlines_[0]->open_loops, outlines_[1]->open_loops};
    const bool may_differ = !diff_.changes.empty() || provenance_.same_program != true;
    if (loops[0] != loops[1] || (loops[0] > 0 && !diff_.has_times() && may_differ)) {
      diff_.notes.push_back(
          wg::format("the new module has {} whose trips are not known, and the old {}; flops, bytes and executions "
                     "count one trip, so more trips would not show in them",
                     plural(loops[1], "loop"), loops[0]));
    }
    if (outlines_[0]->module.is_scheduled != outlines_[1]->module.is_scheduled)
      diff_.notes.emplace_back(
          "only one of the modules is optimised, so most of what differs is the compiler's usual work");
    if (provenance_.same_compiler == false && std::ranges::any_of(diff_.changes, &ModuleChange::is_autotuning))
      diff_.notes.emplace_back(
          "the compiler or its flags differ too, which can change what autotuning has to choose from");
  }

  Both<const DiffInput*> inputs_;
  Both<const Outline*> outlines_;
  Provenance provenance_;
  diff::Matching matching_;
  Both<std::optional<Timed>> timed_;
  std::vector<Entry> entries_;
  std::unordered_map<Hash, size_t> signatures_;
  // For a move between two backends: the most forms that one runs in a module, if it runs none in the other.
  std::map<std::pair<Both<std::string>, bool>, size_t> lone_backends_;
  ModuleDiff diff_;
};

}  // namespace

ModuleDiff diff_modules(const DiffInput& before, const DiffInput& after, Provenance provenance) {
  const Both<const DiffInput*> inputs{&before, &after};
  Both<std::optional<Outline>> outlines;
  parallel_for(2, [&](size_t side) { outlines[side].emplace(diff::outline_of(inputs[side]->module)); });
  return Differ(inputs, {&*outlines[0], &*outlines[1]}, provenance).run();
}

}  // namespace wg::hlo
