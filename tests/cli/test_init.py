import re

import pytest
import yaml
from locations import HAS_GPU, ROOT


def test_the_starter_suite_runs_and_is_never_replaced(warpgauge, tmp_path):
    assert "warpgauge run benchmarks/suite.toml" in warpgauge("init").stderr
    assert not (tmp_path / ".github").exists()
    rows = warpgauge.json("run", "benchmarks/suite.toml", "--iterations", 3)["benchmarks"]
    assert [row["status"] for row in rows] == ["ok", *["ok" if HAS_GPU else "skipped"] * (len(rows) - 1)]

    # The entries in its comments are right too.
    suite = tmp_path / "benchmarks/suite.toml"
    edited = re.sub(r"^# (\[\[|\w+ = )", r"\1", suite.read_text(), flags=re.M)
    suite.write_text(edited)
    suite.with_name("kernels.cu").write_text("__global__ void scale(float* x, int n) {}")
    assert {"scale", "train"} <= set(warpgauge("run", suite, "--list").stdout.split())

    suite.with_name("attention.hlo").unlink()
    assert "Kept benchmarks/suite.toml" in warpgauge("init", "--workflow").stdout
    assert suite.read_text() == edited and not suite.with_name("attention.hlo").exists()
    assert (tmp_path / ".github/workflows/benchmarks.yml").is_file()


def test_the_workflow_names_the_suite_from_the_top_of_the_repository(warpgauge, tmp_path):
    for folder in ".git", "src":
        (tmp_path / folder).mkdir()
    warpgauge("init", "zoë's: #1", "--workflow", cwd=tmp_path / "src")
    expected = yaml.safe_load((ROOT / "examples/workflows/benchmarks.yml").read_text())
    expected["jobs"]["benchmark"]["steps"][-1]["with"]["suite"] = "src/zoë's: #1/suite.toml"
    assert yaml.safe_load((tmp_path / ".github/workflows/benchmarks.yml").read_text()) == expected


@pytest.mark.parametrize(("folder", "why"), [("../up", "outside"), ("${{ x }}", "plainer"), ("file", "file")])
def test_a_folder_that_will_not_do(warpgauge, tmp_path, folder, why):
    (tmp_path / "repository/.git").mkdir(parents=True)
    (tmp_path / "repository/file").write_text("")
    assert why in warpgauge("init", folder, "--workflow", cwd=tmp_path / "repository", status=2).stderr
    assert not list(tmp_path.rglob("*.*ml"))
