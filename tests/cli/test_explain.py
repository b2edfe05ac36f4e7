"""`warpgauge explain` on real machine code: alone, with launches worked out by hand, and with a card's recordings."""

import gzip
import json
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from json_schemas import validate
from locations import FIXTURES, ROOT

SOURCE = FIXTURES / "kernels/faults.cu"
ARCHITECTURES = [80, 120]
CARD = {
    "name": "Test",
    "multiprocessors": 100,
    "max_clock_mhz": 1000,
    "memory_clock_mhz": 2500,
    "memory_bus_bits": 3200,
}
IN, OUT = 1 << 40, 2 << 40


def nvcc(*arguments):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")
    subprocess.run(["nvcc", "-lineinfo", *map(str, arguments)], check=True)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """An object for two architectures, and the cubins that went into it."""
    folder = tmp_path_factory.mktemp("faults")
    targets = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in ARCHITECTURES]
    nvcc("-c", *targets, "--keep", f"--keep-dir={folder}", "-o", folder / "faults.o", SOURCE)
    for number in ARCHITECTURES:
        next(folder.glob(f"*_{number}*.cubin")).rename(folder / f"{number}.cubin")
    return folder


def line_of(text):
    (number,) = [i for i, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line]
    return f"faults.cu:{number}"


def test_an_object_is_explained_for_each_architecture_with_lines(warpgauge, built):
    kernels = validate("explain", warpgauge.json("explain", built / "faults.o"))["kernels"]
    assert len(kernels) == 2 * SOURCE.read_text().count("\nKERNEL ")
    for number in ARCHITECTURES:
        found = {k["name"]: k["findings"] for k in kernels if k["architecture"] == f"sm_{number}"}
        firsts = {name: (found[name][0]["kind"], found[name][0]["source"]) for name in found if found[name]}
        assert firsts["indexed_array"] == ("spill", line_of("table[i * 7"))
        assert firsts["stray_double"] == ("f64", line_of("* 0.1"))
        assert [finding["kind"] for finding in found["stray_sine"]] == ["f64"]
        assert firsts["halves"] == ("narrow_loads", line_of("KERNEL halves"))
        assert firsts["plain_product"] == ("no_tensor_cores", line_of("sum += a["))
        assert not {"healthy", "prints", "doubles", "double_cosine", "conflicts", "one_address"} & set(firsts)
        spill = found["indexed_array"][0]
        assert "256 bytes" in spill["detail"] and "inside a loop" in spill["detail"] and "indexed" in spill["advice"]
    assert not any(
        "recoverable_ns" in finding or kernel["notes"] for kernel in kernels for finding in kernel["findings"]
    )


def test_a_packed_cubin_is_read_from_a_pipe_and_filtered(warpgauge, built):
    packed = gzip.compress((built / "80.cubin").read_bytes())
    shown = warpgauge("explain", "-", "--filter=stray*ble", "--arch=sm_80", input=packed, text=False).stdout.decode()
    assert "1 of 1 kernel." in shown and "1/2 of the rate of floats" in shown and "* 0.1 +" in shown


def test_a_launch_is_read_whatever_the_order_of_its_keys(warpgauge, tmp_path):
    kept = json.loads((FIXTURES / "releases/0.2.0/launch.json").read_text())
    (tmp_path / "turned.json").write_text(json.dumps(dict(reversed(kept.items())), indent=2))
    assert warpgauge.json("explain", "turned.json")["kernels"][0]["findings"][0]["kind"] == "bank_conflicts"


def test_what_cannot_be_explained_is_named(warpgauge, built, tmp_path):
    cubin = (built / "80.cubin").read_bytes()
    (tmp_path / "cut.cubin").write_bytes(cubin[: len(cubin) // 2])
    (tmp_path / "empty").touch()
    (tmp_path / "odd.json").write_text('{"card": {}}')
    for arguments, message in [
        (["cut.cubin"], "cut.cubin: the cubin is cut short"),
        (["empty"], "empty is empty"),
        (["odd.json"], "not the recording of a launch"),
        ([SOURCE], "nvcc -cubin"),
        ([shutil.which("true")], "holds no machine code"),
        ([built / "80.cubin", "--arch=90"], "It has machine code for sm_80"),
        ([built / "80.cubin", "--arch=hopper"], "not an architecture"),
        ([built / "80.cubin", "--filter=nothing"], "matches 'nothing'"),
    ]:
        assert message in warpgauge("explain", *arguments, status=2).stderr


@pytest.mark.parametrize("number", ARCHITECTURES)
@pytest.mark.parametrize(
    ("symbol", "time_ns", "parameters", "kind", "figures"),
    [
        # Every eighth float, through divisions of 32 and 64 bits.
        ("strided", 340_000, struct.pack("QQqqi", IN, OUT, 2**24, 4800, 77), "uncoalesced", "store touches 32 sectors"),
        # Words 8 apart fall on 4 of the 32 banks.
        ("conflicts", 170_000, struct.pack("Qi", OUT, 8), "bank_conflicts", "8-way"),
        # 1,000 blocks of 256 threads, of which every fifth is 52.
        ("one_address", 200_000, struct.pack("Qfi", OUT, 1, 5), "atomics", "52,000 atomic updates"),
    ],
    ids=["strided", "conflicts", "one_address"],
)
def test_addresses_are_followed_without_counters(warpgauge, built, number, symbol, time_ns, parameters, kind, figures):
    words = struct.unpack(f"{len(parameters) // 4}I", parameters)
    launch = {"symbol": symbol, "time_ns": time_ns, "clock_mhz": 1000, "registers": 32, "parameters": words}
    launch |= {"grid": [1000, 1, 1], "block": [256, 1, 1]}
    recording = {"card": CARD | {"architecture": number}, "cubin": str(built / f"{number}.cubin"), "launch": launch}
    (kernel,) = warpgauge.json("explain", "-", input=json.dumps(recording))["kernels"]
    (finding,) = [finding for finding in kernel["findings"] if finding["kind"] == kind]
    assert figures in finding["detail"] and "caveat" not in finding


def test_a_launch_without_code_or_counters_is_only_suspected(warpgauge):
    (finding,) = warpgauge.json("explain", FIXTURES / "launches/without_code.json")["kernels"][0]["findings"]
    assert finding["kind"] == "small_grid" and "leave 116 of the 132 SMs idle" in finding["detail"]
    assert "suspected" in finding["caveat"]


def test_a_cards_counters_put_each_planted_fault_first(warpgauge, tmp_path):
    recorded = json.loads((FIXTURES / "launches/h200.json").read_text())
    cubin = tmp_path / "slow_kernels.cubin"
    nvcc("-cubin", "-arch=sm_90", "-o", cubin, ROOT / "bench/gpu/slow_kernels.cu")

    def findings_of(case):
        launch = case["launch"] | {"counters": dict(zip(recorded["metrics"], case["launch"]["counters"]))}
        recording = json.dumps({"card": recorded["card"], "cubin": str(cubin), "launch": launch})
        return warpgauge.json("explain", "-", input=recording)["kernels"][0]["findings"]

    for case, findings in zip(recorded["launches"], ThreadPoolExecutor(4).map(findings_of, recorded["launches"])):
        assert (findings[0]["kind"] if findings else None) == case["planted"], case["launch"]["symbol"]
        if findings:
            gain_ns = case["launch"]["time_ns"] - case["mended_ns"]
            assert 0.5 < findings[0]["recoverable_ns"] / gain_ns < 2, case["planted"]
