#include "hlo/diff/matching.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <unordered_map>

#include "base/hash.hpp"
#include "hlo/diff/settings.hpp"

namespace wg::hlo::diff {
namespace {

using Indices = std::vector<uint32_t>;

// Items of both modules under one key. 0 is the key of an item that takes no part.
template <typename Item>
using KeyOf = Hash (*)(const Item&);

// Pairs each of the fewer with the nearest in depth of the more, keeping their order.
template <typename Item, typename Take>
void pair_in_order(Both<Indices>& bucket, const Both<const std::vector<Item>*>& items, const Take& take) {
  const auto depth = [&](size_t side, uint32_t i) { return (*items[side])[i].place.depth; };
  for (const size_t side : {0, 1})
    std::ranges::stable_sort(bucket[side], {}, [&](uint32_t i) { return depth(side, i); });
  const size_t few = bucket[0].size() <= bucket[1].size() ? 0 : 1;
  const Indices& many = bucket[1 - few];
  size_t next = 0;
  size_t spare = many.size() - bucket[few].size();
  for (const uint32_t item : bucket[few]) {
    const auto offset = [&](size_t at) { return depth(1 - few, many[at]) - depth(few, item); };
    for (; spare > 0 && offset(next) < 0 && std::abs(offset(next + 1)) <= -offset(next); --spare) ++next;
    few == 0 ? take(item, many[next]) : take(many[next], item);
    ++next;
  }
}

// Pairs off what is `open`, by one key after another, and leaves the rest there.
template <typename Item>
std::vector<Both<uint32_t>> pair_off(const Both<const std::vector<Item>*>& items, Both<Indices>& open,
                                     std::initializer_list<KeyOf<Item>> keys) {
  std::vector<Both<uint32_t>> pairs;
  Both<std::vector<bool>> taken{std::vector<bool>(items[0]->size()), std::vector<bool>(items[1]->size())};
  for (const KeyOf<Item> key_of : keys) {
    std::vector<std::tuple<Hash, uint32_t, uint32_t>> keyed;
    for (const uint32_t side : {0, 1}) {
      for (const uint32_t i : open[side]) {
        if (const Hash key = key_of((*items[side])[i]); key != 0) keyed.emplace_back(key, side, i);
      }
    }
    std::ranges::sort(keyed);
    Both<Indices> bucket;
    for (size_t at = 0; at < keyed.size(); ++at) {
      const auto [key, side, i] = keyed[at];
      bucket[side].push_back(i);
      if (at + 1 < keyed.size() && std::get<0>(keyed[at + 1]) == key) continue;
      pair_in_order(bucket, items, [&](uint32_t before, uint32_t after) {
        pairs.push_back({before, after});
        taken[0][before] = taken[1][after] = true;
      });
      for (Indices& each : bucket) each.clear();
    }
    for (const size_t side : {0, 1}) std::erase_if(open[side], [&](uint32_t i) { return taken[side][i]; });
  }
  return pairs;
}

Hash origin_of(const Place& place) { return place.op_name == 0 ? 0 : mix(place.op_name, place.source); }
Hash if_named(const Place& place, Hash key) { return place.op_name == 0 ? 0 : mix(key, place.op_name); }
Hash sized(const Value& value) { return mix(value.label, std::hash<double>()(value.elements)); }

class Matcher {
 public:
  explicit Matcher(const Both<const Outline*>& outlines) : outlines_(outlines) {
    for (const size_t side : {0, 1}) {
      open_[side].resize(outlines[side]->units.size());
      std::iota(open_[side].begin(), open_[side].end(), 0);
    }
    parents_.resize(open_[0].size() + open_[1].size());
    std::iota(parents_.begin(), parents_.end(), 0);
    is_linked_.resize(parents_.size());
  }

  Matching run() {
    find_twins();
    find_counterparts();
    for (const size_t side : {0, 1}) link_by_values(side);
    for (const size_t side : {0, 1}) link_by_origin(side);
    for (const size_t side : {0, 1}) link_helpers(side);
    link_replacements();
    std::map<uint32_t, Group> groups;
    for (const size_t side : {0, 1}) {
      for (const uint32_t i : open_[side]) groups[root_of(node(side, i))][side].push_back(i);
    }
    for (auto& [root, group] : groups) matching_.groups.push_back(std::move(group));
    return std::move(matching_);
  }

 private:
  const Unit& unit(size_t side, uint32_t i) const { return outlines_[side]->units[i]; }
  const Value& value(size_t side, uint32_t i) const { return outlines_[side]->values[i]; }
  Both<const std::vector<Unit>*> units() const { return {&outlines_[0]->units, &outlines_[1]->units}; }

