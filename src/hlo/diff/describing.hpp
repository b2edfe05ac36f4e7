#pragma once

#include "hlo/diff/matching.hpp"
#include "model/module_diff.hpp"

namespace wg::hlo::diff {

struct Description {
  // Without its causes and its sides.
  ModuleChange change;
  // The autotuner could have done this by choosing otherwise for the same work.
  bool looks_tuned = false;
  // The same but for the light operations around a product, which only an unchanged program puts down to it too.
  bool has_retuned_product = false;
  // Of the heaviest unit on each side, if they differ.
  std::optional<Both<std::string>> backends;
};

// Says in words what became of a group.
Description describe(const Both<const Outline*>& outlines, const Matching& matching, const Group& group);

}  // namespace wg::hlo::diff
