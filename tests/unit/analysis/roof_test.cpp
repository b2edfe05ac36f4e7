#include "analysis/roof.hpp"

#include <gtest/gtest.h>

namespace wg::analysis {
namespace {

Card card(int architecture, int multiprocessors, double boost_mhz) {
  return {.architecture = architecture, .multiprocessors = multiprocessors, .max_clock_mhz = boost_mhz};
}

TEST(Roof, PeaksMatchTheDatasheets) {
  const std::tuple<Card, Math, double> dense_teraflops[] = {
      {card(70, 80, 1530), Math::kF16, 125},   {card(70, 80, 1530), Math::kF64, 7.8},
      {card(80, 108, 1410), Math::kBf16, 312}, {card(80, 108, 1410), Math::kF32, 19.5},
      {card(80, 108, 1410), Math::kTf32, 156}, {card(89, 58, 2040), Math::kF32, 30.3},
      {card(89, 58, 2040), Math::kFp8, 242.5}, {card(90, 132, 1830), Math::kBf16, 989},
      {card(90, 132, 1980), Math::kF32, 67},   {card(100, 148, 1855), Math::kBf16, 2250}};
  for (const auto& [gpu, math, expected] : dense_teraflops) {
    EXPECT_NEAR(peak_flops_per_s(gpu, math).value() / 1e12, expected, 0.01 * expected);
  }
  EXPECT_FALSE(peak_flops_per_s(card(70, 80, 1530), Math::kBf16));
  EXPECT_FALSE(peak_flops_per_s(card(999, 80, 1530), Math::kF32));
}

TEST(Roof, TheSlowerLimitBounds) {
  Card a100 = card(80, 108, 1410);
  a100.memory_clock_mhz = 1215;
  a100.memory_bus_bits = 5120;
  const Roof copy = roof_of(a100, Math::kF32, 1e6, 1555.2e6, 2e6).value();
  EXPECT_EQ(copy.bound, "memory");
  EXPECT_NEAR(copy.share, 0.5, 1e-9);
  EXPECT_EQ(roof_of(a100, Math::kF32, 1e12, 1e6, 1e9).value().bound, "compute");
}

}  // namespace
}  // namespace wg::analysis