  uint32_t node(size_t side, uint32_t i) const { return side == 0 ? i : i + outlines_[0]->units.size(); }
  uint32_t root_of(uint32_t at) {
    while (parents_[at] != at) at = parents_[at] = parents_[parents_[at]];
    return at;
  }
  void link(uint32_t first, uint32_t second) {
    is_linked_[first] = is_linked_[second] = true;
    parents_[root_of(first)] = root_of(second);
  }
  Indices orphans(size_t side) const {
    Indices found = open_[side];
    std::erase_if(found, [&](uint32_t i) { return is_linked_[node(side, i)]; });
    return found;
  }

  // A model's layers have the same forms, so the surest evidence goes first, and what is left over is what changed.
  void find_twins() {
    const auto take = [&](std::initializer_list<KeyOf<Unit>> keys) {
      std::ranges::copy(pair_off<Unit>(units(), open_, keys), std::back_inserter(matching_.twins));
    };
    take({[](const Unit& u) { return mix(u.form, u.place.upstream); },
          [](const Unit& u) { return mix(u.form, u.place.downstream); }});
    // A compiler numbers everything anew, but an edit of the text does not.
    constexpr size_t kEnoughToTell = 10;
    const bool names_hold = matching_.twins.size() >= kEnoughToTell &&
                            std::ranges::all_of(matching_.twins, [&](const Both<uint32_t>& twin) {
                              return unit(0, twin[0]).instruction->name == unit(1, twin[1]).instruction->name;
                            });
    if (names_hold) take({[](const Unit& u) { return mix(u.form, hash64(u.instruction->name)); }});
    take({[](const Unit& u) { return mix(u.form, u.place.parameters, u.place.near, u.place.op_name); },
          [](const Unit& u) { return mix(u.form, u.place.near, origin_of(u.place)); },
          [](const Unit& u) { return mix(u.form, u.place.near, u.place.op_name); },
          [](const Unit& u) { return if_named(u.place, mix(u.form, u.place.source)); },
          [](const Unit& u) { return if_named(u.place, u.form); },
          [](const Unit& u) { return mix(u.form, u.place.near); }, [](const Unit& u) { return mix(u.form, 0); }});
    for (const size_t side : {0, 1}) {
      is_open_[side].resize(outlines_[side]->units.size());
      for (const uint32_t i : open_[side]) is_open_[side][i] = true;
    }
  }

  // Values that twins compute take part in the exact rounds, since a fusion may have gained or lost a copy of one.
  void find_counterparts() {
    const Both<const std::vector<Value>*> values{&outlines_[0]->values, &outlines_[1]->values};
    Both<Indices> open;
    for (const size_t side : {0, 1}) {
      matching_.counterparts[side].resize(values[side]->size());
      for (uint32_t i = 0; i < values[side]->size(); ++i) {
        if (!value(side, i).units.empty()) open[side].push_back(i);
      }
    }
    if (open_[0].empty() && open_[1].empty()) return;
    auto pairs = pair_off<Value>(values, open,
                                 {[](const Value& v) { return v.place.upstream; },
                                  [](const Value& v) { return mix(sized(v), v.place.downstream); }});
    for (const size_t side : {0, 1}) {
      std::erase_if(open[side], [&](uint32_t i) {
        return std::ranges::none_of(value(side, i).units, [&](uint32_t holder) { return is_open_[side][holder]; });
      });
    }
    std::ranges::copy(
        pair_off<Value>(values, open,
                        {[](const Value& v) { return mix(sized(v), v.place.parameters, v.place.op_name); },
                         [](const Value& v) { return mix(sized(v), v.place.near, origin_of(v.place)); },
                         [](const Value& v) { return mix(sized(v), v.place.near, v.place.op_name); },
                         [](const Value& v) { return if_named(v.place, mix(sized(v), v.place.source)); },
                         [](const Value& v) { return if_named(v.place, sized(v)); },
                         [](const Value& v) { return if_named(v.place, mix(v.label, v.place.source)); },
                         [](const Value& v) { return mix(v.label, v.place.downstream); },
                         [](const Value& v) { return mix(sized(v), v.place.near); },
                         [](const Value& v) { return v.role == Role::kHeavy ? if_named(v.place, v.label) : 0; },
                         [](const Value& v) { return v.role == Role::kHeavy || v.place.op_name == 0 ? sized(v) : 0; }}),
        std::back_inserter(pairs));
    for (const auto& [before, after] : pairs) {
      matching_.counterparts[0][before] = after;
      matching_.counterparts[1][after] = before;
    }
  }

