"""`stats` on real traces, against figures that independent tools gave."""

import json

import pytest

TOTALS = [f"{kind}_{figure}" for kind in ("kernel", "memcpy", "memset") for figure in ("count", "time_ns")]


def assert_totals(ours, expected):
    keys = [key for key in [*TOTALS, "busy_time_ns", "span_ns", "distinct_kernels"] if key in expected]
    assert len(keys) >= len(TOTALS)
    assert {key: ours[key] for key in keys} == {key: expected[key] for key in keys}


def assert_top_kernels(ours, expected):
    assert len(ours) >= len(expected)
    for kernel, wanted in zip(ours, expected):
        assert {key: kernel[key] for key in wanted} == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize("kind, count", [("xspace", 3)])
def test_public_traces(warpgauge, corpus, kind, count):
    folder = corpus / "traces/public"
    files = json.loads((folder / "expected.json").read_text())["files"]
    files = {name: expected for name, expected in files.items() if expected["format"] == kind}
    assert len(files) == count
    for name, expected in files.items():
        stats = warpgauge.json("stats", folder / name)
        assert stats["format"] == kind
        assert_totals(stats["total"], expected["total"])
        assert_top_kernels(stats["kernels"], expected["total"]["top_kernels"])
        assert stats["devices"].keys() == expected["devices"].keys()
        for device, wanted in expected["devices"].items():
            assert_totals(stats["devices"][device], wanted)


@pytest.mark.parametrize("name", ["gpt2_train.xplane.pb.gz"])
def test_gpt2(warpgauge, corpus, name):
    expected = json.loads((corpus / "gpt2/expected.json").read_text())[name]
    assert_totals(warpgauge.json("stats", corpus / "gpt2" / name)["total"], expected)
