"""Tables, exports and the history lead to the time that a caller pays."""

import csv
import io
import json
import re
import shutil

import pytest
from json_schemas import validate
from locations import FIXTURES
from synthetic_results import eager_row, graph_row, row, timed_row, write_run

COPY = {"cost": {"flops": 0, "bytes_accessed": 64e6}}
ROWS = [
    eager_row(),
    graph_row("graph"),
    timed_row("chain", 64.8e3, gated=True, span_ns=110e3, loop_ns=106e3, limited_by="gaps"),
    timed_row("copy", 18e3, "kernel", write_back_ns=7e3, limited_by="device") | COPY,
    timed_row("tiny", 2e3, "gemm", span_ns=2e3, loop_ns=9e3, write_back_ns=5, limited_by="host"),
    timed_row("module", 50e3, "hlo", span_ns=80e3, loop_ns=95e3, limited_by="gaps"),
]


def cells(text):
    """The words of each line of the first table, by the line's first word."""
    lines = [re.split(r"\s{2,}", line.strip()) for line in text.split("\n\n")[0].splitlines()]
    return {line[0]: line[1:] for line in lines}


def test_a_table_shows_the_other_times_only_where_they_tell_something(warpgauge, tmp_path):
    write_run(tmp_path / "r.json", ROWS)
    text = warpgauge("merge", "r.json").stdout
    shown = {name: line[2 : line.index("trusted")] for name, line in cells(text).items() if "trusted" in line}
    assert shown == {
        "mlp": ["817 us", "host"],
        "graph": [],
        "chain": ["110 us", "106 us", "gaps"],
        "copy": ["7.00 us"],
        "tiny": [],
        "module": ["80.0 us", "gaps"],
    }
    assert "2560" in cells(text)["copy"]
    markdown = warpgauge("report", "r.json", "--markdown", "-").stdout
    for view in text, markdown:
        assert view.count("The host takes") == 1 and "The host takes 817 us to launch 179 us of work" in view
        assert "stretch 50.0 us of work to 80.0 us" in view and "add it to Time" in view
    narrow = warpgauge("merge", "r.json", env={"COLUMNS": "40"}).stdout
    assert "817 us" in cells(narrow)["mlp"] and "Write-back" not in narrow

    write_run(tmp_path / "r.json", [ROWS[1], ROWS[4]])
    assert not re.search("Loop|Span|Limit|Write-back", warpgauge("merge", "r.json").stdout)


def test_a_sweep_is_in_the_order_of_its_ranks(warpgauge, tmp_path):
    rows = [
        timed_row("dirty", 18e3, "kernel", write_back_ns=7e3) | {"rank": {"group": "g", "place": 2}},
        timed_row("clean", 20e3, "kernel", write_back_ns=1e3) | {"rank": {"group": "g", "place": 1}},
    ]
    write_run(tmp_path / "r.json", rows)
    assert re.findall("dirty|clean", warpgauge("merge", "r.json").stdout) == ["clean", "clean", "dirty"]


def test_every_view_of_a_ranking_names_the_winner(warpgauge, tmp_path):
    rank = {"group": "g", "baseline": "slow", "metric": "span"}
    rows = [
        timed_row("slow", 60e3, "kernel")
        | {"rank": rank | {"place": 2, "speedup": 1, "speedup_low": 1, "speedup_high": 1}},
        timed_row("fast", 10e3, "kernel")
        | {"rank": rank | {"place": 1, "speedup": 6, "speedup_low": 5.7, "speedup_high": 6.3}},
        {
            "name": "bad",
            "status": "failed",
            "error": "it differs",
            "verification": {"passed": False, "reference": "slow"},
        },
    ]
    write_run(tmp_path / "r.json", rows)
    assert warpgauge("merge", "r.json", status=None).stdout.startswith(
        "fast is the fastest, and 6.00 times as fast as slow"
    )
    markdown = " ".join(warpgauge("report", "r.json", "--markdown=-").stdout.replace("|", " ").split())
    assert "6.00 times as fast as slow by span." in markdown and re.search(r" 1 fast .* 6.00x ±5.0% by span", markdown)
    assert "bad wrong" in markdown and re.search(r"bad +wrong", warpgauge("merge", "r.json", status=None).stdout)
    _, fast, bad = csv.DictReader(warpgauge("report", "r.json", "--csv=-").stdout.splitlines())
    assert [fast[key] for key in ["place", "tied", "speedup", "baseline", "rank_count"]] == [
        "1",
        "false",
        "6",
        "slow",
        "",
    ]
    assert (bad["status"], bad["place"]) == ("failed", "")


