#pragma once

#include "device/jaxlib/ranks.hpp"
#include "worker/worker.hpp"
#include "workloads/hlo/hlo_inputs.hpp"
#include "workloads/hlo/loaded_module.hpp"

namespace wg::workloads {

// Times the steady state of a module that has run once, fills in `row` and reports it. On a CPU it also saves an XSpace
// if files are kept.
// With `ranks`, all of them call this together.
void time_module(const worker::Worker& worker, const LoadedModule& module, DeviceInputs& inputs,
                 const device::Ranks* ranks, Benchmark& row);

// Of a module that has been timed on one GPU. It must launch no CUDA graph.
void explain_module(const worker::Worker& worker, const LoadedModule& module, DeviceInputs& inputs, Benchmark& row);

}  // namespace wg::workloads
