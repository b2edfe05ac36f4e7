#include "timing/session.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/declared_roof.hpp"
#include "analysis/occupancy.hpp"
#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/units.hpp"
#include "measure/card_profile.hpp"
#include "measure/clock_sensitivity.hpp"
#include "measure/interval.hpp"
#include "timing/explaining.hpp"
#include "timing/gpu_rig.hpp"
#include "timing/host_rig.hpp"
#include "timing/launch_list.hpp"
#include "timing/row_checks.hpp"
#include "timing/wall_time.hpp"

namespace wg::timing {
namespace {

using measure::Subject;

// Nothing if the recorder agrees with a kernel on how long that took. Any profiler that ran in this process before can
// have changed how CUPTI counts.
std::optional<Error> clock_fault(const device::Gpu& gpu, device::ActivityRecorder& recorder) {
  // The kernel times itself. CUPTI sees more if another process cuts in at its start or end.
  constexpr double kTolerance = 0.005;
  constexpr int kAttempts = 8;
  Instruments instruments(gpu);
  std::string fault = "CUPTI recorded nothing for a kernel";
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    recorder.take();
    instruments.stolen_share();
    for (const measure::Activity& record : recorder.take().records) {
      if (!Instruments::owns(record.name)) continue;
      const auto recorded_ns = static_cast<double>(record.end_ns - record.start_ns);
      if (std::abs(recorded_ns / instruments.watched_ns() - 1) < kTolerance) return std::nullopt;
      fault = wg::format("CUPTI gave {} for a kernel of {}", format_duration(recorded_ns),
                         format_duration(instruments.watched_ns()));
    }
  }
  return Error(fault, "Measure in a process in which no other profiler has run.");
}

void add_roof(Candidate& candidate, const Card& card) {
  Benchmark& row = candidate.row;
  if (!candidate.demand) {
    // A declared cost is of all the cards that took part, and the time is of one.
    if (row.cost && row.time->devices.size() <= 1) analysis::add_declared_roof(row, card, candidate.math);
  } else if (const auto demand = candidate.demand(card)) {
    row.roof = analysis::roof_of(card, demand->math, demand->flops, demand->bytes, row.time->with_write_back_ns());
  }
}

void add_occupancy(const Card& card, std::vector<KernelSummary>& kernels) {
  for (KernelSummary& kernel : kernels) {
    if (kernel.occupancy || kernel.block.empty() || !kernel.registers || !kernel.shared_memory_bytes) continue;
    const int64_t threads = std::reduce(kernel.block.begin(), kernel.block.end(), int64_t{1}, std::multiplies());
    if (const auto held =
            analysis::occupancy_of(card.architecture, threads, *kernel.registers, *kernel.shared_memory_bytes))
      kernel.occupancy = held->share();
  }
}

// What every row from a GPU gets once it has its time. `card` is empty if no one card did the work.
void complete_row(Candidate& candidate, const std::optional<Card>& card, const measure::Plan& plan) {
  Benchmark& row = candidate.row;
  row.device = DeviceKind::kGpu;
  name_libraries(row.launches, candidate.library);
  if (card && !card->uuid.empty()) row.gpu_uuid = card->uuid;
  // A wall time says nothing of the roofs.
  if (card && row.experiment->timer != Timer::kWall) add_roof(candidate, *card);
  if (card) check_against_peak(*card, row);
  if (card) add_occupancy(*card, row.kernels);
  check_first_execution(candidate.first_execution_ns, row);
  measure::correct_wall_time(row);
  measure::add_limit(row);
  if (row.time->clock_sensitivity) {
    row.time->clock_sensitivity = measure::clock_sensitivity(row);
    measure::allow_for_clock(*row.time, plan.policy.floor.state_share);
  }
  if (row.gpu_uuid || !device::nvml_driver_version())
    std::ranges::move(device::GpuMonitor(row.gpu_uuid.value_or("")).caveats(), std::back_inserter(row.notes));
}

void store(measure::Measurement measurement, const GpuRig& rig, Candidate& candidate) {
  Benchmark& row = candidate.row;
  std::move(measurement).store_in(row);
  add_instruments(rig, row.launches, static_cast<int64_t>(rig.candidates()));
  if (!candidate.compiled) return;
  row.kernels = {*candidate.compiled};
  row.kernels[0].count = 1;
  row.kernels[0].total_ns = row.time->median_ns;
}

std::vector<measure::Measurement> measure_all(measure::Rig& rig, const measure::Plan& plan,
                                              std::span<const Candidate> candidates) {
  return candidates[0].measure ? std::vector{candidates[0].measure(rig, plan)} : measure::measure(rig, plan);
}

// Someone waits for a table of functions, and those that take turns sit out the device's swings together.
void share_time(size_t candidates, measure::Plan& plan) {
  constexpr size_t kMostSharing = 4;
  plan.policy.max_time_ns /= static_cast<int64_t>(std::min(kMostSharing, candidates));
}

std::vector<Work> work_of(std::span<const Candidate> candidates) {
  std::vector<Work> work;
  for (const Candidate& candidate : candidates) work.push_back(candidate.work);
  return work;
}

size_t store_race(measure::RaceResult result, DeviceKind device, std::span<Candidate> candidates) {
  for (size_t i = 0; i < candidates.size(); ++i) {
    Benchmark& row = candidates[i].row;
    std::move(result.measurements[i]).store_in(row);
    row.device = device;
    row.rank = Rank{.place = result.places[i], .tied = std::ranges::count(result.places, result.places[i]) > 1};
  }
  return result.winner;
}

}  // namespace

