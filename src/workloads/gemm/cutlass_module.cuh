// The body of one compiled CUTLASS kernel. cutlass_build.cpp puts the kernel's constants and types before it, and
// nvcc makes a shared library of the two. cutlass_gemm.cpp is the caller; its Call struct must match this one.
#include <cstdint>

struct Call {
  int64_t m, n, k, batch;
  int64_t lda, ldb;
  int64_t slices;
  int64_t parallel_split;
  int64_t raster_order;
  int64_t swizzle;
  double alpha, beta;
  void *a, *b, *c, *d, *workspace;
  cudaStream_t stream;
};

#if WG_HOPPER

#include "cutlass/epilogue/collective/collective_builder.hpp"
#include "cutlass/gemm/collective/collective_builder.hpp"
#include "cutlass/gemm/device/gemm_universal_adapter.h"
#include "cutlass/gemm/kernel/gemm_universal.hpp"

using Tile = cute::Shape<cute::Int<kTileM>, cute::Int<kTileN>, cute::Int<kTileK>>;
using Cluster = cute::Shape<cute::Int<kClusterM>, cute::Int<kClusterN>, cute::_1>;
using Column = cutlass::layout::ColumnMajor;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto,
    Accumulator, Accumulator, ElementC, Column, kOutputAlignment, ElementC, Column, kOutputAlignment,
    WG_EPILOGUE_SCHEDULE>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, ElementA, LayoutA, kAlignment, ElementB, LayoutB, kAlignment,
    Accumulator, Tile, Cluster,
    cutlass::gemm::collective::StageCountAutoCarveout<static_cast<int>(sizeof(Epilogue::SharedStorage))>,
    WG_MAINLOOP_SCHEDULE>::CollectiveOp;

// A struct of its own gives the kernel its short name in every profiler.
struct WG_NAME : cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue, WG_SCHEDULER> {};
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<WG_NAME>;

// One of the first two strides is the constant 1.
template <typename Stride>
static Stride packed_stride(int64_t leading, int64_t between_matrices) {
  Stride stride{};
  constexpr int kLeadingMode = cute::is_static_v<decltype(cute::get<0>(Stride{}))> ? 1 : 0;
  cute::get<kLeadingMode>(stride) = leading;
  cute::get<2>(stride) = between_matrices;
  return stride;
}

static Gemm::Arguments arguments_for(const Call& call) {
  Gemm::Arguments arguments{};
  arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
  arguments.problem_shape = {int(call.m), int(call.n), int(call.k), int(call.batch)};
  arguments.mainloop.ptr_A = static_cast<const ElementA*>(call.a);
  arguments.mainloop.dA = packed_stride<WG_NAME::StrideA>(call.lda, call.m * call.k);
  arguments.mainloop.ptr_B = static_cast<const ElementB*>(call.b);
  arguments.mainloop.dB = packed_stride<WG_NAME::StrideB>(call.ldb, call.n * call.k);
  arguments.epilogue.thread.alpha = Accumulator(call.alpha);
  arguments.epilogue.thread.beta = Accumulator(call.beta);
  arguments.epilogue.ptr_C = static_cast<const ElementC*>(call.c);
  arguments.epilogue.dC = packed_stride<WG_NAME::StrideC>(call.m, call.m * call.n);
  arguments.epilogue.ptr_D = static_cast<ElementC*>(call.d);
  arguments.epilogue.dD = packed_stride<WG_NAME::StrideD>(call.m, call.m * call.n);
  arguments.hw_info.sm_count = cutlass::KernelHardwareInfo::query_device_multiprocessor_count(0);
#if WG_PERSISTENT
  using Order = decltype(arguments.scheduler.raster_order);
  const Order orders[] = {Order::Heuristic, Order::AlongM, Order::AlongN};
  arguments.scheduler.raster_order = orders[call.raster_order];
  arguments.scheduler.max_swizzle_size = int(call.swizzle);
#endif
#if WG_STREAM_K
  arguments.scheduler.splits = int(call.slices);
#endif
  return arguments;
}

static cutlass::Status launch(Gemm& gemm, const Call& call) {
#if WG_STREAM_K
  // Its blocks meet at counters in the workspace, which must start from zero every time.
  const cutlass::Status cleared = WG_NAME::initialize_workspace(arguments_for(call), call.workspace, call.stream);
  if (cleared != cutlass::Status::kSuccess) return cleared;
#endif
  return gemm.run(call.stream);
}

#else

#include "cutlass/gemm/device/gemm_universal_adapter.h"
#include "cutlass/gemm/kernel/default_gemm_universal.h"
#include "cutlass/reduction/device/reduce_split_k.h"
#include "cutlass/reduction/thread/reduction_operators.h"

