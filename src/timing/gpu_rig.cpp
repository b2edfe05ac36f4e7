#include "timing/gpu_rig.hpp"

#include <sys/prctl.h>

#include <algorithm>

#include "base/clock.hpp"

namespace wg::timing {
namespace {

using measure::CacheTrial;
using measure::Sample;

}  // namespace

GpuRig::GpuRig(const device::Gpu& gpu, device::ActivityRecorder* recorder, const measure::Plan& plan)
    : gpu_(gpu),
      recorder_(recorder),
      instruments_(gpu),
      cold_(plan.cache == Cache::kCold),
      step_ns_(plan.step_ns),
      monitor_(gpu.card().uuid),
      sustained_(plan.mode == Mode::kSustained) {
  if (plan.measures_write_back) instruments_.dirty_l2();
  if (cold_) instruments_.flush_l2();
  gpu_.synchronize();
  discard_records();
  phase_.emplace("warpgauge: warm-up");
  // Linux would let each short rest run 50 us over.
  usual_timer_slack_ns_ = prctl(PR_GET_TIMERSLACK);
  prctl(PR_SET_TIMERSLACK, 1UL);
}

// The thread may not be ours.
GpuRig::~GpuRig() {
  if (usual_timer_slack_ns_ > 0) prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(usual_timer_slack_ns_));
}

int64_t GpuRig::now_ns() { return wg::now_ns(); }
void GpuRig::rest(int64_t duration_ns) { sleep_ns(duration_ns); }
void GpuRig::timing_begins() { phase_.emplace("warpgauge: timed"); }

measure::Health GpuRig::health() { return latest_health_ ? *latest_health_ : monitor_.health(sustained_); }

void GpuRig::while_busy() {
  if (!sustained_) return;
  latest_health_ = monitor_.health(true);
  latest_health_->at_ns = now_ns();
}

measure::Contention GpuRig::check_contention() {
  const double stolen_share = instruments_.stolen_share();
  measure::Contention contention = monitor_.other_processes();
  contention.stolen_share = stolen_share;
  discard_records();
  return contention;
}

double GpuRig::unloaded_clock_mhz() {
  gpu_.make_current();
  return instruments_.unloaded_clock_mhz();
}

void GpuRig::queue_flush() {
  const bool by_events = trial_ != CacheTrial::kNone && recorder_ == nullptr;
  if (by_events) flush_events_.at(flush_events_used_++).record(gpu_.stream());
  instruments_.flush_l2();
  if (by_events) flush_events_.at(flush_events_used_++).record(gpu_.stream());
}

void GpuRig::queue_cold_start() {
  flush_events_used_ = 0;
  queue_flush();
  if (trial_ != CacheTrial::kDirtyStart) return;
  instruments_.dirty_l2();
  queue_flush();
  instruments_.dirty_l2();
}

void GpuRig::queue_cold_end() {
  if (trial_ != CacheTrial::kNone) queue_flush();
}

std::vector<double> GpuRig::flushes_by_events() const {
  std::vector<double> times;
  for (size_t i = 0; i < flush_events_used_; i += 2) times.push_back(flush_events_[i + 1].ns_since(flush_events_[i]));
  return times;
}

void GpuRig::discard_records() {
  if (recorder_ == nullptr) return;
  for (const measure::Activity& record : recorder_->take().records) {
    if (Instruments::owns(record.name)) ++instrument_launches_[record.name];
  }
}

Sample GpuRig::recorded_sample(int64_t executions) {
  measure::Activities seen = recorder_->take();
  std::ranges::stable_sort(seen.records, {}, &measure::Activity::start_ns);
  std::vector<measure::Activity> work;
  int64_t flush_ns = 0;
  std::vector<double> flushes_ns;
  for (const measure::Activity& record : seen.records) {
    if (!Instruments::owns(record.name)) {
      work.push_back(record);
      continue;
    }
    ++instrument_launches_[record.name];
    if (record.name.ends_with("_l2")) flush_ns += record.end_ns - record.start_ns;
    if (trial_ != CacheTrial::kNone && record.name.ends_with("flush_l2"))
      flushes_ns.push_back(static_cast<double>(record.end_ns - record.start_ns));
  }
  if (work.empty() && seen.lost == 0) {
    throw Error("CUPTI recorded no kernel, copy or set for an execution, so there is no device time",
                "Check that the work computes something on the GPU; 'warpgauge doctor' checks CUPTI.");
  }
  Sample sample = measure::sample_from(work, executions);
  sample.load_ns = sample.ns + static_cast<double>(flush_ns) / static_cast<double>(executions);
  const size_t flushes = trial_ == CacheTrial::kNone ? 0 : trial_ == CacheTrial::kCleanStart ? 2 : 3;
  sample.flushes_ns = std::move(flushes_ns);
  if (seen.lost > 0 || sample.flushes_ns.size() != flushes) sample.fault = measure::Fault::kLostRecords;
  return sample;
}

