"""Registers, read-only tables and RAM. None has a reset."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from myhdl import always, always_comb, block, concat

from snnrtl.rtl.parts.signals import Instance, Instances, Wire, check_widths, like

# `ram`, or another block with its ports.
Ram: TypeAlias = Callable[[Wire, Wire, Wire, Wire, Wire, Wire], Instance]


@block
def register(clk: Wire, enable: Wire | None, value: Wire, held: Wire) -> Instances:
    """Holds a value: from each cycle with `enable` high, or with no `enable` from every cycle.

    Name the instance after the value, unless a variable of the caller names `held`.
    """
    check_widths("register", len(value), len(held))
    if enable is None:

        @always(clk.posedge)
        def capture() -> None:
            held.next = value

    else:

        @always(clk.posedge)
        def capture() -> None:
            if enable:
                held.next = value

    return capture


@block
def shift_register(clk: Wire, step: Wire, newest: Wire, row: Wire) -> Instances:
    """Keeps the latest values in a row, the oldest in the low bits."""
    if len(row) == len(newest):
        return register(clk, step, newest, row)
    width, oldest = len(row), len(newest)

    @always(clk.posedge)
    def slide() -> None:
        if step:
            row.next = concat(newest, row[width:oldest])

    return slide


@block
def rom(address: Wire, contents: Sequence[int], entry: Wire) -> Instances:
    """Looks up a constant, in logic.

    Negative contents are stored as two's complement. Addresses past the end read the last.
    """
    patterns = tuple(int(value) % (1 << len(entry)) for value in contents)

    @always_comb
    def look_up() -> None:
        entry.next = patterns[address]

    return look_up


@block
def ram(
    clk: Wire, write: Wire, write_address: Wire, value: Wire, address: Wire, entry: Wire
) -> Instances:
    """Stores words, with one write port and one asynchronous read port, as LUT RAM has."""
    check_widths("ram", len(value), len(entry))
    check_widths("ram's address", len(write_address), len(address))
    words = [like(entry) for _ in range(1 << len(address))]

    @always(clk.posedge)
    def store() -> None:
        if write:
            words[write_address].next = value

    @always_comb
    def look_up() -> None:
        entry.next = words[address]

    return store, look_up
