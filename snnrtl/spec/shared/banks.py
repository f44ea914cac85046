"""Weights in banks, each of which gives a row in every cycle, and the adders where rows meet."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from snnrtl.spec.base import parameter
from snnrtl.spec.rules import Flag, Whole
from snnrtl.spec.shared.arrangement import PackedSpec, packing_parameter
from snnrtl.spec.shared.raster import Raster

BLOCK_RAM_ROWS = 512  # in its widest shape
LUT_RAM_ROWS = 64
MOST_BANKS = 16
MOST_TABLE_INPUTS = 8


@dataclass(frozen=True, kw_only=True)
class BankedSpec(PackedSpec):
    """A layer whose weights lie in memory."""

    banks: int = parameter(
        1, Whole(1, MOST_BANKS), "memories of weights; each gives a row a cycle", hardware=True
    )
    table_inputs: int = parameter(
        1,
        Whole(1, MOST_TABLE_INPUTS),
        "inputs that share one read, from a table of their summed rows",
        hardware=True,
    )
    block_ram: bool = parameter(
        False, Flag(), "even short memories are block RAM, and not logic", hardware=True
    )
    packing: str = packing_parameter()

    @property
    def banking(self) -> dict[str, Any]:
        """Its parameters, for the dense layer inside another."""
        return {n: getattr(self, n) for n in ("banks", "table_inputs", "block_ram", "packing")}


class WindowStore(NamedTuple):
    """A RAM of whole rows, from which a convolution reads its windows.

    Some channels fire far more than others. So each tap's beats are rotated by its row plus its
    column, and a channel comes to every bank in turn.
    """

    raster: Raster
    parts: int  # the beats of a pixel
    depth: int  # in beats
    groups: int  # of a beat; it is rotated by whole ones
    rotation_bits: int  # those of the amount that count

    @property
    def rotations(self) -> tuple[int, ...]:
        """For each beat of a window."""
        rows, columns = (range(axis.kernel) for axis in self.raster)
        taps = ((y + x) % (1 << self.rotation_bits) for y in rows for x in columns)
        return tuple(amount for amount in taps for _ in range(self.parts))


@dataclass(frozen=True)
class Adders:
    """The tree of one output. Its nodes are the banks' weights, then the sums of its adders."""

    banks: int
    largest: int  # of the unsigned weights
    bits: int  # of a total, which wraps
    doubles: bool = False  # the total can double as it takes a sum
    packed: bool = False

    @cached_property
    def tree(self) -> list[range]:
        """The nodes that each adder takes. A register follows it."""
        room = 2 if self.packed and not self.doubles else 1
        tree, used = list[range](), 0
        while (spare := self.banks + len(tree) - used - room) > 0:
            tree.append(range(used, used := used + min(2 + self.packed, spare + 1)))
        return tree

    @property
    def nodes(self) -> int:
        return self.banks + len(self.tree)

    @property
    def roots(self) -> range:
        """The nodes that the total takes."""
        return range(self.tree[-1].stop if self.tree else 0, self.nodes)

    def adders_after(self, node: int) -> int:
        """On its way to the total."""
        takers = (self.banks + n for n, inputs in enumerate(self.tree) if node in inputs)
        return sum(1 + self.adders_after(taker) for taker in takers)

    @property
    def stages(self) -> int:
        """From a row's address to the total. Unless packed, a register follows the memory."""
        return self.adders_after(0) + 1 + (not self.packed)

    def bits_of(self, node: int) -> int:
        return min(self.bits, max(1, self._most(node).bit_length()))

    def _most(self, node: int) -> int:
        if node < self.banks:
            return self.largest
        return sum(map(self._most, self.tree[node - self.banks]))
