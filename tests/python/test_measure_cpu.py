"""`measure`, its results and what reads them, on functions whose wall time is known."""

import functools
import gzip
import json
import mmap
import pickle
import subprocess
import time

import numpy
import pytest
import warpgauge
from busy_cores import one_busy_core
from locations import BINARY, FIXTURES, HAS_GPU
from synthetic_results import eager_row, timed_row, write_run
from synthetic_steps import write_waiting_steps
from warpgauge import _display, _measure


def busy(ns):
    end = time.perf_counter_ns() + ns
    while time.perf_counter_ns() < end:
        pass


def measure(fn, **options):
    return warpgauge.measure(fn, **{"device": "cpu", "iterations": 101, "warmup_iterations": 1, **options})


@pytest.fixture(scope="module")
def fast():
    return measure(functools.partial(busy, 100_000), prepare=functools.partial(busy, 300_000), flops=1e5)


@pytest.fixture(scope="module")
def slow():
    return measure(lambda: busy(300_000), name="<b>slow</b>")


def test_the_package_imports_no_framework_and_has_the_binarys_version(script):
    source = """
        warpgauge.measure(lambda: 0, device="cpu", iterations=1), warpgauge.jax.export
        assert not {"jax", "torch", "triton", "cupy", "numpy", "pandas"} & set(sys.modules)
        print(warpgauge.__version__)"""
    assert script(source).stdout.strip() in subprocess.check_output([BINARY, "--version"]).split()


def test_wall_time_leaves_out_prepare(fast):
    assert (fast.name, fast.device, len(fast.samples_ns), fast.kernels) == ("busy", "cpu", 101, ())
    assert 100_000 <= fast.median_ns < 200_000 and fast.ci_low_ns < fast.median_ns < fast.ci_high_ns


def test_it_can_be_pickled_and_shown(slow):
    copy = pickle.loads(pickle.dumps(slow))
    assert copy.to_dict() == slow.to_dict() and str(copy) == str(slow)
    shown = _display.duration(slow.median_ns)
    assert all(shown in text and slow.verdict in text for text in [str(slow), repr(slow), slow._repr_html_()])
    assert "&lt;b&gt;slow" in slow._repr_html_()


@pytest.mark.parametrize(
    ("ns", "text"), [(0, "0 ns"), (999.96, "1.000 us"), (2592, "2.592 us"), (2.09e10, "20.90 s"), (1e8, "100.0 ms")]
)
def test_durations(ns, text):
    assert _display.duration(ns) == text


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_without_a_gpu_it_says_so():
    assert "wall time on the CPU, because" in str(measure(lambda: 0, device="auto"))
    for action in [lambda: measure(lambda: 0, device="gpu"), lambda: warpgauge.do_bench(lambda: 0)]:
        with pytest.raises(warpgauge.NoGpuError, match="warpgauge doctor"):
            action()


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "fast"},
        {"cache": None},
        {"device": "cuda"},
        {"max_time": -1},
        {"max_time": float("nan")},
        {"precision": 5},
        {"iterations": 0},
        {"iterations": 2**64 + 5},
        {"flops": float("inf")},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        measure(lambda: 0, **options)


def test_what_is_no_function_or_stream_is_refused():
    with pytest.raises(TypeError, match="lambda"):
        measure(numpy.ones(3))
    with pytest.raises(TypeError, match="stream"):
        measure(lambda: 0, stream="main")


def test_jax_is_waited_for():
    import jax

    def step(x):
        return jax.pure_callback(lambda x: time.sleep(0.004) or x, x, x @ x)

    step, x = jax.jit(step), jax.device_put(numpy.ones((300, 300), "float32"), jax.devices("cpu")[0])
    assert measure(lambda: {"loss": [step(x), None]}, iterations=5).median_ns >= 4e6


def test_quantiles_are_numpys_on_each_side_of_the_median():
    generator = numpy.random.default_rng(1)
    for size in [1, 2, 3, 10, 101]:
        times = list(generator.lognormal(size=size))
        shares = [0, 1, 0.5, *generator.random(5)]
        ours = _measure._summary(times, float(numpy.median(times)), shares, "mean")
        assert ours == pytest.approx(numpy.quantile(times, shares))
    assert _measure._summary([2.0] * 9 + [1.0], 1.9, [0.2, 0.5, 0.8], "mean") == [1.9, 1.9, 2]


def test_saved_runs_are_read_back_in_any_encoding(fast, slow, tmp_path):
    file = warpgauge.save([fast, slow], tmp_path / "a run é")
    assert file == tmp_path / "a run é/results.json" and fast.save(tmp_path / "one.json").name == "one.json"
    (tmp_path / "packed").write_bytes(gzip.compress(file.read_text().encode("utf-16")))
    expected = warpgauge.load_results([fast, slow])
    assert [record["median_ns"] for record in expected] == [fast.median_ns, slow.median_ns]
    assert [record["flops_per_s"] for record in expected] == [pytest.approx(1e14 / fast.median_ns), None]
    for path in [file, file.parent, tmp_path / "packed"]:
        assert warpgauge.load_results(path) == expected
    with pytest.raises(ValueError, match="2 measurements are named 'busy'"):
        warpgauge.save([fast, fast], tmp_path)
    (tmp_path / "cut.json").write_text(file.read_text()[:200])
    for name in ["cut.json", "absent"]:
        with pytest.raises(warpgauge.Error, match=name):
            warpgauge.load_results(tmp_path / name)


