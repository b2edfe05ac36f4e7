#pragma once

#include <functional>
#include <span>

#include "base/files.hpp"
#include "model/comparison.hpp"
#include "model/result.hpp"

namespace wg::compare {

// The text of a row's optimised module, if it was kept.
using ModuleSource = std::function<std::optional<std::string>(const Results& run, const Benchmark& row)>;
// From beside this results file, or in this folder.
ModuleSource modules_beside(const Path& results);

// Throws Error if a module is missing or damaged.
ModuleDiff diff_rows(const Results& old_run, const Benchmark& old_row, const ModuleSource& old_modules,
                     const Results& new_run, const Benchmark& new_row, const ModuleSource& new_modules);

// Gives each row of a module the diff of its instructions. A slower one that cannot have it gets a flag that says why.
void add_module_diffs(std::span<const Results> baseline, const ModuleSource& old_modules, const Results& current,
                      const ModuleSource& new_modules, Comparison& comparison);

// The row's XLA flags without those for dumps, since a nightly job may dump to another folder each time.
std::string flags_that_matter(const Benchmark& row);

}  // namespace wg::compare
