"""Prints our cold time and write-back of small kernels, and their time by PyTorch's profiler when arrays take turns."""

import json
import statistics
import tempfile
from pathlib import Path

import torch
import warpgauge

CASES = [("mul", 4), ("mul", 32), ("mul", 128), ("fill", 16), ("max", 32)]


def on_new_arrays(name, mebibytes):
    x, y = (torch.randn(mebibytes << 19, device="cuda", dtype=torch.bfloat16) for _ in range(2))
    rows, few = x.view(-1, 2048), y[: mebibytes << 8]
    functions = {"mul": lambda: torch.mul(x, 2, out=y), "max": lambda: torch.amax(rows, 1, out=few)}
    return functions.get(name, lambda: y.fill_(1))


def rotating_ns(functions):
    """A graph keeps the host from resting the card. Its gaps, which differ between cards, are left out."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for function in functions:
            function()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(10):
            graph.replay()
        torch.cuda.synchronize()
    with tempfile.TemporaryDirectory() as folder:
        profile.export_chrome_trace(f"{folder}/trace.json")
        events = json.loads(Path(folder, "trace.json").read_text())["traceEvents"]
    kernels = sorted((event["ts"], event["dur"]) for event in events if event.get("cat") == "kernel")
    return 1e3 * statistics.mean(us for _, us in kernels[len(functions) :])


rows, rotations = {}, {}
for name, mebibytes in CASES:
    key = f"{name} {mebibytes}"
    rotations[key] = [on_new_arrays(name, mebibytes) for _ in range(max(8, 256 // mebibytes))]
    moved = (2 if name == "mul" else 1) * mebibytes << 20
    result = warpgauge.measure(rotations[key][0], bytes=moved, max_time=0.6)
    causes = [cause.kind for cause in result.causes]
    rows[key] = {"median_ns": result.median_ns, "write_back_ns": result.write_back_ns, "causes": causes}
for key, functions in rotations.items():
    rows[key]["rotating_ns"] = rotating_ns(functions)
print(json.dumps(rows))
