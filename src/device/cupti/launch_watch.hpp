#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "device/cupti/cupti_client.hpp"

namespace wg::device {

// A kernel's launch, as long as its call lasts.
struct LaunchCall {
  // Mangled.
  std::string_view symbol;
  // As in its record.
  uint32_t correlation = 0;
  void* function = nullptr;
  void** arguments = nullptr;
  void** extra = nullptr;

  // As the kernel finds them. Nothing where the driver is too old to tell their places.
  std::optional<std::vector<uint32_t>> parameters() const;
};

// While it lives, tells of each launch of a kernel outside a CUDA graph, on the thread that makes it.
class LaunchWatch {
 public:
  // Each may be empty.
  struct Hooks {
    std::function<void(const LaunchCall&)> before;
    // In between, with the code that will run. The number is the same for each kernel of a module.
    std::function<void(uint32_t module, std::string_view cubin)> with_code;
    std::function<void(const LaunchCall&)> after;
  };

  LaunchWatch(CuptiClient& cupti, Hooks hooks);
  LaunchWatch(const LaunchWatch&) = delete;
  LaunchWatch& operator=(const LaunchWatch&) = delete;
  ~LaunchWatch();

  // Throws what a hook threw first, since that could not pass through the driver.
  void check();

 private:
  void on_event(uint32_t domain, uint32_t id, const void* data);

  CuptiClient& cupti_;
  Hooks hooks_;
  std::recursive_mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace wg::device
