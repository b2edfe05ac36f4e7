#include "measure/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "measure/interval.hpp"
#include "measure/loop.hpp"
#include "measure/rig.hpp"
#include "measure/write_back.hpp"
#include "model/comparison.hpp"

namespace wg::measure {
namespace {

// Results of version 0.1.0 name no batch, but there the rows of one have the same fingerprint.
bool in_same_batch(const Benchmark& a, const Benchmark& b) {
  return a.gpu_uuid == b.gpu_uuid &&
         (a.rank->batch || b.rank->batch ? a.rank->batch == b.rank->batch : a.recipe == b.recipe);
}

// Two rows' times of one kind, and how far each may be off, 95 times in 100.
struct Duel {
  Metric metric = Metric::kBusy;
  double one_ns = 0;
  double other_ns = 0;
  double one_reach_ns = 0;
  double other_reach_ns = 0;

  double reach_ns() const { return std::hypot(one_reach_ns, other_reach_ns); }
  bool one_wins() const { return other_ns - one_ns > reach_ns(); }
  bool is_open() const { return std::abs(other_ns - one_ns) <= reach_ns(); }
};

bool has_gaps(const Benchmark& row) { return launches_of(row) > 1 && row.time->span_ns > row.time->median_ns; }

bool has_callers_span(const Benchmark& row) {
  return row.workload.kind == "callback" && row.experiment && row.experiment->gated && row.time->span_ns;
}

Duel duel_on_device(const Benchmark& one, const Benchmark& other) {
  // What the intervals leave out for rows that did not take turns, as a share of the time, 95 times in 100: drift of
  // 0.1% on each side, which is what `compare` allows between runs; and an assumed 1% for each of two cards.
  constexpr double kBetweenBatches = 0.0028;
  constexpr double kBetweenCards = 0.028;
  constexpr double kReachOfGaps = 0.06;
  const double apart = in_same_batch(one, other) ? 0 : one.gpu_uuid == other.gpu_uuid ? kBetweenBatches : kBetweenCards;
  const bool by_span = has_callers_span(one) && has_callers_span(other) && (has_gaps(one) || has_gaps(other));
  const bool write_backs = write_backs_differ(*one.time, *other.time);
  // Those that cannot be told apart still dilute a ratio. A race's loser has none, and mostly writes the same.
  const auto write_back_of = [](const Benchmark& row, const Benchmark& rival) {
    return row.time->write_back_ns.value_or(row.lost_race() ? rival.time->write_back_ns.value_or(0) : 0);
  };
  const double common_ns = std::min(write_back_of(one, other), write_back_of(other, one));
  const auto by_events = [](const Benchmark& row) { return row.experiment && row.experiment->timer == Timer::kEvents; };
  const auto side = [&](const Benchmark& row, const Benchmark& rival) {
    const Time& time = *row.time;
    const double gaps_ns = by_span ? std::max(0.0, *time.span_ns - time.median_ns) : 0;
    // Rows that took turns had the same clock.
    const double own_ns = apart == 0 && time.steady_deviation_ns
                              ? std::max(reach_in_deviations() * *time.steady_deviation_ns, time.timer_step_ns)
                          : time.median_ns < rival.time->median_ns ? time.ci_high_ns - time.median_ns
                                                                   : time.median_ns - time.ci_low_ns;
    const double write_back_ns = write_backs ? 2 * write_backs_deviation_ns(time, *rival.time) : 0;
    // Events read more than CUPTI does for the same work.
    const double events_ns = by_events(row) && !by_events(rival) ? std::min(kEventOverheadNs, time.median_ns / 2) : 0;
    // An interval is for a difference of two results, so it is √2 wider than one result's own.
    const double reach_ns = std::hypot(own_ns, apart * time.median_ns, write_back_ns) / std::numbers::sqrt2;
    return std::pair(time.median_ns + gaps_ns + (write_backs ? *time.write_back_ns : common_ns) - events_ns,
                     std::hypot(reach_ns, kReachOfGaps * gaps_ns) + events_ns);
  };
  const auto [one_ns, one_reach_ns] = side(one, other);
  const auto [other_ns, other_reach_ns] = side(other, one);
  return {by_span ? Metric::kSpan : Metric::kBusy, one_ns, other_ns, one_reach_ns, other_reach_ns};
}

// As in `compare`, the loop speaks where the caller pays for more than the device.
Duel duel(const Benchmark& one, const Benchmark& other) {
  const Duel device = duel_on_device(one, other);
  if (!is_users_loop(one) || !is_users_loop(other) || are_alike_launchers(one, other)) return device;
  const auto reach_ns = [](const Time& time) {
    return reach_in_deviations() * loop_deviation_ns(time) / std::numbers::sqrt2;
  };
  Duel loop{Metric::kLoop, *one.time->loop_ns, *other.time->loop_ns, reach_ns(*one.time), reach_ns(*other.time)};
  if (waits_for_host(one) || waits_for_host(other)) return loop;
  if (loop.is_open() || (!device.is_open() && device.one_wins() == loop.one_wins())) return device;
  // Neither wins by what the power limit may have done to one loop.
  if (power_may_part_loops(one, other))
    loop.one_reach_ns = loop.one_ns * std::abs(loop.one_ns - loop.other_ns) / std::min(loop.one_ns, loop.other_ns);
  return loop;
}

// A loser's rough time is no evidence against the race.
bool lost_race_to(const Benchmark& loser, const Benchmark& finalist) {
  return loser.lost_race() && !finalist.lost_race() && in_same_batch(loser, finalist);
}

bool beats(const Benchmark& one, const Benchmark& other) {
  const Duel times = duel(one, other);
  if (times.metric == Metric::kLoop) return times.one_wins();
  return lost_race_to(other, one) || (times.one_wins() && !lost_race_to(one, other));
}

using Places = std::vector<std::vector<Benchmark*>>;

// A row ties with the leader of a place while it is not beaten by that.
Places places_by_time(const std::vector<Benchmark*>& members) {
  const bool all_have_one = std::ranges::all_of(
      members, [](const Benchmark* row) { return row->time->write_back_ns.has_value() || row->lost_race(); });
  const auto time_of = [&](const Benchmark* row) {
    return all_have_one ? row->time->with_write_back_ns() : row->time->median_ns;
  };
  std::multimap<std::tuple<double, bool, double>, Benchmark*> in_order;
  for (Benchmark* row : members) {
    double behind_ns = time_of(row);
    for (size_t i = 0; row->lost_race() && i < members.size(); ++i) {
      if (lost_race_to(*row, *members[i])) behind_ns = std::max(behind_ns, time_of(members[i]));
    }
    in_order.emplace(std::tuple(behind_ns, row->lost_race(), time_of(row)), row);
  }
  Places places;
  for (const auto& [key, row] : in_order) {
    // A row that was timed apart can be level with a leader whom those between them are known to trail.
    const auto level = std::ranges::find_if(places, [&](const std::vector<Benchmark*>& place) {
      return !beats(*place[0], *row) && (&place == &places.back() || !in_same_batch(*place[0], *row));
    });
    (level == places.end() ? places.emplace_back() : *level).push_back(row);
  }
  return places;
}

// Which time decides depends on the pair, so users' functions have no one order. They go by their defeats.
Places places_by_defeats(const std::vector<Benchmark*>& members) {
  std::map<ptrdiff_t, std::vector<Benchmark*>> by_defeats;
  for (Benchmark* row : members) {
    const auto defeats = std::ranges::count_if(members, [&](const Benchmark* rival) { return beats(*rival, *row); });
    by_defeats[defeats].push_back(row);
  }
  Places places;
  for (auto& [defeats, rows] : by_defeats) places.push_back(std::move(rows));
  return places;
}

void add_speedup(const std::vector<Benchmark*>& members, Benchmark& row) {
  Rank& rank = *row.rank;
  rank.speedup = rank.speedup_low = rank.speedup_high = std::nullopt;
  rank.metric.reset();
  if (!rank.baseline) return;
  const auto baseline = std::ranges::find(members, *rank.baseline, &Benchmark::name);
  if (baseline == members.end()) return;
  const Duel times = duel(row, **baseline);
  if (!(times.one_ns > 0 && times.other_ns > 0)) return;
  const double reach =
      *baseline == &row ? 0 : std::hypot(times.one_reach_ns / times.one_ns, times.other_reach_ns / times.other_ns);
  rank.speedup = times.other_ns / times.one_ns;
  rank.speedup_low = *rank.speedup / (1 + reach);
  rank.speedup_high = *rank.speedup * (1 + reach);
  // A CPU's time is its wall time, not a busy time.
  if (row.device == DeviceKind::kGpu || times.metric != Metric::kBusy) rank.metric = name_of(times.metric);
}

void rank_group(const std::vector<Benchmark*>& members) {
  const bool has_loops = std::ranges::any_of(members, [](const Benchmark* row) { return is_users_loop(*row); });
  int ahead = 0;
  for (const std::vector<Benchmark*>& place : has_loops ? places_by_defeats(members) : places_by_time(members)) {
    for (Benchmark* row : place) {
      row->rank->place = ahead + 1;
      row->rank->tied = place.size() > 1;
      add_speedup(members, *row);
    }
    ahead += static_cast<int>(place.size());
  }
}

}  // namespace

void rank_candidates(std::vector<Benchmark>& rows) {
  // Times from another device or mode are not comparable, whatever the group.
  std::map<std::tuple<std::string, DeviceKind, Mode>, std::vector<Benchmark*>> groups;
  for (Benchmark& row : rows) {
    if (row.status != Status::kOk || !row.time) row.rank.reset();
    if (row.rank) groups[{row.rank->group, row.device, row.experiment.value_or(Experiment()).mode}].push_back(&row);
  }
  for (auto& [name, members] : groups) rank_group(members);
}

}  // namespace wg::measure
