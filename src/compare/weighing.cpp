#include "compare/weighing.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/units.hpp"
#include "measure/loop.hpp"

namespace wg::compare {
namespace {

std::string describe(const Figure& figure) {
  return wg::format("the {} went from {} to {}", figure.metric == Metric::kBusy ? "busy time" : name_of(figure.metric),
                    format_duration(figure.old_ns, 3), format_duration(figure.new_ns, 3));
}

// The loop's estimate rose, or with a `sign` of -1 fell, by a third of its interval, which its noise alone does one
// time in six.
bool leans(const Figure& loop, double sign) {
  return loop.ratio_high && sign * std::log(loop.ratio) > std::log(*loop.ratio_high / loop.ratio) / 3;
}

}  // namespace

bool weighs_loop(const Benchmark& before, const Benchmark& after) {
  return measure::is_users_loop(before) && measure::is_users_loop(after);
}

bool are_prepared_functions(const Benchmark& before, const Benchmark& after) {
  // Rows from before there were loops did not count the host's launches either.
  const auto is_prepared = [](const Benchmark& row) {
    return row.workload.kind == "callback" && !row.time->loop_ns && row.time->host_launches;
  };
  return is_prepared(before) && is_prepared(after);
}

std::optional<Flag> opposite_wall_time(const Benchmark& before, const Benchmark& after, Outcome verdict) {
  constexpr double kLarge = 1.25;
  constexpr double kEndsNs = 30 * kMicrosecond;
  if (!moved(verdict)) return std::nullopt;
  const double old_ns = before.time->wall_ns.value_or(0);
  const double new_ns = after.time->wall_ns.value_or(0);
  const auto [low, high] = verdict == Outcome::kSlower ? std::pair(new_ns, old_ns) : std::pair(old_ns, new_ns);
  if (low <= 0 || high <= kLarge * low + kEndsNs) return std::nullopt;
  return Flag{"opposite_move", wg::format("one call went from {} to {} on the host's clock; without prepare, a loop "
                                          "would decide",
                                          format_duration(old_ns, 3), format_duration(new_ns, 3))};
}

Decision weigh(const Benchmark& before, const Benchmark& after, const Figure& device, const Figure& loop) {
  const bool host_limits = measure::waits_for_host(before) || measure::waits_for_host(after);
  if (measure::are_alike_launchers(before, after)) {
    if (!moved(loop.verdict) || loop.verdict == device.verdict) return {device.verdict};
    return {
        device.verdict, false,
        Flag{"launcher_moved",
             describe(loop) + ", but that is the launcher, which a model or a CUDA graph would hide; if it is called "
                              "like this, pin the metric to the loop"}};
  }
  if (moved(loop.verdict) && loop.verdict != device.verdict && measure::power_may_part_loops(before, after)) {
    return {Outcome::kInconclusive, device.verdict != Outcome::kSlower,
            Flag{"loop_moved", (moved(device.verdict) ? describe(device) + " and " : "") + describe(loop) +
                                   ", but a short loop may or may not meet the power limit; time both in the "
                                   "sustained mode"}};
  }
  if (moved(device.verdict) && moved(loop.verdict) && device.verdict != loop.verdict)
    return {loop.verdict, true, Flag{"opposite_move", describe(device) + ", but the loop is what a caller pays"}};
  if (moved(loop.verdict)) return {loop.verdict, host_limits || !moved(device.verdict)};
  if (!moved(device.verdict)) {
    const bool seems_unchanged = measure::make_as_many_launches(before, after) && !leans(loop, 1) && !leans(loop, -1);
    // However noisy the loop, work whose loop is this far off cannot be called the same.
    constexpr double kFarRatio = 1.25;
    const bool is_far_off = std::max(loop.ratio, 1 / loop.ratio) > kFarRatio;
    return is_far_off || (host_limits && !seems_unchanged) ? Decision{loop.verdict, true} : Decision{device.verdict};
  }
  if (!host_limits || !leans(loop, device.verdict == Outcome::kSlower ? -1 : 1)) return {device.verdict};
  return {Outcome::kInconclusive, true,
          Flag{"opposite_move", describe(device) + ", but the host limits the work, and the loop leans the other way"}};
}

std::optional<Flag> opposite_move(const Figure& deciding, const Figure& other) {
  constexpr double kLarge = 0.1;
  if (!moved(deciding.verdict) || !moved(other.verdict) || other.verdict == deciding.verdict) return std::nullopt;
  if (std::abs(other.ratio - 1) < kLarge) return std::nullopt;
  return Flag{"opposite_move", describe(other)};
}

}  // namespace wg::compare
