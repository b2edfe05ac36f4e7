#include "device/activity_recorder.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <set>

#include "base/format.hpp"
#include "device/cupti_api.hpp"
#include "device/libraries.hpp"

namespace wg::device {
namespace {

using measure::Activity;

constexpr uint32_t kKinds[] = {cupti::kKindConcurrentKernel, cupti::kKindMemcpy, cupti::kKindMemset,
                               cupti::kKindPeerMemcpy};
constexpr size_t kBufferBytes = 1 << 18;

Error cupti_error(const char* function, int status) {
  if (status == cupti::kAnotherSubscriber) return Error("another profiler holds CUPTI");
  return Error(wg::format("{} failed with CUPTI error {}", function, status),
               "Use a CUPTI no newer than the driver; 'warpgauge doctor' shows both.");
}

std::string_view copy_name(uint8_t copy_kind) {
  return copy_kind == 1 ? "[copy to device]" : copy_kind == 2 ? "[copy to host]" : "[copy on device]";
}

DynamicLibrary load_cupti(const Path& near) {
  if (auto library = load_cuda_library("cupti", near)) return *library;
  throw missing_library("CUPTI", "nvidia-cuda-cupti");
}

// Names outlive each recorder, and CUPTI's own strings do not.
std::string_view intern(std::string_view name) {
  static auto& names = *new std::set<std::string, std::less<>>();
  const auto found = names.find(name);
  return found != names.end() ? *found : *names.emplace(name).first;
}

Activity decode(const void* record) {
  if (*static_cast<const uint32_t*>(record) == cupti::kKindConcurrentKernel) {
    const auto& kernel = *static_cast<const cupti::KernelRecord*>(record);
    return {.name = intern(kernel.name != nullptr ? kernel.name : "[unnamed kernel]"),
            .start_ns = static_cast<int64_t>(kernel.start),
            .end_ns = static_cast<int64_t>(kernel.end),
            .device = static_cast<int>(kernel.device),
            .shape = measure::LaunchShape{std::to_array(kernel.grid), std::to_array(kernel.block), kernel.registers,
                                          kernel.static_shared_bytes + kernel.dynamic_shared_bytes}};
  }
  const auto& transfer = *static_cast<const cupti::TransferRecord*>(record);
  return {.name = transfer.kind == cupti::kKindMemset ? "[set]" : copy_name(transfer.copy_kind),
          .start_ns = static_cast<int64_t>(transfer.start),
          .end_ns = static_cast<int64_t>(transfer.end),
          .device = static_cast<int>(transfer.device)};
}

}  // namespace

struct ActivityRecorder::State {
  DynamicLibrary library;
  Call<void**, cupti::Callback, void*> subscribe{library, "cuptiSubscribe", cupti_error};
  Call<void*> unsubscribe{library, "cuptiUnsubscribe", cupti_error};
  Call<uint32_t*> get_version{library, "cuptiGetVersion", cupti_error};
  Call<cupti::BufferRequested, cupti::BufferCompleted> register_callbacks{library, "cuptiActivityRegisterCallbacks",
                                                                          cupti_error};
  Call<uint32_t> enable{library, "cuptiActivityEnable", cupti_error};
  Call<uint32_t> disable{library, "cuptiActivityDisable", cupti_error};
  Call<uint32_t> flush{library, "cuptiActivityFlushAll", cupti_error};
  Call<uint8_t*, size_t, void**> next_record{library, "cuptiActivityGetNextRecord", cupti_error};
  Call<void*, uint32_t, size_t*> dropped_records{library, "cuptiActivityGetNumDroppedRecords", cupti_error};
  void* subscriber = nullptr;
  measure::Activities pending;

  ~State();
};

namespace {

// CUPTI's callbacks carry no user pointer, and may come on its own thread.
std::mutex active_mutex;
ActivityRecorder::State* active_state = nullptr;

void give_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferBytes));
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *max_records = 0;
}

void read_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t /*size*/, size_t valid_size) {
  const std::unique_ptr<uint8_t, void (*)(void*)> owned(buffer, std::free);
  const std::scoped_lock lock(active_mutex);
  if (active_state == nullptr) return;
  measure::Activities& pending = active_state->pending;
  for (void* record = nullptr; valid_size > 0 && active_state->next_record.succeeds(buffer, valid_size, &record);) {
    if (std::ranges::find(kKinds, *static_cast<const uint32_t*>(record)) == std::end(kKinds)) continue;
    const Activity activity = decode(record);
    const bool timed = activity.start_ns > 0 && activity.end_ns >= activity.start_ns;
    if (timed) pending.records.push_back(activity);
    pending.lost += timed ? 0 : 1;
  }
  size_t dropped = 0;
  if (active_state->dropped_records.succeeds(context, stream, &dropped)) pending.lost += static_cast<int64_t>(dropped);
}

}  // namespace

ActivityRecorder::State::~State() {
  if (subscriber == nullptr) return;
  for (const uint32_t kind : kKinds) disable.status(kind);
  flush.status(cupti::kFlushForced);
  unsubscribe.status(subscriber);
  const std::scoped_lock lock(active_mutex);
  active_state = nullptr;
}

ActivityRecorder::ActivityRecorder(const Path& near) : state_(new State{load_cupti(near)}) {
  // Subscribing is how clients detect each other, even those that want no callbacks.
  void* subscriber = nullptr;
  const int status = state_->subscribe.status(&subscriber, [](void*, uint32_t, uint32_t, const void*) {}, nullptr);
  if (status == cupti::kAnotherSubscriber)
    throw CuptiInUse(cupti_error("", status).what(), "Run without that profiler.");
  if (status != cupti::kSuccess) throw cupti_error("cuptiSubscribe", status);
  state_->subscriber = subscriber;
  {
    const std::scoped_lock lock(active_mutex);
    active_state = state_.get();
  }
  state_->register_callbacks(give_buffer, read_buffer);
  for (const uint32_t kind : kKinds) state_->enable(kind);
}

ActivityRecorder::~ActivityRecorder() = default;

measure::Activities ActivityRecorder::take() {
  state_->flush(cupti::kFlushForced);
  const std::scoped_lock lock(active_mutex);
  return std::exchange(state_->pending, {});
}

std::string ActivityRecorder::version() const {
  uint32_t version = 0;
  state_->get_version(&version);
  return std::to_string(version);
}

}  // namespace wg::device
