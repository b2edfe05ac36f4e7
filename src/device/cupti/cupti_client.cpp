#include "device/cupti/cupti_client.hpp"

#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

#include "base/format.hpp"
#include "base/process.hpp"

namespace wg::device {
namespace {

// CUPTI's callbacks for buffers carry no user pointer.
std::mutex owner_mutex;
CuptiClient* owner = nullptr;
std::atomic<bool> has_recorded_a_graph = false;

CuptiInUse in_use() { return CuptiInUse("another profiler holds CUPTI", "Run without that profiler."); }

void give_buffer(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(std::malloc(cupti::kBufferBytes));
  *size = *buffer != nullptr ? cupti::kBufferBytes : 0;
  *max_records = 0;
}

}  // namespace

Error CuptiClient::describe(const char* function, int status) {
  if (status == cupti::kAnotherSubscriber || status == cupti::kNotCompatible) return Error(in_use().what());
  if (status == cupti::kVirtualDevice ||
      (status >= cupti::kFirstUnsupportedDevice && status <= cupti::kLastUnsupportedDevice)) {
    return Error(wg::format("CUPTI does not record on this kind of GPU (error {})", status),
                 "Use a GPU that is not virtual, and not in confidential computing mode.");
  }
  return Error(
      wg::format("{} failed with CUPTI error {}", function, status),
      "Use a CUPTI that is new enough for the GPU, and no newer than the driver; 'warpgauge doctor' shows all three.");
}

void CuptiClient::check(const char* function, int status) {
  if (status != cupti::kSuccess) throw describe(function, status);
}

CuptiClient::CuptiClient(const CuptiOptions& options)
    : api_{require_cuda_library(kCupti, options.near)},
      subscription_([library = api_.library](const char* name) { return library.find<void>(name); }) {
  // Apart from owner_mutex, which CUPTI's thread may be waiting for.
  static std::mutex claiming;
  const std::scoped_lock claim(claiming);
  if (const std::scoped_lock lock(owner_mutex); owner != nullptr) throw in_use();
  if (options.must_detach && !is_safe_to_finalize()) throw Error("this CUPTI could not be shut down again");
  // Subscribing is how clients detect each other, even those that want no callbacks.
  const int status = subscription_.subscribe(on_callback, this);
  if (status != cupti::kAnotherSubscriber) check("cuptiSubscribe", status);
  if (status == cupti::kAnotherSubscriber && (!options.is_guest || !subscriber_is_idle())) throw in_use();
  // What another profiler records slows the work, and cannot be turned off to see by how much.
  if (subscription_.is_anything_recorded()) {
    api_.unsubscribe.status(subscription_.handle());
    throw in_use();
  }
  const std::scoped_lock lock(owner_mutex);
  owner = this;
}

CuptiClient::~CuptiClient() {
  if (sink_) {
    for (const uint32_t kind : cupti::kRecordedKinds) subscription_.disable(kind);
    api_.flush.status(cupti::kFlushForced);
  }
  if (subscription_.handle() != nullptr) api_.unsubscribe.status(subscription_.handle());
  if (was_detached_ != nullptr) *was_detached_ = detach();
  const std::scoped_lock lock(owner_mutex);
  owner = nullptr;
}

// A graph that was recorded before it faults when CUPTI is next attached, and before CUDA 12.6 any graph may.
bool CuptiClient::is_safe_to_finalize() const {
  constexpr uint32_t kFirstToAttachAgain = 24;
  uint32_t version = 0;
  return !has_recorded_a_graph && api_.get_version.succeeds(&version) && version >= kFirstToAttachAgain;
}

// Finalizing ends every subscription.
bool CuptiClient::detach() {
  if (!is_safe_to_finalize() || !subscription_.claim_alone(on_callback, this)) return false;
  api_.unsubscribe.status(subscription_.handle());
  return api_.finalize.succeeds();
}

// PyTorch's profiler stays subscribed after it has stopped. CUPTI has no query for what is being recorded, but refuses
// one way of recording kernels while the other is on.
bool CuptiClient::subscriber_is_idle() const {
  if (environment("CUDA_INJECTION64_PATH")) return false;
  return subscription_.enable(cupti::kKindSerialKernel) == cupti::kSuccess &&
         subscription_.disable(cupti::kKindSerialKernel) == cupti::kSuccess;
}

std::string CuptiClient::version() const {
  uint32_t version = 0;
  api_.get_version(&version);
  return std::to_string(version);
}

void CuptiClient::record_into(Sink sink) {
  clock_ = cupti::Clock::measure([&] { return subscription_.timestamp(); });
  check("cuptiActivityRegisterCallbacks", subscription_.register_buffers<give_buffer, on_buffer>());
  {
    const std::scoped_lock lock(owner_mutex);
    sink_ = std::move(sink);
  }
  set_recording(true);
}

void CuptiClient::set_recording(bool on) {
  for (const uint32_t kind : cupti::kRecordedKinds)
    check(on ? "cuptiActivityEnable" : "cuptiActivityDisable",
          on ? subscription_.enable(kind) : subscription_.disable(kind));
}

void CuptiClient::flush() { api_.flush(cupti::kFlushForced); }

void CuptiClient::on_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t /*size*/, size_t valid_size) {
  const std::unique_ptr<uint8_t, void (*)(void*)> owned(buffer, std::free);
  const std::scoped_lock lock(owner_mutex);
  if (owner == nullptr || !owner->sink_) return;
  const auto take = [](const cupti::Record& record) {
    if (record.graph_node != 0) has_recorded_a_graph = true;
    owner->sink_->record(record);
  };
  const size_t lost = cupti::decode_buffer(owner->subscription_, buffer, valid_size, owner->clock_, take) +
                      owner->subscription_.take_dropped_count(context, stream);
  if (lost > 0) owner->sink_->lost(static_cast<int64_t>(lost));
}

void CuptiClient::watch(std::vector<Event> events, std::function<void(Event, const void*)> watcher) {
  if (!can_watch()) return;
  watcher_ = std::move(watcher);
  watched_ = std::move(events);
  for (const auto& [domain, id] : watched_) api_.enable_callback(1, subscription_.handle(), domain, id);
}

void CuptiClient::stop_watching() {
  for (const auto& [domain, id] : std::exchange(watched_, {}))
    api_.enable_callback.status(0, subscription_.handle(), domain, id);
  watcher_ = nullptr;
}

void CuptiClient::watch_driver_call(uint32_t id, std::function<void(const void*)> watcher) {
  watch({{cupti::kDriverDomain, id}}, [watcher = std::move(watcher)](Event, const void* data) {
    const auto& call = *static_cast<const cupti::CallbackData*>(data);
    if (call.site == cupti::kExit && call.status != nullptr && *call.status == 0) watcher(call.parameters);
  });
}

void CuptiClient::on_callback(void* user, uint32_t domain, uint32_t id, const void* data) {
  const auto& watcher = static_cast<CuptiClient*>(user)->watcher_;
  if (watcher) watcher({domain, id}, data);
}

}  // namespace wg::device
