"""What differs between two modules, in `cost OLD FILE` and in `compare`. Each change here is planted by hand."""

import gzip
import json
import random
import re
import shutil
import sqlite3

import pytest
from fake_gpus import card
from json_schemas import validate
from locations import ROOT

RECORDED = ROOT / "examples/recordings/encoder"

DOT = "lhs_contracting_dims={1}, rhs_contracting_dims={0}"
SHAPE = "f32[64,64]"


def fusion(name, operands, steps, config="", kind="kLoop"):
    """A computation and the instruction that calls it. Each step takes the one before, and `p1` if it names it."""
    lines = [f"p{i} = {SHAPE} parameter({i})" for i in range(len(operands))]
    for i, step in enumerate(steps):
        lines.append(
            f"{'ROOT ' * (i == len(steps) - 1)}s{i} = {SHAPE} " + step.replace("_", f"s{i - 1}" if i else "p0", 1)
        )
    call = f"{name} = {SHAPE} fusion({', '.join(operands)}), kind={kind}, calls={name}_body"
    return f"{name}_body {{\n" + "\n".join(lines) + "\n}\n", call + (f", backend_config={config}" if config else "")


def module(*parts):
    """Of fusions and plain lines. The last is the result."""
    bodies = "".join(part[0] for part in parts if isinstance(part, tuple))
    lines = [part[1] if isinstance(part, tuple) else part for part in parts]
    lines = [f"x = {SHAPE} parameter(0)", f"w = {SHAPE} parameter(1)", *lines[:-1], "ROOT " + lines[-1]]
    return f"HloModule m, is_scheduled=true\n{bodies}ENTRY e {{\n" + "\n".join(lines) + "\n}\n"


def triton(warps, **more):
    tiles = {"num_warps": str(warps), "output_tiles": [{"sizes": ["32", "32"]}], **more}
    return json.dumps(
        {"fusion_backend_config": {"kind": "__triton_nested_gemm_fusion", "block_level_fusion_config": tiles}}
    )


def cublas(operand, algorithm, scratch=1024, precision="DEFAULT"):
    numbers = {"lhs_contracting_dimensions": ["1"], "rhs_contracting_dimensions": ["0"]}
    gemm = {"selected_algorithm": str(algorithm), "dot_dimension_numbers": numbers, "alpha_real": 1}
    config = json.dumps({"gemm_backend_config": {**gemm, "precision_config": {"operand_precision": [precision] * 2}}})
    call = f'custom-call({operand}, w), custom_call_target="__cublas$lt$matmul", backend_config={config}'
    return f"call = ({SHAPE}, s8[{scratch}]) {call}", f"y = {SHAPE} get-tuple-element(call), index=0"


@pytest.fixture
def diff(warpgauge):
    def between(old, new):
        (warpgauge.folder / "old.hlo").write_text(old)
        (warpgauge.folder / "new.hlo").write_text(new)
        return validate("diff", warpgauge.json("cost", "old.hlo", "new.hlo"))["diff"]

    return between


def summary(change):
    return change["kind"], sorted(change["old"]["instructions"]), sorted(change["new"]["instructions"])


def differences(change):
    return {each["what"]: (each["before"], each["after"]) for each in change["differences"]}


def test_a_fusion_splits_and_merges(diff):
    whole = module(fusion("f1", ["x"], ["tanh(_)", "negate(_)", "exponential(_)"]))
    halves = module(fusion("f7", ["x"], ["tanh(_)"]), fusion("f1", ["f7"], ["negate(_)", "exponential(_)"]))
    [split] = diff(whole, halves)["changes"]
    assert summary(split) == ("split", ["f1"], ["f1", "f7"]) and split["causes"] == ["compiler", "program"]
    # The array between the halves is written and read.
    assert split["new"]["bytes_accessed"] - split["old"]["bytes_accessed"] == 2 * 64 * 64 * 4
    # Of each element: the negation, and apart from it the tanh and the exponential.
    for side in split["old"], split["new"]:
        assert (side["flops"], side["transcendentals"]) == (64 * 64, 2 * 64 * 64)
    assert [summary(change) for change in diff(halves, whole)["changes"]] == [("merged", ["f1", "f7"], ["f1"])]


