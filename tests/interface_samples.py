"""Values that public_interface.py tries each flag, suite key and C++ name with."""

# Each of these succeeds at once or stops at an absent input, after its options have been read.
OPERANDS = {
    "gemm": "--list",
    "trace": "-- absent-input",
    "build": "-- absent-input",
    "convert": "absent-input -",
    "stats": "absent-input absent-other",
    "compare": "absent-input --history=absent-history",
    "history list": "--history=absent-input",
    "history show": "a --history=absent-input",
    "history changes": "--history=absent-input",
    "history export": "--history=absent-input",
    "bisect": "absent-input --flags=--xla_a=1",
    "doctor": "",
    "init": "",
    "completions": "bash",
    "man": "",
    "xla hlo_runner_main": "absent-input --plugin=absent-plugin",
    "xla compute_cost": "--input=absent-input",
    "xla get_device_stats_main": "--input=absent-input",
    "xla compute_xspace_stats_main": "--input=absent-input --device_type=GPU",
    "xla links": "links",
}
VALUES = {"DURATION": "1m30s", "SIZE": "8GiB", "PERCENT": "2%", "SHARE": "0.1%", "I/N": "1/2", "DATE": "2026-01-02"}
VALUES |= dict.fromkeys(["FILE", "DIR", "RESULTS", "BASELINE"], "absent-value")
VALUES |= {"DURATION|H:M:S": "1:30:00", "FLAGS": "--xla_a=1", "OPTION": "--qos=high", "PATTERN": "step"}
FILLS = (
    "0.5 zeros ones identity uniform,min:-1,max:1,scale:1 gaussian,mean:0,stddev:1 normal sequential,start:0,delta:1"
)
TYPES = "f32 tf32 f64 f16 bf16 e4m3 e5m2 fp8 f8 fe4m3 fe5m2 s8"
# The CUTLASS profiler's values, which --help gives in prose or not at all.
GEMM_VALUES = {
    "m": "64 64,128 64:192:64 rand:64:4096:5:64 randlg2:64:4096:5:64",
    "A": TYPES + " f32:column f32:col f32:n f32:row f32:t *:row f32:*",
    **dict.fromkeys("BCD", "f32:column"),
    "accum": "f32 f16 f64 s32",
    "dist": FILLS,
    "operation": "Gemm",
    "gemm_kind": "universal",
    "providers": "cublas cutlass cublas,cutlass",
    "split_k_mode": "serial parallel",
    "kernels": "cutlass_simt*nn",
    "kernels-file": "-",
    "ignore-kernels": "tensorop",
    "op_class": "simt tensorop",
    **dict.fromkeys(["cta_m", "cta_n"], "128"),
    "cta_k": "8",
    **dict.fromkeys(["warps_m", "warps_n", "stages"], "2"),
    "min_cc": "50",
    "max_cc": "1024",
    "raster_order": "heuristic along_m along_n",
    "swizzle_size": "1 2 4 8",
    "verification-enabled": "true false 1 0",
    "verification-providers": "host",
    "save-workspace": "never incorrect always",
    "tags": "column:value",
    **dict.fromkeys(["device", "devices"], "0"),
}
# What a value needs beside it.
COMPANIONS = {"accum=f16": "A=f16", "accum=f64": "A=f64", "accum=s32": "A=s8", "op_class=tensorop": "A=f16"}
COMPANIONS |= dict.fromkeys(["A=e5m2", "A=fe5m2"], "B=e4m3")
COMPANIONS |= dict.fromkeys(["raster_order=along_m", "raster_order=along_n"], "A=f16 min_cc=90")
COMPANIONS |= {f"swizzle_size={size}": "A=f16 min_cc=90" for size in [2, 4, 8]} | {"save-arrays": "out=out"}
# Flags that take other operands than the rest of their command's.
OPERANDS_WITH = dict.fromkeys(["bisect --git", "bisect --against"], "absent-input --git --against=absent-value")
OPERANDS_WITH |= {"bisect --plugins": "absent-input", "bisect --resume": OPERANDS["bisect"] + " --out=out"}
OPERANDS_WITH |= {"doctor --max-time": "--calibrate", "extract --filter": "../encoder/encoder.json.gz"}
# XLA's runner has these, and they are taken at the value that asks for nothing.
IDLE_VALUES = {"--task_id": "0", "--run_single_shard_id": "-1"}
IDLE_VALUES |= dict.fromkeys(["--address", "--execution_options_path", "--debug_options_file"], "")
IDLE_VALUES |= dict.fromkeys(["--enable_mock_nccl", "--compile_as_stablehlo", "--force_auto_layout"], "false")
UNLISTED_FLAGS = [
    *(f"{command} --xla_any_flag=1" for command in ["run", "xla hlo_runner_main", "xla compute_cost"]),
    *(f"xla {tool} --xla_any_flag=1" for tool in ["get_device_stats_main", "compute_xspace_stats_main"]),
    *(f"cost --json={word}" for word in ["true", "false", "1", "0", "yes", "no", "on", "off"]),
]

