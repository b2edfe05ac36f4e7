"""A real memory limit for a command: a new cgroup inside our own, which is removed afterwards."""

from __future__ import annotations

import contextlib
import os
import signal
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path


class NoCgroupError(Exception):
    pass


class MemoryCap:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def command(self, words: Sequence[object]) -> list[str]:
        return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(self.folder / "cgroup.procs"), *map(str, words)]

    def kills(self) -> int:
        """As the kernel counts them."""
        events = next(path for name in ["memory.events", "memory.oom_control"] if (path := self.folder / name).exists())
        return int(dict(line.split() for line in events.read_text().splitlines())["oom_kill"])

    def processes(self) -> list[int]:
        return [int(pid) for pid in (self.folder / "cgroup.procs").read_text().split()]


def own_group() -> Path:
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    return Path("/sys/fs/cgroup/memory" + groups["memory"] if "memory" in groups else "/sys/fs/cgroup" + groups[""])


@contextlib.contextmanager
def memory_cap(limit_bytes: int) -> Iterator[MemoryCap]:
    cap = MemoryCap(own_group() / f"warpgauge-test-{uuid.uuid4().hex}")
    try:
        cap.folder.mkdir()
    except OSError as error:
        raise NoCgroupError(f"cannot make a cgroup: {error}") from error
    try:
        limits = {"memory.limit_in_bytes": limit_bytes, "memory.swappiness": 0}
        limits |= {"memory.max": limit_bytes, "memory.swap.max": 0}
        present = {name: value for name, value in limits.items() if (cap.folder / name).exists()}
        if not present:
            raise NoCgroupError("a new cgroup has no memory controller")
        for name, value in present.items():
            (cap.folder / name).write_text(str(value))
        yield cap
    finally:
        while left := cap.processes():
            for pid in left:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.02)
        cap.folder.rmdir()
