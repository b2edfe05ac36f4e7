#include "device/cupti/counters.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "device/cuda/contexts.hpp"
#include "device/cupti/profiler_api.hpp"

namespace wg::device {
namespace {

using namespace profiler;

constexpr auto* kFault = describe_profiler_fault;

// The half of the profiler that knows the chips.
class ProfilerHost {
 public:
  ProfilerHost(const DynamicLibrary& cupti, const CounterPlan& plan) : api_{cupti} {
    HostInitialize start{.chip = plan.chip.c_str(),
                         .availability = plan.availability.empty() ? nullptr : plan.availability.data()};
    if (cupti.find<void>("cuptiRangeProfilerEnable") == nullptr)
      throw Error("this CUPTI is older than the range profiler", "Install the CUPTI of CUDA 12.6 or later.");
    api_.initialize(&start);
    host_ = start.host;
  }
  ProfilerHost(const ProfilerHost&) = delete;
  ProfilerHost& operator=(const ProfilerHost&) = delete;
  ~ProfilerHost() {
    OnHandle end{.handle = host_};
    api_.deinitialize.status(&end);
  }

  bool knows(const std::string& metric) const {
    MetricProperties properties{.host = host_, .name = metric.c_str()};
    return api_.properties.succeeds(&properties);
  }

  // All at once, since one at a time they take several times the passes.
  void schedule(std::vector<const char*> names, CounterPlan& plan) const {
    AddMetrics metrics{.host = host_, .names = names.data(), .count = names.size()};
    api_.add(&metrics);
    Number size{.handle = host_};
    api_.image_size(&size);
    plan.image.resize(size.number);
    Image image{.handle = host_, .image_size = plan.image.size(), .image = plan.image.data()};
    api_.image(&image);
    Passes passes{.image_size = plan.image.size(), .image = plan.image.data()};
    api_.passes(&passes);
    plan.passes = passes.count;
  }

  std::map<std::string, double> evaluate(const std::vector<uint8_t>& data, size_t range,
                                         std::vector<const char*> names) const {
    std::vector<double> values(names.size());
    Evaluate request{.host = host_,
                     .data = data.data(),
                     .data_size = data.size(),
                     .range = range,
                     .names = names.data(),
                     .count = names.size(),
                     .values = values.data()};
    api_.evaluate(&request);
    std::map<std::string, double> named;
    for (size_t i = 0; i < names.size(); ++i) named[names[i]] = values[i];
    return named;
  }

