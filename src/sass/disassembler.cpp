#include "sass/disassembler.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "device/discovery/libraries.hpp"

namespace wg::sass {
namespace {

constexpr int64_t kToolTimeoutNs = 600 * kSecond;
constexpr std::string_view kHowToGet =
    "Run 'pip install --upgrade nvidia-cuda-nvdisasm nvidia-cuda-cuobjdump', or set CUDA_HOME to a toolkit.";

Captured run_tool(std::string_view name, std::vector<std::string> arguments, const Path& folder = {}) {
  arguments.insert(arguments.begin(), std::filesystem::absolute(require_binary_tool(name)));
  return run_and_capture({.arguments = std::move(arguments), .folder = folder}, kToolTimeoutNs);
}

Error tool_failure(std::string_view name, const Captured& run) {
  const std::vector<std::string_view> lines = split(trim(run.errors), '\n');
  const auto fatal = std::ranges::find_if(lines, [](std::string_view line) { return !contains(line, "warning"); });
  return Error(
      wg::format("{} {}: {}", name, run.timed_out ? "did not finish" : run.status.describe(),
                 shorten(printable(join(split_words(fatal != lines.end() ? *fatal : lines.back()), " ")), 200)),
      "If the code is whole, it may be newer than that tool. " + std::string(kHowToGet));
}

Error no_such_kernel(const std::string& symbol) {
  return Error(wg::format("the cubin has no kernel '{}'", shorten(symbol, 80)));
}

std::span<const CubinKernel> only_kernel(const Cubin& cubin, const std::string& symbol) {
  const auto found = std::ranges::find(cubin.kernels, symbol, &CubinKernel::symbol);
  if (found == cubin.kernels.end()) throw no_such_kernel(symbol);
  return {found, 1};
}

}  // namespace

Path require_binary_tool(std::string_view name) {
  if (auto tool = device::find_cuda_tool(name)) return *tool;
  // pip's CUDA folders are two below the packages.
  for (const Path& folder : device::cuda_folders()) {
    const Path tool = folder.parent_path().parent_path() / "triton/backends/nvidia/bin" / name;
    if (is_file(tool)) return tool;
  }
  throw Error(wg::format("{} was not found", name), std::string(kHowToGet));
}

std::vector<Kernel> disassemble(const Path& file, const Cubin& cubin, std::span<const CubinKernel> wanted) {
  std::vector<std::string> indices;
  for (const CubinKernel& kernel : wanted) indices.push_back(std::to_string(kernel.symbol_index));
  const Captured run = run_tool("nvdisasm", {"--print-code", "--print-line-info-inline", "--cuda-function-index",
                                             join(indices, ","), std::filesystem::absolute(file)});
  if (!run.status.ok()) throw tool_failure("nvdisasm", run);
  return read_listing(run.output, cubin);
}

Kernel kernel_among(std::span<const Kernel> code, const std::string& symbol) {
  const auto found = std::ranges::find(code, symbol, [](const Kernel& kernel) { return kernel.facts.symbol; });
  if (found == code.end()) throw no_such_kernel(symbol);
  return *found;
}

Kernel disassemble_one(const Path& file, const Cubin& cubin, const std::string& symbol) {
  return kernel_among(disassemble(file, cubin, only_kernel(cubin, symbol)), symbol);
}

std::vector<Path> extract_cubins(const Path& file, const Path& folder) {
  const Captured run = run_tool("cuobjdump", {"--extract-elf", "all", std::filesystem::absolute(file)}, folder);
  if (!run.status.ok() && !contains(run.errors, "does not contain device code")) throw tool_failure("cuobjdump", run);
  return list_folder(folder);
}

}  // namespace wg::sass
