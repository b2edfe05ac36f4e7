"""Finds the binary and the library that belong to this package, and runs the binary."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sysconfig
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Union

from ._errors import Error

AnyPath = Union[str, "os.PathLike[str]"]

PACKAGE = Path(__file__).resolve().parent
CHECKOUT_BUILD = PACKAGE.parent.parent / "build"
LIBRARY = "libwarpgauge.so.1"
BAD_INPUT = 2


def _first_file(variable: str, candidates: Iterable[AnyPath | None]) -> Path:
    if given := os.environ.get(variable):
        if not os.path.isfile(given):
            raise Error(f"{variable} is {given!r}, which is not a file.")
        return Path(given).resolve()
    for candidate in candidates:
        if candidate and os.path.isfile(candidate):
            return Path(candidate)
    raise Error(f"This copy of warpgauge is incomplete. Install it again, run make in its checkout, or set {variable}.")


def library_path() -> Path:
    return _first_file("WARPGAUGE_LIBRARY", [PACKAGE / "lib" / LIBRARY, CHECKOUT_BUILD / LIBRARY])


def binary_path() -> Path:
    # pip puts it in the bin folder of the prefix or target that holds the package.
    installed = [parent / "bin/warpgauge" for parent in list(PACKAGE.parents)[:5]]
    elsewhere = [Path(sysconfig.get_path("scripts")) / "warpgauge", shutil.which("warpgauge")]
    return _first_file("WARPGAUGE_BINARY", [CHECKOUT_BUILD / "warpgauge", *installed, *elsewhere])


def operand(path: AnyPath) -> str:
    """A path that cannot be taken for an option."""
    text = os.fspath(path)
    return os.path.join(os.curdir, text) if text.startswith("-") else text


def options(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value is not None]


def run(arguments: Sequence[str], *, warn: bool = True) -> str:
    """Its standard output. A finding, such as a regression, is no error; its warnings become Python's."""
    result = subprocess.run(
        [binary_path(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if result.returncode == BAD_INPUT or result.returncode < 0:
        raise Error(result.stderr.strip().removeprefix("error: ") or f"warpgauge got signal {-result.returncode}")
    for line in result.stderr.splitlines() if warn else []:
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), RuntimeWarning, stacklevel=4)
    return result.stdout


def run_json(arguments: Sequence[str]) -> dict[str, Any]:
    answer: dict[str, Any] = json.loads(run([*arguments, "--json"]))
    return answer


def write_whole(path: Path, parts: Iterable[bytes]) -> None:
    """The file appears complete or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".warpgauge-{os.urandom(8).hex()}")
    try:
        with temporary.open("xb") as file:
            file.writelines(parts)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