def test_exports_append_the_other_times(warpgauge, tmp_path):
    write_run(tmp_path / "r.json", ROWS)
    warpgauge("report", "r.json", "--csv", "r.csv", "--google-benchmark", "g.json")
    table = list(csv.DictReader(io.StringIO((tmp_path / "r.csv").read_text())))
    assert list(table[0]).index("error") == 20
    assert (table[0]["loop_ns"], table[0]["limited_by"], table[0]["write_back_ns"]) == ("817000", "host", "")
    assert (table[3]["write_back_ns"], float(table[3]["bytes_per_s"])) == ("7000", pytest.approx(64e6 / 25e-6))
    runs = json.loads((tmp_path / "g.json").read_text())["benchmarks"]
    assert (runs[0]["real_time"], runs[0]["loop_ns"], runs[3]["write_back_ns"]) == (179e3, 817e3, 7e3)


def test_a_released_history_takes_the_other_times_and_follows_the_loop(warpgauge, tmp_path):
    shutil.copy(FIXTURES / "releases/0.1.0/history.db", tmp_path / "warpgauge-history.db")
    nights = [row("mlp", 179e3)] + [eager_row(loop_ns=loop) for loop in (817e3, 830e3, 809e3, 822e3)]
    nights += [graph_row(ns=181.7e3 + wobble) for wobble in (0, 40, -30, 10)]
    for number, one in enumerate(nights):
        # A key's name in another place is not the time's.
        others = [ROWS[3] | {"artifacts": {"loop_ns": "7"}}, ROWS[4]]
        warpgauge("history", "add", write_run(tmp_path / "r.json", [*others, one], number))

    series = validate("history", warpgauge.json("history show", "mlp"))["benchmarks"][0]
    assert [entry.get("loop_ns") for entry in series["results"]] == [one["time"].get("loop_ns") for one in nights]
    steps = [(step["metric"], step["until"]["commit"], step["ratio"]) for step in series["change_points"]]
    assert steps == [("busy", "c005", pytest.approx(1.015, 0.001)), ("loop", "c005", pytest.approx(184 / 820, 0.01))]
    assert re.search(r"817 us +host(.|\n)*184 us +device", warpgauge("history", "show", "mlp").stdout)
    assert "Loop" not in warpgauge("history", "show", "tiny").stdout
    listed = validate("history", warpgauge.json("history list", "--benchmarks"))["benchmarks"]
    assert {one["name"]: one["latest_loop_ns"] for one in listed if "latest_loop_ns" in one} == {"mlp": 184_010}
    exported = list(csv.DictReader(io.StringIO(warpgauge("history", "export", "copy").stdout)))
    assert {(entry["write_back_ns"], entry["loop_ns"]) for entry in exported} == {("7000", "")}


