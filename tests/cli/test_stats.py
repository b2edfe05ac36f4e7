"""`stats` on small traces whose figures follow by arithmetic."""

import csv
import json
import random
import re
import statistics
from functools import partial

import pytest
from json_schemas import validate
from locations import FIXTURES
from synthetic_traces import HOSTILE, NCCL, WORKS, Work, write_kineto, write_nsys, write_xspace

WRITERS = {
    "xspace": write_xspace,
    "xspace with references": partial(write_xspace, references=True),
    "nsys": write_nsys,
    "kineto": partial(write_kineto, indent=2),
    "kineto of 2021": partial(write_kineto, old=True),
    "kineto through jq": partial(write_kineto, sort_keys=True, separators=(",", ":"), ensure_ascii=False),
}


@pytest.fixture(params=WRITERS)
def write(request, tmp_path):
    return lambda works, name="a trace": WRITERS[request.param](tmp_path / name, works)


def totals(groups):
    return {group["name"]: group["total_ns"] for group in groups}


def test_time_spent_waiting_after_an_early_start_is_told(warpgauge, write):
    beside = Work("beside", 3000, 9000, stream=9)
    trace = write([Work("large", 1000, 10_000), beside, Work("small", 6000, 6000), Work("next", 12_000, 1000)])
    assert warpgauge.json("stats", trace)["devices"]["0"]["early_start_ns"] == 11_000 - 6000
    assert "That is 19% of the kernel time" in " ".join(warpgauge("stats", trace).stdout.split())


def test_device_and_kernel_figures(warpgauge, write):
    stats = warpgauge.json("stats", write(WORKS))
    validate("stats", stats)
    assert (list(stats["devices"]), stats["warnings"]) == (["0", "2"], [])
    device = stats["devices"]["0"]
    expected = {
        "kernel_count": 5,
        "kernel_time_ns": 10101,
        "memcpy_time_ns": 3000,
        "memset_time_ns": 500,
        "busy_time_ns": 8001 + 3000 + 500,
        "span_ns": 39500,
        "communication_time_ns": 5001,
        "communication_overlap_ns": 1000 + 1000,
    }
    assert {key: device[key] for key in expected} == expected
    assert [(gap["start_ns"], gap["duration_ns"]) for gap in device["idle_gaps"]] == [
        (19000, 20000),
        (14000, 5000),
        (8001, 2999),
    ]
    assert (stats["total"]["busy_time_ns"], stats["total"]["distinct_kernels"]) == (11501 + 7000, 3)
    assert [kernel["name"] for kernel in stats["kernels"]] == ["gemm", NCCL, HOSTILE]
    gemm = stats["kernels"][0]
    assert (gemm["count"], gemm["mean_ns"], gemm["median_ns"], gemm["min_ns"], gemm["max_ns"]) == (
        4,
        3025,
        2500,
        100,
        7000,
    )
    assert gemm["stddev_ns"] == pytest.approx(statistics.stdev([4000, 1000, 100, 7000]))
    assert gemm["duty_cycle"] == pytest.approx(12100 / (8000 + 7000))
    assert (gemm["shapes"], gemm["grid"], gemm["block"]) == (2, [8, 1, 1], [128, 2, 1])
    assert (gemm["registers"], gemm["shared_memory_bytes"]) == (32, 24)


def test_grouping_and_filters(warpgauge, write):
    trace = write(WORKS)

    def kernels(*options):
        return totals(warpgauge.json("stats", trace, *options)["kernels"])

    by_range = warpgauge.json("stats", trace, "--by", "range")
    assert totals(by_range["groups"]) == {"": 7000, "step": 5001, "step > forward": 4000, "step > backward": 1100}
    by_op = warpgauge.json("stats", trace, "--by", "op")
    assert totals(by_op["groups"]) == (
        {"": 17101} if by_op["format"] == "nsys" else {"dot": 12000, "": 5001, "other": 100}
    )
    assert kernels("--filter", "All*Sum") == {NCCL: 5001}
    assert kernels("--device", "2") == {"gemm": 7000}
    assert kernels("--range", "backward") == {"gemm": 1100}
    assert kernels("--from", "3us", "--to", "7.9us") == {NCCL: 5001, "gemm": 1000}
    assert "passes the filters" in warpgauge("stats", trace, "--filter", "absent").stderr
    assert "Choose from: 0, 2" in warpgauge("stats", trace, "--device", "5", status=2).stderr


