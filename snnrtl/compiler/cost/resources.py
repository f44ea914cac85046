"""Logic and memories, and what they take of each family of FPGA."""

from dataclasses import dataclass
from typing import NamedTuple

from snnrtl.compiler.cost.memories import Memory, mapped

LUT4S_FOR_A_LUT6 = 1.4  # in control logic and multiplexers


class Resources(NamedTuple):
    """By the names of `snnrtl synth`."""

    luts: int  # LUT RAM included
    ffs: int
    bram18: float
    ram_luts: int


@dataclass(frozen=True)
class Area:
    """Areas add up, and a number multiplies one."""

    luts: float = 0  # of six inputs
    ffs: float = 0
    lut4s: float = 0  # the same logic in LUTs of four inputs
    memories: tuple[Memory, ...] = ()

    def __add__(self, other: "Area") -> "Area":
        logic = self.luts + other.luts, self.ffs + other.ffs, self.lut4s + other.lut4s
        return Area(*logic, self.memories + other.memories)

    def __mul__(self, count: float) -> "Area":
        memories = tuple(each._replace(copies=each.copies * count) for each in self.memories)
        return Area(self.luts * count, self.ffs * count, self.lut4s * count, memories)

    __rmul__ = __mul__

    def on(self, family: str = "xc7") -> Resources:
        luts, ffs, bram18, ram_luts = (
            self.luts if family == "xc7" else self.lut4s,
            self.ffs,
            0.0,
            0.0,
        )
        for memory in self.memories:
            own = mapped(memory._replace(copies=1), family)
            luts += memory.copies * (own.luts + own.ram_luts)
            ffs += memory.copies * own.ffs
            bram18 += memory.copies * own.bram18
            ram_luts += memory.copies * own.ram_luts
        return Resources(round(luts), round(ffs), bram18, round(ram_luts))


def logic(luts: float, ffs: float = 0, lut4s: float | None = None) -> Area:
    """`luts` are those of xc7. Give `lut4s` where ECP5 and iCE40 are not at the usual ratio."""
    return Area(luts, ffs, luts * LUT4S_FOR_A_LUT6 if lut4s is None else lut4s)


def ram(width: int, depth: int, registered: bool = True, one_address: bool = False) -> Area:
    """A `wrapped_ram`: `registered` if it has `read`; `one_address` if it writes where it reads."""
    return Area(memories=(Memory(width, depth, False, registered, one_address),) * (width > 0))


def rom(width: int, depth: int) -> Area:
    """A `file_rom`."""
    return Area(memories=(Memory(width, depth, True),) * (width > 0))
