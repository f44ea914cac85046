"""An accumulator for each output of a pass, and the reading of their totals, a few a cycle.

Weights are stored with an offset that makes them unsigned, so above a weight's own bits an adder
is only a carry chain. One more accumulator adds up the offsets, which are taken off on the way
out. Totals wrap, but every difference fits.
"""

from typing import NamedTuple, Self

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add, subtract
from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.lanes import each_lane
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose, pick_half
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    counter,
    flag,
    like,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import join, resize
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.values import BIT, unsigned_range

_HALVINGS_A_STAGE = 2  # one LUT of six inputs


class Orders:
    """What all accumulators do in a cycle. With spikes of one bit, they never double."""

    def __init__(self, spec: DenseLayerSpec) -> None:
        self.change, self.hand_over = flag(), flag()
        self.double = flag() if spec.input.bits > 1 else None


class BankShape(NamedTuple):
    """All that the bank needs to know of its layer. Layers that agree in it share a module."""

    accumulators: int
    outputs: int
    lanes: int
    bits: int  # of a sum
    offset: int
    weight_bits: int  # with the offset

    @classmethod
    def of(cls, spec: DenseLayerSpec) -> Self:
        offset = max(0, -int(spec.rows.min()))
        stored = max(1, (int(spec.rows.max(initial=0)) + offset).bit_length())
        sizes = spec.accumulators, spec.outputs, spec.output_lanes, spec.output.bits
        return cls(*sizes, offset, stored)


@module
def weight_accumulator(
    clk: Wire, clear: Wire, orders: Orders, weight: Wire, kept: Wire
) -> Instances:
    """Adds up one output's weights, and keeps the total for reading when a pass ends."""
    total, more, doubled = like(kept), like(kept), like(kept)
    changed = more if orders.double is None else like(kept)

    @always(clk.posedge)
    def accumulate() -> None:
        if clear:
            total.next = 0
        elif orders.change:
            total.next = changed

    instances = accumulate, add(total, weight, more), register(clk, orders.hand_over, total, kept)
    if orders.double is None:
        return instances
    return instances, resize(total, doubled, 1), choose(orders.double, more, doubled, changed)


@block
def _read_out(
    clk: Wire, rst: Reset, hand_over: Wire, reads: Stream, freed: Wire, shape: BankShape
) -> Instances:
    """Counts through the output beats of a pass, in `reads`. The last pass may have fewer."""
    last_read = shape.accumulators // shape.lanes - 1
    beats = shape.outputs // shape.lanes
    taken, ends_pass, beat = flag(), flag(), counter(beats)
    is_short = shape.outputs % shape.accumulators > 0
    ends_step = flag() if is_short else ends_pass

    @always_comb
    def decode() -> None:
        ends_pass.next = reads.tdata == last_read

    @always_comb
    def finish() -> None:
        freed.next = taken and (ends_pass or ends_step)

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if freed:
            reads.tvalid.next = False
            reads.tdata.next = 0
        elif taken:
            reads.tdata.next = reads.tdata + 1
        elif hand_over:
            reads.tvalid.next = True

    counting = [cycle(clk, rst, taken, beats, beat, ends_step)] if is_short else []
    return decode, finish, advance, handshake(reads, taken), counting


@module
def accumulator_bank(
    clk: Wire,
    rst: Reset,
    orders: Orders,
    weights: Wire,
    freed: Wire,
    results: Stream,
    shape: BankShape,
) -> Instances:
    """Adds up the weights of a pass, and gives the sums while the next pass runs.

    After `hand_over` the accumulators start afresh. The next must wait until `freed`.
    """
    bits, beats = shape.bits, shape.accumulators // shape.lanes
    every_total, offsets = unsigned(bits * shape.accumulators), unsigned(bits)
    one_offset = unsigned(shape.weight_bits)
    reads, clear = Stream(counter(beats)), flag()

    flow = Dataflow(clk, reads.tready)
    picked = Value(every_total, unsigned_range(len(every_total)), 0, "totals")
    for done, place in enumerate(reversed(range((beats - 1).bit_length())), 1):
        half = unsigned_range(len(results.tdata) << place)
        second = Value(reads.tdata(place), BIT, 0, f"read_bit{place}")
        picked = flow.apply(f"half{place}", pick_half, half, second, picked)
        picked = picked if done % _HALVINGS_A_STAGE else flow.held(picked)
    sums = []
    for lane in range(shape.lanes):
        total = flow.low_bits(picked, lane * bits, bits)
        excess = Value(offsets, total.values, 0, "offsets")
        total = flow.apply("sum", subtract, total.values, total, excess)
        sums.append(flow.held(total))
    assert sums[0].stage

    @always_comb
    def restart() -> None:
        clear.next = orders.hand_over or rst

    shared = {"clk": clk, "clear": clear, "orders": orders}
    lanes = {"weight": weights}, {"kept": every_total}
    return (
        restart,
        named("", each_lane("output", weight_accumulator, shape.accumulators, shared, *lanes)),
        tie(shape.offset, one_offset),
        named("offset", weight_accumulator(clk, clear, orders, one_offset, offsets)),
        _read_out(clk, rst, orders.hand_over, reads, freed, shape),
        named("pipe", built(flow)),
        conveyor(clk, rst, reads, results, sums[0].stage),
        join([each.wire for each in sums], results.tdata),
    )
