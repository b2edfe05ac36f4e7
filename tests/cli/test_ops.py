"""The table of ops, from PyTorch's traces, XLA's and our own recordings, and the host's side of the exports."""

import gzip
import json
import sys

import pytest
from json_schemas import validate
from locations import FIXTURES, ROOT
from synthetic_steps import H100, write_waiting_steps
from synthetic_traces import message

# From the H100's datasheet.
BF16_FLOPS_PER_S, BYTES_PER_S = 989.4e12, 3.35e12
STACK = ["train.py(9): main", "net.py(27): forward", "transformers/layers.py(5): forward"]
MM = {"Input Dims": [[4096, 1024], [1024, 2048]], "Input type": ["c10::BFloat16"] * 2}
ADD = {"Input Dims": [[4096, 2048], [2048], []], "Input type": ["float", "float", "Scalar"]}
COPY = {"Input Dims": [[1000], [1000]], "Input type": ["float", "float"]}
# An op, its arguments, and what it launches, with microseconds.
CALLS = [
    ("aten::mm", MM, [("kernel", "gemm", 30), ("kernel", "split_k_sum", 10)]),
    ("aten::add", ADD, [("kernel", "add", 100)]),
    ("aten::mm", MM, [("kernel", "gemm", 30), ("kernel", "split_k_sum", 10)]),
    ("mine::op", ADD, [("kernel", "custom", 7)]),
    ("aten::copy_", COPY, [("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 50)]),
    ("record_param_comms", COPY, [("kernel", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", 60)]),
    (None, {}, [("kernel", "stray", 3)]),
]


def write_calls(path, calls=CALLS, device=H100):
    def event(category, name, start, duration, pid=9, **args):
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": pid,
            "tid": 7,
            "ts": start,
            "dur": duration,
            "args": args,
        }

    events = [event("python_function", frame, 1 + i, 10_000 - 2 * i) for i, frame in enumerate(STACK)]
    for number, (op, arguments, works) in enumerate(calls, 1):
        events += [event("cpu_op", op, 1000 * number, 500, **arguments)] if op else []
        for i, (category, name, duration) in enumerate(works):
            start, correlation = 1000 * number + 200 * i + 10, 10 * number + i
            events.append(event("cuda_runtime", "cudaLaunchKernel", start, 5, correlation=correlation))
            events.append(event(category, name, start + 8, duration, 0, device=0, stream=7, correlation=correlation))
    path.write_text(json.dumps({"deviceProperties": [device], "traceEvents": events}))
    return path


def test_ops_are_ranked_by_the_time_that_they_lose(warpgauge, tmp_path):
    stats = warpgauge.json("stats", write_calls(tmp_path / "t.json"))
    validate("stats", stats)
    ops = stats["ops"]
    add, mm = ops["rows"]
    assert (add["name"], add["bound"], add["source"]) == ("aten::add f32[4096,2048] f32[2048]", "memory", "net.py:27")
    assert add["lost_ns"] == pytest.approx(100e3 - 1e9 * 4 * (2 * 4096 * 2048 + 2048) / BYTES_PER_S, rel=0.005)
    assert (mm["op"], mm["executions"], mm["time_ns"], mm["math"]) == ("aten::mm", 2, 80e3, "bf16")
    assert mm["flops"] == 2 * 2 * 4096 * 1024 * 2048
    assert mm["roof_share"] == pytest.approx(mm["flops"] / BF16_FLOPS_PER_S / 80e-6, rel=0.005)
    assert ops["unpriced"] == [{"name": "mine::op", "count": 1, "time_ns": 7000}]
    assert ops["unattributed"] == [{"name": "stray", "count": 1, "time_ns": 3000}]
    assert (ops["priced_ns"], ops["attributed_ns"], ops["time_ns"]) == (180e3, 187e3, 190e3)


def test_says_why_there_is_no_roof_or_no_price(warpgauge, tmp_path):
    ops = warpgauge.json("stats", write_calls(tmp_path / "a.json", device={**H100, "name": "NVIDIA X1"}))["ops"]
    assert "roofs of NVIDIA X1 are not known" in ops["sentence"]
    assert [("flops" in row, "lost_ns" in row) for row in ops["rows"]] == [(True, False)] * 2
    ops = warpgauge.json("stats", write_calls(tmp_path / "b.json", [(op, {}, works) for op, _, works in CALLS]))["ops"]
    assert "record_shapes=True" in ops["sentence"] and ops["rows"] == []


def test_both_exports_keep_the_host(warpgauge, tmp_path):
    stats = warpgauge.json("stats", write_calls(tmp_path / "t.json"), "--xspace", "x.pb", "--perfetto", "p.json")
    for written in ["x.pb", "p.json"]:
        assert warpgauge.json("stats", written)["ops"] == stats["ops"]
    warpgauge("stats", "x.pb", "--perfetto", "again.json")
    for written in ["p.json", "again.json"]:
        events = json.loads((tmp_path / written).read_text())["traceEvents"]
        calls = {e["args"]["correlation"]: e for e in events if e.get("cat") == "cuda_runtime"}
        works = [e for e in events if e.get("cat") in ["kernel", "gpu_memcpy"]]
        assert [work["ts"] - calls[work["args"]["correlation"]]["ts"] for work in works] == [8] * 9
        assert sorted(e["id"] for e in events if e["ph"] in "sf") == sorted([*calls] * 2)
        assert [e["name"] for e in events if e.get("cat") == "cpu_op"] == [op for op, _, _ in CALLS if op]
        assert [e["name"] for e in events if e.get("cat") == "python_function"] == STACK


def test_a_trace_with_sorted_keys_keeps_its_shapes(warpgauge, tmp_path):
    path = write_waiting_steps(tmp_path / "trace")
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True, indent=1))
    assert [row["flops"] for row in warpgauge.json("stats", path)["ops"]["rows"]] == [2 * 4096**3]


def test_a_recording_of_gpt2_has_its_flops_and_no_impossible_rate(warpgauge):
    stats = warpgauge.json("stats", ROOT / "examples/recordings/step_padded.xplane.pb.gz")
    # Attention's backward pass computes the scores again, so it has five products where the forward has two.
    per_token = 3 * 2 * (12 * 12 * 768**2 + 768 * 50304) + 12 * 7 * 2 * 1024 * 768
    assert stats["steps"]["matrix_flops"] == 8 * 1024 * per_token
    assert max(row["roof_share"] for row in stats["ops"]["rows"]) < 1.2
    # PyTorch's attention spills, which its user cannot change.
    assert stats["findings"] == []


def test_an_xspace_gives_the_roofline_of_its_own_module(warpgauge):
    trace = ROOT / "examples/recordings/gpt2_train.xplane.pb.gz"
    stats = warpgauge.json("stats", trace)
    ops = stats["ops"]
    # For each of 1024 tokens, 12 layers with their attention and the logits; twice that on the way back.
    assert stats["steps"]["matrix_flops"] == pytest.approx(
        3 * 2 * 1024 * (12 * (12 * 768**2 + 2 * 128 * 768) + 768 * 50257), rel=0.02
    )
    rows = {row["name"]: row for row in ops["rows"]}
    # The logits and the embedding's gradient: the same flops on the same line, and different kernels.
    for name, time_ns in [("gemm_fusion_dot.206", 567e3), ("gemm_fusion_dot.120", 425e3)]:
        row = rows[name]
        assert (row["executions"], row["time_ns"]) == (1, pytest.approx(time_ns, rel=0.01))
        assert row["flops"] == pytest.approx(2 * 1024 * 768 * 50257, rel=0.001)
        assert f" {name} " in warpgauge("stats", trace, "--top", "0").stdout


def test_of_two_programs_with_one_name_only_the_one_that_ran_is_used(warpgauge, tmp_path):
    def with_twin(program):
        module = message((1, message((1, "jit_step"), (2, "main"), (3, computation), (6, 1))))
        entry = message((1, 1), (2, f"jit_step({program})"), (5, message((1, 1), (6, module))))
        names = message((1, 1), (2, message((1, 1), (2, "Hlo Proto"))))
        plane = message((2, "/host:metadata"), (4, message((1, 1), (2, entry))), (5, names))
        (tmp_path / "twin.pb").write_bytes(message((1, plane)) + gzip.decompress(trace.read_bytes()))
        return warpgauge.json("stats", "twin.pb")["ops"]

    parameter = message((1, "p"), (2, "parameter"), (3, message((2, 11))), (35, 1))
    computation = message((1, "main"), (2, parameter), (5, 1), (6, 1))
    trace = FIXTURES / "traces/h100-jax.xplane.pb.gz"
    alone = warpgauge.json("stats", trace)["ops"]
    assert alone["rows"] and with_twin(7) == alone
    doubtful = with_twin(1325)
    assert doubtful["rows"] == [] and [entry["name"] for entry in doubtful["unpriced"]] == ["jit_step"]


TORCH_PROGRAM = """\
import ctypes, threading
cuda, torch = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libtorch_cpu.so")
cuda.cuInit(0), cuda.fake_use(0)
def forward():
    torch.matmul(64, 50257, 128, 9000, 5)
torch.record_function(b"forward", ctypes.CFUNCTYPE(None)(forward))
autograd = threading.Thread(target=lambda: (cuda.fake_use(0), torch.backward(64, 50257, 128, 4000, 5)))
autograd.start(), autograd.join()
torch.nested_relu(), torch.nested_relu()
torch.item()
print("observers:", torch.observer_count())
"""


def test_trace_sees_ops_shapes_lines_and_waits(warpgauge, program, tmp_path):
    (tmp_path / "train.py").write_text(TORCH_PROGRAM)
    command = ["--json", "--by=range", "--perfetto=p.json", "--", sys.executable, "train.py"]
    assert "observers: 0" in warpgauge("trace", *command).stderr
    result = warpgauge("trace", "--ops", *command)
    stats = json.loads(result.stdout)
    assert sorted((row["name"], row["source"], row["executions"], row["time_ns"]) for row in stats["ops"]["rows"]) == [
        ("aten::mm bf16[64,128] bf16[128,50257]", "train.py:5", 1, 10_000),
        ("aten::mm bf16[64,50257] bf16[50257,128]", "train.py:5", 1, 5000),
    ]
    # PyTorch's exception costs the first call its op, and the second is not asked for its shapes.
    assert stats["ops"]["unattributed"] == [{"name": "relu", "count": 1, "time_ns": 2000}]
    assert stats["ops"]["unpriced"] == [{"name": "aten::relu", "count": 1, "time_ns": 2000}]
    assert result.stderr.count("has no strides") == 1
    assert {group["name"]: group["count"] for group in stats["groups"]}["forward"] == 2
    events = json.loads((tmp_path / "p.json").read_text())["traceEvents"]
    latest = sorted((e for e in events if e["ph"] == "X" and "stream" not in e.get("args", {})), key=lambda e: e["ts"])
    assert [e["name"] for e in latest[-3:]] == ["train.py(10): <module>", "aten::item", "cuCtxSynchronize"]
    assert warpgauge.json("stats", "warpgauge-trace")["ops"] == stats["ops"]
    assert "--ops saw no op" in warpgauge("trace", "--ops", "--", *program("init launch:k")).stderr


@pytest.mark.parametrize("name", ["steps/misaligned", "steps/unfused-mended", "gpt2/torch_gpt2.trace"])
def test_real_traces_are_priced_and_stay_under_their_roofs(warpgauge, corpus, name):
    ops = warpgauge.json("stats", corpus / f"{name}.json.gz")["ops"]
    assert ops["priced_ns"] > 0.98 * ops["attributed_ns"]
    assert max(row["roof_share"] for row in ops["rows"] if row["bound"] == "compute") < 1
