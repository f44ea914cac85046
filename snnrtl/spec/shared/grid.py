"""Where the cores of a mesh lie, and how a packet's base segment names one.

From its lowest bit, the base holds the core's x and y on its chip, a page of 256 axons, and the
chip's x and y.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import product
from typing import NamedTuple

from snnrtl.spec.ports import Field, Port, last_flag
from snnrtl.spec.values import unsigned_range

CORE_AXIS_BITS, PAGE_BITS, CHIP_AXIS_BITS, AXON_BITS = 5, 4, 4, 8
PAGE_LOW = 2 * CORE_AXIS_BITS
CORE_BITS, CHIP_BITS = PAGE_LOW + PAGE_BITS, 2 * CHIP_AXIS_BITS
BASE_BITS = CORE_BITS + CHIP_BITS
MOST_AXONS = 1 << PAGE_BITS + AXON_BITS
FLIT_BITS = 32
MOST_FLIT_BITS = 63

LOCAL = "local"
STEPS = {"north": (0, -1), "east": (1, 0), "south": (0, 1), "west": (-1, 0)}
OPPOSITE = {"north": "south", "east": "west", "south": "north", "west": "east"}


class Marker(IntEnum):
    """A marker has its kind in the page's place."""

    NEXT_PLANE = 0
    CREDIT = 1
    END_OF_STEP = 2
    END_OF_SAMPLE = 3


class Node(NamedTuple):
    x: int
    y: int

    @property
    def name(self) -> str:
        return f"x{self.x}y{self.y}"

    def towards(self, side: str) -> "Node":
        return Node(self.x + STEPS[side][0], self.y + STEPS[side][1])


class Grid(NamedTuple):
    """In cores. Chips at the far edges may be smaller than the others."""

    width: int
    height: int
    chip_width: int
    chip_height: int

    @property
    def nodes(self) -> list[Node]:
        return [Node(x, y) for y, x in product(range(self.height), range(self.width))]

    def sides(self, node: Node) -> list[str]:
        """Those on which it has a neighbour."""
        beyond = {side: node.towards(side) for side in STEPS}
        return [s for s, (x, y) in beyond.items() if 0 <= x < self.width and 0 <= y < self.height]

    def chip_of(self, node: Node) -> int:
        """Chips are numbered row by row."""
        columns = -(-self.width // self.chip_width)
        return node.y // self.chip_height * columns + node.x // self.chip_width

    @property
    def chips(self) -> int:
        return self.chip_of(self.nodes[-1]) + 1

    def base(self, node: Node, page: int = 0) -> int:
        (chip_x, x), (chip_y, y) = divmod(node.x, self.chip_width), divmod(node.y, self.chip_height)
        chip = chip_x | chip_y << CHIP_AXIS_BITS
        return x | y << CORE_AXIS_BITS | page << PAGE_LOW | chip << CORE_BITS

    def path(self, source: Node, sink: Node) -> Iterator[tuple[Node, str]]:
        """The links on the way: along x, then along y."""
        while source != sink:
            across = "east" if sink.x > source.x else "west"
            side = across if sink.x != source.x else "south" if sink.y > source.y else "north"
            yield source, side
            source = source.towards(side)


def flit_port(name: str, bits: int = FLIT_BITS) -> Port:
    flit = Field("flit", unsigned_range(bits), "part of a packet; its lowest bits come first")
    return Port(name, (flit, last_flag("the packet's last flit")))
