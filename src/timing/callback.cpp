#include "timing/callback.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <utility>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/units.hpp"
#include "device/cuda/contexts.hpp"
#include "measure/loop.hpp"
#include "timing/callback_probe.hpp"
#include "timing/wall_time.hpp"

namespace wg::timing {
namespace {

using device::Gpu;
using device::wait_for_every_device;

// A slow host can part kernels wholly while it records; they then take longer than the whole call did before.
bool has_overlapping_kernels(const Benchmark& row, double unrecorded_wall_ns) {
  constexpr double kMargin = 1.02;
  double total_ns = 0;
  int64_t launches = 0;
  for (const KernelSummary& kernel : row.kernels) {
    total_ns += kernel.total_ns;
    launches += kernel.count;
  }
  const double busy_ns = row.time->median_ns;
  const double whole_ns = measure::is_at_power_limit(row) ? busy_ns : std::min(busy_ns, unrecorded_wall_ns);
  return launches > 1 && total_ns > kMargin * whole_ns;
}

Gpu require_gpu(std::optional<Gpu> gpu) {
  if (!gpu) throw NoWork();
  return std::move(*gpu);
}

class CallbackTiming {
 public:
  // Call once the first execution has chosen the caller's context.
  CallbackTiming(Session& session, void* stream, Candidate& candidate)
      : session_(session),
        candidate_(candidate),
        callers_(candidate.work),
        gpu_(require_gpu(device::gpu_of_stream(stream))) {
    work().launch = as_caller(callers_.launch);
    work().finish = as_caller(callers_.finish);
    // Nothing of ours may stand between the calls of the user's loop.
    work().repeat_launch = [this](int64_t calls) {
      callers_context_.restore();
      if (callers_.repeat_launch) return callers_.repeat_launch(calls);
      for (int64_t i = 0; i < calls; ++i) callers_.launch();
    };
    if (!callers_.prepare) return;
    work().prepare = [prepare = as_caller(callers_.prepare)] {
      prepare();
      wait_for_every_device();
      return true;
    };
  }
  CallbackTiming(const CallbackTiming&) = delete;
  CallbackTiming& operator=(const CallbackTiming&) = delete;
  ~CallbackTiming() { work() = std::move(callers_); }

  const Gpu& gpu() const { return gpu_; }
  Candidate& candidate() { return candidate_; }
  bool is_on_stream() const { return !traits_.leaves_stream && traits_.devices.size() <= 1; }
  // Work that another thread launches is mostly XLA's, whose autotuner chooses anew in each process.
  measure::Subject subject() const {
    using enum measure::Subject;
    return is_on_stream() ? kKernel : callers_.finish ? kGpuModule : kOtherStreams;
  }

  void take_wall_time() {
    candidate_.wall_ns = wall_time(work(), wait_for_every_device, {15, 3 * kMillisecond}).median_ns;
  }

  void adapt_to_traits() {
    gpu_.make_current();
    traits_ = learn_traits();
    if (!traits_.devices.empty() && !traits_.devices.contains(device::current_device())) {
      gpu_ = require_gpu(device::gpu_in_use(*traits_.devices.begin()));
      traits_.leaves_stream = true;
    }
    work().waits_for_device = traits_.synchronises;
    if (traits_.devices.size() <= 1) return;
    work().finish = [finish = work().finish] {
      if (finish) finish();
      wait_for_every_device();
    };
  }

  // Once it has been timed.
  void add_caveats() { is_on_stream() ? add_caveats_on_stream() : add_caveats_off_stream(); }

 private:
  Work& work() { return candidate_.work; }

  // The callback finds the context that it is used to, whichever our own kernels need.
  template <typename Result>
  std::function<void()> as_caller(const std::function<Result()>& callback) {
    if (!callback) return {};
    return [this, &callback] {
      callers_context_.restore();
      callback();
      gpu_.make_current();
    };
  }

  Traits learn_traits() {
    device::ActivityRecorder* const recorder = session_.recorder(gpu_);
    if (const std::optional<Error>& reason = session_.why_no_recorder(); reason && callers_.finish) {
      throw Error(wg::format("only CUPTI can time work on streams out of reach, such as JAX's, and {}", reason->what()),
                  reason->remedy());
    }
    // CUPTI has work of its own at a kernel's first launch, which must not be taken for the function's waiting.
    if (recorder != nullptr) execute_once(work(), wait_for_every_device);
    return probe_callback(gpu_, recorder, work());
  }

