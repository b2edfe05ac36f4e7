"""Writes XLA's HloSnapshot: a module, and the values of its arguments."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import Any

# LiteralProto has a field for each type. These are NumPy's names.
_VALUE_FIELDS = {
    "bool": 2,
    "uint8": 3,
    "int32": 4,
    "int64": 5,
    "uint32": 6,
    "uint64": 7,
    "float32": 8,
    "float64": 9,
    "float16": 11,
    "complex64": 12,
    "bfloat16": 13,
    "int8": 15,
    "uint16": 16,
    "int16": 17,
    "complex128": 18,
    "float8_e5m2": 19,
    "float8_e4m3fn": 20,
    "int4": 21,
    "uint4": 22,
    "float8_e4m3b11fnuz": 23,
    "float8_e5m2fnuz": 24,
    "float8_e4m3fnuz": 25,
    "int2": 26,
    "uint2": 27,
    "float8_e4m3": 28,
    "float8_e3m4": 29,
    "float4_e2m1fn": 32,
    "float8_e8m0fnu": 33,
}
_STORED_AS_VARINTS = {"int32", "int64", "uint32", "uint64"}
_LENGTH_DELIMITED = 2


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _field(number: int, *parts: bytes) -> list[bytes]:
    return [_varint(number << 3 | _LENGTH_DELIMITED) + _varint(sum(map(len, parts))), *parts]


def _submessages(message: bytes, wanted: int) -> Iterator[bytes]:
    position = 0

    def take_varint() -> int:
        nonlocal position
        value = shift = 0
        while True:
            byte = message[position]
            position += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    while position < len(message):
        number, kind = divmod(take_varint(), 8)
        size = {1: 8, 5: 4}.get(kind) or take_varint()
        if kind == _LENGTH_DELIMITED and number == wanted:
            yield message[position : position + size]
        position += size if kind != 0 else 0


def _varints(array: Any) -> bytes:
    numpy = sys.modules["numpy"]
    values = array.reshape(-1).astype("int64" if array.dtype.kind == "i" else "uint64").view("uint64")
    width = max(1, -(-int(values.max(initial=0)).bit_length() // 7))
    digits = numpy.empty((values.size, width), "uint8")
    present = numpy.ones((values.size, width), "bool")
    for place in range(width):
        rest = values >> numpy.uint64(7)
        digits[:, place] = (values.astype("uint8") & 0x7F) | ((rest != 0).astype("uint8") << 7)
        present[:, place] = (values != 0) | (place == 0)
        values = rest
    return bytes(digits[present].tobytes())


def parameter_shapes(module: bytes) -> list[bytes]:
    """The ShapeProtos in an HloModuleProto's host_program_shape."""
    return [shape for program in _submessages(module, 4) for shape in _submessages(program, 1)]


def can_hold(array: Any) -> bool:
    return array.dtype.name in _VALUE_FIELDS


def snapshot(module: bytes, arrays: Sequence[Any]) -> list[bytes]:
    """Its parts. `arrays` are NumPy's, one for each parameter, which must be in the default layout."""
    parts = _field(1, *_field(1, module))
    for shape, array in zip(parameter_shapes(module), arrays):
        values = _varints(array) if array.dtype.name in _STORED_AS_VARINTS else array.tobytes(order="C")
        parts += _field(2, *_field(1, shape), *_field(_VALUE_FIELDS[array.dtype.name], values))
    return parts