# Shell lines, for the folder that Product makes. Each is frozen with the status that it ends with.
SCRIPTS = r"""
warpgauge
warpgauge --version
warpgauge --help
warpgauge -h
warpgauge help history add
warpgauge history --help
warpgauge run -h
warpgauge run m.hlo --list
warpgauge run m.hlo --device cpu --iterations 1 --require-trusted
warpgauge run failing.hlo --device cpu
warpgauge gemm --list
warpgauge trace --out traced -- true
warpgauge trace --out traced-7 -- sh -c 'exit 7'
warpgauge stats trace.gz
warpgauge cost m.hlo
warpgauge cost m.hlo m.hlo
warpgauge convert m.hlo -
warpgauge bisect m.hlo --git --against failing.hlo -- false
warpgauge build -- true
warpgauge build -- sh -c 'exit 7'
warpgauge build -- sh -c 'kill -TERM $$'
warpgauge build -- absent-input
warpgauge digest spills.log
warpgauge digest spills.log --max-spill 1
warpgauge digest spills.log --baseline empty.log
warpgauge digest -- sh -c 'exit 7'
warpgauge compare old.json same.json
warpgauge compare old.json slower.json
warpgauge compare old.json failed.json
warpgauge compare old.json noisy.json
warpgauge report old.json slower.json --markdown -
warpgauge merge old.json
warpgauge merge failed.json
warpgauge merge old.json old.json
warpgauge history add old.json --history added.db
warpgauge history list --history history.db
warpgauge history show '*' --history history.db
warpgauge history changes --history history.db
warpgauge history export --history history.db
warpgauge init started --workflow
warpgauge completions bash
warpgauge completions zsh
warpgauge completions fish
warpgauge man
exec 3> >(:); wait $!; warpgauge man >&3
warpgauge xla hlo_runner_main --device_type=host m.hlo
warpgauge xla compute_cost --input=m.hlo
warpgauge xla get_device_stats_main --input=trace.gz
warpgauge xla compute_xspace_stats_main --input=trace.gz --device_type=GPU
warpgauge xla links a && a/hlo_runner_main --help | grep -e --num_repeats
warpgauge xla links b && b/compute_cost --input=m.hlo | grep GFLOPS
warpgauge xla links c && c/get_device_stats_main --input=trace.gz | grep 'Device Time'
warpgauge xla links d && d/compute_xspace_stats_main --input=trace.gz --device_type=GPU | grep 'Peak Memory'
WARPGAUGE_HISTORY=named.db warpgauge history add old.json && test -f named.db
WARPGAUGE_PLUGIN=absent-plugin warpgauge run m.hlo 2>&1 | grep absent-plugin
warpgauge build -- printenv MAX_JOBS NVTE_BUILD_MAX_JOBS CMAKE_BUILD_PARALLEL_LEVEL
""".strip()

ENTRIES = {
    "module": {"file": '"m.hlo"'},
    "gemm": {"gemm": "{}"},
    "command": {"command": '["true"]'},
    "kernel": {"file": '"k.cu"', "kernel": '"k"', "grid": "1", "block": "1", "arguments": "[]"},
}
ONE_OUTPUT = '{ type = "f32", count = 1, output = true }'
PLACES = ["top", "defaults", *ENTRIES, "gemm.gemm", "kernel.arguments", "kernel.reference"]


def quoted(words):
    return [f'"{word}"' for word in words.split()]


