"""Prints what `bench` says of each of ../torch_variant_cases.py, as JSON."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import torch_variant_cases as cases
import warpgauge


def judge(inputs, reference, variant, options):
    device = "gpu" if cases.DEVICE == "cuda" else "cpu"
    timing = {"device": device, "cache": "warm", "iterations": 6, "warmup_iterations": 1}
    result = warpgauge.bench({"reference": reference, "variant": variant}, inputs, quiet=True, **timing, **options)
    used = result.to_dict()["benchmarks"][1].get("verification", {}).get("tolerance_used")
    return [result.records()[1][key] for key in ["status", "error"]] + [used]


print(
    json.dumps(
        {kind.__name__: {name: judge(*case) for name, case in kind().items()} for kind in [cases.wrong, cases.honest]}
    )
)
