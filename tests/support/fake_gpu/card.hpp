#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

// The cards behind the fake libraries, for one thread at a time. Streams keep their order, and work is played out as
// soon as it is queued, unless a gate holds its stream.
namespace fake {

constexpr uint32_t kDefaultStream = 7;

struct Function {
  std::string name;
  int registers = 32;
  int shared_bytes = 0;
  int local_bytes = 0;
  // Of the module that it was last taken from.
  mutable std::string cubin;
};

// The same name with other local memory is another function. It lives for ever, as CUPTI's names do.
const Function& function_like(const Function& description);

struct Span {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
};

// Work takes the sum of the two, and only the cycles follow the clock.
struct Duration {
  uint64_t ns = 0;
  uint64_t cycles = 0;
};

struct Work {
  uint32_t stream = kDefaultStream;
  // Does what the work does, given the time at which it starts.
  std::function<Duration(uint64_t start_ns)> body;
  // Told of the times as the timer reads them.
  std::function<void(const Span&)> done;
  // A gate: it and all behind it wait until the host does.
  bool holds_stream = false;
  // 0 for the present.
  uint64_t queued_ns = 0;
  // After the work before it on the stream.
  uint64_t gap_ns = 0;
};

// On the current device, which is the first if there is none.
void submit(Work work);

struct Launch {
  const Function* function;
  std::array<unsigned, 3> grid = {4, 1, 1};
  std::array<unsigned, 3> block = {64, 1, 1};
  unsigned shared_bytes = 0;
  uint32_t correlation = 0;
  uint64_t graph_node = 0;
  // Only while the call lasts.
  void** arguments = nullptr;
};

// Submits it as a kernel, which CUPTI records and the parameters may spoil.
void run_kernel(const Launch& launch, Work work);
// The same, after telling CUPTI's subscriber of a call of cuLaunchKernel, or else of cuLaunchKernelEx.
void launch_kernel(Launch launch, Work work, bool extended = false);

inline Work lasting(Duration duration, uint32_t stream = kDefaultStream) {
  return {stream, [duration](uint64_t) { return duration; }};
}

inline uint32_t stream_number(const void* handle) {
  return handle != nullptr ? static_cast<uint32_t>(reinterpret_cast<uintptr_t>(handle)) : kDefaultStream;
}

// Since 1970.
uint64_t now_ns();
uint64_t read_timer(uint64_t time_ns);
// The current device's counter. Times must not go back.
uint64_t cycles_at(uint64_t time_ns);

// What the current device's kernels have left in its cache.
struct L2 {
  bool is_dirty = false;
  bool has_persisting_lines = false;
};
L2& l2();

// -1 for none.
int current_device();
void use_device(int ordinal);
void start_device(int ordinal);
bool is_started(int ordinal);
// Whether a stream of the current device has work left. Asking takes the host a moment.
bool is_busy(uint32_t stream);
// For the current device. False once a kernel has touched an illegal address.
bool synchronize();

}  // namespace fake
