#include "card.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <utility>
#include <vector>

#include "cupti.hpp"
#include "parameters.hpp"
#include "units.hpp"

namespace fake {
namespace {

struct Stream {
  std::vector<Work> held;
  uint64_t busy_until_ns = 0;
};

struct Device {
  bool started = false;
  bool faulted = false;
  bool hung = false;
  std::map<uint32_t, Stream> streams;
  uint64_t counted_until_ns = 0;
  double cycles = 0;
  L2 l2;
};

auto& devices = *new std::array<Device, kUnitCount>;
thread_local int current = -1;

double mhz_at(uint64_t time_ns) {
  static const uint64_t kFirstNs = time_ns;
  return parameters().clock.mhz(static_cast<double>(std::max(time_ns, kFirstNs) - kFirstNs));
}

void play(const Work& work, Stream& stream) {
  const uint64_t start_ns = std::max(work.queued_ns, stream.busy_until_ns + work.gap_ns);
  const Duration duration = work.body(start_ns);
  stream.busy_until_ns =
      start_ns + duration.ns + std::llround(1e3 * static_cast<double>(duration.cycles) / mhz_at(start_ns));
  if (work.done) work.done({read_timer(start_ns), read_timer(stream.busy_until_ns)});
}

void charge_host_for_a_launch() {
  static auto* const kPass = reinterpret_cast<void (*)(int64_t)>(dlsym(RTLD_DEFAULT, "pass_virtual_time"));
  if (kPass != nullptr) kPass(parameters().launch_ns + (is_attached() ? parameters().cupti_launch_ns : 0));
}

}  // namespace

const Function& function_like(const Function& description) {
  static auto& known = *new std::map<std::pair<std::string, int>, Function>;
  return known.try_emplace({description.name, description.local_bytes}, description).first->second;
}

void submit(Work work) {
  if (current < 0) use_device(0);
  charge_host_for_a_launch();
  if (work.queued_ns == 0) work.queued_ns = now_ns();
  Stream& stream = devices[current].streams[work.stream];
  if (stream.held.empty() && !work.holds_stream) return play(work, stream);
  stream.held.push_back(std::move(work));
}

void run_kernel(const Launch& launch, Work work) {
  work.body = [launch, body = std::move(work.body)](uint64_t start_ns) {
    devices[current].faulted |= matches(launch.function->name, parameters().faults);
    devices[current].hung |= matches(launch.function->name, parameters().hangs);
    Duration duration = body(start_ns);
    const uint64_t rounds = uint64_t{launch.grid[0]} * launch.grid[1] * launch.grid[2] / parameters().multiprocessors;
    if (!matches(launch.function->name, "warpgauge_")) {
      if (l2().has_persisting_lines) duration = {duration.ns / 2, duration.cycles / 2};
      if (l2().is_dirty) duration.ns += std::min<uint64_t>(parameters().write_back_ns, parameters().unhidden_ns);
      l2() = {.is_dirty = true, .has_persisting_lines = parameters().persisting_bytes > 0};
    }
    if (records_kernels()) duration.ns += rounds * parameters().cupti_block_ns;
    return duration;
  };
  work.done = [launch, stream = work.stream, done = std::move(work.done)](const Span& span) {
    record_kernel(launch, stream, span);
    if (done) done(span);
  };
  work.gap_ns = parameters().gap_ns;
  submit(std::move(work));
}

void launch_kernel(Launch launch, Work work, bool extended) {
  launch.correlation = report_launch(launch, extended);
  run_kernel(launch, std::move(work));
}

uint64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

uint64_t read_timer(uint64_t time_ns) { return time_ns - time_ns % static_cast<uint64_t>(parameters().clock.step_ns); }

uint64_t cycles_at(uint64_t time_ns) {
  Device& device = devices[current];
  const uint64_t from_ns = std::exchange(device.counted_until_ns, time_ns);
  if (from_ns != 0 && time_ns > from_ns)
    device.cycles += static_cast<double>(time_ns - from_ns) * mhz_at(from_ns + (time_ns - from_ns) / 2) / 1e3;
  return std::llround(device.cycles);
}

L2& l2() { return devices.at(current).l2; }

bool is_busy(uint32_t stream) {
  charge_host_for_a_launch();
  return now_ns() < devices.at(current).streams[stream].busy_until_ns;
}

int current_device() { return current; }
void use_device(int ordinal) {
  current = ordinal;
  if (ordinal >= 0) start_device(ordinal);
}
void start_device(int ordinal) { devices.at(ordinal).started = true; }
bool is_started(int ordinal) { return devices.at(ordinal).started; }

bool synchronize() {
  Device& device = devices.at(current);
  uint64_t idle_at_ns = 0;
  for (auto& [number, stream] : device.streams) {
    for (const Work& work : std::exchange(stream.held, {})) play(work, stream);
    idle_at_ns = std::max(idle_at_ns, stream.busy_until_ns);
  }
  while (device.hung) pause();
  for (uint64_t time_ns = now_ns(); time_ns < idle_at_ns; time_ns = now_ns()) {
    const timespec left{0, static_cast<long>(std::min<uint64_t>(idle_at_ns - time_ns, 999'999'999))};
    nanosleep(&left, nullptr);
  }
  return !device.faulted;
}

}  // namespace fake
