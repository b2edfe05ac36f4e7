import csv
import gzip
import json
import math
import statistics

import pytest
from json_schemas import validate
from locations import FIXTURES
from scipy import stats
from synthetic_results import HOSTILE_NAME, failed_row, row, row_of_processes, run_of, write_run

BURST = {"mode": "burst", "cache": "cold", "timer": "cupti"}
WALL = {"mode": "sustained", "cache": "warm", "timer": "wall"}


@pytest.fixture
def compare(warpgauge, tmp_path):
    """Compares two lists of rows, checks the exit status and returns the JSON, with its rows by name as `rows`."""

    def run(old, new, *options, status, old_machine=None, new_machine=None):
        write_run(tmp_path / "old.json", old, **(old_machine or {}))
        write_run(tmp_path / "new/results.json", new, **(new_machine or {}))
        result = validate("compare", warpgauge.json("compare", "old.json", "new", *options, status=status))
        return {**result, "rows": {change["name"]: change for change in result["benchmarks"]}}

    return run


def kinds(change):
    return [flag["kind"] for flag in change["flags"]]


@pytest.mark.parametrize(
    ("ns", "half_width", "verdict", "status"),
    [
        (1000, 0.002, "same", 0),
        (1010, 0.002, "slower", 1),
        (990, 0.002, "faster", 0),
        (1004, 0.0001, "same", 0),
        (1030, 0.1, "inconclusive", 3),
        (1000, 0.1, "inconclusive", 3),
        (1500, 0.1, "slower", 1),
        (1006, 0, "slower", 1),
    ],
)
def test_verdict_from_intervals_alone(compare, ns, half_width, verdict, status):
    result = compare([row("a", 1000, half_width)], [row("a", ns, half_width)], status=status)
    assert result["verdict"] == result["rows"]["a"]["verdict"] == verdict
    assert result["rows"]["a"]["ratio"] == pytest.approx(ns / 1000)


@pytest.mark.parametrize("count", [1, 20])
def test_interval_widens_with_the_suite(compare, count):
    rows = [row(f"b{index}", 1000, 0.003) for index in range(count)]
    change = compare(rows, rows, status=0)["rows"]["b0"]
    deviation = 0.003 / stats.norm.ppf(0.975)
    reach = stats.norm.isf(0.005 / 2 / count) * deviation
    assert (change["ratio_low"], change["ratio_high"]) == pytest.approx((math.exp(-reach), math.exp(reach)))
    assert change["detectable"] == pytest.approx(
        math.expm1(max(reach, math.log(1.005)) + stats.norm.ppf(0.95) * deviation)
    )


def test_interleaved_processes_follow_welch(warpgauge, tmp_path):
    sides = {"old": [1000, 1001], "new": [1100, 1103]}
    for name, medians in sides.items():
        (tmp_path / name).write_text(json.dumps({**run_of([row_of_processes("a", medians)]), "interleaving": "x"}))
    change = warpgauge.json("compare", "old", "new", "--false-alarms=10%", status=1)["benchmarks"][0]
    old, new = ([value / statistics.mean(medians) for value in medians] for medians in sides.values())
    expected = stats.ttest_ind(new, old, equal_var=False).confidence_interval(0.9).high
    assert math.log(change["ratio_high"] / change["ratio"]) == pytest.approx(expected)
    assert change["noise_basis"] == "interleaved"


def test_spread_between_processes_counts_not_that_of_samples(compare):
    old, new = row_of_processes("a", [1000, 1030, 970, 1015, 985]), row_of_processes("a", [1020, 1050, 990, 1035, 1005])
    for side in old, new:
        side["time"]["samples_ns"] = [side["time"]["median_ns"]] * 500
    assert kinds(compare([old], [new], status=3)["rows"]["a"]) == ["too_noisy"]


