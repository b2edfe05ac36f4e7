#include "device/libraries.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/process.hpp"
#include "device/python_packages.hpp"

namespace wg::device {
namespace {

constexpr int kNewestMajor = 13;
constexpr int kOldestMajor = 12;

void append(std::vector<Path>& paths, const std::vector<Path>& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

std::vector<std::string> file_names(std::string_view stem) {
  const int driver_major = driver_cuda_version() / 1000;
  std::vector<std::string> names;
  for (int major = driver_major > 0 ? driver_major : kNewestMajor; major >= kOldestMajor; --major) {
    names.push_back(wg::format("lib{}.so.{}", stem, major));
  }
  // NVTX does not follow CUDA's version.
  return stem.starts_with("nvtx") || stem == "nvToolsExt" ? std::vector{wg::format("lib{}.so.1", stem)} : names;
}

std::vector<Path> library_folders(const std::vector<Path>& toolkits) {
  std::vector<Path> folders;
  for (const Path& toolkit : toolkits) {
    for (const char* inside : {"lib64", "lib", "extras/CUPTI/lib64", "targets/*/lib"}) {
      append(folders, find_under({toolkit}, inside));
    }
  }
  return folders;
}

}  // namespace

std::vector<Path> cuda_folders() {
  std::vector<Path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"}) {
    if (const auto folder = environment(variable)) folders.emplace_back(*folder);
  }
  append(folders, find_under(python_package_folders(), "nvidia/*"));
  if (const auto nvcc = find_on_path("nvcc")) {
    folders.push_back(std::filesystem::canonical(*nvcc).parent_path().parent_path());
  }
  append(folders, find_under({"/usr/local", "/opt"}, "cuda*"));
  return folders;
}

std::optional<DynamicLibrary> load_driver_library(const std::string& name) {
  // Container runtimes and WSL mount the driver in these without always telling the loader.
  for (const Path folder : {"", "/usr/local/nvidia/lib64", "/usr/lib/wsl/lib"}) {
    if (auto library = DynamicLibrary::open(folder / name)) return library;
  }
  return std::nullopt;
}

int driver_cuda_version() {
  static const int kVersion = [] {
    const auto driver = load_driver_library("libcuda.so.1");
    auto* get_version = driver ? driver->find<int(int*)>("cuDriverGetVersion") : nullptr;
    int version = 0;
    return get_version != nullptr && get_version(&version) == 0 ? version : 0;
  }();
  return kVersion;
}

std::vector<Path> cuda_library_files(std::string_view stem, const Path& near) {
  std::vector<Path> files;
  // JAX's plugin is site-packages/jax_plugins/xla_cudaNN/*.so, and uses site-packages/nvidia of major version NN.
  const std::vector<Path> beside = library_folders(find_under({near.parent_path() / "../.."}, "nvidia/*"));
  const std::string near_folder = near.parent_path().filename();
  std::vector<std::string> names = file_names(stem);
  std::ranges::stable_partition(
      names, [&](const std::string& name) { return near_folder.ends_with("cuda" + name.substr(name.rfind('.') + 1)); });
  std::vector<Path> folders = near.empty() ? std::vector<Path>() : beside;
  append(folders, environment_paths("LD_LIBRARY_PATH"));
  append(folders, library_folders(cuda_folders()));
  for (const std::string& name : names) append(files, find_under(folders, name));
  return files;
}

std::optional<DynamicLibrary> load_cuda_library(std::string_view stem, const Path& near) {
  const std::vector<std::string> names = file_names(stem);
  for (const std::string& name : names) {
    if (auto library = DynamicLibrary::already_loaded(name)) return library;
  }
  std::vector<Path> candidates = cuda_library_files(stem, near);
  candidates.insert(candidates.end(), names.begin(), names.end());
  for (const Path& candidate : candidates) {
    if (auto library = DynamicLibrary::open(candidate)) return library;
  }
  return std::nullopt;
}

Error missing_library(std::string_view title, std::string_view pip_package) {
  const bool cuda12 = driver_cuda_version() / 1000 == 12;
  return Error(
      wg::format("{} was not found", title),
      wg::format("Run 'pip install {}{}', or set CUDA_HOME to a CUDA toolkit.", pip_package, cuda12 ? "-cu12" : ""));
}

Path locate_cuda_library(std::string_view title, std::string_view stem, std::string_view pip_package) {
  const std::vector<Path> files = cuda_library_files(stem);
  if (!files.empty()) return files.front();
  if (const auto library = load_cuda_library(stem)) return library->path();
  throw missing_library(title, pip_package);
}

std::optional<Path> find_cuda_tool(std::string_view name) {
  const auto home = environment("CUDA_HOME");
  if (home && is_file(Path(*home) / "bin" / name)) return Path(*home) / "bin" / name;
  if (auto tool = find_on_path(name)) return tool;
  const std::vector<Path> found = find_under(cuda_folders(), wg::format("bin/{}", name));
  return found.empty() ? std::nullopt : std::optional(found.front());
}

}  // namespace wg::device
