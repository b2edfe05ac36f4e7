"""How `compare` weighs a GPU's three times, its write-backs, two timers and a clock that moved."""

import csv
import gzip
import itertools
import statistics
from collections import defaultdict

import pytest
from json_schemas import validate
from synthetic_results import row, write_run

GEMM_ROOF = {"peak_flops_per_s": 1e15, "peak_bytes_per_s": 3e12, "bound": "compute", "share": 0.7}
COPY_ROOF = {**GEMM_ROOF, "bound": "memory", "share": 0.9}


def timed(busy, span=None, loop=None, limit="device", launches=1, kind="callback", roof=None, how=None, **time):
    """Times are in microseconds."""
    made = row("", 1e3 * busy, workload={"kind": kind}, kernels=[{"name": "k", "count": launches, "total_ns": 1}])
    made["experiment"] = {"mode": "burst", "cache": "cold", "timer": "cupti", "gated": True, **(how or {})}
    made["time"].update(span_ns=1e3 * (span or busy), limited_by=limit, **time)
    if loop:
        made["time"]["loop_ns"] = 1e3 * loop
    return {**made, "roof": roof} if roof else made


def compared(warpgauge, pairs, *options):
    """Each pair as if it were the only one: the rate of false alarms is shared out among them."""
    for side, name in enumerate(["old.json", "new.json"]):
        write_run(warpgauge.folder / name, [{**pair[side], "name": str(i)} for i, pair in enumerate(pairs)])
    rate = f"--false-alarms={min(50, 0.5 * len(pairs))}%"
    result = warpgauge.json("compare", "old.json", "new.json", rate, *options, status=None)
    validate("compare", result)
    return result["benchmarks"]


def flags(change):
    return {flag["kind"] for flag in change["flags"]}


def waiting(made):
    cause = {"kind": "synchronises", "verdict": "trusted", "detail": "", "advice": ""}
    made["experiment"]["gated"] = False
    return {**made, "trust": {"verdict": "trusted", "causes": [cause]}}


def prepared(made, wall):
    made["time"].update(host_launches=1, wall_ns=1e3 * wall)
    return made


