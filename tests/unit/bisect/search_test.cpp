#include "bisect/search.hpp"

#include <gmock/gmock.h>

#include <set>

#include "base/random.hpp"

namespace wg::bisect {
namespace {

using testing::ElementsAre;

bool has(const Choice& choice, size_t flag) { return std::ranges::count(choice, flag) > 0; }

// A machine on which each trial has a true time. One of 0 fails.
struct Machine {
  std::function<double(const Choice&)> truth;
  double noise = 0.003;
  // The share of processes that a neighbour makes up to four times as slow, which their own intervals do not show.
  double disturbed = 0;
  Random random{1};
  std::set<Choice> trials;
  int processes = 0;

  Search run(Search (*find)(size_t, Evidence&), size_t count, Policy policy = {}) {
    Evidence evidence(
        [&](const Choice& choice, bool /*keep*/) -> std::optional<Reading> {
          trials.insert(choice);
          ++processes;
          if (truth(choice) == 0) return std::nullopt;
          const double delay = random.uniform() < disturbed ? random.uniform(1, 4) : 1;
          return Reading{1e6 * truth(choice) * delay * std::exp(noise * random.normal()), noise * noise};
        },
        policy);
    return find(count, evidence);
  }
};

std::set<Choice> culprits_of(const Search& search) {
  std::set<Choice> culprits;
  for (const Step& step : search.steps) culprits.insert(step.culprits);
  return culprits;
}

TEST(Bisect, FindsAnyOneOf32InNineTrials) {
  for (size_t harmful = 0; harmful < 32; ++harmful) {
    Machine machine{.truth = [&](const Choice& flags) { return has(flags, harmful) ? 1.3 : 1; },
                    .random = Random(harmful)};
    const Search search = machine.run(find_flags, 32);
    ASSERT_THAT(culprits_of(search), ElementsAre(Choice{harmful}));
    EXPECT_NEAR(search.steps[0].slowdown.ratio, 1.3, 0.02);
    EXPECT_LE(machine.trials.size(), 9U);
    EXPECT_LE(machine.processes, 13);
  }
}

TEST(Bisect, SamplesMoreOnlyWhereNoiseHidesTheAnswer) {
  int right = 0;
  int within_twelve = 0;
  int processes = 0;
  for (size_t seed = 0; seed < 200; ++seed) {
    Machine machine{.truth = [&](const Choice& flags) { return has(flags, seed % 32) ? 1.1 : 1; },
                    .noise = 0.025,
                    .random = Random(seed)};
    right += culprits_of(machine.run(find_flags, 32)) == std::set{Choice{seed % 32}} ? 1 : 0;
    within_twelve += machine.trials.size() <= 12 ? 1 : 0;
    processes += machine.processes;
  }
  EXPECT_GE(right, 196);
  EXPECT_GE(within_twelve, 196);
  EXPECT_GT(processes, 200 * 20);
}

TEST(Bisect, BlamesNoInnocentFlagOnADisturbedMachine) {
  int right = 0;
  int wrong = 0;
  for (size_t seed = 0; seed < 200; ++seed) {
    Machine machine{[&](const Choice& flags) { return has(flags, seed % 32) ? 3 : 1; }, 0.05, 0.1, Random(seed)};
    const std::set<Choice> culprits = culprits_of(machine.run(find_flags, 32));
    (culprits == std::set{Choice{seed % 32}} ? right : wrong) += culprits.empty() ? 0 : 1;
  }
  EXPECT_GE(right, 190);
  EXPECT_LE(wrong, 1);
}

TEST(Bisect, HarmlessFlagsAreAcquittedOrLeftOpenButNotBlamed) {
  int blamed = 0;
  for (size_t seed = 0; seed < 300; ++seed) {
    const auto same = [](const Choice& /*flags*/) { return 1; };
    Machine quiet{.truth = same, .random = Random(seed)};
    EXPECT_EQ(quiet.run(find_flags, 32).whole.verdict, Outcome::kSame);
    EXPECT_EQ(quiet.trials.size(), 2U);
    Machine loud{same, 0.02, 0.2, Random(seed)};
    blamed += loud.run(find_flags, 32).steps.empty() ? 0 : 1;
  }
  EXPECT_LE(blamed, 1);
}

TEST(Bisect, ASlowdownThatNoiseCouldHideIsNotCalledNone) {
  int acquitted = 0;
  for (size_t seed = 0; seed < 200; ++seed) {
    Machine machine{
        .truth = [](const Choice& flags) { return has(flags, 3) ? 1.05 : 1; }, .noise = 0.05, .random = Random(seed)};
    acquitted += machine.run(find_flags, 8).whole.verdict == Outcome::kSame ? 1 : 0;
  }
  EXPECT_LE(acquitted, 10);
}

TEST(Bisect, FindsEveryPair) {
  for (size_t second = 1; second < 12; ++second) {
    for (size_t first = 0; first < second; ++first) {
      Machine machine{[&](const Choice& flags) { return has(flags, first) && has(flags, second) ? 2 : 1; }};
      const Search search = machine.run(find_flags, 12);
      ASSERT_THAT(culprits_of(search), ElementsAre(Choice{first, second}));
      EXPECT_THAT(search.steps[0].alone_ratios, testing::Each(testing::DoubleNear(1, 0.02)));
    }
  }
}

TEST(Bisect, GoesOnWhileOtherFlagsDoHarm) {
  const auto found = [](std::function<double(const Choice&)> truth) {
    return culprits_of(Machine{std::move(truth)}.run(find_flags, 20));
  };
  EXPECT_THAT(found([](const Choice& f) { return (has(f, 4) ? 1.1 : 1) * (has(f, 17) ? 2 : 1); }),
              ElementsAre(Choice{4}, Choice{17}));
  EXPECT_THAT(found([](const Choice& f) { return has(f, 4) || has(f, 17) ? 2 : 1; }),
              ElementsAre(Choice{4}, Choice{17}));
  EXPECT_THAT(found([](const Choice& f) { return has(f, 1) && has(f, 9) && has(f, 19) ? 2 : 1; }),
              ElementsAre(Choice{1, 9, 19}));
  // The second does harm only beside the first.
  EXPECT_THAT(found([](const Choice& f) { return has(f, 4) ? has(f, 17) ? 3 : 2 : 1; }),
              ElementsAre(Choice{4}, Choice{17}));
  // A later flag that helps takes nothing from the blame.
  EXPECT_THAT(found([](const Choice& f) { return (has(f, 4) ? 2 : 1) * (has(f, 17) ? 0.8 : 1); }),
              ElementsAre(Choice{4}));
}

TEST(Bisect, StepsAroundFlagsThatFailWithoutAnother) {
  Machine machine{[](const Choice& f) { return has(f, 6) && !has(f, 9) ? 0 : has(f, 7) ? 2 : 1; }};
  const Search search = machine.run(find_flags, 16);
  ASSERT_THAT(culprits_of(search), ElementsAre(Choice{7}));
  EXPECT_TRUE(search.steps[0].is_minimal);
}

TEST(Bisect, AProcessThatFailsOnceCondemnsNoTrialThatHasRun) {
  Machine machine;
  machine.truth = [&](const Choice& f) { return f.empty() && machine.processes % 3 == 0 ? 0 : has(f, 7) ? 2 : 1; };
  EXPECT_THAT(culprits_of(machine.run(find_flags, 16)), ElementsAre(Choice{7}));
}

TEST(Bisect, FindsEachStepAmongBuilds) {
  Machine machine{[](const Choice& build) { return (build[0] >= 5 ? 1.1 : 1) * (build[0] >= 41 ? 1.5 : 1); }};
  const Search search = machine.run(find_builds, 64);
  ASSERT_THAT(culprits_of(search), ElementsAre(Choice{5}, Choice{41}));
  EXPECT_EQ(search.steps[1].before, Choice{40});
  EXPECT_LE(machine.trials.size(), 14U);
}

TEST(Bisect, BrokenBuildsWidenTheAnswerOnlyIfTheyLieAtTheStep) {
  const auto broken = [](size_t first, size_t last) {
    return Machine{[=](const Choice& build) {
             return build[0] >= first && build[0] <= last ? 0 : build[0] >= 12 ? 2 : 1;
           }}
        .run(find_builds, 16);
  };
  EXPECT_THAT(culprits_of(broken(6, 9)), ElementsAre(Choice{12}));
  EXPECT_THAT(culprits_of(broken(10, 12)), ElementsAre(Choice{10, 11, 12, 13}));
  EXPECT_FALSE(broken(10, 12).steps.at(0).is_minimal);
}

TEST(Bisect, ADriftOverManyBuildsHasNoCulprit) {
  const Search search =
      Machine{[](const Choice& build) { return 1 + 0.005 * static_cast<double>(build[0]); }}.run(find_builds, 40);
  EXPECT_TRUE(search.steps.empty());
  EXPECT_TRUE(search.left_unexplained);
}

}  // namespace
}  // namespace wg::bisect
