"""Times a product with torch.profiler, then with warpgauge, then with torch.profiler again, in a fresh process."""

import json
import time

import torch
import warpgauge

a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)


def profiled_ns():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(3):
            time.sleep(0.005)
            a @ a
        torch.cuda.synchronize()
    return 1e3 * max(event.device_time for event in profile.key_averages())


a @ a
before = profiled_ns()
result = warpgauge.measure(lambda: a @ a, cache="warm", max_time=0.3)
timer = result.to_dict()["benchmarks"][0]["experiment"]["timer"]
print(json.dumps([before, [timer, result.median_ns], profiled_ns()]))
