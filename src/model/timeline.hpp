#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/interner.hpp"
#include "base/pod_vector.hpp"
#include "model/host_activity.hpp"

// What every trace format is read into. A trace holds millions of activities but few distinct kernels, so an activity
// is three times and two numbers into shared tables.
namespace wg {

// kGraph is a CUDA graph traced whole: its time is known, its kernels are not.
enum class ActivityKind : uint32_t { kKernel, kMemcpy, kMemset, kGraph };

// What ran, and on which stream. -1, or zeros in a shape, mean that the trace does not say.
struct Operation {
  // Of a copy or set.
  int64_t bytes = -1;
  ActivityKind kind = ActivityKind::kKernel;
  // As the trace stores it.
  StringId name = 0;
  uint32_t stream = 0;
  // Where several processes share a device, their stream numbers repeat.
  uint32_t process = 0;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  int32_t registers = -1;
  int32_t shared_memory_bytes = -1;
  // The part of shared_memory_bytes that the launch asked for.
  int32_t dynamic_shared_memory_bytes = 0;
  // Stack and spills per thread, from the loaded function. Only our own recordings have it.
  int32_t local_memory_bytes = -1;
  // The file whose code made the launch, such as "libcublasLt.so.13". Only our own recordings have it.
  StringId launcher = 0;
  // Theoretical, in percent.
  int32_t occupancy = -1;

  uint64_t stream_key() const { return uint64_t{process} << 32 | stream; }
};

enum class Phase : uint32_t { kSteady, kAutotuning };

// Joins the names of nested ranges, outermost first.
constexpr std::string_view kRangeSeparator = " > ";

// Where in the program an activity came from.
struct Site {
  // The HLO instruction, or the framework's operator.
  StringId op = 0;
  // The HLO module.
  StringId module = 0;
  // The NVTX ranges or annotations that were open at the launch.
  StringId range = 0;
  // "GRAPH:NODE" for a node of a CUDA graph.
  StringId graph_node = 0;
  Phase phase = Phase::kSteady;
  // Which run of the range being timed it belongs to, from 1; see read_recording().
  uint32_t instance = 0;
  // The innermost op around the launch, and the one around that, in Timeline::op_calls.
  uint32_t call = 0;
  uint32_t outer_call = 0;
  // 1 for the first activity of each call of the op, so that calls can be counted.
  uint32_t opens_call = 0;
  // Into Timeline::stacks. An op of the backward pass has its forward op's.
  uint32_t stack = 0;
  // 1 more than the launching thread's index in Timeline::threads.
  uint32_t thread = 0;
};

constexpr int64_t kUnknownTime = INT64_MIN;

struct Activity {
  int64_t start_ns;
  int64_t duration_ns;
  uint32_t operation;
  uint32_t site;
  // When the host's call that launched it began.
  int64_t launch_ns = kUnknownTime;

  int64_t end_ns() const { return start_ns + duration_ns; }
  bool has_launch() const { return launch_ns != kUnknownTime; }
};

// One reading of NVML. 0 means that it could not be read.
struct ClockSample {
  int64_t time_ns = 0;
  uint32_t sm_clock_mhz = 0;
  uint32_t power_mw = 0;
  // NVML's mask of the reasons why the clock is held down.
  uint64_t throttle_reasons = 0;
};

// Zero or empty where the trace does not say.
struct DeviceProperties {
  std::string name;
  int64_t multiprocessors = 0;
  int64_t clock_khz = 0;
  int64_t memory_bytes = 0;
  int64_t memory_bytes_per_s = 0;
  int64_t compute_major = 0;
  int64_t compute_minor = 0;

  // 90 for compute capability 9.0, and 0 if the trace gives none that could be real.
  int architecture() const {
    const bool is_real = compute_major > 0 && compute_major < 100 && compute_minor >= 0 && compute_minor < 10;
    return is_real ? static_cast<int>(10 * compute_major + compute_minor) : 0;
  }
};

struct DeviceTimeline {
  int64_t id = 0;
  // Tells devices of one number apart in a trace merged from several files: "rank1", or a host's or file's name.
  std::string source;
  DeviceProperties properties;
  // Both in order of time.
  PodVector<Activity> activities;
  std::vector<ClockSample> clocks;

  // "0", or "rank1:0".
  std::string label() const;
};

// A named stretch of time on the host: an NVTX range, an annotation, or one execution of a run on the CPU.
struct HostRange {
  int64_t start_ns;
  int64_t duration_ns;
  StringId name;
  uint32_t process;
  // 0 for a range that belongs to the whole process.
  uint64_t thread;

  int64_t end_ns() const { return start_ns + duration_ns; }
};

// Of two that start together the longer comes first, as it encloses the other.
template <typename Interval>
void sort_by_start(PodVector<Interval>& items) {
  const auto earlier = [](const Interval& a, const Interval& b) {
    return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : a.duration_ns > b.duration_ns;
  };
  if (!std::is_sorted(items.begin(), items.end(), earlier)) std::sort(items.begin(), items.end(), earlier);
}

struct Timeline {
  // "xspace", "xla_json", "nsys", "kineto" or "recording".
  std::string format;
  std::vector<std::string> files;
  std::string host;
  // Of a distributed job.
  std::optional<int64_t> rank;
  std::optional<int64_t> world_size;
  // Whether the program captured a CUDA graph while it was traced. Only Kineto says.
  bool captures_graphs = false;
  // Whether the profiler recorded every Python call, which slows the host much.
  bool traced_python = false;
  // Nanoseconds since 1970 at time 0; 0 if the trace does not say, or its times already count from then.
  int64_t origin_epoch_ns = 0;

  Interner<std::string> strings;
  Interner<Operation> operations;
  Interner<Site> sites;
  Interner<OpCall> op_calls;
  Interner<Collective> collectives;
  Interner<StackFrame> stacks;
  // After finish(): those that did any work, in order of source and number.
  std::vector<DeviceTimeline> devices;
  PodVector<HostRange> ranges;
  std::vector<HostThread> threads;
  // Serialized HloProtos, as an XSpace embeds them.
  std::vector<std::string> hlo_modules;

  // True if the file has ranges that were not read.
  bool skipped_ranges = false;
  // Records that the recorder lost, or that could not be used.
  int64_t dropped_records = 0;
  // What is missing or doubtful, in whole sentences.
  std::vector<std::string> warnings;

  // Adds the device if it is new, which moves the others.
  DeviceTimeline& device(int64_t id, std::string_view source = {});
  // Its index in `threads`, to which it is added if it is new.
  uint32_t thread_index(uint32_t process, uint32_t id);
  const Operation& operation_of(const Activity& activity) const { return operations[activity.operation]; }
  const Site& site_of(const Activity& activity) const { return sites[activity.site]; }
  // The first activity's start, or else the first range's, or else 0.
  int64_t first_start_ns() const;
  // The earliest and latest time of anything: activity, range or clock sample.
  std::pair<int64_t, int64_t> extent() const;
  // Adds a warning unless it is there already.
  void warn(std::string warning);
  void sort_threads();
  // Sorts everything and removes idle devices.
  void finish();
};

// Far beyond any real time, yet a start plus a duration cannot overflow. Readers drop and count what lies outside.
constexpr bool is_valid_interval(int64_t start_ns, int64_t duration_ns) {
  constexpr int64_t kLatest = int64_t{1} << 62;
  constexpr int64_t kLongest = int64_t{1} << 50;
  return start_ns > -kLongest && start_ns < kLatest && duration_ns >= 0 && duration_ns < kLongest;
}

}  // namespace wg
