#include "analysis/roofline.hpp"

#include <gtest/gtest.h>

#include <map>

#include "analysis/graph_launches.hpp"
#include "hlo/modules.hpp"

namespace wg::analysis {
namespace {

struct MadeLaunch {
  std::string name;
  std::string op;
  int64_t start_ns;
  int64_t end_ns;
  uint32_t stream = 1;
  uint32_t grid = 1;
  ActivityKind kind = ActivityKind::kKernel;
  std::string module = "m";
};

Timeline timeline_of(const std::vector<MadeLaunch>& launches) {
  Timeline timeline;
  for (const MadeLaunch& launch : launches) {
    const uint32_t operation = timeline.operations.add({.kind = launch.kind,
                                                        .name = timeline.strings.add(launch.name),
                                                        .stream = launch.stream,
                                                        .grid = {launch.grid}});
    const uint32_t site =
        timeline.sites.add({.op = timeline.strings.add(launch.op), .module = timeline.strings.add(launch.module)});
    timeline.device(0).activities.push_back({launch.start_ns, launch.end_ns - launch.start_ns, operation, site});
  }
  timeline.finish();
  return timeline;
}

using Times = std::map<std::string, double>;

// What is not attributed stands under "?".
Times times_of(const Timeline& timeline) {
  const auto module = hlo::parse(R"(HloModule m, is_scheduled=true
    e { p = f32[8] parameter(0)  a = negate(p)  b = negate(a)  c = negate(b) })");
  const Roofline roofline = join_roofline(*module, timeline, 1);
  Times times;
  for (const RooflineRow& row : roofline.rows) times[row.name] = row.time_ns;
  for (const UnattributedKernel& kernel : roofline.unattributed) times["?"] += kernel.time_ns;
  return times;
}

Times times_after_matching(const std::vector<MadeLaunch>& plain, const std::vector<MadeLaunch>& graph) {
  Timeline timed = timeline_of(graph);
  copy_ops(timeline_of(plain), "m", timed);
  return times_of(timed);
}

TEST(Roofline, AKernelThatStartsEarlyIsNotChargedForItsWait) {
  EXPECT_EQ(times_of(timeline_of({{"gemm", "a", 0, 100}, {"sum", "b", 60, 110}, {"scale", "c", 95, 130}})),
            (Times{{"a", 100}, {"b", 10}, {"c", 20}}));
}

TEST(Roofline, KernelsThatRunSideBySideKeepTheirTimes) {
  EXPECT_EQ(times_of(timeline_of({{"gemm", "a", 0, 100}, {"sum", "b", 60, 110, 2}, {"scale", "c", 70, 90}})),
            (Times{{"a", 100}, {"b", 50}, {"c", 20}}));
}

TEST(GraphLaunches, TakeTheirOpsByKernelGridAndOrder) {
  const std::vector<MadeLaunch> plain = {
      {"gemm", "b", 0, 900}, {"gemm", "a", 1000, 1900}, {"gemm", "c", 2000, 2900, 1, 7}};
  const std::vector<MadeLaunch> graph = {
      {"gemm", "graph", 0, 30, 1, 7}, {"gemm", "graph", 40, 60}, {"gemm", "graph", 70, 80}};
  EXPECT_EQ(times_after_matching(plain, graph), (Times{{"a", 10}, {"b", 20}, {"c", 30}}));
}

TEST(GraphLaunches, CopiesAndSetsMatchUnderOtherNames) {
  using enum ActivityKind;
  const std::vector<MadeLaunch> plain = {{"MemcpyD2D", "", 0, 50, 1, 0, kMemcpy, ""},
                                         {"Memset 3", "a", 100, 150, 1, 0, kMemset},
                                         {"MemcpyD2D", "b", 200, 250, 1, 0, kMemcpy}};
  const std::vector<MadeLaunch> graph = {{"Memset 0", "graph", 0, 5, 1, 0, kMemset},
                                         {"memcpy32_post", "graph", 10, 17}};
  EXPECT_EQ(times_after_matching(plain, graph), (Times{{"a", 5}, {"b", 7}}));
}

TEST(GraphLaunches, NothingIsGuessedWhereTheCountsDiffer) {
  const std::vector<MadeLaunch> plain = {{"gemm", "a", 0, 10}, {"gemm", "b", 10, 20}, {"sum", "c", 20, 30}};
  const std::vector<MadeLaunch> graph = {{"gemm", "graph", 0, 4}, {"sum", "graph", 10, 13}, {"new", "graph", 20, 21}};
  EXPECT_EQ(times_after_matching(plain, graph), (Times{{"?", 5}, {"c", 3}}));
}

}  // namespace
}  // namespace wg::analysis
