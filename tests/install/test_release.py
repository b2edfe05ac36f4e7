"""What `make dist` made, and whole builds by pip (`make test-dist`)."""

import hashlib
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from environments import CLEAN, DIST, VERSION, Environment, check_cmake_package, check_main_job, check_prefix, run
from locations import ROOT

pytestmark = pytest.mark.skipif(DIST is None, reason="needs `make test-dist`")
TOOLCHAIN = ROOT / "build/portable/toolchain"


def test_the_checksums_cover_every_file():
    files = [file for file in sorted(DIST.iterdir()) if file.name != "SHA256SUMS"]
    listed = (DIST / "SHA256SUMS").read_text().splitlines()
    assert len(files) == 3 and listed == [f"{hashlib.sha256(f.read_bytes()).hexdigest()}  {f.name}" for f in files]


def test_the_tarball(installed, tmp_path):
    (tarball,) = DIST.glob("*-linux-*.tar.gz")
    run("tar", "-xf", tarball, cwd=tmp_path)
    prefix = tmp_path / tarball.name.removesuffix(".tar.gz")
    check_main_job(prefix / "bin/warpgauge", tmp_path, VIRTUAL_ENV=str(installed.folder))
    check_prefix(prefix)
    check_cmake_package(prefix, tmp_path / "example")


def test_the_source_archive_has_every_file():
    with tarfile.open(DIST / f"warpgauge-{VERSION}.tar.gz") as archive:
        names = {name.split("/", 1)[1] for name in archive.getnames()}
    assert set(run("git", "ls-files", cwd=ROOT).splitlines()) <= names


def test_on_glibc_2_28(installed, wheel, tmp_path):
    """conda-forge's sysroot holds the real loader and libraries of an Enterprise Linux 8."""
    assert "manylinux_2_28" in wheel.name
    (loader,) = TOOLCHAIN.glob("*/sysroot/lib64/ld-2.28.so")
    # The plugin needs a C++ runtime, which the sysroot lacks.
    (tmp_path / "runtime").mkdir()
    for name in "libstdc++.so.6", "libgcc_s.so.1":
        shutil.copy(TOOLCHAIN / "lib" / name, tmp_path / "runtime")
    program = shutil.copy(installed.bin / "warpgauge", tmp_path)
    run(Path(sys.executable).with_name("patchelf"), "--set-interpreter", loader, program)
    variables = {"LD_LIBRARY_PATH": f"{loader.parent}:{tmp_path}/runtime", "VIRTUAL_ENV": str(installed.folder)}
    check_main_job(program, tmp_path, LD_DEBUG="libs", LD_DEBUG_OUTPUT=str(tmp_path / "loaded"), **variables)
    lines = [line for log in tmp_path.glob("loaded.*") for line in log.read_text().splitlines()]
    started = {Path(line.split("calling init: ")[1]) for line in lines if "calling init: /" in line}
    assert {path.parent for path in started if path.name != "xla_cpu_pjrt.so"} == {loader.parent, tmp_path / "runtime"}

    library = installed.packages / "warpgauge/lib/libwarpgauge.so.1"
    assert VERSION in run(program, "--version", env={**variables, "LD_PRELOAD": str(library), "LD_BIND_NOW": "1"})


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_one_wheel_serves_every_python(wheel, tmp_path, version):
    run(ROOT / "tools/setup.sh", "interpreter", version, cwd=ROOT)
    environment = Environment(tmp_path / "environment", ROOT / f"build/python-{version}/bin/python")
    environment.pip("install", wheel)
    check_main_job(environment.bin / "warpgauge", tmp_path)
    source = "import warpgauge as w; print(w.measure(list, device='cpu').median_ns > 0, len(w.load_results('results')))"
    assert run(environment.bin / "python", "-c", source, cwd=tmp_path).startswith("True")


@pytest.mark.parametrize("compiler", ["system", "conda"])
def test_a_git_url(tmp_path, compiler):
    environment = Environment(tmp_path / "environment")
    env = {**CLEAN, "CXX": "false"} if compiler == "conda" else CLEAN
    environment.pip("install", f"git+file://{ROOT}", env=env)
    assert (b"conda-forge gcc" in (environment.bin / "warpgauge").read_bytes()) == (compiler == "conda")
    check_main_job(environment.bin / "warpgauge", tmp_path)
    check_prefix(environment.folder)