def test_one_stray_process_does_not_hide_a_slowdown(compare):
    steady = [998, 999, 999, 1000, 1000, 1000, 1001, 1001, 1002]
    old = row_of_processes("a", [*steady, 1100])
    compare([old], [row_of_processes("a", [ns + 10 for ns in [*steady, 1000]])], status=1)
    two_modes = row_of_processes("a", [1000] * 4 + [1010] * 6)
    compare([row_of_processes("a", [1000] * 6 + [1010] * 4)], [two_modes], status=3)


def test_one_timer_step_is_no_regression(compare):
    old, new = row_of_processes("a", [2560] * 10), row_of_processes("a", [2592] * 10)
    compare([old], [new], status=1)
    old["time"]["timer_step_ns"] = new["time"]["timer_step_ns"] = 32
    compare([old], [new], status=3)


def test_interpolated_medians_resolve_less_than_a_timer_step(compare):
    medians = [2816 + offset for offset in range(10)]
    old, new = row_of_processes("a", medians), row_of_processes("a", [ns * 1.01 for ns in medians])
    old["time"]["timer_step_ns"] = new["time"]["timer_step_ns"] = 32
    compare([old], [new], status=1)


def test_recorded_gpu_processes(compare):
    """Each real process and the next of the same benchmark make a row."""
    recorded = json.loads((FIXTURES / "gpu_noise.json").read_text())["benchmarks"]
    pairs = [(name, *pair) for name, times in recorded.items() for pair in zip(times, times[1:])]

    def side(index, factor=1):
        times = [{key: ns * factor for key, ns in pair[index].items()} for pair in pairs]
        return [{**row(f"{pair[0]} {number}", 1), "time": times[number]} for number, pair in enumerate(pairs)]

    assert {change["verdict"] for change in compare(side(1), side(2), status=3)["benchmarks"]} == {
        "same",
        "inconclusive",
    }
    slowed = compare(side(1), side(2, 1.01), status=1)["benchmarks"]
    # A step of the timer is over 1% of the shortest.
    assert {change["verdict"] for change in slowed if change["old_ns"] > 10_000} == {"slower"}


def test_threshold(compare):
    assert compare([row("a", 1000)], [row("a", 1030)], "--threshold", "5%", status=0)["verdict"] == "same"
    assert compare([row("a", 1000, 1e-4)], [row("a", 1002, 1e-4)], "--threshold=0.1", status=1)["threshold"] == 0.001


@pytest.mark.parametrize("side", [0, 1])
def test_untrusted_figure_is_never_a_regression(compare, side):
    rows = [row("a", 1000), row("a", 2000)]
    rows[side]["trust"] = {"verdict": "untrusted", "causes": [{"kind": "other_process"}]}
    change = compare(rows[:1], rows[1:], status=3)["rows"]["a"]
    assert change["verdict"] == "inconclusive"
    assert "other_process" in change["flags"][0]["detail"]
    rows[side]["trust"]["verdict"] = "doubtful"
    assert kinds(compare(rows[:1], rows[1:], status=1)["rows"]["a"]) == ["doubtful"]


@pytest.mark.parametrize(
    ("more", "machine", "kind", "status"),
    [
        ({}, {"gpu": "NVIDIA L4", "card": "GPU-b"}, "different_gpu", 3),
        ({}, {"card": "GPU-b"}, "different_card", 3),
        ({"device": "cpu"}, {}, "different_device", 3),
        ({"experiment": {**BURST, "mode": "sustained"}}, {}, "different_mode", 3),
        ({"workload": {"kind": "hlo", "hash": "bb"}}, {}, "different_workload", 1),
    ],
)
def test_other_conditions_are_flagged(compare, more, machine, kind, status):
    base = {"experiment": BURST, "workload": {"kind": "hlo", "hash": "aa"}}
    result = compare([row("a", 1000, **base)], [row("a", 1200, **{**base, **more})], status=status, new_machine=machine)
    assert kinds(result["rows"]["a"]) == [kind]