def test_records_have_the_other_times_and_rates_that_count_the_write_back(tmp_path):
    copy = timed_row("copy", 18e3, write_back_ns=7e3) | {"cost": {"flops": 0, "bytes_accessed": 64e6}}
    cold, eager = warpgauge.load_results(write_run(tmp_path / "r.json", [copy, eager_row()]))
    assert (cold["bytes_per_s"], cold["loop_ns"]) == (pytest.approx(64e6 / 25e-6), None)
    assert (eager["loop_ns"], eager["limited_by"], eager["write_back_ns"]) == (817e3, "host", None)


def test_compare_takes_measurements_and_files(fast, slow, tmp_path):
    # Other programs' load widens these intervals, so verdicts are left to the fake GPU.
    comparison = warpgauge.compare(fast, slow, noise=0.01)
    (change,) = comparison.benchmarks
    assert change["name"] == "busy -> <b>slow</b>" and change["ratio"] == pytest.approx(slow.median_ns / fast.median_ns)
    assert "warpgauge-" not in str(comparison) and "<b>" not in comparison._repr_html_()
    by_name = warpgauge.compare(warpgauge.save([fast, slow], tmp_path), [slow, fast], threshold=0.5)
    assert [change["ratio"] for change in by_name.benchmarks] == pytest.approx([1, 1])
    assert by_name.to_dict()["threshold"] == pytest.approx(0.5)
    with pytest.raises(warpgauge.Error, match="absent"):
        warpgauge.compare(tmp_path / "absent", fast)


def test_trace_statistics_are_flat_records(tmp_path):
    events = [
        {"ph": "X", "cat": "kernel", "name": name, "ts": 100 * i, "dur": us, "args": {"device": 0, "stream": 7}}
        for i, (name, us) in enumerate([("a", 10), ("b", 5), ("a", 20)])
    ]
    (tmp_path / "-trace.json").write_text(json.dumps({"traceEvents": events}))
    kernels = warpgauge.load_stats(tmp_path / "-trace.json")
    assert [(kernel["name"], kernel["count"], kernel["total_ns"]) for kernel in kernels] == [
        ("a", 2, 30_000),
        ("b", 1, 5000),
    ]
    assert warpgauge.load_stats(tmp_path / "-trace.json", by="device")[0]["busy_time_ns"] == 35_000
    real = warpgauge.load_stats(FIXTURES / "traces/h200-imitation.xplane.pb.gz")
    assert all(list(record) == list(real[0]) and dict not in map(type, record.values()) for record in real)
    assert {"origin_library", "spread_cause"} <= set(real[0])


@pytest.mark.filterwarnings("ignore")
def test_with_every_core_busy_nothing_is_trusted():
    with one_busy_core():
        results = [measure(functools.partial(busy, ns), iterations=12) for ns in [20_000, 5_000_000]]
        results.append(measure(lambda: time.sleep(0.001), iterations=12))
    for result in results:
        trust = result.to_dict()["benchmarks"][0]["trust"]
        assert trust["verdict"] != "trusted" and "other_process" in [cause["kind"] for cause in trust["causes"]]


def test_steps_ops_and_findings_are_records(tmp_path):
    trace = write_waiting_steps(tmp_path / "trace")
    assert [(step["number"], step["busy_ns"]) for step in warpgauge.load_steps(trace)] == [(i, 1e6) for i in range(4)]
    assert {"part": "products", "time_ns": 400_000} in warpgauge.load_budget(trace)
    assert [
        (op["op"], op["executions"], op["time_ns"], op["flops"], op["source"]) for op in warpgauge.load_ops(trace)
    ] == [
        ("aten::mm", 1, 400_000, 2 * 4096**3, "gemm.py:3"),
        ("mine::gemm", 1, 600_000, None, None),
    ]
    [finding] = warpgauge.load_findings(trace)
    assert (finding["kind"], finding["recoverable_ns"]) == ("input_wait", pytest.approx(3e6, rel=0.01))
    assert warpgauge.load_ops(FIXTURES / "traces/h200-imitation.xplane.pb.gz") == []


def test_only_the_works_own_page_faults_are_noted():
    def touch_fresh_pages():
        with mmap.mmap(-1, 8 << 20) as memory:
            memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)

    def notes(function, **options):
        return " ".join(warpgauge.measure(function, device="cpu", max_time=0.2, **options).notes)

    assert "page faults" in notes(touch_fresh_pages)
    assert "page faults" not in notes(lambda: sum(range(20_000)), prepare=touch_fresh_pages)
