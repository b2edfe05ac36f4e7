// Lets peers.py put PyTorch's own launches under warpgauge's engine, in the same process as the other timers.
#include "base/terminal.hpp"
#include "device/gpu_rig.hpp"
#include "measure/engine.hpp"

// The median of a cold burst in ns, or 0 after printing an error. `before` runs last thing before the warm-up.
extern "C" [[gnu::visibility("default")]] double time_launch(void (*launch)(void* stream), void (*before)()) {
  using namespace wg;
  try {
    const device::Gpu gpu;
    device::ActivityRecorder recorder;
    const measure::Plan plan = measure::make_plan(measure::Subject::kKernel, Mode::kBurst, Cache::kCold, {});
    device::StreamRig rig(gpu, &recorder, "", plan, {{[&] { launch(gpu.stream()); }}});
    launch(gpu.stream());
    gpu.synchronize();
    before();
    return measure::measure(rig, plan).front().time.median_ns;
  } catch (const Error& error) {
    print_error(error.describe());
    return 0;
  }
}
