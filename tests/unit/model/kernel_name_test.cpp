#include "model/kernel_name.hpp"

#include <gtest/gtest.h>

namespace wg {
namespace {

TEST(ShortKernelName, KeepsWhatTellsKernelsApart) {
  const std::pair<const char*, const char*> cases[] = {
      {"fusion_12", "fusion_12"},
      {"loop_transpose_fusion.kd", "loop_transpose_fusion"},
      {"Memcpy HtoD (Pageable -> Device)", "Memcpy HtoD (Pageable -> Device)"},
      {"_Z5saxpyifPfS_", "saxpy"},
      {"void (anonymous namespace)::scale<float, 4>(float*, int)", "scale<float, 4>"},
      {"void ns::scale<ns::half, (int)4>(T1*)", "scale<half, 4>"},
      {"void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(T1::Params)",
       "cutlass_80_simt_sgemm_256x128_8x4_nn_align1"},
      {"void at::native::vectorized_elementwise_kernel<4, at::native::AddFunctor<float>, at::detail::Array<char*, 3> "
       ">(int, at::native::AddFunctor<float>, at::detail::Array<char*, 3>)",
       "vectorized_elementwise_kernel<AddFunctor<float>>"},
      {"std::enable_if<!(false), void>::type internal::gemvx::kernel<int, int, float, float, float, float, false>(P)",
       "gemvx::kernel<...>"},
      {"", ""},
      {"<<(", "<<("},
  };
  for (const auto& [name, expected] : cases) EXPECT_EQ(short_kernel_name(name), expected);
}

}  // namespace
}  // namespace wg
