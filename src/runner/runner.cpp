#include "runner/runner.hpp"

#include <algorithm>
#include <future>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/interruption.hpp"
#include "base/text.hpp"
#include "device/cuda/cuda.hpp"
#include "device/cuda/nvml.hpp"
#include "device/discovery/jax_search.hpp"
#include "device/machine_facts.hpp"
#include "model/result_json.hpp"
#include "results/differences.hpp"
#include "results/output_folder.hpp"
#include "results/setup.hpp"
#include "runner/job_runner.hpp"
#include "runner/row_store.hpp"
#include "runner/runtime_choice.hpp"
#include "runner/sweeps.hpp"
#include "worker/rank_workers.hpp"
#include "workloads/kind.hpp"

namespace wg::runner {
namespace {

void skip(suite::Job& job, const std::string& reason) {
  for (suite::Case& item : job.cases) {
    if (item.error) continue;
    item.error = reason;
    item.status_on_error = Status::kSkipped;
  }
}

std::optional<std::string> reason_to_skip(const suite::Job& job, DeviceKind device) {
  if (job.only_on.value_or(device) == device) return std::nullopt;
  return device == DeviceKind::kCpu ? "needs a GPU" : "is for the CPU only";
}

void warn_of_changes(const Machine& earlier, const Machine& now) {
  for (const auto& [what, before, after] : results::known_machine_differences(earlier, now))
    print_warning(wg::format("the earlier attempt had {} {}, but this one has {}", what, before, after));
}

// A run that advances one worker process at a time, so that two can take turns.
class Run {
 public:
  Run(std::vector<suite::Job> jobs, const RunOptions& options, std::string label = {})
      : jobs_(std::move(jobs)),
        rows_(jobs_),
        fingerprints_(options.suite.empty() ? jobs_ : options.suite),
        target_(worker::choose_target(options.target)),
        label_(std::move(label)) {
    select_jobs(options.shard.has_value());
    if (options.cluster) rank_workers_.emplace(*options.cluster);
    if (options.out) out_.emplace(*options.out);
    results_ = {.started_at = format_utc(epoch_ns()),
                .machine = device::describe_machine(),
                .shard = options.shard,
                .interleaving = options.interleaving};
    if (!target_.plugin.empty()) {
      results_.machine.versions["plugin"] = worker::plugin_version(target_.plugin);
      // Plugins run to hundreds of megabytes; the first worker loads and compiles meanwhile.
      plugin_hash_ = std::async(std::launch::async, file_hash, target_.plugin);
    }
    if (results_.shard) fingerprints_.add_to(results_.shard->plan);
    if (auto earlier = options.resume ? earlier_attempt(out_->path()) : std::nullopt) resume(*earlier);
    jobs_ = split_sweeps(std::move(jobs_));
  }

  DeviceKind device() const { return target_.device; }
  bool done() const { return next_ == jobs_.size(); }
  // The job that is next, and how many of its processes have run.
  std::pair<size_t, int64_t> position() const { return {next_, processes_done_}; }

  void announce() {
    std::vector<std::string> runtimes;
    if (!target_.plugin.empty()) runtimes.push_back(results_.machine.versions["plugin"]);
    if (starts_with_jax_) runtimes.push_back("jaxlib " + device::find_jax(device())->version);
    const std::string with = runtimes.empty() ? "" : ", with " + join(runtimes, " and ");
    print_note(wg::format("Running{} on {}{}.", label_, target_.description, with));
    if (lacks_nvml()) print_warning(wg::format("{}; 'warpgauge doctor' tells more", device::kWithoutNvml));
  }

  // Throws Interrupted, as does step().
  void prepare(Progress& progress) {
    // An older run's rows must not pass for this shard's if it is killed before its first.
    if (results_.shard) save(true);
    std::map<std::string, std::vector<suite::Job*>> by_kind;
    for (suite::Job& job : jobs_) {
      if (!reason_to_skip(job, target_.device)) by_kind[job.kind].push_back(&job);
      // The files are hashed before they are used, so that an edit during the run shows later.
      for (size_t i = 0; out_ && i < job.cases.size(); ++i) fingerprints_.of(job.cases[i].name);
    }
    for (const auto& [name, jobs] : by_kind) {
      if (const auto prepare_kind = workloads::kind_named(name).prepare)
        prepare_kind(jobs, progress, results_.machine.versions);
    }
  }

