"""`bench`, the race under `autotune`, and suite entries. On the fake GPU arithmetic gives every time."""

import gc
import json
import textwrap
import time
import weakref

import numpy as np
import pytest
import warpgauge as package
from json_schemas import validate
from warpgauge import _display
from warpgauge._majority import Vote

QUICK = {"device": "cpu", "iterations": 10, "warmup_iterations": 1}


def taking(seconds, function=np.sqrt):
    return lambda x: (time.sleep(seconds), function(x))[1]


def test_a_table_records_a_plot_and_results(capsys, tmp_path):
    variants = {"slow": taking(0.012), "<fast>": taking(0.002), "wrong": np.square, "broken": lambda x: 1 / 0}
    over = {"n": [10, 20], "dtype": [np.float32]}
    result = package.bench(variants, lambda dtype, n: np.random.rand(n).astype(dtype), over, flops=lambda n: n, **QUICK)
    records = result.records()
    assert [(one["variant"], one["n"], one["dtype"], one["status"]) for one in records] == [
        (variant, n, np.float32, status)
        for n in [10, 20]
        for variant, status in zip(variants, ["ok", "ok", "wrong", "failed"])
    ]
    assert (
        records[5]["speedup"] == pytest.approx(records[4]["median_ns"] / records[5]["median_ns"])
        and records[5]["flops"] == 20
    )
    assert "ZeroDivisionError at " + __file__ in records[3]["error"]
    assert "wrong is wrong at every point. broken failed at every point." in capsys.readouterr().out
    page = result._repr_html_()
    assert page.count("<polyline") == 2 and "&lt;fast&gt;" in page and "<fast>" not in page

    rows = validate("results", json.loads(result.save(tmp_path).read_text()))["benchmarks"]
    assert (rows[2]["name"], rows[2]["status"]) == ("bench/wrong/n=10,dtype=float32", "failed")
    assert [row.get("verification", {}).get("passed") for row in rows[:4]] == [True, True, False, None]
    assert len(package.load_results(result)) == len(package.compare(tmp_path, result).benchmarks) == 8


def test_the_users_arrays_are_left_as_they_were_and_restored_for_each_call():
    given, seen = np.random.rand(50), []
    original = given.copy()

    def sort(x):
        seen.append(bool((np.diff(x) > 0).all()))
        x.sort()

    package.bench({"sort": sort}, (given,), mutates=0, quiet=True, **QUICK)
    assert (given == original).all() and len(seen) > 10 and sum(seen) == 0
    with pytest.raises(ValueError, match="changes argument 0; list that in mutates"):
        package.bench({"sort": sort}, (given,), **QUICK)


def test_layouts_are_kept_and_arrays_let_go():
    strides, alive = set(), []

    def inputs(n):
        x = np.random.rand(n, n)
        alive.append(weakref.ref(x))
        return x.T, np.broadcast_to(x[0].copy(), (n, n))

    gc.disable()
    try:
        add = {"add": lambda x, y: (strides.add((x.strides, y.strides)), x + y)[1]}
        package.bench(add, inputs, {"n": [8]}, tolerance=0, quiet=True, **QUICK)
        assert strides == {((8, 64), (0, 8))} and not any(array() is not None for array in alive)
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "inputs, reference, words",
    [
        (np.zeros(9), np.negative, "all zeros"),
        (np.arange(9), np.negative, "never changes"),
        (1.0, lambda x: (x, object()), "output[1] was not"),
    ],
)
def test_a_check_that_shows_little_says_so(inputs, reference, words):
    assert words in str(package.bench({"a": reference}, inputs, quiet=True, **QUICK))


