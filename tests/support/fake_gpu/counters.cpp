// CUPTI's range profiler and PC sampling. Each kernel in a range counts as many instructions as it has threads and
// reads a MiB, and is sampled at its first instruction. A plan takes three passes.
#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <array>
#include <cstring>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "cupti.hpp"
#include "parameters.hpp"

namespace fake {
namespace {

constexpr size_t kPasses = 3;

struct Counting {
  size_t pass = 0;
  bool is_in_pass = false;
  std::string open_range;
  // By range, for each pass: the threads of its kernels.
  std::map<std::string, std::array<std::vector<double>, kPasses>> threads;
  bool samples = false;
  // As seen on a card, the range profiler leaves sampling without names until CUPTI is finalized.
  bool has_counted = false;
  std::set<const Function*> sampled;
};
Counting& counting = *new Counting;

CUptiResult permission() {
  if (parameters().counters == "busy") return CUPTI_ERROR_HARDWARE_BUSY;
  return parameters().counters == "open" ? CUPTI_SUCCESS : CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
}

CUptiResult only_if(bool is_in_order) { return is_in_order ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION; }

}  // namespace

void finalize_counting() { counting = {}; }

void count_kernel(const Launch& launch) {
  if (counting.samples && !counting.has_counted) counting.sampled.insert(launch.function);
  if (!counting.open_range.empty())
    counting.threads[counting.open_range].at(counting.pass).push_back(1.0 * launch.grid[0] * launch.block[0]);
}

// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses)
#define CALL(name, type) extern "C" CUptiResult name([[maybe_unused]] type* p)
#define SUCCEEDS(name, type) \
  CALL(name, type) { return CUPTI_SUCCESS; }

SUCCEEDS(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params)
SUCCEEDS(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params)
SUCCEEDS(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params)
SUCCEEDS(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params)
SUCCEEDS(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params)
SUCCEEDS(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params)
SUCCEEDS(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params)
SUCCEEDS(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize_Params)
SUCCEEDS(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params)
SUCCEEDS(cuptiPCSamplingSetConfigurationAttribute, CUpti_PCSamplingConfigurationInfoParams)
SUCCEEDS(cuptiPCSamplingDisable, CUpti_PCSamplingDisableParams)

CALL(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params) { return p->pChipName = "FAKE", CUPTI_SUCCESS; }
CALL(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params) { return permission(); }
CALL(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params) {
  return p->numOfPasses = kPasses, CUPTI_SUCCESS;
}
CALL(cuptiProfilerHostGetMetricProperties, CUpti_Profiler_Host_GetMetricProperties_Params) {
  return only_if(matches(p->pMetricName, "smsp__inst_executed") || matches(p->pMetricName, "dram__bytes_read"));
}

CALL(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params) {
  return counting.has_counted = true, CUPTI_SUCCESS;
}
CALL(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params) {
  counting = {};
  return p->pRangeProfilerObject = reinterpret_cast<CUpti_RangeProfiler_Object*>(&counting), permission();
}
CALL(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params) {
  return only_if(!std::exchange(counting.is_in_pass, true) && !records_kernels());
}
CALL(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params) {
  p->isAllPassSubmitted = ++counting.pass == kPasses ? 1 : 0;
  return only_if(std::exchange(counting.is_in_pass, false) && counting.open_range.empty());
}
CALL(cuptiRangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params) {
  return only_if(counting.is_in_pass && std::exchange(counting.open_range, p->pRangeName).empty());
}
CALL(cuptiRangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params) {
  return only_if(!std::exchange(counting.open_range, "").empty());
}
// Passes that ran different work would give nonsense on a card.
CALL(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params) {
  for (const auto& [range, passes] : counting.threads) {
    if (passes[0] != passes[1] || passes[0] != passes[2]) return CUPTI_ERROR_UNKNOWN;
  }
  return CUPTI_SUCCESS;
}
CALL(cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo_Params) {
  return p->numTotalRanges = counting.threads.size(), CUPTI_SUCCESS;
}
CALL(cuptiRangeProfilerCounterDataGetRangeInfo, CUpti_RangeProfiler_CounterData_GetRangeInfo_Params) {
  return p->rangeName = std::next(counting.threads.begin(), p->rangeIndex)->first.c_str(), CUPTI_SUCCESS;
}
CALL(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params) {
  for (size_t i = 0; i < p->numMetrics; ++i) {
    p->pMetricValues[i] = 0;
    for (const double threads : std::next(counting.threads.begin(), p->rangeIndex)->second[0])
      p->pMetricValues[i] += matches(p->ppMetricNames[i], "dram") ? 1 << 20 : threads;
  }
  return CUPTI_SUCCESS;
}

CALL(cuptiPCSamplingEnable, CUpti_PCSamplingEnableParams) { return permission(); }
CALL(cuptiPCSamplingStart, CUpti_PCSamplingStartParams) { return only_if(!std::exchange(counting.samples, true)); }
CALL(cuptiPCSamplingStop, CUpti_PCSamplingStopParams) { return only_if(std::exchange(counting.samples, false)); }
CALL(cuptiPCSamplingGetNumStallReasons, CUpti_PCSamplingGetNumStallReasonsParams) {
  return *p->numStallReasons = 2, CUPTI_SUCCESS;
}
CALL(cuptiPCSamplingGetStallReasons, CUpti_PCSamplingGetStallReasonsParams) {
  p->stallReasonIndex[0] = 7, p->stallReasonIndex[1] = 8;
  std::strcpy(p->stallReasons[0], "smsp__pcsamp_warps_issue_stalled_long_scoreboard");
  std::strcpy(p->stallReasons[1], "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued");
  return CUPTI_SUCCESS;
}
// One kernel a call.
CALL(cuptiPCSamplingGetData, CUpti_PCSamplingGetDataParams) {
  auto& data = *static_cast<CUpti_PCSamplingData*>(p->pcSamplingData);
  data.totalNumPcs = counting.sampled.empty() ? 0 : 1;
  if (counting.sampled.empty()) return CUPTI_SUCCESS;
  CUpti_PCSamplingPCData& pc = data.pPcData[0];
  pc.functionName = const_cast<char*>(counting.sampled.extract(counting.sampled.begin()).value()->name.c_str());
  pc.stallReasonCount = 2;
  pc.stallReason[0] = {7, 500}, pc.stallReason[1] = {8, 400};
  return CUPTI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

}  // namespace fake
