#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "hlo/module_file.hpp"
#include "hlo/program.hpp"
#include "worker/worker.hpp"

namespace wg::workloads {

constexpr std::string_view kStableHloCommand = "internal-stablehlo";

// As hlo::read_module_file, but StableHLO becomes the HLO that XLA makes of it before any optimisation: a plugin, or
// jaxlib if none was given and the installed one cannot. Either runs in a process of its own. Throws Error.
hlo::ModuleFile read_as_hlo(const Path& path, const std::optional<Path>& plugin);

// One module of such a file, or an optimised one of a dump folder. Prints what the user should know of it.
std::shared_ptr<hlo::Module> read_compiled_module(Path path, std::optional<std::string> choice,
                                                  const std::optional<Path>& plugin);

// load_for_device() of the worker's module, with the worker's runtime to translate.
hlo::Program load_in_worker(const worker::Worker& worker, const suite::HloOptions& options, DeviceKind device);

// The same before there is a worker, for the errors that need none. Only what we cannot read is put to jaxlib.
hlo::Program load_before_run(const Path& path, const suite::HloOptions& options);

// The body of the plugin's process: compiles the program in `folder`, where XLA dumps it first.
[[noreturn]] void dump_stablehlo(const Path& plugin, const Path& folder);

}  // namespace wg::workloads
