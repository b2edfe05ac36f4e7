#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/cuda/cuda_api.hpp"
#include "model/card.hpp"

// Owners of CUDA's resources.
namespace wg::device {

// Why CUDA cannot be used here, or nothing if it can. Creates no context.
std::optional<Error> why_no_gpu();
// Of a device in CUDA's numbering. Creates no context.
Card describe_card(int ordinal = 0);
inline bool is_mig_instance(std::string_view uuid) { return uuid.starts_with("MIG-"); }

// A device's primary context, which XLA, cuBLAS and the CUDA runtime share, made current on this thread; and a stream.
class Gpu {
 public:
  explicit Gpu(int ordinal = 0);
  // Someone else's context and stream, which must outlive it.
  Gpu(int ordinal, cuda::Handle context, cuda::Handle stream);

  const Card& card() const { return card_; }
  cuda::Handle context() const { return context_; }
  cuda::Handle stream() const { return stream_.get(); }
  void make_current() const;
  // Waits for every stream.
  void synchronize() const;
  // The same after a caller's code, which may have made another context current.
  void wait_until_idle() const { make_current(), synchronize(); }
  // False once a kernel has faulted: every later call in this process fails too.
  bool usable() const;

 private:
  Card card_;
  cuda::Handle context_ = nullptr;
  std::shared_ptr<void> stream_;
};

class DeviceMemory {
 public:
  explicit DeviceMemory(size_t bytes);

  cuda::Address address() const { return reinterpret_cast<cuda::Address>(pointer()); }
  void* pointer() const { return memory_.get(); }
  size_t size() const { return size_; }

  // Each returns when the device has finished.
  void upload(std::span<const char> bytes) const;
  std::vector<char> download() const { return download(0, size_); }
  std::vector<char> download(size_t offset, size_t size) const;
  void copy_from(const DeviceMemory& source) const;
  void set(unsigned char byte) const;

 private:
  std::shared_ptr<void> memory_;
  size_t size_;
};

struct LaunchConfig {
  std::array<unsigned, 3> grid = {1, 1, 1};
  std::array<unsigned, 3> block = {1, 1, 1};
  unsigned shared_bytes = 0;
};

// Valid while its Module lives.
class Function {
 public:
  explicit Function(cuda::Handle handle) : handle_(handle) {}

  int attribute(int which) const;
  // Needed for more than 48 KiB.
  void allow_shared_bytes(unsigned bytes) const;
  // Nothing where the driver is too old to tell.
  std::optional<std::vector<size_t>> parameter_sizes() const;
  int resident_blocks(const LaunchConfig& config) const;

  void launch_with(const LaunchConfig& config, cuda::Handle stream, void** arguments) const;
  template <typename... Args>
  void launch(const LaunchConfig& config, cuda::Handle stream, Args... args) const {
    void* arguments[] = {&args...};
    launch_with(config, stream, arguments);
  }

 private:
  cuda::Handle handle_;
};

class Module {
 public:
  // PTX, a cubin or a fat binary.
  explicit Module(const std::string& image);

  std::optional<Function> find(const std::string& name) const;

 private:
  std::shared_ptr<void> module_;
};

class Event {
 public:
  Event();

  void record(cuda::Handle stream) const;
  double ns_since(const Event& start) const;

 private:
  std::shared_ptr<void> event_;
};

}  // namespace wg::device
