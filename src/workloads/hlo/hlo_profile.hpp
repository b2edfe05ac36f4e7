#pragma once

#include "device/jaxlib/ranks.hpp"
#include "worker/worker.hpp"
#include "workloads/hlo/hlo_inputs.hpp"

namespace wg::workloads {

// After the timing on a GPU: saves the XSpace of one execution if files are kept, and gives the row its roofline.
// Reports the row after each.
void profile_on_gpu(const worker::Worker& worker, const hlo::Program& program, const LoadedModule& module,
                    DeviceInputs& inputs, Benchmark& row);

// For all ranks together, on either kind of device. Rank 0 adds who computes and who waits to the row, and with
// `saves_traces` keeps every rank's trace.
void profile_ranks(const worker::Worker& worker, const hlo::Program& program, const LoadedModule& module,
                   DeviceInputs& inputs, const device::Ranks& ranks, bool saves_traces, Benchmark& row);

// Explains the kernels of a module that has been timed on a GPU, from an executable without CUDA graphs.
void explain_on_gpu(const worker::Worker& worker, const hlo::Program& program, const LoadedModule& module,
                    DeviceInputs& inputs, Benchmark& row);

}  // namespace wg::workloads