 private:
  struct {
    DynamicLibrary library;
    Call<HostInitialize*> initialize{library, "cuptiProfilerHostInitialize", kFault};
    Call<OnHandle*> deinitialize{library, "cuptiProfilerHostDeinitialize", kFault};
    Call<MetricProperties*> properties{library, "cuptiProfilerHostGetMetricProperties", kFault};
    Call<AddMetrics*> add{library, "cuptiProfilerHostConfigAddMetrics", kFault};
    Call<Number*> image_size{library, "cuptiProfilerHostGetConfigImageSize", kFault};
    Call<Image*> image{library, "cuptiProfilerHostGetConfigImage", kFault};
    Call<Passes*> passes{library, "cuptiProfilerHostGetNumOfPasses", kFault};
    Call<Evaluate*> evaluate{library, "cuptiProfilerHostEvaluateToGpuValues", kFault};
  } api_;
  void* host_ = nullptr;
};

std::vector<const char*> names_of(const CounterPlan& plan) {
  std::vector<const char*> names;
  names.reserve(plan.metrics.size());
  for (const std::string& metric : plan.metrics) names.push_back(metric.c_str());
  return names;
}

// Detaching CUPTI undoes it.
void start_profiler(const DynamicLibrary& library) {
  const Call<Initialize*> initialize{library, "cuptiProfilerInitialize", kFault};
  Initialize start;
  initialize(&start);
}

}  // namespace

Error describe_profiler_fault(const char* function, int status) {
  if (status == kNoPrivileges) {
    return Error(
        "the driver keeps the GPU's counters for administrators",
        "One can open them with 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' in /etc/modprobe.d and a "
        "reboot, or start a container with --cap-add=SYS_ADMIN.");
  }
  if (status == kHardwareBusy)
    return Error("another program holds the GPU's counters", "If it is DCGM, 'dcgmi profile --pause' frees them.");
  return Error(wg::format("the GPU's counters cannot be read here: {} failed with CUPTI error {}", function, status),
               "Sandboxes and virtual GPUs often hide them, and DCGM can hold them.");
}

CounterPlan plan_counters(const DynamicLibrary& cupti, const std::string& chip, const std::vector<std::string>& wanted,
                          std::vector<uint8_t> availability) {
  CounterPlan plan{chip, std::move(availability)};
  const ProfilerHost host(cupti, plan);
  // One unknown name would spoil them all.
  std::ranges::copy_if(wanted, std::back_inserter(plan.metrics),
                       [&](const std::string& name) { return host.knows(name); });
  host.schedule(names_of(plan), plan);
  return plan;
}

CounterPlan plan_counters(const CuptiClient& cupti, void* context, const std::vector<std::string>& wanted) {
  const DynamicLibrary& library = cupti.library();
  const Call<ChipName*> chip_name{library, "cuptiDeviceGetChipName", kFault};
  const Call<Image*> get_availability{library, "cuptiProfilerGetCounterAvailability", kFault};
  start_profiler(library);
  ChipName chip{.device = static_cast<size_t>(current_device())};
  chip_name(&chip);
  Image request{.handle = context};
  get_availability(&request);
  std::vector<uint8_t> availability(request.image_size);
  request.image = availability.data();
  get_availability(&request);
  return plan_counters(library, chip.name, wanted, std::move(availability));
}

struct RangeProfiler::Api {
  DynamicLibrary library;
  Call<Enable*> enable{library, "cuptiRangeProfilerEnable", kFault};
  Call<OnHandle*> disable{library, "cuptiRangeProfilerDisable", kFault};
  Call<DataSize*> data_size{library, "cuptiRangeProfilerGetCounterDataSize", kFault};
  Call<Image*> clear_data{library, "cuptiRangeProfilerCounterDataImageInitialize", kFault};
  Call<SetConfig*> configure{library, "cuptiRangeProfilerSetConfig", kFault};
  Call<OnHandle*> start{library, "cuptiRangeProfilerStart", kFault};
  Call<Stop*> stop{library, "cuptiRangeProfilerStop", kFault};
  Call<PushRange*> push{library, "cuptiRangeProfilerPushRange", kFault};
  Call<OnHandle*> pop{library, "cuptiRangeProfilerPopRange", kFault};
  Call<Number*> decode{library, "cuptiRangeProfilerDecodeData", kFault};
  Call<DataInfo*> data_info{library, "cuptiRangeProfilerGetCounterDataInfo", kFault};
  Call<RangeInfo*> range_info{library, "cuptiRangeProfilerCounterDataGetRangeInfo", kFault};
};

RangeProfiler::RangeProfiler(const CuptiClient& cupti, void* context, const CounterPlan& plan, size_t ranges)
    : api_(new Api{cupti.library()}), plan_(plan) {
  start_profiler(api_->library);
  Enable enabled{.context = context};
  api_->enable(&enabled);
  profiler_.reset(enabled.profiler, [api = api_](void* handle) {
    OnHandle end{.handle = handle};
    api->disable.status(&end);
  });
  std::vector<const char*> names = names_of(plan);
  DataSize size{.profiler = profiler_.get(),
                .names = names.data(),
                .count = names.size(),
                .ranges = ranges,
                .nodes = static_cast<uint32_t>(ranges)};
  api_->data_size(&size);
  data_.resize(size.data_size);
  Image image{.handle = profiler_.get(), .image_size = data_.size(), .image = data_.data()};
  api_->clear_data(&image);
  SetConfig config{.profiler = profiler_.get(),
                   .config_size = plan.image.size(),
                   .config = plan.image.data(),
                   .data_size = data_.size(),
                   .data = data_.data(),
                   .ranges = ranges};
  api_->configure(&config);
}

RangeProfiler::~RangeProfiler() {
  OnHandle pop{.handle = profiler_.get()};
  if (is_in_range_) api_->pop.status(&pop);
  Stop stop{.profiler = profiler_.get()};
  if (is_in_pass_) api_->stop.status(&stop);
}

void RangeProfiler::begin_pass() {
  OnHandle start{.handle = profiler_.get()};
  api_->start(&start);
  is_in_pass_ = true;
}

void RangeProfiler::open_range(const std::string& name) {
  PushRange push{.profiler = profiler_.get(), .name = name.c_str()};
  api_->push(&push);
  is_in_range_ = true;
}

void RangeProfiler::close_range() {
  OnHandle pop{.handle = profiler_.get()};
  if (std::exchange(is_in_range_, false)) api_->pop(&pop);
}

bool RangeProfiler::end_pass() {
  Stop stop{.profiler = profiler_.get()};
  is_in_pass_ = false;
  api_->stop(&stop);
  return stop.is_last_pass != 0;
}

std::map<std::string, std::map<std::string, double>> RangeProfiler::read() {
  Number dropped{.handle = profiler_.get()};
  api_->decode(&dropped);
  DataInfo info{.data = data_.data(), .data_size = data_.size()};
  api_->data_info(&info);
  const ProfilerHost host(api_->library, plan_);
  std::map<std::string, std::map<std::string, double>> by_range;
  for (size_t i = 0; i < info.ranges; ++i) {
    RangeInfo range{.data = data_.data(), .data_size = data_.size(), .range = i};
    api_->range_info(&range);
    by_range[range.name] = host.evaluate(data_, i, names_of(plan_));
  }
  return by_range;
}

}  // namespace wg::device
