// The driver's modules, functions and launches. An image is read only for its names; see host_kernels.cpp.
#include <cuda.h>
#include <cupti.h>
#include <elf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cupti.hpp"
#include "host_kernels.hpp"
#include "parameters.hpp"

namespace fake {
namespace {

constexpr int kMostSharedBytes = 227 << 10;
constexpr int kSpilledBytes = 64;

const Function& function_of(CUfunction handle) { return *reinterpret_cast<const Function*>(handle); }

std::string image_at(const char* start) {
  if (std::strncmp(start, ELFMAG, SELFMAG) != 0) return start;
  Elf64_Ehdr header;
  std::memcpy(&header, start, sizeof header);
  return {start, std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                          header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr))};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

CUresult cuModuleLoadDataEx(CUmodule* module, const void* start, unsigned count, CUjit_option* options, void** values) {
  std::string image = image_at(static_cast<const char*>(start));
  if (image.starts_with(ELFMAG) || matches(image, ".entry"))
    return *module = reinterpret_cast<CUmodule>(new std::string(std::move(image))), CUDA_SUCCESS;
  const size_t log = std::find(options, options + count, CU_JIT_ERROR_LOG_BUFFER) - options;
  if (log < count) std::strcpy(static_cast<char*>(values[log]), "ptxas fatal: no entry");
  return CUDA_ERROR_INVALID_PTX;
}

CUresult cuModuleUnload(CUmodule module) { return delete reinterpret_cast<std::string*>(module), CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* handle, CUmodule module, const char* name) {
  if (!matches(*reinterpret_cast<std::string*>(module), name)) return CUDA_ERROR_NOT_FOUND;
  const Function& function =
      function_like({.name = name, .local_bytes = matches(name, parameters().spills) ? kSpilledBytes : 0});
  if (const auto& image = *reinterpret_cast<std::string*>(module); image.starts_with(ELFMAG)) function.cubin = image;
  *handle = reinterpret_cast<CUfunction>(const_cast<Function*>(&function));
  const cuModuleGetFunction_params arguments{handle, module, name};
  return report_call(CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction, &arguments), CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return *name = function_of(function).name.c_str(), CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  if (which == CU_FUNC_ATTRIBUTE_NUM_REGS) return *value = function_of(function).registers, CUDA_SUCCESS;
  if (which == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES) return *value = function_of(function).local_bytes, CUDA_SUCCESS;
  if (which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) return *value = function_of(function).shared_bytes, CUDA_SUCCESS;
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute which, int value) {
  const bool fits = which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= kMostSharedBytes;
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  const HostKernel* kernel = host_kernel_for(function_of(function));
  if (kernel == nullptr) return CUDA_ERROR_NOT_SUPPORTED;
  if (index >= kernel->parameter_bytes.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = *size = 0;
  for (size_t i = 0; i <= index; ++i) {
    const size_t end = *offset + std::exchange(*size, kernel->parameter_bytes[i]);
    *offset = (end + *size - 1) / *size * *size;
  }
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int threads, size_t shared_bytes) {
  *blocks = std::min({32, 2048 / threads, kMostSharedBytes / std::max(1, static_cast<int>(shared_bytes))});
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void**) {
  if (current_device() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (block_x * block_y * block_z > 1024) return CUDA_ERROR_INVALID_VALUE;
  Invocation call{{&function_of(function), {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes}};
  call.launch.arguments = arguments;
  Work work = lasting({.ns = 1000}, stream_number(stream));
  if (const HostKernel* kernel = host_kernel_for(*call.launch.function)) {
    for (const size_t bytes : kernel->parameter_bytes) std::memcpy(&call.arguments.emplace_back(), *arguments++, bytes);
    work.body = [call, kernel](uint64_t start_ns) { return kernel->run({call.launch, call.arguments, start_ns}); };
    work.holds_stream = kernel->symbol == "warpgauge_gate";
  }
  launch_kernel(call.launch, std::move(work));
  return std::getenv("CUDA_LAUNCH_BLOCKING") != nullptr ? cuCtxSynchronize() : CUDA_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace fake
