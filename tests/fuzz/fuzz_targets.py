"""What is fuzzed: for each reader, the commands that an input goes through, and seeds from the project's own files."""

import gzip
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy
import synthetic_results
import synthetic_traces
from locations import BINARY, FIXTURES, ROOT

FINDINGS = Path(__file__).parent / "findings"

# StableHLO is XLA's to parse, and a plugin that is not there keeps it out.
HLO = [
    f"{command} --plugin absent.so"
    for command in [
        "cost {} --by source",
        "cost {} --model xla --json",
        "cost {} --model xla-gpu --by instruction",
        f"cost {{}} {ROOT}/examples/loop.hlo",
        "extract {}",
        "convert {} /dev/null --format text",
        "convert {} /dev/null --format proto",
    ]
]
TRACE = ["stats {} --perfetto /dev/null --xspace /dev/null", "stats {} --by range --json --html /dev/null"]
COMMANDS = {
    "hlo_text": HLO,
    "hlo_proto": HLO,
    "xspace": TRACE,
    "kineto": TRACE,
    "xla_json": TRACE,
    "nsys": TRACE,
    "recording": TRACE,
    "log": ["digest {} --github", "digest {} --json --baseline {}"],
    "suite": ["run {} --list --json"],
    "results": ["report {} {} --html /dev/null --csv /dev/null --markdown -", "compare {} {}", "merge {}"],
    # See inner_readers.cpp. Each of these readers gets every input of its target.
    "small_files": ["@array", "@profile", "gemm --list --m=8 --n=8 --k=8 --kernels-file={}"],
    "phrases": ["@kernel_name", "@phrase"],
    "machine_code": ["@cubin", "@listing"],
}
PHRASES = [
    "1h 30m",
    "1.5 GiB",
    "0.5%",
    "2026-01-02T03:04:05+01:00",
    "--xla_dump_to='a b' --xla_gpu_autotune_level=0",
    "not n < 4 or min(n, 2) and log2(n) % 3",
    "ceil_div(n, 256) * 2 ** 3 >> 1",
    "uniform,min:-1,max:1,scale:2",
    "gaussian,mean:0,stddev:1",
    "sequential,start:0,delta:1",
    "8,16:64:8,rand:1:100:4:2,randlg2:1:9:3",
    "f16:row,bf16:*",
    "-arch=sm_90a --orig_src_path_name /a/k.cu tmpxft_01_00-6_k.compute_90.ptx -o k.cubin -cc1 -main-file-name k.cc",
    "_ZN7cutlass7Kernel2I44cutlass_80_simt_sgemm_256x128_8x4_nn_align1EEvNT_6ParamsE",
    "void at::native::vectorized_elementwise_kernel<4, at::native::AddFunctor<float>, std::array<char*, 3ul> >(int)",
    "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1_execute_kernel__5x_cublas",
    "nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT",
    "ampere_s16816gemm_bf16_128x64_ldg8_stages_64x4_nt",
]


def harness_environment(target, scratch):
    """See harness.cpp."""
    file = f"{scratch}/input"
    return {
        **os.environ,
        "WARPGAUGE_FUZZ_FILE": file,
        "WARPGAUGE_FUZZ_COMMANDS": "\n".join(COMMANDS[target]).replace("{}", file),
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }


def hlo_texts():
    return [*(ROOT / "examples").glob("*.hlo"), *FIXTURES.rglob("*.hlo")]


def hlo_protos(folder):
    for module in hlo_texts():
        subprocess.run([BINARY, "convert", module, folder / f"{module.stem}.pb"], check=True)
    return []


def traces(write):
    def seeds(folder):
        loop = [synthetic_traces.Work("gemm", 5000 * i, 4000 + i % 3 * 300, op=f"op{i % 2}") for i in range(12)]
        write(folder / "works", synthetic_traces.WORKS)
        write(folder / "loop", loop)
        return []

    return seeds


