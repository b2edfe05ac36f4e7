#include "analysis/spread.hpp"

#include <gtest/gtest.h>

#include <functional>

#include "base/random.hpp"
#include "trace/summary.hpp"

namespace wg::analysis {
namespace {

constexpr double kTypicalNs = 100'000;

struct NoiseModel {
  const char* name;
  double correlation = 0;
  bool heavy_tailed = false;
  int64_t step_ns = 1;
  // Of a typical launch.
  double size = 0.02;
  bool one_sided = false;
};

constexpr NoiseModel kNoises[] = {
    {"normal"},
    {"heavy-tailed", 0, true},
    {"outliers", 0, true, 1, 0.02, true},
    {"correlated", 0.8},
    {"strongly correlated", 0.95},
    {"quantised", 0, false, 1000, 0.004},
    {"quantised and correlated", 0.9, false, 1000, 0.005},
    {"all three", 0.8, true, 1000},
};

class NoiseSource {
 public:
  NoiseSource(const NoiseModel& model, uint64_t seed) : model_(model), random_(seed) {
    for (int i = 0; i < 100; ++i) next();
  }

  double next() {
    double shock = random_.normal();
    // Student's t with three degrees of freedom.
    if (model_.heavy_tailed) shock /= std::hypot(random_.normal(), random_.normal(), random_.normal());
    if (model_.one_sided) shock = std::abs(shock);
    level_ = model_.correlation * level_ + std::sqrt(1 - model_.correlation * model_.correlation) * shock;
    return model_.size * level_;
  }