def test_a_comparison_names_its_metric_and_gives_the_other_time(warpgauge, tmp_path):
    def product(ns, mhz):
        made = timed_row("gemm", ns, "gemm", clock_mhz=mhz, cycles=ns * mhz / 1e3, unloaded_clock_mhz=mhz)
        made["time"].update(clock_sensitivity={"low": 1, "high": 1}, deviation_ns=70)
        return made

    dirtier = timed_row("copy", 18e3, "kernel", write_back_ns=9e3, limited_by="device") | COPY
    write_run(tmp_path / "old.json", [eager_row(), product(100e3, 2000), graph_row("graph"), ROWS[3]])
    write_run(tmp_path / "new.json", [graph_row(), product(101e3, 2000 / 1.01), graph_row("graph"), dirtier])
    text = warpgauge("compare", "old.json", "new.json", "--csv", "c.csv", status=1).stdout
    markdown = warpgauge("compare", "old.json", "new.json", "--markdown", "-", status=1).stdout
    for view in text, markdown.replace("|", " ").replace("\\", ""):
        assert re.search(
            r"mlp +loop +817.0 us +184.0 us +-77.5% .* faster.*\n +busy +179.0 us +181.7 us .*\(slower\)", view
        )
        assert re.search(r"gemm +busy +100.0 us +101.0 us +0.00% .* \+1.00% .* same", view)
        assert re.search(r"copy +busy\+write-back +25.00 us +27.00 us", view) and "(same)" not in view
    mlp, gemm = list(csv.DictReader(io.StringIO((tmp_path / "c.csv").read_text())))[:2]
    assert (mlp["metric"], float(mlp["device_ratio"])) == ("loop", pytest.approx(181.7 / 179))
    assert float(gemm["rescaled_by"]) == pytest.approx(1.01)

    copies = [write_run(tmp_path / f"{side}.json", [one]) for side, one in enumerate([ROWS[3], dirtier])]
    text = warpgauge("compare", *copies, status=1).stdout
    assert "Metric" not in text and "The times include the write-back" in text


@pytest.fixture
def night(warpgauge, tmp_path):
    numbers = iter(range(100))

    def record(one):
        write_run(tmp_path / "new.json", [one], next(numbers))
        return validate("compare", warpgauge.json("compare", "new.json", "--record", status=None))["benchmarks"][0]

    return record


def test_an_upgrade_and_then_a_graph_leave_the_nights_green(night):
    released = timed_row("mlp", 179e3, span_ns=900e3)
    nights = [released, released, eager_row(write_back_ns=9e3), eager_row(loop_ns=830e3), graph_row(), graph_row()]
    assert [night(one)["verdict"] for one in nights] == ["appeared", "same", "same", "same", "faster", "same"]


@pytest.mark.parametrize("launches", [1, 60])
def test_a_slower_loop_stays_red_until_the_loop_recovers(night, launches):
    def slow(loop_ns, **more):
        return eager_row(loop_ns=loop_ns, ns=181.7e3, host_launches=launches, **more)

    night(graph_row())
    assert [night(slow(552e3))["verdict"] for _ in range(2)] == ["slower"] * 2
    # The device is as it was, and the loop too noisy to judge.
    change = night(slow(300e3, loop_width=0.9))
    assert change["verdict"] == "slower" and "its loop was +200.00%" in change["flags"][-1]["detail"]
    assert night(graph_row())["verdict"] == "same"


def test_a_noisy_loop_does_not_become_the_baseline(night):
    night(graph_row())
    assert night(eager_row(loop_ns=300e3, ns=181.7e3, host_launches=1, loop_width=0.9))["verdict"] != "slower"
    assert night(eager_row(loop_ns=300e3, ns=181.7e3, host_launches=1))["verdict"] == "slower"


def heavy_row(busy_us, loop_us, name="gemm"):
    return timed_row(name, 1e3 * busy_us, gated=True, span_ns=1e3 * busy_us, loop_ns=1e3 * loop_us, limited_by="device")


def test_a_loop_at_the_power_limit_does_not_pin_the_baseline_to_a_lucky_night(night):
    def noisy_row(busy_us, loop_us):
        row = heavy_row(busy_us, loop_us)
        row["time"].update(ci_low_ns=994 * busy_us, ci_high_ns=1006 * busy_us)
        return row

    for _ in range(3):
        night(noisy_row(100, 101))
    assert [night(noisy_row(100.6, 120))["verdict"] for _ in range(6)] == ["inconclusive"] + ["same"] * 5


def test_a_loop_at_the_power_limit_does_not_carry_a_slower_device_into_the_baseline(night):
    for loop in [101] * 8 + [120]:
        night(heavy_row(100, loop))
    for _ in range(3):
        change = night(heavy_row(105, 106))
        assert (change["verdict"], change["ratio"]) == ("inconclusive", pytest.approx(1.05))
        assert "from 100 us to 105 us and the loop went from 120 us to 106 us" in change["flags"][0]["detail"]
    assert night(heavy_row(105, 126))["verdict"] == "slower"


