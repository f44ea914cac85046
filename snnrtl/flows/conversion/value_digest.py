"""Tells equal parameters from unequal ones, without turning their arrays into text."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any


def value_digest(value: object) -> str:
    """The same in every process, for plain values, arrays, specs and collections of them."""
    digest = hashlib.sha256()
    for piece in _pieces(value):
        digest.update(b"%d:%b" % (len(piece), piece))
    return digest.hexdigest()


def _pieces(value: Any) -> Iterator[bytes]:
    yield type(value).__name__.encode()
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, Mapping):
        value = list(value.items())
    if hasattr(value, "dtype") and value.dtype.hasobject:
        value = value.tolist()
    if hasattr(value, "dtype"):
        yield f"{value.dtype} {value.shape}".encode()
        yield value.tobytes()
    elif isinstance(value, list | tuple) and set(map(type, value)) != {int}:
        yield b"%d" % len(value)
        for item in value:
            yield from _pieces(item)
    else:
        yield repr(value).encode()
