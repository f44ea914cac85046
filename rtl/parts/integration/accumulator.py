"""One output's adders: a weight from each bank in every cycle, and the total of a pass.

Weights are unsigned, so above their own bits an adder is only a carry chain. Packed, an adder takes
three inputs at the price of two.
"""

from collections.abc import Sequence

from myhdl import always, block

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.lookup.xc7 import carry_chain, column_adder, lut
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose
from snnrtl.rtl.parts.signals import Instances, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.wiring import resize
from snnrtl.spec.shared.banks import Adders


class Orders:
    """What all accumulators do in a cycle. Each comes straight from a flip-flop."""

    def __init__(self, doubles: bool) -> None:
        self.advance = flag(True)  # the pipeline moves
        self.change = flag()  # the totals take what it brings
        self.hand_over = flag()  # and that ends a pass
        self.clear = flag()
        self.double = flag() if doubles else None  # first


@block
def _sum(terms: Sequence[Wire], total: Wire, packed: bool) -> Instances:
    """Adds two unsigned values, or if `packed` up to three. The sum wraps."""
    if not packed:
        return add(terms[0], terms[1], total)
    columns = [[term(n) for term in terms if n < len(term)] for n in range(len(total))]
    return column_adder(columns, total)


@block
def _doubling_sum(double: Wire, old: Wire, addend: Wire, total: Wire, packed: bool) -> Instances:
    """Adds to `old`, or to twice that. Packed, the choice shares the adder's LUTs."""
    if not packed:
        doubled, chosen = like(old), like(old)
        return (
            resize(old, doubled, 1),
            choose(double, old, doubled, chosen),
            add(addend, chosen, total),
        )
    differ, cells = [flag() for _ in range(len(total))], []
    for n in range(len(total)):
        below, own = [old(n - 1)] if n else [], [addend(n)] if n < len(addend) else []
        inputs, truth = [double, old(n), *below, *own], []
        for address in range(1 << len(inputs)):
            chosen_bit = (address >> 2) * len(below) if address & 1 else address >> 1
            truth.append((chosen_bit ^ (address >> len(inputs) - 1) * len(own)) & 1)
        cells.append(named(f"bit{n}", lut(inputs, truth, differ[n])))
    either = [addend(n) if n < len(addend) else False for n in range(len(total))]
    return cells, carry_chain(differ, either, total)


@module
def weight_accumulator(
    clk: Wire, orders: Orders, weights: list[Wire], kept: Wire, adders: Adders
) -> Instances:
    """Adds up one output's weights, and keeps the total for reading when a pass ends."""
    total, more = like(kept), like(kept)
    sums = [unsigned(adders.bits_of(node)) for node in range(adders.banks, adders.nodes)]
    nodes, instances = [*weights, *(like(each) for each in sums)], []
    for n, inputs in enumerate(adders.tree):
        instances += [
            named(f"sum{n}", _sum([nodes[each] for each in inputs], sums[n], adders.packed)),
            named(f"held{n}", register(clk, orders.advance, sums[n], nodes[adders.banks + n])),
        ]
    addends = [nodes[each] for each in adders.roots]

    @always(clk.posedge)
    def accumulate() -> None:
        if orders.clear:
            total.next = 0
        elif orders.change:
            total.next = more

    if orders.double is None:
        last = _sum([total, *addends], more, adders.packed)
    else:
        last = _doubling_sum(orders.double, total, addends[0], more, adders.packed)
    return accumulate, instances, named("add", last), register(clk, orders.hand_over, more, kept)
