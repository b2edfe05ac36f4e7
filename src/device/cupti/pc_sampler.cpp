#include "device/cupti/pc_sampler.hpp"

#include <memory>
#include <span>
#include <vector>

#include "device/cupti/counters.hpp"
#include "device/cupti/profiler_api.hpp"

namespace wg::device {
namespace {

using namespace profiler;

struct SamplingApi {
  DynamicLibrary library;
  Call<OnHandle*> enable{library, "cuptiPCSamplingEnable", describe_profiler_fault};
  Call<OnHandle*> disable{library, "cuptiPCSamplingDisable", describe_profiler_fault};
  Call<OnHandle*> start{library, "cuptiPCSamplingStart", describe_profiler_fault};
  Call<OnHandle*> stop{library, "cuptiPCSamplingStop", describe_profiler_fault};
  Call<Query*> reason_count{library, "cuptiPCSamplingGetNumStallReasons", describe_profiler_fault};
  Call<ReasonNames*> reason_names{library, "cuptiPCSamplingGetStallReasons", describe_profiler_fault};
  Call<SamplingConfig*> configure{library, "cuptiPCSamplingSetConfigurationAttribute", describe_profiler_fault};
  Call<Query*> get_data{library, "cuptiPCSamplingGetData", describe_profiler_fault};
};

// What CUPTI fills with the samples of some instructions.
class SampleBuffer {
 public:
  void make_room(size_t reasons) {
    constexpr size_t kInstructions = 4096;
    pcs_.resize(kInstructions);
    reasons_.resize(kInstructions * reasons);
    for (size_t i = 0; i < kInstructions; ++i) pcs_[i].reasons = &reasons_[i * reasons];
    data = {.capacity = kInstructions, .pcs = pcs_.data()};
  }

  SamplingData data;

 private:
  std::vector<SampledPc> pcs_;
  std::vector<ReasonSamples> reasons_;
};

// By index. Each has a twin that counts only the cycles in which nothing was issued, and some count samples.
std::map<uint32_t, std::string> states_among(const SamplingApi& api, void* context, std::vector<uint32_t>& indices) {
  size_t count = 0;
  Query query{.context = context, .answer = &count};
  api.reason_count(&query);
  indices.resize(count);
  std::vector<char> text(count * kReasonNameBytes);
  std::vector<char*> names(count);
  for (size_t i = 0; i < count; ++i) names[i] = &text[i * kReasonNameBytes];
  ReasonNames request{.context = context, .count = count, .indices = indices.data(), .names = names.data()};
  api.reason_names(&request);
  constexpr std::string_view kPrefix = "smsp__pcsamp_warps_issue_stalled_";
  std::map<uint32_t, std::string> states;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view name = names[i];
    if (name.starts_with(kPrefix) && !name.ends_with("_not_issued")) states[indices[i]] = name.substr(kPrefix.size());
  }
  return states;
}

}  // namespace

PcSamples sample_pcs(const CuptiClient& cupti, void* context, uint32_t period, const std::function<void()>& work) {
  const SamplingApi api{cupti.library()};
  // CUPTI writes to the first until sampling is disabled.
  SampleBuffer kept;
  SampleBuffer fetched;
  OnHandle on_context{.handle = context};
  api.enable(&on_context);
  const std::shared_ptr<void> enabled(nullptr, [&](void*) { api.disable.status(&on_context); });

  std::vector<uint32_t> indices;
  const std::map<uint32_t, std::string> states = states_among(api, context, indices);
  kept.make_room(indices.size());
  fetched.make_room(indices.size());
  constexpr uint64_t kBufferBytes = 32 << 20;
  SamplingAttribute attributes[] = {{kSamplingPeriod, 0, {period}},
                                    {kStallReasons, 0, {indices.size(), reinterpret_cast<uint64_t>(indices.data())}},
                                    {kCollectionMode, 0, {kContinuous}},
                                    {kStartAndStop, 0, {1}},
                                    {kDataBuffer, 0, {reinterpret_cast<uint64_t>(&kept.data)}},
                                    {kHardwareBufferSize, 0, {kBufferBytes}}};
  SamplingConfig config{.context = context, .count = std::size(attributes), .attributes = attributes};
  api.configure(&config);
  {
    api.start(&on_context);
    const std::shared_ptr<void> started(nullptr, [&](void*) { api.stop.status(&on_context); });
    work();
  }

  PcSamples samples;
  do {
    Query query{.context = context, .answer = &fetched.data};
    api.get_data(&query);
    for (const SampledPc& pc : std::span(fetched.data.pcs, fetched.data.count)) {
      for (const auto& [index, count] : std::span(pc.reasons, pc.reason_count)) {
        if (pc.function != nullptr && states.contains(index))
          samples[pc.function][pc.offset][states.at(index)] += count;
      }
    }
  } while (fetched.data.count > 0);
  return samples;
}

}  // namespace wg::device
