#include "analysis/xla_device_stats.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"
#include "hlo/fields.hpp"
#include "trace/xspace_schema.hpp"

namespace wg::analysis {
namespace {

using hlo::Fields;
using namespace trace::xspace;

constexpr double kPicosecondsPerMicrosecond = 1e6;

class Plane {
 public:
  explicit Plane(Fields fields)
      : fields_(fields), event_names_(names(plane::kEventMetadata)), stat_names_(names(plane::kStatMetadata)) {}

  std::string_view name() const { return fields_.text(plane::kName); }
  int64_t own_integer(std::string_view stat_name) const {
    return integer_of(find_stat(fields_, plane::kStat, stat_name).value_or(Fields()));
  }

  struct Sums {
    double all_us = 0;
    double memcpy_us = 0;
    double span_us = 0;
  };

  Sums sum_lines(std::string_view prefix) const {
    Sums sums;
    double first_ps = 0x1p64;
    double last_ps = -0x1p64;
    for_each_event(prefix, [&](Fields each) {
      const auto start_ps = static_cast<double>(each.integer(event::kOffsetPs));
      const auto duration_ps = static_cast<double>(each.integer(event::kDurationPs));
      sums.all_us += duration_ps;
      if (find_stat(each, event::kStat, "memcpy_details")) sums.memcpy_us += duration_ps;
      first_ps = std::min(first_ps, start_ps);
      last_ps = std::max(last_ps, start_ps + duration_ps);
    });
    return {sums.all_us / kPicosecondsPerMicrosecond, sums.memcpy_us / kPicosecondsPerMicrosecond,
            std::max(last_ps - first_ps, 0.0) / kPicosecondsPerMicrosecond};
  }

  std::optional<int64_t> peak_gpu_memory() const {
    std::optional<int64_t> peak;
    for_each_event("", [&](Fields each) {
      const std::string_view event_name = look_up(event_names_, each.integer(event::kMetadataId));
      if (event_name != "MemoryAllocation" && event_name != "MemoryDeallocation") return;
      const Fields allocator = find_stat(each, event::kStat, "allocator_name").value_or(Fields());
      const std::string owner =
          to_lower(allocator.has(stat::kReference) ? look_up(stat_names_, allocator.integer(stat::kReference))
                                                   : allocator.text(stat::kString));
      const std::optional<Fields> bytes = find_stat(each, event::kStat, "peak_bytes_in_use");
      if (bytes && contains(owner, "gpu") && !contains(owner, "host") && !contains(owner, "cpu"))
        peak = std::max(peak.value_or(0), integer_of(*bytes));
    });
    return peak;
  }

 private:
  using Names = std::unordered_map<int64_t, std::string_view>;

  static int64_t integer_of(Fields value) { return value.integer(stat::kSigned, value.integer(stat::kUnsigned)); }
  static std::string_view look_up(const Names& table, int64_t id) { return table.contains(id) ? table.at(id) : ""; }

  Names names(uint8_t table) const {
    Names found;
    for (const Fields each : fields_.messages(table))
      found[each.integer(entry::kKey)] = each.text({entry::kValue, metadata::kName});
    return found;
  }

  std::optional<Fields> find_stat(Fields owner, uint8_t field, std::string_view stat_name) const {
    std::optional<Fields> found;
    owner.for_each(field, [&](const wire::Reader& each) {
      if (look_up(stat_names_, Fields(each.bytes()).integer(stat::kMetadataId)) == stat_name) found = each.bytes();
    });
    return found;
  }

  template <typename Use>
  void for_each_event(std::string_view line_prefix, const Use& use) const {
    for (const Fields each : fields_.messages(plane::kLine)) {
      if (each.text(line::kName).starts_with(line_prefix))
        each.for_each(line::kEvent, [&](const wire::Reader& field) { use(Fields(field.bytes())); });
    }
  }

  Fields fields_;
  Names event_names_;
  Names stat_names_;
};

}  // namespace

XlaDeviceStats xla_device_stats(std::string_view xspace) {
  XlaDeviceStats stats;
  const std::vector<Fields> planes = Fields(xspace).messages(space::kPlane);
  if (planes.empty()) throw wire::Malformed();
  for (const Fields fields : planes) {
    const Plane each(fields);
    if (each.name() == kHostPlane) {
      stats.cpu_us = each.sum_lines("").all_us;
      stats.peak_memory_bytes = each.peak_gpu_memory();
    } else if (each.name() == kEnvironmentPlane && each.own_integer("profile_start_time") > 0 &&
               each.own_integer("profile_stop_time") > 0) {
      stats.host_wall_us =
          static_cast<double>(each.own_integer("profile_stop_time") - each.own_integer("profile_start_time")) / 1e3;
    } else if (each.name().starts_with("/device:GPU")) {
      const Plane::Sums streams = each.sum_lines(kStreamLine);
      stats.gpus += streams.all_us > 0 ? 1 : 0;
      stats.device_us += streams.all_us;
      stats.memcpy_us += streams.memcpy_us;
      stats.gpu_wall_us += streams.all_us > 0 ? streams.span_us : 0;
    }
    if (each.name() == "/device:GPU:0") {
      const Plane::Sums everything = each.sum_lines("");
      stats.first_gpu_us = everything.all_us;
      stats.first_gpu_memcpy_us = everything.memcpy_us;
    }
  }
  for (double* sum : {&stats.device_us, &stats.memcpy_us, &stats.gpu_wall_us})
    *sum /= static_cast<double>(std::max<int64_t>(stats.gpus, 1));
  return stats;
}

}  // namespace wg::analysis
