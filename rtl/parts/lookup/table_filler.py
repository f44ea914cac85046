"""Fills lookup tables from plain weights: one entry a cycle, with one adder.

Each weight doubles the entries so far: the new ones are the old ones plus that weight. The filler
keeps its own copy of the old ones, so it needs each weight only once, and never reads a table.
"""

from collections.abc import Sequence
from typing import NamedTuple

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.lookup.loading import load_gate
from snnrtl.rtl.parts.lookup.weight_fetch import Fetch, fetch_by_number, fetch_by_turns
from snnrtl.rtl.parts.memory import ram, rom
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant_flag,
    flag,
    like,
    named,
    signed,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream
from snnrtl.rtl.parts.wiring import resize
from snnrtl.spec.values import signed_bits, signed_range, sum_range


class TableWrites(NamedTuple):
    """An entry may be written several times over; the last one is right."""

    filling: Wire
    enables: Wire  # a bit for each table
    address: Wire
    entry: Wire


@block
def entries(clk: Wire, step: Wire, weight: Wire, address: Wire, entry: Wire) -> Instances:
    """Works out the entry for `step`, a cycle later. Step 0 must last two, to reach the copy."""
    half = 1 << len(step) - 1
    source, copy_address = unsigned(len(step) - 1), unsigned(len(step) - 1)
    older = signed(signed_bits(sum_range(signed_range(len(weight)), len(source))))
    kept, total, copying = like(older), like(entry), flag()
    without_top_bit = [n - (1 << n.bit_length() >> 1) for n in range(2 * half)]

    @always_comb
    def lower_half() -> None:
        copying.next = address < half

    @always(clk.posedge)
    def emit() -> None:
        address.next = step
        entry.next = 0 if step == 0 else total

    return (
        lower_half,
        emit,
        rom(step, without_top_bit, source),
        resize(address, copy_address),
        resize(entry, kept),
        ram(clk, copying, copy_address, kept, source, older),
        add(older, weight, total),
    )


@block
def table_filler(
    clk: Wire,
    rst: Reset,
    load: Stream,
    busy: Wire | None,
    loaded: Wire,
    weight_bits: int,
    packed: bool,
    sizes: Sequence[int],
    writes: TableWrites,
) -> Instances:
    """Turns loaded weights into the tables of their sums, one entry a cycle.

    `sizes` are the taps of a kernel's tables. A beat holds one weight, or one kernel.

    A weight stays on the port while its entries are made.
    """
    filling, enables, address, entry = writes
    is_serial = len(load.tdata) == weight_bits
    repeating = sizes[:1] if is_serial and len(set(sizes)) == 1 else sizes
    table_ends = [n == size - 1 for size in repeating for n in range(size)]
    weight_ends = [n > 0 and not n & n + 1 for n in range(1 << len(address))]
    last_table = len(enables) - 1

    fetch, step = Fetch(signed(weight_bits)), like(address)
    next_weight, last_tap, ends_table = fetch.next_weight, fetch.last_tap, fetch.ends_table
    clear, start, has_weight, ends_weight, table_full, done = (flag() for _ in range(6))
    fetcher = fetch_by_turns if packed and not is_serial else fetch_by_number
    any_tap = constant_flag(is_serial)

    @always_comb
    def decode() -> None:
        start.next = clear and load.tvalid and not filling
        next_weight.next = has_weight and ends_weight
        done.next = table_full and enables[last_table]

    @always_comb
    def take() -> None:
        load.tready.next = next_weight and (last_tap or any_tap)

    @always_seq(clk.posedge, reset=rst)
    def sweep() -> None:
        has_weight.next = filling and load.tvalid and not next_weight and not table_full
        table_full.next = next_weight and ends_table
        if next_weight and ends_table:
            step.next = 0
        elif has_weight:
            step.next = step + 1
        if start:
            filling.next = True
            enables.next = 1
        elif table_full:
            filling.next = not done
            enables.next = enables << 1

    return (
        decode,
        take,
        sweep,
        load_gate(clk, rst, load.tvalid, busy, done, loaded, clear),
        named("fetch", fetcher(clk, rst, load.tdata, table_ends, fetch)),
        rom(step, weight_ends, ends_weight),
        entries(clk, step, fetch.weight, address, entry),
    )
