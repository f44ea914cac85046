"""Lookup units: a group of spikes is the address of its weights' sum."""

from collections.abc import Sequence
from typing import NamedTuple

from myhdl import always_comb, block, intbv

from snnrtl.rtl.parts.memory import ram, rom
from snnrtl.rtl.parts.signals import Instances, Wire, named, signed, unsigned
from snnrtl.rtl.parts.wiring import join, resize


class TableWrite(NamedTuple):
    """How a loadable table is filled. Address and value may be wider than the table's."""

    clk: Wire
    enable: Wire
    address: Wire
    value: Wire


def subset_sums(weights: Sequence[int]) -> list[int]:
    """The table: bit i of the address selects weight i."""
    sums = [0]
    for weight in weights:
        sums += [entry + weight for entry in sums]
    return sums


@block
def fixed_unit(spikes: Sequence[Wire], weights: Sequence[int], total: Wire) -> Instances:
    if len(weights) > 1:
        address = unsigned(len(spikes))
        return rom(address, subset_sums(weights), total), join(spikes, address)

    spike, bits = spikes[0], len(total)
    pattern = weights[0] % (1 << bits)

    @always_comb
    def selector() -> None:
        total.next = intbv(pattern)[bits:] if spike else intbv(0)[bits:]

    return selector


@block
def loadable_unit(spikes: Sequence[Wire], write: TableWrite, total: Wire) -> Instances:
    address, write_address = unsigned(len(spikes)), unsigned(len(spikes))
    value = signed(len(total))
    return (
        ram(write.clk, write.enable, write_address, value, address, total),
        join(spikes, address),
        resize(write.address, write_address),
        resize(write.value, value),
    )


@block
def cascade_bit(
    selectors: Sequence[Wire], addend: Sequence[int], before: Sequence[Wire], after: Wire
) -> Instances:
    """One table: (selectors, a bit of the sum so far, the carry) to (sum bit, carry)."""
    address = unsigned(len(selectors) + len(before))
    ones = [bit + pattern.bit_count() for pattern in range(1 << len(before)) for bit in addend]
    return rom(address, ones, after), join([*selectors, *before], address)


@block
def cascade(
    partial: Wire,
    selectors: Sequence[Sequence[Wire]],
    addends: Sequence[Sequence[int]],
    total: Wire,
) -> Instances:
    """Add a second group to `partial` by tables alone.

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


@block
def fixed_cascade(
    partial: Wire, spikes: Sequence[Wire], weights: Sequence[int], total: Wire
) -> Instances:
    sums, bits = subset_sums(weights), range(len(total))
    addends = [[entry >> k & 1 for entry in sums] for k in bits]
    return named("sum", cascade(partial, [spikes for _ in bits], addends, total))


@block
def loadable_cascade(
    partial: Wire, spikes: Sequence[Wire], write: TableWrite, stored_bits: int, total: Wire
) -> Instances:
    """The group's sums are in RAM, so each table of the cascade takes one stored bit."""
    stored = signed(stored_bits)
    selectors = [[stored(min(k, stored_bits - 1))] for k in range(len(total))]
    return (
        named("table", loadable_unit(spikes, write, stored)),
        named("sum", cascade(partial, selectors, [(0, 1)] * len(total), total)),
    )
