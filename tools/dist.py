"""Makes the files of a release in build/dist: a wheel and a tarball for glibc 2.28, and the source archive."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "build/dist"
BUILD = ROOT / "build/portable/build"
TOOLCHAIN = ROOT / "build/portable/toolchain"
NEWEST_GLIBC = (2, 28)
LARGEST_WHEEL_BYTES = 15_000_000


def run(*command: str | Path) -> None:
    folders = [str(Path(sys.executable).parent), str(TOOLCHAIN / "bin"), os.environ["PATH"]]
    if status := subprocess.run(command, cwd=ROOT, env={**os.environ, "PATH": os.pathsep.join(folders)}).returncode:
        sys.exit(status)


def glibc_needed(content: bytes) -> tuple[int, int]:
    """Reads every byte, because auditwheel does not see the libraries that the program carries inside it."""
    versions = re.findall(rb"\0GLIBC_(\d+)\.(\d+)", content)
    return max(((int(major), int(minor)) for major, minor in versions), default=(0, 0))


def wheel_problems(wheel: Path) -> list[str]:
    problems = []
    if wheel.stat().st_size >= LARGEST_WHEEL_BYTES:
        problems.append(f"it has {wheel.stat().st_size} bytes")
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            content = archive.read(name)
            if (needed := glibc_needed(content)) > NEWEST_GLIBC:
                problems.append(f"{name} needs glibc {needed[0]}.{needed[1]}")
            if content.startswith(b"\x7fELF") and os.fsencode(TOOLCHAIN / "lib") + b"\0" in content:
                problems.append(f"{name} would load libraries from {TOOLCHAIN}")
            if name.startswith("warpgauge.libs/"):
                problems.append(f"{name} should have been linked statically")
    return problems


def make_wheel(scratch: Path) -> Path:
    settings = ["-Ccmake.define.WARPGAUGE_PORTABLE=ON", f"-Ccmake.define.WARPGAUGE_BUILD_DIR={BUILD}"]
    run(sys.executable, "-m", "build", "--sdist", "--wheel", "--outdir", scratch, *settings)
    shutil.move(next(scratch.glob("*.tar.gz")), DIST)
    tag = f"manylinux_{NEWEST_GLIBC[0]}_{NEWEST_GLIBC[1]}_{platform.machine()}"
    run("auditwheel", "repair", "--plat", tag, "--only-plat", "--wheel-dir", DIST, next(scratch.glob("*.whl")))
    return next(DIST.glob("*.whl"))


def make_tarball(scratch: Path, version: str) -> None:
    def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return entry

    name = f"warpgauge-{version}-linux-{platform.machine()}"
    run("cmake", "--install", BUILD, "--prefix", scratch / name, "--strip")
    with tarfile.open(DIST / f"{name}.tar.gz", "w:gz") as archive:
        archive.add(scratch / name, name, filter=without_owner)


def main() -> int:
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        wheel = make_wheel(Path(scratch))
        if problems := wheel_problems(wheel):
            shutil.rmtree(DIST)
            print(f"{wheel.name} is not fit to release:", *problems, sep="\n  ", file=sys.stderr)
            return 1
        make_tarball(Path(scratch), version=wheel.name.split("-")[1])
    files = sorted(DIST.iterdir())
    sums = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files]
    (DIST / "SHA256SUMS").write_text("".join(sums))
    for file in files:
        print(f"{file.stat().st_size / 1e6:5.1f} MB  {file.relative_to(ROOT)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