device::ActivityRecorder* Session::recorder(const device::Gpu& gpu) {
  if (recorder_ || why_no_recorder_) return recorder_.get();
  try {
    recorder_ = std::make_unique<device::ActivityRecorder>(cupti_);
  } catch (const Error& error) {
    is_cupti_in_use_ = dynamic_cast<const device::CuptiInUse*>(&error) != nullptr;
    why_no_recorder_ = error;
    return nullptr;
  }
  why_no_recorder_ = clock_fault(gpu, *recorder_);
  if (why_no_recorder_) recorder_.reset();
  if (recorder_) versions_["cupti"] = recorder_->cupti().version();
  return recorder_.get();
}

// Our further launches count as warm-up, and someone who fixes that count may be counting them.
bool Session::counts_launches(const Candidate& candidate) const {
  return candidate.launcher == measure::Launcher::kOurs && options_.limits.warmup_iterations;
}

measure::Plan Session::plan_on(const device::Gpu& gpu, Subject subject, std::span<Candidate> candidates) const {
  const Mode mode = options_.mode.value_or(Mode::kBurst);
  // A flush before each execution would rest the card, which is what a sustained run must not do.
  const bool usually_cold =
      mode == Mode::kBurst && (subject == Subject::kKernel || candidates[0].launcher == measure::Launcher::kUsers);
  Cache cache = options_.cache.value_or(usually_cold ? Cache::kCold : Cache::kWarm);
  if (cache == Cache::kCold && !Instruments::can_flush(gpu.card())) {
    cache = Cache::kWarm;
    for (Candidate& candidate : candidates) {
      candidate.row.notes.push_back(
          wg::format("the cache is warm, because the card has no room for the {} that a flush reads",
                     format_bytes(static_cast<int64_t>(Instruments::flush_bytes(gpu.card())))));
    }
  }
  measure::Plan plan = measure::make_plan(subject, mode, cache, options_.limits, measure::profile_of(gpu.card()));
  plan.measures_write_back &= !counts_launches(candidates[0]);
  if (candidates[0].launcher == measure::Launcher::kUsers && mode == Mode::kBurst) share_time(candidates.size(), plan);
  return plan;
}

double Session::run_untimed(const device::Gpu& gpu, std::string_view role, std::string_view library, Benchmark& row,
                            const std::function<void()>& work) {
  if (recorder(gpu) != nullptr) recorder_->take();
  const device::NvtxRange range(wg::format("warpgauge: {}", role));
  work();
  gpu.synchronize();
  if (!recorder_) return 0;
  const measure::Activities seen = recorder_->take();
  add_launches(seen, role, library, row.launches);
  return static_cast<double>(measure::busy_ns(seen.records));
}

void Session::time_on_stream(const device::Gpu& gpu, std::span<Candidate> candidates,
                             const std::function<void()>& between_samples) {
  device::ActivityRecorder* const cupti = recorder(gpu);
  const measure::Plan plan = plan_on(gpu, Subject::kKernel, candidates);
  {
    last_candidate_ = 0;
    StreamRig rig(gpu, cupti, why_no_recorder_ ? why_no_recorder_->what() : "", plan, work_of(candidates),
                  between_samples);
    std::vector<measure::Measurement> measurements;
    try {
      measurements = measure::measure(rig, plan);
    } catch (const Error&) {
      last_candidate_ = rig.current();
      throw;
    }
    for (size_t i = 0; i < candidates.size(); ++i) store(std::move(measurements[i]), rig, candidates[i]);
  }
  for (last_candidate_ = 0; Candidate& candidate : candidates) {
    if (between_samples) between_samples();
    time_unrecorded(gpu, plan, candidate);
    complete_row(candidate, gpu.card(), plan);
    ++last_candidate_;
  }
}