StreamRig::StreamRig(const device::Gpu& gpu, device::ActivityRecorder* recorder, std::string why_no_recorder,
                     const measure::Plan& plan, std::vector<Work> candidates, std::function<void()> between_samples)
    : GpuRig(gpu, recorder, plan),
      why_no_recorder_(std::move(why_no_recorder)),
      candidates_(std::move(candidates)),
      between_samples_(std::move(between_samples)) {}

measure::TimerFacts StreamRig::timer() const {
  if (recorder_ != nullptr) return {.timer = Timer::kCupti, .step_ns = step_ns_, .can_gate = true};
  return {Timer::kEvents, step_ns_, measure::kEventOverheadNs, why_no_recorder_, true};
}

bool StreamRig::set_recording(bool on) {
  device::ActivityRecorder* const recorder = on ? paused_recorder_ : recorder_;
  if (recorder == nullptr) return false;
  discard_records();
  recorder->cupti().set_recording(on);
  std::swap(recorder_, paused_recorder_);
  return true;
}

void StreamRig::start_recording(device::ActivityRecorder& recorder) {
  recorder_ = &recorder;
  discard_records();
}

void StreamRig::queue(const Work& work, int64_t executions) {
  for (int64_t i = 0; i < executions; ++i) {
    if (cold_) queue_cold_start();
    if (i == 0) instruments_.probe_before();
    if (recorder_ == nullptr) events_[2 * i].record(gpu_.stream());
    work.launch();
    if (recorder_ == nullptr) events_[2 * i + 1].record(gpu_.stream());
  }
  instruments_.probe_after();
  queue_cold_end();
}

Sample StreamRig::take(size_t candidate, int64_t executions, bool gated) {
  current_ = candidate;
  if (between_samples_) between_samples_();
  const Work& work = candidates_[candidate];
  if (work.prepare) {
    work.prepare();
    gpu_.synchronize();
    discard_records();
    executions = 1;
  }
  if (cold_) instruments_.release_persisting_lines();
  if (recorder_ == nullptr) events_.resize(std::max<size_t>(events_.size(), 2 * executions));
  const int64_t began_ns = now_ns();
  {
    std::optional<Instruments::Gate> gate;
    if (gated) gate.emplace(instruments_);
    queue(work, executions);
  }
  while_busy();
  gpu_.synchronize();
  const auto wall_ns = static_cast<double>(now_ns() - began_ns);

  Sample sample = recorder_ != nullptr ? recorded_sample(executions) : sample_from_events(executions);
  sample.wall_ns = wall_ns / static_cast<double>(executions);
  sample.clock_mhz = instruments_.probed_clock_mhz();
  sample.held_ns = instruments_.probed_ns() / static_cast<double>(executions);
  if (gated && instruments_.gate_timed_out()) sample.fault = measure::Fault::kGateTimeout;
  return sample;
}

Sample StreamRig::sample_from_events(int64_t executions) const {
  double total_ns = 0;
  for (int64_t i = 0; i < executions; ++i) total_ns += events_[2 * i + 1].ns_since(events_[2 * i]);
  const auto count = static_cast<double>(executions);
  const double span_ns = events_[2 * executions - 1].ns_since(events_[0]) / count;
  return {.ns = total_ns / count,
          .span_ns = span_ns,
          .load_ns = span_ns,
          .flushes_ns = flushes_by_events(),
          .executions = executions};
}

ForeignRig::ForeignRig(const device::Gpu& gpu, device::ActivityRecorder& recorder, const measure::Plan& plan,
                       std::vector<Work> candidates)
    : GpuRig(gpu, &recorder, plan), candidates_(std::move(candidates)) {}

measure::TimerFacts ForeignRig::timer() const { return {.timer = Timer::kCupti, .step_ns = step_ns_}; }

Sample ForeignRig::take(size_t candidate, int64_t executions, bool /*gated*/) {
  const Work& work = candidates_[candidate];
  // Whatever must happen between two executions has to be kept apart from them, so such work runs one at a time.
  if ((work.prepare && work.prepare()) || cold_) {
    gpu_.wait_until_idle();
    discard_records();
    if (cold_) instruments_.release_persisting_lines();
    if (cold_) queue_cold_start();
    gpu_.synchronize();
    executions = 1;
  }
  const int64_t began_ns = now_ns();
  for (int64_t i = 0; i < executions; ++i) work.launch();
  while_busy();
  if (work.finish) work.finish();
  const auto wall_ns = static_cast<double>(now_ns() - began_ns);
  gpu_.wait_until_idle();
  queue_cold_end();
  gpu_.synchronize();
  Sample sample = recorded_sample(executions);
  sample.wall_ns = wall_ns / static_cast<double>(executions);
  return sample;
}

}  // namespace wg::timing