  void step(Progress& progress) {
    if (!runner_) runner_.emplace(jobs_[next_], place_of_next(progress));
    if (runner_->wants_another_process()) runner_->run_process();
    ++processes_done_;
    if (!runner_->wants_another_process()) finish_job();
  }

  RunOutcome finish(int interrupted_by, Progress& progress) {
    if (runner_) finish_job();
    for (size_t i = next_; i < jobs_.size(); ++i) skip(jobs_[i], std::string(kInterruptedReason));
    while (!done()) step(progress);
    progress.clear();
    save(true);
    if (kept_from_ && !jobs_.empty()) warn_of_changes(*kept_from_, results_.machine);
    return {std::move(results_), interrupted_by, rows_.hidden_failures()};
  }

 private:
  bool lacks_nvml() const { return device() == DeviceKind::kGpu && !results_.machine.versions.contains("driver"); }

  // One shard may well get only what cannot run here, or nothing.
  void select_jobs(bool is_shard) {
    bool any = false;
    for (suite::Job& job : jobs_) {
      if (const auto reason = reason_to_skip(job, target_.device)) {
        skip(job, *reason);
        continue;
      }
      any = true;
      if (workloads::kind_named(job.kind).runs_through_xla && require_runtime(job, target_) == suite::Runtime::kJax)
        starts_with_jax_ = true;
    }
    if (any || is_shard) return;
    throw Error(wg::format("nothing here can run on {}", target_.description),
                target_.device == DeviceKind::kCpu ? "Run it on a machine with an NVIDIA GPU." : "Use --device cpu.");
  }

  std::string gpu_model() const {
    if (device() != DeviceKind::kGpu) return "";
    return results::setup_of({.device = device(), .gpu_uuid = device::describe_card().uuid}, results_.machine).model;
  }

  void resume(const Results& earlier) {
    CarriedRows carried = carry_over(earlier, jobs_, fingerprints_, device(), gpu_model());
    if (results_.shard) carried.others.clear();
    const int64_t kept = std::ssize(carried.others) + std::ranges::count_if(carried.finished, [](const auto& entry) {
                           return entry.second.measured();
                         });
    take_plugin_hash();
    Machine& machine = results_.machine;
    if (earlier.machine.versions.contains("jaxlib") && device::find_jax(device()))
      machine.versions["jaxlib"] = device::find_jax(device())->version;
    if (const auto what = why_another_run(earlier.machine, machine)) {
      if (kept == 0) return;
      throw Error(wg::format("cannot resume: the finished rows were measured with another {}", *what),
                  "Leave out --resume to measure all of them again, or give another --out.");
    }
    if (kept == 0 && carried.outdated.empty()) return;
    keep_cases(jobs_, [&](const suite::Case& item) { return !carried.finished.contains(item.name); });
    rows_.take_over(std::move(carried), out_->path(), earlier.machine.host == machine.host ? "" : earlier.machine.host);
    for (const std::string& folder : rows_.folders_in_use()) out_->reserve(folder);
    results::add_to_machine(earlier.machine, machine);
    if (kept == 0) return;
    kept_from_ = earlier.machine;
    results_.started_at = earlier.started_at;
    print_note(wg::format("Keeping {} from the earlier attempt.", plural(kept, "benchmark")));
  }

  JobPlace place_of_next(Progress& progress) {
    const suite::Job& job = jobs_[next_];
    JobPlace place{.target = target_, .scratch = scratch_.path()};
    place.on_progress = [this, &job, &progress, start_ns = now_ns()](std::string_view phase) {
      progress.show(wg::format("[{}/{}] {}{}: {} ({} s)", next_ + 1, jobs_.size(), job.name, label_, phase,
                               (now_ns() - start_ns) / kSecond));
    };
    if (std::ranges::all_of(job.cases, [](const suite::Case& item) { return item.error.has_value(); })) return place;
    if (workloads::kind_named(job.kind).runs_through_xla) place.run_worker = RuntimeChoice(job, target_);
    if (rank_workers_) {
      place.run_worker = [this, start = place.run_worker](const auto& request, const auto& options) {
        return rank_workers_->run(request, options, start);
      };
    }
    if (out_) {
      place.folder_name = out_->claim(job.name);
      place.folder = out_->path() / place.folder_name;
    }
    return place;
  }

