"""`explain=True` on the fake GPU, whose launches of a name have no code."""


def test_the_longest_kernels_are_counted_apart_with_inputs_restored(on_fake_gpu):
    on_fake_gpu(
        """
        calls = []
        def step():
            calls.append("step")
            launch(300_000, "big"), launch(100, "tiny"), launch(50_000, "twice"), launch(50_000, "twice")
        result = measure(step, prepare=lambda: calls.append("prepare"), explain=True)
        expected = [("big", 1, 3e5), ("twice", 2, 1e5)]
        kernels = {kernel["name"]: kernel for kernel in result.explanation["kernels"]}
        assert [(name, k["count"], k["total_ns"]) for name, k in kernels.items()] == expected
        assert [kernel["counters"]["dram_read_bytes"] for kernel in kernels.values()] == [2**20] * 2
        assert "step step" not in " ".join(calls) and result.median_ns == 400_100
        assert (result.findings[0].kind, result.findings[0].kernel) == ("small_grid", "big")
        assert "small_grid" in str(result) and "small_grid" in result._repr_html_()
        first = warpgauge.load_findings(result)[0]
        assert (first["benchmark"], first["kind"], result.findings[0].op) == (result.name, "small_grid", None)
        assert "explain=True" in raises(warpgauge.Error, lambda: warpgauge.load_findings(measure(step)))
        assert gpu.fake_cupti_state() == 0
        assert measure(step).explanation is None
        """,
        counters="open",
    )


def test_a_collective_is_not_run_again_and_an_exception_comes_through(in_virtual_time):
    in_virtual_time(
        """
        calls = []
        def step():
            calls.append(1), launch(9000, "ncclDevKernel_AllReduce_Sum_f32_RING_LL")
        result = measure(step, prepare=lambda: None, explain=True)
        explained = len(calls)
        assert "it holds a collective" in result.notes[-1] and result.explanation["kernels"] == []
        calls.clear(), measure(step, prepare=lambda: None)
        assert len(calls) == explained

        def fails_late():
            calls.append(1), launch(9000)
            if len(calls) > explained + 3:
                raise KeyError("late")
        calls.clear()
        assert "late" in raises(KeyError, lambda: measure(fails_late, prepare=lambda: None, explain=True))
        assert measure(lambda: launch(9000), explain=True).explanation["kernels"][0]["evidence"] == "counters"
        """,
        counters="open",
    )


def test_bench_explains_each_variant(in_virtual_time):
    shown = in_virtual_time("""
        variants = {"a": lambda: launch(90_000), "b": lambda: launch(50_000)}
        warpgauge.bench(variants, check=False, iterations=12, explain=True).save("out")
        for run in "out", "out/results.json":
            assert [each["benchmark"] for each in warpgauge.load_findings(run)] == ["bench/a", "bench/b"]
        ranks = [(each["place"], each["baseline"]) for each in warpgauge.load_results("out")]
        assert ranks == [(2, "bench/a"), (1, "bench/a")]
    """).stdout.decode()
    assert shown.count("Start with small_grid") == 2 and shown.count("NVreg_RestrictProfilingToAdminUsers") == 1
