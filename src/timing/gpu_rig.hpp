#pragma once

#include <functional>
#include <map>
#include <memory>

#include "device/cuda/nvml.hpp"
#include "device/cuda/nvtx.hpp"
#include "device/cupti/activity_recorder.hpp"
#include "measure/plan.hpp"
#include "measure/rig.hpp"
#include "timing/instruments.hpp"
#include "timing/work.hpp"

namespace wg::timing {

// What every rig on a real GPU shares: the clock, the sensors, the instruments, and NVTX ranges for the two phases.
class GpuRig : public measure::Rig {
 public:
  GpuRig(const GpuRig&) = delete;
  GpuRig& operator=(const GpuRig&) = delete;
  ~GpuRig() override;

  int64_t now_ns() override;
  void rest(int64_t duration_ns) override;
  measure::Health health() override;
  measure::Contention check_contention() override;
  double unloaded_clock_mhz() override;
  void set_cache_trial(measure::CacheTrial trial) override { trial_ = trial; }
  void timing_begins() override;

  // How often each of our own kernels ran, where CUPTI saw them.
  const std::map<std::string_view, int64_t>& instrument_launches() const { return instrument_launches_; }

 protected:
  // `recorder` may be null.
  GpuRig(const device::Gpu& gpu, device::ActivityRecorder* recorder, const measure::Plan& plan);

  // Call while work is queued. A sustained run reads its sensors then, since a pause to read them would rest the card.
  void while_busy();
  // The sample that the work's records since the last call make; the instruments' records only add to its load.
  // Throws Error if there are none.
  measure::Sample recorded_sample(int64_t executions);
  void discard_records();

  // What goes before a cold execution, and after it.
  void queue_cold_start();
  void queue_cold_end();
  // Of a trial without a recorder, once the stream is idle.
  std::vector<double> flushes_by_events() const;

  const device::Gpu& gpu_;
  device::ActivityRecorder* recorder_;
  Instruments instruments_;
  bool cold_;
  double step_ns_;

 private:
  void queue_flush();

  device::GpuMonitor monitor_;
  bool sustained_;
  int usual_timer_slack_ns_ = 0;
  measure::CacheTrial trial_ = measure::CacheTrial::kNone;
  // A pair for each flush of a trial.
  std::array<device::Event, 6> flush_events_;
  size_t flush_events_used_ = 0;
  std::optional<measure::Health> latest_health_;
  std::optional<device::NvtxRange> phase_;
  std::map<std::string_view, int64_t> instrument_launches_;
};

// Times work that we put on the Gpu's stream: behind a gate, between clock probes, by CUPTI or else by events.
class StreamRig : public GpuRig {
 public:
  // Without a recorder, `why_no_recorder` completes "timed with events because ...".
  StreamRig(const device::Gpu& gpu, device::ActivityRecorder* recorder, std::string why_no_recorder,
            const measure::Plan& plan, std::vector<Work> candidates, std::function<void()> between_samples);

  size_t candidates() const override { return candidates_.size(); }
  measure::TimerFacts timer() const override;
  bool waits_for_device(size_t candidate) const override { return candidates_[candidate].waits_for_device; }
  measure::Sample take(size_t candidate, int64_t executions, bool gated) override;
  bool set_recording(bool on) override;

  // For a rig that was made without one.
  void start_recording(device::ActivityRecorder& recorder);

  // The candidate that ran last, which is the one to blame for an error.
  size_t current() const { return current_; }

 private:
  void queue(const Work& work, int64_t executions);
  measure::Sample sample_from_events(int64_t executions) const;

  std::string why_no_recorder_;
  device::ActivityRecorder* paused_recorder_ = nullptr;
  std::vector<Work> candidates_;
  std::function<void()> between_samples_;
  // A pair for each execution.
  std::vector<device::Event> events_;
  size_t current_ = 0;
};

// Times work whose stream is out of reach, such as XLA's: paced like any other, but from CUPTI's records alone.
class ForeignRig : public GpuRig {
 public:
  ForeignRig(const device::Gpu& gpu, device::ActivityRecorder& recorder, const measure::Plan& plan,
             std::vector<Work> candidates);

  size_t candidates() const override { return candidates_.size(); }
  measure::TimerFacts timer() const override;
  measure::Sample take(size_t candidate, int64_t executions, bool gated) override;

 private:
  std::vector<Work> candidates_;
};

}  // namespace wg::timing
