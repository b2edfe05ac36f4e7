"""Busy, span and loop on the fake GPU, in virtual time, where arithmetic gives each of them."""


def test_the_host_the_gaps_or_the_device_limits_the_work(in_virtual_time):
    result = in_virtual_time(
        """
        def kernels(count, ns):
            return lambda: [launch(ns) for _ in range(count)]
        def near(ns, expected):
            return abs(ns / expected - 1) < 0.02
        eager = measure(kernels(20, 1000))
        assert (eager.median_ns, eager.limited_by) == (20_000, "host") and near(eager.loop_ns, 20 * 4000)
        assert eager.span_ns == 20_000 + 19 * 1500 and row(eager)["time"]["host_launches"] == 20
        gaps = measure(kernels(10, 4000))
        assert gaps.limited_by == "gaps" and near(gaps.loop_ns, 10 * 5500)
        fused = measure(kernels(1, 21_000))
        assert fused.limited_by == "device" and near(fused.loop_ns, 22_500) and fused.write_back_ns == 0
        assert measure(kernels(1, 21_000), prepare=lambda: launch(1000)).loop_ns is None
        assert measure(lambda: None, device="cpu").limited_by is None

        change = warpgauge.compare(eager, fused).benchmarks[0]
        assert (change["verdict"], change["metric"]) == ("faster", "loop") and near(change["ratio"], 22.5 / 80)
        one = warpgauge.compare(eager, fused)
        assert ": faster, -7" in repr(one) and repr(one).endswith("% in a loop>") and "Old:" not in str(one)
        assert warpgauge.compare(eager, fused, metric="busy").verdict == "slower"
        assert "metric must be" in raises(ValueError, lambda: warpgauge.compare(eager, fused, metric="wall"))
        print(eager._repr_html_(), repr(eager))
        """,
        gap_ns=1500,
        cupti_launch_ns=1000,
    )
    assert b"to launch 20.0 us of work; a CUDA graph" in result.stdout and b"in a loop" in result.stdout


def test_a_comparison_of_measurements_has_the_verdict_of_its_times(in_virtual_time):
    in_virtual_time("""
        fast, slow = (measure(lambda: launch(ns), name=str(ns)) for ns in (100_000, 130_000))
        comparison = warpgauge.compare(fast, slow)
        assert comparison.verdict == comparison.benchmarks[0]["verdict"] == "slower" and "slower" in str(comparison)
        assert warpgauge.compare(fast, slow, threshold=0.5).verdict == "same"
        assert warpgauge.compare(fast, slow, noise=0.3).verdict == "inconclusive"
        assert warpgauge.compare(warpgauge.save([fast, slow], "saved"), [slow, fast]).verdict == "same"
    """)


def test_cupti_stays_once_it_has_recorded_a_graph_and_the_loop_says_so(in_virtual_time):
    in_virtual_time(
        """
        before = measure(lambda: launch(1000), iterations=100)
        assert abs(before.loop_ns - 4000) < 50 and not before.notes and not gpu.fake_cupti_is_attached()
        assert not measure(lambda: gpu.fake_launch_graph(ctypes.c_uint64(50_000))).notes
        after = measure(lambda: launch(1000), iterations=100)
        assert abs(after.loop_ns - 5000) < 50 and "quarter high" in after.notes[0] and gpu.fake_cupti_is_attached()
        assert gpu.fake_cupti_state() == 0 and row(after)["time"]["loop_ci_low_ns"] < 4000
        """,
        cupti_launch_ns=1000,
    )


def test_do_bench_is_quick_and_warns_once_of_the_host(in_virtual_time):
    in_virtual_time("""
        import warnings
        launch(1000)
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            start = time.monotonic()
            assert warpgauge.do_bench(lambda: launch(50_000)) == 0.05 and not seen
            assert time.monotonic() - start < 0.2
            for ns in [1000, 2000]:
                assert warpgauge.do_bench(lambda: launch(ns), return_mode="median") == ns / 1e6
        assert len(seen) == 1 and "host-bound" in str(seen[0].message) and seen[0].filename == "<string>"
        assert len(warpgauge.do_bench(lambda: launch(8_000_000), return_mode="all")) >= 5
    """)


