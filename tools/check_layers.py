"""Checks that each folder under src/ includes only from the folders on its list, and that the lists form no cycle."""

from __future__ import annotations

import graphlib
import re
import sys
from pathlib import Path, PurePosixPath

# What each folder may include besides itself, lowest first. A subfolder that is not listed is a part of its parent.
LISTED = {
    "base": "",
    "model": "base",
    "cache": "",
    "process": "",
    "python": "",
    "tensor": "",
    "measure": "cache",
    "logs/framing": "",
    "logs": "logs/framing process",
    "hlo": "logs/framing",
    "trace": "logs/framing",
    "analysis": "hlo measure trace",
    "device/discovery": "",
    "device/pjrt": "",
    "device/jaxlib": "device/pjrt python",
    "device/cuda": "device/discovery measure",
    "device/cupti": "device/cuda device/discovery measure",
    "device": "device/cuda",
    "sass": "device/discovery",
    "explain": "analysis sass trace",
    "timing": "analysis device/cuda device/cupti explain sass trace measure",
    "record/injected": "device/cuda device/cupti trace",
    "record": "cache device/cuda device/cupti device/discovery record/injected trace",
    "build/policy": "",
    "build/shim": "build/policy",
    "build/governor": "build/policy build/shim cache device/cuda logs",
    "suite": "measure",
    "worker": "device/cuda device/discovery logs/framing suite",
    "workloads": "analysis build/governor build/policy cache device/cuda device/cupti device/discovery device/pjrt "
    "device/jaxlib hlo logs logs/framing measure python record sass suite tensor timing trace worker",
    "suite/reader": "hlo logs/framing suite workloads",
    "doctor": "device device/cuda device/discovery measure sass worker workloads",
    "results": "hlo logs/framing measure",
    "compare": "hlo logs/framing measure record results trace",
    "history": "compare measure results",
    "runner": "device device/cuda device/discovery device/pjrt history logs/framing measure results suite "
    "suite/reader worker workloads",
    "bisect": "compare results runner suite worker workloads",
    "extract": "hlo results runner suite workloads",
    "report": "analysis build/governor build/policy logs workloads",
    "capi": "device device/cuda measure record report runner suite timing",
    "contents": "history trace",
    "starter": "",
    "cli/framework": "contents",
    "cli": "analysis bisect cli/framework compare doctor explain extract history hlo logs measure record report "
    "results runner starter suite suite/reader tensor trace worker workloads",
}
# All may include base and model, but these. The last two are libraries that enter other programs, and link to nothing.
BARE = {"base", "model", "build/shim", "record/injected"}
ALLOWED = {folder: others.split() + ([] if folder in BARE else ["base", "model"]) for folder, others in LISTED.items()}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def folder_of(path: str) -> str | None:
    return next((str(parent) for parent in PurePosixPath(path).parents if str(parent) in ALLOWED), None)


def include_problem(folder: str, quote: str, target: str) -> str | None:
    included = folder_of(target)
    if included is None or ".." in target.split("/"):
        return f'write "{target}" as a path from src/' if quote == '"' else None
    if included != folder and included not in ALLOWED[folder]:
        return f"{folder} may not include {target}: {included} is not on its list in tools/check_layers.py"
    return None


def find_problems(source_root: Path) -> list[str]:
    try:
        graphlib.TopologicalSorter(ALLOWED).prepare()
    except graphlib.CycleError as error:
        return ["the lists allow a cycle: " + " <- ".join(error.args[1])]
    problems = []
    for path in sorted(source_root.rglob("*")):
        if path.suffix not in {".cpp", ".hpp", ".h", ".c", ".cu"}:
            continue
        folder = folder_of(path.relative_to(source_root).as_posix())
        if folder is None:
            problems.append(f"{path}: its folder has no list in tools/check_layers.py")
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (problem := include_problem(folder, match[1], match[2])):
                problems.append(f"{path}:{number}: {problem}")
    return problems


if __name__ == "__main__":
    found = find_problems(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src")
    for message in found:
        print(message)
    sys.exit(1 if found else 0)
