"""Does `compare` put the guilty instructions first, when a module is slowed by an edit, a flag or a disabled pass?

Each plant says beforehand what its guilty instructions hold: a pattern for their text in the optimised module, with
what they call. A plant counts if it made the module over 3% slower. Every run autotunes for itself.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import BINARY, print_table


class Plant(NamedTuple):
    name: str
    program: str
    guilty: str = ""
    # Without any, the plant is the edit of its name.
    flags: str = ""

    @property
    def module(self) -> str:
        return self.program if self.flags or not self.guilty else f"{self.program}-{self.name}"


PRODUCT = r" dot\(|__cublas"
OFF = "--xla_disable_hlo_passes="
# This program and its plants were written after the matching was frozen.
HELD_OUT = "mixer"
PLANTS = [
    Plant("barrier", "encoder", r"/softmax/"),
    Plant("precision", "encoder", r"/down/dot_general"),
    Plant("median", "encoder", r"sort"),
    Plant("wide", "convnet", r"/conv2/"),
    Plant("window", "convnet", r"reduce-window"),
    Plant("cumsum", "sampler", r"cumsum|reduce-window|[sS]can"),
    Plant("one_hot", "recommender", r"(?s)_one_hot.* dot\(|lookup\)*/dot_general"),
    Plant("untuned", "encoder", PRODUCT, "--xla_gpu_autotune_level=0"),
    Plant("triton_only", "encoder", PRODUCT, "--xla_gpu_cublas_fallback=false"),
    Plant("nchw", "convnet", r"conv_general", "--xla_gpu_force_conv_nchw=true"),
    Plant("no_cub", "sampler", r"/order/", "--xla_gpu_enable_cub_radix_sort=false"),
    Plant(
        "serial_scatter",
        "recommender",
        r"scatter",
        "--xla_gpu_exclude_nondeterministic_ops=true --xla_gpu_enable_scatter_determinism_expander=false",
    ),
    Plant("no_topk", "sampler", r"/best/|TopK", OFF + "topk-specializer"),
    Plant("no_fusion", "recommender", r"/update/", OFF + "priority-fusion"),
    Plant("no_conv_fusion", "convnet", r"/norm/", OFF + "priority-fusion"),
    Plant("unoptimized_ptx", "sampler", r" fusion\(", "--xla_gpu_disable_gpuasm_optimizations=true"),
    Plant("relayout", HELD_OUT, r"/shift/"),
    Plant("scan", HELD_OUT, r"/decay/"),
    Plant("digamma", HELD_OUT, r"/activate/"),
    Plant("vocabulary", HELD_OUT, r"/head/"),
]
SMALLEST_SLOWDOWN = 1.03


def run(plant: Plant, modules: Path, out: Path) -> None:
    suite = out / f"{plant.name}.toml"
    suite.write_text(f'[[benchmark]]\nname = "step"\nfile = "{modules / plant.module}.hlo"\n')
    options = ["--out", str(out / plant.name), "--max-time", "0.2s", f"--xla-flags={plant.flags}"]
    subprocess.run([BINARY, "run", suite, *options], capture_output=True)


def text_of(name: str, module: str) -> str:
    """The instruction's line, and the computations that it calls."""
    line = re.findall(rf"^ *(?:ROOT )?%{re.escape(name)} = .*", module, re.M)[0]
    callees = re.findall(r"calls=%([\w.-]+)", line)
    return str(line + "".join(re.findall(rf"^%{re.escape(each)} .*?^}}", module, re.M | re.S)[0] for each in callees))


def score(plant: Plant, out: Path) -> list[Any]:
    sides = {"old": out / plant.program, "new": out / plant.name}
    printed = subprocess.run([BINARY, "compare", *sides.values(), "--json"], capture_output=True, text=True).stdout
    row = json.loads(printed)["benchmarks"][0] if printed else {}
    if row.get("ratio", 0) < SMALLEST_SLOWDOWN:
        return [plant.name, f"{row['ratio'] - 1:+.1%}" if "ratio" in row else "failed", "", "", "", "does not count"]
    first = row["module"]["changes"][0]
    modules = {side: (folder / "step/optimized.hlo").read_text() for side, folder in sides.items()}
    text = "".join(text_of(each, modules[side]) for side in sides for each in first[side]["instructions"])
    share = (first["new"]["time_ns"] - first["old"]["time_ns"]) / (row["new_ns"] - row["old_ns"])
    verdict = "right" if re.search(plant.guilty, text) else "wrong"
    return [
        plant.name,
        f"{row['ratio'] - 1:+.1%}",
        first["kind"],
        " or ".join(first["causes"]),
        f"{share:.0%}",
        verdict,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plants", nargs="*", help="only these")
    parser.add_argument("--out", type=Path, help="keep the results here, and reuse those that are there")
    parser.add_argument("--modules", type=Path, help="what planted_modules.py has written")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time; they disturb each other's times")
    arguments = parser.parse_args()
    plants = [plant for plant in PLANTS if plant.name in arguments.plants or not arguments.plants]
    with tempfile.TemporaryDirectory() as scratch:
        out = (arguments.out or Path(scratch)).resolve()
        out.mkdir(parents=True, exist_ok=True)
        modules = (arguments.modules or Path(scratch)).resolve()
        bases = [Plant(program, program) for program in dict.fromkeys(plant.program for plant in plants)]
        missing = [plant for plant in bases + plants if not (out / plant.name / "results.json").exists()]
        if missing and not arguments.modules:
            writer = [sys.executable, str(Path(__file__).with_name("planted_modules.py")), str(modules)]
            subprocess.run(writer, check=True, env={**os.environ, "JAX_PLATFORMS": "cpu"})
        with ThreadPoolExecutor(arguments.jobs) as pool:
            list(pool.map(lambda plant: run(plant, modules, out), missing))
        rows = [score(plant, out) for plant in plants]
    print_table(["Plant", "Time", "First change", "Cause", "Its share of the slowdown", "Guilty"], rows)
    for title, is_held_out in ("Fitted", False), ("Held out", True):
        verdicts = [row[-1] for row, plant in zip(rows, plants) if (plant.program == HELD_OUT) == is_held_out]
        right, wrong = verdicts.count("right"), verdicts.count("wrong")
        print(f"{title}: right for {right} of {right + wrong} slowdowns.")


if __name__ == "__main__":
    main()
