"""What the package raises. An exception of the function being measured is raised as it is."""

from __future__ import annotations


class Error(RuntimeError):
    """Bad input or a missing prerequisite. The message says what to do about it."""

    __module__ = "warpgauge"


class NoGpuError(Error):
    """There is no NVIDIA GPU to use."""

    __module__ = "warpgauge"


class NoWorkError(Error):
    """The function put no kernel, copy or set on a GPU."""

    __module__ = "warpgauge"
