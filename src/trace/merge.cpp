#include "trace/merge.hpp"

#include <map>
#include <set>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace wg::trace {
namespace {

// The shortest of these that tells the parts apart: rank, host, file name, path. Windows of one rank share a source.
std::vector<std::string> source_names(const std::vector<Timeline>& parts) {
  std::vector<std::string> names;
  const auto all_differ = [&](const auto& name_of_part) {
    names.clear();
    for (const Timeline& part : parts) names.push_back(name_of_part(part));
    const std::set<std::string> distinct(names.begin(), names.end());
    return distinct.size() == parts.size() && !distinct.contains("");
  };
  if (std::ranges::all_of(parts, [](const Timeline& part) { return part.rank.has_value(); })) {
    all_differ([](const Timeline& part) { return wg::format("rank{}", *part.rank); });
    return names;
  }
  const auto file = [](const Timeline& part) { return Path(part.files.at(0)); };
  if (all_differ([](const Timeline& part) { return part.host; })) return names;
  if (all_differ([&](const Timeline& part) { return std::string(split(file(part).filename().native(), '.')[0]); }))
    return names;
  if (all_differ([&](const Timeline& part) { return file(part).parent_path().filename().string(); })) return names;
  all_differ([&](const Timeline& part) { return file(part).string(); });
  return names;
}

bool numbers_collide(const std::vector<Timeline>& parts, const std::vector<std::string>& sources) {
  std::map<std::string, std::string> owners;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const DeviceTimeline& device : parts[i].devices) {
      if (owners.try_emplace(device.label(), sources[i]).first->second != sources[i]) return true;
    }
  }
  return false;
}

// From the back, so that parts which follow one another in time cost only a copy.
void merge_sorted(PodVector<Activity> from, PodVector<Activity>& to) {
  if (to.empty()) std::swap(to, from);
  size_t own = to.size();
  for (const Activity& activity : from) to.push_back(activity);
  for (size_t other = from.size(), end = to.size(); other > 0;) {
    to[--end] = own > 0 && to[own - 1].start_ns > from[other - 1].start_ns ? to[--own] : from[--other];
  }
}

void append(Timeline part, const std::string& source, uint32_t number, Timeline& whole) {
  const auto text = [&](StringId id) { return whole.strings.add(part.strings[id]); };
  std::vector<uint32_t> operations;
  for (uint32_t i = 0; i < part.operations.size(); ++i) {
    Operation operation = part.operations[i];
    operation.name = text(operation.name);
    operation.launcher = text(operation.launcher);
    operations.push_back(whole.operations.add(operation));
  }
  std::vector<uint32_t> sites;
  for (uint32_t i = 0; i < part.sites.size(); ++i) {
    Site site = part.sites[i];
    for (StringId* name : {&site.op, &site.module, &site.range, &site.graph_node}) *name = text(*name);
    sites.push_back(whole.sites.add(site));
  }
  const int64_t shift_ns = part.origin_epoch_ns - whole.origin_epoch_ns;
  for (DeviceTimeline& from : part.devices) {
    DeviceTimeline& to = whole.device(
        from.id, source.empty() || from.source.empty() ? source + from.source : source + "/" + from.source);
    to.properties = from.properties;
    for (Activity& activity : from.activities) {
      activity = {activity.start_ns + shift_ns, activity.duration_ns, operations[activity.operation],
                  sites[activity.site]};
    }
    merge_sorted(std::move(from.activities), to.activities);
    for (ClockSample sample : from.clocks) {
      sample.time_ns += shift_ns;
      to.clocks.push_back(sample);
    }
  }
  for (const HostRange& range : part.ranges) {
    whole.ranges.push_back({range.start_ns + shift_ns, range.duration_ns, text(range.name),
                            range.process != 0 ? range.process : number, range.thread});
  }
  whole.files.insert(whole.files.end(), part.files.begin(), part.files.end());
  whole.dropped_records += part.dropped_records;
  whole.skipped_ranges = whole.skipped_ranges || part.skipped_ranges;
  for (std::string& warning : part.warnings) whole.warn(std::move(warning));
  if (part.format != whole.format) whole.format = "mixed";
}

}  // namespace

Timeline merge_timelines(std::vector<Timeline> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  const std::vector<std::string> sources = source_names(parts);
  const bool needs_sources = numbers_collide(parts, sources);
  Timeline whole{.format = parts[0].format,
                 .origin_epoch_ns = std::ranges::min_element(parts, {}, &Timeline::origin_epoch_ns)->origin_epoch_ns};
  for (uint32_t i = 0; i < parts.size(); ++i)
    append(std::move(parts[i]), needs_sources ? sources[i] : "", i + 1, whole);
  whole.finish();
  return whole;
}

bool are_ranks(const std::vector<Timeline>& parts) {
  std::set<int64_t> ranks;
  return std::ranges::all_of(parts, [&](const Timeline& part) { return part.rank && ranks.insert(*part.rank).second; });
}

}  // namespace wg::trace
