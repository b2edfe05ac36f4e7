#include "timing/replay.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/demangle.hpp"
#include "base/units.hpp"
#include "device/cupti/launch_watch.hpp"

namespace wg::timing {
namespace {

// The profilers were only ever tried without the recorder beside them.
std::shared_ptr<void> pause_recording(device::ActivityRecorder& recorder) {
  recorder.take();
  recorder.cupti().set_recording(false);
  return {nullptr, [&recorder](void*) {
            try {
              recorder.cupti().set_recording(true);
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next timing finds no records, and says so.
            }
          }};
}

void run_callers(const auto& work) {
  try {
    work();
  } catch (...) {
    throw WorkFailed{std::current_exception()};
  }
}

}  // namespace

Replay::Replay(const device::Gpu& gpu, device::ActivityRecorder& recorder, const Work& work, bool is_cold)
    : gpu_(gpu), recorder_(recorder), work_(work), is_cold_(is_cold), instruments_(gpu) {}

void Replay::execute() {
  run_callers([&] {
    work_.launch();
    if (work_.finish) work_.finish();
    gpu_.wait_until_idle();
  });
}

void Replay::get_ready() {
  const auto prepare = [&] {
    if (work_.prepare) work_.prepare();
    gpu_.wait_until_idle();
  };
  run_callers(prepare);
  if (is_cold_) {
    instruments_.release_persisting_lines();
    instruments_.flush_l2();
    return gpu_.synchronize();
  }
  // A profiler's own buffers have passed through the cache.
  execute();
  run_callers(prepare);
}

std::vector<SeenLaunch> Replay::watch(const std::set<std::string>& names) {
  std::map<std::string, int64_t, std::less<>> turns;
  std::map<uint32_t, SeenLaunch> by_correlation;
  std::map<uint32_t, std::shared_ptr<const std::string>> cubins;
  SeenLaunch* wanted = nullptr;
  get_ready();
  recorder_.take();
  {
    const auto before = [&](const device::LaunchCall& call) {
      SeenLaunch& seen = by_correlation[call.correlation];
      seen.turn = turns[std::string(call.symbol)]++;
      wanted = names.contains(demangle(call.symbol)) ? &seen : nullptr;
      if (wanted != nullptr) seen.parameters = call.parameters();
    };
    const auto with_code = [&](uint32_t module, std::string_view cubin) {
      if (wanted == nullptr) return;
      if (!cubins.contains(module)) cubins[module] = std::make_shared<std::string>(cubin);
      wanted->cubin = cubins[module];
    };
    device::LaunchWatch watch(recorder_.cupti(),
                              {before, with_code, [&](const device::LaunchCall&) { wanted = nullptr; }});
    execute();
    watch.check();
  }
  std::vector<measure::Activity> records = recorder_.take().records;
  is_one_kernel_ = records.size() == 1;
  std::ranges::stable_sort(records, {}, &measure::Activity::start_ns);
  std::vector<SeenLaunch> launches;
  for (const measure::Activity& record : records) {
    if (record.shape) launches.emplace_back(by_correlation[record.correlation]).record = record;
  }
  return launches;
}

device::PcSamples Replay::sample(double whole_ns, double shortest_ns) {
  // At this period that much of a kernel gives thousands of samples, and much more would fill the card's buffer.
  constexpr uint32_t kPeriod = 11;
  constexpr double kEnoughNs = 200 * kMicrosecond;
  constexpr double kMostNs = 4 * kMillisecond;
  constexpr double kMostExecutions = 32;
  const double executions = std::clamp(std::min(kEnoughNs / shortest_ns, kMostNs / whole_ns), 1.0, kMostExecutions);
  const auto period = kPeriod + static_cast<uint32_t>(std::ceil(std::log2(std::max(1.0, whole_ns / kMostNs))));
  const auto paused = pause_recording(recorder_);
  return device::sample_pcs(recorder_.cupti(), gpu_.context(), period, [&] {
    for (int i = 0; i < executions; ++i) {
      get_ready();
      execute();
    }
  });
}

std::vector<std::map<std::string, double>> Replay::count(const device::CounterPlan& plan,
                                                         std::span<const SeenLaunch* const> launches) {
  const auto paused = pause_recording(recorder_);
  device::RangeProfiler profiler(recorder_.cupti(), gpu_.context(), plan, launches.size());
  std::map<std::string, int64_t, std::less<>> turns;
  bool is_open = false;
  const auto before = [&](const device::LaunchCall& call) {
    const int64_t turn = turns[std::string(call.symbol)]++;
    const auto found = std::ranges::find_if(
        launches, [&](const SeenLaunch* seen) { return seen->turn == turn && seen->record.name == call.symbol; });
    if (found == launches.end()) return;
    gpu_.synchronize();
    profiler.open_range(std::to_string(found - launches.begin()));
    is_open = true;
  };
  const auto after = [&](const device::LaunchCall&) {
    if (!std::exchange(is_open, false)) return;
    gpu_.synchronize();
    profiler.close_range();
  };
  for (size_t pass = 0, is_done = 0; is_done == 0; ++pass) {
    if (pass > plan.passes) throw Error("the profiler did not come to an end");
    profiler.begin_pass();
    get_ready();
    if (is_one_kernel_) {
      profiler.open_range("0");
      execute();
      profiler.close_range();
    } else {
      turns.clear();
      device::LaunchWatch watch(recorder_.cupti(), {.before = before, .after = after});
      execute();
      watch.check();
    }
    is_done = profiler.end_pass() ? 1 : 0;
  }
  std::map<std::string, std::map<std::string, double>> by_range = profiler.read();
  std::vector<std::map<std::string, double>> counters(launches.size());
  for (size_t i = 0; i < launches.size(); ++i) counters[i] = std::move(by_range[std::to_string(i)]);
  return counters;
}

}  // namespace wg::timing
