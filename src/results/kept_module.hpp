#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/files.hpp"
#include "hlo/module.hpp"
#include "model/result.hpp"

// The optimised module that `run --out` keeps beside a row.
namespace wg::results {

// `results` is a results file or its folder. Nothing if the row names no module, or one that is not in that folder.
std::optional<std::string> kept_module_text(const Path& results, const Benchmark& row);

// Throws Error if the text is damaged, or is not what this row measured, since a later run may have replaced the file.
std::shared_ptr<hlo::Module> parse_kept_module(std::string text, const Benchmark& row, const Machine& machine);

}  // namespace wg::results