@pytest.mark.parametrize(("usual", "rare"), [(101, 120), (120, 101)])
def test_one_night_on_the_other_side_of_the_power_limit_is_soon_forgotten(night, usual, rare):
    verdicts = [night(heavy_row(100, loop))["verdict"] for loop in [usual] * 8 + [rare] + [usual] * 4]
    assert "slower" not in verdicts and verdicts[-3:] == ["same"] * 3


def test_steps_of_the_loop_cannot_add_up_to_more_than_the_power_limit_explains(night):
    verdicts = [night(heavy_row(100, loop))["verdict"] for loop in (101, 120, 140, 165)]
    assert verdicts[1:] == ["inconclusive", "inconclusive", "slower"]


@pytest.mark.parametrize("past", [(101, 120, 120, 140, 140), (101, 120, 120, 140), (101, 120) * 3, (101, 120) * 12])
@pytest.mark.parametrize("loop", [165, 200])
def test_nights_at_the_power_limit_do_not_hide_a_loop_that_it_cannot_explain(night, past, loop):
    assert "slower" not in [night(heavy_row(100, each))["verdict"] for each in past]
    assert [night(heavy_row(100, loop))["verdict"] for _ in range(4)] == ["slower"] * 4
    assert [night(heavy_row(100, past[-1]))["verdict"] for _ in range(4)][-1] == "same"


def test_a_loop_that_scatters_below_the_power_limits_reach_may_cross_it(night):
    loops = [121, 135, 128, 140, 131, 124, 138, 126, 133, 122, 137] * 2 + [124, 148, 131, 135]
    assert "slower" not in [night(heavy_row(100, loop))["verdict"] for loop in loops]


@pytest.mark.parametrize("limit", ["host", "gaps"])
def test_a_loop_that_the_host_or_gaps_have_limited_before_may_stretch_again(night, limit):
    # Had the device limited them all, the last would be slower.
    rows = [heavy_row(100, loop) for loop in (101, 120, 120, 140, 140, 165)]
    rows[-2]["time"]["limited_by"] = limit
    assert "slower" not in [night(one)["verdict"] for one in rows]


@pytest.mark.parametrize("limit", ["device", "host"])
def test_a_noisy_loop_that_is_far_off_is_not_the_same(night, limit):
    night(graph_row())
    noisy = graph_row()
    noisy["time"].update(loop_ns=240e3, loop_ci_low_ns=24e3, loop_ci_high_ns=456e3, limited_by=limit)
    change = night(noisy)
    assert (change["verdict"], change["metric"]) == ("inconclusive", "loop")


@pytest.mark.parametrize("baseline", ["rested", "limited"])
def test_a_tie_by_the_power_limit_has_a_speedup_that_may_be_one(warpgauge, tmp_path, baseline):
    rank = {"rank": {"group": "g", "place": 0, "baseline": baseline, "batch": "b"}}
    write_run(tmp_path / "r.json", [heavy_row(100, 101, "rested") | rank, heavy_row(100, 122, "limited") | rank])
    for each in warpgauge.json("merge", "r.json")["benchmarks"]:
        assert each["rank"]["tied"] and each["rank"]["speedup_low"] <= 1 <= each["rank"]["speedup_high"]


def test_the_history_shows_how_far_a_loop_strays(warpgauge, night, tmp_path):
    loops = [800e3, 950e3, 780e3, 900e3, 1000e3, 820e3, 930e3, 790e3, 960e3, 800e3]
    files = [write_run(tmp_path / f"{n}.json", [eager_row(loop_ns=ns)], n - 20) for n, ns in enumerate(loops)]
    warpgauge("history", "add", *files)
    change = night(eager_row(loop_ns=990e3, host_launches=61))
    assert (change["verdict"], change["noise_basis"]) == ("inconclusive", "history")
    assert night(eager_row(loop_ns=2400e3, host_launches=62))["verdict"] == "slower"