  void add_caveats_on_stream() {
    const bool recorded = !session_.why_no_recorder();
    Trust& trust = *candidate_.row.trust;
    if (traits_.synchronises) {
      trust.add({CauseKind::kSynchronises, recorded ? Verdict::kTrusted : Verdict::kDoubtful,
                 "the function waits for the GPU, or takes long to queue its work, so it ran ungated",
                 recorded ? "The time is the GPU's alone; the wall time has the waits too."
                          : "With events the time holds the host's delays too."});
    }
    if (!recorded) {
      // A pair of events with nothing between them reads less.
      constexpr double kShortestKernelNs = 2000;
      const bool empty = candidate_.row.time->median_ns < kShortestKernelNs;
      trust.add({CauseKind::kUnseenStreams, empty ? Verdict::kUntrusted : Verdict::kDoubtful,
                 wg::format("events see only the work that the timed stream waits for{}",
                            empty ? ", and there seems to be none" : ""),
                 "Measure where CUPTI is installed and free, to see every stream."});
    }
  }

  void add_caveats_off_stream() {
    Benchmark& row = candidate_.row;
    if (traits_.devices.size() > 1) {
      row.notes.emplace(row.notes.begin(),
                        "the time is that of the slowest of several GPUs; only one was flushed and watched");
    } else if (!callers_.finish) {
      row.notes.emplace(row.notes.begin(),
                        "the work is not all on the timed stream, so it ran without the gate and probes");
    }
    if (!callers_.finish && has_overlapping_kernels(row, *candidate_.wall_ns)) {
      row.trust->add({CauseKind::kUngatedOverlap, Verdict::kDoubtful,
                      "how far the streams overlap depends on the host's launches, which recording slows",
                      "Make them wait for the timed stream, and it for them, so that the gate holds them all."});
    }
  }

  Session& session_;
  Candidate& candidate_;
  Work callers_;
  device::SavedContext callers_context_;
  Gpu gpu_;
  Traits traits_;
};

// Makes the first call of each.
class CallbackTimings {
 public:
  CallbackTimings(Session& session, void* stream, std::span<Candidate> candidates) {
    for (Candidate& candidate : candidates) {
      // It compiles, loads and allocates, none of which could happen behind the gate.
      Work first = candidate.work;
      first.launch = [&] {
        candidate.first_execution_ns =
            std::max(candidate.first_execution_ns, time_first_call(candidate.work.launch, stream));
      };
      execute_once(first, wait_for_every_device);
      if (!callers_context_) callers_context_.emplace();
      candidate.launcher = measure::Launcher::kUsers;
      all_.emplace_back(session, stream, candidate);
      callers_context_->restore();
    }
    all_.front().gpu().make_current();
  }

  std::list<CallbackTiming>& all() { return all_; }

 private:
  std::optional<device::SavedContext> callers_context_;
  std::list<CallbackTiming> all_;
};

void time_in_turns(Session& session, std::span<CallbackTiming* const> alike) {
  std::vector<Candidate> candidates;
  for (CallbackTiming* one : alike) candidates.push_back(one->candidate());
  const CallbackTiming& first = *alike.front();
  first.gpu().make_current();
  if (first.is_on_stream()) {
    session.time_on_stream(first.gpu(), candidates);
  } else {
    session.time_off_stream(first.gpu(), candidates, first.subject());
  }
  for (size_t i = 0; i < alike.size(); ++i) {
    alike[i]->candidate().row = std::move(candidates[i].row);
    alike[i]->add_caveats();
  }
}

}  // namespace

double time_first_call(const std::function<void()>& launch, void* stream) {
  wait_for_every_device();
  launch();
  const int64_t returned_ns = now_ns();
  // The last moment at which it was seen busy, which a delay of this thread cannot move.
  int64_t busy_at_ns = returned_ns;
  for (int64_t asked_ns = returned_ns; device::cuda::driver().query_stream.status(stream) == device::cuda::kNotReady;
       asked_ns = now_ns())
    busy_at_ns = asked_ns;
  return static_cast<double>(busy_at_ns - returned_ns);
}

void time_callbacks(Session& session, void* stream, std::span<Candidate> candidates) {
  CallbackTimings timings(session, stream, candidates);
  for (CallbackTiming& one : timings.all()) one.take_wall_time();
  std::map<std::pair<measure::Subject, std::string>, std::vector<CallbackTiming*>> groups;
  for (CallbackTiming& one : timings.all()) {
    one.adapt_to_traits();
    groups[{one.subject(), one.gpu().card().uuid}].push_back(&one);
  }
  for (const auto& [traits, alike] : groups) {
    const size_t together = session.interleaves() ? alike.size() : 1;
    for (size_t first = 0; first < alike.size(); first += together)
      time_in_turns(session, std::span(alike).subspan(first, together));
  }
  for (CallbackTiming& one : timings.all()) session.explain(one.gpu(), one.candidate());
}

size_t race_callbacks(Session& session, void* stream, std::span<Candidate> candidates, std::optional<Metric> metric) {
  for (Candidate& candidate : candidates) {
    execute_once(candidate.work, {});
    candidate.launcher = measure::Launcher::kUsers;
  }
  const device::SavedContext callers_context;
  wait_for_every_device();
  return session.race_on_stream(require_gpu(device::gpu_of_stream(stream)), candidates, metric);
}

}  // namespace wg::timing
