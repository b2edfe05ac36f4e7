"""Diffing a large HLO module: against itself, an edited copy, and a copy in which nearly everything differs.

XLA's hlo_diff comes in no package, so the time of `cost`, which reads one of the two, stands beside it.
"""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path

from bench_hlo import module_text
from harness import BINARY, print_table, run_interleaved


def main() -> None:
    name, text = module_text()
    sums = list(re.finditer(r" add\(", text))
    edited = text
    for site in reversed(sums[:: len(sums) // 10][:10]):
        edited = edited[: site.start()] + " subtract(" + edited[site.end() :]
    copies = {
        "itself": text,
        "ten edits": edited,
        "f32 as f64, bf16 as f16": text.replace("f32[", "f64[").replace("bf16[", "f16["),
    }
    with tempfile.TemporaryDirectory() as folder:
        paths = {label: Path(folder, f"{number}.hlo") for number, label in enumerate(copies)}
        for label, path in paths.items():
            path.write_text(copies[label])
        commands = {label: [BINARY, "cost", paths["itself"], path, "--json"] for label, path in paths.items()}
        usages = run_interleaved({"(cost alone)": [BINARY, "cost", paths["itself"], "--json"], **commands}, rounds=7)
    rows = []
    for label, usage in usages.items():
        places = sum(change["count"] for change in json.loads(usage.output).get("diff", {}).get("changes", []))
        rows.append([label, places, f"{usage.wall_s:.2f}", f"{usage.cpu_s:.2f}", f"{usage.peak_bytes / 1e6:.0f}"])
    print_table([f"{name} against", "Places changed", "Seconds", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