SUSTAINED = {"mode": "sustained", "cache": "warm", "gated": False}
EAGER = timed(179, 230, 817, "host", 40)
GRAPH = timed(182, 190, 184, launches=40, host_launches=1)
EVENTS = {"timer": "events"}
# The two sides, and the verdict, the metric and the flags that the design's rule gives.
CASES = [
    (EAGER, GRAPH, "faster", "loop", set()),
    (GRAPH, EAGER, "slower", "loop", set()),
    (timed(60, 62, 255, "host", 9), timed(78, 85, 114, "host", 12), "faster", "loop", {"opposite_move"}),
    (timed(65, 110, 106, "gaps", 50), timed(64, 64, 65), "faster", "span", set()),
    (timed(150, loop=151), timed(101, loop=228), "slower", "loop", {"opposite_move"}),
    (timed(100, loop=101), timed(100.1, loop=104), "same", "span", set()),
    (timed(100, loop=101), timed(102, loop=101), "slower", "span", set()),
    # The power limit can lengthen a loop by a quarter, but cannot shorten one.
    (timed(181, loop=197), timed(181, loop=178), "inconclusive", "loop", {"loop_moved"}),
    (timed(100, loop=101), timed(97, loop=118), "inconclusive", "loop", {"loop_moved"}),
    (timed(97, loop=118), timed(100, loop=101), "inconclusive", "span", {"loop_moved"}),
    (timed(100, loop=101), timed(97, loop=130), "slower", "loop", {"opposite_move"}),
    (timed(100, loop=101), timed(100, loop=85), "faster", "loop", set()),
    (timed(100, loop=101), timed(103, loop=118), "slower", "span", set()),
    (timed(200, loop=201, how=SUSTAINED), timed(200, loop=230, how=SUSTAINED), "slower", "loop", set()),
    (timed(15, loop=18.5), timed(15, loop=22), "inconclusive", "loop", {"loop_moved"}),
    # A card that idles for much of the loop is not at that limit.
    (timed(20, 100, 100, "gaps", 50), timed(20, 100, 122, "gaps", 50), "slower", "loop", set()),
    (timed(2, loop=6), timed(2, loop=7.4), "slower", "loop", set()),
    (timed(100, loop=101), timed(50, loop=124), "slower", "loop", {"opposite_move"}),
    # Two short kernels.
    (timed(2, loop=14, limit="host"), timed(3, loop=5, limit="host"), "slower", "span", {"launcher_moved"}),
    (timed(2, loop=14, limit="host"), timed(2, loop=16, limit="host"), "same", "span", set()),
    # A graph that the host still limits has as many kernels, but not as many launches.
    (
        timed(4, loop=30, limit="host", launches=3, host_launches=3),
        timed(4, loop=7, limit="host", launches=3, host_launches=1),
        "faster",
        "loop",
        set(),
    ),
    # No graph hides a function's own waits.
    (
        waiting(timed(1000, loop=1200, limit="host")),
        waiting(timed(950, loop=5000, limit="host")),
        "slower",
        "loop",
        {"opposite_move"},
    ),
    (waiting(timed(20, loop=80, limit="host")), waiting(timed(20, loop=82, limit="host")), "same", "busy", set()),
    (timed(100, loop=114), timed(100, loop=116, limit="host"), "same", "span", set()),
    (timed(100, loop=101), timed(100, loop=119, limit="host"), "inconclusive", "loop", {"too_noisy"}),
    # Gaps vary between processes. The busy time then speaks, unless the span is against it.
    (timed(52, 75, 330, "host", 20), timed(52, 77, 345, "host", 20), "same", "busy", set()),
    (timed(52, 79, 330, "host", 20), timed(55, 81, 330, "host", 20), "slower", "busy", set()),
    (timed(50, 110, 106, "gaps", 50), timed(52, 104, 100, "gaps", 50), "inconclusive", "span", {"too_noisy"}),
    (timed(50, 100, 100, "gaps", 50), timed(50, 112, 105, "gaps", 50), "inconclusive", "span", {"too_noisy"}),
    # With prepare there is no loop.
    (prepared(timed(100, 195), 210), prepared(timed(120), 135), "faster", "span", set()),
    (prepared(timed(100), 404), prepared(timed(110), 125), "inconclusive", "span", {"opposite_move"}),
    # Longer batches moved sustained times.
    (timed(200, how=SUSTAINED), timed(204, how={**SUSTAINED, "method": 2}), "inconclusive", "busy", {"different_mode"}),
    (
        timed(50, 60, 400, "host", 20),
        timed(70, 80, 340, "host", 17),
        "inconclusive",
        "loop",
        {"opposite_move", "too_noisy"},
    ),
    (timed(20, 300, 300, "host", 8, how={"gated": False}), timed(20, 28, 90, "host", 4), "faster", "loop", set()),
    (timed(65, 110, 106, "gaps", 50), timed(67, loop=64, how=EVENTS), "faster", "span", {"different_timer"}),
    (timed(20, loop=20), timed(23.5, loop=20, how=EVENTS), "inconclusive", "span", {"different_timer", "too_noisy"}),
    # Where the loop is ours, or one side has none, the busy time decides.
    (timed(60, loop=255, kind="hlo"), timed(78, loop=114, kind="hlo"), "slower", "busy", {"opposite_move"}),
    (timed(179, 230), GRAPH, "slower", "busy", {"opposite_move"}),
    (timed(100, loop=101), timed(50, loop=51, how={"cache": "warm"}), "inconclusive", "busy", {"different_mode"}),
    # Write-backs count where both sides have one.
    (timed(19, write_back_ns=7000), timed(19.2, write_back_ns=6600), "inconclusive", "busy", {"too_noisy"}),
    (timed(19, write_back_ns=7000), timed(20, write_back_ns=5000), "faster", "busy", set()),
    (timed(19), timed(19, write_back_ns=5000), "same", "busy", set()),
    (timed(3, write_back_ns=100), timed(3, write_back_ns=150), "same", "busy", set()),
]


def test_the_times_are_weighed_by_the_rule(warpgauge):
    changes = compared(warpgauge, CASES)
    assert [(one["verdict"], one["metric"], flags(one)) for one in changes] == [case[2:] for case in CASES]
    assert (changes[0]["old_ns"], changes[0]["new_ns"]) == (817e3, 184e3)
    assert [figure["metric"] for figure in changes[2]["figures"]] == ["span", "loop"]
    assert changes[-3]["ratio"] == pytest.approx(25 / 26) and changes[-3]["with_write_back"]


@pytest.mark.parametrize(("metric", "ratio"), [("busy", 182 / 179), ("span", 190 / 230), ("loop", 184 / 817)])
def test_a_metric_can_be_pinned(warpgauge, metric, ratio):
    pinned, lacking = compared(warpgauge, [(EAGER, GRAPH), (row("", 1000), GRAPH)], "--metric", metric)
    assert (pinned["metric"], pinned["ratio"]) == (metric, pytest.approx(ratio))
    assert pinned["verdict"] == ("slower" if ratio > 1 else "faster")
    assert ("no_metric" in flags(lacking)) == (lacking["verdict"] == "inconclusive") == (metric != "busy")


def test_a_pinned_span_is_the_measured_one_and_needs_the_same_gate(warpgauge):
    old = timed(50, 110, launches=50)
    pairs = [(old, timed(52, 97, launches=50)), (old, timed(50, 1500, launches=50, how={"gated": False}))]
    near, ungated = compared(warpgauge, pairs, "--metric=span")
    assert (near["old_ns"], near["new_ns"], near["verdict"]) == (110e3, 97e3, "inconclusive")
    assert flags(ungated) == {"different_mode"}


