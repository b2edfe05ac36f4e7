#include <cstdlib>

#include "base/format.hpp"
#include "device/cuda/cublas_api.hpp"
#include "workloads/gemm/providers.hpp"

namespace wg::workloads::gemm {
namespace {

namespace cublas = device::cublas;
using cublas::Handle;
using cublas::library;

// Unless it is told of a workspace, the heuristic rules out its better algorithms.
constexpr size_t kWorkspaceBytes = size_t{32} << 20;

int data_type(Type type) {
  using namespace cublas;
  constexpr int kTypes[] = {kTypeF32, kTypeF32, kTypeF64, kTypeF16, kTypeBf16, kTypeE4m3, kTypeE5m2, kTypeS8, kTypeS32};
  return kTypes[static_cast<size_t>(type)];
}

int compute_type(const Form& form) {
  if (form.a.type == Type::kTf32 && form.accumulator == Type::kF32) return cublas::kComputeTf32;
  switch (form.accumulator) {
    case Type::kF16:
      return cublas::kComputeF16;
    case Type::kF32:
      return cublas::kComputeF32;
    case Type::kF64:
      return cublas::kComputeF64;
    case Type::kS32:
      return cublas::kComputeS32;
    default:
      throw Unsupported(wg::format("cuBLAS cannot accumulate in {}", name_of(form.accumulator)));
  }
}

Handle shared_handle() {
  static const Handle kHandle = [] {
    // These would change the arithmetic behind the type's back: f32 must mean f32, and tf32 tf32.
    for (const char* variable :
         {"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
      unsetenv(variable);
    }
    Handle handle = nullptr;
    library().create(&handle);
    return handle;
  }();
  return kHandle;
}

std::shared_ptr<void> make_layout(const Operand& operand, int64_t rows, int64_t columns, int64_t batch) {
  // A matrix stored by rows is its transpose stored by columns.
  if (operand.layout == Layout::kRow) std::swap(rows, columns);
  Handle layout = nullptr;
  library().create_layout(&layout, data_type(operand.type), rows, columns, rows);
  std::shared_ptr<void> owned(layout, [](Handle handle) { library().destroy_layout.status(handle); });
  const auto count = static_cast<int32_t>(batch);
  const int64_t stride = rows * columns;
  library().set_layout(layout, cublas::kLayoutBatchCount, &count, sizeof count);
  if (batch > 1) library().set_layout(layout, cublas::kLayoutBatchStride, &stride, sizeof stride);
  return owned;
}

// Candidates run one at a time, so they can share it.
std::shared_ptr<device::DeviceMemory> workspace_of(size_t bytes) {
  static std::weak_ptr<device::DeviceMemory> latest;
  std::shared_ptr<device::DeviceMemory> workspace = latest.lock();
  if (!workspace || workspace->size() != bytes) latest = workspace = std::make_shared<device::DeviceMemory>(bytes);
  return workspace;
}

class Product {
 public:
  Product(const Problem& p, const SplitK& split, int64_t passed_over)
      : handle_(shared_handle()),
        a_(make_layout(p.form.a, p.m, p.k, p.batch)),
        b_(make_layout(p.form.b, p.k, p.n, p.batch)),
        c_(make_layout(p.form.c, p.m, p.n, p.batch)) {
    const Type scalar = p.form.c.type == Type::kS8 ? Type::kF32 : p.form.accumulator;
    alpha_ = encode_element(storage_of(scalar), p.alpha);
    beta_ = encode_element(storage_of(scalar), p.beta);
    Handle product = nullptr;
    library().create_product(&product, compute_type(p.form), data_type(scalar));
    product_.reset(product, [](Handle handle) { library().destroy_product.status(handle); });
    for (const auto& [attribute, operand] :
         {std::pair(cublas::kProductTransposeA, p.form.a), {cublas::kProductTransposeB, p.form.b}}) {
      const int32_t transposed = operand.layout == Layout::kRow ? 1 : 0;
      library().set_product(product, attribute, &transposed, sizeof transposed);
    }
    choose_algorithm(p, split, passed_over);
    workspace_ = workspace_of(std::max(kWorkspaceBytes, chosen_.workspace_bytes));
  }

  void launch(const Pointers& data, Handle stream) const {
    library().multiply(handle_, product_.get(), &alpha_, data.a, a_.get(), data.b, b_.get(), &beta_, data.c, c_.get(),
                       data.d, c_.get(), &chosen_.algorithm, workspace_->pointer(), workspace_->size(), stream);
  }

  int32_t setting(int which) const {
    int32_t value = 0;
    size_t written = 0;
    library().get_algorithm.status(&chosen_.algorithm, which, &value, sizeof value, &written);
    return value;
  }

  std::string algorithm() const {
    return wg::format("id={} tile={} stages={} split_k={} reduction={} swizzle={} custom={} workspace_bytes={}",
                      setting(cublas::kAlgorithmId), setting(cublas::kAlgorithmTile), setting(cublas::kAlgorithmStages),
                      setting(cublas::kAlgorithmSplitK), setting(cublas::kAlgorithmReduction),
                      setting(cublas::kAlgorithmSwizzle), setting(cublas::kAlgorithmCustom), chosen_.workspace_bytes);
  }

 private:
  // Best first.
  std::vector<cublas::Proposal> proposals(int wanted) const {
    Handle preference = nullptr;
    library().create_preference(&preference);
    const std::shared_ptr<void> owned(preference, [](Handle handle) { library().destroy_preference.status(handle); });
    library().set_preference(preference, cublas::kPreferenceWorkspaceBytes, &kWorkspaceBytes, sizeof kWorkspaceBytes);
    std::vector<cublas::Proposal> found(wanted);
    int count = 0;
    const int status = library().propose.status(handle_, product_.get(), a_.get(), b_.get(), c_.get(), c_.get(),
                                                preference, wanted, found.data(), &count);
    if (status != 0 && status != cublas::kNotSupported && status != cublas::kInvalidValue) {
      throw cublas::describe("cublasLtMatmulAlgoGetHeuristic", status);
    }
    found.resize(status == 0 ? count : 0);
    std::erase_if(found, [](const cublas::Proposal& proposal) { return proposal.status != 0; });
    return found;
  }

  bool apply_split(const SplitK& split) {
    const auto slices = static_cast<int32_t>(split.slices);
    const uint32_t reduction = split.parallel ? cublas::kReductionInWorkspace : cublas::kReductionInPlace;
    cublas::Proposal checked{};
    const bool works =
        library().set_algorithm.succeeds(&chosen_.algorithm, cublas::kAlgorithmSplitK, &slices, sizeof slices) &&
        library().set_algorithm.succeeds(&chosen_.algorithm, cublas::kAlgorithmReduction, &reduction,
                                         sizeof reduction) &&
        library().check.succeeds(handle_, product_.get(), a_.get(), b_.get(), c_.get(), c_.get(), &chosen_.algorithm,
                                 &checked);
    chosen_.workspace_bytes = checked.workspace_bytes;
    return works;
  }

  void choose_algorithm(const Problem& problem, const SplitK& split, int64_t passed_over) {
    constexpr int64_t kProposalsForSplit = 32;
    int64_t usable = 0;
    for (const cublas::Proposal& proposal :
         proposals(static_cast<int>(passed_over + (split.slices > 1 ? kProposalsForSplit : 1)))) {
      chosen_ = proposal;
      if ((split.slices == 1 || apply_split(split)) && usable++ == passed_over) return;
    }
    if (usable > 0) throw Unsupported("cuBLAS proposes fewer algorithms than that");
    throw Unsupported(wg::format("cuBLAS has no algorithm for {} at these sizes{}", problem.form.label(),
                                 split.slices > 1 ? " with this split" : ""),
                      bytes_of(problem.form.a.type) == 1
                          ? "One-byte types need A by rows, B by columns and sizes that are multiples of 16."
                          : "");
  }

  Handle handle_;
  std::shared_ptr<void> a_;
  std::shared_ptr<void> b_;
  std::shared_ptr<void> c_;
  std::shared_ptr<void> product_;
  // In the scalar's own type, in the low bytes.
  uint64_t alpha_ = 0;
  uint64_t beta_ = 0;
  cublas::Proposal chosen_{};
  std::shared_ptr<device::DeviceMemory> workspace_;
};

}  // namespace

Prepared prepare_cublas(const Spec& spec, const Pointers& pointers, const device::Gpu& gpu) {
  const auto product =
      std::make_shared<const Product>(spec.problem.for_library(), spec.split, spec.proposal.value_or(0));
  return {[product, pointers, stream = gpu.stream()] { product->launch(pointers, stream); },
          {spec.problem.form.a.type != Type::kF32, std::max(1, product->setting(cublas::kAlgorithmSplitK))},
          product->algorithm()};
}

std::string cublas_version() {
  int parts[3] = {};
  for (int i = 0; i < 3; ++i) library().property(i, &parts[i]);
  return wg::format("{}.{}.{}", parts[0], parts[1], parts[2]);
}

}  // namespace wg::workloads::gemm