void Session::explain(const device::Gpu& gpu, Candidate& candidate, const std::function<void()>& between_steps) {
  if (!options_.explain || !candidate.row.measured() || candidate.row.lost_race()) return;
  const device::NvtxRange range("warpgauge: explaining");
  // Once CUPTI has read counters, its samples name no kernel until it is attached afresh.
  if (recorder_) {
    gpu.wait_until_idle();
    leave_cupti(!candidate.work.finish);
  }
  explain_row(*this, gpu, candidate.work, candidate.row, between_steps);
  if (recorder_ && candidate.launcher == measure::Launcher::kUsers) leave_cupti(!candidate.work.finish);
}

void Session::leave_cupti(bool may_detach) {
  bool was_detached = false;
  if (may_detach) recorder_->cupti().detach_at_end(was_detached);
  recorder_.reset();
  is_cupti_left_attached_ = !was_detached;
}

// The loop, and the wall time unless that is known. They come after the burst, so as not to disturb it, and end with a
// rest like the burst's for whatever is timed next.
void Session::time_unrecorded(const device::Gpu& gpu, const measure::Plan& plan, Candidate& candidate) {
  constexpr int64_t kLongestRestNs = 300 * kMillisecond;
  // A load this short is over before the power limit notices.
  constexpr double kHarmlessNs = 15 * kMillisecond;
  Benchmark& row = candidate.row;
  const Work& work = candidate.work;
  if (candidate.wall_ns) measure::add_wall_time(row, *candidate.wall_ns);
  // A user's loop may yet put a loser first.
  if (counts_launches(candidate) || (row.lost_race() && candidate.launcher == measure::Launcher::kOurs)) return;

  const device::NvtxRange range("warpgauge: warm-up");
  const auto wait = [&] { gpu.wait_until_idle(); };
  if (recorder_ && candidate.launcher == measure::Launcher::kUsers) {
    wait();
    // XLA's own profiler may have recorded its graphs, and its dispatch dwarfs what CUPTI adds.
    leave_cupti(!work.finish);
  }
  if (recorder_) recorder_->cupti().set_recording(false);
  int64_t executions = 0;
  if (!candidate.wall_ns) {
    const WallTime wall = wall_time(work, wait, {5, kMillisecond});
    executions = wall.executions;
    measure::add_wall_time(row, wall.median_ns);
    // The launches are ours, so nobody's GPU would be idle for that long.
    row.time->idle_share.reset();
  }
  // Work that needs the device between two executions has no plain loop.
  if (!work.prepare || !work.prepare()) {
    const auto run = [&](int64_t calls) {
      if (work.prepare) work.prepare();
      executions += calls;
      return execute_in_loop(work, calls, wait);
    };
    measure::add_loop(measure::sample_loop(run, row, plan, candidate.launcher), plan, row);
    if (is_cupti_left_attached_ && !work.finish && measure::host_sets_pace(row)) measure::allow_for_idle_recorder(row);
  }
  wait();
  if (recorder_) recorder_->cupti().set_recording(true);
  add_unrecorded_executions(executions, row.kernels, row.launches);
  const double load_ns = row.time->median_ns * static_cast<double>(executions);
  sleep_ns(std::min(kLongestRestNs, static_cast<int64_t>((load_ns - kHarmlessNs) / plan.policy.duty - load_ns)));
}

void Session::time_off_stream(const device::Gpu& gpu, std::span<Candidate> candidates, Subject subject) {
  measure::Plan plan;
  if (recorder(gpu) != nullptr) {
    plan = plan_on(gpu, subject, candidates);
    {
      ForeignRig rig(gpu, *recorder_, plan, work_of(candidates));
      std::vector<measure::Measurement> measurements = measure_all(rig, plan, candidates);
      for (size_t i = 0; i < candidates.size(); ++i) store(std::move(measurements[i]), rig, candidates[i]);
    }
    for (Candidate& candidate : candidates) time_unrecorded(gpu, plan, candidate);
  } else if (is_cupti_in_use_) {
    throw device::CuptiInUse(why_no_recorder_->what(), why_no_recorder_->remedy());
  } else {
    // No events can be put on such streams, which leaves the host's clock.
    constexpr double kDispatchNs = 2000;
    time_on_host(candidates, kDispatchNs);
    for (Candidate& candidate : candidates) {
      candidate.row.trust->add(
          {CauseKind::kWallTimer, Verdict::kUntrusted,
           wg::format("this is wall time, launches included, with no kernels or roofline, because {}",
                      why_no_recorder_->what()),
           why_no_recorder_->remedy()});
    }
  }
  for (Candidate& candidate : candidates) complete_row(candidate, gpu.card(), plan);
}