def test_what_a_median_hides_is_named(in_virtual_time):
    in_virtual_time("""
        import itertools
        times = itertools.cycle([100_000] * 15 + [2_100_000])
        rare = warpgauge.measure(lambda: launch(next(times)))
        assert abs(rare.median_ns - 100_000) < 100 and abs(rare.loop_ns / 225_000 - 1) < 0.05
        assert kinds(rare) == {"rare_long_calls": "doubtful"} and rare.limited_by == "device"

        times = itertools.chain([400_000], itertools.repeat(13_000))
        spent = measure(lambda: launch(next(times)))
        assert kinds(spent) == {"spent_data": "doubtful"} and "prepare" in spent.causes[0].advice
        # A first call that only compiles is no such thing.
        delays = itertools.chain([500_000_000], itertools.repeat(0))
        def compiles():
            stall(next(delays)), launch(13_000)
        assert kinds(measure(compiles)) == {}
    """)


def test_a_stall_or_a_slow_cycle_does_not_spoil_the_loop(in_virtual_time):
    in_virtual_time("""
        import itertools
        for ns, stalling_call in itertools.product([1_000_000, 25_000_000], range(4)):
            calls = itertools.count()
            result = measure(lambda: (stall(30_000_000 * (next(calls) == stalling_call)), launch(ns)))
            assert abs(result.loop_ns / ns - 1) < 0.01, (ns, stalling_call, result.loop_ns)
        times = itertools.cycle([25_000_000] * 7 + [200_000_000])
        result = measure(lambda: launch(next(times)), iterations=24)
        assert abs(result.loop_ns / 46_875_000 - 1) < 0.02

        calls = itertools.count()
        result = warpgauge.measure(lambda: (stall(10_000_000 * (next(calls) % 50 == 0)), launch(90_000)))
        assert "in a loop, far more" in str(result)
    """)


def test_one_stall_does_not_become_the_wall_time(in_virtual_time):
    in_virtual_time("""
        import itertools
        cases = itertools.product([50_000, 25_000_000], [6_000_000, 30_000_000, 70_000_000], range(8))
        for ns, stall_ns, stalling_call in cases:
            calls = itertools.count()
            result = measure(lambda: (stall(stall_ns * (next(calls) == stalling_call)), launch(ns)))
            assert 0 < result.wall_ns - ns < 100_000, (ns, stall_ns, stalling_call, result.wall_ns)
    """)


def test_a_row_at_the_power_limit_is_not_held_against_a_rested_card(in_virtual_time):
    in_virtual_time(
        """
        import itertools
        def sustained(call, **options):
            return warpgauge.measure(call, mode="sustained", **options)
        def slowed(ns):
            # The limit takes hold after the lone calls.
            calls = itertools.count()
            return lambda: ns if next(calls) < 60 else ns * 23 // 20
        def idle(result):
            return row(result)["time"].get("idle_share")

        ns = slowed(1_000_000)
        result = sustained(lambda: launch(ns()))
        assert abs(result.wall_ns / 1_150_000 - 1) < 0.01 and idle(result) < 0.01
        ns = slowed(1_000_000)
        assert idle(sustained(lambda: launch(ns()), prepare=lambda: launch(1000))) is None
        ns = slowed(1_000_000)
        assert "ungated_overlap" not in kinds(sustained(lambda: (launch(ns(), "a", 11), launch(ns(), "b", 11))))
        assert abs(idle(sustained(lambda: (stall(4_000_000), launch(1_000_000)))) - 0.75) < 0.01
        # The median is 30 ms and the mean 36.
        times = itertools.cycle([30_000_000] * 9 + [90_000_000])
        assert idle(sustained(lambda: launch(next(times)))) < 0.05
        """,
        reasons="0:4",
    )


def test_a_sustained_row_below_the_power_limit_keeps_its_lone_call(in_virtual_time):
    in_virtual_time("""
        result = warpgauge.measure(lambda: launch(10_000), mode="sustained", max_time=0.3)
        assert result.wall_ns > 1.3 * result.loop_ns
    """)


