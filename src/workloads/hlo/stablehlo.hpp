#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "hlo/module_file.hpp"

namespace wg::workloads {

constexpr std::string_view kStableHloCommand = "internal-stablehlo";

// As hlo::read_module_file, but StableHLO becomes the HLO that a plugin makes of it before any optimisation. Only that
// loads a plugin, in a process of its own. Throws Error.
hlo::ModuleFile read_as_hlo(const Path& path, const std::optional<Path>& plugin);

// The body of that process: compiles the program in `folder`, where XLA dumps it first.
[[noreturn]] void dump_stablehlo(const Path& plugin, const Path& folder);

}  // namespace wg::workloads
