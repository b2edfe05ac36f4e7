"""Our own declarations of CUDA, CUPTI, cuBLASLt, NVML, NVRTC, NVTX and PJRT agree with their makers' headers."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from locations import ROOT
from nvidia_names import CONSTANTS, SINCE, STRUCTS

DEVICE = ROOT / "src/device"
# tools/cuda_headers.py fetches the numbered ones.
FOLDERS = {version: ROOT / "build/cuda-headers" / version for version in ["12.1", "12.9", "13.5"]}
FOLDERS["toolkit"] = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
# For each library, its header and how its functions' names start.
LIBRARIES = {
    "cuda": ("cuda.h", "cu[A-Z]"),
    "cupti": ("cupti.h", "cupti(?!Profiler|RangeProfiler|PCSampling|DeviceGetChip)"),
    "profiler": ("cupti_range_profiler.h", "cupti(?:Profiler|RangeProfiler|PCSampling|DeviceGetChip)"),
    "cublas": ("cublasLt.h", "cublasLt"),
    "nvml": ("nvml.h", "nvml"),
    "nvrtc": ("nvrtc.h", "nvrtc"),
    "nvtx": ("nvtx3/nvToolsExt.h", "nvtx"),
}
LARGE = ["cublas", "nvrtc"]
CASES = [(name, cuda) for name in LIBRARIES for cuda in FOLDERS if name not in LARGE or cuda in ["12.1", "toolkit"]]
CASES.remove(("profiler", "12.1"))
BESIDE = {"profiler": ["cupti.h", "cupti_target.h", "cupti_profiler_host.h", "cupti_pcsampling.h"]}


def errors(folder, header, library, checks, namespace=None):
    """What the compiler says against these static assertions."""
    lines = [f"#include <{header}>", f'#include "{Path(__file__).parent}/same_abi.hpp"', "#include <cstdint>"]
    lines += [f"#include <{other}>" for other in BESIDE.get(library, [])]
    for declarations in DEVICE.glob(f"*/{library}_api.hpp"):
        lines += [f'#include "{declarations}"', "using namespace wg::device;"]
        lines += [f"using namespace {namespace or 'wg::device::' + library};"]
    lines += [f"static_assert({check});" for check in checks]
    command = ["c++", "-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT}/src", f"-I{folder}", "-x", "c++", "-"]
    result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    numbers = re.findall(r"^<stdin>:(\d+):", result.stderr, re.M)
    return result.returncode and "\n".join([*(lines[int(number) - 1] for number in numbers), result.stderr])


def same_fields(ours, theirs, pairs):
    checks = [f"sizeof({ours}) == sizeof({theirs})"] if "*" in pairs else []
    if theirs.endswith("_Params") and "size=structSize" in pairs:
        checks += [f"{ours}().size == {theirs}_STRUCT_SIZE"]
    for pair in pairs.replace("*", "").split():
        our_name, their_name = pair.split("=")[0], pair.split("=")[-1]
        checks += [f"offsetof({ours}, {our_name}) == offsetof({theirs}, {their_name.lstrip('~')})"]
        if "~" not in their_name:
            checks += [f"sizeof({ours}::{our_name}) == sizeof({theirs}::{their_name})"]
    return checks


def calls(prefix):
    """Each function that the sources load as a Call, with the types that they give it."""
    sources = "".join(path.read_text() for path in sorted(DEVICE.rglob("*.?pp")))
    found = re.findall(rf'Call<([^;{{}}]*)>\s+\w+{{\s*\*?library,\s+"({prefix}\w+)"', sources)
    return [f"Arguments<{' '.join(types.split())}>::suit(&{name})" for types, name in found]


def recorder_checks():
    """The injected recorder keeps its own attributes, and the places of arguments in the driver's calls."""
    source = (ROOT / "src/record/injected/launches.cpp").read_text()
    values = re.findall(r"k(\w+) = (\d+)", "".join(re.findall(r"enum Attribute {.*?}", source, re.S)))
    hooks = re.findall(r'{"(\w+)", [\w:]+, Holds::k(\w+), (\d+)}', source)
    assert values and hooks
    # A recording keeps CUPTI's numbers for the kinds of copy.
    kinds = {"HTOD": 1, "DTOH": 2, "HTOA": 3, "ATOH": 4, "DTOD": 8, "PTOP": 10}
    checks = [f"CUPTI_ACTIVITY_MEMCPY_KIND_{kind} == {number}" for kind, number in kinds.items()]
    for name, value in values:
        ending = name.replace("Static", "").replace("Bus", "MemoryBus")
        (theirs,) = [
            theirs for ours, theirs in CONSTANTS["cuda"].items() if re.fullmatch(f"k(Device|Function){ending}", ours)
        ]
        checks += [f"{theirs} == {value}"]
    for call, holds, slot in hooks:
        checks += [f"offsetof({call}_params, {'f' if holds == 'Function' else 'nodeParams'}) == 8 * {slot}"]
    return checks


