"""`xla` against jaxlib, `xla-gpu` against figures that XLA's tests assert, and `executed` by arithmetic."""

import json

import pytest
import xla_oracle
from json_schemas import validate
from locations import FIXTURES

EVERY_OPCODE = FIXTURES / "hlo/every_opcode.hlo"
COUNTERS = ("flops", "transcendentals", "bytes_accessed")
SUM = "sum {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n c = f32[] add(a, b)\n}\n"


def cost(warpgauge, body, *options, before=SUM, header="HloModule m"):
    return warpgauge.json("cost", "-", *options, input=f"{header}\n{before}\nENTRY e {{\n{body}\n}}")


def parameters(*shapes):
    return "".join(f"p{i} = {shape} parameter({i})\n" for i, shape in enumerate(shapes))


def counters(result):
    return {key: result[key] for key in COUNTERS}


def test_xla_model_on_every_opcode(warpgauge):
    expected = xla_oracle.cost_of(EVERY_OPCODE.read_text())
    assert counters(warpgauge.json("cost", EVERY_OPCODE, "--model", "xla")) == expected


def test_xla_model_on_the_corpus(warpgauge, corpus):
    public = json.loads((corpus / "hlo/public/expected.json").read_text())["files"]
    gpt2 = json.loads((corpus / "gpt2/expected.json").read_text())
    files = {corpus / "hlo/public" / name: figures for name, figures in public.items()}
    files |= {corpus / "gpt2" / name: figures for name, figures in gpt2.items() if ".hlo" in name}
    files[corpus / "gpt2/gpt2_train.hlo.pb.gz"] = gpt2["gpt2_train.hlo.gz"]
    for path, figures in files.items():
        result = warpgauge.json("cost", path, "--model", "xla")
        for ours, expected in zip(result.get("modules", [result]), figures.get("modules", [figures]), strict=True):
            for key in expected.keys() & {*COUNTERS, "instructions", "computations"}:
                assert ours[key] == pytest.approx(expected[key], rel=1e-4), (path, key)


def test_executed_gpt2_is_the_same_work_before_and_after_optimisation(warpgauge, corpus):
    result = warpgauge.json("cost", corpus / "gpt2/gpt2_train.optimized.hlo.gz")
    assert result["flops"] == pytest.approx(777.1e9, rel=0.01)
    assert result["unpriced"] == []


GEMM = '"gemm_backend_config":{"dot_dimension_numbers":{"lhs_contracting_dimensions":["1"]}}'
FOUR_RANKS = "replica_groups={{0,1,2,3}}"
GPU_CASES = {
    "cudnn": (
        parameters("s8[128,12,24,24,4]", "s8[16,12,5,5,4]", "f32[16]")
        + "c = (s8[128,4,24,24,4], u8[0]) custom-call(p0, p1, p2), window={size=5x5 pad=2_2x2_2}, "
        'dim_labels=bf01?_oi01?->bf01?, custom_call_target="__cudnn$convBiasActivationForward"',
        (159694848, 128 * 12 * 24 * 24 * 4 + 16 * 12 * 5 * 5 * 4 + 4 * 16 + 128 * 4 * 24 * 24 * 4),
    ),
    "cublas": (
        parameters("f32[100,100]", "f32[100,100]") + "c = (f32[100,100], s8[80000]) custom-call(p0, p1), "
        f'custom_call_target="__cublas$lt$matmul", backend_config={{{GEMM}}}',
        (2 * 100**3, 3 * 4 * 100 * 100),
    ),
    "reduce": (
        parameters("f32[32,40]", "f32[]") + "r = f32[32] reduce(p0, p1), dimensions={1}, to_apply=sum",
        (32 * 39 * 3, 4 * 32 * 40 + 4 * 32 + 4 * 32),
    ),
    "all-gather": (
        parameters("f32[1024]") + f"g = f32[4096] all-gather(p0), dimensions={{0}}, {FOUR_RANKS}",
        (0, 45056),
    ),
    "reduce-scatter": (
        parameters("f32[4096]") + f"r = f32[1024] reduce-scatter(p0), dimensions={{0}}, {FOUR_RANKS}, to_apply=sum",
        (3 * 1024, 45056),
    ),
    "all-reduce-start": (
        parameters("f32[4096]") + "r = f32[4096] all-reduce-start(p0), to_apply=sum",
        (3 * 4096, 4 * 4096),
    ),
    "cycles": (
        parameters("f32[10]") + "t = tanh(p0)\n dead = sine(p0)\n ROOT m = multiply(t, t)",
        (1900 + 30, 80 + 120),
    ),
    "slices in a fusion": (
        parameters("s8[100]") + "f = s8[1] fusion(p0), kind=kLoop, calls={\n a = s8[100] parameter(0)\n n = negate(a)\n"
        "x = s8[1] slice(n), slice={[0:1]}\n y = s8[1] slice(n), slice={[3:4]}\n z = add(x, y)\n}",
        (9, 3),
    ),
    "declared": (
        'c = f32[] custom-call(), custom_call_target="triton", '
        'backend_config={cost_estimate_json="{\\22flops\\22: 123456}"}',
        (123456, -1),
    ),
}


