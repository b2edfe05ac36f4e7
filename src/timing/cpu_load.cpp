#include "timing/cpu_load.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "measure/interval.hpp"

namespace wg::timing {
namespace {

// /proc/stat counts in steps of this.
double tick_ns() { return 1e9 / static_cast<double>(sysconf(_SC_CLK_TCK)); }

double number_at(const std::vector<std::string_view>& words, size_t place) {
  return place < words.size() ? parse_real(words[place]).value_or(0) : 0;
}

double ns_of(const timeval& time) { return static_cast<double>(time.tv_sec * kSecond + time.tv_usec * kMicrosecond); }

// Since the machine and the process started; all but the waits.
CpuLoad running_totals() {
  enum Column : size_t { kUser = 1, kIdle = 4, kIoWait = 5, kSteal = 8 };
  CpuLoad load;
  cpu_set_t usable;
  const bool has_mask = sched_getaffinity(0, sizeof usable, &usable) == 0;
  const std::string table = try_read_file("/proc/stat").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    if (!line.starts_with("cpu")) continue;
    const std::vector<std::string_view> words = split_words(line);
    const std::optional<int64_t> core = parse_integer(words[0].substr(3));
    if (!core || (has_mask && !CPU_ISSET(*core, &usable))) continue;
    ++load.cores;
    for (size_t column = kUser; column <= kSteal; ++column) load.total_ns += tick_ns() * number_at(words, column);
    load.idle_ns += tick_ns() * (number_at(words, kIdle) + number_at(words, kIoWait));
    load.stolen_ns += tick_ns() * number_at(words, kSteal);
  }
  // A program that the work starts and waits for is part of it.
  for (const auto whose : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(whose, &usage);
    load.own_ns += ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
    load.system_ns += ns_of(usage.ru_stime);
    load.page_faults += usage.ru_minflt;
    load.preemptions += usage.ru_nivcsw;
  }
  return load;
}

// By thread, since one that ends takes its total with it.
std::map<std::string, double> run_queue_waits_ns() {
  std::map<std::string, double> waits;
  std::error_code unreadable;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", unreadable)) {
    const std::string counts = try_read_file(thread.path() / "schedstat").value_or("");
    waits[thread.path().filename()] = number_at(split_words(counts), 1);
  }
  return waits;
}

// The time that our threads lost to others, for each unit that they ran.
double lost_ratio(const CpuLoad& load, double others_ns) {
  // Our threads also wait for each other, and for a core to wake. So others answer for no more than they ran, and only
  // as far as they filled the time that we left free.
  const double queued_ns =
      others_ns > 0 ? std::min(others_ns, load.waited_ns * others_ns / (others_ns + load.idle_ns)) : 0;
  const double stolen_ns = std::max(0.0, load.stolen_ns - tick_ns());
  const double busy_ns = std::max(load.total_ns - load.idle_ns - load.stolen_ns, tick_ns());
  return (load.own_ns > 0 ? queued_ns / load.own_ns : 0) + stolen_ns / busy_ns;
}

// The factor by which that can have raised the median.
double inflation(const Time& time, double lost, int64_t preemptions) {
  double undisturbed_ns = mean(time.samples_ns) / (1 + lost);
  // Short samples mostly fit between two preemptions.
  if (2 * preemptions < std::ssize(time.samples_ns))
    undisturbed_ns = std::max(undisturbed_ns, std::ranges::min(time.samples_ns));
  return undisturbed_ns > 0 ? std::max(1.0, time.median_ns / undisturbed_ns) : 1;
}

}  // namespace

CpuLoadWatch::CpuLoadWatch() : start_ns_(now_ns()), start_(running_totals()), waits_ns_(run_queue_waits_ns()) {}