def checks_for(library, folder):
    checks = calls(LIBRARIES[library][1])
    for ours, theirs in CONSTANTS.get(library, {}).items():
        checks += [f"{ours} == {each}" for each in ([theirs] if isinstance(theirs, str) else theirs)]
    for struct in STRUCTS.get(library, []):
        checks += same_fields(*struct)
    if library == "cupti":
        # A version of CUPTI writes the newest version of each record.
        header = (folder / "cupti_activity.h").read_text()

        def newest(match):
            return match[1] + max(re.findall(rf"}} {match[1]}(\d+);", header), key=int)

        checks = [re.sub(r"(\w+)#", newest, check) for check in checks + recorder_checks()]
    number = int(re.search(r"#define CUDA_VERSION (\d+)", (folder / "cuda.h").read_text())[1])
    if library == "profiler" and number > 13000:
        # Its structs have grown at the end since, and each call says which size it has.
        checks = [check for check in checks if not re.search(r"::suit|_STRUCT_SIZE", check)]
    absent = {name for name, since in SINCE.items() if (number // 1000, number % 1000 // 10) < since}
    return [check for check in checks if not absent & set(re.findall(r"\w+", check))]


@pytest.mark.parametrize(("library", "cuda"), CASES)
def test_against_nvidias_headers(library, cuda):
    header, folder = LIBRARIES[library][0], FOLDERS[cuda]
    if not (folder / header).is_file():
        pytest.skip(f"needs {header} in {'the installed toolkit' if cuda == 'toolkit' else folder}")
    checks = checks_for(library, folder)
    assert len(checks) >= 10
    assert not errors(folder, header, library, checks)


@pytest.mark.parametrize("library", CONSTANTS)
def test_nothing_declared_is_left_unchecked(library):
    """If this fails, give the new name a row in nvidia_names.py."""
    source = re.sub(r"//.*", "", next(DEVICE.glob(f"*/{library}_api.hpp")).read_text())
    assert set(re.findall(r"^constexpr \w+ (k\w+)", source, re.M)) <= set(CONSTANTS[library])
    checked = {(ours, pair.split("=")[0]) for ours, _, pairs in STRUCTS[library] for pair in pairs.split()}
    for name, body in re.findall(r"^struct (\w+) {(.*?)^}", source, re.M | re.S):
        members = [] if "Call<" in body else re.findall(r"(\w+)(?:\[\d+\]|\)\(.*\))?;", re.sub(r" = .*;", ";", body))
        assert {(name, member) for member in members} <= checked


def test_every_call_is_checked():
    sources = "".join(path.read_text() for path in DEVICE.rglob("*.?pp"))
    loaded = re.findall(r'{\s*\*?library,\s+"\w+"', sources)
    assert len(loaded) == sum(len(calls(prefix)) for _, prefix in LIBRARIES.values())


def test_a_wrong_declaration_is_caught():
    if not FOLDERS["12.1"].is_dir():
        pytest.skip("needs tools/cuda_headers.py to have run")
    wrong = [
        "Arguments<int*, int>::suit(&cuDeviceTotalMem_v2)",
        "Arguments<int*>::suit(&cuDeviceGet)",
        "kKindMemcpy == CUPTI_ACTIVITY_KIND_MEMSET",
        same_fields("KernelRecord", "CUpti_ActivityKernel9", "start=end")[0],
    ]
    said = errors(FOLDERS["12.1"], "cupti.h", "cupti", wrong)
    assert all(check in said for check in wrong)


def test_pjrt():
    text = (ROOT / "src/device/pjrt/pjrt_api.hpp").read_text()
    names = re.findall(r"using (\w+) = (?:OnObject|Getter|ListGetter|Arguments)<", text)
    names += re.findall(r"struct (\w+) : Arguments<\d", text)
    assert len(names) > 20
    checks = []
    for name in names:
        theirs = "PJRT_" + re.sub(r"^(LoadedExecutable|DeviceDescription|[A-Z][a-z]+)", r"\1_", name)
        checks += [f"offsetof(pjrt::Api, functions) + 8 * pjrt::{name}::kSlot == offsetof(PJRT_Api, {theirs})"]
        checks += [f"sizeof(pjrt::{name}) >= {theirs}_Args_STRUCT_SIZE"]
    checks += same_fields("pjrt::ClientCreate", "PJRT_Client_Create_Args", "client")
    for action in "get", "put", "try_get":
        pairs = f"{action}=kv_{action}_callback {action}_store=kv_{action}_user_arg"
        checks += same_fields("pjrt::ClientCreate", "PJRT_Client_Create_Args", pairs)
    for name, pairs in {
        "Get": "timeout_ms=timeout_in_ms value=~value",
        "TryGet": "value=~value",
        "Put": "value",
    }.items():
        pairs += " * key key_size make_error=callback_error store=user_arg"
        checks += same_fields(f"pjrt::KeyValue{name}", f"PJRT_KeyValue{name}Callback_Args", pairs)
    checks += ["pjrt::kNotFound == PJRT_Error_Code_NOT_FOUND", "pjrt::kInternal == PJRT_Error_Code_INTERNAL"]
    checks += same_fields("pjrt::ClientBufferFromHostBuffer", "PJRT_Client_BufferFromHostBuffer_Args", "device buffer")
    checks += same_fields("pjrt::LoadedExecutableExecute", "PJRT_LoadedExecutable_Execute_Args", "output_lists")
    checks += same_fields("pjrt::MemoryLayout", "PJRT_Buffer_MemoryLayout", "minor_to_major=~tiled.minor_to_major type")
    checks += same_fields("pjrt::NamedValue", "PJRT_NamedValue", "type integer=int64_value value_size")
    for ours, theirs in {"GpuCustomCall": "Gpu_Custom_Call", "Profiler": "Profiler", "Stream": "Stream"}.items():
        checks += [f"pjrt::k{ours}Extension == PJRT_Extension_Type_{theirs}"]
    checks += ["pjrt::kImmutableUntilTransferCompletes == PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes"]
    checks += same_fields(
        "pjrt::ExecutableGetCompiledMemoryStats",
        "PJRT_Executable_GetCompiledMemoryStats_Args",
        " ".join(f"{name}_bytes={name}_size_in_bytes" for name in ["argument", "output", "alias"])
        + " temporary_bytes=temp_size_in_bytes",
    )
    types = re.findall(
        r"k(\w+)", re.search(r"kBufferTypes\[\] = {(.*?)}", (DEVICE / "pjrt/pjrt_client.cpp").read_text(), re.S)[1]
    )
    # The one-bit types are newer than this header.
    checks += [f"PJRT_Buffer_Type_{name.upper()} == {number}" for number, name in enumerate(types[:-2])]
    folder = Path(sysconfig.get_path("purelib")) / "xla_plugins/xla_cpu_pjrt/include"
    if not folder.is_dir():
        pytest.skip("needs xla-cpu-pjrt")
    assert not errors(folder, "pjrt_c_api.h", "pjrt", checks, namespace="wg::device")


def test_the_instruments_assemble(tmp_path):
    if not shutil.which("ptxas"):
        pytest.skip("needs ptxas")
    subprocess.run(["ptxas", "-arch=sm_80", ROOT / "src/timing/instruments.ptx", "-o", tmp_path / "cubin"], check=True)
