#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/dynamic_library.hpp"
#include "base/error.hpp"

// Finds NVIDIA's libraries and tools where people keep them.
namespace wg::device {

// Folders that hold a CUDA toolkit's bin, include and lib, in the order they are tried: $CUDA_HOME, $CUDA_PATH,
// $CUDA_ROOT, conda, pip's nvidia folders, the nvcc on the PATH, /usr/local/cuda.
std::vector<Path> cuda_folders();

// libcuda.so.1 or libnvidia-ml.so.1, which come with the driver.
std::optional<DynamicLibrary> load_driver_library(const std::string& name);

// The newest CUDA that the driver runs, as 13000 for 13.0; 0 without a driver. It does not start CUDA.
int driver_cuda_version();

// A toolkit library by its stem, such as "cupti". A copy already in the process wins; then one beside `near`, the
// library that we must share it with; then the newest major version that the driver runs.
std::optional<DynamicLibrary> load_cuda_library(std::string_view stem, const Path& near = {});
// The files that load_cuda_library() would try, without loading any.
std::vector<Path> cuda_library_files(std::string_view stem, const Path& near = {});

// Says that a toolkit library is missing, and which pip package has it.
Error missing_library(std::string_view title, std::string_view pip_package);

// Where a toolkit library is, loading it only if the loader alone knows. Throws missing_library().
Path locate_cuda_library(std::string_view title, std::string_view stem, std::string_view pip_package);

// A program such as "nvcc", on the PATH or in a CUDA folder.
std::optional<Path> find_cuda_tool(std::string_view name);

// A function of a C library that returns 0 for success.
template <typename... Args>
class Call {
 public:
  using Describe = Error (*)(const char* function, int status);

  Call(const DynamicLibrary& library, const char* name, Describe describe)
      : function_(library.find<int(Args...)>(name)), name_(name), describe_(describe) {}

  // The library's status, or kMissing where its version lacks the function.
  int status(Args... args) const { return function_ != nullptr ? function_(args...) : kMissing; }
  bool succeeds(Args... args) const { return status(args...) == 0; }
  // Throws Error.
  void operator()(Args... args) const {
    const int result = status(args...);
    if (result == kMissing) throw Error(std::string(name_) + " is missing from its library", "Upgrade CUDA.");
    if (result != 0) throw describe_(name_, result);
  }

  static constexpr int kMissing = -1;

 private:
  int (*function_)(Args...);
  const char* name_;
  Describe describe_;
};

}  // namespace wg::device
