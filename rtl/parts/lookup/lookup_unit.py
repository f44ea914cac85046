"""The lookup unit for fixed weights. They are its parameters, so units of one size share it."""

from collections.abc import Sequence
from typing import NamedTuple

from snnrtl.rtl.parts.instance import joined, verbatim
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Wire


class _Table(NamedTuple):
    """MyHDL's own table holds numbers only."""

    spikes: Sequence[Wire]
    weights: Sequence[Wire]
    total: Wire

    def __str__(self) -> str:
        taps, address = len(self.spikes), joined(self.spikes)
        lines = ["always @* begin", f"    case ({address})"]
        for pattern in range(1 << taps):
            label = "default" if pattern.bit_count() == taps else f"{taps}'b{pattern:0{taps}b}"
            chosen = [str(weight) for n, weight in enumerate(self.weights) if pattern >> n & 1]
            lines.append(f"        {label}: {self.total} = {' + '.join(chosen) or 0};")
        return "\n".join([*lines, "    endcase", "end"])


@module
def lookup_unit(spikes: Sequence[Wire], w: Sequence[Wire], total: Wire) -> Instances:
    """A lookup unit: the spikes address a table of every sum of the weights, added in advance."""
    return verbatim(_Table(spikes, w, total), [*spikes, *w], [total], "reg")
