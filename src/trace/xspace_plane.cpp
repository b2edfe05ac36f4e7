#include "trace/xspace_plane.hpp"

#include <charconv>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "trace/xspace_schema.hpp"

namespace wg::trace {
namespace {

using namespace xspace;

int64_t leading_integer(std::string_view text, int64_t fallback) {
  std::from_chars(text.data(), text.data() + text.size(), fallback);
  return fallback;
}

int64_t integer_after(std::string_view text, std::string_view mark) {
  const size_t at = text.find(mark);
  return at == std::string_view::npos ? 0 : leading_integer(text.substr(at + mark.size()), 0);
}

// The stats of an event or plane, by name.
class Stats {
 public:
  explicit Stats(const RawPlane& plane) : plane_(plane) {}

  void add(std::string_view serialized) {
    std::string_view name = stat_name(0);
    Value value;
    for (wire::Reader field(serialized); field.next();) {
      if (field.number() == stat::kMetadataId) name = stat_name(field.integer());
      if (field.number() == stat::kUnsigned || field.number() == stat::kSigned) value.integer = field.integer();
      if (field.number() == stat::kString || field.number() == stat::kBytes) value.text = field.bytes();
      if (field.number() == stat::kReference) value.text = stat_name(field.integer());
    }
    values_[name] = value;
  }

  bool has(std::string_view name) const { return values_.contains(name); }
  std::string_view text(std::string_view name) const { return has(name) ? values_.at(name).text : ""; }
  int64_t integer(std::string_view name) const { return has(name) ? values_.at(name).integer : 0; }
  std::string_view first_text(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (!text(name).empty()) return text(name);
    }
    return {};
  }

 private:
  struct Value {
    std::string_view text;
    int64_t integer = 0;
  };

  std::string_view stat_name(int64_t id) const {
    const auto found = plane_.stat_names.find(id);
    return found == plane_.stat_names.end() ? std::string_view() : found->second;
  }

