#include "base/clock.hpp"
#include "capi/timing.hpp"
#include "measure/engine.hpp"

namespace wg::capi {
namespace {

class HostRig : public measure::Rig {
 public:
  explicit HostRig(const Callbacks& callbacks) : callbacks_(callbacks) {}

  size_t candidates() const override { return 1; }
  measure::TimerFacts timer() const override {
    // What it takes to call a Python function that does nothing.
    constexpr double kCallNs = 500;
    return {.timer = Timer::kWall, .overhead_ns = kCallNs};
  }
  int64_t now_ns() override { return wg::now_ns(); }
  void rest(int64_t duration_ns) override { sleep_ns(duration_ns); }

  measure::Sample take(size_t /*candidate*/, int64_t /*executions*/, bool /*gated*/) override {
    if (callbacks_.prepare) callbacks_.prepare();
    const int64_t start_ns = now_ns();
    callbacks_.launch();
    if (callbacks_.finish) callbacks_.finish();
    const auto time = static_cast<double>(now_ns() - start_ns);
    return {.ns = time, .span_ns = time, .load_ns = time, .wall_ns = time};
  }

 private:
  const Callbacks& callbacks_;
};

}  // namespace

void time_on_cpu(const Request& request, Timed& timed) {
  HostRig rig(request.callbacks);
  const measure::Plan plan =
      measure::make_plan(measure::Subject::kCpuModule, request.mode, request.cache, request.limits);
  timed.row.device = DeviceKind::kCpu;
  std::move(measure::measure(rig, plan).front()).store_in(timed.row);
}

}  // namespace wg::capi
