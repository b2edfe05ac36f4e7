#include "trace/kernel_origin.hpp"

#include <gtest/gtest.h>

namespace wg::trace {
namespace {

std::string facts(std::string_view name, std::string_view launcher = {}) {
  const std::optional<KernelOrigin> origin = kernel_origin(name, launcher);
  if (!origin) return "unknown";
  std::string text = origin->library + (origin->guess ? "?" : "");
  for (const auto& fact : {origin->built_from, origin->type, origin->tile, origin->architecture})
    text += fact ? " " + *fact : "";
  return text;
}

TEST(KernelOrigin, DecodesNames) {
  const std::pair<const char*, const char*> cases[] = {
      {"void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(T1::Params)",
       "cuBLAS? CUTLASS f32 256x128x8 SM80"},
      {"cutlass_80_tensorop_s1688gemm_128x64_16x6_nt_align4", "cuBLAS? CUTLASS tf32 128x64x16 SM80"},
      {"cutlass_80_wmma_tensorop_bf16_s161616gemm_bf16_32x32_128x2_tn_align8", "cuBLAS? CUTLASS bf16 32x32x128 SM80"},
      {"cutlass_tensorop_h16816gemm_256x128_32x3_nn_align8", "CUTLASS? f16 256x128x32"},
      {"cutlass3x_sm90_tensorop_gemm_e4m3_e4m3_f32_bf16_bf16_128x256x128_2x1x1_0_tnn_align16",
       "CUTLASS? f8e4m3 128x256x128 SM90"},
      {"sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize128x128x32_warpgroupsize1x1x1_execute_segment_k_off_kernel__5x_"
       "cublas",
       "cuBLAS? tf32 128x128x32 SM90"},
      {"sm80_xmma_fprop_implicit_gemm_f16f16_f16f32_f32_nhwckrsc_nhwc_tilesize256x64x32_stage3",
       "cuDNN? f16 256x64x32 SM80"},
      {"volta_scudnn_128x64_relu_interior_nn_v1", "cuDNN? f32 128x64 SM70"},
      {"ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_stages_32x5_nn", "cuBLAS? f16 128x128 SM80"},
      {"nvjet_tst_192x192_64x4_2x1_v_bz_coopB_TNN", "cuBLAS? bf16 192x192x64"},
      {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)", "NCCL? bf16"},
      {"triton_poi_fused_add_mul_3", "Triton?"},
      {"gemm_fusion_dot_120", "XLA?"},
      {"void at::native::vectorized_elementwise_kernel<4, at::native::AbsFunctor<c10::Half> >(int)", "PyTorch? f16"},
      {"Cijk_Ailk_Bljk_BBS_BH_MT256x128x64_MI16x16x16x1_ISA942.kd", "rocBLAS? 256x128x64 gfx942"},
      {"input_layer(float*)", "unknown"},
      {"my_kernel", "unknown"},
  };
  for (const auto& [name, expected] : cases) EXPECT_EQ(facts(name), expected) << name;
}

TEST(KernelOrigin, TheLaunchingFileOutranksTheName) {
  EXPECT_EQ(facts("ampere_sgemm_128x64_nn", "libcudnn_engines_precompiled.so.9"), "cuDNN f32 128x64 SM80");
  EXPECT_EQ(facts("void cub::DeviceScanKernel<int>(int*)", "libtorch_cuda.so"), "PyTorch");
  EXPECT_EQ(facts("my_kernel", "app"), "app");
  // A framework that launches someone else's kernel is no evidence of whose it is.
  EXPECT_EQ(facts("triton_poi_fused_0", "libtorch_python.so"), "Triton?");
}

TEST(KernelOrigin, OnlyABenchmarksRareCublasKernelIsCalledVerification) {
  const auto is_noted = [](const char* looped, int64_t cublas_launches) {
    std::vector<GroupStats> kernels = {{.name = looped, .count = 210},
                                       {.name = "ampere_sgemm_128x64_nn", .count = cublas_launches}};
    for (GroupStats& kernel : kernels) kernel.origin = kernel_origin(kernel.name, "");
    note_stray_kernels(kernels);
    return kernels[1].origin->note.has_value();
  };
  EXPECT_TRUE(is_noted("cutlass_simt_sgemm_128x128_8x2_nn_align1", 1));
  EXPECT_TRUE(is_noted("my_gemm", 1));
  EXPECT_FALSE(is_noted("my_gemm", 100));
  EXPECT_FALSE(is_noted("gemm_fusion_dot_3", 1));
  EXPECT_FALSE(is_noted("sm80_xmma_fprop_implicit_gemm_f16f16", 1));
}

}  // namespace
}  // namespace wg::trace