@pytest.mark.parametrize(("kind", "remedy"), [("hlo", "--against"), ("callback", "by turns"), (None, "by turns")])
def test_a_change_between_two_runs_on_a_cpu_asks_to_be_confirmed(compare, kind, remedy):
    cpu = {"device": "cpu"} | ({"experiment": WALL, "workload": {"kind": kind}} if kind else {})
    old = [row("a", 130, 0.14, **cpu)]
    for ns, status in (270, 1), (60, 0):
        (flag,) = compare(old, [row("a", ns, 0.14, **cpu)], status=status)["rows"]["a"]["flags"]
        assert flag["kind"] == "cpu_drift"
        assert remedy in flag["detail"]
    for ns, status in (1300, 1), (13, 0):
        assert kinds(compare(old, [row("a", ns, 0.14, **cpu)], status=status)["rows"]["a"]) == []
    assert kinds(compare(old, [row("a", 135, 0.14, **cpu)], status=3)["rows"]["a"]) == ["too_noisy"]
    assert kinds(compare(old, [row("a", 270, 0.14, **cpu)], "--noise=5%", status=1)["rows"]["a"]) == []


@pytest.mark.parametrize(("more", "flags"), [({}, ["cpu_drift"]), ({"interleaving": "one"}, [])])
def test_only_interleaved_processes_rule_out_a_cpus_drift(warpgauge, tmp_path, more, flags):
    for name, ns in ("old", 130), ("new", 270):
        timed = row_of_processes("a", [ns + step for step in range(5)], device="cpu", experiment=WALL)
        (tmp_path / f"{name}.json").write_text(json.dumps(run_of([timed]) | more))
    assert kinds(warpgauge.json("compare", "old.json", "new.json", status=1)["benchmarks"][0]) == flags


def test_advice_does_not_ask_for_what_was_done(warpgauge, tmp_path):
    def advice(kind, new_ns, *options, **more):
        for name, ns in ("old", 130), ("new", new_ns):
            timed = row("a", ns, 0.14, device="cpu", experiment=WALL)
            (tmp_path / f"{name}.json").write_text(json.dumps(run_of([timed]) | more))
        [change] = warpgauge.json("compare", "old.json", "new.json", *options, status=None)["benchmarks"]
        return next(flag["detail"] for flag in change["flags"] if flag["kind"] == kind)

    assert "--against" in advice("cpu_drift", 270)
    assert advice("cpu_drift", 270, interleaving="one").endswith("use more processes")
    assert "history" in advice("too_noisy", 131)
    assert "history" not in advice("too_noisy", 131, interleaving="one")
    assert "processes" not in advice("too_noisy", 131, "--noise=15%")
    assert "by turns" not in advice("too_noisy", 131, "--noise=15%", interleaving="one")


def test_interleaved_processes_that_lie_far_apart_need_no_confirming(warpgauge, tmp_path):
    for name, medians in ("old", [100, 101, 102, 103, 104]), ("new", [330, 340, 350, 360, 3000]):
        timed = row_of_processes("a", medians, device="cpu", experiment=WALL)
        (tmp_path / f"{name}.json").write_text(json.dumps(run_of([timed]) | {"interleaving": "one"}))
    assert kinds(warpgauge.json("compare", "old.json", "new.json", status=1)["benchmarks"][0]) == ["far_apart"]


def test_a_cpus_change_between_sets_of_flags_is_confirmed_by_variants(compare):
    def with_flags(ns, flags):
        workload = {"kind": "hlo", "parameters": {"xla_flags": flags}}
        return [row("a", ns, 0.14, device="cpu", experiment=WALL, workload=workload)]

    for flags, remedy in ("--xla_disable_hlo_passes=fusion", "--variants"), ("--xla_dump_to=night2", "--against"):
        change = compare(with_flags(130, ""), with_flags(270, flags), status=1)["rows"]["a"]
        assert remedy in next(flag["detail"] for flag in change["flags"] if flag["kind"] == "cpu_drift")


