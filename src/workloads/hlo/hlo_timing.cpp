#include "workloads/hlo/hlo_timing.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "analysis/roofline.hpp"
#include "base/clock.hpp"
#include "timing/lockstep.hpp"
#include "timing/wall_time.hpp"
#include "trace/xspace_writer.hpp"
#include "workloads/timing_options.hpp"

namespace wg::workloads {
namespace {

using Started = std::vector<std::unique_ptr<device::Execution>>;

// Restoring donated inputs and freeing the last outputs are no part of an execution. `started` holds those in between.
timing::Work work_of(const LoadedModule& module, DeviceInputs& inputs, Started& started) {
  const auto launch = [&] {
    if (!started.empty()) started.back()->drop_outputs();
    started.push_back(module.executable().execute(inputs.arguments()));
  };
  const auto prepare = [&] {
    started.clear();
    return inputs.restore();
  };
  return {launch, prepare, [&] { std::ranges::for_each(started, &device::Execution::wait); }};
}

// True if every choice came from the cache, which is so if nothing was added to it.
bool was_pretuned(const worker::Worker& worker) {
  const std::optional<std::string>& cache = worker.settings().autotune_cache;
  if (!cache) return false;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(*cache, unreadable)) {
    if (entry.is_regular_file() && entry.last_write_time(unreadable) >= worker.started_at()) return false;
  }
  return true;
}

void time_on_gpu(const worker::Worker& worker, timing::Candidate& candidate,
                 const std::optional<timing::Lockstep>& lockstep) {
  using enum measure::Subject;
  const device::Gpu gpu;
  timing::Session session(timing_options(worker.settings()), {.near = worker.request().plugin});
  const double wall_ns = lockstep
                             ? lockstep->wall_ns()
                             : timing::wall_time(candidate.work, {}, {200, 100 * kMillisecond, 2 * kSecond}).median_ns;
  gpu.make_current();
  candidate.wall_ns = wall_ns;
  session.time_off_stream(gpu, {&candidate, 1}, was_pretuned(worker) ? kPretunedGpuModule : kGpuModule);
  report_versions(worker, session);
}

void time_on_cpu(const worker::Worker& worker, timing::Candidate& candidate, double dispatch_ns) {
  const std::vector<int64_t> starts_ns =
      timing::Session(timing_options(worker.settings())).time_on_cpu({&candidate, 1}, dispatch_ns);
  // Ranks have XLA's own traces.
  if (!worker.saves_files() || worker.request().cluster) return;
  Benchmark& row = candidate.row;
  const int64_t epoch_offset_ns = epoch_ns() - now_ns();
  std::vector<trace::HostSpan> spans;
  spans.reserve(starts_ns.size());
  for (const int64_t start_ns : starts_ns)
    spans.push_back({row.name, epoch_offset_ns + start_ns, static_cast<int64_t>(row.time->samples_ns[spans.size()])});
  write_file(worker.artifact(row, "xspace", "xspace.pb"), trace::host_xspace(spans));
}

timing::Peers peers_of(const device::Ranks& ranks) {
  return {ranks.leads(), [&] { ranks.barrier(); }, [&](int64_t value) { return ranks.from_leader(value); },
          [&](std::string_view value) { return ranks.gather(value); }};
}

void add_rank_times(const device::Ranks& ranks, const timing::Lockstep& lockstep, Benchmark& row) {
  utsname system{};
  uname(&system);
  const std::vector<std::string> hosts = ranks.gather(system.nodename);
  if (!ranks.leads()) return;
  std::vector<RankTime>& times = row.distributed.emplace().ranks;
  for (const std::string& host : hosts)
    times.push_back({std::ssize(times), host, lockstep.medians_ns().at(times.size())});
}

}  // namespace

void time_module(const worker::Worker& worker, const LoadedModule& module, DeviceInputs& inputs,
                 const device::Ranks* ranks, Benchmark& row) {
  Started started;
  timing::Candidate candidate{.row = row, .work = work_of(module, inputs, started), .library = "XLA"};
  std::optional<timing::Lockstep> lockstep;
  if (ranks != nullptr) lockstep.emplace(peers_of(*ranks), candidate);
  if (worker.request().device == DeviceKind::kGpu) {
    candidate.demand = [&](const Card& card) { return analysis::module_demand(*module.optimized(), card); };
    time_on_gpu(worker, candidate, lockstep);
  } else {
    if (module.device_count() > 1) candidate.work.finish_each = [&] { return started.back()->wait_for_each(); };
    time_on_cpu(worker, candidate, module.client()->dispatch_ns());
  }
  row = std::move(candidate.row);
  if (lockstep) add_rank_times(*ranks, *lockstep, row);
  worker.report(row);
}

void explain_module(const worker::Worker& worker, const LoadedModule& module, DeviceInputs& inputs, Benchmark& row) {
  Started started;
  timing::Candidate candidate{.row = row, .work = work_of(module, inputs, started), .library = "XLA"};
  // It loads the kernels.
  timing::execute_once(candidate.work, {});
  const device::Gpu gpu;
  timing::Session session(timing_options(worker.settings()), {.near = worker.request().plugin});
  session.explain(gpu, candidate, [&] { worker.heartbeat(); });
  row = std::move(candidate.row);
}

}  // namespace wg::workloads
