"""analysis/occupancy against NVIDIA's own calculator, which is a header."""

import os
import subprocess
from pathlib import Path

import pytest
from locations import ROOT

INCLUDE = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
# The limits are those of the table of compute capabilities in CUDA's programming guide.
PROGRAM = """
#include <cuda_occupancy.h>
#include <cstdio>
#include "analysis/occupancy.cpp"
int main() {
  const int cards[][3] = {{75, 1024, 64}, {80, 2048, 164}, {86, 1536, 100}, {89, 1536, 100}, {90, 2048, 228},
                          {100, 2048, 228}, {120, 1536, 100}};
  for (const auto& [architecture, most_threads, kib] : cards) {
    cudaOccDeviceProp card;
    card.computeMajor = architecture / 10, card.computeMinor = architecture % 10;
    card.maxThreadsPerBlock = 1024, card.maxThreadsPerMultiprocessor = most_threads;
    card.regsPerBlock = card.regsPerMultiprocessor = 65536, card.warpSize = 32, card.numSms = 1;
    card.reservedSharedMemPerBlock = architecture >= 80 ? 1024 : 0;
    card.sharedMemPerBlock = 48 << 10, card.sharedMemPerMultiprocessor = kib << 10;
    card.sharedMemPerBlockOptin = card.sharedMemPerMultiprocessor - card.reservedSharedMemPerBlock;
    for (int threads : {1, 32, 48, 96, 128, 160, 256, 384, 1000, 1024})
      for (int registers : {8, 32, 33, 40, 65, 72, 128, 168, 255})
        for (int shared : {0, 100, 4096, 9000, 33000, 60000}) {
          cudaOccFuncAttributes kernel;
          kernel.maxThreadsPerBlock = 1024, kernel.numRegs = registers;
          kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN, kernel.maxDynamicSharedSizeBytes = shared;
          cudaOccDeviceState state;
          cudaOccResult theirs;
          if (cudaOccMaxActiveBlocksPerMultiprocessor(&theirs, &card, &kernel, &state, threads, shared)) return 1;
          const auto ours = wg::analysis::occupancy_of(architecture, threads, registers, shared);
          std::printf("%d %d %d %d %d %d\\n", architecture, threads, registers, shared, ours ? int(ours->blocks) : 0,
                      theirs.activeBlocksPerMultiprocessor);
        }
  }
}
"""


def test_an_sm_holds_as_many_blocks_as_nvidia_says(tmp_path):
    if not (INCLUDE / "cuda_occupancy.h").is_file():
        pytest.skip("needs cuda_occupancy.h in the installed toolkit")
    command = ["c++", "-std=c++20", "-w", f"-I{ROOT}/src", f"-I{INCLUDE}", "-x", "c++", "-", "-o", tmp_path / "both"]
    subprocess.run(command, input=PROGRAM, text=True, check=True)
    rows = [line.split() for line in subprocess.check_output([tmp_path / "both"], text=True).splitlines()]
    assert len(rows) == 7 * 10 * 9 * 6 and [row for row in rows if row[4] != row[5]] == []
