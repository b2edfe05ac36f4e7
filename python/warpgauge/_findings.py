"""What `explain=True` adds to a row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Finding:
    """Something that costs time, and what to do about it. Findings can overlap."""

    kind: str
    recoverable_ns: int
    """An estimate, for one call."""
    evidence: str
    detail: str
    advice: str
    op: str | None
    kernel: str
    source: str | None
    caveat: str | None


def findings_of(row: dict[str, Any]) -> tuple[Finding, ...]:
    return tuple(Finding(*map(each.get, Finding.__annotations__)) for each in row.get("findings", []))


def sentences_of(row: dict[str, Any]) -> list[str]:
    """The conclusion on each kernel, followed by its findings."""
    sentences = []
    kernels = row.get("explanation", {}).get("kernels", [])
    for kernel in kernels:
        sentences.append(f"{kernel['name'][:80]}: " * (len(kernels) > 1) + kernel["sentence"])
        for finding in kernel["findings"]:
            place = f" at {finding['source']}" if "source" in finding else ""
            caveat = f" {finding['caveat']}" if "caveat" in finding else ""
            sentences.append(f"{finding['kind']}{place}: {finding['detail']}. Fix: {finding['advice']}.{caveat}")
    return sentences


def notes_of(row: dict[str, Any]) -> list[str]:
    return [*row.get("notes", []), *row.get("explanation", {}).get("notes", [])]
