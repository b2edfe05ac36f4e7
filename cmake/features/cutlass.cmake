warpgauge_embed(cutlass_module src/workloads/gemm/cutlass_module.cuh)