def test_work_that_became_unpriced_does_not_read_as_less(compare):
    old, new = row("a", 1000, cost={"flops": 1e9}), row("a", 5000, cost={"flops": 1e8, "unpriced": 1})
    change = compare([old], [new], status=1)["rows"]["a"]
    assert change["differences"] == [{"what": "unpriced instructions", "before": "0", "after": "1"}]
    more = row("a", 5000, cost={"flops": 1e10, "unpriced": 1})
    assert compare([old], [more], status=1)["rows"]["a"]["differences"][0]["what"] == "flops"


def test_given_noise_judges_two_cards(compare):
    other = {"card": "GPU-b"}
    assert compare([row("a", 1000)], [row("a", 1200)], "--noise=1%", status=1, new_machine=other)["verdict"] == "slower"
    compare([row("a", 1000)], [row("a", 1020)], "--noise=1%", status=3, new_machine=other)


def test_rows_that_came_went_or_failed(compare):
    old = [row("kept", 1), row("gone", 1), row("breaks", 1), failed_row("mends"), row("skips", 1)]
    new = [row("kept", 1), row("came", 1), failed_row("breaks", status="timeout"), row("mends", 1)]
    rows = compare(old, [*new, failed_row("skips", status="skipped")], status=1)["rows"]
    assert {name: change["verdict"] for name, change in rows.items()} == {
        "kept": "same",
        "came": "appeared",
        "breaks": "failed",
        "mends": "recovered",
        "skips": "vanished",
        "gone": "vanished",
    }
    assert kinds(rows["breaks"]) == ["now_fails"]
    compare(old[:1], new[:2], status=0)
    compare(old[:2], new[:1], status=3)
    compare([], [], status=3)


def test_says_what_changed(compare, warpgauge):
    def kernel(name, ns, **more):
        return {"name": name, "count": 1, "total_ns": ns, **more}

    old = row("a", 1000, cost={"flops": 1e9})
    old["kernels"] = [kernel("big", 700, registers=128, spill_store_bytes=0), kernel("steady", 250), kernel("went", 50)]
    new = row("a", 1200, cost={"flops": 2e9})
    new["kernels"] = [
        kernel("big", 880, registers=168, spill_store_bytes=96),
        kernel("steady", 250),
        kernel("came", 70),
    ]
    machines = [{"versions": {"driver": driver, "plugin": "1"}} for driver in ("570", "580")]
    result = compare([old], [new], status=1, old_machine=machines[0], new_machine=machines[1])
    assert result["differences"] == [{"what": "driver", "before": "570", "after": "580"}]
    gains = [(k["name"], k["new_ns"] - k["old_ns"]) for k in result["rows"]["a"]["kernels"]]
    assert gains == [("big", 180), ("came", 70), ("went", -50)]
    text = warpgauge("compare", "old.json", "new", status=1).stdout
    for fact in (
        "+180 ns",
        "registers 128 -> 168",
        "spill stores 0 B -> 96 B",
        "driver 570 -> 580",
        "flops 1.000 G -> 2",
    ):
        assert fact in text


def test_a_slower_clock_is_named(compare):
    old, new = row("a", 1000), row("a", 1100)
    old["time"].update(clock_mhz=1980, cycles=1980)
    new["time"].update(clock_mhz=1800, cycles=1980)
    change = compare([old], [new], status=1)["rows"]["a"]
    assert kinds(change) == ["clock_only"]
    assert change["differences"] == [{"what": "clock", "before": "1980 MHz", "after": "1800 MHz"}]


