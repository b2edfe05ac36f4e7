#include "timing/cpu_load.hpp"

#include <gtest/gtest.h>

namespace wg::timing {
namespace {

// A second on each core, in seconds of the cores' or the threads' time.
struct Second {
  int cores = 2;
  double own = 1;
  double others = 0;
  double waited = 0;
  double stolen = 0;
  int64_t preemptions = 0;
};

// Of 100 samples of 10 ms.
Benchmark judged(const Second& second) {
  Benchmark row;
  row.time = Time{.median_ns = 1e7, .ci_low_ns = 0.9e7, .ci_high_ns = 1.1e7, .samples_ns = std::vector(100, 1e7)};
  row.trust = Trust();
  allow_for({.cores = second.cores,
             .total_ns = 1e9 * second.cores,
             .idle_ns = 1e9 * (second.cores - second.own - second.others - second.stolen),
             .stolen_ns = 1e9 * second.stolen,
             .own_ns = 1e9 * second.own,
             .waited_ns = 1e9 * second.waited,
             .preemptions = second.preemptions},
            row);
  return row;
}

Verdict verdict(const Second& second) { return judged(second).trust->verdict; }

TEST(CpuLoad, OurOwnThreadsAreNotBlamed) {
  EXPECT_EQ(judged({}).time->ci_high_ns, 1.1e7);
  // Eight threads on two cores, beside a daemon.
  EXPECT_EQ(verdict({.own = 1.97, .others = 0.03, .waited = 6, .preemptions = 500}), Verdict::kTrusted);
  // A pool of threads that are slow to wake, on a large machine where someone else uses one core.
  EXPECT_EQ(verdict({.cores = 64, .others = 1, .waited = 0.5}), Verdict::kTrusted);
}

TEST(CpuLoad, PageFaultsAreNotedOnlyWhereTheyTakeMuchOfTheTime) {
  const auto notes = [](double system_ns, int64_t faults) {
    Benchmark row;
    note_page_faults({.own_ns = 1e9, .system_ns = system_ns, .page_faults = faults}, row);
    return row.notes;
  };
  EXPECT_TRUE(notes(0.7e9, 400'000).at(0).starts_with("up to 70% "));
  EXPECT_TRUE(notes(0.1e9, 400'000).empty());
  // Work that reads files.
  EXPECT_TRUE(notes(0.7e9, 100).empty());
}

TEST(CpuLoad, WaitsStealAndFullCoresAreDoubtful) {
  EXPECT_EQ(verdict({.own = 0.8, .others = 0.9, .waited = 0.2, .preemptions = 30}), Verdict::kDoubtful);
  EXPECT_EQ(verdict({.own = 0.8, .stolen = 0.2}), Verdict::kDoubtful);
  EXPECT_EQ(verdict({.own = 0.01, .others = 1.99}), Verdict::kDoubtful);
}

TEST(CpuLoad, TheIntervalReachesTheUndisturbedTime) {
  // It ran a fifth of the time, so a sample needs 2 ms.
  const Benchmark row = judged({.own = 0.2, .others = 1.8, .waited = 0.8, .preemptions = 200});
  EXPECT_LT(row.time->ci_low_ns, 2e6);
  EXPECT_EQ(row.trust->verdict, Verdict::kUntrusted);
  EXPECT_EQ(row.trust->causes.at(0).kind, CauseKind::kOtherProcess);
  // With few preemptions the waits lay between the samples.
  EXPECT_EQ(verdict({.own = 0.2, .others = 1.8, .waited = 0.8, .preemptions = 10}), Verdict::kDoubtful);
}

}  // namespace
}  // namespace wg::timing
