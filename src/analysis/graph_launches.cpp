#include "analysis/graph_launches.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace wg::analysis {
namespace {

using LaunchKind = std::tuple<ActivityKind, std::string_view, std::array<uint32_t, 3>, std::array<uint32_t, 3>>;

// Copies and sets have other names in a graph, where the driver also turns some into kernels of its own.
LaunchKind launch_kind(const Timeline& timeline, const Activity& activity) {
  const Operation& operation = timeline.operation_of(activity);
  const std::string_view name = timeline.strings[operation.name];
  const auto is_drivers = [&](std::string_view stem) {
    return name.starts_with(stem) && name.find_first_of("0123456789") == stem.size();
  };
  if (operation.kind == ActivityKind::kMemcpy || is_drivers("memcpy")) return {ActivityKind::kMemcpy, {}, {}, {}};
  if (operation.kind == ActivityKind::kMemset || is_drivers("memset")) return {ActivityKind::kMemset, {}, {}, {}};
  return {operation.kind, name, operation.grid, operation.block};
}

// The places of the module's activities, in order of time.
std::map<LaunchKind, std::vector<size_t>> launches_by_kind(const Timeline& timeline, const DeviceTimeline& device,
                                                           std::string_view module) {
  std::map<LaunchKind, std::vector<size_t>> launches;
  for (size_t i = 0; i < device.activities.size(); ++i) {
    if (timeline.strings[timeline.site_of(device.activities[i]).module] == module)
      launches[launch_kind(timeline, device.activities[i])].push_back(i);
  }
  return launches;
}

}  // namespace

void copy_ops(const Timeline& plain, std::string_view module, Timeline& timed) {
  for (DeviceTimeline& device : timed.devices) {
    const auto twin = std::ranges::find(plain.devices, device.id, &DeviceTimeline::id);
    if (twin == plain.devices.end()) continue;
    const auto named = launches_by_kind(plain, *twin, module);
    for (const auto& [kind, places] : launches_by_kind(timed, device, module)) {
      const auto partners = named.find(kind);
      // With one launch more or less, all later ones would go to the wrong instructions.
      if (partners == named.end() || partners->second.size() != places.size()) continue;
      for (size_t i = 0; i < places.size(); ++i) {
        Activity& activity = device.activities[places[i]];
        Site site = timed.site_of(activity);
        site.op = timed.strings.add(plain.strings[plain.site_of(twin->activities[partners->second[i]]).op]);
        activity.site = timed.sites.add(site);
      }
    }
  }
}

}  // namespace wg::analysis
