#include "device/cupti/counters.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "explain/metrics.hpp"

namespace wg::device {
namespace {

// A100, L4, H100, B200 and RTX 5090.
TEST(Counters, EveryChipHasAMetricForEachFigureInAFewPasses) {
  // CUPTI loads its host library with RTLD_DEEPBIND, at which AddressSanitizer ends the program.
  if (dlsym(RTLD_DEFAULT, "__asan_init") != nullptr) GTEST_SKIP() << "needs a build without sanitizers";
  const DynamicLibrary cupti = require_cuda_library(kCupti);
  for (const char* chip : {"GA100", "AD104", "GH100", "GB100", "GB202"}) {
    const CounterPlan plan = plan_counters(cupti, chip, explain::metric_names());
    EXPECT_LE(plan.passes, 10U) << chip;
    // Each chip has one of two names for the bytes that memory reads, and for those that it writes.
    EXPECT_EQ(plan.metrics.size() + 2, explain::metric_names().size()) << chip;
    explain::Observation launch{.clock_mhz = 1000};
    for (const std::string& metric : plan.metrics) launch.counters[metric] = 1;
    EXPECT_EQ(count_of(explain::Count::kDramReadBytes, launch), 1) << chip;
    EXPECT_EQ(count_of(explain::Count::kDramWrittenBytes, launch), 1) << chip;
  }
  EXPECT_TRUE(plan_counters(cupti, "GH100", {"sm__no_such_counter.sum", "smsp__inst_executed.sum"}).metrics.size() ==
              1);
}

}  // namespace
}  // namespace wg::device