using OutputOp = cutlass::epilogue::thread::LinearCombination<ElementC, kOutputAlignment, Accumulator, Accumulator>;

// These kernels write by rows, so they are built for D' = B' A'; the adapter swaps the arguments to match.
using Transposed = cutlass::gemm::kernel::DefaultGemmUniversal<
    ElementB, cutlass::layout::LayoutTranspose<LayoutB>::type, cutlass::ComplexTransform::kNone, kAlignment, ElementA,
    cutlass::layout::LayoutTranspose<LayoutA>::type, cutlass::ComplexTransform::kNone, kAlignment, ElementC,
    cutlass::layout::RowMajor, Accumulator, WG_OP_CLASS, WG_ARCHITECTURE, cutlass::gemm::GemmShape<kTileM, kTileN, kTileK>,
    cutlass::gemm::GemmShape<kTileM / kWarpsM, kTileN / kWarpsN, kTileK>,
    cutlass::gemm::GemmShape<kInstructionM, kInstructionN, kInstructionK>, OutputOp,
    cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<8>, kStages, WG_OPERATOR>::GemmKernel;

// A struct of its own gives the kernel its short name in every profiler.
struct WG_NAME : Transposed {};
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<WG_NAME>;

static bool splits_in_parallel(const Call& call) { return call.slices > 1 && call.parallel_split != 0; }

static Gemm::Arguments arguments_for(const Call& call) {
  using Mode = cutlass::gemm::GemmUniversalMode;
  const bool partial = splits_in_parallel(call);
  const Mode mode = call.batch > 1 ? Mode::kBatched : partial ? Mode::kGemmSplitKParallel : Mode::kGemm;
  const OutputOp::Params scalars(Accumulator(partial ? 1 : call.alpha), Accumulator(partial ? 0 : call.beta));
  return Gemm::Arguments(mode, {int(call.m), int(call.n), int(call.k)}, int(call.batch > 1 ? call.batch : call.slices),
                         scalars, call.a, call.b, call.c, partial ? call.workspace : call.d, call.m * call.k,
                         call.n * call.k, call.m * call.n, call.m * call.n, call.lda, call.ldb, call.m, call.m);
}

// The slices lie in the workspace as matrices like D.
static cutlass::Status add_slices(const Gemm::Arguments& arguments, const Call& call) {
  using Sum = cutlass::reduction::thread::ReduceAdd<Accumulator, ElementC, kOutputAlignment>;
  using Kernel = cutlass::reduction::kernel::ReduceSplitK<cutlass::MatrixShape<4, 32 * kOutputAlignment>, OutputOp, Sum>;
  using Reduction = cutlass::reduction::device::ReduceSplitK<Kernel>;
  const auto matrix = [&](void* data) {
    return cutlass::TensorRef<ElementC, cutlass::layout::RowMajor>(static_cast<ElementC*>(data), call.m);
  };
  // Each slice is rounded up to whole tiles, so there can be fewer than were asked for.
  const int slices = int(Gemm::get_grid_shape(arguments).z);
  return Reduction()(Reduction::Arguments({int(call.n), int(call.m)}, slices, size_t(call.m * call.n), matrix(call.workspace),
                                          matrix(call.d), matrix(call.c), {Accumulator(call.alpha), Accumulator(call.beta)}),
                     nullptr, call.stream);
}

static cutlass::Status launch(Gemm& gemm, const Call& call) {
  const cutlass::Status status = gemm.run(call.stream);
  return status == cutlass::Status::kSuccess && splits_in_parallel(call) ? add_slices(arguments_for(call), call) : status;
}

#endif

static const char* complaint(cutlass::Status status) {
  return status == cutlass::Status::kSuccess ? nullptr : cutlassGetStatusString(status);
}

// Those that return text return null for success.
extern "C" {

__attribute__((visibility("default"))) size_t wg_workspace_bytes(const Call* call) {
  return Gemm::get_workspace_size(arguments_for(*call));
}

__attribute__((visibility("default"))) const char* wg_create(const Call* call, void** gemm) {
  const Gemm::Arguments arguments = arguments_for(*call);
  if (const char* refusal = complaint(Gemm::can_implement(arguments))) return refusal;
  *gemm = new Gemm;
  return complaint(static_cast<Gemm*>(*gemm)->initialize(arguments, call->workspace, call->stream));
}

__attribute__((visibility("default"))) const char* wg_launch(const Call* call, void* gemm) {
  return complaint(launch(*static_cast<Gemm*>(gemm), *call));
}

__attribute__((visibility("default"))) void wg_destroy(void* gemm) { delete static_cast<Gemm*>(gemm); }
}
