"""`warpgauge digest` for a stretch of a running program."""

from __future__ import annotations

import copy
import ctypes
import html
import os
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

from . import _native, _program
from ._errors import Error
from ._program import AnyPath
from ._records import Record, flat
from ._redirection import Redirection


class Digest:
    """What `digest` returns. It is filled when its `with` block ends."""

    def __init__(self, *, trace: bool = False, raw: AnyPath | None = None, summary: bool = True) -> None:
        self._wants_trace, self._raw, self._prints_summary = trace, raw, summary
        self._redirection: Redirection | None = None
        self._trace: ctypes.c_void_p | None = None
        self._data: dict[str, Any] = {}
        self._text = ""
        self.spills: list[Record] = []
        """A record for each function that spills. With a trace, `use_verdict` says whether it ran."""
        self.warnings: list[Record] = []
        """A record for each distinct warning, with its count."""

    def __enter__(self) -> Digest:
        if self._redirection is not None:
            raise Error("this digest is in use; call warpgauge.digest() again for another")
        if self._raw is not None and os.path.exists(self._raw) and not os.path.isfile(self._raw):
            raise ValueError(f"raw must be a plain file, which the summary is read from, not {os.fspath(self._raw)!r}")
        binary = str(_program.binary_path())
        self._owner = os.getpid()
        # A TemporaryDirectory would be removed by the first forked child that exits.
        self._scratch = tempfile.mkdtemp(prefix="warpgauge-")
        self._log = Path(self._scratch, "log") if self._raw is None else Path(self._raw).absolute()
        self._trace_file = Path(self._scratch, "kernels.wgrec")
        try:
            # Here a path that cannot be written is an exception; in the child it would cost the program its messages.
            self._log.parent.mkdir(parents=True, exist_ok=True)
            self._log.write_bytes(b"")
            self._trace = self._start_trace() if self._wants_trace else None
            self._redirection = Redirection([binary, "digest", "--json", f"--raw={self._log}"])
        except BaseException:
            self._stop_trace()
            shutil.rmtree(self._scratch, ignore_errors=True)
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        redirection, self._redirection = self._redirection, None
        if redirection is None or os.getpid() != self._owner:
            return
        try:
            redirection.end()
            self._stop_trace()
            self._read_log()
        except Error as error:
            # It must not cost the result of hours, nor hide their exception.
            warnings.warn(f"there is no summary: {error}", RuntimeWarning, stacklevel=2)
        finally:
            self._stop_trace()
            shutil.rmtree(self._scratch, ignore_errors=True)
        if self._prints_summary and self._text and sys.stderr is not None:
            print(self._text, end="", file=sys.stderr, flush=True)

    def _start_trace(self) -> ctypes.c_void_p | None:
        trace = ctypes.c_void_p()
        if _native.library().warpgauge_trace_start(os.fsencode(self._trace_file), trace) == 0:
            return trace
        warnings.warn(f"kernels are not traced: {_native.last_error()}", RuntimeWarning, stacklevel=3)
        return None

    def _stop_trace(self) -> None:
        trace, self._trace = self._trace, None
        if trace is not None and _native.library().warpgauge_trace_stop(trace) != 0:
            warnings.warn(f"the trace of kernels is lost: {_native.last_error()}", RuntimeWarning, stacklevel=3)

    def _read_log(self) -> None:
        arguments = ["digest", str(self._log), "--summary"]
        arguments += _program.options(trace=self._trace_file if self._trace_file.exists() else None)
        self._data = _program.run_json(arguments)
        self.spills, self.warnings = flat(self._data["spills"]), flat(self._data["warnings"])
        # Without anything folded, the summary would only repeat errors that were just shown.
        self._text = _program.run(arguments, warn=False) if self._data["folded_lines"] else ""
        if self.spills and not self._wants_trace:
            self._text += "  From Python, warpgauge.digest(trace=True) says which of these kernels run.\n"

    def to_dict(self) -> dict[str, Any]:
        """What `warpgauge digest --json` prints."""
        return copy.deepcopy(self._data)

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __repr__(self) -> str:
        return f"<Digest: {len(self.spills)} spilling, {len(self.warnings)} other warnings>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self) or 'Nothing was folded.')}</pre>"


def digest(*, trace: bool = False, raw: AnyPath | None = None, summary: bool = True) -> Digest:
    """In a `with` block, folds compiler warnings out of standard error, whichever thread or library writes them.

    Everything else passes through, and a summary follows when the block ends.

    Args:
        trace: also record the GPU's kernels, to say which of those that spill ran.
        raw: keep all that was written in this file.
        summary: print the summary; it is also `str()` of the result.
    """
    return Digest(trace=trace, raw=raw, summary=summary)