def test_without_a_sound_reference_nothing_is_ranked():
    def errors(reference, **options):
        variants = {"a": reference, "b": np.sqrt}
        return [one["error"] for one in package.bench(variants, np.ones(9), quiet=True, **QUICK, **options).records()]

    assert "'a', failed" in errors(lambda x: x[99])[1]
    assert "does not repeat" in errors(np.random.normal)[1]
    assert errors(np.random.normal, check=False) == [None, None]


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"variants": [np.sin]}, "must map names"),
        ({"variants": {}}, "is empty"),
        ({"over": {"n": []}}, "needs values"),
        ({"over": {"n": [1, 1]}}, "differ as text"),
        ({"over": {"status": [1]}}, "cannot name an axis"),
        ({"inputs": lambda a, b: 0}, "called with the axes of over: n"),
        ({"inputs": lambda: 0}, "called with the axes of over: n"),
        ({"inputs": lambda m, k: 0, "over": {"n": [1], "m": [2]}}, "called with the axes of over: n, m"),
        ({"mutates": "y"}, "mutates lists 'y'"),
        ({"backward": True}, "PyTorch's or JAX's"),
        ({"mode": "hot"}, "mode must be"),
    ],
)
def test_a_slip_in_the_call_is_named(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        package.bench(
            **{"variants": {"a": lambda x: x}, "inputs": lambda n: np.ones(n), "over": {"n": [3]}, **QUICK, **arguments}
        )


def test_each_speedup_quotes_the_time_that_decides(in_virtual_time):
    in_virtual_time(
        """
        order = []
        def kernels(count, ns, host_ns=0):
            return lambda: (order.append(ns), stall(host_ns), [launch(ns) for _ in range(count)])
        def records(**variants):
            return warpgauge.bench(variants, iterations=12, quiet=True).records()
        def near(value, expected):
            return abs(value / expected - 1) < 0.03
        a, b, same, idle = records(a=kernels(1, 60_000), b=kernels(1, 20_000), same=kernels(1, 20_001), idle=list)
        assert [(one["place"], one["tied"]) for one in (a, b, same)] == [(3, False), (1, True), (1, True)]
        assert b["metric"] == "busy" and b["speedup_low"] < 3 < b["speedup_high"] < 3.03
        assert idle["status"] == "failed" and "no kernel" in idle["error"]
        assert sum(one != next for one, next in zip(order, order[1:])) > 24

        calls = []
        def fails_in_its_loop():
            calls.append(sys._getframe(1).f_code.co_name)
            launch(30_000 // (calls[-1] != "repeat"))
        three = records(a=kernels(1, 9000), b=fails_in_its_loop, c=kernels(1, 9000))
        assert [one["status"] for one in three] == ["ok", "failed", "ok"]

        eager, fused = records(eager=kernels(20, 1000), fused=kernels(1, 21_000))
        assert (fused["place"], fused["metric"]) == (1, "loop") and near(fused["speedup"], 80 / 22.5)
        quick, short = records(quick=kernels(1, 2000), short=kernels(1, 1000, host_ns=9000))
        assert (short["place"], short["metric"], short["speedup"]) == (1, "busy", 2)
        """,
        gap_ns=1500,
    )


def test_a_race_by_each_time(in_virtual_time):
    in_virtual_time(
        """
        from warpgauge import _native, _turns
        def winner(metric, **options):
            work = [(3, 10_000, 0), (1, 31_000, 90_000), (1, 50_000, 0), (1, 31_000, 0), (9, 50_000, 0)]
            def runner(count, ns, host_ns):
                call = lambda: (stall(host_ns), [launch(ns) for _ in range(count)])
                return _turns.Runner(call, _native.options(**options))
            return _turns.race([runner(*one) for one in work], metric)[0]
        assert (winner("auto"), gpu.fake_cupti_is_attached()) == (1, 0)
        # Events cannot tell these apart, so CUPTI does. The loser's time is on the same footing.
        close = [_turns.Runner(lambda ns=ns: launch(ns), _native.options()) for ns in [2200, 9000, 2000]]
        first, standings, _ = _turns.race(close, "auto")
        assert (first, [(one.place, one.median_ns) for one in standings]) == (2, [(2, 2200), (3, 9000), (1, 2000)])
        assert [winner("busy"), winner("loop"), winner("auto", mode="sustained")] == [0, 3, 0]
        assert not gpu.fake_cupti_is_attached()
        """,
        gap_ns=2000,
    )


def test_a_vote_finds_those_that_differ_and_restores_the_arguments():
    x = np.random.rand(100).astype("f4")
    # It holds an earlier answer, which was rounded otherwise.
    out = np.float32(2.000001) * x

    def run(count, factor=2, spoils=False):
        def hooked(look):
            out[:count] = factor * x[:count]
            x[0] += spoils
            look()

        return hooked

    original = x.copy()
    voters = {"part": run(90), "a": run(100), "b": run(100, 2.000001), "c": run(100), "spoils": run(100, spoils=True)}
    with Vote({"x": x, "out": out}) as vote:
        for name, hooked in voters.items():
            vote.cast(name, hooked)
        dissenters, disputed = vote.result()
    assert (sorted(dissenters), disputed) == (["part", "spoils"], []) and "[90:100]" in dissenters["part"]
    assert (x == original).all() and (out == np.float32(2.000001) * x).all()
    with Vote({"out": out}) as vote:
        vote.cast("a", run(100, 3))
        vote.cast("b", run(100, 4))
        assert vote.result() == ({}, ["out"])


ENTRY = """
    import os, time, warpgauge
    def taking(seconds):
        return lambda n: (time.sleep(seconds), n)[1]
    variants = {"slow": taking(0.01), "dies": lambda n: n if n == 1 else os.abort(), "wrong": lambda n: -n}
    table = warpgauge.bench(variants, lambda n: n, {"n": [1, 2]}, device="cpu")
    table.save("unwanted")
    def function():
        warpgauge.bench({"only": taking(0)}, 1)
"""


def test_a_suite_entry_has_fresh_processes_shards_and_resumes(warpgauge, tmp_path):
    (tmp_path / "v.py").write_text(textwrap.dedent(ENTRY))
    entries = "".join(f'[[benchmark]]\npython = "v.py:{name}"\n' for name in ["table", "function", "absent"])
    (tmp_path / "s.toml").write_text('[defaults]\niterations = 5\ntags = ["t"]\n' + entries)
    run = ["run", "s.toml", "--device=cpu", "--out=out", "--processes=2"]
    rows = {row["name"]: row for row in validate("results", warpgauge.json(*run, status=1))["benchmarks"]}
    assert [name for name, row in rows.items() if row["status"] == "ok"] == [
        "table/slow/n=1", "table/dies/n=1", "table/slow/n=2", "function/only"
    ]  # fmt: skip
    assert "SIGABRT" in rows["table/dies/n=2"]["error"] and "defines no 'absent'" in rows["absent"]["error"]
    assert rows["table/wrong/n=2"]["verification"]["passed"] is False and not (tmp_path / "unwanted").exists()
    fast = rows["table/dies/n=1"]
    assert (len(fast["time"]["samples_ns"]), fast["tags"], fast["rank"]["baseline"]) == (10, ["t"], "table/slow/n=1")
    assert fast["rank"]["speedup"] > 10 and "metric" not in fast["rank"]
    assert "Keeping 4 benchmarks" in warpgauge(*run, "--resume", "--filter=slow").stderr
    resumed = warpgauge.json(*run, "--resume", "--filter=n=1", status=1)["benchmarks"]
    assert resumed[1]["rank"]["speedup"] == fast["rank"]["speedup"]
    shard = warpgauge.json("run", "s.toml", "--list", "--filter=table", "--shard=2/2")["benchmarks"]
    assert [row["name"][-3:] for row in shard] == ["n=2"] * 3


def test_figures_are_rounded_once_and_as_the_binary_does():
    assert [_display.duration(ns) for ns in [54_915, 999_960, 572, 12.5]] == [
        "54.91 us",
        "1.000 ms",
        "572 ns",
        "12.50 ns",
    ]
    assert (_display.duration(84_030, 3), _display.significant(12_345.6, 4)) == ("84.0 us", "12346")
    assert [_display.percent(share) for share in [0.01, 0.9951, 1.5]] == ["1.0%", "99.5%", "150%"]


@pytest.mark.parametrize(("stolen", "ending"), [(0, " as a."), (0.3, " as a, but this rests on an untrusted time.")])
def test_the_conclusion_says_when_it_rests_on_an_untrusted_time(on_fake_gpu, stolen, ending):
    source = 'warpgauge.bench({"a": lambda: launch(90_000), "b": lambda: launch(50_000)}, check=False, iterations=12)'
    conclusion = on_fake_gpu(source, stolen=stolen).stdout.decode().splitlines()[0]
    assert conclusion.startswith("b is the fastest") and conclusion.endswith(ending)


def test_two_ties_that_never_met_are_not_one_tie(in_virtual_time, warpgauge):
    in_virtual_time("""
        for names, ns in ("ab", 50_000), ("cd", 500_000):
            variants = {name: lambda: launch(ns) for name in names}
            warpgauge.bench(variants, check=False, iterations=12, quiet=True).save(names)
    """)
    assert warpgauge("merge", "ab").stdout.startswith("bench/a and bench/b cannot be told apart")
    assert warpgauge("merge", "ab", "cd").stdout.startswith("bench/a and bench/c each lead a ranking of their own.\n")
