"""Checks that each folder under src/ includes only from itself and the rows below it."""

from __future__ import annotations

import re
import sys
from pathlib import Path

# Lowest row first. Folders that share a row do not know of each other.
ROWS = [
    ["base"],
    ["model"],
    ["hlo", "trace", "diag", "measure", "govern"],
    ["device", "analysis"],
    ["supervise"],
    ["workloads"],
    ["report", "history"],
    ["cli", "capi"],
]
ROW_OF = {layer: row for row, layers in enumerate(ROWS) for layer in layers}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def include_problem(layer: str, quote: str, target: str) -> str | None:
    included = target.split("/")[0]
    if included not in ROW_OF or ".." in target.split("/"):
        return f'write "{target}" as a path from src/' if quote == '"' else None
    if included != layer and ROW_OF[included] >= ROW_OF[layer]:
        return f"{layer} may not include {target}: {included} is not in a lower row"
    return None


def find_problems(source_root: Path) -> list[str]:
    problems = []
    for path in sorted(source_root.rglob("*")):
        if path.suffix not in {".cpp", ".hpp", ".h", ".c", ".cu"}:
            continue
        layer = path.relative_to(source_root).parts[0]
        if layer not in ROW_OF:
            problems.append(f"{path}: {layer} is not a layer")
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (problem := include_problem(layer, match[1], match[2])):
                problems.append(f"{path}:{number}: {problem}")
    return problems


if __name__ == "__main__":
    found = find_problems(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src")
    for message in found:
        print(message)
    sys.exit(1 if found else 0)