 private:
  NoiseModel model_;
  Random random_;
  double level_ = 0;
};

// What a test decides for each launch.
struct Plan {
  double factor = 1;
  uint32_t grid = 128;
  int device = 0;
  const char* op = "";
  const char* predecessor = nullptr;
  bool overlapped = false;
  uint32_t clock_mhz = 0;
  int64_t idle_ns = 2000;
};
using Planner = std::function<Plan(int launch, Random&)>;

Spread spread_of(const Planner& planner, const NoiseModel& model, uint64_t seed, int launches) {
  Timeline timeline;
  NoiseSource noise(model, seed);
  Random random(~seed);
  int64_t now = 0;
  for (int i = 0; i < launches; ++i) {
    const Plan plan = planner(i, random);
    DeviceTimeline& device = timeline.device(plan.device);
    const auto add = [&](const char* name, uint32_t stream, uint32_t grid, int64_t duration, uint32_t site) {
      device.activities.push_back(
          {now, duration,
           timeline.operations.add(
               {.name = timeline.strings.add(name), .stream = stream, .grid = {grid, 1, 1}, .block = {256, 1, 1}}),
           site});
    };
    now += plan.idle_ns;
    if (plan.predecessor != nullptr) {
      add(plan.predecessor, 7, 1, 1000, 0);
      now += 1000;
    }
    const int64_t duration =
        model.step_ns * std::llround(std::max(0.1, plan.factor + noise.next()) * kTypicalNs / model.step_ns);
    add("gemm", 7, plan.grid, duration, timeline.sites.add({.op = timeline.strings.add(plan.op)}));
    if (plan.overlapped) add("other", 9, 1, duration - 1000, 0);
    if (plan.clock_mhz != 0) device.clocks.push_back({now + duration - 1, plan.clock_mhz, 0, 4});
    now += duration;
  }
  timeline.finish();
  TraceStats stats = trace::summarize(timeline);
  explain_spreads(timeline, {}, 1, stats);
  return stats.kernels.at(0).spread.value();
}

bool has_cause(const Spread& spread) {
  return spread.cause != SpreadCause::kNone && spread.cause != SpreadCause::kUnknown;
}

struct Planted {
  const char* name;
  SpreadCause cause;
  Planner planner;
};

const Planted kPlanted[] = {
    {"two shapes", SpreadCause::kShape, [](int, Random& r) { return r.below(2) != 0 ? Plan{1.3, 256} : Plan{}; }},
    {"one launch of another shape", SpreadCause::kShape, [](int i, Random&) { return i == 0 ? Plan{5, 999} : Plan{}; }},
    {"every shape differs", SpreadCause::kShape,
     [](int i, Random&) { return Plan{1 + i * 37 % 200 / 200.0, 200U + i * 37 % 200}; }},
    {"two devices", SpreadCause::kDevice,
     [](int i, Random&) { return Plan{.factor = 1 + 0.2 * (i % 2), .device = i % 2}; }},
    {"two ops", SpreadCause::kCallSite,
     [](int, Random& r) { return r.below(3) == 0 ? Plan{.factor = 1.3, .op = "a"} : Plan{.op = "b"}; }},
    {"two predecessors", SpreadCause::kCallSite,
     [](int, Random& r) {
       return r.below(2) == 0 ? Plan{.factor = 1.3, .predecessor = "a"} : Plan{.predecessor = "b"};
     }},
    {"every fifth", SpreadCause::kCallSite, [](int i, Random&) { return Plan{i % 5 == 3 ? 1.3 : 1}; }},
    {"first launch", SpreadCause::kWarmup, [](int i, Random&) { return Plan{i == 0 ? 3.0 : 1}; }},
    {"ten warm-ups", SpreadCause::kWarmup, [](int i, Random&) { return Plan{i < 10 ? 1.4 : 1}; }},
    {"fading warm-up", SpreadCause::kWarmup, [](int i, Random&) { return Plan{1 + std::exp(-i / 3.0)}; }},
    {"after rests", SpreadCause::kWarmup,
     [](int, Random& r) { return r.below(10) == 0 ? Plan{.factor = 1.4, .idle_ns = 50'000'000} : Plan{}; }},
    {"step up", SpreadCause::kStep, [](int i, Random&) { return Plan{i < 120 ? 1 : 1.2}; }},
    {"step down", SpreadCause::kStep, [](int i, Random&) { return Plan{i < 80 ? 1.2 : 1}; }},
    {"slow spell", SpreadCause::kStep, [](int i, Random&) { return Plan{i > 70 && i < 130 ? 1.3 : 1}; }},
    {"drift", SpreadCause::kDrift, [](int i, Random&) { return Plan{1 + 0.3 * i / 200}; }},
    {"settling", SpreadCause::kDrift, [](int i, Random&) { return Plan{1.4 - 0.4 * std::exp(-i / 50.0)}; }},
    {"throttling", SpreadCause::kClock,
     [](int i, Random&) { return i < 90 ? Plan{.clock_mhz = 1980} : Plan{.factor = 1.2, .clock_mhz = 1650}; }},
    {"a step at a steady clock", SpreadCause::kStep,
     [](int i, Random&) { return Plan{.factor = i < 90 ? 1 : 1.2, .clock_mhz = 1980}; }},
    {"overlap", SpreadCause::kOverlap,
     [](int, Random& r) { return r.below(3) == 0 ? Plan{.factor = 1.3, .overlapped = true} : Plan{}; }},
    {"overlap at one place", SpreadCause::kOverlap,
     [](int i, Random&) { return i % 4 == 1 ? Plan{.factor = 1.3, .overlapped = true} : Plan{}; }},
};

TEST(Spread, EachPlantedCauseIsNamed) {
  constexpr int kSeeds = 10;
  for (const Planted& planted : kPlanted) {
    for (const NoiseModel& model :
         {NoiseModel{"none", 0, false, 1, 0}, kNoises[0], kNoises[1], kNoises[3], kNoises[7]}) {
      int named = 0;
      std::string other;
      for (int seed = 0; seed < kSeeds; ++seed) {
        const Spread spread = spread_of(planted.planner, model, seed, 200);
        named += spread.cause == planted.cause ? 1 : 0;
        if (spread.cause != planted.cause) other = spread.sentence;
      }
      EXPECT_GE(named, model.heavy_tailed ? kSeeds - 1 : kSeeds)
          << planted.name << ", noise " << model.name << ": " << other;
    }
  }
}

// Shapes, ops, overlap and the clock all vary here, but none bears on the time.
Plan irrelevant(int i, Random& random) {
  return {.grid = 128U << random.below(2),
          .op = random.below(2) != 0 ? "a" : "b",
          .overlapped = random.below(4) == 0,
          .clock_mhz = 1980U - 15 * (i / 40 % 3)};
}

TEST(Spread, NoiseAloneRarelyGetsACause) {
  constexpr int kSeeds = 200;
  const std::pair<Planner, int> cases[] = {{[](int, Random&) { return Plan{}; }, 30},
                                           {[](int, Random&) { return Plan{}; }, 200},
                                           {[](int, Random&) { return Plan{}; }, 1500},
                                           {irrelevant, 210}};
  for (const NoiseModel& model : kNoises) {
    for (const auto& [planner, launches] : cases) {
      int with_cause = 0;
      std::string example;
      for (int seed = 0; seed < kSeeds; ++seed) {
        const Spread spread = spread_of(planner, model, seed, launches);
        with_cause += has_cause(spread) ? 1 : 0;
        if (has_cause(spread)) example = spread.sentence;
      }
      RecordProperty(std::string(model.name) + ", " + std::to_string(launches) + " launches", with_cause);
      EXPECT_LE(with_cause, kSeeds / 20) << model.name << ", " << launches << " launches: " << example;
    }
  }
}

// Launches of 4.3 ms on a GPU at its power cap. As on an H200, NVML's clock is a reading from 50 ms before its last
// renewal, which comes every 100 ms; it is asked every 25 ms.
Spread capped_loop(const std::function<double(double)>& speed_at, const NoiseModel& model, uint64_t seed,
                   int launches = 600, const std::function<double(double)>& factor_at = nullptr) {
  constexpr uint64_t kPowerCap = 4;
  Timeline timeline;
  DeviceTimeline& device = timeline.device(0);
  NoiseSource noise(model, seed);
  Random random(~seed);
  const uint32_t operation = timeline.operations.add({.name = timeline.strings.add("gemm")});
  int64_t now = 0;
  for (int i = 0; i < launches; ++i) {
    const double factor = factor_at ? factor_at(1.0 * i / launches) : 1 / speed_at(now * 1e-9);
    const int64_t duration = std::llround(4.3e6 * std::max(0.1, factor + noise.next()));
    device.activities.push_back({now, duration, operation, 0});
    now += duration;
  }
  const double phase = 0.1 * random.uniform();
  const double wander = random.uniform() * 6;
  for (int64_t asked = 0; asked < now + 200'000'000; asked += 25'000'000) {
    const double read_at = std::floor((asked * 1e-9 - phase) / 0.1) * 0.1 + phase - 0.05;
    const double mhz = 1905 * speed_at(read_at) + 12 * std::sin(wander + 9 * read_at);
    device.clocks.push_back({asked, static_cast<uint32_t>(15 * std::lround(mhz / 15)), 0, kPowerCap});
  }
  timeline.finish();
  TraceStats stats = trace::summarize(timeline);
  explain_spreads(timeline, {}, 1, stats);
  return stats.kernels.at(0).spread.value();
}

TEST(Spread, ADipOfTheClockIsNamedEvenIfNvmlHardlySeesIt) {
  constexpr int kSeeds = 100;
  for (const double length_s : {0.07, 0.12, 0.25}) {
    int named = 0;
    std::string other;
    for (int seed = 0; seed < kSeeds; ++seed) {
      const double start_s = 0.5 + 0.0137 * seed;
      const auto speed_at = [&](double s) { return s > start_s && s < start_s + length_s ? 0.87 : 1; };
      const Spread spread = capped_loop(speed_at, {"slight", 0.9, false, 1, 0.003}, seed);
      named += spread.cause == SpreadCause::kClock ? 1 : 0;
      if (spread.cause != SpreadCause::kClock) other = spread.sentence;
    }
    EXPECT_GE(named, kSeeds - 1) << length_s << " s: " << other;
  }
}

TEST(Spread, NoiseAloneRarelyGetsACauseOnACappedGpu) {
  constexpr int kSeeds = 200;
  for (const NoiseModel& model : kNoises) {
    int with_cause = 0;
    for (int seed = 0; seed < kSeeds; ++seed)
      with_cause += has_cause(capped_loop([](double) { return 1.0; }, model, seed)) ? 1 : 0;
    RecordProperty(model.name, with_cause);
    EXPECT_LE(with_cause, kSeeds / 20) << model.name;
  }
}

// Of 200 loops that ignore a hunting cap, whose clock has a new level every 120 ms, partly like the last.
int times_blamed(const NoiseModel& model, int launches, const std::function<double(double)>& factor_at) {
  constexpr int kSeeds = 200;
  int blamed = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    NoiseSource hunting({"hunting", 0.6, false, 1, 0.06}, kSeeds + seed);
    std::vector<double> speeds(40);
    for (double& speed : speeds) speed = 0.8 + hunting.next();
    const auto speed_at = [&](double s) { return speeds.at(static_cast<size_t>(std::max(0.0, s) / 0.12)); };
    blamed += capped_loop(speed_at, model, seed, launches, factor_at).cause == SpreadCause::kClock ? 1 : 0;
  }
  return blamed;
}

TEST(Spread, ASwingingClockIsRarelyBlamedByWorkThatIgnoresIt) {
  for (const int launches : {60, 120, 240, 372, 600}) {
    for (const NoiseModel& model : kNoises)
      EXPECT_LE(times_blamed(model, launches, [](double) { return 1.0; }), 10) << model.name << ", " << launches;
  }
}

TEST(Spread, ASwingingClockRarelyTakesTheBlameForAStepOrADrift) {
  constexpr NoiseModel kSlight{"slight", 0.9, false, 1, 0.003};
  for (const int launches : {372, 600}) {
    EXPECT_LE(times_blamed(kSlight, launches, [](double done) { return done < 0.5 ? 1 : 1.08; }), 10) << launches;
    EXPECT_LE(times_blamed(kSlight, launches, [](double done) { return 1 + 0.1 * done; }), 10) << launches;
  }
}

TEST(Spread, SplitsTheVarianceOfTwoCauses) {
  // Independent effects of +-0.2 and +-0.1 over noise of 0.02: variances of 0.04, 0.01 and 0.0004, about a mean of 1.
  const Planner planner = [](int i, Random&) {
    return Plan{1 + (i % 2 == 0 ? 0.2 : -0.2) + (i < 1000 ? -0.1 : 0.1), 128U << (i % 2)};
  };
  const Spread spread = spread_of(planner, kNoises[0], 1, 2000);
  ASSERT_EQ(spread.shares.size(), 2);
  EXPECT_EQ(spread.shares[0].cause, SpreadCause::kShape);
  EXPECT_NEAR(spread.shares[0].share, 0.04 / 0.0504, 0.01);
  EXPECT_EQ(spread.shares[1].cause, SpreadCause::kStep);
  EXPECT_NEAR(spread.shares[1].share, 0.01 / 0.0504, 0.01);
  EXPECT_NEAR(spread.unexplained_share, 0.0004 / 0.0504, 0.002);
  EXPECT_NEAR(*spread.relative_without_cause, std::sqrt(0.0104), 0.003);
}

TEST(Spread, WithoutWarmupItIsThatOfTheOtherLaunches) {
  const Spread spread = spread_of([](int i, Random&) { return Plan{i == 0 ? 100.0 : 1}; }, kNoises[0], 1, 400);
  EXPECT_NEAR(*spread.relative_without_cause, 0.02, 0.002);
}

TEST(Spread, SaysWhenTheTraceCannotTell) {
  const Spread spread = spread_of([](int, Random&) { return Plan{}; }, {"wide", 0, false, 1, 0.1}, 1, 200);
  EXPECT_EQ(spread.cause, SpreadCause::kUnknown);
  EXPECT_NE(spread.advice.value().find("warpgauge trace -- CMD"), std::string::npos);
}

}  // namespace
}  // namespace wg::analysis