def test_a_scripts_own_machine_and_encoding(warpgauge, tmp_path):
    machine = {"gpus": ["H100"], "cpu": "Xeon", "disk": "1 TB", "versions": {"driver": 580.1}}
    rows = [row('"samples_ns": [1]', 1000)]
    rows[0]["time"]["samples_ns"] = [999, 1001]
    text = json.dumps({"schema_version": 1, "machine": machine, "benchmarks": rows}, indent=1)
    (tmp_path / "old").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-16")))
    result = warpgauge.json("compare", "old", "-", input=text)
    assert (result["verdict"], result["benchmarks"][0]["name"]) == ("same", rows[0]["name"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"schema_version": 1, "benchmarks": [{"time": {"samples_ns": [1,\n2]}}, oops', "bad:2:"),
        ('{"benchmarks": []}', "not a warpgauge results file"),
        ('{"schema_version": 2, "benchmarks": []}', "Upgrade"),
        (json.dumps(run_of([row("a", 1), row("a", 2)])), "two benchmarks are named 'a'"),
        (json.dumps(run_of([row("a", 0)])), "no positive time"),
        (json.dumps(run_of([row("a", 1, -0.1)])), "ends before it starts"),
    ],
)
def test_bad_files(warpgauge, tmp_path, text, message):
    (tmp_path / "bad").write_text(text)
    assert message in warpgauge("compare", write_run(tmp_path / "good", []), "bad", status=2).stderr


def test_markdown_and_csv(warpgauge, tmp_path):
    names = [HOSTILE_NAME, *(f"benchmark_with_a_long_name_{index}" for index in range(3000))]
    write_run(tmp_path / "old", [row(name, 1000) for name in reversed(names)])
    write_run(tmp_path / "new", [row(name, 1100 if name == HOSTILE_NAME else 1000) for name in reversed(names)])
    markdown = warpgauge("compare", "old", "new", "--markdown", "-", "--csv", "out.csv", status=1).stdout
    assert markdown.startswith("### warpgauge: 1 slower, 3000 same")
    assert len(markdown) < 65536 and "more rows left out" in markdown
    assert "\\<img" in markdown and "><img" not in markdown and "\n::" not in markdown
    with open(tmp_path / "out.csv", newline="") as file:
        last = list(csv.DictReader(file))[-1]
    assert (last["name"], last["verdict"], float(last["ratio"])) == (HOSTILE_NAME, "slower", 1.1)


def test_real_trace_against_itself(warpgauge, corpus):
    trace = corpus / "gpt2/gpt2_train.xplane.pb.gz"
    (change,) = warpgauge.json("compare", trace, trace, "--noise", "0.1%")["benchmarks"]
    assert (change["verdict"], change["ratio"], change["kernels"]) == ("same", 1, [])


def test_two_traces(warpgauge, tmp_path):
    def write_trace(name, durations_us):
        arguments = {"device": 0, "stream": 7}
        events = [
            {
                "ph": "X",
                "cat": "kernel",
                "name": kernel,
                "pid": 0,
                "tid": 7,
                "ts": 1000 * at,
                "dur": us,
                "args": arguments,
            }
            for at, (kernel, us) in enumerate(durations_us)
        ]
        (tmp_path / name).write_text(json.dumps({"traceEvents": events}))

    write_trace("old", [("gemm", 100), ("gemm", 100), ("softmax", 20)])
    write_trace("new", [("gemm", 130), ("gemm", 130), ("fused", 15)])
    (change,) = validate("compare", warpgauge.json("compare", "old", "new", status=3))["benchmarks"]
    assert (change["old_ns"], change["new_ns"], kinds(change)) == (220e3, 275e3, ["no_interval"])
    assert [(k["name"], k["new_ns"] - k["old_ns"]) for k in change["kernels"]] == [
        ("gemm", 60e3),
        ("softmax", -20e3),
        ("fused", 15e3),
    ]
    warpgauge("compare", "old", "new", "--noise", "1%", status=1)
    assert "another trace" in warpgauge("compare", "old", write_run(tmp_path / "r", []), status=2).stderr


def test_rows_of_other_names_get_a_hint(warpgauge, compare):
    compare([row("a", 1000)], [row("b", 1000)], status=3)
    assert "Rows are paired by name" in warpgauge("compare", "old.json", "new", status=3).stdout
