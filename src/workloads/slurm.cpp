#include "workloads/slurm.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"

namespace wg::workloads {
namespace {

constexpr int64_t kSlurmTimeoutNs = 120 * kSecond;
constexpr int64_t kLongestPollNs = 30 * kSecond;
constexpr int kFailedPollsAllowed = 10;

Path slurm_folder(const Path& out) { return out / "slurm"; }

std::string failure_of(const Captured& result) {
  return result.timed_out        ? "it gave no answer"
         : result.errors.empty() ? result.status.describe()
                                 : std::string(trim(result.errors));
}

// How many of these jobs, or their tasks, are waiting or running. Asking for a job that Slurm has forgotten is an
// error, so this asks for all of the user's.
int64_t queued_among(const std::vector<std::string_view>& jobs) {
  const Captured queue =
      run_and_capture({{"squeue", "--me", "--all", "--noheader", "--array", "--format=%F"}}, kSlurmTimeoutNs);
  if (!queue.status.ok()) throw Error("squeue failed: " + failure_of(queue), "Check that Slurm is up, with 'sinfo'.");
  return std::ranges::count_if(split_words(queue.output),
                               [&](std::string_view id) { return std::ranges::count(jobs, id) > 0; });
}

// No word of the user's comes before the first command, where sbatch would read it as a directive.
std::string script_with(const std::string& body) {
  return wg::format("#!/bin/sh\nset -e\ncd {}\n{}", shell_quote({std::filesystem::current_path()}), body);
}

std::string shards_script(const Fleet& fleet) {
  std::string body = "case $SLURM_ARRAY_TASK_ID in\n";
  for (const int index : fleet.pending)
    body += wg::format("  {}) exec {} ;;\n", index, shell_quote(fleet.command_of(index)));
  return script_with(body + "esac\n");
}

std::string merge_script(const Fleet& fleet) {
  std::vector<std::string> command{fleet.command.front(), "merge", "--out=" + fleet.out.string()};
  for (const Path& file : fleet.results_files()) command.push_back(file);
  return script_with(wg::format("exec {}\n", shell_quote(command)));
}

// Returns the job's id. `log` is a pattern of Slurm's.
std::string sbatch(const Fleet& fleet, std::string_view name, const std::string& script, std::string_view log,
                   const std::vector<std::vector<std::string>>& options) {
  const Path file = slurm_folder(fleet.out) / wg::format("{}.sh", name);
  write_file(file, script);
  Launch launch{{"sbatch", "--parsable", wg::format("--job-name=warpgauge-{}", name),
                 wg::format("--output={}/{}", replace_all(slurm_folder(fleet.out).string(), "%", "%%"), log)}};
  for (const auto& words : options) launch.arguments.insert(launch.arguments.end(), words.begin(), words.end());
  launch.arguments.push_back(file);
  const Captured result = run_and_capture(launch, kSlurmTimeoutNs);
  // A site's wrapper may print before it. The last line is "ID" or "ID;CLUSTER".
  const std::string id(split(split(trim(result.output), '\n').back(), ';').front());
  if (!result.status.ok() || !parse_integer(id)) {
    throw Error(wg::format("sbatch refused the {} job: {}", name, failure_of(result)),
                "Check --partition, --account and --gres; with --device cpu no GPU is asked for.");
  }
  if (!result.errors.empty()) print_note(trim(result.errors));
  return id;
}

}  // namespace

bool SlurmOptions::asks_for_gpu() const {
  const auto asks = [](const std::string& word) {
    return word.starts_with("--gpus") || (word.starts_with("--gres=") && contains(word, "gpu"));
  };
  return std::ranges::any_of(for_both, asks) || std::ranges::any_of(for_shards, asks);
}

bool slurm_has_gpus(const std::optional<std::string>& partition) {
  Launch launch{{"sinfo", "--noheader", "--format=%G"}};
  if (partition) launch.arguments.push_back("--partition=" + *partition);
  const Captured resources = run_and_capture(launch, kSlurmTimeoutNs);
  if (!resources.status.ok()) throw Error("sinfo failed: " + failure_of(resources), "Check that Slurm is up.");
  return contains(resources.output, "gpu");
}

void check_slurm_is_ready(const Path& out) {
  if (!find_on_path("sbatch")) throw Error("--slurm needs sbatch on the PATH", "Run it on the cluster's login node.");
  if (contains(std::filesystem::absolute(out).string(), "\\")) {
    throw Error("Slurm cannot write logs to a path with a backslash", "Give another --out.");
  }
  const std::string earlier = try_read_file(slurm_folder(out) / "jobs").value_or("");
  if (earlier.empty() || queued_among(split_words(earlier)) == 0) return;
  throw Error(wg::format("Slurm still has jobs that write to {}", out.string()),
              wg::format("Wait for them, or run 'scancel {}'.", printable(trim(earlier))));
}

SlurmJobs submit_to_slurm(const Fleet& fleet, const SlurmOptions& options) {
  std::vector<std::string> tasks;
  tasks.reserve(fleet.pending.size());
  for (const int index : fleet.pending) tasks.push_back(std::to_string(index));
  SlurmJobs jobs;
  jobs.array = sbatch(fleet, "shards", shards_script(fleet), "shard-%a.log",
                      {{"--array=" + join(tasks, ",")}, options.for_both, options.for_shards});
  write_file(slurm_folder(fleet.out) / "jobs", jobs.array + "\n");
  try {
    jobs.merge = sbatch(fleet, "merge", merge_script(fleet), "merge.log",
                        {options.for_both, {"--dependency=afterany:" + jobs.array}});
  } catch (const Error& error) {
    throw Error(error.what(), wg::format("The shards are queued as job {}. When they have ended, run: sh {}",
                                         jobs.array, shell_quote({slurm_folder(fleet.out) / "merge.sh"})));
  }
  write_file(slurm_folder(fleet.out) / "jobs", wg::format("{} {}\n", jobs.array, jobs.merge));
  return jobs;
}

void wait_for_slurm(const SlurmJobs& jobs) {
  Progress progress;
  const int64_t start_ns = now_ns();
  for (int failures = 0;; sleep_ns(std::clamp((now_ns() - start_ns) / 10, kSecond, kLongestPollNs))) {
    try {
      const int64_t queued = queued_among({jobs.array, jobs.merge});
      if (queued == 0) return;
      failures = 0;
      progress.show(wg::format("{} in Slurm's queue", plural(queued, "job")));
    } catch (const Error&) {
      // A busy controller times out now and then.
      if (++failures > kFailedPollsAllowed) throw;
    }
  }
}

}  // namespace wg::workloads