# Any other key is tried with 1.
SUITE_VALUES = {
    **dict.fromkeys(["name", "range", "kernel", "problem"], ['"k"']),
    **dict.fromkeys(["file", "expect"], ['"m.hlo"']),
    **dict.fromkeys(["folder", "autotune_cache"], ['"."']),
    **dict.fromkeys(["unsharded", "check", "roofline", "output", "restore"], ["true", "false"]),
    **dict.fromkeys(["race", "explain", "mock_hosts"], ["true", "false"]),
    **dict.fromkeys(["timeout", "max_time"], ['"1m30s"', "5"]),
    **dict.fromkeys(["precision", "check_tolerance", "tolerance"], ['"0.1%"', "0.01"]),
    "xla_flags": ['"--xla_a=1"', '["--xla_a=1"]'],
    "variants": ['["", "a=--xla_a=1"]', '{ plain = "", a = "--xla_a=1" }'],
    "import": ['"json"', '["json"]'],
    "runtime": quoted("auto plugin jax"),
    "check_flags": ['"--xla_a=1"'],
    **dict.fromkeys(["bytes", "shared_memory"], ["1024", '"48KiB"']),
    **dict.fromkeys(["grid", "block"], ["1", '"2 * 2"', "[1, 1, 1]"]),
    **dict.fromkeys(["defines", "parameters"], ["{ N = 1 }", "{ N = [1, 2] }"]),
    "count": ["1", *quoted("ceil(1.5) floor(1.5) ceil_div(3,2) min(1,2) max(1,2) sqrt(4) log2(4) 2**4//2%5")],
    "tags": ['["a"]'],
    "device": quoted("gpu cpu auto"),
    "mode": quoted("burst sustained both"),
    "cache": quoted("cold warm"),
    "passes": quoted("auto all none"),
    "math": quoted("f32 f64 tf32 f16 bf16 fp8 s8"),
    "type": quoted("pred s8 s16 s32 s64 u8 u16 u32 u64 f16 bf16 f32 f64 f8e4m3fn f8e5m2"),
    "fill": ["0.5", *quoted(FILLS)],
    "module": ["1", '"m"'],
    "command": ['["true"]'],
    "gemm": ["{ m = [64, 128] }"],
    "constraints": ['["1 < 2 and not 0 or 1"]'],
    "options": ['["-DA"]'],
    "arguments": ["[]"],
    "reference": ['{ kernel = "r" }'],
    "benchmark": ['[{ file = "m.hlo" }]'],
    "defaults": ["{}"],
}

# Only a GPU provokes these, so all that is checked is that the binary holds the word.
CAUSES = """other_process thermal_throttle power_throttle drift two_modes too_few_samples slow_host unrecorded_time
timer_resolution processes_differ different_kernels gate_timeout lost_records event_timer synchronises ungated_overlap
unseen_streams wall_timer dropped_records outdated rare_long_calls spent_data degenerate_data above_peak uncalibrated
lost_race"""

CSV_LINES = [
    "report before.json",
    "compare before.json after.json",
    "history export --history history.db",
    "stats trace.gz",
    "stats trace.gz --by op",
    "stats trace.gz --format nsys",
    "stats trace.gz other.gz --compare",
]

OPTIONS = "name stream device mode cache max_time precision iterations warmup_iterations flops bytes prepare finish"
OPTIONS += " math explain"
CXX_USES = [
    "static_assert(std::is_same_v<Stream, warpgauge_stream>)",
    *(
        f"static_assert(int({kind}::k{word}) == {value})"
        for kind, words in {
            "Device": "Gpu Cpu Auto",
            "Mode": "Burst Sustained",
            "Cache": "Cold Warm Auto",
            "Math": "Auto F64 F32 Tf32 F16 Bf16 Fp8 S8 Fp4 F16Acc16",
            "Verdict": "Trusted Doubtful Untrusted",
        }.items()
        for value, word in enumerate(words.split())
    ),
    "Error error(WARPGAUGE_ERROR); const std::runtime_error& base = error; warpgauge_status status = error.status()",
    *(f"Options().{member}" for member in OPTIONS.split()),
    'Options{"a", nullptr, Device::kCpu, Mode::kBurst, Cache::kWarm, std::chrono::seconds(1), 0.1, 1, 1, 1.0, 1.0, '
    "[](Stream) {}, [](Stream) {}}",
    'Kernel k{"a", 1, 0.5}; std::string name = k.name; int64_t launches{k.launches}; double ns{k.total_ns}',
    *(
        f"static_assert(std::is_same_v<decltype(std::declval<const Result&>().{member}()), {kind}>)"
        for kind, members in {
            "double": "median_ns ci_low_ns ci_high_ns",
            "std::optional<double>": "span_ns loop_ns write_back_ns",
            "std::optional<std::string>": "limited_by",
            "Verdict": "verdict",
            "std::vector<double>": "samples_ns",
            "std::vector<Kernel>": "kernels",
            "std::string": "text json",
            "const warpgauge_result*": "get",
        }.items()
        for member in members.split()
    ),
    "Result result(static_cast<warpgauge_result*>(nullptr)); Result copy = result; std::ostream(nullptr) << copy",
    "Result result = measure([] {})",
    "Result result = measure([](Stream) {}, Options())",
    'save(std::vector<Result>(), std::string("a"))',
    "warpgauge_options options = warpgauge_default_options()",
]
