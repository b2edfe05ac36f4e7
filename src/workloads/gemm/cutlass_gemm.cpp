#include "base/dynamic_library.hpp"
#include "base/format.hpp"
#include "workloads/gemm/cutlass_catalog.hpp"
#include "workloads/gemm/providers.hpp"

namespace wg::workloads::gemm {
namespace {

// As in cutlass_module.cuh.
struct Call {
  int64_t m, n, k, batch;
  int64_t lda, ldb;
  int64_t slices;
  int64_t parallel_split;
  int64_t raster_order;
  int64_t swizzle;
  double alpha, beta;
  Pointers pointers;
  void* workspace;
  void* stream;
};

DynamicLibrary load(const std::string& file) {
  std::string reason;
  if (const auto library = DynamicLibrary::open(file, &reason)) return *library;
  throw Error(wg::format("cannot load the compiled kernel: {}", reason),
              "Set WARPGAUGE_CACHE_DIR to a folder that may hold programs.");
}

}  // namespace

Prepared prepare_cutlass(const Spec& spec, const Pointers& pointers, const device::Gpu& gpu) {
  const DynamicLibrary library = load(spec.library);
  const Problem p = spec.problem.for_library();
  Call call{p.m,
            p.n,
            p.k,
            p.batch,
            leading_dimension(p.form.a, p.m, p.k),
            leading_dimension(p.form.b, p.k, p.n),
            spec.split.slices,
            spec.split.parallel ? 1 : 0,
            static_cast<int64_t>(spec.raster_order),
            spec.swizzle,
            p.alpha,
            p.beta,
            pointers,
            nullptr,
            gpu.stream()};
  const device::DeviceMemory workspace(library.find<size_t(const Call*)>("wg_workspace_bytes")(&call));
  call.workspace = workspace.pointer();

  void* created = nullptr;
  const char* refusal = library.find<const char*(const Call*, void**)>("wg_create")(&call, &created);
  const std::shared_ptr<void> gemm(created, library.find<void(void*)>("wg_destroy"));
  if (refusal != nullptr && created == nullptr)
    throw Unsupported(wg::format("CUTLASS refuses the problem: {}", refusal));
  if (refusal != nullptr) throw Error(wg::format("CUTLASS cannot set the kernel up: {}", refusal));

  const auto launch = [call, gemm, workspace, run = library.find<const char*(const Call*, void*)>("wg_launch")] {
    if (const char* failure = run(&call, gemm.get()))
      throw Error(wg::format("CUTLASS cannot launch the kernel: {}", failure));
  };
  return {launch, {cutlass_kernel_named(*spec.cutlass_kernel).tensor_cores, spec.split.slices}};
}

}  // namespace wg::workloads::gemm
