"""A program written against a release keeps working. tests/public_interface.py says how a release is frozen.

Never edit or remake a listing: what is in it stays in the product.
"""

import shutil

import pytest
from interface_trials import UNKNOWN
from locations import BINARY, FIXTURES, ROOT
from public_interface import Product

LISTINGS = {path.parent.name: path.read_text().splitlines() for path in FIXTURES.glob("releases/*/interface.txt")}
FIRST = LISTINGS["0.1.0"]
# Released defaults that gave a wrong result, and what stands for each. A flush rested the card in a sustained run.
CACHE = "python-parameter: warpgauge.measure(cache) keyword_only = "
CORRECTED = {CACHE + "'cold'": CACHE + "'auto'"}


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    return Product(tmp_path_factory.mktemp("product"))


@pytest.fixture(scope="module")
def read(product):
    return product.read()


@pytest.mark.parametrize("release", sorted(path.name for path in (FIXTURES / "releases").iterdir() if path.is_dir()))
def test_nothing_released_is_gone(product, read, release):
    lost = product.lost([CORRECTED.get(item, item) for item in LISTINGS[release]], read)
    assert not lost, "\n".join([f"{release} had these:", *lost])


def test_a_lost_item_of_each_sort_that_is_read_is_reported(product, read):
    removed = list({item.split(": ")[0]: item for item in FIRST if item in read}.values())
    assert len(removed) >= 14 and product.lost(removed, read - set(removed)) == removed


def test_a_lost_item_of_each_sort_that_is_tried_is_reported(product):
    commands = [item.removeprefix("command: ") for item in FIRST if item.startswith("command: ")]
    places = {item.split()[1] for item in FIRST if item.startswith("suite: ")}
    never_there = [
        f"command: {UNKNOWN}",
        f"command: history {UNKNOWN}",
        *(f"flag: {command} --{UNKNOWN}{value}" for command in commands for value in ["", "=absent-value"]),
        f"flag: run --mode={UNKNOWN}",
        f"flag: gemm --A={UNKNOWN}",
        f"flag: xla hlo_runner_main --output_mode={UNKNOWN}",
        "flag: run --seed",
        "flag: run --json=2%",
        "status: 0 from warpgauge compare old.json slower.json",
        *(f"suite: {place} {UNKNOWN} = 1" for place in places),
        f'suite: module passes = "{UNKNOWN}"',
        f'suite: kernel.arguments type = "{UNKNOWN}"',
        f"cause: {UNKNOWN}",
    ]
    assert product.refused(never_there) == never_there


def test_changes_to_a_copy_of_the_tree_are_reported(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("WARPGAUGE_BINARY", str(BINARY))
    monkeypatch.setenv("WARPGAUGE_LIBRARY", str(BINARY.parent / "libwarpgauge.so.1"))
    for folder in ["schemas", "include", "python"]:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "action.yml", tmp_path)
    for pattern, old, new in [
        ("schemas/results.*", '"ci_low_ns"', '"low_ns"'),
        ("schemas/results.*", '"doubtful"', '"unsure"'),
        ("action.yml", "  threshold:", "  limit:"),
        ("include/*/*.h", "WARPGAUGE_NO_GPU = 3", "WARPGAUGE_NO_GPU = 9"),
        ("include/*/*.h", "double flops;", "double added; double flops;"),
        ("include/*/*.h", "double warpgauge_result_median_ns", "float warpgauge_result_median_ns"),
        ("include/*/*.hpp", "kSustained", "kSteady"),
        ("python/*/*.py", "rep: float = 100", "rep: float = 50"),
        ("python/*/*.py", "self.wall_ns", "self.elapsed_ns"),
    ]:
        for path in tmp_path.glob(pattern):
            path.write_text(path.read_text().replace(old, new))
    changed = Product(tmp_path_factory.mktemp("changed"), tmp_path)
    expected = [
        "json: results.benchmarks[].time.ci_low_ns is number",
        'json-value: results.benchmarks[].trust.verdict = "doubtful"',
        "action: input threshold = '0.5%'",
        "c-layout: warpgauge_status WARPGAUGE_NO_GPU = 3",
        "c-layout: warpgauge_options has double bytes at 80",
        "c-declaration: double warpgauge_result_median_ns(const warpgauge_result*)",
        "c++: static_assert(int(Mode::kSustained) == 1)",
        "python-parameter: warpgauge.do_bench(rep) positional_or_keyword 2 = 100",
        "python: warpgauge.Measurement.wall_ns",
    ]
    kept = ["c++: static_assert(int(Mode::kBurst) == 0)", "python: warpgauge.Measurement.median_ns"]
    assert set(expected + kept) <= set(FIRST)
    found = {*changed.read_schemas(), *changed.read_action(), *changed.read_c(), *changed.read_python()}
    assert changed.lost(expected + kept, found) == expected
