"""One instruction as a module of its own."""

import gzip
import re

import numpy
import pytest
from fake_gpus import card
from json_schemas import validate
from locations import ROOT

RECORDED = ROOT / "examples/recordings/encoder"

IN_PLACE = """HloModule m, is_scheduled=true
body {
  whole = f32[8,8]{0,1} parameter(0)
  part = f32[2,8]{0,1} parameter(1)
  same = f32[8,2]{1,0} parameter(2)
  at = s32[] parameter(3)
  turned = f32[2,8]{0,1} bitcast(same)
  sum = f32[2,8]{0,1} add(part, turned)
  ROOT update = f32[8,8]{0,1} dynamic-update-slice(whole, sum, at, at)
}
ENTRY e {
  x = f32[8,8]{0,1} parameter(0)
  y = f32[2,8]{0,1} parameter(1)
  spare = f32[8,8]{0,1} copy(x)
  view = f32[8,2]{1,0} bitcast(y)
  zero = s32[] constant(0)
  ROOT fusion.7 = f32[8,8]{0,1} fusion(spare, y, view, zero), kind=kLoop, calls=body, control-predecessors={spare}
}"""


def test_it_keeps_layouts_constants_and_buffers_and_computes_the_same(warpgauge, tmp_path):
    (tmp_path / "m.hlo").write_text(IN_PLACE)
    text = warpgauge("extract", "m.hlo", "fusion.7").stdout
    assert "input_output_alias={{}: (0, {}, may-alias)}" in text and "s32[] constant(0)" in text
    assert "entry_computation_layout={(f32[8,8]{0,1}, f32[2,8]{0,1})->f32[8,8]{0,1}}" in text
    assert all(warpgauge("extract", "m.hlo", name).stdout == text for name in ["fusion_7", "%fusion.7", "sum"])
    warpgauge("run", "-", "--device=cpu", "--iterations=1", "--save-arrays", "--out=out", input=text)
    whole, part, result = (
        numpy.load(tmp_path / f"out/stdin/{name}.npy") for name in ["input_0", "input_1", "output_0"]
    )
    numpy.testing.assert_array_equal(result, numpy.vstack([2 * part, whole[2:]]))


def test_a_donated_parameter_stays_donated(warpgauge):
    warpgauge("run", ROOT / "examples/sgd_update.hlo", "--device=cpu", "--iterations=1", "--out=out")
    result = warpgauge("extract", "out")
    assert "input_output_alias={{}: (0, " in result.stdout and "flops and bytes" in result.stderr


def test_a_gpus_instructions_keep_their_configuration_and_cost(warpgauge, tmp_path):
    source = RECORDED / "encoder.hlo.gz"
    text = gzip.decompress(source.read_bytes()).decode()
    prices = {row["name"]: row for row in warpgauge.json("cost", source, "--by=instruction")["breakdown"]}
    made = validate("extract", warpgauge.json("extract", RECORDED / "encoder.json.gz", "--top=0", "--out=out"))
    times = [each["in_module_ns"] for each in made["reproducers"]]
    assert times == sorted(times, reverse=True) and {"fusion:kCustom", "custom-call:__cublas$lt$matmul"} < {
        each["op"] for each in made["reproducers"]
    }
    for each in made["reproducers"]:
        [line] = re.findall(rf"^ *(?:ROOT )?%{re.escape(each['instruction'])} = .*", text, re.M)
        assert (
            line.partition("backend_config=")[2].partition(", control-pred")[0] in (tmp_path / each["file"]).read_text()
        )
        assert warpgauge.json("cost", each["file"])["flops"] == prices[each["instruction"]]["flops"]


def test_its_time_is_set_beside_that_in_the_module(warpgauge, fake_machine, tmp_path):
    """On the fake GPU the nth kernel takes n times 10 us, so only the first takes as long alone."""
    warpgauge.env.update(card(ripple=0))
    lines = [
        "a = f32[64,64] parameter(0)",
        "first = f32[64,64] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
    ]
    (tmp_path / "m.hlo").write_text(
        "HloModule m\nENTRY e {\n" + "\n".join(lines) + "\nROOT t = f32[64,64] tanh(first)\n}"
    )
    warpgauge("run", "m.hlo", "--iterations=12", "--out=out")
    second, first = validate("extract", warpgauge.json("extract", "out", "--top=2", "--time"))["reproducers"]
    assert first["matches"] and not first["reasons"] and first["alone_ns"] == pytest.approx(10e3, rel=0.1)
    assert (
        second["in_module_ns"] == pytest.approx(20e3, rel=0.1) and not second["matches"] and "other_cache_ns" in second
    )
    assert second["reasons"][0].startswith("suspected: ")


def test_without_times_in_the_module_those_alone_give_the_order(warpgauge, tmp_path):
    (tmp_path / "m.hlo").write_text("""HloModule m
less { ROOT l = pred[] compare(f32[] parameter(0), f32[] parameter(1)), direction=LT }
ENTRY e {
  a = f32[192,192] parameter(0)
  d = f32[192,192] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  ROOT s = f32[192,192] sort(d), dimensions={1}, to_apply=less
}""")
    chosen = warpgauge.json("extract", "m.hlo", "--top=2")["reproducers"]
    assert [each["op"] for each in chosen] == ["dot", "sort"]
    timed = warpgauge.json("extract", "m.hlo", "--top=2", "--time", "--device=cpu")["reproducers"]
    assert timed[0]["alone_ns"] >= timed[1]["alone_ns"]
    assert "flops and bytes choose" in warpgauge("extract", "m.hlo", "--top=1", "--time", "--device=cpu").stderr
    for nothing_left_to_choose in "s", "--top=0":
        result = warpgauge("extract", "m.hlo", nothing_left_to_choose, "--time", "--device=cpu")
        assert "choose" not in result.stderr and "name one" not in " ".join(result.stdout.split())


def test_mistakes_are_errors(warpgauge, tmp_path):
    (tmp_path / "m.hlo").write_text(IN_PLACE)
    (tmp_path / "gather.hlo").write_text(
        "ENTRY e {\nx = f32[2] parameter(0)\ng = f32[4] all-gather(x), dimensions={0}\n}"
    )
    for arguments, message in [
        (["m.hlo", "fusion.8"], "Did you mean 'fusion.7'?"),
        (["m.hlo", "view"], "is a bitcast, which cannot be cut out"),
        (["gather.hlo", "g"], "cannot run alone"),
        ([ROOT / "examples/loop.hlo", "end"], "is a while"),
        ([RECORDED / "encoder.json.gz", "--filter=other"], "Choose with --filter from: step"),
    ]:
        assert message in warpgauge("extract", *arguments, status=2).stderr