def test_what_we_write_reads_back(warpgauge, write):
    stats = warpgauge.json("stats", write(WORKS), "--xspace", "out/x.pb", "--perfetto", "out/p.json", "--by", "range")
    for written in ["out/x.pb", "out/p.json"]:
        again = warpgauge.json("stats", written)
        assert [again[key] for key in ("devices", "transfers")] == [stats[key] for key in ("devices", "transfers")]
        assert totals(again["kernels"]) == totals(stats["kernels"])
    assert totals(warpgauge.json("stats", "out/x.pb", "--by", "range")["groups"]) == totals(stats["groups"])
    events = json.loads((warpgauge.folder / "out/p.json").read_text())["traceEvents"]
    assert sum(event.get("cat") == "kernel" for event in events) == 6


def test_jax_reads_our_xspace(warpgauge, tmp_path):
    profiler = pytest.importorskip("jax.profiler")
    warpgauge("stats", write_nsys(tmp_path / "in", WORKS), "--xspace", "x.pb")
    planes = profiler.ProfileData.from_file(str(tmp_path / "x.pb")).planes
    lines = [list(line.events) for plane in planes if plane.name.startswith("/device:GPU") for line in plane.lines]
    seen = sorted((event.start_ns, event.duration_ns, event.name) for line in lines for event in line)
    assert seen == sorted((work.start - 1000, work.duration, work.name) for work in WORKS)
    assert all(first.end_ns <= second.start_ns for line in lines for first, second in zip(line, line[1:]))


def test_names_stay_text_and_secrets_stay_in_the_export(warpgauge, tmp_path):
    options = ["--html", "r.html", "--csv", "r.csv", "--xspace", "x.pb", "--perfetto", "p.json"]
    result = warpgauge("stats", write_nsys(tmp_path / "in", WORKS), *options)
    assert "\x1b" not in result.stdout
    assert "<script>alert" not in (tmp_path / "r.html").read_text()
    with (tmp_path / "r.csv").open() as file:
        assert [row["name"] for row in csv.DictReader(file)] == ["gemm", NCCL, "'" + HOSTILE.replace("\x1b", r"\x1b")]
    assert not any(b"hunter2" in (tmp_path / name).read_bytes() for name in options[1::2])


@pytest.mark.parametrize("writer", [write_nsys, write_xspace])
def test_says_that_graphs_traced_whole_are_missing(warpgauge, tmp_path, writer):
    trace = writer(tmp_path / "in", [Work("k", 1000, 10), Work("CudaGraph:2", 2000, 3_000_000, "graph")])
    result = warpgauge("stats", "--json", trace)
    total = json.loads(result.stdout)["total"]
    assert (total["kernel_time_ns"], total["graph_count"], total["graph_time_ns"]) == (10, 1, 3_000_000)
    assert "3.000 ms of device time is missing" in result.stderr
    assert "--cuda-graph-trace=node" in result.stderr


def loop(name, durations, gap=1000):
    start = 1000
    for duration in durations:
        yield Work(name, start, round(duration))
        start += round(duration) + gap


