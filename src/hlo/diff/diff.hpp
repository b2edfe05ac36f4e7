#pragma once

#include <optional>
#include <span>

#include "hlo/module.hpp"
#include "model/kernel.hpp"
#include "model/module_diff.hpp"
#include "model/roofline.hpp"

namespace wg::hlo {

// A module, and what was measured of it, if anything.
struct DiffInput {
  const Module& module;
  const Roofline* roofline = nullptr;
  std::span<const KernelSummary> kernels;
};

// What is known of how the two modules were made.
struct Provenance {
  std::optional<bool> same_program;
  // With its flags and its kind of device.
  std::optional<bool> same_compiler;
  // A flag about autotuning differs.
  bool steers_autotuning = false;
  // Whether the new one was measured to be; if not, what saved most comes first.
  std::optional<bool> is_slower;
};

// Matches the instructions by source and structure, and ranks what differs by its time, or without times by its cost.
// Throws Error for a module that cannot be priced.
ModuleDiff diff_modules(const DiffInput& before, const DiffInput& after, Provenance provenance = {});

}  // namespace wg::hlo
