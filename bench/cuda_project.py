"""Writes small CUDA projects to build: light kernels, and CUTLASS GEMMs that take far more time and memory."""

from __future__ import annotations

import hashlib
import subprocess
import sysconfig
import tempfile
from pathlib import Path

CUTLASS = Path(sysconfig.get_paths()["purelib"]) / "cutlass_library/source/include"


def light_source(index: int) -> str:
    return f"__global__ void scale_{index}(float* x, int n) {{ if (threadIdx.x < n) x[threadIdx.x] *= {index + 2}; }}\n"


def heavy_source(index: int) -> str:
    return f"""#include <cutlass/gemm/device/gemm.h>
using namespace cutlass;
using Gemm = gemm::device::Gemm<half_t, layout::RowMajor, half_t, layout::ColumnMajor, half_t, layout::RowMajor, float,
    arch::OpClassTensorOp, arch::Sm80, gemm::GemmShape<128, 128, 32>, gemm::GemmShape<64, 64, 32>,
    gemm::GemmShape<16, 8, 16>, epilogue::thread::LinearCombination<half_t, 8, float, float>,
    gemm::threadblock::GemmIdentityThreadblockSwizzle<>, {3 + index % 3}>;
Status run_{index}(const Gemm::Arguments& arguments) {{ return Gemm()(arguments); }}
"""


def write_project(folder: Path, sources: dict[str, str], flags: str = "-arch=sm_80") -> None:
    """Both ninja and make compile each NAME.cu into NAME.o, in this order."""
    folder.mkdir(parents=True, exist_ok=True)
    nvcc = f"nvcc -O3 -std=c++17 --expt-relaxed-constexpr -I{CUTLASS} {flags} -c"
    for name, text in sources.items():
        (folder / f"{name}.cu").write_text(text)
    objects = " ".join(f"{name}.o" for name in sources)
    edges = "".join(f"build {name}.o: nvcc {name}.cu\n" for name in sources)
    (folder / "build.ninja").write_text(f"rule nvcc\n  command = {nvcc} $in -o $out\n{edges}default {objects}\n")
    (folder / "Makefile").write_text(f"all: {objects}\n%.o: %.cu\n\t{nvcc} $< -o $@\n")


def clean(folder: Path) -> None:
    for path in folder.glob("*.o"):
        path.unlink()


def device_code(binary: Path) -> str:
    """A hash of it. Whole objects differ even between undisturbed builds, as they name temporary files."""
    with tempfile.NamedTemporaryFile() as section:
        subprocess.run(["objcopy", "-O", "binary", "-j", ".nv_fatbin", binary, section.name], check=True)
        code = Path(section.name).read_bytes()
    if not code:
        raise RuntimeError(f"{binary} holds no device code")
    return hashlib.sha256(code).hexdigest()
