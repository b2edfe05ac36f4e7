#pragma once

#include <string>
#include <vector>

#include "device/pjrt/runtime.hpp"
#include "hlo/module_file.hpp"
#include "hlo/program.hpp"
#include "suite/hlo_options.hpp"

namespace wg::workloads {

constexpr std::string_view kPassesSkippedNote = "the module is optimised already, so XLA's passes are skipped";

// How a program is compiled, and over how many devices.
struct LaunchPlan {
  device::CompileOptions options;
  // The module's arrays are those of one device already.
  bool is_partitioned = false;
  std::vector<std::string> notes;

  int64_t devices() const { return options.replicas * options.partitions; }
};

// Has XLA read a file of StableHLO, or of one module in HLO text. Null leaves it as we have read it.
using Translate = std::function<std::shared_ptr<hlo::Module>(const hlo::ModuleFile&)>;

// As hlo::load_program, or for a dump folder, with the few changes without which PJRT or this kind of device could not
// run the module. The program's notes name them. StableHLO that is sharded gets a module too, which tells its devices
// and its whole cost, and StableHLO that calls Python becomes HLO.
hlo::Program load_for_device(const Path& path, const suite::HloOptions& options, DeviceKind device,
                             const Translate& translate);

// Throws Error if the module needs more devices than `options` allows, or a program on the host, or if `ranks`
// processes cannot have as many devices each.
LaunchPlan plan_launch(const hlo::Program& program, const suite::HloOptions& options, int64_t ranks = 1);

// The backend that a scheduled module has been through, if it shows.
std::optional<DeviceKind> optimized_for(const hlo::Module& module);

// What the module itself says of its devices and its partitioner.
LaunchPlan own_plan(const hlo::Program& program);
// Makes the executable take and give its arrays in the layouts that the module states.
void keep_layouts(const hlo::Module& module, LaunchPlan& plan);
// Whether it computes the same on one device, with its shardings ignored.
bool can_run_unsharded(const hlo::Program& program);

}  // namespace wg::workloads
