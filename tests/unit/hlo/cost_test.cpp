#include <gmock/gmock.h>

#include "base/format.hpp"
#include "base/random.hpp"
#include "hlo/cost/analysis.hpp"
#include "hlo/devices.hpp"
#include "hlo/modules.hpp"

namespace wg::hlo {
namespace {

using testing::ElementsAre;

int64_t between(Random& random, int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random.below(high - low + 1));
}

TEST(Convolution, CountsTheProductsThatALoopOverThemAllFinds) {
  Random random(2);
  for (int round = 0; round < 500; ++round) {
    const int64_t input = between(random, 1, 12), kernel = between(random, 1, 6), output = between(random, 1, 20);
    const int64_t stride = between(random, 1, 6), low = between(random, -3, 8);
    const int64_t base = between(random, 1, 6), dilation = between(random, 1, 4);
    int products = 0;
    for (int64_t place = 0; place < output * kernel; ++place) {
      const int64_t at = place / kernel * stride - low + place % kernel * dilation;
      products += at >= 0 && at % base == 0 && at / base < input ? 1 : 0;
    }
    const std::string text = wg::format(
        "e {{ c = f32[1,{},1] convolution(f32[1,{},1] parameter(0), f32[{},1,1] parameter(1)), "
        "dim_labels=b0f_0io->b0f, "
        "window={{size={} stride={} pad={}_0 lhs_dilate={} rhs_dilate={}}} }}",
        output, input, kernel, kernel, stride, low, base, dilation);
    EXPECT_EQ(total_cost(*parse(text), CostModel::kXla).flops, 2 * products) << text;
  }
}

// The limit rides in the loop's state.
std::optional<int64_t> trips_of(std::string_view test, std::string_view next, int64_t start, int64_t limit,
                                int64_t step, std::string_view next_limit = "limit") {
  const std::string state = "s = (s8[], s8[]) parameter(0)\n i = copy(s#0)\n limit = copy(s#1)\n";
  const auto module =
      parse(wg::format("test {{ {} ROOT r = {} }}\n next {{ {} step = s8[] constant({})\n ROOT r = tuple({}, {}) }}\n"
                       "e {{ w = while(tuple(s8[] constant({}), s8[] constant({}))), condition=test, body=next }}",
                       state, test, state, step, next, next_limit, start, limit));
  return analyze_cost(*module, CostModel::kExecuted).loops.at(0).trips;
}

TEST(TripCount, IsWhatRunningTheLoopGives) {
  using Holds = bool (*)(int64_t, int64_t);
  const std::pair<std::string_view, Holds> tests[] = {
      {"LT", [](int64_t a, int64_t b) { return a < b; }},  {"LE", [](int64_t a, int64_t b) { return a <= b; }},
      {"GT", [](int64_t a, int64_t b) { return a > b; }},  {"GE", [](int64_t a, int64_t b) { return a >= b; }},
      {"NE", [](int64_t a, int64_t b) { return a != b; }}, {"EQ", [](int64_t a, int64_t b) { return a == b; }}};
  Random random(3);
  for (int round = 0; round < 1000; ++round) {
    const auto& [direction, holds] = tests[random.below(std::size(tests))];
    const int64_t start = between(random, -20, 20), limit = between(random, -127, 127), step = between(random, -9, 9);
    const bool swapped = random.below(2) == 0, subtracts = random.below(2) == 0;
    std::optional<int64_t> expected = 0;
    for (int64_t i = start; expected && (swapped ? holds(limit, i) : holds(i, limit));) {
      i += subtracts ? -step : step;
      // A counter that wraps around or stands still is beyond what we derive.
      expected = i < -128 || i > 127 || step == 0 ? std::nullopt : std::optional(*expected + 1);
    }
    const std::string test = wg::format("compare({}), direction={}", swapped ? "limit, i" : "i, limit", direction);
    EXPECT_EQ(trips_of(test, subtracts ? "subtract(i, step)" : "add(step, i)", start, limit, step), expected)
        << test << " from " << start << " to " << limit << " by " << step;
  }
}

TEST(TripCount, IsNotGuessed) {
  constexpr std::string_view kLess = "compare(i, limit), direction=LT";
  EXPECT_EQ(trips_of(kLess, "add(i, step)", 1, 9, 2), 4);
  EXPECT_EQ(trips_of(kLess, "multiply(i, step)", 1, 9, 2), std::nullopt);
  EXPECT_EQ(trips_of(kLess, "add(limit, step)", 1, 9, 2), std::nullopt);
  EXPECT_EQ(trips_of(kLess, "add(i, step)", 1, 9, 2, "subtract(limit, step)"), std::nullopt);
}

Fields root_fields(const Module& module) { return module.entry->root->fields; }

TEST(Shards, FollowTheOrderOfDevices) {
  const auto offsets = [](const std::string& sharding) {
    const auto module = parse("e { a = f32[5,6] parameter(0), sharding=" + sharding + " }");
    std::vector<std::string> texts;
    for (const Shard& shard :
         shards_of(root_fields(*module).text(instruction_field::kSharding), std::array<int64_t, 2>{5, 6}, 4)) {
      texts.push_back(join_integers(shard.offsets) + " " + join_integers(shard.dims, "x"));
    }
    return texts;
  };
  EXPECT_THAT(offsets("{devices=[2,2]<=[2,2]T(1,0)}"), ElementsAre("0,0 3x3", "3,0 3x3", "0,3 3x3", "3,3 3x3"));
  EXPECT_THAT(offsets("{devices=[1,2,2]3,1,0,2 last_tile_dim_replicate}"),
              ElementsAre("0,3 5x3", "0,0 5x3", "0,3 5x3", "0,0 5x3"));
  EXPECT_THAT(offsets("{mesh['a'=2,'b'=2], [{'b'}, {}]}"), ElementsAre("0,0 3x6", "3,0 3x6", "0,0 3x6", "3,0 3x6"));
  EXPECT_THAT(offsets("{replicated}"), testing::Each("0,0 5x6"));
}

TEST(DeviceGroups, OfAMeshAreSpeltOutForAnOlderXla) {
  const auto module =
      parse("e { a = f32[8] all-to-all(f32[8] parameter(0)), replica_groups=mesh['a'=2,'b'=4] {'b':(1)2} }");
  std::vector<std::string> groups;
  for (const Fields group : root_fields(*module).messages({instruction_field::kDeviceList, 1}))
    groups.push_back(join_integers(group.integers(1)));
  EXPECT_THAT(groups, ElementsAre("0,2", "1,3", "4,6", "5,7"));
  EXPECT_EQ(devices_needed(*module).replicas, 8);
}

}  // namespace
}  // namespace wg::hlo
