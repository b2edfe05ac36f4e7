#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "measure/activity.hpp"
#include "measure/clock_sensitivity.hpp"
#include "measure/interval.hpp"
#include "measure/pooling.hpp"
#include "measure/ranking.hpp"
#include "measure/series.hpp"

namespace wg::measure {
namespace {

TEST(Series, TheMedianIsInterpolatedWithinTies) {
  // Half the mass lies 5/7 of the way through the step that runs from 48 to 80.
  const std::vector<double> tied = {64, 64, 64, 64, 64, 64, 64, 96, 96, 96};
  EXPECT_NEAR(interpolated_median(tied, 32), 48 + 32 * 5.0 / 7, 0.05);
  EXPECT_EQ(interpolated_median(std::vector<double>{64, 64, 64}, 32), 64);
  EXPECT_EQ(interpolated_median(std::vector<double>{100, 5000, 200, 400}, 1), 300);
}

TEST(Series, TheMedianStaysWithinHalfAStepOfTheSamplesInAnyOrder) {
  Random random(3);
  for (int round = 0; round < 300; ++round) {
    std::vector<double> samples(1 + random.below(40));
    for (double& sample : samples) sample = 32.0 * (80 + random.below(4));
    const double median = interpolated_median(samples, 32);
    std::ranges::sort(samples);
    EXPECT_EQ(median, interpolated_median(samples, 32));
    EXPECT_GE(median, samples[(samples.size() - 1) / 2] - 16);
    EXPECT_LE(median, samples[samples.size() / 2] + 16);
  }
}

TEST(Series, TheErrorMatchesTheoryAndNoiseShowsNoPattern) {
  Random random(4);
  double errors = 0;
  int patterns = 0;
  constexpr int kRounds = 200;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<double> samples(400);
    for (double& sample : samples) sample = 1e6 + 1e4 * random.normal();
    errors += median_error(samples, 1, 8);
    // A skewed, heavy tail is the usual shape of timings, and is one mode.
    for (double& sample : samples) sample = 1e6 + 1e4 * std::exp(random.normal());
    patterns += find_drift(samples, 1, 8, 0) || find_two_modes(samples, 1, 0) ? 1 : 0;
  }
  const double theory = 1.2533 * 1e4 / 20;
  EXPECT_GT(errors / kRounds, theory);
  EXPECT_LT(errors / kRounds, 1.25 * theory);
  EXPECT_LE(patterns, 4);
}

TEST(ClockSensitivity, SamplesGiveALowerBoundAndNoiseAloneNone) {
  Random random(3);
  const auto least = [&](double power_of_clock) {
    std::vector<double> times;
    std::vector<double> clocks;
    for (int i = 0; i < 400; ++i) {
      const double speed = 1 + 0.003 * random.normal();
      const double outlier = i % 100 == 0 ? 1.4 : 1;
      times.push_back(1e5 * std::pow(speed, power_of_clock) * (1 + 0.002 * random.normal()) * outlier);
      clocks.push_back(i % 50 == 1 ? 0 : 1900 * speed);
    }
    return sensitivity_of_samples(times, clocks).low;
  };
  // Three standard errors of the slope are 0.1.
  EXPECT_NEAR(least(-1), 0.88, 0.12);
  EXPECT_NEAR(least(-0.5), 0.38, 0.12);
  EXPECT_EQ(least(1), 0);
  int by_chance = 0;
  for (int round = 0; round < 200; ++round) by_chance += least(0) > 0 ? 1 : 0;
  EXPECT_LE(by_chance, 2);
  EXPECT_EQ(sensitivity_of_samples(std::vector{1.0, 2.0, 3.0}, {}).low, 0);
  EXPECT_EQ(sensitivity_of_samples(std::vector(20, 1.0), std::vector(20, 5.0)).low, 0);
}

TEST(Activity, BusyTimeIsTheUnionOnTheSlowestDevice) {
  const std::vector<Activity> records = {
      {"a", 0, 100, 0}, {"b", 50, 120, 0}, {"a", 60, 70, 0}, {"a", 200, 230, 0}, {"c", 0, 140, 1}};
  const Sample sample = sample_from(records, 1);
  EXPECT_EQ(sample.ns, 150);
  EXPECT_EQ(sample.span_ns, 230);
  EXPECT_EQ(sample.devices[1].busy_ns, 140);
  EXPECT_EQ(sample.kernels[0].launches, 3);
  EXPECT_EQ(sample.kernels[0].total_ns, 140);
}

TEST(Activity, AKernelThatStartsEarlyCountsFromTheEndOfTheOneAheadOnItsStream) {
  const Sample sample = sample_from(
      {{"b", 60, 110, 0, {}, 7}, {"a", 0, 100, 0, {}, 7}, {"c", 70, 120, 0, {}, 9}, {"d", 80, 90, 0, {}, 7}}, 1);
  std::vector<int64_t> totals;
  totals.reserve(sample.kernels.size());
  for (const KernelUse& use : sample.kernels) totals.push_back(use.total_ns);
  EXPECT_EQ(totals, (std::vector<int64_t>{100, 10, 50, 10}));
}

TEST(Interval, FromProcessesItIsStudentsPredictionInterval) {
  Time time{.process_medians_ns = {1000, 1010, 1020, 1030, 1040}};
  set_interval_from_processes(time);
  EXPECT_NEAR(time.ci_high_ns, 1020 + 2.776445 * std::sqrt(250.0) * std::sqrt(1.2), 1e-3);
  EXPECT_EQ(time.interval_basis, "processes");
}

TEST(Interval, BothKindsHoldTheNextMedianNineteenTimesInTwenty) {
  Random random(5);
  const auto draw = [&] { return 1e6 + 1e3 * random.normal(); };
  int from_floor = 0;
  int from_processes = 0;
  constexpr int kRounds = 4000;
  for (int round = 0; round < kRounds; ++round) {
    Time one{.median_ns = draw()};
    set_interval_from_floor(one, 600, {.share = 0.001});
    Time three{.process_medians_ns = {draw(), draw(), draw()}};
    set_interval_from_processes(three);
    const double next = draw();
    from_floor += one.ci_low_ns <= next && next <= one.ci_high_ns ? 1 : 0;
    from_processes += three.ci_low_ns <= next && next <= three.ci_high_ns ? 1 : 0;
  }
  EXPECT_NEAR(from_floor, 0.95 * kRounds, 50);
  EXPECT_NEAR(from_processes, 0.95 * kRounds, 50);
}

Benchmark row_of(double median_ns, int64_t grid = 1) {
  Benchmark row{.time = Time{.median_ns = median_ns},
                .trust = Trust(),
                .rank = Rank{"g"},
                .kernels = {{.name = "k", .grid = {grid}}}};
  set_interval_from_floor(*row.time, 0, {.share = 0.001});
  return row;
}

TEST(Pooling, SaysWhenProcessesRanOtherKernelsOrDisagree) {
  EXPECT_TRUE(pool_processes({row_of(1000), row_of(1001)}).trust->causes.empty());
  EXPECT_EQ(pool_processes({row_of(1000), row_of(1100)}).trust->causes.at(0).kind.word(), "processes_differ");
  const Benchmark pooled = pool_processes({row_of(1000), row_of(1100, 2), row_of(1050)});
  EXPECT_EQ(pooled.trust->causes.at(0).kind.word(), "different_kernels");
  EXPECT_EQ(pooled.time->median_ns, 1050);
  EXPECT_EQ(pool_processes({row_of(1000), {.status = Status::kTimeout}}).status, Status::kTimeout);
}

TEST(Pooling, LeavesOutProcessesThatUsedAnotherTimer) {
  std::vector<Benchmark> rows = {row_of(5000), row_of(1000), row_of(1002), row_of(5002)};
  for (Benchmark& row : rows) row.experiment = {.timer = row.time->median_ns < 2000 ? Timer::kCupti : Timer::kEvents};
  rows[0].artifacts["xspace"] = "first.pb";
  const Benchmark pooled = pool_processes(rows);
  EXPECT_EQ(pooled.experiment->timer, Timer::kCupti);
  EXPECT_EQ(pooled.time->process_medians_ns, (std::vector<double>{1000, 1002}));
  EXPECT_TRUE(pooled.notes.at(0).starts_with("left out 2 of 4 processes"));
  EXPECT_EQ(pooled.artifacts.at("xspace"), "first.pb");
}

TEST(Ranking, RowsThatWereTimedApartTieMoreEasily) {
  // These intervals alone tell 1000 from anything over 1002.8.
  const auto places = [](double last_ns, const std::string& batch, const std::string& card) {
    std::vector<Benchmark> rows = {row_of(1000), row_of(1010), row_of(last_ns)};
    for (Benchmark& row : rows) row.rank->batch = row.gpu_uuid = "first";
    rows[2].rank->batch = batch;
    rows[2].gpu_uuid = card;
    rank_candidates(rows);
    return std::vector{rows[0].rank->place, rows[1].rank->place, rows[2].rank->place};
  };
  EXPECT_EQ(places(1003.5, "first", "first"), (std::vector{1, 3, 2}));
  EXPECT_EQ(places(1003.5, "later", "first"), (std::vector{1, 3, 1}));
  EXPECT_EQ(places(1020, "later", "first"), (std::vector{1, 2, 3}));
  EXPECT_EQ(places(1020, "later", "other"), (std::vector{1, 3, 1}));
  EXPECT_EQ(places(1100, "later", "other"), (std::vector{1, 2, 3}));
}

TEST(Ranking, CuptiGetsNoHeadStartOverEvents) {
  for (const auto& [events_ns, place] : {std::pair(12'000.0, 1), std::pair(20'000.0, 2)}) {
    std::vector<Benchmark> rows = {row_of(10'000), row_of(events_ns)};
    rows[0].experiment = {.timer = Timer::kCupti};
    rows[1].experiment = {.timer = Timer::kEvents};
    rank_candidates(rows);
    EXPECT_EQ(rows[1].rank->place, place);
  }
}

TEST(Ranking, TiesShareAPlaceAndAFailureHasNone) {
  std::vector<Benchmark> rows = {row_of(1100), row_of(1002), row_of(1000), row_of(1004), row_of(900)};
  rows[4].status = Status::kFailed;
  rank_candidates(rows);
  // 1004 is as near to 1002 as that is to 1000, but ties do not chain.
  const std::vector<std::pair<int, bool>> expected = {{4, false}, {1, true}, {1, true}, {3, false}};
  for (size_t i = 0; i < expected.size(); ++i)
    EXPECT_EQ(std::pair(rows[i].rank->place, rows[i].rank->tied), expected[i]);
  EXPECT_FALSE(rows[4].rank);
}

}  // namespace
}  // namespace wg::measure
