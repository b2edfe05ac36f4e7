#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "device/cupti/decoder.hpp"
#include "device/cupti/subscription.hpp"
#include "device/discovery/libraries.hpp"

namespace wg::device {

// Another profiler in this process holds CUPTI, or is recording with it.
class CuptiInUse : public Error {
  using Error::Error;
};

struct CuptiOptions {
  // A library that uses CUPTI too, and must get the same copy.
  Path near;
  // Inside someone else's program, whose own profiler may have run before and may run again.
  bool is_guest = false;
  // Refuse a CUPTI that could not be taken out of the process again.
  bool must_detach = false;
};

// The owner of CUPTI in this process, and all that calls it. It leaves CUPTI free for the next client.
class CuptiClient {
 public:
  // Both are called on any thread, CUPTI's own among them, and one at a time.
  struct Sink {
    std::function<void(const cupti::Record&)> record;
    // Dropped, or delivered without times.
    std::function<void(int64_t count)> lost;
  };

  // Throws CuptiInUse or Error.
  explicit CuptiClient(const CuptiOptions& options);
  CuptiClient(const CuptiClient&) = delete;
  CuptiClient& operator=(const CuptiClient&) = delete;
  ~CuptiClient();

  std::string version() const;

  // Starts to record kernels, copies and sets.
  void record_into(Sink sink);
  // While it is off, kernels run without the code that CUPTI adds to them.
  void set_recording(bool on);
  // Hands over all that has run. The device must be idle: CUPTI does not wait for it.
  void flush();
  // Even idle, CUPTI adds a tenth to every launch until it is taken out of the process. The devices must be idle by
  // then. Where that would do harm it is left out, as the destructor says in `was_detached`.
  void detach_at_end(bool& was_detached) { was_detached_ = &was_detached; }

  struct Event {
    uint32_t domain = 0;
    uint32_t id = 0;
  };
  // False for a guest beside another subscriber, to whom CUPTI tells of events instead.
  bool can_watch() const { return subscription_.handle() != nullptr; }
  // Calls `watcher` at each of these events, with CUPTI's data for it. One watcher at a time.
  void watch(std::vector<Event> events, std::function<void(Event, const void* data)> watcher);
  void stop_watching();
  // Calls `watcher` after each successful call of the driver's function with this number.
  void watch_driver_call(uint32_t id, std::function<void(const void* parameters)> watcher);

  // For the profilers in this folder, which work only while a client lives.
  const DynamicLibrary& library() const { return api_.library; }

 private:
  static Error describe(const char* function, int status);
  static void check(const char* function, int status);
  static void on_buffer(void* context, uint32_t stream, uint8_t* buffer, size_t size, size_t valid_size);
  static void on_callback(void* user, uint32_t domain, uint32_t id, const void* data);
  bool subscriber_is_idle() const;
  bool is_safe_to_finalize() const;
  bool detach();

  struct Api {
    DynamicLibrary library;
    Call<void*> unsubscribe{library, "cuptiUnsubscribe", describe};
    Call<uint32_t, void*, uint32_t, uint32_t> enable_callback{library, "cuptiEnableCallback", describe};
    Call<uint32_t*> get_version{library, "cuptiGetVersion", describe};
    Call<uint32_t> flush{library, "cuptiActivityFlushAll", describe};
    Call<> finalize{library, "cuptiFinalize", describe};
  };

  Api api_;
  cupti::Subscription subscription_;
  bool* was_detached_ = nullptr;
  cupti::Clock clock_;
  std::optional<Sink> sink_;
  std::vector<Event> watched_;
  std::function<void(Event, const void*)> watcher_;
};

}  // namespace wg::device