def test_explains_a_spread(warpgauge, write):
    noise = random.Random(1)
    trace = write(list(loop("gemm", (noise.gauss(100_000 if i < 60 else 120_000, 500) for i in range(100)))))
    stats = warpgauge.json("stats", trace, "--html", "r.html")
    validate("stats", stats)
    spread = stats["kernels"][0]["spread"]
    assert spread["cause"] == "step"
    assert spread["relative_without_cause"] == pytest.approx(500 / 108_000, rel=0.2)
    text = " ".join(warpgauge("stats", trace).stdout.split())
    assert "at launch 61" in text
    assert "▁" * 36 + "█" * 24 in text
    assert "warpgauge trace -- CMD" in text
    # tests/browser counts the dots that are drawn from this.
    [series] = re.findall("data-series='(.*?)'", (warpgauge.folder / "r.html").read_text())
    assert len(json.loads(series)["times_ns"]) == 100


def test_a_real_recording_of_a_gpu_at_its_power_cap(warpgauge):
    """Of tests/gpu/programs/profiler_imitation.cu on an H200. The clock that the kernel read itself varied by 5%."""
    stats = warpgauge.json("stats", FIXTURES / "traces/h200-imitation.xplane.pb.gz")
    validate("stats", stats)
    loop_kernel, stray = stats["kernels"][:2]
    assert (loop_kernel["count"], loop_kernel["spread"]["cause"]) == (800, "clock")
    assert "power cap" in loop_kernel["spread"]["sentence"]
    assert (stray["count"], stray["origin"]["library"], stray["origin"]["guess"]) == (1, "cuBLAS", False)


@pytest.mark.parametrize("name", ["h200-short-dip", "h100-swinging"])
def test_swings_that_the_clock_readings_do_not_prove_are_still_the_clock(warpgauge, name):
    """cuBLAS loops at the power cap. The H200's power dips to 500 W, which the clock readings miss. The H100's clock
    swings between 1185 and 1980 MHz, in only 16 readings."""
    spread = warpgauge.json("stats", FIXTURES / f"traces/{name}.xplane.pb.gz")["kernels"][0]["spread"]
    assert spread["cause"] == "clock"
    assert "probably" in spread["sentence"]
    assert sum(part["share"] for part in spread["shares"]) + spread["unexplained_share"] == pytest.approx(1)


def test_the_plot_of_many_launches_keeps_both_levels(warpgauge, tmp_path):
    trace = write_xspace(tmp_path / "in", list(loop("gemm", [10_000, 10_000, 30_000] * 1000)))
    assert "10.00 us to 30.00 us\n" in warpgauge("stats", trace).stdout


def test_two_traces_are_compared_across_spellings(warpgauge, tmp_path):
    nsight = "void <unnamed>::gemm<(int)4, (bool)1, (unsigned long)2>(T1 *)"
    first = write_nsys(tmp_path / "a", [*loop(nsight, [9000, 11000] * 10, gap=0), Work("check", 300_000, 10)])
    second = write_kineto(
        tmp_path / "b", list(loop("void (anonymous namespace)::gemm<4, true, 2ul>(float*)", [1000] * 20, 9000))
    )
    pair = warpgauge.json("stats", first, second, "--html", "r.html", "--csv", "r.csv")
    validate("stats", pair)
    assert pair["same_main_kernel"]
    gemm, check = pair["kernels"]
    assert (gemm["first"]["duty_cycle"], gemm["second"]["duty_cycle"]) == (1, pytest.approx(20 / 191))
    assert (gemm["first"]["relative_spread"], gemm["second"]["relative_spread"]) == (pytest.approx(0.1026, abs=1e-4), 0)
    assert "second" not in check
    other = write_kineto(tmp_path / "c", list(loop("void gemm<8, true, 2ul>(float*)", [1000] * 20)))
    assert "different kernels" in " ".join(warpgauge("stats", first, other).stdout.split())


@pytest.mark.parametrize(
    "options",
    [
        ["--json", "--format", "nsys"],
        ["--from", "2s", "--to", "1s"],
        ["--compare"],
        ["--html", "-", "--json"],
        ["--by", "x"],
    ],
)
def test_bad_usage(warpgauge, tmp_path, options):
    assert warpgauge("stats", write_kineto(tmp_path / "in", WORKS), *options, status=2).stdout == ""
