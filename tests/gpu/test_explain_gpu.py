"""Explaining on a real card. bench/gpu/explaining.py scores the rules."""

import pytest
from kernel_suites import entry, run_suite
from locations import ROOT

pytestmark = pytest.mark.gpu
SIDE = 4096
ARGUMENTS = f"""arguments = [
  {{ type = "f32", count = {SIDE**2} }},
  {{ type = "f32", count = {SIDE**2}, output = true }},
  {{ type = "s32", value = {SIDE} }},
]"""
TRANSPOSES = "".join(
    entry(name, f"transpose_{name}", ARGUMENTS, ROOT / "bench/gpu/slow_kernels.cu", [SIDE // 32] * 2, [32, 8])
    for name in ["direct", "unpadded", "padded"]
)


def kinds(row):
    return [finding["kind"] for finding in row["findings"]]


@pytest.mark.parametrize("env", [{}, {"WARPGAUGE_NO_COUNTERS": "1"}])
def test_three_transposes(warpgauge, env):
    rows = run_suite(warpgauge, TRANSPOSES, "--explain", env=env)
    assert [kinds(row)[:1] for row in rows.values()] == [["uncoalesced"], ["bank_conflicts"], []]
    assert rows["direct"]["findings"][0]["source"].startswith("slow_kernels.cu:")
    kernel = rows["direct"]["explanation"]["kernels"][0]
    if kernel["evidence"] == "counters":
        assert kernel["counters"]["sectors_per_store"] == pytest.approx(32, rel=0.01) and kernel["stalls"]
        assert all(row["explanation"]["kernels"][0]["stalls"] for row in rows.values())
        read_bytes = rows["padded"]["explanation"]["kernels"][0]["counters"]["dram_read_bytes"]
        assert read_bytes == pytest.approx(4 * SIDE**2, rel=0.03) and rows["padded"]["roof"]["bound"] == "memory"
    else:
        assert "without counters" in rows["direct"]["explanation"]["notes"][0]


def test_each_kernel_of_a_function_gets_its_own_counters():
    torch = pytest.importorskip("torch")
    import warpgauge

    large, small = torch.rand(2**26, device="cuda"), torch.rand(2**24, device="cuda")
    result = warpgauge.measure(lambda: (large.sum(), small.exp()), explain=True)
    kernels = sorted(result.explanation["kernels"], key=lambda kernel: -kernel["total_ns"])
    assert len(kernels) == 2 and not result.findings and all(kernel["code"]["instructions"] for kernel in kernels)
    if kernels[0]["evidence"] == "counters":
        read_bytes = [kernel["counters"]["dram_read_bytes"] for kernel in kernels]
        assert read_bytes == pytest.approx([2**28, 2**26], rel=0.05)
