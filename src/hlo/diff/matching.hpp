#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "hlo/diff/outline.hpp"

namespace wg::hlo::diff {

// Of the old module, then of the new.
template <typename T>
using Both = std::array<T, 2>;

// Units that do the same work in the two modules. One side is empty for work that came or went.
using Group = Both<std::vector<uint32_t>>;

struct Matching {
  // Units of the same form. Their tuning may differ.
  std::vector<Both<uint32_t>> twins;
  // All the other units.
  std::vector<Group> groups;
  // By value: its counterpart. Only those that the groups compute have been looked for.
  Both<std::vector<std::optional<uint32_t>>> counterparts;
};

Matching match(const Both<const Outline*>& outlines);

}  // namespace wg::hlo::diff
