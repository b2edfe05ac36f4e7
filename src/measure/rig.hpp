#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "measure/health.hpp"
#include "model/measurement.hpp"

namespace wg::measure {

struct LaunchShape {
  std::array<int32_t, 3> grid{};
  std::array<int32_t, 3> block{};
  int registers = 0;
  int shared_bytes = 0;
};

// One name's launches in a whole sample. Copies and sets have no shape.
struct KernelUse {
  std::string_view name;
  std::optional<LaunchShape> shape;
  int64_t launches = 0;
  int64_t total_ns = 0;
};

// Why a sample says nothing about the work.
enum class Fault { kNone, kGateTimeout, kLostRecords };

// Times are per execution.
struct Sample {
  double ns = 0;
  double span_ns = 0;
  // Of all that loaded the device, such as the cache flush; the rest that follows is in proportion.
  double load_ns = 0;
  // The host's wait, from the first launch to the end.
  double wall_ns = 0;
  // 0 where it is not known.
  double clock_mhz = 0;
  // How long the stream was taken up, by the GPU's own timer; 0 where it is not known.
  double held_ns = 0;
  // In a trial of the cache, each flush's time: on a clean cache; on a wholly dirty one, if the work started from that;
  // and after the work.
  std::vector<double> flushes_ns;
  // The host's calls that started its kernels, copies and sets, in all executions; 0 where it is not known.
  int64_t host_launches = 0;
  int64_t executions = 1;
  Fault fault = Fault::kNone;
  std::vector<DeviceTime> devices;
  std::vector<KernelUse> kernels;
};

// Other processes on the card.
struct Contention {
  // Of a short watch, the share that the GPU spent on them.
  double stolen_share = 0;
  int other_processes = 0;
  // Other clients of MPS. They run beside us and not in turns, so the watch misses them.
  int mps_neighbours = 0;
};

// What a pair of events reads beyond CUPTI's duration for the same kernel.
constexpr double kEventOverheadNs = 3000;

// What a rig's figures are worth.
struct TimerFacts {
  Timer timer = Timer::kWall;
  double step_ns = 1;
  // What it adds to every sample.
  double overhead_ns = 0;
  // Why it is not the best timer for the device.
  std::string fallback_reason;
  // Whether the work can be put behind a gate.
  bool can_gate = false;
};

// What a cold execution finds in L2. In a trial, the flushes are timed and one more follows the work.
enum class CacheTrial { kNone, kCleanStart, kDirtyStart };

// A device with some candidates to time, and its clock. The engine knows nothing else of either, so tests drive it
// with a simulated card.
class Rig {
 public:
  virtual ~Rig() = default;

  virtual size_t candidates() const = 0;
  virtual TimerFacts timer() const = 0;
  // Such a candidate cannot be put behind the gate.
  virtual bool waits_for_device(size_t /*candidate*/) const { return false; }
  // Runs a candidate this many times back to back, and waits.
  virtual Sample take(size_t candidate, int64_t executions, bool gated) = 0;

  // Changes from CUPTI to events, or back. False if it has only one timer.
  virtual bool set_recording(bool /*on*/) { return false; }
  virtual void set_cache_trial(CacheTrial /*trial*/) {}

  virtual int64_t now_ns() = 0;
  virtual void rest(int64_t duration_ns) = 0;
  virtual Health health() { return {}; }
  // Of an SM with nothing else to do; 0 where it is not known.
  virtual double unloaded_clock_mhz() { return 0; }
  virtual Contention check_contention() { return {}; }
  // The last warm-up sample is known only afterwards; this marks the first moment at which timing can have begun.
  virtual void timing_begins() {}
};

}  // namespace wg::measure
