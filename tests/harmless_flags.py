"""Flags of XLA that no module on one device can notice, and that every XLA in the tests knows."""

import random

SWITCHES = [
    "dump_hlo_as_text",
    "dump_hlo_as_proto",
    "dump_hlo_as_long_text",
    "dump_include_timestamp",
    "dump_large_constants",
    "dump_disable_metadata",
    "dump_compress_protos",
    "dump_enable_mlir_pretty_form",
    "dump_hlo_as_dot",
    "dump_hlo_as_html",
    "dump_hlo_as_url",
    "dump_hlo_snapshots",
    "dump_module_metadata",
    "dump_fusion_visualization",
    "dump_latency_hiding_schedule",
    "hlo_graph_addresses",
    "hlo_graph_sharding_color",
    "gpu_enable_nccl_comm_splitting",
    "gpu_enable_nccl_user_buffers",
    "gpu_enable_all_gather_combine_by_dim",
    "gpu_enable_reduce_scatter_combine_by_dim",
    "gpu_enable_reassociation_for_converted_ar",
    "gpu_enable_while_loop_reduce_scatter_code_motion",
    "gpu_nccl_terminate_on_error",
    "gpu_dump_llvmir",
    "gpu_multi_streamed_windowed_einsum",
]
NUMBERS = [
    "gpu_all_reduce_combine_threshold_bytes",
    "gpu_all_gather_combine_threshold_bytes",
    "gpu_reduce_scatter_combine_threshold_bytes",
    "gpu_nccl_termination_timeout_seconds",
    "gpu_collective_permute_decomposer_threshold",
    "dump_max_hlo_modules",
]
HARMLESS = [f"--xla_{name}=false" for name in SWITCHES] + [f"--xla_{name}=1000000" for name in NUMBERS]


def among_harmless(flags, seed):
    """These flags among as many of the others as make 32, in a random order."""
    mixed = flags + HARMLESS[: 32 - len(flags)]
    random.Random(seed).shuffle(mixed)
    assert len(mixed) == 32
    return " ".join(mixed)