measure::Plan Session::plan_on_cpu() const {
  return measure::make_plan(Subject::kCpuModule, Mode::kSustained, Cache::kWarm, options_.limits, {});
}

std::vector<int64_t> Session::time_on_host(std::span<Candidate> candidates, double overhead_ns) {
  HostRig rig(work_of(candidates), overhead_ns);
  measure::Plan plan = plan_on_cpu();
  share_time(candidates.size(), plan);
  std::vector<measure::Measurement> measurements = measure_all(rig, plan, candidates);
  const CpuLoad load = rig.load();
  for (size_t i = 0; i < candidates.size(); ++i) {
    std::move(measurements[i]).store_in(candidates[i].row);
    allow_for(load, candidates[i].row);
    // Those of other variants, or of a user's preparation, cannot be told from the work's.
    const bool is_prepared = candidates[i].row.workload.kind == "callback" && candidates[i].work.prepare;
    if (candidates.size() == 1 && !is_prepared) note_page_faults(load, candidates[i].row);
  }
  return {rig.starts_ns().end() - std::ssize(candidates[0].row.time->samples_ns), rig.starts_ns().end()};
}

std::vector<int64_t> Session::time_on_cpu(std::span<Candidate> candidates, double overhead_ns) {
  for (Candidate& candidate : candidates) {
    candidate.row.device = DeviceKind::kCpu;
    if (options_.mode == Mode::kBurst || options_.cache == Cache::kCold)
      candidate.row.notes.emplace_back("a CPU is always timed back to back, with warm caches");
    if (options_.explain) leave_unexplained(candidate.row, "it ran on the CPU");
  }
  return time_on_host(candidates, overhead_ns);
}

size_t Session::race_on_stream(const device::Gpu& gpu, std::span<Candidate> candidates, std::optional<Metric> asked) {
  // Events would hold the host's delays where there is no gate.
  const Metric metric = asked.value_or(options_.mode == Mode::kSustained ? Metric::kBusy : Metric::kSpan);
  if (metric == Metric::kLoop) options_.cache = Cache::kWarm;
  measure::Plan plan = plan_on(gpu, Subject::kKernel, candidates);
  plan.measures_write_back = false;
  if (metric == Metric::kLoop) {
    LoopRig rig(work_of(candidates), [&] { gpu.wait_until_idle(); });
    return store_race(measure::find_winner(rig, plan, metric), DeviceKind::kGpu, candidates);
  }
  measure::RaceResult result;
  {
    device::ActivityRecorder* const cupti = metric == Metric::kBusy ? recorder(gpu) : nullptr;
    StreamRig rig(gpu, cupti, why_no_recorder_ ? why_no_recorder_->what() : "", plan, work_of(candidates), {});
    const std::function<bool()> start_recording = [&] {
      // The program did not ask for CUPTI, and must not be left slower by it.
      cupti_.must_detach = true;
      if (recorder(gpu) != nullptr) rig.start_recording(*recorder_);
      return recorder_ != nullptr;
    };
    result = measure::find_winner(rig, plan, metric, metric == Metric::kSpan ? start_recording : nullptr);
  }
  if (recorder_) leave_cupti(true);
  return store_race(std::move(result), DeviceKind::kGpu, candidates);
}

size_t Session::race_on_cpu(std::span<Candidate> candidates, double overhead_ns) {
  HostRig rig(work_of(candidates), overhead_ns);
  return store_race(measure::find_winner(rig, plan_on_cpu(), Metric::kBusy), DeviceKind::kCpu, candidates);
}

void Session::judge(measure::Recorded recorded, Subject subject, measure::Repetition repetition,
                    const std::optional<Card>& card, Candidate& candidate) {
  measure::Plan plan = measure::make_plan(subject, Mode::kSustained, Cache::kWarm, options_.limits,
                                          card ? measure::profile_of(*card) : measure::built_in_profile(""));
  plan.repetition = repetition;
  recorded.timer = {.timer = Timer::kCupti, .step_ns = plan.step_ns};
  measure::evaluate(std::move(recorded), plan).store_in(candidate.row);
  if (options_.mode || options_.cache)
    candidate.row.notes.emplace_back("a command paces itself, so mode and cache do not apply");
  if (options_.explain) leave_unexplained(candidate.row, "a command's kernels cannot be run again one by one");
  complete_row(candidate, card, plan);
}

}  // namespace wg::timing