CpuLoad CpuLoadWatch::finish() const {
  constexpr double kFewestTicks = 8;
  double waited_ns = 0;
  for (const auto& [thread, total_ns] : run_queue_waits_ns()) {
    const auto before = waits_ns_.find(thread);
    waited_ns += std::max(0.0, total_ns - (before != waits_ns_.end() ? before->second : 0));
  }
  sleep_ns(std::max<int64_t>(0, start_ns_ + static_cast<int64_t>(kFewestTicks * tick_ns()) - now_ns()));
  const CpuLoad end = running_totals();
  return {.cores = end.cores,
          .total_ns = end.total_ns - start_.total_ns,
          .idle_ns = end.idle_ns - start_.idle_ns,
          .stolen_ns = end.stolen_ns - start_.stolen_ns,
          .own_ns = end.own_ns - start_.own_ns,
          .waited_ns = waited_ns,
          .preemptions = end.preemptions - start_.preemptions,
          .system_ns = end.system_ns - start_.system_ns,
          .page_faults = end.page_faults - start_.page_faults};
}

void allow_for(const CpuLoad& load, Benchmark& row) {
  constexpr double kNoticeableLoss = 0.05;
  // On full cores even a thread that never waits shares its caches, its memory's bandwidth and its core's other half.
  constexpr double kFullIdleShare = 0.1;
  constexpr double kFullOthersShare = 0.25;
  // The deviation of the logarithm of a disturbed median between processes, from bench/bench_cpu_noise.py.
  constexpr double kDisturbedFloor = 0.25;
  constexpr double kSpoilt = 3;

  if (load.cores == 0) {
    row.notes.emplace_back("without /proc/stat, other programs' load goes unseen");
    return;
  }
  const double counted_ns = load.total_ns - load.idle_ns - load.stolen_ns - load.own_ns;
  // Each core's count can be a tick off.
  const double others_ns = std::max(0.0, counted_ns - tick_ns() * std::sqrt(load.cores));
  const double lost = lost_ratio(load, others_ns);
  const bool is_full = load.idle_ns < kFullIdleShare * load.total_ns && others_ns > kFullOthersShare * load.total_ns;
  if (lost < kNoticeableLoss && !is_full) return;

  Time& time = *row.time;
  const double factor = inflation(time, lost, load.preemptions);
  std::string detail = wg::format("other programs took {} of the cores' time",
                                  format_percent((std::max(counted_ns, 0.0) + load.stolen_ns) / load.total_ns));
  if (lost >= kNoticeableLoss) {
    detail += wg::format(", and the work waited for them {} of its own, with {}", format_percent(lost / (1 + lost)),
                         plural(load.preemptions, "preemption"));
  }
  row.trust->add({CauseKind::kOtherProcess, factor > kSpoilt ? Verdict::kUntrusted : Verdict::kDoubtful, detail,
                  "Stop them, or give the benchmark cores of its own with taskset."});

  // Where about half of the samples are preempted, the next median can be one of those though this one is not.
  const double rise = 4 * load.preemptions >= std::ssize(time.samples_ns) ? mean(time.samples_ns) / time.median_ns : 1;
  // A load multiplies the time, so the interval is even in its logarithm. It reaches the undisturbed time.
  const double deviations = measure::reach_in_deviations();
  const double reach = std::hypot(deviations * kDisturbedFloor, std::log(std::max(factor, rise)));
  time.deviation_ns = std::max(time.deviation_ns, time.median_ns * reach / deviations);
  time.ci_low_ns = std::min(time.ci_low_ns, time.median_ns * std::exp(-reach));
  time.ci_high_ns = std::max(time.ci_high_ns, time.median_ns * std::exp(reach));
}

void note_page_faults(const CpuLoad& load, Benchmark& row) {
  constexpr double kLargeShare = 0.25;
  // A fault takes a microsecond or a few, so with fewer the kernel was at something else.
  constexpr double kLongestFaultNs = 10 * kMicrosecond;
  const double faulting_ns = std::min(load.system_ns, kLongestFaultNs * static_cast<double>(load.page_faults));
  if (faulting_ns <= kLargeShare * load.own_ns) return;
  row.notes.push_back(wg::format(
      "up to {} of the processor's time went on page faults, which another process may be spared. If malloc causes "
      "them by giving freed memory back, set "
      "MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_MAX_=0 MALLOC_ARENA_MAX=1",
      format_percent(faulting_ns / load.own_ns)));
}

}  // namespace wg::timing
