"""The memories of layers. Each is an instance of the one module in `memory.v`."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
from myhdl import block
from numpy.typing import NDArray

from snnrtl.rtl.parts.instance import Pins, instance
from snnrtl.rtl.parts.signals import Instances, Wire, check_widths, constant

MEMORY_MODULE = "top_memory"
_ROWS_AT_ONCE = 256


def _module(address: Wire, entry: Wire, depth: int, more: str) -> str:
    sizes = f".WIDTH({len(entry)}), .DEPTH({max(2, depth)}), .ADDRESS_BITS({len(address)})"
    return f"{MEMORY_MODULE} #({sizes}, {more})"


def as_word(lanes: Iterable[int], bits: int) -> int:
    """Lane 0 is the low bits. A negative one is stored as two's complement."""
    word, mask = 0, (1 << bits) - 1
    for lane in reversed(list(lanes)):
        word = word << bits | lane & mask
    return word


def as_words(rows: NDArray[np.integer], bits: int, offset: int = 0) -> list[int]:
    """As `as_word` for each row of a large array, with `offset` added to every lane."""
    words: list[int] = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        lanes = rows[start : start + _ROWS_AT_ONCE].astype("<i8", order="C") + offset
        planes = np.unpackbits(lanes[..., None].view(np.uint8), 2, bits, "little")
        packed = np.packbits(planes.reshape(len(lanes), -1), 1, "little")
        words += (int.from_bytes(word.tobytes(), "little") for word in packed)
    return words


@block
def file_rom(
    clk: Wire,
    read: Wire | bool,
    address: Wire,
    words: Sequence[int],
    entry: Wire,
    clear: Wire | bool = False,
) -> Instances:
    """A table from a file. The entry follows its address by a cycle, or with `clear` is 0.

    The file is named after its contents, so no other design's can be taken for it.
    """
    digits, padding = -(-len(entry) // 4), [0] * (len(words) < 2)
    text = "".join(f"{word:0{digits}x}\n" for word in (*words, *padding))
    name = f"rom_{hashlib.sha256(text.encode()).hexdigest()[:12]}.hex"
    no_address, no_value = constant(0, len(address)), constant(0, len(entry))
    never: Pins = {"write": [False], "write_address": [no_address], "value": [no_value]}
    return instance(
        _module(address, entry, len(words), f'.FILE("{name}")'),
        {"clk": [clk], **never, "read": [read], "clear": [clear], "address": [address]},
        {"entry": [entry]},
        files={name: text},
    )


@block
def wrapped_ram(
    clk: Wire,
    write: Wire,
    write_address: Wire,
    value: Wire,
    address: Wire,
    entry: Wire,
    read: Wire | None = None,
    depth: int | None = None,
    clear: Wire | bool = False,
) -> Instances:
    """A RAM that a user may replace. With `read`, the entry follows its address by a cycle."""
    check_widths("wrapped_ram", len(value), len(entry))
    check_widths("wrapped_ram's address", len(write_address), len(address))
    registered = f".REGISTERED({read is not None:d})"
    return instance(
        _module(address, entry, depth or 1 << len(address), registered),
        {"clk": [clk], "write": [write], "write_address": [write_address], "value": [value]}
        | {"read": [True if read is None else read], "clear": [clear], "address": [address]},
        {"entry": [entry]},
    )
