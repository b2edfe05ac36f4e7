#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "measure/plan.hpp"
#include "model/result.hpp"

// The time of a call in a plain loop, and what limits it.
namespace wg::measure {

// Some calls back to back, and one wait for the device.
struct LoopBatch {
  int64_t calls = 0;
  // Until the last call returned, and until the device had finished.
  double launching_ns = 0;
  double total_ns = 0;
};

// Whose code makes the calls. A user's loop is what they pay, and ours only a sidelight, so it gets little time.
enum class Launcher { kUsers, kOurs };

// The longest loop that the device alone explains, at its power limit.
double longest_usual_loop_ns(double device_ns, std::optional<double> write_back_ns);

// `run` makes this many calls. `row` has its other times, which tell how long the loop must be. The first batch only
// warms the cache and the host, if there are more.
std::vector<LoopBatch> sample_loop(const std::function<LoopBatch(int64_t)>& run, const Benchmark& row, const Plan& plan,
                                   Launcher launcher);

void add_loop(std::span<const LoopBatch> batches, const Plan& plan, Benchmark& row);
bool host_sets_pace(const Benchmark& row);
// For such a loop, if CUPTI was still attached: a wider interval, and a note.
void allow_for_idle_recorder(Benchmark& row);
// Whether the row's clock is that of a long load, which no lone call has.
bool is_at_power_limit(const Benchmark& row);
// Such a row's wall and idle time become those of its loop. Without a loop its idle time is unknown.
void correct_wall_time(Benchmark& row);
// Sets limited_by, from whichever times the row has.
void add_limit(Benchmark& row);

// Of a row with a time.
bool is_users_loop(const Benchmark& row);
bool waits_for_host(const Benchmark& row);
int64_t launches_of(const Benchmark& row);
bool make_as_many_launches(const Benchmark& one, const Benchmark& other);
// Both are short kernels whose loops show only their launchers, which a model or a CUDA graph would hide.
bool are_alike_launchers(const Benchmark& one, const Benchmark& other);
// A short loop of heavy work may or may not run into the power limit. Whether that could be all that parts these two.
bool power_may_part_loops(const Benchmark& one, const Benchmark& other);

// The standard deviation of a time's loop_ns between processes.
double loop_deviation_ns(const Time& time);
void set_loop_interval(Time& time, double deviation_ns);

}  // namespace wg::measure
