#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "analysis/roof.hpp"
#include "device/cuda/cuda.hpp"
#include "device/cupti/activity_recorder.hpp"
#include "measure/loop.hpp"
#include "measure/racing.hpp"
#include "measure/recorded.hpp"
#include "timing/work.hpp"

namespace wg::timing {

// What the user asked for. What they left open follows from the work.
struct Options {
  std::optional<Mode> mode;
  std::optional<Cache> cache;
  measure::Limits limits;
  bool explain = false;
};

// Something to time, and the row that the session completes.
struct Candidate {
  Benchmark row;
  Work work;
  // Whose kernels it launches.
  std::string library;
  // The unit that does the flops of the row's cost.
  std::optional<analysis::Math> math;
  // For the roof, where the row's cost would not do.
  std::function<std::optional<analysis::Demand>(const Card&)> demand;
  // Of work that is one kernel: what is known of it beyond what CUPTI records.
  std::optional<KernelSummary> compiled;
  // At least how long the GPU took for the first execution of all, on fresh data.
  double first_execution_ns = 0;
  // Of one execution, if that was taken before CUPTI started.
  std::optional<double> wall_ns;
  measure::Launcher launcher = measure::Launcher::kOurs;
  // For work on the host or off the stream: stands in for the engine, where other processes take part.
  std::function<measure::Measurement(measure::Rig&, const measure::Plan&)> measure;
};

// The one way from work to a timed row. It chooses the timer and the plan, and gives every row the same checks, roof
// and fields. A Gpu that it is given must have its context current.
class Session {
 public:
  explicit Session(const Options& options, device::CuptiOptions cupti = {})
      : options_(options), cupti_(std::move(cupti)) {}

  // Starts CUPTI unless that has been tried, and checks its clock. Null if it cannot serve, for the reason below.
  device::ActivityRecorder* recorder(const device::Gpu& gpu);
  const std::optional<Error>& why_no_recorder() const { return why_no_recorder_; }
  // Of the libraries that took part.
  const std::map<std::string, std::string>& versions() const { return versions_; }

  // Runs `work` under an NVTX range, waits for the GPU, and lists what ran in `row` with this role. Returns how long
  // that kept the GPU busy, or 0 without a recorder.
  double run_untimed(const device::Gpu& gpu, std::string_view role, std::string_view library, Benchmark& row,
                     const std::function<void()>& work);

  // In a sustained run each candidate draws its own power and settles at its own clock, so only a race's long turns
  // will do.
  bool interleaves() const { return options_.mode != Mode::kSustained || options_.limits.race == true; }

  // Work that is queued on the Gpu's stream. The candidates take turns. `between_samples` is for a sign of life.
  void time_on_stream(const device::Gpu& gpu, std::span<Candidate> candidates,
                      const std::function<void()>& between_samples = {});
  // Of those, the one that ran last, which is to blame for an error.
  size_t last_candidate() const { return last_candidate_; }

  // Work on streams that are out of reach, from CUPTI's records alone. Without CUPTI it has only its wall time; throws
  // CuptiInUse if another profiler holds it. Each candidate must have its wall time.
  void time_off_stream(const device::Gpu& gpu, std::span<Candidate> candidates, measure::Subject subject);

  // By the host's clock; `overhead_ns` is what work that does nothing would take. Returns the start of each sample.
  std::vector<int64_t> time_on_cpu(std::span<Candidate> candidates, double overhead_ns);

  // These find the candidate to use, quickly, and give each a rough time and a place. They return the winner. The span
  // is the default in a burst.
  size_t race_on_stream(const device::Gpu& gpu, std::span<Candidate> candidates, std::optional<Metric> metric);
  size_t race_on_cpu(std::span<Candidate> candidates, double overhead_ns);

  // Samples from the recording of another program, which ran on `card` if on only one.
  void judge(measure::Recorded recorded, measure::Subject subject, measure::Repetition repetition,
             const std::optional<Card>& card, Candidate& candidate);

  // If the options ask for it: runs a timed candidate some more times, to say why its kernels take their time. Call it
  // once all timing is over. `between_steps` is optional, for a sign of life.
  void explain(const device::Gpu& gpu, Candidate& candidate, const std::function<void()>& between_steps = {});
  bool explains() const { return options_.explain; }

 private:
  bool counts_launches(const Candidate& candidate) const;
  // Cold becomes warm, with a note in each row, if the card has no room for a flush.
  measure::Plan plan_on(const device::Gpu& gpu, measure::Subject subject, std::span<Candidate> candidates) const;
  measure::Plan plan_on_cpu() const;
  std::vector<int64_t> time_on_host(std::span<Candidate> candidates, double overhead_ns);
  void time_unrecorded(const device::Gpu& gpu, const measure::Plan& plan, Candidate& candidate);
  void leave_cupti(bool may_detach);

  Options options_;
  device::CuptiOptions cupti_;
  std::unique_ptr<device::ActivityRecorder> recorder_;
  std::optional<Error> why_no_recorder_;
  bool is_cupti_in_use_ = false;
  // It records nothing, but slows every launch.
  bool is_cupti_left_attached_ = false;
  std::map<std::string, std::string> versions_;
  size_t last_candidate_ = 0;
};

}  // namespace wg::timing
