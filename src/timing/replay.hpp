#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "device/cupti/activity_recorder.hpp"
#include "device/cupti/counters.hpp"
#include "device/cupti/pc_sampler.hpp"
#include "timing/instruments.hpp"
#include "timing/work.hpp"

namespace wg::timing {

struct SeenLaunch {
  measure::Activity record;
  // Among the launches of its kernel that the host made, from 0. Nothing inside a CUDA graph.
  std::optional<int64_t> turn;
  std::optional<std::vector<uint32_t>> parameters;
  std::shared_ptr<const std::string> cubin;
};

// Runs timed work again, each time with its inputs restored and the cache as it was for the timing, to look at it in
// ways that would have spoilt a time.
class Replay {
 public:
  Replay(const device::Gpu& gpu, device::ActivityRecorder& recorder, const Work& work, bool is_cold);

  // The kernels of one execution, in order. Those with these demangled names come with their code and parameters.
  std::vector<SeenLaunch> watch(const std::set<std::string>& names);
  // Whether that execution was one kernel and nothing else.
  bool is_one_kernel() const { return is_one_kernel_; }

  // These two throw Error where the card refuses. An execution takes `whole_ns`, of which the kernel that is to be seen
  // least takes `shortest_ns`.
  device::PcSamples sample(double whole_ns, double shortest_ns);
  // For each launch; empty for one that cannot be singled out.
  std::vector<std::map<std::string, double>> count(const device::CounterPlan& plan,
                                                   std::span<const SeenLaunch* const> launches);

 private:
  void get_ready();
  void execute();

  const device::Gpu& gpu_;
  device::ActivityRecorder& recorder_;
  const Work& work_;
  bool is_cold_;
  bool is_one_kernel_ = false;
  Instruments instruments_;
};

// What the work itself threw, which is no fault of a profiler's.
struct WorkFailed {
  std::exception_ptr cause;
};

}  // namespace wg::timing
