"""Makes a large trace from a real one, by repeating all its events later in time with new ids."""

from __future__ import annotations

import gzip
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

ID_STEP = 1_000_000


def repeat_kineto(source: Path, target: Path, size: int) -> None:
    text = gzip.decompress(source.read_bytes())
    start = text.index(b"[", text.index(b'"traceEvents"')) + 1
    last_event = text.rindex(b'"ph"')
    end = re.compile(rb"\}\s*\]").search(text, last_event).start() + 1  # type: ignore[union-attr]
    pieces = re.split(rb'("(?:ts|id|correlation|[Ee]xternal id)": )(\d+)', text[start:end])
    keys, numbers = pieces[1::3], [int(number) for number in pieces[2::3]]
    times = [number for key, number in zip(keys, numbers) if key.startswith(b'"ts"') and number > 0]
    steps = [max(times) - min(times) + 1000 if key.startswith(b'"ts"') else ID_STEP for key in keys]
    with target.open("wb") as out:
        out.write(text[:end])
        for copy in range(1, -(-size // (end - start))):
            pieces[2::3] = [b"%d" % (number + copy * step) for number, step in zip(numbers, steps)]
            out.write(b"," + b"".join(pieces))
        out.write(text[end:])


def varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*encoded, value])


def fields(message: bytes) -> Iterator[tuple[int, int, bytes, bytes]]:
    """Each field's number, its value if an integer, its content if a message, and all its bytes."""
    at = 0

    def take() -> int:
        nonlocal at
        value = shift = 0
        while message[at] & 0x80:
            value, shift, at = value | (message[at] & 0x7F) << shift, shift + 7, at + 1
        at += 1
        return value | message[at - 1] << shift

    while at < len(message):
        start, tag = at, take()
        value = take() if tag & 7 in (0, 2) else 0
        content = at
        at += {0: 0, 1: 8, 2: value, 5: 4}[tag & 7]
        yield tag >> 3, value, message[content:at], message[start:at]


def nested(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def others(message: bytes, number: int) -> bytes:
    return b"".join(whole for each, _, _, whole in fields(message) if each != number)


def repeated(message: bytes, number: int) -> list[bytes]:
    return [content for each, _, content, _ in fields(message) if each == number]


def repeat_xspace(source: Path, target: Path, size: int) -> None:
    plane_field, line_field, event_field, offset_field, period_ps = 1, 3, 4, 2, 10**12
    space = gzip.decompress(source.read_bytes())
    planes = repeated(space, plane_field)
    copies = 1 + (size - len(space)) // sum(len(line) for plane in planes for line in repeated(plane, line_field))

    def longer(line: bytes) -> bytes:
        events = []
        for event in repeated(line, event_field):
            offset = sum(value for number, value, _, _ in fields(event) if number == offset_field)
            head = b"".join(whole for number, _, _, whole in fields(event) if number < offset_field)
            events.append((head + varint(offset_field << 3), offset, others(event, offset_field)[len(head) :]))
        moved = (
            b"".join(
                nested(event_field, head + varint(offset + copy * period_ps) + tail) for head, offset, tail in events
            )
            for copy in range(copies)
        )
        return nested(line_field, others(line, event_field) + b"".join(moved))

    with target.open("wb") as out:
        for plane in planes:
            head = b"".join(whole for number, _, _, whole in fields(plane) if number < line_field)
            lines = b"".join(map(longer, repeated(plane, line_field)))
            out.write(nested(plane_field, head + lines + others(plane, line_field)[len(head) :]))
        out.write(others(space, plane_field))


def repeat_nsys(source: Path, target: Path, size: int, without: str = "") -> None:
    target.write_bytes(gzip.decompress(source.read_bytes()))
    with closing(sqlite3.connect(target, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        if without:
            database.executescript(f"DROP TABLE {without}; VACUUM")
        steps = {"start": 10**10, "end": 10**10, "correlationId": ID_STEP}
        statements = []
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            (rows,) = database.execute(f"SELECT max(rowid) FROM {table}").fetchone()
            if "start" in columns and rows:
                terms = [f"[{name}] + ?1 * {steps[name]}" if name in steps else f"[{name}]" for name in columns]
                statements.append(f"INSERT INTO {table} SELECT {', '.join(terms)} FROM {table} WHERE rowid <= {rows}")
        copy = 0
        while target.stat().st_size < size:
            copy += 1
            for statement in statements:
                database.execute(statement, (copy,))
