"""Sends this process's standard error through a child process.

A thread could not do that: native code that holds the GIL while it writes would wait for it for ever, and the last
words of a crash would die with it.
"""

from __future__ import annotations

import array
import codecs
import contextlib
import fcntl
import os
import subprocess
import sys
import tempfile
import termios
import threading
import time
from collections.abc import Iterable, Sequence
from typing import IO, Any, TextIO

STDERR = 2
_POLL_S = 0.02
# If a process that was started meanwhile keeps the pipe open, the child gets this long for what it has read.
_GRACE_S = 0.5
_LONGEST_DRAIN_S = 10


def _is_descriptor_2(stream: Any) -> bool:
    try:
        return bool(stream.fileno() == STDERR)
    except (AttributeError, OSError, ValueError):
        return False


def _flush(stream: Any) -> None:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        stream.flush()


class _PythonStream:
    """Stands in for sys.stderr. Progress bars still find the terminal, and a logger that keeps it works afterwards."""

    def __init__(self, original: TextIO, terminal: int | None) -> None:
        self._original = original
        self._terminal = terminal
        self._redirected = True

    def release(self) -> None:
        self._redirected, self._terminal = False, None

    def write(self, text: str) -> int:
        if not self._redirected:
            return self._original.write(text)
        rest = memoryview(str.encode(text, "utf-8", "backslashreplace"))
        while rest:
            rest = rest[os.write(STDERR, rest) :]
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def isatty(self) -> bool:
        return self._terminal is not None or self._original.isatty()

    def fileno(self) -> int:
        if not self._redirected:
            return self._original.fileno()
        return STDERR if self._terminal is None else self._terminal

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


class _Follower(threading.Thread):
    """Copies a file, as the child writes it, to a stream that only Python can reach, such as a notebook's."""

    def __init__(self, file: IO[bytes], stream: TextIO, child: subprocess.Popen[bytes]) -> None:
        super().__init__(name="warpgauge.digest", daemon=True)
        self._file, self._stream, self._child = file, stream, child
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._position = 0
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        with self._lock:
            while not self._file.closed and (data := os.pread(self._file.fileno(), 1 << 16, self._position)):
                self._position += len(data)
                self._stream.write(self._decoder.decode(data))
                _flush(self._stream)

    def run(self) -> None:
        while self._child.poll() is None:
            self.catch_up()
            time.sleep(_POLL_S)
        self.catch_up()
        with self._lock:
            self._file.close()


def _unread_bytes(pipe: int) -> int:
    count = array.array("i", [0])
    fcntl.ioctl(pipe, termios.FIONREAD, count)
    return count[0]


class Redirection:
    """From its making until `end`, `command` reads our standard error, and what it writes to its own is shown."""

    def __init__(self, command: Sequence[str]) -> None:
        self._original = sys.stderr
        _flush(self._original)
        direct = self._original is None or _is_descriptor_2(self._original)
        shown = None if direct else tempfile.TemporaryFile()  # noqa: SIM115
        # In a session of its own, Ctrl-C does not end it before we do.
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=shown, start_new_session=True
        )
        assert self._child.stdin is not None
        self._pipe = self._child.stdin
        self._saved = os.dup(STDERR)
        self._stream = _PythonStream(self._original, self._saved if direct and os.isatty(self._saved) else None)
        self._follower = None if shown is None else _Follower(shown, self._original, self._child)
        if self._follower is not None:
            self._follower.start()
        os.dup2(self._pipe.fileno(), STDERR)
        if self._original is not None:
            sys.stderr = self._stream

    def end(self) -> None:
        """Returns when the child has dealt with all that was written."""
        _flush(self._original)
        if sys.stderr is self._stream:
            sys.stderr = self._original
        self._stream.release()
        os.dup2(self._saved, STDERR)
        os.close(self._saved)
        with self._pipe:
            deadline = time.monotonic() + _LONGEST_DRAIN_S
            while _unread_bytes(self._pipe.fileno()) and self._child.poll() is None and time.monotonic() < deadline:
                time.sleep(_POLL_S / 10)
        try:
            self._child.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            # It serves those processes until they end.
            threading.Thread(target=self._child.wait, name="warpgauge.digest", daemon=True).start()
        if self._follower is not None:
            self._follower.catch_up()
