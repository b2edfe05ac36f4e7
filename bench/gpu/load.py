"""Puts the GPU in a known state. As a program, it does so for each line that it reads, and answers with a line."""

from __future__ import annotations

import functools
import sys
import time
from typing import Any

import torch

IDLE_S = 0.5
LOADING_PRODUCTS = 500


@functools.cache
def operand() -> Any:
    return torch.rand(8192, 8192, dtype=torch.bfloat16, device="cuda") * 2 - 1


def prepare_card(state: str) -> None:
    """'idle' rests it; 'loaded' runs it at its power limit until this returns."""
    for _ in range(LOADING_PRODUCTS if state == "loaded" else 0):
        torch.mm(operand(), operand())
    torch.cuda.synchronize()
    if state == "idle":
        time.sleep(IDLE_S)


if __name__ == "__main__":
    for line in sys.stdin:
        prepare_card(line.strip())
        print("done", flush=True)
