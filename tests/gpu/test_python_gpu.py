"""The Python package with real frameworks. Expected times come from a kernel that spins, or another profiler."""

import json
import os
import subprocess
import sys
import time

import pytest
import warpgauge
from locations import ROOT

pytestmark = pytest.mark.gpu

SPIN = """
extern "C" __global__ void spin(long long ns) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < ns);
}"""
# Starting and ending a kernel takes about 0.6 us.
SLACK_NS = 2000


@pytest.fixture(scope="module")
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def jax():
    # Other tests' processes need the card's memory too.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    return pytest.importorskip("jax")


@pytest.fixture(scope="module")
def spin(cupy):
    kernel = cupy.RawKernel(SPIN, "spin")
    return lambda ns, stream=None: kernel((1,), (1,), (cupy.int64(ns),), stream=stream)


@pytest.fixture(scope="module")
def add():
    triton = pytest.importorskip("triton")
    # Triton looks names up among the function's globals.
    tl = globals()["tl"] = pytest.importorskip("triton.language")

    @triton.jit
    def add(a, b, c, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(c + at, tl.load(a + at) + tl.load(b + at))

    return add


def experiment(result):
    print(result)
    return result.to_dict()["benchmarks"][0]["experiment"]


def profiled_ns(torch, fn, name):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(5):
            fn()
            torch.cuda.synchronize()
            time.sleep(0.002)
    times = sorted(event.device_time * 1e3 for event in profile.events() if name in event.name)
    assert len(times) == 5
    return times[2]


@pytest.mark.parametrize("ns", [5_000, 500_000])
def test_a_cupy_kernel_reads_the_time_that_it_spins(spin, ns):
    result = warpgauge.measure(lambda: spin(ns))
    assert experiment(result) == {"mode": "burst", "cache": "cold", "timer": "cupti", "gated": True}
    assert ns <= result.median_ns <= ns + SLACK_NS
    assert [(kernel.name, kernel.count, kernel.grid) for kernel in result.kernels] == [("spin", 1, (1, 1, 1))]
    assert result.wall_ns > result.median_ns and result.verdict == "trusted"


def test_a_kernel_of_many_short_blocks_is_not_slowed_by_being_timed(cupy):
    source = 'extern "C" __global__ void axpy(float* x, float* y) { int i = blockIdx.x * 1024 + threadIdx.x; '
    kernel = cupy.RawKernel(source + "y[i] += 2 * x[i]; }", "axpy")
    x, y = cupy.ones((2, 1 << 26), "float32")
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    for launch in range(30):
        if launch == 10:
            start.record()
        kernel((1 << 16,), (1024,), (x, y))
    end.record(), end.synchronize()
    result = warpgauge.measure(lambda: kernel((1 << 16,), (1024,), (x, y)))
    plain_ns = 1e6 * cupy.cuda.get_elapsed_time(start, end) / 20
    print(result, plain_ns)
    assert result.median_ns == pytest.approx(plain_ns, rel=0.03)


def test_the_current_stream_is_followed(cupy, torch, spin):
    with cupy.cuda.Stream(non_blocking=True):
        assert experiment(warpgauge.measure(lambda: spin(50_000), max_time=0.1))["gated"]
    x = torch.ones(1 << 20, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        assert experiment(warpgauge.measure(x.sin, max_time=0.1))["gated"]
    side = torch.cuda.Stream()

    def on_side():
        with torch.cuda.stream(side):
            x.sin()

    assert experiment(warpgauge.measure(on_side, stream=side, max_time=0.1))["gated"]


def test_several_streams_count_by_their_union(cupy, spin):
    one, other = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    result = warpgauge.measure(lambda: (spin(200_000, one), spin(1_000_000, other)), max_time=0.4)
    assert not experiment(result)["gated"]
    # The second starts a launch later than the first, which on a slow host is after its end.
    assert 1_000_000 <= result.median_ns <= 1_205_000 and result.kernels[0].count == 2
    assert "ungated_overlap" in [cause.kind for cause in result.causes]

    def forked_and_joined():
        main = cupy.cuda.get_current_stream()
        one.wait_event(main.record())
        spin(200_000, one), spin(100_000)
        main.wait_event(one.record())

    result = warpgauge.measure(forked_and_joined, max_time=0.2)
    assert experiment(result)["gated"] and 200_000 <= result.median_ns <= 210_000


def test_a_function_that_synchronises_is_timed_without_its_waits(cupy, spin):
    def waits():
        spin(100_000)
        cupy.cuda.runtime.deviceSynchronize()
        time.sleep(0.001)
        spin(50_000)

    result = warpgauge.measure(waits, max_time=0.3)
    assert not experiment(result)["gated"] and "synchronises" in [cause.kind for cause in result.causes]
    assert 150_000 <= result.median_ns <= 150_000 + 2 * SLACK_NS and result.wall_ns > 1_150_000


@pytest.mark.parametrize("good_calls", [0, 1, 17, 30])
def test_an_exception_comes_back_and_leaves_the_gpu_usable(spin, good_calls):
    calls = iter(range(good_calls))
    with pytest.raises(StopIteration):
        warpgauge.measure(lambda: (spin(1000), next(calls)))
    assert 20_000 <= warpgauge.measure(lambda: spin(20_000), iterations=10, max_time=0.05).median_ns <= 22_000


def test_no_work_is_an_error_and_prepare_is_not_timed(spin):
    spin(1000)
    with pytest.raises(warpgauge.NoWorkError):
        warpgauge.measure(lambda: None)
    result = warpgauge.measure(lambda: spin(20_000), prepare=lambda: spin(300_000), max_time=0.1)
    assert 20_000 <= result.median_ns <= 22_000


def test_a_sustained_run_and_a_cuda_graph(torch):
    a = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16)
    graph = torch.cuda.CUDAGraph()
    plain = warpgauge.measure(lambda: a @ a, cache="warm", max_time=0.2)
    with torch.cuda.graph(graph):
        a @ a
    replayed = warpgauge.measure(graph.replay, cache="warm", max_time=0.2)
    assert experiment(replayed)["gated"] and replayed.median_ns == pytest.approx(plain.median_ns, rel=0.1)
    sustained = warpgauge.measure(lambda: a @ a, mode="sustained", cache="warm", max_time=0.5)
    assert experiment(sustained)["mode"] == "sustained" and 0.8 < sustained.median_ns / plain.median_ns < 1.5


def test_a_triton_kernel_and_its_autotuning(torch, add):
    import triton

    a, b, c = (torch.rand(1 << 24, device="cuda") for _ in range(3))
    result = warpgauge.measure(lambda: add[(1 << 14,)](a, b, c, 1024), bytes=3 * a.nbytes)
    assert experiment(result)["gated"] and [kernel.name for kernel in result.kernels] == ["add"]
    theirs = triton.testing.do_bench(lambda: add[(1 << 14,)](a, b, c, 1024), return_mode="median")
    # Triton's time also holds the events, and writing back the lines that its flush left dirty.
    assert 0.7 < result.median_ns / (1e6 * theirs) < 1

    # Tiny blocks cannot fill the memory's bandwidth, and too many warps cannot be launched.
    configs = [triton.Config({"BLOCK": block}, num_warps=warps) for block, warps in [(32, 1), (1024, 4), (2048, 64)]]
    tuned = triton.autotune(configs, key=[], do_bench=warpgauge.do_bench)(add)
    c.zero_()
    # Its first call tunes, inside a measurement.
    outer = warpgauge.measure(lambda: tuned[lambda meta: (a.numel() // meta["BLOCK"],)](a, b, c))
    print(tuned.configs_timings.values())
    assert tuned.best_config is configs[1] and torch.equal(c, a + b)
    median, low, high = tuned.configs_timings[configs[1]]
    assert low <= median <= high and 1e6 * median == pytest.approx(outer.median_ns, rel=0.02)
    assert tuned.configs_timings[configs[2]][0] == float("inf")


def test_do_bench_drops_gradients(torch):
    x = torch.ones(1 << 16, device="cuda", requires_grad=True)
    assert warpgauge.do_bench(lambda: (3 * x).sum().backward(), rep=10, grad_to_none=[x]) > 0
    assert x.grad.max().item() == 3


def test_a_jax_function_agrees_with_its_profiler_before_and_after(jax, tmp_path):
    a = jax.random.normal(jax.random.key(0), (4096, 4096), "bfloat16")
    product = jax.jit(lambda a: a @ a)

    def profiled(folder):
        product(a).block_until_ready()
        with jax.profiler.trace(folder):
            for _ in range(5):
                time.sleep(0.005)
                product(a).block_until_ready()
        return sum(kernel["median_ns"] for kernel in warpgauge.load_stats(folder))

    for turn in ["first", "second"]:
        result = warpgauge.measure(lambda: product(a), cache="warm", max_time=0.5)
        assert experiment(result)["timer"] == "cupti" and result.kernels
        assert result.median_ns == pytest.approx(profiled(tmp_path / turn), rel=0.1)

    def returns_nothing():
        product(a)

    dropped = warpgauge.measure(returns_nothing, cache="warm", max_time=0.3)
    assert not experiment(dropped)["gated"] and dropped.median_ns == pytest.approx(result.median_ns, rel=0.05)


def test_a_pytorch_matmul_agrees_with_its_profiler_before_and_after(torch, spin):
    a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    for _ in range(2):
        result = warpgauge.measure(lambda: a @ a, cache="warm", flops=2 * 4096**3)
        assert experiment(result)["timer"] == "cupti" and result.kernels[0].total_ns > 0.95 * result.median_ns
        assert result.median_ns == pytest.approx(profiled_ns(torch, lambda: a @ a, result.kernels[0].name), rel=0.1)
        assert profiled_ns(torch, lambda: spin(100_000), "spin") == pytest.approx(100_000, abs=SLACK_NS)
        assert 100_000 <= warpgauge.measure(lambda: spin(100_000), max_time=0.1).median_ns <= 100_000 + SLACK_NS


def test_a_running_profiler_keeps_cupti(torch, spin):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        result = warpgauge.measure(lambda: spin(100_000), max_time=0.1)
        torch.ones(8, device="cuda").cos()
        torch.cuda.synchronize()
    assert experiment(result)["timer"] == "events" and 100_000 <= result.median_ns <= 108_000
    names = " ".join({event.name for event in profile.events()})
    assert "spin" in names and "cos" in names


def test_a_profiler_that_ran_first_is_not_in_the_way(torch):
    program = ROOT / "tests/gpu/programs/profiler_first.py"
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(warpgauge.__path__[0])}
    output = subprocess.run([sys.executable, program], env=environment, stdout=subprocess.PIPE, check=True).stdout
    before, (timer, ours), after = json.loads(output)
    assert timer == "cupti" and ours == pytest.approx(before, rel=0.1) and ours == pytest.approx(after, rel=0.1)


def test_digest_says_which_spilling_kernels_ran(spin):
    warning = "ptxas warning : Registers are spilled to local memory in function '{}', 8 bytes spill stores, "
    with warpgauge.digest(trace=True) as folded:
        for name in ["spin", "loser"]:
            os.write(2, (warning.format(name) + "8 bytes spill loads\n").encode())
        for _ in range(20_000):
            spin(1000)
    uses = {spill["function"]: (spill["use_verdict"], spill["use_launches"]) for spill in folded.spills}
    assert uses == {"spin": ("may_spill", 20_000), "loser": ("never_ran", 0)}


@pytest.mark.shares_gpu
def test_digest_tells_xlas_losing_candidates_from_its_choices(tmp_path):
    program = ROOT / "tests/gpu/programs/jax_spills.py"
    code = f"""
import json, runpy, sys, warpgauge
with warpgauge.digest(trace=True) as folded:
    runpy.run_path({str(program)!r})
print(json.dumps([spill["use_verdict"] for spill in folded.spills]))"""
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(warpgauge.__path__[0]), "TF_CPP_MIN_LOG_LEVEL": "0"}
    result = subprocess.run([sys.executable, "-c", code, tmp_path], env=environment, capture_output=True, text=True)
    print(result.stderr[-3000:])
    verdicts = json.loads(result.stdout)
    assert verdicts and set(verdicts) <= {"may_spill", "autotuning_only", "never_ran"}
    assert "Registers are spilled" not in result.stderr and "Register spills" in result.stderr


# Dense operations for each SM and cycle on Hopper, from NVIDIA's data sheet.
@pytest.mark.parametrize(
    ("kind", "per_cycle"), [("float64", 256), ("float32", 256), ("tf32", 2048), ("float16", 4096), ("bfloat16", 4096)]
)
def test_a_product_gets_the_roof_of_its_unit_untold(torch, monkeypatch, kind, per_cycle):
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", kind == "tf32")
    a = torch.randn(4096, 4096, device="cuda", dtype=getattr(torch, kind, torch.float32))
    result = warpgauge.measure(lambda: a @ a, flops=2 * 4096**3, iterations=10)
    roof, card = result.to_dict()["benchmarks"][0]["roof"], torch.cuda.get_device_properties(0)
    print(result)
    tensor_hz = 1545e6 if "NVL" in card.name else 1620e6 if "PCIe" in card.name else 1830e6
    clock_hz = tensor_hz if per_cycle > 256 else card.clock_rate * 1e3
    assert roof["peak_flops_per_s"] == pytest.approx(per_cycle * card.multi_processor_count * clock_hz)
    assert 0.4 < roof["share"] < 1 and not result.notes
