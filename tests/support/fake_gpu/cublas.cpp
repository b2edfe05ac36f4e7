// cuBLASLt, with one algorithm. Its kernels are named like fake_gemm_64x32x128_split1.
#include <cublasLt.h>

#include <array>
#include <cstring>
#include <map>

#include "card.hpp"
#include "product.hpp"

namespace fake {
namespace {

// Of the algorithms that the heuristic proposes; its second is the fastest.
constexpr int64_t kTiles[] = {128, 256, 64};
constexpr int kMostSlices = 8;

// What stands behind a handle. The numbers are its attributes.
struct Descriptor {
  cudaDataType type = CUDA_R_32F;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leading = 0;
  std::map<int, int64_t> attributes;
};

Descriptor& descriptor(void* handle) { return *static_cast<Descriptor*>(handle); }

template <typename Handle>
cublasStatus_t create(Handle* handle, const Descriptor& content) {
  return *handle = reinterpret_cast<Handle>(new Descriptor(content)), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t destroy(void* handle) { return delete &descriptor(handle), CUBLAS_STATUS_SUCCESS; }

cublasStatus_t set(void* handle, int attribute, const void* value, size_t size) {
  return std::memcpy(&(descriptor(handle).attributes[attribute] = 0), value, size), CUBLAS_STATUS_SUCCESS;
}

bool is_transposed(void* product, int attribute) { return descriptor(product).attributes[attribute] == CUBLAS_OP_T; }

Matrix matrix_of(const void* data, void* layout, bool transposed) {
  Descriptor& shape = descriptor(layout);
  return {data, shape.type, shape.leading, shape.attributes[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET], transposed};
}

// An algorithm's words are its attributes.
int64_t slices_of(const cublasLtMatmulAlgo_t* algorithm) { return algorithm->data[CUBLASLT_ALGO_CONFIG_SPLITK_NUM]; }

}  // namespace

void library_gemm() {
  const Function& function =
      function_like({"_ZN7cutlass7Kernel2I43cutlass_80_simt_sgemm_256x128_8x4_nn_align1EEvNT_6ParamsE"});
  launch_kernel({&function}, lasting({.ns = 90'000}), true);
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, {}); }
cublasStatus_t cublasLtGetProperty(libraryPropertyType part, int* value) {
  return *value = part == MAJOR_VERSION ? 13 : part == MINOR_VERSION ? 1 : 7, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* product, cublasComputeType_t compute,
                                        cudaDataType scale) {
  return create(product, {scale, compute});
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t product) { return destroy(product); }
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product, cublasLtMatmulDescAttributes_t which,
                                              const void* value, size_t size) {
  return set(product, which, value, size);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  return create(layout, {type, CUBLAS_COMPUTE_32F, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy(layout); }
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t which,
                                                const void* value, size_t size) {
  return set(layout, which, value, size);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) { return create(preference, {}); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) { return destroy(preference); }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t which, const void* value,
                                                    size_t size) {
  return set(preference, which, value, size);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t product, cublasLtMatrixLayout_t a,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int wanted,
                                              cublasLtMatmulHeuristicResult_t found[], int* count) {
  const cudaDataType type = descriptor(a).type;
  const bool suits_bytes = is_transposed(product, CUBLASLT_MATMUL_DESC_TRANSA) &&
                           !is_transposed(product, CUBLASLT_MATMUL_DESC_TRANSB) && descriptor(a).rows % 16 == 0;
  if ((type == CUDA_R_8I || type == CUDA_R_8F_E4M3 || type == CUDA_R_8F_E5M2) && !suits_bytes)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  *count = std::min<int>(wanted, std::size(kTiles));
  for (int i = 0; i < *count; ++i) {
    found[i] = {};
    found[i].algo.data[CUBLASLT_ALGO_CONFIG_ID] = i;
    found[i].algo.data[CUBLASLT_ALGO_CONFIG_SPLITK_NUM] = 1;
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                       cublasLtMatrixLayout_t, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t,
                                       const cublasLtMatmulAlgo_t* algorithm, cublasLtMatmulHeuristicResult_t* result) {
  if (algorithm->data[CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME] == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE)
    result->workspaceSize = 4 * descriptor(c).rows * descriptor(c).columns * slices_of(algorithm);
  return slices_of(algorithm) <= kMostSlices ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t which, const void* value,
                                                    size_t size) {
  return std::memcpy(&algorithm->data[which], value, size), CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t which, void* value,
                                                    size_t size, size_t* written) {
  return std::memcpy(value, &algorithm->data[which], *written = size), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t product, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t, const cublasLtMatmulAlgo_t* algorithm, void*, size_t,
                              cudaStream_t stream) {
  Product p{.m = descriptor(c_layout).rows,
            .n = descriptor(c_layout).columns,
            .batch = descriptor(c_layout).attributes[CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT],
            .alpha = read_element(alpha, descriptor(product).type, 0),
            .beta = read_element(beta, descriptor(product).type, 0),
            .a = matrix_of(a, a_layout, is_transposed(product, CUBLASLT_MATMUL_DESC_TRANSA)),
            .b = matrix_of(b, b_layout, is_transposed(product, CUBLASLT_MATMUL_DESC_TRANSB)),
            .c = matrix_of(c, c_layout, false),
            .d = d,
            .rounds_to_tf32 = descriptor(product).compute == CUBLAS_COMPUTE_32F_FAST_TF32,
            .tile = kTiles[algorithm->data[CUBLASLT_ALGO_CONFIG_ID]],
            .slices = slices_of(algorithm)};
  const auto shape_in_use = [](void* layout, const Matrix& matrix) {
    const Descriptor& stored = descriptor(layout);
    return matrix.transposed ? std::array{stored.columns, stored.rows} : std::array{stored.rows, stored.columns};
  };
  p.k = shape_in_use(a_layout, p.a)[1];
  if (shape_in_use(a_layout, p.a)[0] != p.m || shape_in_use(b_layout, p.b) != std::array{p.k, p.n})
    return CUBLAS_STATUS_INVALID_VALUE;
  p.kernel = "fake_gemm_" + std::to_string(p.m) + "x" + std::to_string(p.n) + "x" + std::to_string(p.k) + "_split" +
             std::to_string(p.slices);
  return launch_product(p, stream), CUBLAS_STATUS_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace fake