@pytest.mark.parametrize("case", GPU_CASES)
def test_xla_gpu_model(warpgauge, case):
    body, expected = GPU_CASES[case]
    result = cost(warpgauge, body, "--model", "xla-gpu")
    assert (result["flops"], result["bytes_accessed"]) == pytest.approx(expected, rel=1e-6)


ATTENTION = (
    '{"cudnn_fmha_backend_config":{"intermediate_tensor_shape":{"dimensions":["2","4","128","128"]},"mask_type":"%s"}}'
)
QKV = parameters(*["bf16[2,4,128,64]"] * 3) + "a = (bf16[2,4,128,64], u8[16]) custom-call(p0, p1, p2), "
BACKWARD = 'window={size=3 stride=2}, dim_labels=b0f_0io->b0f, custom_call_target="__cudnn$convBackward%s"'
# The forward convolution takes [5,9,3] to [5,4,7] through a [3,3,7] kernel.
CONVOLUTION_FLOPS = 2 * 5 * 4 * 3 * 3 * 7
EXECUTED_FLOPS = {
    "cublas": (
        parameters("f16[30,20]", "f16[20,10]")
        + 'c = (f16[30,10], s8[999]) custom-call(p0, p1), custom_call_target="__cublas$gemm", '
        + f"backend_config={{{GEMM}}}",
        2 * 30 * 20 * 10,
    ),
    "backward input": (
        parameters("f32[5,4,7]", "f32[3,3,7]") + "c = (f32[5,9,3], u8[0]) custom-call(p0, p1), " + BACKWARD % "Input",
        CONVOLUTION_FLOPS,
    ),
    "backward filter": (
        parameters("f32[5,9,3]", "f32[5,4,7]") + "c = (f32[3,3,7], u8[0]) custom-call(p0, p1), " + BACKWARD % "Filter",
        CONVOLUTION_FLOPS,
    ),
    "attention": (
        QKV + 'custom_call_target="__cudnn$fmhaSoftmax", backend_config=' + ATTENTION % "NO_MASK",
        4 * 2 * 4 * 128 * 128 * 64,
    ),
    "causal attention": (
        QKV + 'custom_call_target="__cudnn$fmhaSoftmax", backend_config=' + ATTENTION % "CAUSAL",
        4 * 2 * 4 * (128 * 129 // 2) * 64,
    ),
    "attention backward": (
        QKV + 'custom_call_target="__cudnn$fmhaSoftmaxBackward", backend_config=' + ATTENTION % "NO_MASK",
        10 * 2 * 4 * 128 * 128 * 64,
    ),
    "ragged dot": (
        parameters("f32[11,5]", "f32[3,5,7]", "s32[3]")
        + "r = f32[11,7] ragged-dot(p0, p1, p2), lhs_contracting_dims={1}, "
        "rhs_contracting_dims={1}, lhs_ragged_dims={0}, rhs_group_dims={0}",
        2 * 11 * 5 * 7,
    ),
    "running sum": (
        parameters("f32[100]", "f32[]") + "r = reduce-window(p0, p1), window={size=100 pad=99_0}, to_apply=sum",
        100,
    ),
    "dead code": (parameters("f32[10]") + "dead = add(p0, p0)\n ROOT r = negate(p0)", 10),
}


@pytest.mark.parametrize("case", EXECUTED_FLOPS)
def test_executed_flops(warpgauge, case):
    body, expected = EXECUTED_FLOPS[case]
    result = cost(warpgauge, body)
    assert (result["flops"], result["unpriced"]) == (expected, [])


@pytest.mark.parametrize(
    ("collective", "sent"),
    [
        (f"f32[1000] all-reduce(p0), {FOUR_RANKS}, to_apply=sum", 2 * 3000),
        ("f32[1000] all-reduce(p0), replica_groups={}, to_apply=sum", 2 * 3500),
        (f"f32[4000] all-gather(p0), dimensions={{0}}, {FOUR_RANKS}", 3 * 4000),
        ("f32[250] reduce-scatter(p0), dimensions={0}, replica_groups=[2,4]<=[8], to_apply=sum", 3000),
        (f"f32[1000] all-to-all(p0), dimensions={{0}}, {FOUR_RANKS}", 3000),
        ("f32[1000] collective-permute(p0), source_target_pairs={{0,1},{1,0}}", 4000),
    ],
)
def test_bytes_on_the_wire(warpgauge, collective, sent):
    result = cost(warpgauge, parameters("f32[1000]") + f"c = {collective}", header="HloModule m, replica_count=8")
    assert result["wire_bytes"] == sent


def test_a_fusion_reads_what_it_needs_once(warpgauge):
    fusion = """f = f32[1000,8] fusion(p0, p1, p2), kind=kLoop, calls={
      big = f32[1000,8] parameter(0)
      table = f32[500,8] parameter(1)
      at = s32[] parameter(2)
      row = f32[1,8] dynamic-slice(negate(table), at, at), dynamic_slice_sizes={1,8}
      ROOT updated = f32[1000,8] dynamic-update-slice(big, add(row, row), at, at)
    }"""
    assert cost(warpgauge, parameters("f32[1000,8]", "f32[500,8]", "s32[]") + fusion)["bytes_accessed"] == 32 + 4 + 32


def test_loops_that_jax_writes_are_multiplied(warpgauge):
    import jax

    def nested(x):
        inner = lambda carry, _: (jax.lax.fori_loop(2, 7, lambda _, y: y @ y, carry), None)  # noqa: E731
        return jax.lax.scan(inner, x, length=3)[0]

    lowered = jax.jit(nested).lower(jax.ShapeDtypeStruct((64, 64), "float32"))
    for text in lowered.as_text(dialect="hlo"), lowered.compile().as_text():
        result = warpgauge.json("cost", "-", input=text)
        assert result["flops"] == pytest.approx(3 * 5 * 2 * 64**3, rel=1e-4)
        assert sorted(loop["trips"] for loop in result["loops"]) == [3, 5]


def test_what_is_unpriced_is_listed(warpgauge):
    before = "more {\n x = f32[] parameter(0)\n c = compare(x, f32[] constant(9)), direction=LT\n}\n"
    before += "grow {\n x = f32[] parameter(0)\n y = add(x, x)\n}"
    body = (
        parameters("f32[]")
        + 'w = while(p0), condition=more, body=grow\n c = f32[] custom-call(w), custom_call_target="mine"'
    )
    result = cost(warpgauge, body, before=before)
    assert [(entry["name"], entry["op"]) for entry in result["unpriced"]] == [("w", "while"), ("c", "custom-call:mine")]
    shown = warpgauge("cost", "-", input=f"{before}\ne {{\n{body}\n}}").stdout
    assert "Unpriced" in shown and "custom-call:mine" in shown


@pytest.mark.parametrize("model", ["executed", "xla", "xla-gpu"])
@pytest.mark.parametrize("by", ["op", "instruction", "source"])
def test_a_breakdown_adds_up(warpgauge, model, by):
    result = warpgauge.json("cost", EVERY_OPCODE, "--model", model, "--by", by)
    validate("cost", result)
    for key in COUNTERS:
        assert sum(row[key] for row in result["breakdown"]) == pytest.approx(result[key])


def test_source_lines_come_from_the_stack_frames(warpgauge):
    rows = warpgauge.json("cost", EVERY_OPCODE, "--by", "source")["breakdown"]
    assert {row["name"]: row["flops"] for row in rows}["model/layers.py:12"] == 2 * 4 * 6 * 6
    assert "model/layers.py:12" in warpgauge("cost", EVERY_OPCODE, "--by", "source").stdout


@pytest.mark.parametrize(("queries", "keys"), [(128, 1024), (24, 24), (40, 9)])
def test_attention_counts_the_scores_that_its_mask_keeps(warpgauge, queries, keys):
    for mask, left, right in [(0, -1, -1), (1, 3, 2), (2, -1, 0), (3, 5, 0), (4, -1, -1), (5, 0, 0), (5, 30, 0)]:
        own = keys - queries if mask >= 4 else 0
        after = 0 if mask >= 2 else right
        scores = sum(
            (left < 0 or key >= query + own - left) and (after < 0 or key <= query + own + after)
            for query in range(queries)
            for key in range(keys)
        )
        config = {"attn_heads": 4, "input_batch": 1, "q_max_seqlen": queries, "kv_max_seqlen": keys, "head_dim": 64}
        config |= {"mask_type": mask, "window_size_left": left, "window_size_right": right}
        attributes = ", ".join(f"{name} = {value} : i64" for name, value in config.items())
        call = f'custom_call_target="te_fused_attn_forward_ffi", backend_config={{{attributes}}}'
        result = cost(warpgauge, parameters("bf16[8]") + f"a = (bf16[8], u8[1]) custom-call(p0), {call}")
        assert (result["transcendentals"], result["flops"]) == (4 * scores, 4 * scores * 2 * 2 * 64), mask


@pytest.mark.parametrize(
    "text",
    [
        "BufferAssignment:\nallocation 0: shape |f32[2]| at ShapeIndex {}:\n from instruction: %a = f32[2] add(",
        "Memory Space: default (color=0)\nTotal bytes: 1024 (1.0KiB)\n",
        "; ModuleID = 'm'\ndefine void @fusion(ptr %0) {\n  %2 = alloca [4 x float]\n}\n",
        ".version 8.4\n.visible .entry fusion()\n{\nret;\n}\n",
        'xla_dump_to: "dump"\n',
    ],
)
def test_a_dumps_other_files_are_not_mistaken_modules(warpgauge, text):
    message = warpgauge("cost", "-", input=text, status=2).stderr
    assert "after_optimizations.txt" in message and "Correct the text" not in message


def test_a_line_of_nameless_stablehlo_is_no_source(warpgauge):
    module = 'e { p = f32[8] parameter(0)  ROOT n = f32[8] negate(p), metadata={source_file="-" source_line=31} }'
    assert "-:31" not in warpgauge("cost", "-", "--by=source", input=module).stdout
    assert "f.py:31" in warpgauge("cost", "-", "--by=source", input=module.replace('"-"', '"f.py"')).stdout
