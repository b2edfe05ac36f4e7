#include "trace/launch_context.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"

namespace wg::trace {
namespace {

// Deeper than this, a program is opening ranges that it never closes.
constexpr size_t kMostOpenRanges = 64;

uint64_t pair_key(uint32_t high, uint64_t low) { return uint64_t{high} << 32 | static_cast<uint32_t>(low); }
uint64_t launch_key(const HostLaunch& launch) { return pair_key(launch.process, launch.correlation); }

// A value in one of XLA's annotations, such as "Thunk:#name=dot,hlo_op=fusion.1#".
std::string_view annotated(std::string_view name, std::string_view key) {
  const size_t at = name.find(key);
  if (at == std::string_view::npos || !contains(name, ":#")) return {};
  const std::string_view value = name.substr(at + key.size());
  return value.substr(0, value.find_first_of(",#"));
}

Site enter(Site site, std::string_view name, Timeline& timeline) {
  const std::string_view module = annotated(name, "hlo_module=");
  const std::string_view op = annotated(name, "hlo_op=");
  if (!module.empty()) site.module = timeline.strings.add(module);
  if (!op.empty()) site.op = timeline.strings.add(op);
  if (name.starts_with("XlaAutotuner") || name.starts_with("XlaCompile") || name.starts_with("XlaPass"))
    site.phase = Phase::kAutotuning;
  if (name.starts_with("ProfilerStep#")) name = "ProfilerStep";
  std::string path = timeline.strings[site.range];
  path.append(path.empty() ? "" : kRangeSeparator).append(name);
  site.range = timeline.strings.add(path);
  return site;
}

// Walks forward in time through the ranges of every thread.
class OpenRanges {
 public:
  explicit OpenRanges(Timeline& timeline) : timeline_(timeline) {}

  uint32_t site_at(const HostLaunch& launch) {
    for (; next_ < timeline_.ranges.size() && timeline_.ranges[next_].start_ns <= launch.time_ns; ++next_) {
      const HostRange& range = timeline_.ranges[next_];
      if (range.end_ns() < launch.time_ns) continue;
      std::vector<HostRange>& open = open_on(range.process, range.thread, launch.time_ns);
      if (open.size() < kMostOpenRanges) open.push_back(range);
    }
    uint32_t site = 0;
    for (const HostRange& range : open_on(launch.process, 0, launch.time_ns)) site = inside(site, range.name);
    if (launch.thread == 0) return site;
    for (const HostRange& range : open_on(launch.process, launch.thread, launch.time_ns))
      site = inside(site, range.name);
    return site;
  }

 private:
  std::vector<HostRange>& open_on(uint32_t process, uint64_t thread, int64_t time_ns) {
    std::vector<HostRange>& open = open_[pair_key(process, thread)];
    std::erase_if(open, [&](const HostRange& range) { return range.end_ns() < time_ns; });
    return open;
  }

  uint32_t inside(uint32_t site, StringId name) {
    const auto [entry, is_new] = inner_sites_.try_emplace(pair_key(site, name));
    if (is_new) entry->second = timeline_.sites.add(enter(timeline_.sites[site], timeline_.strings[name], timeline_));
    return entry->second;
  }

  Timeline& timeline_;
  size_t next_ = 0;
  std::unordered_map<uint64_t, std::vector<HostRange>> open_;
  std::unordered_map<uint64_t, uint32_t> inner_sites_;
};

template <typename Key>
void sort_by(PodVector<HostLaunch>& launches, const Key& key) {
  if (!std::ranges::is_sorted(launches, {}, key)) std::ranges::sort(launches, {}, key);
}

}  // namespace

void LaunchContext::resolve(Timeline& timeline) {
  sort_by_start(timeline.ranges);
  if (!timeline.ranges.empty()) sort_by(launches_, [](const HostLaunch& launch) { return launch.time_ns; });
  OpenRanges open(timeline);
  for (HostLaunch& launch : launches_) {
    if (!timeline.ranges.empty()) launch.site = open.site_at(launch);
    if (launch.op == 0) continue;
    Site site = timeline.sites[launch.site];
    site.op = launch.op;
    launch.site = timeline.sites.add(site);
  }
  sort_by(launches_, [](const HostLaunch& launch) { return launch_key(launch); });
}

const HostLaunch* LaunchContext::find(uint32_t process, uint32_t correlation) {
  const uint64_t key = pair_key(process, correlation);
  // Activities mostly come in the order of their launches.
  for (size_t i = last_found_; i < std::min(last_found_ + 4, launches_.size()); ++i) {
    if (launch_key(launches_[i]) == key) return &launches_[last_found_ = i];
  }
  const HostLaunch* found =
      std::ranges::lower_bound(launches_, key, {}, [](const HostLaunch& launch) { return launch_key(launch); });
  if (found == launches_.end() || launch_key(*found) != key) return nullptr;
  last_found_ = found - launches_.begin();
  return found;
}

std::string_view without_counters(std::string_view range_name) {
  return range_name.substr(0, std::min(range_name.find(", seq = "), range_name.find(", op_id = ")));
}

}  // namespace wg::trace
