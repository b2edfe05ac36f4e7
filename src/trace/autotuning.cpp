#include "trace/autotuning.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace wg::trace {
namespace {

// A candidate is a few kernels, run twice. A longer stretch between two of the autotuner's kernels is real work.
constexpr size_t kLongestCandidate = 32;

// XLA also delays the stream to time an ordinary run, so this kernel alone is no sign of autotuning.
bool is_delay_kernel(std::string_view name) {
  return contains(name, "stream_executor") && contains(name, "DelayKernel");
}

bool is_autotuners_kernel(std::string_view name) {
  constexpr std::string_view kAnywhere[] = {"redzone_checker", "RedzoneAllocatorKernel", "RepeatBufferKernel"};
  if (std::ranges::any_of(kAnywhere, [&](std::string_view mark) { return contains(name, mark); })) return true;
  return is_delay_kernel(name) || (contains(name, "xla_") && contains(name, "_comparison"));
}

// JAX names its modules after the function; the autotuner names its own after the fusion.
bool is_users_module(std::string_view module) {
  return module.starts_with("jit_") || module.starts_with("pjit_") || module.starts_with("pmap_");
}

void mark(Activity& activity, Timeline& timeline) {
  Site site = timeline.site_of(activity);
  site.phase = Phase::kAutotuning;
  activity.site = timeline.sites.add(site);
}

}  // namespace

void mark_autotuning(Timeline& timeline) {
  std::vector<char> marks(timeline.strings.size());
  std::vector<char> seen(timeline.strings.size());
  bool autotuned = false;
  for (uint32_t i = 0; i < timeline.operations.size(); ++i) {
    const StringId name = timeline.operations[i].name;
    if (std::exchange(seen[name], 1) != 0 || !is_autotuners_kernel(timeline.strings[name])) continue;
    marks[name] = 1;
    autotuned = autotuned || !is_delay_kernel(timeline.strings[name]);
  }
  if (!autotuned) return;

  for (DeviceTimeline& device : timeline.devices) {
    std::vector<Activity*> between;
    bool after_mark = false;
    for (Activity& activity : device.activities) {
      const Operation& operation = timeline.operation_of(activity);
      if (operation.kind != ActivityKind::kKernel) continue;
      if (marks[operation.name] != 0) {
        for (Activity* candidate : between) mark(*candidate, timeline);
        mark(activity, timeline);
        between.clear();
        after_mark = true;
      } else if (after_mark && !is_users_module(timeline.strings[timeline.site_of(activity).module])) {
        between.push_back(&activity);
        after_mark = between.size() <= kLongestCandidate;
        if (!after_mark) between.clear();
      }
    }
  }
}

}  // namespace wg::trace
