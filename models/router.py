"""Dimension-ordered routing: along x until that is right, then along y."""

from snnrtl.spec.router import RouterSpec
from snnrtl.spec.shared.grid import CHIP_AXIS_BITS, CORE_AXIS_BITS, CORE_BITS, LOCAL, OPPOSITE


def _place(chip: int, core: int) -> list[tuple[int, int]]:
    """For x and for y: the chip's, then the core's."""
    chips, cores = 1 << CHIP_AXIS_BITS, 1 << CORE_AXIS_BITS
    return [(chip % chips, core % cores), (chip // chips % chips, core // cores % cores)]


def way_out(spec: RouterSpec, way_in: str, first_flit: int) -> str:
    """A packet never turns back, and never from y to x."""
    (x, y), (own_x, own_y) = (
        _place(first_flit >> CORE_BITS, first_flit),
        _place(spec.chip, spec.core),
    )
    if x != own_x and way_in not in ("north", "south"):
        return OPPOSITE.get(way_in, "east" if x > own_x else "west")
    if y == own_y:
        return LOCAL
    return OPPOSITE[way_in] if way_in in ("north", "south") else "south" if y > own_y else "north"
