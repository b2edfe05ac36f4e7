#include "measure/race.hpp"

#include <gmock/gmock.h>

#include <fstream>
#include <iterator>
#include <map>
#include <sstream>

#include "measure/card_profile.hpp"
#include "measure/pooling.hpp"
#include "measure/racing.hpp"
#include "measure/ranking.hpp"
#include "measure/simulated_gpu.hpp"

namespace wg::measure {
namespace {

using testing::ElementsAre;

constexpr RaceRules kRules{.tie = 0.007, .step_ns = 32, .usual_noise = 0.012};

Race race_of(const std::vector<double>& truths_ns, uint64_t seed, double outliers = 0) {
  Random random(seed);
  Race race(truths_ns.size(), kRules);
  while (!race.is_decided() && race.rounds() < 200) {
    for (const size_t runner : race.runners())
      race.add(runner, truths_ns[runner] * (1 + 0.004 * random.normal() + (random.uniform() < outliers ? 0.2 : 0)));
    race.end_round();
  }
  return race;
}

Plan plan_for(Mode mode, const Limits& limits = {}) {
  return make_plan(Subject::kKernel, mode, Cache::kWarm, limits, built_in_profile("NVIDIA H200"));
}

TEST(Race, ATieGoesToTheFirstAndNotTheFastest) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    const Race race = race_of({104e3, 100.2e3, 150e3, 100e3, 100.1e3}, seed);
    EXPECT_EQ(race.winner(), 1) << seed;
    EXPECT_THAT(race.runners(), ElementsAre(1, 3, 4));
  }
}

TEST(Race, TheWinnerIsWithinAPercentOfTheBestInSpiteOfOutliers) {
  int right = 0;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed + 1000);
    std::vector<double> truths_ns(30);
    for (double& ns : truths_ns) ns = 50e3 * (1 + 0.3 * random.uniform() * random.uniform());
    right += truths_ns[race_of(truths_ns, seed, 0.03).winner()] <= 1.01 * std::ranges::min(truths_ns) ? 1 : 0;
  }
  EXPECT_GE(right, 194);
}

TEST(Race, OnRecordedSamplesItPicksWithinAPercent) {
  // The long run's time, and then samples.
  std::map<std::string, std::vector<std::vector<double>>> problems;
  std::ifstream file("tests/fixtures/race/h200_events.txt");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string name;
    if (words >> name && name != "#")
      problems[name].emplace_back(std::istream_iterator<double>(words), std::istream_iterator<double>());
  }
  ASSERT_EQ(problems.size(), 4);
  for (const auto& [name, candidates] : problems) {
    Random random(1);
    int right = 0;
    for (int trial = 0; trial < 100; ++trial) {
      Race race(candidates.size(), {.tie = 0.007, .step_ns = 32, .usual_noise = 0.012, .usual_noise_ns = 450});
      while (!race.is_decided() && race.rounds() < 20) {
        for (const size_t runner : race.runners())
          race.add(runner, candidates[runner][1 + random.below(candidates[runner].size() - 1)]);
        race.end_round();
      }
      // Short kernels need CUPTI to part them, so there the best must only stay in.
      const double best_ns = std::ranges::min(candidates)[0];
      const auto is_right = [&](size_t one) { return candidates[one][0] <= 1.01 * best_ns; };
      right += (best_ns > 50e3 ? is_right(race.winner()) : std::ranges::any_of(race.runners(), is_right)) ? 1 : 0;
    }
    EXPECT_GE(right, 95) << name;
  }
}

TEST(Race, TimesWithinAStepOfACoarseTimerTie) {
  Race race(3, {.tie = 0.007, .step_ns = 1024, .usual_noise = 0.012});
  while (!race.is_decided() && race.rounds() < 100) {
    for (const size_t runner : race.runners())
      race.add(runner, std::array{8192.0, race.rounds() % 2 == 0 ? 4096.0 : 5120.0, 4096.0}[runner]);
    race.end_round();
  }
  EXPECT_EQ(race.winner(), 1);
}

TEST(Racing, ClearLosersTakeOneOrTwoSamples) {
  SimulatedGpu gpu;
  for (int i = 0; i < 40; ++i) gpu.work_ns.push_back(100e3 * (1.15 + 0.05 * i));
  std::swap(gpu.work_ns[0], gpu.work_ns[17]);
  const RaceResult result = find_winner(gpu, plan_for(Mode::kBurst), Metric::kSpan);
  EXPECT_EQ(result.winner, 17);
  EXPECT_LT(gpu.order_taken.size(), 2 * gpu.work_ns.size());
}

TEST(Racing, AtThePowerLimitFinalistsTakeLongTurns) {
  SimulatedGpu gpu;
  gpu.work_ns = {300e3, 204e3, 200e3};
  const RaceResult result = find_winner(gpu, plan_for(Mode::kSustained), Metric::kBusy);
  EXPECT_THAT(result.places, ElementsAre(3, 2, 1));
  EXPECT_NEAR(result.measurements[2].time.median_ns, 200e3 / 0.85, 3e3);
  // A batch takes 25 ms.
  const auto last_turn =
      std::ranges::adjacent_find(gpu.order_taken.rbegin(), gpu.order_taken.rend(), std::not_equal_to());
  EXPECT_GE(last_turn - gpu.order_taken.rbegin(), 12);
}

TEST(Racing, OnlyFinalistsAreTimedInFullAndALoserNeverOutranksThem) {
  SimulatedGpu gpu;
  gpu.work_ns = {106e3, 100e3, 400e3, 100.05e3};
  std::vector<Benchmark> rows;
  for (Measurement& measurement : measure(gpu, plan_for(Mode::kBurst, {.race = true}))) {
    std::move(measurement).store_in(rows.emplace_back());
    rows.back().rank = Rank{.group = "all", .batch = "one"};
  }
  EXPECT_TRUE(rows[0].lost_race() && rows[2].lost_race());
  EXPECT_EQ(rows[1].trust->verdict, Verdict::kTrusted);
  EXPECT_LE(rows[2].time->samples_ns.size(), 3);
  EXPECT_LT(rows[2].time->ci_low_ns, 0.98 * 400e3);
  EXPECT_FALSE(pool_processes({rows[0], rows[1], rows[1]}).lost_race());
  EXPECT_TRUE(pool_processes({rows[0], rows[0], rows[1]}).lost_race());
  rows[0].time->median_ns = 99e3;
  rank_candidates(rows);
  EXPECT_THAT((std::array{rows[0].rank->place, rows[1].rank->place, rows[2].rank->place, rows[3].rank->place}),
              ElementsAre(3, 1, 4, 1));
}

}  // namespace
}  // namespace wg::measure
