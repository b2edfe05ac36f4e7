#include "cupti.hpp"

#include <cupti.h>

#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "parameters.hpp"

namespace fake {
namespace {

// Every record gets a slot of this size.
constexpr size_t kRecordBytes = 256;
constexpr uint64_t kTicksPerNs = 3;

struct Profiling {
  bool subscribed = false;
  bool attached = false;
  bool counts_ticks = false;
  bool hides_ticks = false;
  bool reports_code = false;
  CUpti_CallbackFunc callback = nullptr;
  void* user = nullptr;
  std::set<CUpti_CallbackId> callbacks;
  std::set<CUpti_ActivityKind> kinds;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  uint8_t* buffer = nullptr;
  size_t size = 0;
  size_t used = 0;
  size_t dropped = 0;
  uint32_t correlation = 0;
};
Profiling& profiling = *new Profiling;

// What CUPTI 13.5 does with its two interfaces, as seen on a card.
struct Interfaces {
  enum Which { kNeither, kFirst, kSecond };
  // The first subscriber decides whether there may be several, and the first other call which interface answers.
  std::optional<bool> allows_several;
  Which answers = kNeither;
  // A profiler beside ours, of the second interface.
  bool has_other = false;
  bool other_records = false;
} interfaces;
thread_local bool in_second = false;

bool may_answer() {
  const auto asked = in_second ? Interfaces::kSecond : Interfaces::kFirst;
  if (interfaces.answers == Interfaces::kNeither) interfaces.answers = asked;
  return interfaces.answers == asked;
}

void forget_if_unused() {
  if (interfaces.allows_several == true && !interfaces.has_other && !profiling.subscribed) interfaces = {};
}

// Each call of the second interface is the first one's, with a subscriber.
template <typename Call>
CUptiResult through_second(CUpti_SubscriberHandle subscriber, const Call& call) {
  if (subscriber == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const bool was_in_second = std::exchange(in_second, true);
  const CUptiResult result = call();
  return in_second = was_in_second, result;
}

void (*request_2)(uint8_t**, size_t*, size_t*, void*) = nullptr;
void (*complete_2)(uint8_t*, size_t, size_t, void*) = nullptr;

// The injected library flushes on a thread of its own.
std::recursive_mutex& buffer_mutex = *new std::recursive_mutex;
const uint64_t boot_ns = now_ns();

const auto& callback_names = *new std::map<CUpti_CallbackId, const char*>{
    {CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction, "cuModuleGetFunction"},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel"},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, "cuLaunchKernelEx"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, "cuGraphLaunch"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode_v2, "cuGraphAddKernelNode_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode_v2, "cuGraphAddNode_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync, "cuMemcpyAsync"},
    {CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2, "cuStreamBeginCapture_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, "cuStreamEndCapture"}};

uint64_t cuptis_time(uint64_t ns) {
  return profiling.counts_ticks || parameters().cupti == "miscounting" ? (ns - boot_ns) * kTicksPerNs : ns;
}

template <typename Record>
void emit(Record record, CUpti_ActivityKind kind, uint32_t correlation, uint32_t stream, const Span& span) {
  static_assert(sizeof record <= kRecordBytes);
  const std::lock_guard lock(buffer_mutex);
  if (!profiling.kinds.contains(kind) || profiling.request == nullptr) return;
  record.kind = kind;
  record.correlationId = correlation;
  record.deviceId = current_device();
  record.streamId = stream;
  record.start = cuptis_time(span.start_ns);
  record.end = cuptis_time(span.end_ns);
  if (profiling.used + kRecordBytes > profiling.size) cuptiActivityFlushAll(0);
  size_t most_records = 0;
  if (profiling.buffer == nullptr) profiling.request(&profiling.buffer, &profiling.size, &most_records);
  std::memcpy(profiling.buffer + profiling.used, &record, sizeof record);
  profiling.used += kRecordBytes;
}

void record_transfer(const Transfer& transfer, uint32_t correlation, uint32_t stream, const Span& span) {
  constexpr uint8_t kCopyKinds[] = {CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                                    CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP};
  const auto emit_as = [&](auto record, CUpti_ActivityKind kind) {
    record.bytes = transfer.bytes;
    record.graphNodeId = transfer.graph_node;
    emit(record, kind, correlation, stream, span);
  };
  if (transfer.kind == Transfer::kSet) return emit_as(CUpti_ActivityMemset4{}, CUPTI_ACTIVITY_KIND_MEMSET);
  if (transfer.kind == Transfer::kToPeer)
    return emit_as(CUpti_ActivityMemcpyPtoP4{.copyKind = kCopyKinds[transfer.kind]}, CUPTI_ACTIVITY_KIND_MEMCPY2);
  emit_as(CUpti_ActivityMemcpy5{.copyKind = kCopyKinds[transfer.kind]}, CUPTI_ACTIVITY_KIND_MEMCPY);
}

void report_code(const Function& function) {
  if (!profiling.reports_code || function.cubin.empty()) return;
  CUpti_ModuleResourceData module{static_cast<uint32_t>(std::hash<std::string>()(function.cubin)),
                                  function.cubin.size(), function.cubin.data()};
  const CUpti_ResourceData data{.resourceDescriptor = &module};
  profiling.callback(profiling.user, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_PROFILED, &data);
}

}  // namespace

bool is_watched(uint32_t callback) {
  const std::lock_guard lock(buffer_mutex);
  return profiling.callbacks.contains(callback);
}

uint32_t report_call(uint32_t callback, const void* arguments, const Launch* launch) {
  const char* const symbol = launch != nullptr ? launch->function->name.c_str() : nullptr;
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{CUPTI_API_ENTER, callback_names.at(callback), arguments, &result, symbol};
  data.correlationId = profiling.correlation += 3;
  for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    data.callbackSite = site;
    if (is_watched(callback)) profiling.callback(profiling.user, CUPTI_CB_DOMAIN_DRIVER_API, callback, &data);
    if (launch != nullptr && site == CUPTI_API_ENTER) count_kernel(*launch), report_code(*launch->function);
  }
  return data.correlationId;
}

uint32_t report_launch(const Launch& launch, bool extended) {
  auto* const handle = reinterpret_cast<CUfunction>(const_cast<Function*>(launch.function));
  const cuLaunchKernel_params plain{.f = handle, .kernelParams = launch.arguments};
  const cuLaunchKernelEx_params with_config{nullptr, handle};
  return extended ? report_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx, &with_config, &launch)
                  : report_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &plain, &launch);
}

bool records_kernels() {
  const std::lock_guard lock(buffer_mutex);
  return profiling.kinds.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void record_kernel(const Launch& launch, uint32_t stream, const Span& span) {
  if (launch.function->name == "unrecorded") return;
  CUpti_ActivityKernel9 record{};
  record.name = launch.function->name.c_str();
  record.registersPerThread = launch.function->registers;
  record.gridX = launch.grid[0], record.gridY = launch.grid[1], record.gridZ = launch.grid[2];
  record.blockX = launch.block[0], record.blockY = launch.block[1], record.blockZ = launch.block[2];
  record.staticSharedMemory = launch.function->shared_bytes;
  record.dynamicSharedMemory = launch.shared_bytes;
  record.graphNodeId = launch.graph_node;
  emit(record, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, launch.correlation, stream, span);
}

void run_transfer(const Transfer& transfer, Work work) {
  const uint32_t correlation = report_call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync, nullptr);
  work.done = [=, stream = work.stream](const Span& span) { record_transfer(transfer, correlation, stream, span); };
  submit(std::move(work));
}

void drop_records(size_t count) {
  const std::lock_guard lock(buffer_mutex);
  profiling.dropped += count;
}

void start_other_profiler(bool running, bool hides_ticks) {
  profiling = {.subscribed = true, .counts_ticks = true, .hides_ticks = hides_ticks};
  interfaces = {.allows_several = false, .answers = Interfaces::kFirst};
  if (running) profiling.kinds.insert(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

bool set_newer_profiler(bool subscribed, bool records) {
  if (subscribed && (interfaces.allows_several == false || interfaces.answers == Interfaces::kFirst)) return false;
  if (subscribed) interfaces.allows_several = true, interfaces.answers = Interfaces::kSecond;
  interfaces.has_other = subscribed;
  interfaces.other_records = records;
  return forget_if_unused(), true;
}

bool has_newer_profiler() { return interfaces.has_other; }
bool is_attached() { return profiling.attached; }
bool has_subscriber() { return profiling.subscribed; }
bool records_anything() { return !profiling.kinds.empty(); }

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  return *version = parameters().cupti == "newest" ? 130500 : 130001, CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
  if (!may_answer()) return CUPTI_ERROR_NOT_COMPATIBLE;
  return *time = profiling.hides_ticks || parameters().cupti == "miscounting" ? now_ns() : cuptis_time(now_ns()),
         CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback, void* user) {
  if (parameters().cupti == "unsupported") return CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED;
  if (parameters().cupti == "taken" || interfaces.allows_several.value_or(in_second) != in_second ||
      std::exchange(profiling.subscribed, true))
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  interfaces.allows_several = in_second;
  profiling.callback = callback;
  profiling.user = user;
  return *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&profiling), CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) {
  profiling.callbacks.clear();
  return profiling.subscribed = false, forget_if_unused(), CUPTI_SUCCESS;
}

// It takes every subscriber with it.
CUptiResult cuptiFinalize() {
  const std::lock_guard lock(buffer_mutex);
  profiling = {.correlation = profiling.correlation};
  interfaces = {};
  finalize_counting();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain, uint32_t id, const char** name) {
  if (!callback_names.contains(id)) return CUPTI_ERROR_INVALID_PARAMETER;
  return *name = callback_names.at(id), CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  const std::lock_guard lock(buffer_mutex);
  if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_PROFILED)
    profiling.reports_code = enable != 0;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && enable != 0) profiling.callbacks.insert(id);
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && enable == 0) profiling.callbacks.erase(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (!may_answer()) return CUPTI_ERROR_NOT_COMPATIBLE;
  return profiling.request = request, profiling.complete = complete, CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (!may_answer()) return CUPTI_ERROR_NOT_COMPATIBLE;
  const std::lock_guard lock(buffer_mutex);
  if (kind == CUPTI_ACTIVITY_KIND_KERNEL && records_kernels()) return CUPTI_ERROR_NOT_COMPATIBLE;
  profiling.attached = true;
  return profiling.kinds.insert(kind), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  if (!may_answer()) return CUPTI_ERROR_NOT_COMPATIBLE;
  const std::lock_guard lock(buffer_mutex);
  return profiling.kinds.erase(kind), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t) {
  const std::lock_guard lock(buffer_mutex);
  if (profiling.buffer != nullptr) profiling.complete(nullptr, 0, profiling.buffer, profiling.size, profiling.used);
  profiling.buffer = nullptr;
  profiling.size = profiling.used = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t size, CUpti_Activity** record) {
  if (!may_answer()) return CUPTI_ERROR_NOT_COMPATIBLE;
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + kRecordBytes;
  if (next >= buffer + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  const auto& kernel = *reinterpret_cast<CUpti_ActivityKernel9*>(next);
  if (kernel.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && std::strcmp(kernel.name, "incomplete") == 0)
    return CUPTI_ERROR_INVALID_KIND;
  return *record = reinterpret_cast<CUpti_Activity*>(next), CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  if (!may_answer()) return CUPTI_ERROR_NOT_COMPATIBLE;
  return *dropped = std::exchange(profiling.dropped, 0), CUPTI_SUCCESS;
}

// The headers that this is compiled against lack the second interface, or its newest members.
#define SECOND(name, parameters)                 \
  CUptiResult fake_##name parameters asm(#name); \
  CUptiResult fake_##name parameters

SECOND(cuptiSubscribe_v2,
       (CUpti_SubscriberHandle * subscriber, CUpti_CallbackFunc callback, void* user, const uint8_t* options)) {
  constexpr size_t kAllowsSeveralOffset = 32;
  if (options[kAllowsSeveralOffset] != 1) return CUPTI_ERROR_NOT_SUPPORTED;
  return through_second(reinterpret_cast<CUpti_SubscriberHandle>(&profiling),
                        [&] { return cuptiSubscribe(subscriber, callback, user); });
}
SECOND(cuptiActivityGetEnabledKinds, (void*, void*, void*, uint32_t* count)) {
  return *count = profiling.kinds.size() + (interfaces.other_records ? 1 : 0), CUPTI_SUCCESS;
}
SECOND(cuptiGetTimestamp_v2, (CUpti_SubscriberHandle subscriber, uint64_t* time)) {
  return through_second(subscriber, [&] { return cuptiGetTimestamp(time); });
}
SECOND(cuptiActivityRegisterCallbacks_v2,
       (CUpti_SubscriberHandle subscriber, decltype(request_2) request, decltype(complete_2) complete)) {
  request_2 = request, complete_2 = complete;
  return through_second(subscriber, [] {
    return cuptiActivityRegisterCallbacks(
        [](uint8_t** buffer, size_t* size, size_t* records) { request_2(buffer, size, records, nullptr); },
        [](CUcontext, uint32_t, uint8_t* buffer, size_t size, size_t valid) {
          complete_2(buffer, size, valid, nullptr);
        });
  });
}
SECOND(cuptiActivityEnable_v2, (CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind, void*)) {
  return through_second(subscriber, [&] { return cuptiActivityEnable(kind); });
}
SECOND(cuptiActivityDisable_v2, (CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind, void*)) {
  return through_second(subscriber, [&] { return cuptiActivityDisable(kind); });
}
SECOND(cuptiActivityGetNextRecord_v2,
       (CUpti_SubscriberHandle subscriber, uint8_t* buffer, size_t size, CUpti_Activity** record)) {
  return through_second(subscriber, [&] { return cuptiActivityGetNextRecord(buffer, size, record); });
}
SECOND(cuptiActivityGetNumDroppedRecords_v2,
       (CUpti_SubscriberHandle subscriber, CUcontext context, uint32_t stream, size_t* dropped)) {
  return through_second(subscriber, [&] { return cuptiActivityGetNumDroppedRecords(context, stream, dropped); });
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace fake
