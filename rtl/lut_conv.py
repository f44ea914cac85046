"""Lookup convolution: one window of spikes a cycle, summed from tables.

Each group of taps is one lookup unit, and adders join the groups. A group of one is a selector.
A group too wide for one table is a cascade of tables, with no adder.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from myhdl import always_comb, block

from snnrtl.rtl.parts.arithmetic import add_all, reaches
from snnrtl.rtl.parts.loading import load_gate
from snnrtl.rtl.parts.lookup import (
    TableWrite,
    fixed_cascade,
    fixed_unit,
    loadable_cascade,
    loadable_unit,
)
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import gate
from snnrtl.rtl.parts.signals import (
    Instance,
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
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer, stage, valve
from snnrtl.rtl.parts.table_filler import table_filler
from snnrtl.rtl.parts.wiring import extract
from snnrtl.spec.lut_conv import LutConvSpec
from snnrtl.spec.values import signed_bits, span, sum_range

WIDEST_TABLE = 6
CASCADE_HEAD = 5
CASCADE_STEP = 4  # with the bit so far and the carry, six inputs


def _tables_by_group(spec: LutConvSpec) -> list[list[range]]:
    """For each group, the taps of each of its tables."""
    groups = []
    for start, stop in pairwise(accumulate(spec.groups, initial=0)):
        cuts = (
            range(start + CASCADE_HEAD, stop, CASCADE_STEP) if stop - start > WIDEST_TABLE else ()
        )
        groups.append([range(*ends) for ends in pairwise((start, *cuts, stop))])
    return groups


def sum_bits(spec: LutConvSpec, taps: range) -> int:
    """The width of a sum over these taps: only what the weights need, if they are fixed."""
    if spec.loadable:
        return signed_bits(sum_range(spec.weight_range, len(taps)))
    weights = [spec.weights[tap] for tap in taps]
    return signed_bits(span(sum(min(w, 0) for w in weights), sum(max(w, 0) for w in weights)))


@block
def loadable_selector(clk: Wire, spike: Wire, load: Stream, tap: int, total: Wire) -> Instances:
    taken, offered, weight = flag(), like(total), like(total)
    return (
        handshake(load, taken),
        extract(load.tdata, tap * len(total), offered),
        register(clk, taken, offered, weight),
        gate(spike, weight, total),
    )


class Loader:
    """What the units of a loadable kernel are written from."""

    def __init__(self, clk: Wire, load: Stream, spec: LutConvSpec) -> None:
        self.clk, self.load = clk, load
        groups = [group for group in _tables_by_group(spec) if len(group[0]) > 1]
        self.enables = {table: flag() for group in groups for table in group}
        widest = max(self.enables, key=len, default=range(1))
        self.address, self.entry = unsigned(len(widest)), signed(sum_bits(spec, widest))

    def write(self, table: range) -> TableWrite:
        return TableWrite(self.clk, self.enables[table], self.address, self.entry)


@block
def group_sum(
    spikes: Sequence[Wire],
    tables: Sequence[range],
    spec: LutConvSpec,
    loader: Loader | None,
    total: Wire,
) -> Instances:
    so_far = [signed(sum_bits(spec, range(tables[0].start, table.stop))) for table in tables[:-1]]
    so_far.append(total)
    units: list[Instance] = []
    for n, table in enumerate(tables):
        inputs = spikes[table.start : table.stop]
        weights = spec.weights[table.start : table.stop]
        if loader is None and n == 0:
            unit = fixed_unit(inputs, weights, so_far[0])
        elif loader is None:
            unit = fixed_cascade(so_far[n - 1], inputs, weights, so_far[n])
        elif table not in loader.enables:
            unit = loadable_selector(loader.clk, inputs[0], loader.load, table.start, total)
        elif n == 0:
            unit = loadable_unit(inputs, loader.write(table), so_far[0])
        else:
            stored_bits = sum_bits(spec, table)
            unit = loadable_cascade(
                so_far[n - 1], inputs, loader.write(table), stored_bits, so_far[n]
            )
        units.append(named(f"step{n}" if n else "unit", unit))
    return units


@block
def lookup_sum(
    spikes: Sequence[Wire], spec: LutConvSpec, total: Wire, loader: Loader | None = None
) -> Instances:
    """The bare, combinational datapath."""
    groups = _tables_by_group(spec)
    sums = [signed(sum_bits(spec, range(group[0].start, group[-1].stop))) for group in groups]
    return (
        [
            named(f"group{n}", group_sum(spikes, groups[n], spec, loader, sums[n]))
            for n in range(len(groups))
        ],
        named("tree", add_all(sums, total)),
    )


@block
def load_control(rst: Reset, loader: Loader, weight_bits: int, loaded: Wire) -> Instances:
    """The weights stay on the port until the tables are full, so they need no register."""
    clk, load = loader.clk, loader.load
    if not loader.enables:
        return load_gate(clk, rst, load, constant_flag(False), loaded)
    filling, unfinished = flag(), flag()

    @always_comb
    def start() -> None:
        filling.next = load.tvalid and not loaded

    tables, enables = list(loader.enables), list(loader.enables.values())
    filler = table_filler(
        clk,
        rst,
        filling,
        load.tdata,
        weight_bits,
        tables,
        enables,
        loader.address,
        loader.entry,
        unfinished,
    )
    return start, load_gate(clk, rst, load, unfinished, loaded), named("filler", filler)


@block
def lut_conv(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    spec: LutConvSpec,
    s_axis_weights: Stream | None = None,
) -> Instances:
    windows = s_axis.branch() if s_axis_weights else s_axis
    total, fired, loaded = signed(len(m_axis.tdata)), flag(), flag()
    sums = Stream(like(total))
    spikes = [s_axis.tdata(tap) for tap in range(spec.size)]
    loader = Loader(clk, s_axis_weights, spec) if s_axis_weights else None

    loading = []
    if loader:
        # A window is looked up in the cycle that it is taken, so a load finds none in flight.
        loading = [
            named("load", load_control(rst, loader, spec.weight_bits, loaded)),
            valve(loaded, s_axis, windows),
        ]
    return (
        loading,
        named("lookup", lookup_sum(spikes, spec, total, loader)),
        stage(clk, rst, windows.carrying(total), sums),
        reaches(sums.tdata, spec.threshold, fired),
        skid_buffer(clk, rst, sums.carrying(sums.tdata, tuser=fired), m_axis),
    )