  // Each unit joins only the one that has most of its work. Following every shared value would chain a whole model
  // into one group, since XLA copies cheap operations into all their users.
  void link_by_values(size_t side) {
    constexpr double kLeastShare = 0.25;
    constexpr size_t kMostHolders = 64;
    const size_t other = 1 - side;
    for (const uint32_t i : open_[side]) {
      std::map<uint32_t, double> shared;
      for (const uint32_t own : unit(side, i).values) {
        const std::optional<uint32_t> counterpart = matching_.counterparts[side][own];
        if (!counterpart || value(other, *counterpart).units.size() > kMostHolders) continue;
        for (const uint32_t holder : value(other, *counterpart).units) {
          if (is_open_[other][holder]) shared[holder] += value(side, own).weight;
        }
      }
      const auto best = std::ranges::max_element(
          shared, {}, [&](const auto& entry) { return std::pair(entry.second, -unit(other, entry.first).weight); });
      double found = 0;
      for (const uint32_t own : unit(side, i).values)
        found += matching_.counterparts[side][own] ? value(side, own).weight : 0;
      if (best != shared.end() && found >= kLeastShare * unit(side, i).weight)
        link(node(side, i), node(other, best->first));
    }
  }

  // A pass may turn an operation into quite other ones, such as a scatter into a loop, which keep its metadata.
  void link_by_origin(size_t side) {
    const size_t other = 1 - side;
    std::map<std::pair<Hash, double>, uint32_t> by_origin;
    for (const uint32_t i : open_[other]) {
      const Unit& holder = unit(other, i);
      by_origin.emplace(std::pair(origin_of(holder.place), holder.place.depth), i);
      for (const uint32_t own : holder.values) {
        if (!matching_.counterparts[other][own])
          by_origin.emplace(std::pair(origin_of(value(other, own).place), holder.place.depth), i);
      }
    }
    for (const uint32_t i : orphans(side)) {
      const Place& place = unit(side, i).place;
      const Hash origin = origin_of(place);
      auto nearest = by_origin.end();
      const auto consider = [&](auto at) {
        const auto distance = [&](auto entry) { return std::abs(entry->first.second - place.depth); };
        if (at->first.first == origin && (nearest == by_origin.end() || distance(at) < distance(nearest))) nearest = at;
      };
      const auto above = by_origin.lower_bound({origin, place.depth});
      if (above != by_origin.end()) consider(above);
      if (above != by_origin.begin()) consider(std::prev(above));
      if (origin != 0 && nearest != by_origin.end()) link(node(side, i), node(other, nearest->second));
    }
  }

  // A library or an algorithm brings its own padding, transposes and final sums, often without metadata.
  void link_helpers(size_t side) {
    const auto only_helps = [&](uint32_t i) {
      const Value& each = value(side, i);
      return each.role == Role::kMove || each.instruction->opcode == Opcode::kSlice ||
             (each.role == Role::kReduction && each.place.op_name == 0);
    };
    std::unordered_map<const Instruction*, uint32_t> unit_of;
    for (const uint32_t i : open_[side]) unit_of[unit(side, i).instruction] = i;
    const auto is_helper = [&](uint32_t i) {
      return !is_linked_[node(side, i)] && std::ranges::all_of(unit(side, i).values, only_helps);
    };
    const auto is_helped = [&](uint32_t i) {
      return is_linked_[node(side, i)] && outlines_[side]->heaviest(unit(side, i)).role == Role::kHeavy;
    };
    // A pass that builds a reduction or a scan in stages names only the last.
    const auto is_stage_of = [&](uint32_t stage, uint32_t user) {
      const Unit& early = unit(side, stage);
      const Unit& late = unit(side, user);
      return !is_linked_[node(side, stage)] && sums_up(outlines_[side]->heaviest(early)) &&
             (early.place.op_name == 0 || early.place.op_name == late.place.op_name) &&
             std::ranges::any_of(late.values, [&](uint32_t i) { return sums_up(value(side, i)); });
    };
    for (const uint32_t user : Indices(open_[side].rbegin(), open_[side].rend())) {
      for (const Instruction* operand : unit(side, user).instruction->operands) {
        while (operand->family() == Family::kFree && !operand->operands.empty()) operand = operand->operands[0];
        const auto producer = unit_of.find(operand);
        if (producer == unit_of.end()) continue;
        if ((is_helper(user) && is_helped(producer->second)) || (is_helped(user) && is_helper(producer->second)) ||
            is_stage_of(producer->second, user))
          link(node(side, user), node(side, producer->second));
      }
    }
  }

  // One operation in the place of another.
  void link_replacements() {
    Both<Indices> open{orphans(0), orphans(1)};
    const auto pairs = pair_off<Unit>(units(), open,
                                      {[](const Unit& u) { return u.place.downstream; },
                                       [](const Unit& u) { return mix(u.place.near, u.place.parameters); }});
    for (const auto& [before, after] : pairs) link(node(0, before), node(1, after));
  }

  Both<const Outline*> outlines_;
  // The units without a twin.
  Both<Indices> open_;
  Both<std::vector<bool>> is_open_;
  // By node: the units of the old module, then those of the new.
  Indices parents_;
  std::vector<bool> is_linked_;
  Matching matching_;
};

}  // namespace

Matching match(const Both<const Outline*>& outlines) { return Matcher(outlines).run(); }

}  // namespace wg::hlo::diff