  const RawPlane& plane_;
  std::map<std::string_view, Value> values_;
};

struct Event {
  std::string_view name;
  Stats stats;
};

Event decode_signature(const RawPlane& plane, uint32_t signature) {
  Event decoded{{}, Stats(plane)};
  for (wire::Reader field(plane.signatures[signature]); field.next();) {
    if (field.number() == event::kStat) decoded.stats.add(field.bytes());
  }
  int64_t metadata_id = 0;
  for (wire::Reader field(plane.signatures[signature]); field.next();) {
    if (field.number() == event::kMetadataId) metadata_id = field.integer();
  }
  const auto found = plane.event_metadata.find(metadata_id);
  if (found == plane.event_metadata.end()) return decoded;
  decoded.name = found->second.name;
  for (const std::string& shared : found->second.stats) decoded.stats.add(shared);
  return decoded;
}

// The value of `key` in details such as "regs:32 grid:512,1,1".
std::string_view detail(std::string_view details, std::string_view key) {
  for (const std::string_view pair : split_words(details)) {
    if (pair.starts_with(key) && pair.substr(key.size()).starts_with(':')) return pair.substr(key.size() + 1);
  }
  return {};
}

std::array<uint32_t, 3> dimensions(std::string_view text) {
  std::array<uint32_t, 3> sizes{};
  if (text.empty()) return sizes;
  const std::vector<std::string_view> pieces = split(text, ',');
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = i < pieces.size() ? leading_integer(pieces[i], 0) : 1;
  return sizes;
}

void read_kernel_details(std::string_view details, Operation& operation) {
  const auto number = [&](std::string_view key, int64_t fallback) {
    return static_cast<int32_t>(leading_integer(detail(details, key), fallback));
  };
  operation.grid = dimensions(detail(details, "grid"));
  operation.block = dimensions(detail(details, "block"));
  operation.registers = number("regs", -1);
  operation.dynamic_shared_memory_bytes = number("dynamic_shared", 0);
  const int64_t fixed = number("static_shared", number("shm", number("group_mem", -1)));
  operation.shared_memory_bytes = static_cast<int32_t>(fixed + operation.dynamic_shared_memory_bytes);
  operation.local_memory_bytes = number("local_mem", -1);
  operation.occupancy = number("occ_pct", -1);
}

std::optional<Operation> operation_of(const Event& event, Timeline& timeline) {
  Operation operation;
  if (event.stats.has("kernel_details")) {
    read_kernel_details(event.stats.text("kernel_details"), operation);
    operation.launcher = timeline.strings.add(event.stats.text("launched_by"));
  } else if (event.stats.has("memcpy_details")) {
    operation.kind = ActivityKind::kMemcpy;
    operation.bytes = leading_integer(detail(event.stats.text("memcpy_details"), "size"), -1);
  } else if (event.stats.has("Memset_details") || event.stats.has("memset_details")) {
    operation.kind = ActivityKind::kMemset;
    operation.bytes =
        leading_integer(detail(event.stats.first_text({"Memset_details", "memset_details"}), "num_bytes"), -1);
  } else if (event.name.starts_with("CudaGraph")) {
    operation.kind = ActivityKind::kGraph;
  } else {
    return std::nullopt;
  }
  operation.name = timeline.strings.add(event.name);
  return operation;
}

Site site_of(const Stats& stats, Timeline& timeline) {
  std::string_view op = stats.first_text({"hlo_op", "framework_op", "tf_op", "level 0"});
  if (op == "XlaModule:") op = {};
  return {.op = timeline.strings.add(op),
          .module = timeline.strings.add(stats.text("hlo_module")),
          .range = timeline.strings.add(stats.text("nvtx_range")),
          .graph_node = timeline.strings.add(stats.text("graph_node")),
          .phase = stats.text("phase") == "autotuning" ? Phase::kAutotuning : Phase::kSteady};
}

Stats plane_stats(const RawPlane& plane) {
  Stats stats(plane);
  for (const std::string& serialized : plane.stats) stats.add(serialized);
  return stats;
}

DeviceTimeline& device_of(const RawPlane& plane, std::string_view prefix, Timeline& timeline) {
  const Stats stats = plane_stats(plane);
  const int64_t id = leading_integer(std::string_view(plane.name).substr(prefix.size()), plane.id);
  return stats.has("source") ? timeline.device(stats.integer("source_device"), stats.text("source"))
                             : timeline.device(id);
}

DeviceProperties properties_of(const Stats& stats) {
  return {.name = std::string(stats.text("gpu_device_name")),
          .multiprocessors = stats.integer("core_count"),
          .clock_khz = stats.integer("clock_rate"),
          .memory_bytes = stats.integer("memory_size"),
          .memory_bytes_per_s = stats.integer("memory_bandwidth"),
          .compute_major = stats.integer("compute_cap_major"),
          .compute_minor = stats.integer("compute_cap_minor")};
}

// Rewrites the plane's events in place, so that they are never held twice.
void add_gpu_plane(RawPlane& plane, Timeline& timeline) {
  constexpr uint32_t kNotWork = UINT32_MAX;
  struct Meaning {
    const RawPlane::Line* line = nullptr;
    uint32_t operation = kNotWork;
    uint32_t site = 0;
  };
  std::vector<Meaning> meanings(plane.signatures.size());
  size_t next = 0;
  size_t kept = 0;
  for (const RawPlane::Line& line : plane.lines) {
    for (; next < line.end_event; ++next) {
      const Activity raw = plane.events[next];
      Meaning& meaning = meanings[raw.operation];
      if (meaning.line != &line) {
        const Event event = decode_signature(plane, raw.operation);
        meaning = {&line, kNotWork, timeline.sites.add(site_of(event.stats, timeline))};
        if (std::optional<Operation> operation = operation_of(event, timeline)) {
          operation->stream = integer_after(line.name, kStreamLine);
          operation->process = integer_after(line.name, kProcessMark);
          meaning.operation = timeline.operations.add(*operation);
        }
      }
      if (meaning.operation != kNotWork)
        plane.events[kept++] = {raw.start_ns, raw.duration_ns, meaning.operation, meaning.site};
    }
  }
  if (kept < next) {
    timeline.warn(wg::format("Left out: {} on the streams of {} that say neither kernel, copy nor set.",
                             plural(next - kept, "event"), plane.name));
  }
  plane.events.truncate(kept);
  DeviceTimeline& device = device_of(plane, kGpuPlane, timeline);
  device.properties = properties_of(plane_stats(plane));
  if (device.activities.empty()) std::swap(device.activities, plane.events);
  for (const Activity& activity : plane.events) device.activities.push_back(activity);
}

void add_ranges(const RawPlane& plane, Timeline& timeline) {
  std::vector<StringId> names;
  names.reserve(plane.signatures.size());
  for (uint32_t i = 0; i < plane.signatures.size(); ++i)
    names.push_back(timeline.strings.add(decode_signature(plane, i).name));
  size_t next = 0;
  for (const RawPlane::Line& line : plane.lines) {
    const auto process = static_cast<uint32_t>(integer_after(line.name, kProcessMark));
    const auto thread = static_cast<uint64_t>(integer_after(line.name, "thread "));
    for (; next < line.end_event; ++next) {
      const Activity& raw = plane.events[next];
      timeline.ranges.push_back({raw.start_ns, raw.duration_ns, names[raw.operation], process, thread});
    }
  }
}

void add_clocks(const RawPlane& plane, Timeline& timeline) {
  DeviceTimeline& device = device_of(plane, kClockPlane, timeline);
  for (const Activity& raw : plane.events) {
    const std::string_view details = decode_signature(plane, raw.operation).stats.text("clock_details");
    const auto number = [&](std::string_view key) { return leading_integer(detail(details, key), 0); };
    device.clocks.push_back({raw.start_ns, static_cast<uint32_t>(number("sm_mhz")),
                             static_cast<uint32_t>(number("power_mw")),
                             static_cast<uint64_t>(number("throttle_reasons"))});
  }
}

void read_environment(const Stats& stats, Timeline& timeline) {
  if (is_valid_interval(stats.integer("profile_start_time"), 0))
    timeline.origin_epoch_ns = stats.integer("profile_start_time");
  timeline.dropped_records += static_cast<uint32_t>(stats.integer("dropped_records"));
  if (stats.integer("warpgauge_version") > kExtensionVersion) {
    timeline.warn("A newer warpgauge wrote this XSpace; some of what it added may be missing here.");
  }
}

}  // namespace

bool is_wanted_plane(std::string_view name) {
  return name.starts_with(kGpuPlane) || name.starts_with(kClockPlane) || name == kHostPlane || name == kRangePlane ||
         name == kEnvironmentPlane;
}

bool is_wanted_line(std::string_view name) {
  return name.starts_with(kStreamLine) || name.starts_with(kRangeLine) || name == kExecutionLine || name == kClockLine;
}

void add_plane(RawPlane plane, Timeline& timeline) {
  if (plane.name.starts_with(kGpuPlane)) {
    add_gpu_plane(plane, timeline);
  } else if (plane.name.starts_with(kClockPlane)) {
    add_clocks(plane, timeline);
  } else if (plane.name == kEnvironmentPlane) {
    read_environment(plane_stats(plane), timeline);
  } else if (is_wanted_plane(plane.name) && !plane.events.empty()) {
    add_ranges(plane, timeline);
  }
}

}  // namespace wg::trace