def test_what_came_is_ranked_by_cost_and_what_is_unpriced_is_not_zero(warpgauge, diff):
    first = fusion("f1", ["x"], ["tanh(_)"])
    more = [
        f"n = {SHAPE} negate(f1)",
        f"d = {SHAPE} dot(n, w), {DOT}",
        f'c = {SHAPE} custom-call(d), custom_call_target="mine"',
    ]
    changes = diff(module(first), module(first, *more))["changes"]
    assert summary(changes[0]) == ("came", [], ["d"]) and changes[0]["new"]["flops"] == 2 * 64**3
    assert [change["new"]["instructions"] for change in changes if "flops" not in change["new"]] == [["c"]]
    text = warpgauge("cost", "old.hlo", "new.hlo").stdout
    assert "It ranks first by flops and bytes" in text and re.search(r"^came +mine .* unpriced", text, re.M)
    assert summary(diff(module(first, *more), module(first))["changes"][0]) == ("went", ["d"], [])


def test_another_tile_algorithm_or_backend_is_autotuning(diff):
    def fused(warps, **more):
        return module(fusion("g", ["x", "w"], ["negate(_)", f"dot(_, p1), {DOT}"], triton(warps, **more), "kCustom"))

    def library(*arguments, **more):
        return module(fusion("n", ["x"], ["negate(_)"]), *cublas("n", *arguments, **more))

    for old, new, expected in [
        (fused(4), fused(8), {"num_warps": ("4", "8")}),
        (library(1), library(5, scratch=0), {"selected_algorithm": ("1", "5")}),
        (fused(4), library(1), {"backend": ("Triton", "cuBLASLt"), "instructions": ("1", "2")}),
    ]:
        result = diff(old, new)
        [change] = result["changes"]
        assert (change["kind"], change["causes"], differences(change)) == ("algorithm", ["autotuning"], expected)
        assert result["structural_change_count"] == 0
    # A newer XLA prints more fields.
    assert diff(fused(4), fused(4, group_size=0, is_tma_allowed=False))["changes"] == []
    # The autotuner does not transpose an operand.
    [change] = diff(
        library(1), library(5).replace('rhs_contracting_dimensions": ["0"]', 'rhs_contracting_dimensions": ["1"]')
    )["changes"]
    assert "autotuning" not in change["causes"]
    # The autotuner keeps the precision.
    [change] = diff(fused(4), library(1, precision="HIGHEST"))["changes"]
    assert "autotuning" not in change["causes"] and differences(change)["math"] == ("f32", "f32 highest")


def test_a_trip_count_a_layout_and_an_operation(diff):
    loop = (ROOT / "examples/loop.hlo").read_text()
    first = diff(loop, loop.replace("constant(16)", "constant(48)"))["changes"][0]
    assert summary(first) == ("changed", ["product"], ["product"]) and first["causes"] == ["program"]
    assert differences(first) == {"executions": ("16", "48")}
    # A loop of unknown trips beside it hides nothing.
    flag = "f {\nx = pred[] parameter(0)\nROOT n = pred[] not(x)\n}\n"
    more = loop.replace("ENTRY main {", flag + flag.replace("f {", "g {") + "ENTRY main {\nb = pred[] parameter(2)")
    more = more.replace("  ROOT last", "open = pred[] while(b), condition=f, body=g\nROOT last")
    assert differences(diff(loop, more.replace("constant(16)", "constant(48)"))["changes"][0]) == {
        "executions": ("16", "48")
    }
    [change] = diff(loop, loop.replace("tanh(product)", "exponential(product)"))["changes"]
    assert differences(change) == {"operations": ("tanh", "exponential")}
    [change] = diff(module(f"c = {SHAPE}{{1,0}} copy(x)"), module(f"c = {SHAPE}{{0,1}} copy(x)"))["changes"]
    assert differences(change) == {"layout": (SHAPE + "{1,0}", SHAPE + "{0,1}")}


OPEN_LOOP = """HloModule m
more {
  p = (s32[], s32[]) parameter(0)
  i = s32[] get-tuple-element(p), index=0
  n = s32[] get-tuple-element(p), index=1
  ROOT l = pred[] compare(i, n), direction=LT
}
step {
  p = (s32[], s32[]) parameter(0)
  i = s32[] get-tuple-element(p), index=0
  n = s32[] get-tuple-element(p), index=1
  ROOT t = (s32[], s32[]) tuple(s32[] add(i, s32[] constant(1)), n)
}
ENTRY e {
  n = s32[] multiply(s32[] parameter(0), s32[] constant(TRIPS))
  ROOT w = (s32[], s32[]) while((s32[], s32[]) tuple(s32[] constant(0), n)), condition=more, body=step
}"""


def test_no_change_beside_a_loop_of_unknown_trips_is_no_all_clear(diff):
    result = diff(OPEN_LOOP.replace("TRIPS", "2"), OPEN_LOOP.replace("TRIPS", "50"))
    assert result["changes"] == [] and "more trips would not show" in result["notes"][0]


