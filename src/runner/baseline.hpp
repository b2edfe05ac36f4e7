#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runner/runner.hpp"

// What `run --against` compares with.
namespace wg::runner {

// How the baseline differs from what the rest of the command line says.
struct Baseline {
  std::vector<std::string> files;
  std::vector<std::string> flags;
  std::optional<Path> plugin;
  // Those of the command line; a suite's own stay.
  bool drops_flags = false;
};

// Each value is XLA flags, a plugin, a module or suite, or empty to drop the flags.
Baseline parse_baseline(const std::vector<std::string>& values);

// Gives the baseline's variant, and readies both for run_interleaved(). `after` has jobs that are not yet filtered, to
// which `settings` were applied. Files read from pipes are kept in `scratch`. Throws Error.
Variant pair_with_baseline(Variant& after, const Baseline& baseline, const suite::Settings& settings,
                           const std::vector<std::string>& filters, const Path& scratch);

}  // namespace wg::runner
