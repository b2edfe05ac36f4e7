"""What each release stored still opens, whole. tests/fixtures/releases/README.md says how the files were made."""

import json
import shutil

import pytest
from json_schemas import validate
from kernel_suites import causes, run_suite, spin
from locations import FIXTURES
from synthetic_builds import install_fake_compilers

RELEASES = sorted(path for path in (FIXTURES / "releases").iterdir() if path.is_dir())
SINCE_SECOND = pytest.mark.parametrize("stored", RELEASES[1:], indirect=True, ids=lambda path: path.name)
RUNS = ["before.json", "after.json"]


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    """Copies the release's files, since a migration may rewrite them, and reads the originals."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    return lambda name: json.loads((request.param / name).read_text())


def times(results):
    return {row["name"]: row["time"] for row in results["benchmarks"] if "time" in row}


def compared_ns(name, times):
    """Python's functions go by their span, which is no less than their busy time."""
    time = times[name]
    span_ns = time["span_ns"] if name.startswith("functions/") else 0
    return max(span_ns, time["median_ns"]) + time.get("write_back_ns", 0)


def missing(old, new, place=""):
    """The places where `new` lacks something of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [lost for key in old for lost in missing(old[key], new.get(key), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [lost for i, pair in enumerate(zip(old, new)) for lost in missing(*pair, f"{place}[{i}]")]
    return [] if old == new else [place]


@pytest.mark.parametrize("name", RUNS)
def test_results_keep_every_value(warpgauge, stored, name):
    has_failed = any(row["status"] == "failed" for row in stored(name)["benchmarks"])
    assert missing(stored(name), validate("results", warpgauge.json("merge", name, status=int(has_failed)))) == []


def test_results_are_compared_and_reported(warpgauge, stored, tmp_path):
    old, new = (times(stored(name)) for name in RUNS)
    rows = warpgauge.json("compare", *RUNS, status=None)["benchmarks"]
    ratios = {name: compared_ns(name, new) / compared_ns(name, old) for name in old}
    unscaled = {row["name"]: row["ratio"] * row.get("rescaled_by", 1) for row in rows if "ratio" in row}
    assert unscaled == pytest.approx(ratios)
    warpgauge("report", *RUNS, "--html", "page.html")
    assert all(name in (tmp_path / "page.html").read_text() for name in new)


def test_a_history_keeps_its_results_and_takes_more(warpgauge, stored):
    def held():
        results = warpgauge.json("history export", "--history", "history.db")["results"]
        return sorted((one["name"], one["median_ns"], one["ci_high_ns"]) for one in results if "median_ns" in one)

    def figures(*names):
        rows = [row for name in names for row in times(stored(name)).items()]
        return sorted((name, time["median_ns"], time["ci_high_ns"]) for name, time in rows)

    assert held() == figures("before.json")
    # The kernels that a comparison shows come from the history's details. An untrusted result is no baseline.
    rows = warpgauge.json("compare", "after.json", "--history", "history.db", status=None)["benchmarks"]
    shown = {(row["name"], one["name"], one["old_ns"]) for row in rows for one in row.get("kernels", [])}
    good = [
        row for row in stored("before.json")["benchmarks"] if "time" in row and row["trust"]["verdict"] != "untrusted"
    ]
    assert shown == {(row["name"], one["name"], one["total_ns"]) for row in good for one in row["kernels"]}
    warpgauge("history", "add", *RUNS, "--history", "history.db")
    assert held() == figures(*RUNS)


def test_a_build_profile_keeps_its_steps_and_takes_more(warpgauge, stored, tmp_path):
    install_fake_compilers(tmp_path)
    (tmp_path / "PKG-INFO").write_text("Name: sample\n")
    profile = tmp_path / ".cache/build/profiles/sample.json"
    for parent in reversed(profile.parents[:3]):
        parent.mkdir(0o700)
    (tmp_path / "profile.json").rename(profile)
    assert warpgauge.json("build", "--", "bin/cc1plus", "new.cpp", "grow=10")["warnings"] == []
    steps = json.loads(profile.read_text())["steps"]
    earlier = [step for step in steps if step["file"] != "new.cpp"]
    assert missing(stored("profile.json")["steps"], earlier) == [] and len(steps) == len(earlier) + 1


@SINCE_SECOND
def test_a_cards_calibration_still_counts(warpgauge, stored, fake_machine, tmp_path):
    cards = tmp_path / ".cache/cards"
    shutil.rmtree(cards)
    uuid = run_suite(warpgauge, spin("spin", 200_000))["spin"]["gpu_uuid"]
    cards.mkdir(exist_ok=True)
    (tmp_path / "card.json").rename(cards / f"{uuid}.json")
    assert causes(run_suite(warpgauge, spin("spin", 200_000))["spin"]) == []


@SINCE_SECOND
def test_a_kept_launch_is_explained(warpgauge, stored):
    [kernel] = warpgauge.json("explain", "launch.json")["kernels"]
    assert kernel["counters"]["dram_read_bytes"] == stored("launch.json")["launch"]["counters"]["dram__bytes_read.sum"]
    assert kernel["findings"][0]["kind"] == "bank_conflicts"


@SINCE_SECOND
def test_a_bisection_resumes_with_its_processes(warpgauge, stored, tmp_path):
    journal = stored("bisected/search/bisect-processes.json")
    # A later search may want more processes, and must then take them on this host.
    for process in journal["processes"]:
        process["card"] = ""
    folder = tmp_path / "bisected"
    (folder / "search/bisect-processes.json").write_text(json.dumps(journal))
    flags = "--flags=--xla_disable_hlo_passes=cse,fusion"
    options = ["--device=cpu", "--iterations=30", "--threshold=200%", flags, "--out=search", "--resume"]
    found = warpgauge.json("bisect", "sliced.hlo", *options, cwd=folder, status=1)
    assert found["culprits"] == ["--xla_disable_hlo_passes=fusion"]
    used = {ns for trial in found["trials"] for ns in trial["process_medians_ns"]}
    assert {process["time_ns"] for process in journal["processes"]} <= used
    assert found["slowdowns"][0]["module"]["changes"][0]["kind"] == "split"