def test_settings_that_are_not_the_autotuners(diff):
    def mine(config):
        return module(f'c = {SHAPE} custom-call(x), custom_call_target="mine", backend_config={json.dumps(config)}')

    for old, new, what in [
        (mine({"a": {"n": 1}, "b": {"n": 0}}), mine({"a": {"n": 0}, "b": {"n": 1}}), "a.n"),
        (mine({"a": {"algorithm": "qr"}}), mine({"a": {"algorithm": "jacobi"}}), "a.algorithm"),
        (mine(0).replace("=0", "={a = [1, 2], b = false}"), mine(0).replace("=0", "={a = [1, 2], b = true}"), "b"),
        (module(fusion("f", ["x"], ["tanh(_)"])), module(fusion("f", ["x"], ["tanh(_)"], kind="kInput")), "kind"),
    ]:
        result = diff(old, new)
        assert result["structural_change_count"] == 1 and what in differences(result["changes"][0])
    a, b, both = f"a = {SHAPE} tanh(x)", f"b = {SHAPE} negate(w)", f"c = {SHAPE} add(a, b)"
    assert diff(module(a, b, both), module(b, a, both))["notes"] == ["the instructions are scheduled in another order"]


def test_an_instruction_without_its_kernels_has_no_time_rather_than_none(warpgauge, tmp_path):
    shutil.copy(RECORDED / "barrier.hlo.gz", tmp_path)
    results = json.loads(gzip.decompress((RECORDED / "barrier.json.gz").read_bytes()))
    roofline = results["benchmarks"][0]["roofline"]
    roofline["rows"] = [row for row in roofline["rows"] if row["name"] not in ["fusion.81", "input_reduce_fusion"]]
    (tmp_path / "new.json").write_text(json.dumps(results))
    result = warpgauge.json("compare", RECORDED / "encoder.json.gz", "new.json", status=1)["benchmarks"][0]["module"]
    assert result["changes"][0]["kind"] == "split" and "time_ns" not in result["changes"][0]["new"]
    assert (
        "unchanged" not in [change["kind"] for change in result["changes"]] and "no instruction" in result["notes"][0]
    )


def test_the_edited_layer_is_told_from_its_twins(diff):
    def layers(edited, offset):
        parts = [fusion(f"f{offset}", ["x"], ["abs(_)"])]
        for i in range(1, 12):
            steps = ["multiply(_, p1)", *["sine(_)"] * (i in edited), "tanh(_)"]
            parts.append(fusion(f"f{i + offset}", [f"f{i + offset - 1}", "w"], steps))
        return module(*parts)

    [change] = diff(layers([], 0), layers([7], 3))["changes"]
    assert summary(change) == ("changed", ["f7"], ["f10"]) and differences(change) == {"operations": ("none", "sine")}
    [change] = diff(layers([], 0), layers([2, 9], 3))["changes"]
    assert summary(change) == ("changed", ["f2", "f9"], ["f12", "f5"]) and change["count"] == 2


def renamed(text, seed):
    """With other numbers in every name, and every source line moved."""
    names = sorted(set(re.findall(r"%[\w.-]+", text)))
    others = dict(zip(names, (f"%n.{i}" for i in random.Random(seed).sample(range(len(names)), len(names)))))
    text = re.sub(r" line=(\d+)", lambda line: f" line={int(line[1]) + 3}", text)
    return re.sub(r"%[\w.-]+", lambda name: others[name[0]], text), others


def test_edits_are_found_in_the_optimised_gpt2_under_other_names(diff, corpus):
    text = gzip.decompress((corpus / "gpt2/gpt2_train.optimized.hlo.gz").read_bytes()).decode()
    assert diff(text, renamed(text, 0)[0])["changes"] == []
    roots = list(re.finditer(r"^(%[\w.-]+) \(.*\n(?:  .*\n)*?  ROOT \S+ = f32\[\d\S* (add)\(", text, re.M))
    for seed, root in enumerate(random.Random(1).sample(roots, 3)):
        [caller] = re.findall(rf"^  (%[\w.-]+) = .*calls={re.escape(root[1])},", text, re.M)
        new, names = renamed(text[: root.start(2)] + "minimum" + text[root.end(2) :], seed)
        assert [summary(each) for each in diff(text, new)["changes"]] == [
            ("changed", [caller[1:]], [names[caller][1:]])
        ]


def test_text_and_proto_are_the_same_module(warpgauge, corpus):
    result = warpgauge.json("cost", corpus / "gpt2/gpt2_train.hlo.gz", corpus / "gpt2/gpt2_train.hlo.pb.gz")
    assert result["diff"]["changes"] == [] and result["diff"]["new"]["instruction_count"] > 4000


