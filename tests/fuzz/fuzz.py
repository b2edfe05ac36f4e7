"""Fuzzes the readers under ASan and UBSan. `make fuzz` builds the harness and runs this.

What it learns stays in build/fuzz/TARGET for the next run. Move a finding from there to tests/fuzz/findings/TARGET once
it is fixed, and give it a row in test_findings.py, which keeps it fixed.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from fuzz_targets import COMMANDS, FINDINGS, SEEDS, harness_environment
from locations import ROOT

WORK = ROOT / "build/fuzz"
# Longer inputs find little more, and run slower. A database has a page for each table.
LONGEST_INPUT = {"nsys": 65536, "hlo_text": 32768, "hlo_proto": 32768, "phrases": 1500}


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(seconds, command, **options):
    """libFuzzer's own limit is on the wall clock, which would make less of a run on a busy machine."""
    with subprocess.Popen(command, **options) as fuzzer:
        while fuzzer.poll() is None and cpu_seconds(fuzzer.pid) < seconds:
            time.sleep(1)
        fuzzer.send_signal(signal.SIGUSR1)
    return fuzzer.returncode


def fuzz(target, seconds):
    """Returns the target's row of the table, and whether it found nothing."""
    learnt = WORK / target / "corpus"
    learnt.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        seeds = Path(scratch) / "seeds"
        seeds.mkdir()
        for number, path in enumerate([*SEEDS[target](seeds), *FINDINGS.glob(f"{target}/*")]):
            shutil.copy(path, seeds / str(number))
        environment = harness_environment(target, scratch)
        limits = [f"-max_len={LONGEST_INPUT.get(target, 8192)}", "-timeout=60", "-entropic_scale_per_exec_time=1"]
        # A zstd frame may reserve a window of 2 GiB. The limit on resident memory stays.
        limits.append("-malloc_limit_mb=2100")
        output = ["-close_fd_mask=3", "-print_final_stats=1", f"-artifact_prefix={WORK / target}/"]
        with open(WORK / target / "log", "w") as log:
            command = [WORK / "warpgauge_fuzz", *limits, *output, learnt, seeds]
            status = run_for(seconds, command, env=environment, stdout=log, stderr=log, cwd=scratch)
    text = (WORK / target / "log").read_text(errors="replace")
    inputs, edges = (re.findall(pattern, text) or ["0"] for pattern in [r"executed_units: (\d+)", r"cov: (\d+)"])
    outcome = f"nothing in {seconds} s" if status == 0 else f"see {WORK / target / 'log'}"
    return f"| {target} | {int(inputs[-1]):,} | {int(edges[-1]):,} | {outcome} |", status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(COMMANDS)}; all by default")
    parser.add_argument("--seconds", type=int, default=600, help="of processor time, for each target")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    print("| Target | Inputs | Edges reached | Found |\n| --- | --- | --- | --- |", flush=True)
    clean = True
    with ThreadPoolExecutor(options.jobs) as pool:
        for row, passed in pool.map(lambda target: fuzz(target, options.seconds), options.targets or COMMANDS):
            print(row, flush=True)
            clean = clean and passed
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
