"""Protobuf read by field number, apart from jprof's code."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

Message = defaultdict[int, list[Any]]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(data: bytes) -> Message:
    """The values of each field: numbers, or bytes."""
    found: Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        if tag & 7 == 0:
            value, at = _varint(data, at)
            found[tag >> 3].append(value)
        else:
            size, at = _varint(data, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
            found[tag >> 3].append(data[at : at + size])
            at += size
    return found


def first(message: Message, number: int, default: Any = 0) -> Any:
    return message[number][0] if message[number] else default


def numbers(values: Iterable[int | bytes]) -> Iterator[int]:
    """A repeated number, packed or not."""
    for value in values:
        if isinstance(value, int):
            yield value
            continue
        at = 0
        while at < len(value):
            number, at = _varint(value, at)
            yield number


def signed_numbers(values: Iterable[int | bytes]) -> Iterator[int]:
    """A repeated sint64."""
    return (number >> 1 ^ -(number & 1) for number in numbers(values))
