"""`autotune` with Triton. The right winner is known from the work that each configuration does."""

import warnings

import pytest
import warpgauge

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def kernels():
    pytest.importorskip("triton")
    from programs import triton_kernels

    return triton_kernels


def test_the_first_of_the_fastest_wins_and_the_arguments_are_as_after_one_call(kernels):
    tuned = warpgauge.autotune(kernels.configs(WORK=[80000, 40000, 20000, 20000], TAG=range(4)), ["count"])(
        kernels.add_into
    )
    x, total = kernels.ones(1000), kernels.ones(1000)
    tuned[(1,)](x, total, 1000)
    assert total.tolist() == [2] * 1000
    assert tuned.best_config.kwargs == {"WORK": 20000, "TAG": 2} and list(tuned.cache.values()) == [tuned.best_config]
    timings = tuned.configs_timings
    assert min(timings, key=timings.get) == tuned.best_config and len(timings) == 4 and tuned.bench_time > 0
    assert "listed first of the 2 that tie" in tuned.explain()


@pytest.mark.parametrize("options", [{}, {"restore_value": ["total"]}, {"reset_to_zero": ["total"]}])
def test_a_configuration_that_skips_a_part_is_left_out(kernels, options):
    configs = kernels.configs(WORK=[10, 3000, 2000, 4000], TAG=[-1, 0, 0, 0])
    tuned = warpgauge.autotune(configs, ["count"], **options)(kernels.add_into)
    x, total = kernels.ones(1000), 3 * kernels.ones(1000)
    with pytest.warns(
        RuntimeWarning, match=r"without WORK=10.*total differs in 488 of 1,000 values, all in \[512:1000\]"
    ):
        tuned[(1,)](x, total, 1000)
    assert tuned.best_config is configs[2] and total.tolist() == [1 if "reset_to_zero" in options else 4] * 1000


def test_an_output_that_already_holds_the_answer_hides_nothing(kernels):
    tuned = warpgauge.autotune(kernels.configs(BLOCK=[512, 1024, 2048]), ["count"])(kernels.copy_one_block)
    with pytest.warns(RuntimeWarning, match="without BLOCK=512"):
        tuned[(1,)](kernels.ones(1000), kernels.ones(1000), 1000)


def test_tritons_options(kernels):
    import triton

    seen = []
    configs = [triton.Config({"WORK": work, "TAG": 0}, pre_hook=seen.append) for work in [1000, 3000, 2000, 0]]
    pruning = {"early_config_prune": lambda configs, named, **_: configs[1:]}
    tuned = warpgauge.autotune(configs, ["count"], pruning)(triton.heuristics({"count": lambda _: 9})(kernels.add_into))
    tuned[(1,)](kernels.ones(9), kernels.ones(9))
    assert tuned.best_config is configs[2] and seen[-1]["WORK"] == 2000
    assert "Left out WORK=0" in tuned.explain() and tuned.configs_timings[configs[3]][0] == float("inf")

    times = iter([2, 1, 3])
    own = warpgauge.autotune(configs[:3], [], do_bench=lambda call, quantiles: [next(times)] * 3)(kernels.add_into)
    own[(1,)](kernels.ones(9), kernels.ones(9), 9)
    assert own.best_config is configs[1]


@pytest.mark.parametrize("how", [{"cache": "warm"}, {"metric": "busy"}, {"metric": "loop"}, {"mode": "sustained"}])
def test_each_condition(kernels, how):
    tuned = warpgauge.autotune(kernels.configs(WORK=[60000, 30000, 40000], TAG=[0] * 3), [], **how)(kernels.add_into)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        tuned[(1,)](kernels.ones(9), kernels.ones(9), 9)
    print(tuned.explain())
    slow, fast, _ = (times[0] for times in tuned.configs_timings.values())
    assert tuned.best_config.kwargs["WORK"] == 30000 and slow / fast == pytest.approx(2, rel=0.15)


def test_a_choice_is_kept_for_its_key(kernels, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))

    def tune(count):
        configs = kernels.configs(WORK=[2000, 1000], TAG=[0, 0])
        tuned = warpgauge.autotune(configs, ["count"], cache_results=True)(kernels.add_into)
        tuned[(1,)](kernels.ones(99), kernels.ones(99), count)
        assert tuned.best_config is configs[1] and "WORK=1000" in tuned.explain().splitlines()[0]
        return hasattr(tuned, "bench_time")

    assert [tune(9), tune(9), tune(11)] == [True, False, True]
    for file in tmp_path.rglob("*.warpgauge.json"):
        file.write_text("{")
    assert [tune(9), tune(9)] == [True, False]
