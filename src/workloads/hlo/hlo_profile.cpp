#include "workloads/hlo/hlo_profile.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/graph_launches.hpp"
#include "analysis/rank_balance.hpp"
#include "analysis/roofline.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/json_fields.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "measure/loop.hpp"
#include "timing/explaining.hpp"
#include "trace/xspace_reader.hpp"
#include "workloads/hlo/hlo_timing.hpp"
#include "workloads/hlo/runtimes.hpp"

namespace wg::workloads {
namespace {

// Executions to be profiled.
struct Profiled {
  DeviceInputs& inputs;
  int64_t executions = 1;
  // Null in a process that runs alone.
  const device::Ranks* ranks = nullptr;
  // What each took the host, in the latest recording.
  std::vector<double> walls_ns;
};

// Restoring donated inputs copies on the device too, but outside any module, so the join leaves it out.
std::optional<std::string> record(const LoadedModule& module, Profiled& run) {
  run.inputs.restore();
  run.walls_ns.clear();
  return profile_session(*module.client(), [&] {
    for (int64_t i = 0; i < run.executions; ++i) {
      run.inputs.restore();
      if (run.ranks != nullptr) run.ranks->barrier();
      const int64_t start_ns = now_ns();
      module.executable().execute(run.inputs.arguments())->wait();
      run.walls_ns.push_back(static_cast<double>(now_ns() - start_ns));
    }
  });
}

int64_t executions_to_profile(const Benchmark& row, double fewest) {
  constexpr double kMostExecutions = 9;
  const double execution_ns = row.time->wall_ns.value_or(row.time->median_ns);
  return static_cast<int64_t>(std::clamp(100 * kMillisecond / execution_ns, fewest, kMostExecutions));
}

Timeline timeline_of(std::optional<std::string> xspace) {
  if (!xspace) throw Error("this plugin has no profiler");
  Input input("the plugin's profile", memory_source(std::move(*xspace)));
  return trace::read_xspace(input);
}

bool names_every_op(const Roofline& roofline) {
  return !roofline.rows.empty() && roofline.unattributed.empty() &&
         std::ranges::all_of(roofline.rows, [](const RooflineRow& row) { return row.matched_by == "op"; });
}

// Compiling the optimised module again, without graphs and without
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

// The times are those of the executable that was timed; the one without graphs only says whose launches they are, and
// `timed` learns that too.
void add_roofline(const worker::Worker& worker, const hlo::Program& program, const LoadedModule& module, Profiled& run,
                  Timeline& timed, Benchmark& row) {
  const auto join = [&](const LoadedModule& compiled, const Timeline& timeline) {
    return analysis::join_roofline(*compiled.optimized(), timeline,
                                   run.executions * static_cast<int64_t>(module.device_count()));
  };
  row.roofline = join(module, timed);
  worker.report(row);
  const int64_t unnamed = names_every_op(*row.roofline) ? 0 : 1;
  if ((run.ranks != nullptr ? run.ranks->sum(unnamed) : unnamed) == 0) return;

  worker.begin("attributing kernels");
  const LoadedModule plain = without_graphs(program, module);
  run.inputs.restore();
  plain.executable().execute(run.inputs.arguments())->wait();
  const Timeline named = timeline_of(record(plain, run));
  analysis::copy_ops(named, plain.optimized()->name, timed);
  Roofline matched = join(plain, timed);
  if (matched.attributed_share >= row.roofline->attributed_share) row.roofline = std::move(matched);

  constexpr double kNoticeableShare = 0.01;
  Roofline of_plain = join(plain, named);
  if (of_plain.attributed_share <= row.roofline->attributed_share + kNoticeableShare) return;
  row.roofline = std::move(of_plain);
  row.notes.emplace_back("the roofline's times are from a run without CUDA graphs, which launches other kernels");
}

// A profiler can slow kernels, and the clock can have moved since the timing.
void note_other_times(Benchmark& row) {
  constexpr double kNoticeable = 0.05;
  double summed_ns = 0;
  for (const KernelSummary& kernel : row.kernels) summed_ns += kernel.total_ns;
  // Streams that overlap take the roofline's total from the busy time up towards the sum.
  const double nearest_ns =
      std::clamp(row.roofline->time_ns, row.time->median_ns, std::max(summed_ns, row.time->median_ns));
  if (std::abs(row.roofline->time_ns - nearest_ns) <= kNoticeable * nearest_ns) return;
  const bool was_rested = measure::is_at_power_limit(row) && row.roofline->time_ns < nearest_ns;
  row.notes.push_back(wg::format("the roofline's kernels add up to {} and the timed ones to {}, so its times are {}",
                                 format_duration(row.roofline->time_ns), format_duration(nearest_ns),
                                 was_rested ? "those of a rested card, not of the power limit" : "only approximate"));
}

}  // namespace

void profile_on_gpu(const worker::Worker& worker, const hlo::Program& program, const LoadedModule& module,
                    DeviceInputs& inputs, Benchmark& row) {
  // Without CUPTI there is only a wall time, and no profile.
  if (row.experiment && row.experiment->timer == Timer::kWall) return;
  // Of several processes only the first keeps files, and one roofline is enough.
  const bool wants_roofline = worker.settings().hlo.roofline.value_or(true) &&
                              (worker.saves_files() || worker.settings().processes.value_or(1) == 1);
  if (!worker.saves_files() && !wants_roofline) return;
  worker.begin("profiling");
  std::optional<std::string> xspace;
  Profiled run{inputs};
  if (worker.saves_files()) {
    xspace = record(module, run);
    if (xspace) write_file(worker.artifact(row, "xspace", "xspace.pb"), *xspace);
    if (!xspace) row.notes.emplace_back("this plugin has no profiler, so there is no xspace.pb and no roofline");
    worker.report(row);
    if (!xspace || !wants_roofline) return;
  }
  try {
    run.executions = executions_to_profile(row, 1);
    Timeline timed = timeline_of(run.executions == 1 && xspace ? std::move(xspace) : record(module, run));
    add_roofline(worker, program, module, run, timed, row);
    note_other_times(row);
  } catch (const Error& error) {
    row.notes.push_back(wg::format("kernels could not be attributed to their instructions: {}", error.what()));
  }
  worker.report(row);
}

void explain_on_gpu(const worker::Worker& worker, const hlo::Program& program, const LoadedModule& module,
                    DeviceInputs& inputs, Benchmark& row) {
  worker.begin("explaining");
  try {
    if (module.device_count() > 1 || row.mocked_hosts)
      throw Error("it is for several devices, and a collective is never run again");
    explain_module(worker, without_graphs(program, module), inputs, row);
  } catch (const Error& error) {
    timing::leave_unexplained(row, error.what());
  }
  worker.report(row);
}

void profile_ranks(const worker::Worker& worker, const hlo::Program& program, const LoadedModule& module,
                   DeviceInputs& inputs, const device::Ranks& ranks, bool saves_traces, Benchmark& row) {
  // Fewer cannot tell a straggler from chance.
  constexpr double kFewestExecutions = 5;
  const bool on_gpu = worker.request().device == DeviceKind::kGpu;
  if (on_gpu && row.experiment->timer == Timer::kWall) return;
  worker.begin("profiling");
  Profiled run{inputs, ranks.from_leader(executions_to_profile(row, kFewestExecutions)), &ranks};
  const std::optional<std::string> xspace = record(module, run);
  Timeline timed = on_gpu || !xspace ? timeline_of(xspace) : Timeline();
  const std::vector<std::string> traces = saves_traces ? ranks.gather(*xspace) : std::vector<std::string>();
  for (size_t rank = 0; rank < traces.size(); ++rank)
    write_file(worker.artifact(row, wg::format("xspace_rank_{}", rank), wg::format("rank{}.xplane.pb", rank)),
               traces[rank]);
  if (on_gpu && ranks.from_leader(worker.settings().hlo.roofline.value_or(true) ? 1 : 0) != 0)
    add_roofline(worker, program, module, run, timed, row);

  const hlo::Module& optimized = *module.optimized();
  const analysis::OpSpans devices =
      on_gpu ? analysis::op_spans_on_gpus(timed, optimized.name) : analysis::op_spans_on_cpus(*xspace, optimized.name);
  std::vector<analysis::DeviceBalance> own;
  for (const auto& [id, spans] : devices) {
    // Their order is all that tells which is which.
    if (devices.size() != module.device_count()) break;
    const auto position = static_cast<int64_t>(module.executable().position(own.size()));
    const std::vector<double> walls_ns =
        on_gpu ? std::vector<double>() : analysis::walls_of_device(devices, id, run.walls_ns);
    own.push_back(analysis::balance_of(optimized, spans, run.executions, position, walls_ns));
  }
  std::vector<std::vector<analysis::DeviceBalance>> all;
  for (const std::string& text : ranks.gather(compact_json_text(to_json_value(own))))
    all.push_back(read_json_value<decltype(own)>(parse_json(text, "a rank's balance"), "a rank's balance"));
  const int64_t missing = ranks.leads() ? analysis::add_balances(optimized, all, run.executions, *row.distributed) : 0;
  if (missing > 0) {
    row.notes.push_back(wg::format("there are no figures for {}, which the traces do not show whole and by name",
                                   plural(missing, "collective")));
  }
  if (ranks.leads() && !row.distributed->exposed_communication_ns)
    row.notes.emplace_back("a trace lacks the work of some device, so computation is not told from communication");
  worker.report(row);
}

}  // namespace wg::workloads
