"""Adding a table's entry to a sum by tables alone: no adder, and no carry chain."""

from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Wire, named, signed, unsigned
from snnrtl.rtl.parts.wiring import join, resize


@block
def cascade_bit(
    selectors: Sequence[Wire], addend: Sequence[int], before: Sequence[Wire], after: Wire
) -> Instances:
    """One table: (selectors, a bit of the sum so far, the carry) to (sum bit, carry)."""
    address = unsigned(len(selectors) + len(before))
    ones = [bit + pattern.bit_count() for pattern in range(1 << len(before)) for bit in addend]
    return rom(address, ones, after), join([*selectors, *before], address)


@module
def cascade(
    partial: Wire,
    selectors: Sequence[Sequence[Wire]],
    addends: Sequence[Sequence[int]],
    total: Wire,
) -> Instances:
    """Adds a further group to the partial sum, by tables alone.

    Bit k of the second group's sum is `addends[k]`, addressed by `selectors[k]`.
    """
    bits = len(total)
    wide = signed(bits)
    outputs = [unsigned(2 if k < bits - 1 else 1) for k in range(bits)]
    inputs = [[wide(k), *([outputs[k - 1](1)] if k else [])] for k in range(bits)]
    return (
        resize(partial, wide),
        [
            named(f"bit{k}", cascade_bit(selectors[k], addends[k], inputs[k], outputs[k]))
            for k in range(bits)
        ],
        join([output(0) for output in outputs], total),
    )
