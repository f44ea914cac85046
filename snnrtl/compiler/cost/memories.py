"""What a memory becomes: block RAM, LUT RAM or logic. It follows yosys's own choice and prices."""

from collections.abc import Iterator
from functools import cache
from math import ceil
from typing import NamedTuple

_PRICE_OF_A_MUX = 0.5  # for each bit that it chooses from
_SHORTEST_SHIFT_REGISTER = 3


class Memory(NamedTuple):
    width: int
    depth: int
    is_rom: bool = False
    registered: bool = True
    one_address: bool = False
    shifts: bool = False  # it is a delay line
    copies: float = 1


class Mapping(NamedTuple):
    price: float  # yosys takes the lowest
    luts: float = 0
    ffs: float = 0
    bram18: float = 0
    ram_luts: float = 0


class _Cell(NamedTuple):
    """One shape of a RAM cell."""

    depth: int
    width: int
    price: float
    size: float  # in RAMB18, or in LUTs


class _Family(NamedTuple):
    blocks: list[_Cell]
    byte: int  # the bits of a block that share a write enable
    lut_rams: list[_Cell]
    one_address_rams: list[_Cell]
    lut_inputs: int
    rom_bit_price: float


def _shapes(bits: int, widths: tuple[int, ...], price: float, size: float) -> list[_Cell]:
    """`bits` leaves out the ninth bit of each byte."""
    return [_Cell(bits >> width.bit_length() - 1, width, price, size) for width in widths]


_TO_36 = (1, 2, 4, 9, 18, 36)
_FAMILIES = {
    "xc7": _Family(
        [
            *_shapes(1 << 14, _TO_36, 129, 1),
            *_shapes(1 << 15, (*_TO_36, 72), 257, 2),
            _Cell(1 << 16, 1, 513, 4),
        ],
        9,
        [_Cell(32, 6, 8, 4), _Cell(64, 3, 8, 4), _Cell(128, 1, 8, 4)],
        _shapes(256, (8, 4, 2, 1), 8, 4),
        6,
        1 / 64,
    ),
    "ecp5": _Family(_shapes(1 << 14, _TO_36, 128, 1), 9, [_Cell(16, 4, 4, 6)], [], 4, 1 / 16),
    "ice40": _Family(_shapes(1 << 12, (2, 4, 8, 16), 64, 0.25), 1, [], [], 4, 1 / 16),
}


def mux_luts(ways: int, lut_inputs: int = 6) -> float:
    """Of one bit."""
    return ceil((ways - 1) / 3) if lut_inputs == 6 else ceil((ways - 1) * 0.75)


def _mappings(memory: Memory, family: _Family) -> Iterator[Mapping]:
    width, depth, inputs = memory.width, max(2, memory.depth), family.lut_inputs
    register = width * memory.registered
    if memory.is_rom:
        tables = -(-depth >> inputs)
        # Few rows have few different columns.
        columns = min(width, (1 << min(depth, 24)) - 2)
        luts = columns * (tables + mux_luts(tables, inputs))
        yield Mapping(width * depth * family.rom_bit_price, luts, columns)
    else:
        luts = width * mux_luts(depth, inputs) + depth
        yield Mapping(width * depth, luts, width * depth + register)
        for cell in family.lut_rams + family.one_address_rams * memory.one_address:
            rows, across = -(-depth // cell.depth), -(-width // cell.width)
            price = rows * (across + (cell.price - 1) * width / cell.width)
            price += _PRICE_OF_A_MUX * ((rows - 1) * width + rows * (rows > 1))
            luts = width * mux_luts(rows, inputs) + rows * (rows > 1)
            yield Mapping(price, luts, register, 0, rows * across * cell.size)
    for cell in family.blocks if memory.registered else ():
        # The rows of a deep memory lie side by side, and share cells.
        rows, byte = -(-depth // cell.depth), 1 if memory.is_rom else min(family.byte, cell.width)
        cells = -(-rows * -(-width // byte) * byte // cell.width)
        enables = rows * (rows > 1 and not memory.is_rom)
        price = cells * cell.price + _PRICE_OF_A_MUX * ((rows - 1) * width + enables) + 2
        luts = width * mux_luts(rows, inputs) + enables
        yield Mapping(price, luts, (rows - 1).bit_length(), cells * cell.size)


@cache
def mapped(memory: Memory, family: str) -> Mapping:
    if memory.shifts:
        in_luts = family == "xc7" and memory.depth >= _SHORTEST_SHIFT_REGISTER
        bits = memory.width * (-(-memory.depth // 32) if in_luts else memory.depth)
        return Mapping(0, ram_luts=bits) if in_luts else Mapping(0, ffs=bits)
    return min(_mappings(memory, _FAMILIES[family]), key=lambda each: each.price)