  void finish_job() {
    for (Benchmark& row : runner_->rows()) {
      if (out_ && row.error != kInterruptedReason) {
        row.recipe =
            row.measured() ? fingerprints_.of(row.name, runner_->processes_of(row.name)) : fingerprints_.of(row.name);
      }
      rows_.add(std::move(row));
    }
    for (const auto& [name, version] : runner_->versions()) results_.machine.versions[name] = version;
    runner_.reset();
    processes_done_ = 0;
    ++next_;
    if (out_ && !done()) save(false);
  }

  void take_plugin_hash() {
    if (plugin_hash_.valid()) results_.machine.versions["plugin_hash"] = plugin_hash_.get();
  }

  // Saving takes longer as rows add up, so in a large sweep it is spaced to cost a twentieth of the time at most.
  void save(bool at_once) {
    constexpr int64_t kSpacing = 20;
    if (!at_once && now_ns() < next_save_ns_) return;
    take_plugin_hash();
    const int64_t start_ns = now_ns();
    results_.benchmarks = rows_.rows();
    if (out_) write_file(out_->path() / kResultsFileName, results_text(results_));
    if (!at_once) next_save_ns_ = start_ns + kSpacing * (now_ns() - start_ns);
  }

  // Only the cases that are to run.
  std::vector<suite::Job> jobs_;
  bool starts_with_jax_ = false;
  std::optional<worker::RankWorkers> rank_workers_;
  RowStore rows_;
  Fingerprints fingerprints_;
  worker::Target target_;
  std::string label_;
  std::optional<results::OutputFolder> out_;
  TemporaryFolder scratch_;
  Results results_;
  // The machine of an earlier attempt whose rows are kept.
  std::optional<Machine> kept_from_;
  std::future<std::string> plugin_hash_;
  size_t next_ = 0;
  std::optional<JobRunner> runner_;
  int64_t processes_done_ = 0;
  int64_t next_save_ns_ = 0;
};

// The run that is behind. Level ones go first in turn, so that a steady drift cancels.
Run* next_to_step(Run& before, Run& after) {
  if (before.done() || after.done()) return !before.done() ? &before : !after.done() ? &after : nullptr;
  if (before.position() != after.position()) return before.position() < after.position() ? &before : &after;
  return before.position().second % 2 == 0 ? &before : &after;
}

// The signal that cut `work` short, or 0.
int until_interrupted(const std::function<void()>& work) {
  defer_interruptions();
  try {
    work();
    throw_if_interrupted();
    return 0;
  } catch (const Interrupted& interruption) {
    return interruption.signal;
  }
}

}  // namespace

bool RunOutcome::failed() const {
  return !hidden_failures.empty() || std::ranges::any_of(results.benchmarks, &Benchmark::failed);
}

bool RunOutcome::all_trusted() const {
  return std::ranges::all_of(results.benchmarks, [](const Benchmark& row) {
    return !row.trust || (row.lost_race() && row.trust->verdict != Verdict::kUntrusted) ||
           row.trust->verdict == Verdict::kTrusted;
  });
}

RunOutcome run_jobs(std::vector<suite::Job> jobs, const RunOptions& options) {
  Progress progress;
  Run run(std::move(jobs), options);
  if (options.announces && (!options.cluster || options.cluster->rank == 0)) run.announce();
  const int signal = until_interrupted([&] {
    run.prepare(progress);
    while (!run.done()) run.step(progress);
  });
  return run.finish(signal, progress);
}

std::pair<RunOutcome, RunOutcome> run_interleaved(Variant before, Variant after) {
  Progress progress;
  Run new_run(std::move(after.jobs), after.options);
  before.options.target.device = new_run.device();
  Run old_run(std::move(before.jobs), before.options, " (baseline)");
  new_run.announce();
  old_run.announce();
  const int signal = until_interrupted([&] {
    old_run.prepare(progress);
    new_run.prepare(progress);
    while (Run* run = next_to_step(old_run, new_run)) run->step(progress);
  });
  return {old_run.finish(signal, progress), new_run.finish(signal, progress)};
}

}  // namespace wg::runner