def as_released(made):
    del made["time"]["unloaded_clock_mhz"], made["time"]["steady_deviation_ns"]
    return made


def at_clock(us, mhz, unloaded=None, roof=GEMM_ROOF):
    """As on an H100, where the clock makes most of the interval."""
    figures = {"clock_mhz": mhz, "cycles": us * mhz, "unloaded_clock_mhz": unloaded or mhz}
    made = timed(us, kind="gemm", roof=roof, deviation_ns=4.4 * us, steady_deviation_ns=1.2 * us, **figures)
    made["time"].update(ci_low_ns=988 * us, ci_high_ns=1012 * us)
    return made


def test_a_moved_clock_is_told_from_a_slower_kernel(warpgauge):
    state = 1995 / 1980
    cases = [
        (at_clock(100, 1995), at_clock(100 * state, 1980), "same"),
        (at_clock(100, 1980), at_clock(101 / state, 1995), "slower"),
        (at_clock(100, 1995), at_clock(99 * state, 1980), "faster"),
        # A copy does not follow the clock, so its cycles say nothing.
        (at_clock(100, 1980, roof=COPY_ROOF), at_clock(100, 1995, roof=COPY_ROOF), "same"),
        (at_clock(100, 1995, roof=COPY_ROOF), at_clock(101, 1980, roof=COPY_ROOF), "slower"),
        # Without a roof either may be so.
        (at_clock(100, 1995, roof=None), at_clock(100 * state, 1980, roof=None), "inconclusive"),
        (at_clock(100, 1980, roof=None), at_clock(100, 1995, roof=None), "inconclusive"),
        # Cycles alone give no verdict that the time is against.
        (as_released(at_clock(100, 1980)), as_released(at_clock(100, 2004)), "inconclusive"),
        (as_released(at_clock(100, 1995)), as_released(at_clock(101.4, 1995 / 1.014)), "inconclusive"),
        (as_released(at_clock(100, 1980)), as_released(at_clock(102 / state, 1995)), "slower"),
        (at_clock(100, 1650, 1995), at_clock(99.8, 1665, 1995), "inconclusive"),
        (at_clock(100, 1650, 1995), at_clock(100.9, 1635, 1995), "inconclusive"),
        # Nor does the time give one that only the card's own move makes.
        (at_clock(100, 1650, 1980), at_clock(99 / 0.97, 1650 * 0.97, 1980 * 0.977), "inconclusive"),
        (at_clock(100, 1650, 1980), at_clock(100 / 0.96, 1650 * 0.96, 1980 * 0.968), "inconclusive"),
        (at_clock(100, 1650, 1900), at_clock(100 / 1.02, 1650 * 1.02, 1900 * 1.04), "inconclusive"),
        # Heavy work makes only a part of the card's move.
        (at_clock(100, 1631, 2010), at_clock(101 * 1631 / 1628, 1628, 1980), "slower"),
        (at_clock(100, 1628, 1980), at_clock(101 * 1628 / 1631, 1631, 2010), "slower"),
        # The idle card has the same clock, so the work pulled it down.
        (at_clock(100, 1650, 1995), at_clock(100 * 1650 / 1600, 1600, 1995), "slower"),
    ]
    changes = compared(warpgauge, cases)
    assert [change["verdict"] for change in changes] == [case[2] for case in cases]
    assert changes[0]["rescaled_by"] == pytest.approx(state) and "clock_moved" in flags(changes[0])
    assert changes[1]["ratio"] == pytest.approx(1.01)
    assert "power" in changes[-1]["flags"][0]["detail"]


def test_on_a_recorded_h100_one_percent_is_caught_and_nothing_else(warpgauge, corpus):
    samples = defaultdict(list)
    with gzip.open(corpus / "timing/h100_between_runs.csv.gz", "rt") as file:
        for line in csv.DictReader(file):
            if line["phase"] == "solo" and line["work"] != "copy" and float(line["seconds"]) > 0.3:
                samples[line["work"], line["process"]].append(line)

    def process(key, factor=1):
        ns, mhz, idle = (
            [float(one[name]) for one in samples[key]] for name in ["ns", "clock_mhz", "unloaded_clock_mhz"]
        )
        made = at_clock(factor * statistics.median(ns) / 1e3, statistics.median(mhz), statistics.median(idle))
        made["time"]["cycles"] = factor * statistics.median(a * b / 1e3 for a, b in zip(ns, mhz))
        return made

    pairs = [(old, new) for old, new in itertools.permutations(samples, 2) if old[0] == new[0]]

    def verdicts(factor):
        rows = [(process(old), process(new, factor)) for old, new in pairs]
        return [
            one["verdict"]
            for start in range(0, len(rows), 100)
            for one in compared(warpgauge, rows[start : start + 100])
        ]

    assert len(pairs) > 200 and verdicts(1.01).count("slower") >= 0.9 * len(pairs)
    assert sum(verdict in ("slower", "faster") for verdict in verdicts(1)) <= 0.01 * len(pairs)
