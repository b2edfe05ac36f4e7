"""Puts the headers of several CUDA versions, from NVIDIA's Python packages, into build/cuda-headers/VERSION."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HEADERS = Path(__file__).resolve().parent.parent / "build/cuda-headers"

# cuBLAS comes in 400 MB or more, so only the oldest is fetched. The tests also use an installed toolkit's.
PACKAGES = {
    "12.1": "cublas-cu12==12.1.3.1 cuda-cupti-cu12==12.1.105 cuda-nvcc-cu12==12.1.105 cuda-nvrtc-cu12==12.1.105"
    " cuda-runtime-cu12==12.1.105 nvml-dev-cu12==12.1.105 nvtx-cu12==12.1.105",
    "12.9": "cuda-cupti-cu12==12.9.79 cuda-nvcc-cu12==12.9.86 cuda-runtime-cu12==12.9.79 nvml-dev-cu12==12.9.79"
    " nvtx-cu12==12.9.79",
    "13.5": "cuda-crt==13.5.79 cuda-cupti==13.5.76 cuda-runtime==13.5.76 nvml-dev==13.5.79 nvtx==13.5.76",
}


def unpack_headers(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            if inside := entry.filename.partition("/include/")[2]:
                entry.filename = inside
                archive.extract(entry, folder)


def fetch(version: str, packages: str) -> None:
    stamp = HEADERS / version / "packages.txt"
    if stamp.is_file() and stamp.read_text() == packages:
        return
    sys.stderr.write(f"Fetching the headers of CUDA {version} into build/cuda-headers\n")
    shutil.rmtree(stamp.parent, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        download = [sys.executable, "-m", "pip", "download", "-q", "--disable-pip-version-check", "--no-deps"]
        names = [f"nvidia-{name}" for name in packages.split()]
        subprocess.run([*download, "--only-binary=:all:", "--dest", scratch, *names], check=True)
        for wheel in Path(scratch).iterdir():
            unpack_headers(wheel, stamp.parent)
    stamp.write_text(packages)


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        list(pool.map(fetch, PACKAGES, PACKAGES.values()))
