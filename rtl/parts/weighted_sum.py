"""The sum of the weights that a vector of spikes selects, by adders."""

from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.parts.arithmetic import add_all
from snnrtl.rtl.parts.selection import gate
from snnrtl.rtl.parts.signals import Instances, Wire, like, named


@block
def weighted_sum(spikes: Sequence[Wire], weights: Sequence[Wire], total: Wire) -> Instances:
    terms = [like(weight) for weight in weights]
    return (
        [named(f"input{n}", gate(spikes[n], weights[n], terms[n])) for n in range(len(terms))],
        named("tree", add_all(terms, total)),
    )
