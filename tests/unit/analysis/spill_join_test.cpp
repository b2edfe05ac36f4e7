#include "analysis/spill_join.hpp"

#include <gtest/gtest.h>

#include "model/timeline.hpp"

namespace wg::analysis {
namespace {

struct SpillJoin : testing::Test {
  void launch(const std::string& name, int64_t duration_ns, int32_t local_memory_bytes = -1,
              Phase phase = Phase::kSteady, ActivityKind kind = ActivityKind::kKernel) {
    const Operation operation{
        .kind = kind, .name = timeline.strings.add(name), .local_memory_bytes = local_memory_bytes};
    timeline.device(0).activities.push_back(
        {0, duration_ns, timeline.operations.add(operation), timeline.sites.add(Site{.phase = phase})});
  }

  SpillUse use_of(const Spill& spill) {
    std::vector<Spill> spills = {spill};
    join_spills(spills, device_work(timeline));
    return *spills[0].use;
  }

  Timeline timeline;
};

TEST_F(SpillJoin, ANameAloneMeansOnlyThatItMaySpill) {
  launch("dot_1", 100);
  launch("dot_1", 200);
  launch("dot_1", 5000, -1, Phase::kAutotuning);
  launch("dot_2", 5000, -1, Phase::kAutotuning);
  launch("other", 700);
  launch("copy", 9000, -1, Phase::kSteady, ActivityKind::kMemcpy);
  const SpillUse use = use_of({"dot_1"});
  EXPECT_EQ(use.verdict, SpillVerdict::kMaySpill);
  EXPECT_EQ(use.launches, 2);
  EXPECT_DOUBLE_EQ(use.share, 0.3);
  EXPECT_EQ(use_of({"dot_2"}).verdict, SpillVerdict::kAutotuningOnly);
  EXPECT_EQ(use_of({"dot_1_0"}).verdict, SpillVerdict::kNeverRan);
}

TEST_F(SpillJoin, TheFunctionThatRanDecides) {
  launch("loser_spilled", 100, 432, Phase::kAutotuning);
  launch("loser_spilled", 100, 0);
  launch("two_modules", 300, 0);
  launch("two_modules", 600, 64);
  EXPECT_EQ(use_of({"loser_spilled"}).verdict, SpillVerdict::kDoesNotSpill);
  const SpillUse use = use_of({"two_modules"});
  EXPECT_EQ(use.verdict, SpillVerdict::kSpills);
  EXPECT_EQ(use.local_memory_bytes, 64);
  EXPECT_DOUBLE_EQ(use.share, 0.6);
}

TEST_F(SpillJoin, AbsenceProvesNothingForADeviceFunctionOrATraceWithGaps) {
  EXPECT_EQ(use_of({"k"}).verdict, SpillVerdict::kNotSeen);
  launch("caller", 100, 144);
  const Spill helper{.function = "_Z6helperPf", .device_function = true};
  EXPECT_EQ(use_of(helper).verdict, SpillVerdict::kDeviceFunction);
  EXPECT_EQ(unwarned_local_memory({helper}, device_work(timeline)).at(0).name, "caller");
  launch("graph", 100, -1, Phase::kSteady, ActivityKind::kGraph);
  EXPECT_EQ(use_of({"k"}).verdict, SpillVerdict::kNotSeen);
}

TEST_F(SpillJoin, MatchesMangledNamesWithEitherDemangler) {
  launch("void mix<40>(float*, int)", 100);
  EXPECT_EQ(use_of({"_Z3mixILi40EEvPfi"}).launches, 1);
  EXPECT_EQ(use_of({"_Z3mixILi64EEvPfi"}).launches, 0);
  timeline.format = "nsys";
  launch("void <unnamed>::top<(unsigned int)8, (bool)1, const float>(T3 *)", 100);
  EXPECT_EQ(use_of({"_ZN12_GLOBAL__N_13topILj8ELb1EKfEEvPT1_"}).launches, 1);
  EXPECT_EQ(use_of({"_ZN12_GLOBAL__N_13topILj8ELb0EKfEEvPT1_"}).launches, 0);
  launch("void each<fill()::[lambda(int) (instance 2)]>(T1)", 100);
  EXPECT_EQ(use_of({"_Z4eachIZ4fillvEUliE0_EvT_"}).launches, 1);
  EXPECT_EQ(use_of({"_Z4eachIZ4fillvEUliE_EvT_"}).launches, 0);
}

}  // namespace
}  // namespace wg::analysis
