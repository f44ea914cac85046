from dataclasses import dataclass

from snnrtl.spec.base import Spec, parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Port
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.grid import (
    BASE_BITS,
    CHIP_BITS,
    FLIT_BITS,
    LOCAL,
    MOST_FLIT_BITS,
    PAGE_LOW,
    STEPS,
    flit_port,
)

SPARE_BITS = 8  # beside the base: a packet's first flit holds at least one axon
SIDES = (LOCAL, *STEPS)


def port_name(stem: str, suffix: str) -> str:
    """The local port, or a mesh's first, has no suffix."""
    return stem if suffix in (LOCAL, "x0y0") else f"{stem}_{suffix}"


@dataclass(frozen=True, kw_only=True)
class RoutingSpec(Spec):
    flit_bits: int = parameter(
        FLIT_BITS, Whole(BASE_BITS + SPARE_BITS, MOST_FLIT_BITS), "width of a flit"
    )
    depth: int = parameter(15, Whole(1, 255), "flits that each input holds, at the least")

    def flit_ports(self, suffixes: list[str]) -> list[Port]:
        names = (port_name(stem, each) for stem in (DATA_IN, DATA_OUT) for each in suffixes)
        return [flit_port(name, self.flit_bits) for name in names]


@dataclass(frozen=True, kw_only=True)
class RouterSpec(RoutingSpec):
    chip: int = parameter(0x11, Whole(0, (1 << CHIP_BITS) - 1), "its own chip: x + 16 y")
    core: int = parameter(0x21, Whole(0, (1 << PAGE_LOW) - 1), "its own core: x + 32 y")

    def list_ports(self) -> list[Port]:
        return self.flit_ports(list(SIDES))
