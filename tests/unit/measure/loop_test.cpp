#include "measure/loop.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"
#include "base/units.hpp"

namespace wg::measure {
namespace {

constexpr double kFastCallNs = 450 * kMicrosecond;

// Launches a model of 150 us. Like a virtual machine on shared cores, it has two speeds and keeps each for a while.
class Host {
 public:
  Host(double slowdown, double stay_ns) : slowdown_(slowdown), stay_ns_(stay_ns) {}

  Time time_loop(const Limits& limits = {}) {
    Plan plan{.limits = limits};
    plan.policy.max_time_ns = kSecond;
    Benchmark row;
    row.experiment.emplace();
    row.trust.emplace();
    row.time = {.median_ns = 150 * kMicrosecond};
    row.time->samples_ns = {row.time->median_ns};
    row.time->wall_ns = run(1).total_ns;
    // The samples, which come between the two.
    run(1000);
    const std::vector<LoopBatch> batches =
        sample_loop([&](int64_t calls) { return run(calls); }, row, plan, Launcher::kUsers);
    looped_ns = 0;
    for (const LoopBatch& batch : batches) looped_ns += batch.total_ns;
    add_loop(batches, plan, row);
    return *row.time;
  }

  double looped_ns = 0;
  // What one call in each period takes more.
  double rare_ns = 0;
  int period = 16;

 private:
  LoopBatch run(int64_t calls) {
    double ns = 0;
    for (int64_t i = 0; i < calls; ++i) {
      const double call_ns = kFastCallNs * (is_slow_ ? slowdown_ : 1);
      if (random_.uniform() < call_ns / stay_ns_) is_slow_ = !is_slow_;
      ns += call_ns + (++calls_ % period == 0 ? rare_ns : 0);
    }
    return {calls, ns, ns + 10 * kMicrosecond};
  }

  double slowdown_;
  double stay_ns_;
  bool is_slow_ = false;
  int calls_ = 0;
  Random random_{1};
};

// Not 95%: a host that keeps one speed for a whole loop leaves no sign of the other.
TEST(Loop, TheIntervalMostlyHoldsOnAHostOfTwoSpeeds) {
  constexpr int kTrials = 400;
  for (const double stay_ms : {10, 25, 50}) {
    Host host(1.6, stay_ms * kMillisecond);
    int held = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      const Time first = host.time_loop();
      const Time rerun = host.time_loop();
      held += first.loop_ci_low_ns <= rerun.loop_ns && rerun.loop_ns <= first.loop_ci_high_ns;
    }
    EXPECT_GE(held, 0.8 * kTrials) << stay_ms;
  }
}

TEST(Loop, ASteadyHostCostsNeitherTimeNorWidth) {
  Host host(1, kSecond);
  const Time time = host.time_loop();
  EXPECT_NEAR(*time.loop_ns, kFastCallNs, 0.002 * kFastCallNs);
  // Two processes that each deviate by 6%.
  EXPECT_NEAR(*time.loop_ci_high_ns / *time.loop_ns, 1 + 1.96 * 1.414 * 0.06, 0.002);
  EXPECT_LT(host.looped_ns, 115 * kMillisecond);
}

TEST(Loop, RareLongCallsAreNotTakenForAWanderingHost) {
  Host host(1, kSecond);
  host.rare_ns = 16 * kFastCallNs;
  const Time time = host.time_loop();
  EXPECT_NEAR(*time.loop_ns, 2 * kFastCallNs, 0.02 * kFastCallNs);
  EXPECT_GT(*time.loop_ci_low_ns, 0.8 * *time.loop_ns);
}

// A batch has 16 calls, so these fall unevenly into the batches. That costs width, but not the mean.
TEST(Loop, RareLongCallsOfAnyPeriodCountInTheMean) {
  for (const int period : {7, 17, 29, 50}) {
    Host host(1, kSecond);
    host.rare_ns = 16 * kFastCallNs;
    host.period = period;
    const double true_ns = kFastCallNs + host.rare_ns / period;
    for (int trial = 0; trial < 10; ++trial) {
      const Time time = host.time_loop();
      // The loop can end one long call early or late.
      EXPECT_NEAR(*time.loop_ns, true_ns, true_ns * host.rare_ns / (100 * kMillisecond)) << period;
      EXPECT_GT(*time.loop_ci_low_ns, 0.6 * true_ns) << period;
    }
  }
}

TEST(Loop, OnlyWithoutALimitDoesAWanderingHostGetLonger) {
  Host host(1.6, 50 * kMillisecond);
  double longest_ns = 0;
  for (int trial = 0; trial < 20; ++trial) {
    host.time_loop({.max_time_ns = kSecond});
    EXPECT_LT(host.looped_ns, 120 * kMillisecond);
    host.time_loop();
    longest_ns = std::max(longest_ns, host.looped_ns);
  }
  EXPECT_NEAR(longest_ns, 310 * kMillisecond, 15 * kMillisecond);
}

// A kernel that sets the pace, under a host that loses its core once: while it waits for one batch.
struct StalledWait {
  double kernel_ns = 0;
  double stall_ns = 0;
  int stalled_batch = 0;
  Limits limits;
  Launcher launcher = Launcher::kUsers;
  // What one call alone was found to take, if that stalled too.
  std::optional<double> wall_ns;
  double ends_ns = 10 * kMicrosecond;
  // The samples' time over the loop's, as from a cold cache.
  double cold_ratio = 1;
  int batches = 0;