def xspaces(folder):
    traces(synthetic_traces.write_xspace)(folder)
    ours = ["--from", "600ms", "--to", "900ms", "--xspace", folder / "ours"]
    subprocess.run([BINARY, "stats", FIXTURES / "traces/h200-imitation.xplane.pb.gz", *ours], capture_output=True)
    (folder / "packed").write_bytes(gzip.compress((folder / "works").read_bytes()))
    return []


def recordings(folder):
    """`trace` deletes these files when it ends, so the command copies them."""
    program = BINARY.parent / "tests/fake_gpu/recorder_program"
    script = '"$0" init push:step launch:_Z4axpyPf:700:6:432 transfer:90 pop; cp out/recording-*/* "$1"'
    command = [BINARY, "trace", "--out", "out", "--", "sh", "-c", script, program, folder]
    environment = {**os.environ, "LD_LIBRARY_PATH": str(program.parent)}
    subprocess.run(command, cwd=folder.parent, env=environment, capture_output=True, check=True)
    return []


def results(folder):
    detailed = synthetic_results.detailed_row("gemm", 175e3, random.Random(1))
    for key in ["samples_ns", "sample_clocks_mhz"]:
        detailed["time"][key] = detailed["time"][key][:12]
    rows = [
        detailed,
        synthetic_results.row(synthetic_results.HOSTILE_NAME, 950),
        synthetic_results.failed_row("broken"),
    ]
    (folder / "made").write_text(json.dumps(synthetic_results.run_of(rows, 1)))
    return []


def small_files(folder):
    for dtype in ["f4", "f2", "i1", "u8", "bool", "c8"]:
        numpy.save(folder / dtype, numpy.arange(6).astype(dtype).reshape(2, 3))
    (folder / "kernels").write_text("# two\n*sgemm_128x128*nn*\ncutlass3x_sm90*f16*pingpong\n")
    return [FIXTURES / "build/profile_v1.json"]


def phrases(folder):
    for number, phrase in enumerate(PHRASES):
        (folder / f"phrase{number}").write_text(phrase)
    return []


def machine_code(folder):
    """Each kernel's listing, under the name that the inner reader knows; and a cubin."""
    source = FIXTURES / "kernels/faults.cu"
    disassembler = next(Path(sys.prefix).glob("lib/*/site-packages/nvidia/*/bin/nvdisasm"))
    whole = folder / "whole.cubin"
    subprocess.run(["nvcc", "-cubin", "-lineinfo", "-arch=sm_90", "-o", whole, source], check=True)
    listing = subprocess.check_output([disassembler, "--print-code", "--print-line-info-inline", whole], text=True)
    for name, code in re.findall(r"\.section\s+\.text\.(\w+),(.*?)(?=\.section|\Z)", listing, re.S):
        (folder / name).write_text(re.sub(r"[ \t]+", " ", f".section .text.k,{code}".replace(str(source), "k.cu")))
    # The whole is longer than an input may be.
    subprocess.run(["nvcc", "-cubin", "-arch=sm_90", "--entries=conflicts", "-o", whole, source], check=True)
    return []


# Each writes seeds into the folder, and returns those that are files already.
SEEDS = {
    "hlo_text": lambda _: hlo_texts(),
    "hlo_proto": hlo_protos,
    "xspace": xspaces,
    "kineto": traces(synthetic_traces.write_kineto),
    "xla_json": traces(synthetic_traces.write_xla_json),
    "nsys": traces(synthetic_traces.write_nsys),
    "recording": recordings,
    "log": lambda _: [path for path in (FIXTURES / "digest").rglob("*") if path.is_file()],
    "suite": lambda _: [*(ROOT / "examples").glob("*.toml"), ROOT / "bench/gpu/workloads.toml"],
    "results": results,
    "small_files": small_files,
    "phrases": phrases,
    "machine_code": machine_code,
}
