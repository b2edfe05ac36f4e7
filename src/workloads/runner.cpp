#include "workloads/runner.hpp"

#include <future>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/interruption.hpp"
#include "device/machine_facts.hpp"
#include "measure/pooling.hpp"
#include "model/result_json.hpp"
#include "workloads/job_runner.hpp"
#include "workloads/kind.hpp"
#include "workloads/output_folder.hpp"

namespace wg::workloads {
namespace {

void skip(Job& job, const std::string& reason) {
  for (Case& item : job.cases) {
    if (item.error) continue;
    item.error = reason;
    item.status_on_error = Status::kSkipped;
  }
}

std::optional<std::string> reason_to_skip(const Job& job, DeviceKind device) {
  if (job.only_on.value_or(device) == device) return std::nullopt;
  return device == DeviceKind::kCpu ? "needs a GPU" : "is for the CPU only";
}

class Run {
 public:
  Run(std::vector<Job> jobs, const RunOptions& options)
      : jobs_(std::move(jobs)), target_(choose_target(options.target)) {
    select_jobs();
    if (options.out) out_.emplace(*options.out);
    results_ = {.started_at = format_utc(epoch_ns()), .machine = device::describe_machine()};
    if (!target_.plugin.empty()) {
      results_.machine.versions["plugin"] = plugin_version(target_.plugin);
      // Plugins run to hundreds of megabytes; the first worker loads and compiles meanwhile.
      plugin_hash_ = std::async(std::launch::async, file_hash, target_.plugin);
    }
  }

  RunOutcome execute() && {
    const auto plugin = results_.machine.versions.find("plugin");
    print_note(wg::format("Running on {}{}.", target_.description,
                          target_.plugin.empty() ? "" : wg::format(", with {}", plugin->second)));
    defer_interruptions();
    size_t next = 0;
    int interrupted_by = 0;
    try {
      prepare();
      for (; next < jobs_.size(); ++next) {
        run_job(next);
        save(false);
      }
    } catch (const Interrupted& interruption) {
      interrupted_by = interruption.signal;
      for (; next < jobs_.size(); ++next) {
        skip(jobs_[next], "the run was interrupted");
        run_job(next);
      }
    }
    progress_.clear();
    save(true);
    return {std::move(results_), interrupted_by};
  }

 private:
  void select_jobs() {
    for (Job& job : jobs_) {
      if (const auto reason = reason_to_skip(job, target_.device)) {
        skip(job, *reason);
        continue;
      }
      runnable_[job.kind].push_back(&job);
      if (kind_named(job.kind).needs_plugin) require_plugin(target_);
    }
    if (!runnable_.empty()) return;
    throw Error(wg::format("nothing here can run on {}", target_.description),
                target_.device == DeviceKind::kCpu ? "Run it on a machine with an NVIDIA GPU." : "Use --device cpu.");
  }

  void prepare() {
    for (const auto& [name, jobs] : runnable_) {
      if (const auto prepare_kind = kind_named(name).prepare) prepare_kind(jobs, progress_, results_.machine.versions);
    }
  }

  void run_job(size_t index) {
    const Job& job = jobs_[index];
    const int64_t start_ns = now_ns();
    JobPlace place{.target = target_, .scratch = scratch_.path()};
    place.on_progress = [&](std::string_view phase) {
      progress_.show(wg::format("[{}/{}] {}: {} ({} s)", index + 1, jobs_.size(), job.name, phase,
                                (now_ns() - start_ns) / kSecond));
    };
    if (out_ && std::ranges::any_of(job.cases, [](const Case& item) { return !item.error; })) {
      place.folder_name = out_->claim(job.name);
      place.folder = out_->path() / place.folder_name;
    }
    JobRunner runner(job, std::move(place));
    while (runner.wants_another_process()) runner.run_process();
    std::ranges::move(runner.rows(), std::back_inserter(results_.benchmarks));
    results_.machine.versions.insert(runner.versions().begin(), runner.versions().end());
  }

  // Saving takes longer as rows add up, so in a large sweep it is spaced to cost a twentieth of the time at most.
  void save(bool last) {
    constexpr int64_t kSpacing = 20;
    const int64_t start_ns = now_ns();
    if (!last && start_ns < next_save_ns_) return;
    if (plugin_hash_.valid()) results_.machine.versions["plugin_hash"] = plugin_hash_.get();
    const int64_t hashed_ns = now_ns();
    measure::rank_candidates(results_.benchmarks);
    if (out_) write_file(out_->path() / kResultsFileName, results_text(results_));
    next_save_ns_ = hashed_ns + kSpacing * (now_ns() - hashed_ns);
  }

  std::vector<Job> jobs_;
  Target target_;
  std::map<std::string, std::vector<Job*>> runnable_;
  std::optional<OutputFolder> out_;
  TemporaryFolder scratch_;
  Progress progress_;
  Results results_;
  std::future<std::string> plugin_hash_;
  int64_t next_save_ns_ = 0;
};

}  // namespace

RunOutcome run_jobs(std::vector<Job> jobs, const RunOptions& options) {
  return Run(std::move(jobs), options).execute();
}

}  // namespace wg::workloads