  Time time_loop() {
    Plan plan{.limits = limits};
    plan.policy.max_time_ns = kSecond;
    Benchmark row;
    row.experiment.emplace();
    row.trust.emplace();
    row.time = {.median_ns = cold_ratio * kernel_ns};
    row.time->samples_ns = {row.time->median_ns};
    row.time->wall_ns = wall_ns.value_or(kernel_ns + ends_ns);
    const auto run = [&](int64_t calls) {
      const auto count = static_cast<double>(calls);
      const double late_ns = batches++ == stalled_batch ? stall_ns : 0;
      return LoopBatch{calls, count * 3 * kMicrosecond, count * kernel_ns + ends_ns + late_ns};
    };
    add_loop(sample_loop(run, row, plan, launcher), plan, row);
    return *row.time;
  }
};

TEST(Loop, TheIntervalHoldsWhicheverBatchStalls) {
  for (const Launcher launcher : {Launcher::kUsers, Launcher::kOurs}) {
    for (const Limits& limits : {Limits{}, Limits{.max_time_ns = kSecond / 20}, Limits{.iterations = 12}}) {
      for (const double kernel_us : {20, 300, 2000, 8000, 25'000}) {
        for (const double stall_ms : {1, 5, 12, 30, 50, 70}) {
          for (const int batch : {0, 1, 2}) {
            StalledWait work{kernel_us * kMicrosecond, stall_ms * kMillisecond, batch, limits, launcher};
            const Time time = work.time_loop();
            EXPECT_TRUE(time.loop_ci_low_ns <= work.kernel_ns && work.kernel_ns <= time.loop_ci_high_ns)
                << kernel_us << " us read " << *time.loop_ns << " ns with " << stall_ms << " ms in batch " << batch;
          }
        }
      }
    }
  }
}

TEST(Loop, AColdTimeDoesNotBearOutAStall) {
  StalledWait work{.kernel_ns = 10 * kMicrosecond, .stall_ns = 4.2 * kMillisecond, .stalled_batch = 1, .cold_ratio = 2};
  EXPECT_LT(*work.time_loop().loop_ci_low_ns, work.kernel_ns);
}

TEST(Loop, WithoutAStallNoBatchIsRepeated) {
  for (const auto& [kernel_ms, batches] : {std::pair{2.0, 2}, {25.0, 1}}) {
    StalledWait work{.kernel_ns = kernel_ms * kMillisecond};
    work.time_loop();
    EXPECT_EQ(work.batches, batches) << kernel_ms;
  }
  // As if the host or the power limit set the pace.
  StalledWait slower{.kernel_ns = 2 * kMillisecond, .cold_ratio = 0.5};
  slower.time_loop();
  EXPECT_EQ(slower.batches, 2);
}

TEST(Loop, NoStallIsWorthRepeatingVerySlowWorkFor) {
  StalledWait work{.kernel_ns = kSecond, .stall_ns = 200 * kMillisecond};
  work.time_loop();
  EXPECT_EQ(work.batches, 1);
}

TEST(Loop, EndsThatCannotBeTakenOutWidenTheInterval) {
  StalledWait work{.kernel_ns = 50 * kMicrosecond,
                   .limits = {.iterations = 12},
                   .wall_ns = 5 * kMillisecond,
                   .ends_ns = 90 * kMicrosecond};
  EXPECT_LT(*work.time_loop().loop_ci_low_ns, work.kernel_ns);
}

TEST(Loop, SuchEndsDoNotLengthenASteadyLoop) {
  StalledWait work{.kernel_ns = 200 * kMicrosecond, .wall_ns = 12 * kMillisecond};
  work.time_loop();
  EXPECT_LE(work.batches, 4);
}

}  // namespace
}  // namespace wg::measure
