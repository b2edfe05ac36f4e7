"""Steps, their budget, findings and ranks. Expected values are arithmetic, or were measured by running the programs."""

import json
import random

import pytest
from json_schemas import validate
from locations import FIXTURES
from synthetic_steps import ADD, ALL_REDUCE, GEMM, Program
from synthetic_traces import Work, write_nsys, write_xspace

US = 1000
MS = 1000 * US


def layers(program, count=4, time=1000):
    """A healthy model: each layer is a product of 2 * 8192 * 8192 * 4096 flops, attention and an addition."""
    for _ in range(count):
        with program.op("aten::mm", [[8192, 4096], [4096, 8192]]):
            program.launch(GEMM, time)
        program.launch("flash_fwd_kernel", time // 2)
        with program.op("aten::add"):
            program.launch(ADD, time // 10)
    for name in ["loss_kernel", "update_kernel", "log_kernel"]:
        program.launch(name, 10)


def run(path, step=layers, steps=5, mark="ProfilerStep#{}", **options):
    program = Program(**options)
    for number in range(10, 10 + steps):
        with program.inside(mark.format(number)):
            step(program)
    return program.write(path)


def budget(stats):
    return {entry["part"]: entry["time_ns"] for entry in stats["steps"]["budget"] if entry["time_ns"]}


def findings(stats):
    return {finding["kind"]: finding for finding in stats["findings"]}


@pytest.mark.parametrize(
    "mark, found_by", [("ProfilerStep#{}", "profiler"), ("train_step {}", "range"), ("other", "pattern")]
)
def test_a_host_that_runs_ahead_does_not_shorten_the_step(warpgauge, tmp_path, mark, found_by):
    stats = warpgauge.json("stats", run(tmp_path / "t.json", mark=mark))
    validate("stats", stats)
    steps = stats["steps"]
    assert (steps["found_by"], steps["count"], steps["median_ns"]) == (found_by, 5, 6430 * US)
    assert budget(stats) == {"products": 4 * MS, "attention": 2 * MS, "elementwise": 400 * US, "other_kernels": 30 * US}
    assert stats["findings"] == [] and "nothing large to win" in steps["sentence"]


def test_matrix_flops_are_unknown_while_a_product_lacks_shapes(warpgauge, tmp_path):
    def products(program):
        for _ in range(3):
            with program.op("aten::mm", [[64, 32], [32, 16]]):
                program.launch(GEMM, 100)
                program.launch("splitKreduce_kernel", 10)

    assert warpgauge.json("stats", run(tmp_path / "a.json", products))["steps"]["matrix_flops"] == 3 * 2 * 64 * 32 * 16
    assert "matrix_flops" not in warpgauge.json("stats", run(tmp_path / "b.json"))["steps"]


@pytest.mark.parametrize("writer", [write_xspace, write_nsys])
def test_steps_are_found_after_start_up_although_kernels_vary(warpgauge, tmp_path, writer):
    rng = random.Random(1)
    names = [f"init_{rng.randrange(30)}" for _ in range(150)]
    for _ in range(12):
        names += [
            "embed",
            *["norm", f"gemm_{rng.randrange(3)}", "attend", "add", "norm", "act", "add"] * 6,
            "loss",
            "sgd",
        ]
    works = [Work(name, 10_000 * (i + 1), 9000) for i, name in enumerate(names)]
    steps = warpgauge.json("stats", writer(tmp_path / "trace", works))["steps"]
    assert (steps["count"], steps["median_ns"], steps["busy_ns"]) == (12, 45 * 10_000, 45 * 9000)


def test_launches_without_a_pattern_are_no_steps(warpgauge, tmp_path):
    rng = random.Random(2)
    works = [Work(f"k{rng.randrange(200)}", 10_000 * (i + 1), 9000) for i in range(2000)]
    stats = warpgauge.json("stats", write_xspace(tmp_path / "trace", works))
    assert stats["steps"]["count"] == 0 and "median_ns" not in stats["steps"]
    assert sum(budget(stats).values()) == stats["total"]["span_ns"]


def block(program):
    for name in ["norm", f"{GEMM}_qkv", "flash_fwd_kernel", f"{GEMM}_out", "norm_2", f"{GEMM}_up", f"{GEMM}_down"]:
        program.launch(name, 100)


@pytest.mark.parametrize("head, mark, count", [(0, "other", 12), (1, "other", 0), (1, "step[DECODE bs=32]", 1)])
def test_the_layers_of_one_pass_are_no_steps(warpgauge, tmp_path, head, mark, count):
    def one_pass(program):
        for _ in range(12):
            block(program)
        if head:
            program.launch(f"{GEMM}_logits", 500)

    steps = warpgauge.json("stats", run(tmp_path / "t.json", one_pass, steps=1, mark=mark))["steps"]
    assert steps["count"] == count and ("only a layer" in steps["unit"]) == (count == 12)


def test_a_wait_for_work_outside_the_trace_is_not_the_hosts_fault(warpgauge, tmp_path):
    def step(program):
        layers(program)
        program.free_at["another device"] = program.now + 30_000
        program.wait()

    stats = warpgauge.json("stats", run(tmp_path / "t.json", step))
    assert budget(stats)["idle_queued"] == pytest.approx(23.6 * MS, rel=0.01)
    assert stats["findings"] == [] and "another device" in stats["steps"]["sentence"]


def test_the_host_is_read_from_xlas_own_trace(warpgauge, tmp_path):
    """A step loads for 3 ms, launches 6 kernels of 200 us, and waits for them."""
    works, host = [], []
    for number in range(4):
        start = 1000 + number * 4300 * US
        host += [("train", start, 4250 * US, {"_r": 1, "step_num": 70 + number}), ("data_load", start, 3 * MS, {})]
        for i in range(6):
            works.append(Work(f"fusion_{i}", start + 3010 * US + i * 200 * US, 200 * US))
            ids = {"device_id": 0, "correlation_id": works[-1].start}
            host.append(("cuLaunchKernel", start + 3 * MS + i * 10 * US, 5 * US, ids))
        host.append(("$api.py:2757 block_until_ready", start + 3100 * US, 1120 * US, {}))
    path = write_xspace(tmp_path / "trace", works, host_events=host)
    stats = warpgauge.json("stats", path)
    steps = stats["steps"]
    assert (steps["found_by"], steps["median_ns"], steps["has_host_calls"]) == ("profiler", 4300 * US, True)
    assert [step["number"] for step in steps["each"]] == [70, 71, 72, 73]
    assert (stats["findings"][0]["kind"], stats["findings"][0]["recoverable_ns"]) == ("input_wait", 3 * MS)
    assert warpgauge.json("stats", path, "--step", "71")["total"]["kernel_count"] == 6
    warpgauge("stats", path, "--xspace", "again.pb")
    assert warpgauge.json("stats", "again.pb")["findings"] == stats["findings"]


def test_xlas_staging_belongs_to_the_copy(warpgauge, tmp_path):
    """The host stages for 8 ms, the copy takes 1 ms, and the kernels 2 ms."""
    works, host = [], []
    for start in range(1000, 44 * MS, 11 * MS):
        host += [("train", start, 11 * MS, {"step_num": start // MS}), ("H2D Dispatch", start, 8 * MS, {})]
        works += [Work("MemcpyH2D", start + 8 * MS, MS, "memcpy"), Work("fusion", start + 9 * MS, 2 * MS)]
        host += [("cuLaunch", work.start - 5 * US, US, {"correlation_id": work.start}) for work in works[-2:]]
    path = write_xspace(tmp_path / "trace", works, host_events=host)
    # The same length, so that the message stays whole.
    path.write_bytes(path.read_bytes().replace(b"size:4096 dest:0", b"size:40960000000"))
    [finding] = warpgauge.json("stats", path)["findings"]
    assert (finding["kind"], finding["recoverable_ns"]) == ("host_copy", pytest.approx(9 * MS, rel=0.01))


def loader(program):
    with program.inside("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"):
        program.work(5000)


def item(program):
    with program.inside("train.py(12): log", "python_function"), program.op("aten::_local_scalar_dense"):
        program.copy("DtoH (Device -> Pinned)", 2, 4)


def slow_launches(program):
    for i in range(200):
        program.work(45)
        program.launch(f"small_{i}", 2)


def chain(program):
    for _ in range(10):
        program.launch(ADD, 300)


def product(name, shapes, dtype, time):
    def step(program):
        with program.op("aten::mm", shapes, dtype):
            program.launch(name, time)

    return step


def nothing(program):
    pass


SQUARES = [[8192, 8192]] * 2
FAULTS = {
    "input_wait": (loader, nothing),
    "host_copy": (lambda program: program.copy("HtoD (Pageable -> Device)", 4000, 1 << 26), nothing),
    "host_bound": (slow_launches, lambda program: program.launch("graph", 400)),
    "unfused": (chain, lambda program: program.launch("triton_poi_fused_0", 450)),
    "no_tensor_cores": (
        product("cutlass_80_simt_sgemm_256x128_8x4_nn_align1", SQUARES, "float", 21_000),
        product("sm90_xmma_gemm_f32f32_tf32f32_f32_nn", SQUARES, "float", 3000),
    ),
    "misaligned": (
        product("cutlass_75_tensorop_bf16_s1688gemm_align1", [[8192, 1024], [1024, 30001]], "c10::BFloat16", 5000),
        product(GEMM, [[8192, 1024], [1024, 30016]], "c10::BFloat16", 700),
    ),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_comes_first_with_what_mending_it_gains(warpgauge, tmp_path, kind):
    def trace(name, part):
        return run(tmp_path / name, lambda program: (part(program), layers(program), program.wait()))

    pair = warpgauge.json("stats", *(trace(f"{i}.json", part) for i, part in enumerate(FAULTS[kind])))
    validate("stats", pair)
    faulty, mended = pair["traces"]
    gain = pair["steps"]["first_ns"] - pair["steps"]["second_ns"]
    assert faulty["findings"][0]["kind"] == kind and mended["findings"] == []
    assert faulty["findings"][0]["recoverable_ns"] == pytest.approx(gain, rel=0.1)
    assert sum(budget(faulty).values()) == faulty["steps"]["median_ns"]
    assert sum(part["first_ns"] - part["second_ns"] for part in pair["steps"]["budget"]) == gain


@pytest.mark.parametrize(
    "kernel, remark", [("cudnn::nchwToNhwcKernel<float>", "2.00 ms to reorder"), ("xmma_gemm_f32f32_tf32f32", "bf16")]
)
def test_a_step_without_a_fault_says_what_else_is_large(warpgauge, tmp_path, kernel, remark):
    path = run(tmp_path / "t.json", lambda program: (layers(program), program.launch(kernel, 2000)))
    assert remark in warpgauge.json("stats", path)["steps"]["sentence"]


def test_waits_for_a_value_are_told_from_a_slow_host(warpgauge, tmp_path):
    def step(program):
        for _ in range(4):
            program.work(1000)
            layers(program, 1)
            item(program)

    stats = warpgauge.json("stats", run(tmp_path / "t.json", step))
    [finding] = stats["findings"]
    assert (finding["kind"], finding["op"], finding["source"]) == ("synchronisation", "aten::item", "train.py:12")
    assert "4 times" in finding["detail"] and "profiler" in finding["caveat"]
    assert finding["recoverable_ns"] == pytest.approx(4 * MS, rel=0.05)


def test_a_loader_that_the_gpu_does_not_wait_for_is_no_finding(warpgauge, tmp_path):
    stats = warpgauge.json(
        "stats", run(tmp_path / "t.json", lambda program: (layers(program), loader(program)), steps=9)
    )
    assert stats["findings"] == []


def test_a_loader_that_stalls_now_and_then_counts_by_the_mean(warpgauge, tmp_path):
    stalls = iter([0, 0, 0, 1] * 2)

    def step(program):
        for _ in range(4 * next(stalls)):
            loader(program)
        layers(program)
        program.wait()

    stats = warpgauge.json("stats", run(tmp_path / "t.json", step, steps=8))
    assert findings(stats)["input_wait"]["recoverable_ns"] == pytest.approx(5 * MS, rel=0.01)
    assert "on average" in stats["steps"]["sentence"]


def test_one_long_pause_is_told_but_not_spread_over_the_steps(warpgauge, tmp_path):
    pauses = iter([0, 0, 0, 2 * 10**6, 0, 0, 0, 0])

    def step(program):
        program.work(next(pauses))
        program.copy("HtoD (Pageable -> Device)", 5, 4096)
        layers(program)
        program.wait()

    stats = warpgauge.json("stats", run(tmp_path / "t.json", step, steps=8))
    assert stats["findings"] == [] and "(but step 13 takes 2.006 s)" in stats["steps"]["sentence"]


def test_pauses_that_recur_are_named_and_compared(warpgauge, tmp_path):
    saves = iter([0, 0, 0, 1] * 3)

    def step(program):
        layers(program)
        program.wait()
        with program.inside("checkpoint"):
            program.work(60_000 * next(saves))

    healthy = run(tmp_path / "b.json", lambda program: (layers(program), program.wait()))
    pair = warpgauge.json("stats", run(tmp_path / "a.json", step, steps=12), healthy)
    [finding] = pair["traces"][0]["findings"]
    assert (finding["kind"], finding["recoverable_ns"]) == ("host_bound", pytest.approx(15 * MS, rel=0.01))
    assert "3 of 12 steps" in finding["detail"] and finding["detail"].endswith("in checkpoint")
    assert "Fix host_bound first" in pair["traces"][0]["steps"]["sentence"]
    assert "the mean step takes 21.44 ms in the first and 6.440 ms" in pair["steps"]["sentence"]


def test_a_collective_in_every_fourth_step_counts_by_the_mean(warpgauge, tmp_path):
    reduces = iter([0, 0, 0, 1] * 4)
    path = run(tmp_path / "t.json", lambda p: (layers(p), next(reduces) and p.launch(ALL_REDUCE, 60_000)), steps=16)
    stats = warpgauge.json("stats", path)
    assert findings(stats)["exposed_communication"]["recoverable_ns"] == 15 * MS
    assert sum(budget(stats).values()) == stats["steps"]["median_ns"] == 6430 * US


def test_kernels_that_others_hide_win_nothing(warpgauge, tmp_path):
    def step(program):
        program.launch(GEMM, 5000)
        for _ in range(10):
            program.launch(ADD, 400, stream=9)
        program.wait()

    assert warpgauge.json("stats", run(tmp_path / "t.json", step))["findings"] == []


def test_a_name_alone_makes_neither_a_step_nor_a_loader(warpgauge, tmp_path):
    program = Program()
    with program.inside("batch"):
        program.launch("shuffle", 30)
    for _ in range(6):
        with program.inside("get_batch_loss_metrics"):
            slow_launches(program)
    stats = warpgauge.json("stats", program.write(tmp_path / "t.json"))
    assert (stats["steps"]["count"], list(findings(stats))) == (6, ["host_bound"])


def test_a_pause_after_a_wait_counts_whole(warpgauge, tmp_path):
    stats = warpgauge.json("stats", run(tmp_path / "t.json", lambda p: (p.work(10_000), layers(p), item(p))))
    assert list(findings(stats)) == ["host_bound", "synchronisation"]
    assert stats["findings"][0]["recoverable_ns"] == pytest.approx(10 * MS, rel=0.02)


def test_cudnns_padding_is_what_odd_channels_cost_at_least(warpgauge, tmp_path):
    arguments = {"Concrete Inputs": ["", "", "[1, 1]", "[1, 1]", "[1, 1]", "1"]}

    def step(program):
        with program.op("aten::cudnn_convolution", [[512, 100, 56, 56], [100, 100, 3, 3], [], [], [], []], **arguments):
            program.launch("nhwcAddPaddingKernel", 300)
            program.launch("sm90_xmma_fprop_implicit_gemm_bf16", 500)

    [finding] = warpgauge.json("stats", run(tmp_path / "t.json", step))["findings"]
    assert (finding["kind"], finding["recoverable_ns"]) == ("misaligned", pytest.approx(300 * US, abs=1))
    assert "pad 100 to 112" in finding["advice"]


def test_one_step_is_selected(warpgauge, tmp_path):
    times = iter([50_000, 1000, 2000, 1000, 1000])
    path = run(tmp_path / "t.json", lambda program: layers(program, time=next(times)))
    steps = warpgauge.json("stats", path)["steps"]
    assert [step["steady"] for step in steps["each"]] == [False, True, True, True, True]
    assert steps["max_ns"] == 12_830 * US
    for option in [["--step", "12"], ["--range", "ProfilerStep#12"]]:
        stats = warpgauge.json("stats", path, *option)
        assert (stats["steps"]["count"], stats["steps"]["median_ns"]) == (1, 12_830 * US)
        assert stats["total"]["kernel_time_ns"] == 12_830 * US
    assert not {"steps", "ops"} & set(warpgauge.json("stats", path, "--filter", "nvjet"))
    assert "10 to 14" in warpgauge("stats", path, "--step", "1", status=2).stderr


def test_the_terminal_opens_with_the_step_unless_it_is_one_kernel(warpgauge, tmp_path):
    assert warpgauge("stats", run(tmp_path / "a.json")).stdout.startswith("A step takes 6.430 ms")
    few = run(tmp_path / "c.json", lambda program: (program.launch(GEMM, 700), program.launch(ADD, 300)))
    assert warpgauge("stats", few).stdout.startswith("A step takes 1.000 ms")
    loop = run(tmp_path / "b.json", lambda program: program.launch(GEMM, 1000))
    assert warpgauge("stats", loop).stdout.split("\n")[0].count(" takes 100%.") == 1


def test_autograd_launches_under_the_callers_ranges(warpgauge, tmp_path):
    def step(program):
        program.work(1)
        program.launch("forward", 100)
        with program.inside("backward"):
            with program.on_thread(2), program.op("autograd::engine::evaluate_function: MmBackward0"):
                program.launch("gradient", 200)
            with program.on_thread(3):
                program.launch("unrelated", 400, stream=9)
        program.work(1)

    groups = warpgauge.json("stats", run(tmp_path / "t.json", step), "--by", "range")["groups"]
    times = {group["name"]: group["total_ns"] for group in groups}
    assert times == {"ProfilerStep": 500 * US, "ProfilerStep > backward": 1000 * US, "": 2000 * US}


@pytest.mark.parametrize("skew", [0, 10**7])
def test_the_last_rank_to_enter_is_the_straggler(warpgauge, tmp_path, skew):
    """Rank 2 computes 3.2 ms longer, and the transfer of 400 MB takes 2 ms."""
    message = {"Collective name": "allreduce", "In msg nelems": 10**8, "Out msg nelems": 10**8, "Group size": 3}

    def step(program):
        late = program.rank == 2
        layers(program, time=1500 if late else 1000)
        with program.op("record_param_comms", **message, **{"Process Group Name": "0"}):
            program.launch(ALL_REDUCE, 2000 if late else 5200)
        program.events[-1]["args"]["dtype"] = "Float"

    paths = [run(tmp_path / f"{rank}.json", step, rank=rank, start=1000 + rank * skew) for rank in range(3)]
    stats = warpgauge.json("stats", *paths)
    validate("stats", stats)
    assert stats["ranks"]["straggler"] == "rank2:0"
    assert [rank["waiting_ns"] for rank in stats["ranks"]["devices"]] == [16 * MS, 16 * MS, 0]
    [collective] = stats["ranks"]["collectives"]
    assert (collective["bytes"], collective["transfer_ns"]) == (4 * 10**8, 2 * MS)
    assert collective["bus_bytes_per_s"] == pytest.approx(4e8 * 4 / 3 / 2e-3)
    estimates = {kind: finding["recoverable_ns"] for kind, finding in findings(stats).items()}
    assert estimates == pytest.approx({"straggler": 3.2 * MS, "exposed_communication": 2 * MS}, abs=2)
    alone = warpgauge.json("stats", paths[0])
    assert "straggler" not in alone["ranks"] and "all ranks" in alone["findings"][0]["caveat"]


def test_waiting_for_ranks_in_turn_is_not_taken_for_transfer(warpgauge, tmp_path):
    """In each step one of four ranks is 8 ms late, and the transfer takes 1 ms."""

    def trace(rank):
        numbers = iter(range(8))

        def step(program):
            late = next(numbers) % 4 == rank
            program.work(8000 * late)
            layers(program)
            program.launch(ALL_REDUCE, 1000 if late else 9000)
            program.wait()

        return run(tmp_path / f"{rank}.json", step, steps=8, rank=rank)

    stats = warpgauge.json("stats", *map(trace, range(4)))
    assert "straggler" not in stats["ranks"] and "in turn" in stats["findings"][0]["detail"]
    assert findings(stats)["exposed_communication"]["recoverable_ns"] == pytest.approx(MS, rel=0.3)


def test_unnamed_groups_of_their_own_do_not_wait_for_each_other(warpgauge, tmp_path):
    def trace(rank):
        time = 8000 if rank < 2 else 1000

        def step(program):
            program.launch(ALL_REDUCE, time)
            program.launch(GEMM, 10_000 - time)

        return run(tmp_path / f"{rank}.json", step, rank=rank)

    stats = warpgauge.json("stats", *map(trace, range(4)))
    assert "straggler" not in stats["ranks"] and list(findings(stats)) == ["exposed_communication"]


def test_communication_beside_kernels_is_hidden(warpgauge, tmp_path):
    def step(program):
        program.launch(ALL_REDUCE, 6000, stream=20)
        layers(program)
        program.wait()

    stats = warpgauge.json("stats", run(tmp_path / "t.json", step))
    assert budget(stats)["communication"] == 5 * US and stats["findings"] == []


@pytest.mark.parametrize("local, kinds", [(0, []), (400, ["spill"])])
def test_a_long_kernel_with_local_memory_is_suspected(warpgauge, tmp_path, local, kinds):
    path = write_xspace(tmp_path / "trace", [Work("big", MS * (i + 1), MS) for i in range(5)])
    # The same length, so that the message stays whole.
    path.write_bytes(path.read_bytes().replace(b"static_shared:16 dynamic_shared:8", b"local_mem:%-23d" % local))
    assert list(findings(warpgauge.json("stats", path))) == kinds


@pytest.mark.parametrize("later_steps, is_tuning", [(20, True), (0, False)])
def test_tritons_timing_loops_are_autotuning_only_if_work_follows(warpgauge, tmp_path, later_steps, is_tuning):
    flush = ("void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<int>>(int)", 12800)
    launches = [flush, ("triton_poi_0", 8)] * 100 + [("gemm", 8), ("triton_poi_0", 8), ("loss", 8)] * later_steps
    works = [Work(name, 10_000 * (i + 1), 9000, grid=grid) for i, (name, grid) in enumerate(launches)]
    stats = warpgauge.json("stats", write_xspace(tmp_path / "trace", works))
    assert sum(group["count"] for group in stats["autotuning"]) == (200 if is_tuning else 0)
    assert stats["steps"]["count"] == (later_steps or 100)


RECORDED = ["host_bound", "synchronisation", "input_wait", "host_copy", "no_tensor_cores", "misaligned", "unfused"]


@pytest.mark.parametrize("kind", RECORDED)
def test_recorded_faults(warpgauge, corpus, kind):
    expected = json.loads((corpus / "steps/expected.json").read_text())
    names = [kind, f"{kind}-mended"]
    faulty, mended = warpgauge.json("stats", *(corpus / f"steps/{name}.json.gz" for name in names))["traces"]
    before, after = (expected[name]["profiled_step_ns"] for name in names)
    assert [trace["steps"]["median_ns"] for trace in (faulty, mended)] == pytest.approx([before, after], rel=0.05)
    assert faulty["steps"]["matrix_flops"] == pytest.approx(expected[kind]["matrix_flops_per_step"], rel=0.02)
    places, low, high = (2, 0.5, 2) if kind == "synchronisation" else (1, 0.65, 1.35)
    assert kind in list(findings(faulty))[:places]
    assert low <= findings(faulty)[kind]["recoverable_ns"] / (before - after) <= high
    assert findings(mended).get(kind, {"recoverable_ns": 0})["recoverable_ns"] < (before - after) / 4


@pytest.mark.parametrize(
    "name, count, step_ms",
    [("train_eager", 40, 25.95), ("train_nvtx", 40, 29.86), ("train_compile", 40, 15.09), ("gen_eager", 6, 214)],
)
def test_recordings_of_whole_processes(warpgauge, corpus, name, count, step_ms):
    stats = warpgauge.json("stats", corpus / f"steps/llama_{name}.xspace.pb.gz")
    assert abs(stats["steps"]["count"] - count) <= count // 20
    assert stats["steps"]["median_ns"] == pytest.approx(step_ms * MS, rel=0.05)
    assert not [kernel for kernel in stats["kernels"][:10] if "FillFunctor<int>" in kernel["name"]]
    if name == "gen_eager":
        assert "32 tokens" in stats["steps"]["unit"] and stats["findings"][0]["kind"] == "host_bound"


def test_what_other_tools_say_of_real_traces(warpgauge, corpus):
    public = corpus / "traces/public"

    def kernel_ms(path, *options):
        return warpgauge.json("stats", path, *options)["total"]["kernel_time_ns"] / MS

    assert kernel_ms(public / "kineto-2024-a100-nccl.json.gz", "--range", "## backward ##") == pytest.approx(
        122.4, abs=0.05
    )
    in_steps = warpgauge.json("stats", corpus / "steps/llama_train_nvtx.xspace.pb.gz", "--range", "step")
    assert in_steps["total"]["busy_time_ns"] / MS == pytest.approx(608, rel=0.01)
    ops = warpgauge.json("stats", public / "kineto-2023-a100-alexnet.json.gz", "--by", "op")["groups"]
    times = {op["name"]: op["total_ns"] / US for op in ops}
    assert [times[f"aten::{name}"] for name in ["cudnn_convolution", "addmm", "clamp_min_"]] == [5371, 2660, 683]
    ranks = warpgauge.json("stats", *(public / f"kineto-2023-rank{rank}.json.gz" for rank in range(2)))["ranks"]
    assert ranks["straggler"].endswith("1")
    gpt2 = warpgauge.json("stats", corpus / "gpt2/torch_gpt2.trace.json.gz")
    assert "73% of kernel time" in findings(gpt2)["no_tensor_cores"]["detail"]
    assert "profiler" in findings(gpt2)["host_bound"]["caveat"]


def test_steps_after_one_of_no_length_lie_inside_the_trace(warpgauge):
    # The fuzzer made it from a synthetic trace. Its kernels span 49 us.
    steps = warpgauge.json("stats", FIXTURES / "traces/first-step-of-no-length.json")["steps"]
    assert 0 < steps["min_ns"] <= steps["mean_ns"] <= steps["max_ns"] <= 49_000
