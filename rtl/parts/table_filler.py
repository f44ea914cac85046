"""Fills lookup tables from plain weights, with one adder."""

from collections.abc import Sequence

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add, negate_if
from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.selection import pick
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, signed
from snnrtl.rtl.parts.wiring import extract


def _gray(step: int) -> int:
    return step ^ step >> 1


@block
def enable_table(filling: Wire, current: Wire, index: int, enable: Wire) -> Instances:
    @always_comb
    def decode() -> None:
        enable.next = filling and current == index

    return decode


@block
def table_filler(
    clk: Wire,
    rst: Reset,
    filling: Wire,
    weights: Wire,
    weight_bits: int,
    tables: Sequence[range],
    enables: Sequence[Wire],
    address: Wire,
    entry: Wire,
    unfinished: Wire,
) -> Instances:
    """Write one entry in each cycle of `filling`. `tables` holds each table's taps.

    Addresses follow a Gray code, so each entry is the one before plus or minus one weight.
    `weights` must hold still until `unfinished` falls, on the last entry.
    """
    taps = len(weights) // weight_bits
    steps = range(1 << len(address))
    flips = [(_gray(n) ^ _gray(n + 1)).bit_length() - 1 for n in steps[:-1]]
    drops = [_gray(n) >> flip & 1 for n, flip in enumerate(flips)]
    lanes = [signed(weight_bits) for _ in range(taps)]

    current, last_table, table_full, next_table = counter(len(tables)), flag(), flag(), flag()
    step, last_step = like(address), like(address)
    first_tap, flip, changed_tap = counter(taps), counter(taps), counter(taps)
    weight, subtract = signed(weight_bits), flag()
    change, next_entry = signed(weight_bits + 1), like(entry)

    @always_comb
    def decode() -> None:
        address.next = step ^ (step >> 1)
        table_full.next = step == last_step

    @always_comb
    def progress() -> None:
        next_table.next = filling and table_full
        unfinished.next = not (table_full and last_table)

    @always_seq(clk.posedge, reset=rst)
    def sweep() -> None:
        if next_table:
            step.next = 0
            entry.next = 0
        elif filling:
            step.next = step + 1
            entry.next = next_entry

    return (
        decode,
        progress,
        sweep,
        cycle(clk, rst, next_table, len(tables), current, last_table),
        rom(current, [(1 << len(table)) - 1 for table in tables], last_step),
        rom(current, [table.start for table in tables], first_tap),
        rom(step, flips, flip),
        rom(step, drops, subtract),
        add(first_tap, flip, changed_tap),
        pick(changed_tap, lanes, weight),
        [extract(weights, n * weight_bits, lanes[n]) for n in range(taps)],
        negate_if(subtract, weight, change),
        add(entry, change, next_entry),
        [
            named(f"table{n}", enable_table(filling, current, n, enables[n]))
            for n in range(len(tables))
        ],
    )
