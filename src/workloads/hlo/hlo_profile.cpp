#include "workloads/hlo/hlo_profile.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/roofline.hpp"
#include "base/format.hpp"
#include "base/units.hpp"
#include "device/cuda.hpp"
#include "trace/xspace_reader.hpp"

namespace wg::workloads {
namespace {

// Restoring donated inputs copies on the device too, but outside any module, so the join leaves it out.
std::optional<std::string> record(const LoadedModule& module, DeviceInputs& inputs, int64_t executions) {
  inputs.restore();
  return module.client().plugin().profile([&] {
    for (int64_t i = 0; i < executions; ++i) {
      inputs.restore();
      module.executable().execute(inputs.buffers()).wait();
    }
  });
}

Roofline roofline_of(const LoadedModule& module, std::string xspace, int64_t executions) {
  Input input("the plugin's profile", memory_source(std::move(xspace)));
  return analysis::join_roofline(*module.optimized(), trace::read_xspace(input),
                                 executions * static_cast<int64_t>(module.device_count()));
}

bool names_every_op(const Roofline& roofline) {
  return !roofline.rows.empty() && roofline.unattributed.empty() &&
         std::ranges::all_of(roofline.rows, [](const RooflineRow& row) { return row.matched_by == "op"; });
}

// Inside a CUDA graph kernels lose their HLO op. Compiling the optimised module again, without graphs and without
// passes, keeps every choice that autotuning made. Where XLA refuses that, a whole compilation finds the same choices
// in this process's autotuning cache.
LoadedModule without_graphs(const hlo::Program& program, const LoadedModule& module) {
  LaunchPlan plan = module.plan();
  plan.options.overrides["xla_gpu_enable_command_buffer"] = "";
  LaunchPlan backend_only = plan;
  backend_only.options.backend_only = true;
  backend_only.is_partitioned = true;
  keep_layouts(*module.optimized(), backend_only);
  try {
    return {module.client(), hlo::program_of(module.optimized()), backend_only};
  } catch (const Error&) {
    return {module.client(), program, plan};
  }
}

Roofline roofline_by_op(const hlo::Program& program, const LoadedModule& module, DeviceInputs& inputs,
                        double execution_ns) {
  constexpr double kMostExecutions = 10;
  const auto executions = static_cast<int64_t>(std::clamp(100 * kMillisecond / execution_ns, 1.0, kMostExecutions));
  const LoadedModule plain = without_graphs(program, module);
  inputs.restore();
  plain.executable().execute(inputs.buffers()).wait();
  return roofline_of(plain, record(plain, inputs, executions).value(), executions);
}

// Outside a CUDA graph, kernels can take longer than they did when they were timed.
void note_other_times(Benchmark& row) {
  constexpr double kNoticeable = 0.05;
  double timed_ns = 0;
  for (const KernelSummary& kernel : row.kernels) timed_ns += kernel.total_ns;
  if (std::abs(row.roofline->time_ns - timed_ns) <= kNoticeable * timed_ns) return;
  row.notes.push_back(
      wg::format("the roofline's kernels, traced without CUDA graphs, add up to {} and the timed ones to {}, "
                 "so its times and ranking are only approximate",
                 format_duration(row.roofline->time_ns), format_duration(timed_ns)));
}

}  // namespace

void profile_on_gpu(const Worker& worker, const hlo::Program& program, const LoadedModule& module, DeviceInputs& inputs,
                    Benchmark& row) {
  row.roof = analysis::module_roof(*module.optimized(), device::describe_card(), row.time->median_ns);
  worker.report(row);
  // Of several processes only the first keeps files, and one roofline is enough.
  const bool wants_roofline = worker.settings().hlo.roofline.value_or(true) &&
                              (worker.saves_files() || worker.settings().processes.value_or(1) == 1);
  if (!worker.saves_files() && !wants_roofline) return;
  worker.begin("profiling");
  std::optional<std::string> xspace = record(module, inputs, 1);
  if (!xspace) row.notes.emplace_back("this plugin has no profiler, so there is no xspace.pb and no roofline");
  if (xspace && worker.saves_files()) write_file(worker.artifact(row, "xspace", "xspace.pb"), *xspace);
  worker.report(row);
  if (!xspace || !wants_roofline) return;

  try {
    row.roofline = roofline_of(module, std::move(*xspace), 1);
    worker.report(row);
    if (names_every_op(*row.roofline)) return;
    worker.begin("attributing kernels");
    Roofline by_op = roofline_by_op(program, module, inputs, row.time->wall_ns.value_or(row.time->median_ns));
    if (by_op.attributed_share >= row.roofline->attributed_share) row.roofline = std::move(by_op);
    note_other_times(row);
  } catch (const Error& error) {
    row.notes.push_back(wg::format("kernels could not be attributed to their instructions: {}", error.what()));
  }
  worker.report(row);
}

}  // namespace wg::workloads
