"""Our own declarations of PJRT, CUDA, CUPTI, cuBLASLt and NVML agree with their makers' headers."""

import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from locations import ROOT

PACKAGES = Path(sysconfig.get_path("purelib"))
CUDA = Path("/usr/local/cuda/include")


def compiles(header, folder, ours, checks):
    if not (folder / header).is_file():
        pytest.skip(f"needs {header}")
    lines = [
        "#include <cstddef>",
        f"#include <{header}>",
        f'#include "device/{ours}.hpp"',
        "using namespace wg::device;",
    ]
    lines += [f"static_assert({check});" for check in checks]
    command = ["c++", "-std=c++20", "-fsyntax-only", "-w", f"-I{ROOT}/src", f"-I{folder}", "-x", "c++", "-"]
    result = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def same_fields(ours, theirs, pairs):
    fields = [pair.split("=") for pair in pairs.split()]
    return [f"offsetof({ours}, {field[0]}) == offsetof({theirs}, {field[-1]})" for field in fields]


def same_values(namespace, prefix, pairs):
    return [f"{namespace}::k{pair.split('=')[0]} == {prefix}{pair.split('=')[1]}" for pair in pairs.split()]


def test_pjrt():
    text = (ROOT / "src/device/pjrt_api.hpp").read_text()
    names = re.findall(r"using (\w+) = (?:OnObject|Getter|ListGetter|Arguments)<", text)
    names += re.findall(r"struct (\w+) : Arguments<\d", text)
    assert len(names) > 20
    checks = []
    for name in names:
        theirs = "PJRT_" + re.sub(r"^(LoadedExecutable|[A-Z][a-z]+)", r"\1_", name)
        checks += [f"offsetof(pjrt::Api, functions) + 8 * pjrt::{name}::kSlot == offsetof(PJRT_Api, {theirs})"]
        checks += [f"sizeof(pjrt::{name}) >= {theirs}_Args_STRUCT_SIZE"]
    checks += same_fields("pjrt::ClientCreate", "PJRT_Client_Create_Args", "client")
    checks += same_fields("pjrt::ClientBufferFromHostBuffer", "PJRT_Client_BufferFromHostBuffer_Args", "device buffer")
    checks += same_fields("pjrt::LoadedExecutableExecute", "PJRT_LoadedExecutable_Execute_Args", "output_lists")
    checks += same_fields("pjrt::MemoryLayout", "PJRT_Buffer_MemoryLayout", "minor_to_major=tiled.minor_to_major type")
    checks += same_fields("pjrt::NamedValue", "PJRT_NamedValue", "type integer=int64_value value_size")
    compiles("pjrt_c_api.h", PACKAGES / "xla_plugins/xla_cpu_pjrt/include", "pjrt_api", checks)


def test_cupti():
    kernel = "registers=registersPerThread start end device=deviceId grid=gridX block=blockX name"
    kernel += " static_shared_bytes=staticSharedMemory dynamic_shared_bytes=dynamicSharedMemory"
    checks = same_fields("cupti::KernelRecord", "CUpti_ActivityKernel9", kernel)
    for record in ["Memcpy5", "MemcpyPtoP4", "Memset4"]:
        checks += same_fields("cupti::TransferRecord", f"CUpti_Activity{record}", "bytes start end device=deviceId")
    kinds = "KindMemcpy=MEMCPY KindMemset=MEMSET KindConcurrentKernel=CONCURRENT_KERNEL KindPeerMemcpy=MEMCPY2"
    compiles("cupti.h", CUDA, "cupti_api", checks + same_values("cupti", "CUPTI_ACTIVITY_KIND_", kinds))


def test_cuda():
    device = "DeviceClockKhz=CLOCK_RATE DeviceMultiprocessors=MULTIPROCESSOR_COUNT DeviceL2Bytes=L2_CACHE_SIZE"
    device += " DeviceMemoryClockKhz=MEMORY_CLOCK_RATE DeviceMemoryBusBits=GLOBAL_MEMORY_BUS_WIDTH"
    device += " DeviceMajor=COMPUTE_CAPABILITY_MAJOR DeviceThreadsPerMultiprocessor=MAX_THREADS_PER_MULTIPROCESSOR"
    function = "FunctionSharedBytes=SHARED_SIZE_BYTES FunctionLocalBytes=LOCAL_SIZE_BYTES FunctionRegisters=NUM_REGS"
    checks = same_values("cuda", "CU_DEVICE_ATTRIBUTE_", device) + same_values("cuda", "CU_FUNC_ATTRIBUTE_", function)
    checks += same_values("cuda", "CU_JIT_", "JitErrorLog=ERROR_LOG_BUFFER JitErrorLogSize=ERROR_LOG_BUFFER_SIZE_BYTES")
    compiles("cuda.h", CUDA, "cuda_api", checks)


def test_cublas():
    types = "TypeF32=32F TypeF64=64F TypeF16=16F TypeS8=8I TypeS32=32I TypeBf16=16BF TypeE4m3=8F_E4M3 TypeE5m2=8F_E5M2"
    computes = "ComputeF16=16F ComputeF32=32F ComputeF64=64F ComputeS32=32I ComputeTf32=32F_FAST_TF32"
    checks = same_values("cublas", "CUDA_R_", types) + same_values("cublas", "CUBLAS_COMPUTE_", computes)
    checks += ["sizeof(cublas::Proposal) == sizeof(cublasLtMatmulHeuristicResult_t)"]
    compiles("cublasLt.h", CUDA, "cublas_api", checks)


def test_nvml():
    fields = "FieldPowerCap=PERF_POLICY_POWER FieldInstantPower=POWER_INSTANT"
    fields += " FieldSoftwareThermal=CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN"
    fields += " FieldHardwareThermal=CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN"
    checks = same_values("nvml", "NVML_FI_DEV_", fields) + ["sizeof(nvml::FieldValue) == sizeof(nvmlFieldValue_t)"]
    checks += same_fields("nvml::FieldValue", "nvmlFieldValue_t", "value_type=valueType status=nvmlReturn value")
    checks += same_values(
        "nvml", "nvmlClocksEventReason", "ReasonPowerCap=SwPowerCap ReasonSoftwareThermal=SwThermalSlowdown"
    )
    compiles("nvml.h", PACKAGES / "nvidia/cu13/include", "nvml_api", checks)


def test_the_instruments_assemble(tmp_path):
    if not shutil.which("ptxas"):
        pytest.skip("needs ptxas")
    subprocess.run(["ptxas", "-arch=sm_80", ROOT / "src/device/instruments.ptx", "-o", tmp_path / "cubin"], check=True)