def test_a_loop_that_ran_into_the_power_limit_decides_nothing(in_virtual_time):
    in_virtual_time("""
        def product(factor):
            # Like a GEMM, it gains from a warm cache, and may slow down when it is called without rests.
            calls_at = [0.0]
            def call():
                calls_at.append(time.monotonic())
                launch(round(178_000 * factor) if calls_at[-1] - calls_at[-2] < 1e-4 else 181_000)
            return call
        rested = warpgauge.measure(product(1))
        for factor in 1.11, 1.2:
            limited = warpgauge.measure(product(factor))
            assert limited.median_ns == rested.median_ns and abs(limited.loop_ns / rested.loop_ns / factor - 1) < 0.01
            for pair in (limited, rested), (rested, limited):
                assert warpgauge.compare(*pair).verdict == "inconclusive"
            table = warpgauge.bench({"rested": product(1), "limited": product(factor)}, check=False)
            assert [each["rank"]["place"] for each in table.to_dict()["benchmarks"]] == [1, 1], str(table)
        assert warpgauge.compare(rested, warpgauge.measure(product(1.6))).verdict == "slower"
    """)


def test_fixed_counts_bound_the_calls_and_prepare_leaves_the_limit_open(in_virtual_time):
    in_virtual_time("""
        calls = []
        measure(lambda: (launch(1000), calls.append(1)), iterations=10)
        assert len(calls) < 60
        result = measure(lambda: [launch(1000) for _ in range(100)], prepare=lambda: None)
        assert result.limited_by is None and "may limit it" in result.notes[0]
        assert measure(lambda: launch(100_000), prepare=lambda: None).limited_by == "device"
    """)


def test_decayed_arrays_are_noticed_whether_returned_or_only_named(in_virtual_time):
    in_virtual_time("""
        import types, numpy
        # NumPy's arrays stand in for CuPy's.
        sys.modules["cupy"] = types.SimpleNamespace(ndarray=numpy.ndarray)
        numpy.seterr(all="ignore")
        def scaling(factor, returns):
            x, scratch = numpy.ones(1000, "f4"), numpy.zeros(1000, "f4")
            def step():
                launch(20_000)
                numpy.multiply(x, factor, out=x), scratch.fill(0)
                return x.copy() if returns else None
            return (lambda step=step.__call__: step()) if returns else step
        warpgauge._frameworks.current_stream = lambda: 0
        for returns in [False, True]:
            assert "NaN" in measure(scaling(1e3, returns)).causes[0].detail
            assert "zeros" in measure(scaling(1e-3, returns)).causes[0].detail
            assert kinds(measure(scaling(-1, returns))) == {}
    """)


def test_the_write_back_counts_as_far_as_the_work_cannot_hide_it(in_virtual_time):
    source = """
        # The card moves 2 TB/s, so these bytes take it 20 us.
        result = measure(lambda: launch(18_000), bytes=40e6)
        assert result.median_ns == 18_000 and abs(result.write_back_ns - {0}) < 20
        assert abs(row(result)["roof"]["share"] - 20_000 / (18_000 + {0})) < 0.002
        assert kinds(result) == ({{}} if {0} > 2000 else {{"above_peak": "doubtful"}})
        assert measure(lambda: launch(18_000), cache="warm").write_back_ns is None
        assert abs(measure(lambda: launch(18_000, stream=5)).write_back_ns - {0}) < 20
    """
    in_virtual_time(source.format(6000), write_back_ns=6000)
    in_virtual_time(source.format(1000), write_back_ns=6000, unhidden_ns=1000)
    in_virtual_time(
        "assert abs(measure(lambda: launch(18_000)).write_back_ns - 6000) < 20", write_back_ns=6000, cupti="unsupported"
    )


def test_the_cache_is_cold_only_where_it_can_and_should_be(in_virtual_time):
    in_virtual_time("""
        def cache(**options):
            result = measure(lambda: launch(500_000), mode="sustained", max_time=0.2, **options)
            return row(result)["experiment"]["cache"]
        assert (cache(), cache(cache="cold")) == ("warm", "cold")
    """)
    in_virtual_time("assert measure(lambda: launch(18_000)).median_ns == 18_000", persisting_bytes=4096)
    in_virtual_time(
        """
        result = measure(lambda: launch(18_000))
        assert row(result)["experiment"]["cache"] == "warm" and "no room for the 150" in result.notes[0]
        """,
        l2_bytes=50 << 20,
        memory_bytes=98 << 20,
    )


def test_clocks_are_read_through_a_coarse_timer_and_without_the_first_sm(in_virtual_time):
    in_virtual_time(
        """
        figures = row(warpgauge.measure(lambda: launch(3300), max_time=0.2))["time"]
        assert abs(figures["unloaded_clock_mhz"] - 1410) < 1 and abs(figures["clock_mhz"] - 1410) < 14
        """,
        clocks="1410:1",
        ripple=0,
        step_ns=1024,
        first_sm=8,
    )