def test_recorded_on_an_h200(warpgauge):
    """Three runs of the encoder of bench/gpu/planted_modules.py, each with its own autotuning."""

    def compared(name, *options):
        return warpgauge(
            "compare", RECORDED / "encoder.json.gz", RECORDED / f"{name}.json.gz", *options, status=None
        ).stdout

    [row] = validate("compare", json.loads(compared("barrier", "--json")))["benchmarks"]
    first, *others = row["module"]["changes"]
    # A barrier cuts the softmax of each of the three layers in two.
    assert (first["kind"], first["count"], first["causes"]) == ("split", 3, ["program"]) and "/softmax/" in first[
        "op_name"
    ]
    assert first["new"]["time_ns"] - first["old"]["time_ns"] == pytest.approx(row["new_ns"] - row["old_ns"], rel=0.05)
    assert others and all(change["causes"] == ["autotuning"] for change in others)
    shown = compared("barrier", "--top=2")
    assert shown.startswith("1 slower. step slowed: 1.228 ms -> 1.500 ms, +22.2%.\n")
    assert "\n  and 2 more; --top 0 lists them\n" in shown and re.search(r"What +Work .* New +Change ", shown)
    assert "--top" not in compared("barrier", "--top=2", "--markdown", "-")
    for text in compared("barrier"), compared("barrier", "--markdown", "-"):
        assert (
            "in 3 places, was split" in text
            and "+275 us; the whole module moved by +265 us" in text
            and "fusion.81 + fusion." in text
            and not re.search(r"Kernel[ |]+Old", text)
        )

    # A flag turned autotuning off, so the other tiles and backends are no chance of the autotuner's.
    [row] = json.loads(compared("untuned", "--json"))["benchmarks"]
    assert {(each["kind"], *each["causes"]) for each in row["module"]["changes"][:6]} == {("algorithm", "compiler")}


UNFUSED = "--xla_disable_hlo_passes=fusion"


@pytest.fixture
def nights(warpgauge, fake_machine):
    """On the fake GPU the nth kernel takes n times 10 us: 10 us fused, and 60 us in three kernels."""
    warpgauge.env.update(card(ripple=0))
    run = ["run", ROOT / "examples/sgd_update.hlo", "--iterations=12", "--warmup-iterations=2"]
    warpgauge(*run, "--out", "good")
    warpgauge(*run, "--out", "bad", UNFUSED)
    return run


def check_unfused(comparison):
    [change] = comparison["benchmarks"][0]["module"]["changes"]
    assert (change["kind"], change["causes"], len(change["new"]["instructions"])) == ("split", ["compiler"], 3)
    assert change["new"]["time_ns"] - change["old"]["time_ns"] == pytest.approx(50e3, rel=0.05)


def test_every_way_to_compare_has_the_diff(warpgauge, nights, tmp_path):
    check_unfused(warpgauge.json("compare", "good", "bad/results.json", status=1))
    warpgauge("history", "add", "good")
    shutil.rmtree(tmp_path / "good")
    check_unfused(warpgauge.json("compare", "bad", "--record", status=1))
    against = warpgauge.json(*nights, "--against=" + UNFUSED, "--processes=1")
    assert against["benchmarks"][0]["module"]["changes"][0]["kind"] == "merged"

    for day in range(1, 6):
        results = json.loads((tmp_path / "bad/results.json").read_text())
        (tmp_path / "bad/results.json").write_text(json.dumps({**results, "started_at": f"2099-01-0{day}T00:00:00Z"}))
        check_unfused(warpgauge.json("compare", "bad", "--record", status=1))
    assert sqlite3.connect(tmp_path / "warpgauge-history.db").execute("SELECT count(*) FROM modules").fetchone() == (2,)


def test_a_module_that_is_not_the_timed_one_is_not_used(warpgauge, nights, tmp_path):
    def reason():
        [row] = warpgauge.json("compare", "good", "bad", status=1)["benchmarks"]
        assert "module" not in row and row["kernels"]
        return next(flag["detail"] for flag in row["flags"] if flag["kind"] == "no_module")

    kept = tmp_path / "good/sgd_update/optimized.hlo"
    original = kept.rename(tmp_path / "elsewhere.hlo")
    assert "old optimised module is not kept" in reason()
    kept.symlink_to(original)
    assert "old optimised module is not kept" in reason()
    kept.unlink()
    shutil.copy(tmp_path / "bad/sgd_update/optimized.hlo", kept)
    assert "is not the module that was timed" in reason()
    kept.write_text(original.read_text()[:-40])
    assert "optimized.hlo:" in reason()
