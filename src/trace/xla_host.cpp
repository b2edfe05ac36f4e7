#include "trace/xla_host.hpp"

#include <unordered_map>

#include "base/format.hpp"
#include "base/units.hpp"
#include "base/wire.hpp"
#include "trace/xspace_schema.hpp"

namespace wg::trace {
namespace {

// A shorter event explains no pause, and the Python tracer writes millions.
constexpr int64_t kLongHostEventNs = 50 * kMicrosecond;

// A number that several launches share, as in a file that was put together, says nothing.
bool is_alone(const HostLaunch* launch, const PodVector<HostLaunch>& sorted) {
  return (launch == sorted.begin() || (launch - 1)->correlation != launch->correlation) &&
         (launch + 1 == sorted.end() || (launch + 1)->correlation != launch->correlation);
}

// Nearly all events are instants, or short and without stats. In the usual layout that shows without decoding the
// start.
bool is_plainly_slight(std::string_view event) {
  const auto skip = [&](uint32_t number) {
    if (!event.starts_with(static_cast<char>(number << 3))) return false;
    size_t last = 1;
    while (last < event.size() && (event[last] & 0x80) != 0) ++last;
    event.remove_prefix(std::min(last + 1, event.size()));
    return true;
  };
  if (!skip(xspace::event::kMetadataId) || !skip(xspace::event::kOffsetPs)) return false;
  if (event.starts_with(static_cast<char>(xspace::event::kStat << 3 | 2))) return true;
  if (!event.starts_with(static_cast<char>(xspace::event::kDurationPs << 3))) return false;
  event.remove_prefix(1);
  const uint64_t duration_ps = wire::take_varint(event);
  return duration_ps == 0 || (event.empty() && duration_ps < 1000 * kLongHostEventNs);
}

}  // namespace

void FirstIntegers::offer(std::string_view serialized_stat) {
  int64_t id = 0;
  for (wire::Reader field(serialized_stat); !is_full() && field.next();) {
    if (field.number() == xspace::stat::kMetadataId) id = field.integer();
    const bool is_integer = field.number() == xspace::stat::kUnsigned || field.number() == xspace::stat::kSigned;
    if (!is_integer || id <= 0 || id > UINT16_MAX) continue;
    const size_t at = ids[0] == 0 ? 0 : 1;
    ids[at] = static_cast<uint16_t>(id);
    values[at] = static_cast<uint32_t>(field.integer());
    return;
  }
}

[[gnu::flatten]] void XlaHost::read_event(std::string_view serialized) {
  if (is_plainly_slight(serialized)) return;
  Event event{};
  for (wire::Reader field(serialized); field.next();) {
    if (field.number() == xspace::event::kMetadataId) event.name = static_cast<uint32_t>(field.integer());
    if (field.number() == xspace::event::kOffsetPs) event.start_ns = xspace::nearest_ns(field.integer());
    if (field.number() == xspace::event::kDurationPs) event.duration_ns = xspace::nearest_ns(field.integer());
    if (field.number() == xspace::event::kStat) event.integers.offer(field.bytes());
  }
  if (event.duration_ns >= (event.integers.ids[0] != 0 ? 1 : kLongHostEventNs)) events_.push_back(event);
}

void XlaHost::end_line(int64_t timestamp_ns) { lines_.push_back({events_.size(), timestamp_ns}); }

void XlaHost::end_plane(const Names& names, Timeline& timeline) {
  size_t first = 0;
  for (const Line& line : lines_) add_line(std::exchange(first, line.end_event), line, names, timeline);
  events_ = {};
  lines_.clear();
}

void XlaHost::add_line(size_t first, const Line& line, const Names& names, Timeline& timeline) {
  if (first == line.end_event) return;
  const uint32_t id = ++threads_;
  const uint32_t thread = timeline.thread_index(0, id);
  std::unordered_map<uint32_t, StringId> known;
  const auto name_of_event = [&](const Event& event) {
    const auto [entry, is_new] = known.try_emplace(event.name);
    if (is_new) {
      // The Python tracer marks its frames with a dollar sign.
      const std::string_view name = names.of_event(event.name);
      entry->second = timeline.strings.add(name.substr(name.starts_with('$') ? 1 : 0));
    }
    return entry->second;
  };
  PodVector<HostRange> steps;
  for (size_t i = first; i < line.end_event; ++i) {
    Event event = events_[i];
    if (__builtin_add_overflow(event.start_ns, line.timestamp_ns, &event.start_ns) ||
        !is_valid_interval(event.start_ns, event.duration_ns)) {
      continue;
    }
    std::optional<uint32_t> correlation;
    std::optional<uint32_t> step;
    for (size_t k = 0; k < event.integers.ids.size() && event.integers.ids[k] != 0; ++k) {
      const std::string_view stat = names.of_stat(event.integers.ids[k]);
      if (stat == xspace::kCorrelationStat) correlation = event.integers.values[k];
      if (stat == "step_num") step = event.integers.values[k];
    }
    if (correlation) {
      launches_.add(HostLaunch{.time_ns = event.start_ns, .correlation = *correlation, .thread = id});
      timeline.threads[thread].calls.push_back({event.start_ns, event.duration_ns, name_of_event(event)});
    } else if (step) {
      steps.push_back(
          {event.start_ns, event.duration_ns, timeline.strings.add(wg::format("ProfilerStep#{}", *step)), 0, id});
    } else if (event.duration_ns >= kLongHostEventNs) {
      long_events_.emplace_back(thread, HostEvent(event.start_ns, event.duration_ns, name_of_event(event)));
    }
  }
  // As PyTorch's do, a step lasts until the next, so that what the loop does outside the annotation counts.
  sort_by_start(steps);
  for (size_t i = 0; i < steps.size(); ++i) {
    if (i + 1 < steps.size() && is_valid_interval(steps[i].start_ns, steps[i + 1].start_ns - steps[i].start_ns))
      steps[i].duration_ns = std::max(steps[i].duration_ns, steps[i + 1].start_ns - steps[i].start_ns);
    steps_.push_back(steps[i]);
  }
}

void XlaHost::finish(Timeline& timeline) {
  if (!launches_.launches().empty()) {
    for (const HostRange& step : steps_) timeline.ranges.push_back(step);
    launches_.resolve(timeline);
  }
  std::unordered_map<uint64_t, uint32_t> sites;
  for (DeviceTimeline& device : timeline.devices) {
    for (Activity& activity : device.activities) {
      if (!activity.has_launch() || activity.launch_ns > awaiting(UINT32_MAX)) continue;
      const HostLaunch* launch = launches_.find(0, static_cast<uint32_t>(activity.launch_ns - awaiting(0)));
      activity.launch_ns = kUnknownTime;
      if (launch == nullptr || !is_alone(launch, launches_.launches())) continue;
      activity.launch_ns = launch->time_ns;
      const auto [entry, is_new] = sites.try_emplace(uint64_t{activity.site} << 32 | launch->site);
      if (is_new) {
        Site site = timeline.site_of(activity);
        site.thread = timeline.sites[launch->site].thread;
        if (site.range == 0) site.range = timeline.sites[launch->site].range;
        entry->second = timeline.sites.add(site);
      }
      activity.site = entry->second;
    }
  }
  for (const auto& [thread, event] : long_events_) timeline.threads[thread].frames.push_back(event);
}

}  // namespace wg::trace
