"""A packet comes out, whole, at the core that it names."""

from functools import lru_cache

from snnrtl.spec.shared.grid import BASE_BITS, PAGE_BITS, PAGE_LOW, Grid, Node

_WITHOUT_PAGE = (1 << BASE_BITS) - 1 - ((1 << PAGE_BITS) - 1 << PAGE_LOW)


@lru_cache
def _nodes_by_base(grid: Grid) -> dict[int, Node]:
    return {grid.base(node): node for node in grid.nodes}


def destination(grid: Grid, first_flit: int) -> Node | None:
    """None if there is no such chip or core: the packet is then dropped, and counted."""
    return _nodes_by_base(grid).get(first_flit & _WITHOUT_PAGE)
