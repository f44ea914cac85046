"""Rows of weights from banks of ROM, an accumulator for each column, and the reading of totals.

Weights are stored with an offset that makes them unsigned. One more column holds the offset itself,
so its total is what to take off on the way out. Totals wrap, but every difference fits.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from myhdl import always, always_comb, always_seq, block
from numpy.typing import NDArray

from snnrtl.rtl.parts.arithmetic import subtract
from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built
from snnrtl.rtl.parts.integration.accumulator import Orders, weight_accumulator
from snnrtl.rtl.parts.lanes import each_lane
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import inverse, pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed, delayed_valid
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import connect, join, resize, split
from snnrtl.rtl.parts.wrapped_memory import as_words, file_rom
from snnrtl.spec.shared.banks import BLOCK_RAM_ROWS, Adders
from snnrtl.spec.values import unsigned_range

_WAYS_A_LUT = 4


class Reads(Stream):
    """A beat adds one of its `rows` from each bank that is `present`. `tlast` ends a pass.

    While `double` is high, the totals double first. `tready` comes straight from a flip-flop.
    """

    def __init__(self, depths: Sequence[int], doubles: bool = False) -> None:
        super().__init__(tlast=flag())
        self.rows = [counter(depth) for depth in depths]
        self.present = [flag() for _ in depths]
        self.double = flag() if doubles else None


class Sums(NamedTuple):
    """What the passes give."""

    accumulators: int  # the outputs of a pass; a multiple of `lanes`
    outputs: int  # of a round of passes, whose last may be short
    lanes: int
    bits: int


@block
def _give_orders(
    clk: Wire, rst: Reset, arriving: Stream, is_full: Wire, freed: Wire, orders: Orders
) -> Instances:
    """Decides a cycle ahead. The end of a pass holds up the pipeline until there is room for it."""
    ends, stays_full = flag(), flag()

    @always_comb
    def look_ahead() -> None:
        ends.next = not orders.advance or (arriving.tvalid and arriving.tlast)
        stays_full.next = orders.hand_over or (is_full and not freed)

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        orders.advance.next = not (ends and stays_full)
        orders.hand_over.next = ends and not stays_full

    @always(clk.posedge)
    def steer() -> None:
        orders.change.next = arriving.tvalid and not ends and not rst
        orders.clear.next = rst or (ends and not stays_full)

    return look_ahead, control, steer


@block
def _count_beats(
    clk: Wire, rst: Reset, hand_over: Wire, beats: Stream, freed: Wire, sums: Sums
) -> Instances:
    """Counts through the output beats of a pass. The last pass may have fewer."""
    last_read = sums.accumulators // sums.lanes - 1
    count = sums.outputs // sums.lanes
    taken, ends_pass, beat = flag(), flag(), counter(count)
    is_short = sums.outputs % sums.accumulators > 0
    ends_step = flag() if is_short else ends_pass

    @always_comb
    def decode() -> None:
        ends_pass.next = beats.tdata == last_read

    @always_comb
    def finish() -> None:
        freed.next = taken and (ends_pass or ends_step)

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if freed:
            beats.tvalid.next = False
            beats.tdata.next = 0
        elif taken:
            beats.tdata.next = beats.tdata + 1
        elif hand_over:
            beats.tvalid.next = True

    counting = [cycle(clk, rst, taken, count, beat, ends_step)] if is_short else []
    return decode, finish, advance, handshake(beats, taken), counting


@module
def neighbour(index: Wire, beats: Wire, picked: Wire) -> Instances:
    """Selects one of a few neighbouring beats."""
    return pick_lane(index, beats, picked)


@block
def _thinned(beat_bits: int, index: Wire, beats: Wire, picked: Wire) -> Instances:
    """Keeps one of every few beats."""
    whole = unsigned(len(picked) << len(index))
    words, count = ({"beats": whole}, {"picked": picked}), len(picked) // beat_bits
    return resize(beats, whole), each_lane("of", neighbour, count, {"index": index}, *words)


@module
def read_out(
    clk: Wire,
    rst: Reset,
    hand_over: Wire,
    totals: Wire,
    offsets: Wire,
    is_full: Wire,
    freed: Wire,
    results: Stream,
    sums: Sums,
    levels_a_stage: int,
) -> Instances:
    """Gives the totals of a pass less their offsets, a beat in each cycle."""
    count, width = sums.accumulators // sums.lanes, len(results.tdata)
    beats, step = Stream(counter(count)), (_WAYS_A_LUT - 1).bit_length()
    flow, index_bits = Dataflow(clk, beats.tready), (count - 1).bit_length()
    picked = Value(totals, unsigned_range(len(totals)), 0, "totals")
    number = Value(beats.tdata, range(count), 0, "beat")
    for level, low in enumerate(range(0, index_bits, step), 1):
        index = flow.low_bits(number, low, min(step, index_bits - low))
        left = unsigned_range(width * -(-count >> low + len(index.wire)))
        picked = flow.apply(f"level{level}", partial(_thinned, width), left, index, picked)
        if level % levels_a_stage == 0 and low + step < index_bits:
            picked = flow.held(picked)
    picked = flow.held(picked) if index_bits > step or levels_a_stage == 1 else picked
    lanes = []
    for lane in range(sums.lanes):
        total = flow.low_bits(picked, lane * sums.bits, sums.bits)
        excess = Value(offsets, total.values, 0, "offsets")
        lanes.append(flow.held(flow.apply("sum", subtract, total.values, total, excess)))
    assert lanes[0].stage
    return (
        _count_beats(clk, rst, hand_over, beats, freed, sums),
        connect(beats.tvalid, is_full),
        named("pipe", built(flow)),
        conveyor(clk, rst, beats, results, lanes[0].stage),
        join([each.wire for each in lanes], results.tdata),
    )


@block
def _weights(
    stages: Stages, row: Wire, present: Wire, words: list[int], weights: Wire, packed: bool
) -> Instances:
    """Reads a bank's row, or zeros, after so many `stages`: to delay an address costs least."""
    clk, advance, _ = stages
    assert advance is not None
    absent, clear, late_row, entry = flag(), flag(), like(row), like(weights)
    address = counter(len(words))
    return (
        inverse(present, absent),
        named("absent", delayed(stages, absent, clear)),
        named("row", delayed(stages, row, late_row)),
        resize(late_row, address),
        file_rom(clk, advance, address, words, entry, clear),
        named("entry", delayed(stages.of_depth(not packed), entry, weights)),
    )


@block
def accumulator_bank(
    clk: Wire,
    rst: Reset,
    reads: Reads,
    results: Stream,
    banks: Sequence[NDArray[np.integer]],
    sums: Sums,
    packed: bool = False,
    block_ram: bool = False,
) -> Instances:
    """Adds up the rows of a pass, and gives the sums while the next pass runs.

    Each of the `banks` has rows of a signed weight for each accumulator. A pass takes its beats of
    `reads`, or one more than those of `results`. With `block_ram`, a short bank is padded to a
    block RAM's depth, so that no tool builds it from logic.
    """
    offset = max(0, -min(int(bank.min()) for bank in banks))
    largest = max(0, *(int(bank.max()) for bank in banks)) + offset
    adders = Adders(len(banks), largest, sums.bits, reads.double is not None, packed)
    orders, columns, bits = Orders(adders.doubles), sums.accumulators + 1, adders.bits_of(0)
    stages, arriving = Stages(clk, orders.advance, adders.stages - 1), Stream(tlast=flag())
    weights = [unsigned(bits * columns) for _ in banks]
    kept, totals = unsigned(sums.bits * columns), unsigned(sums.bits * sums.accumulators)
    offsets, is_full, freed = unsigned(sums.bits), flag(), flag()

    instances: list[Instances] = []
    for n, bank in enumerate(banks):
        words = as_words(np.pad(bank, ((0, 0), (0, 1))), bits, offset)
        words += [0] * (BLOCK_RAM_ROWS * block_ram - len(words))
        wait = stages.of_depth(adders.adders_after(0) - adders.adders_after(n))
        reading = _weights(wait, reads.rows[n], reads.present[n], words, weights[n], packed)
        instances.append(named(f"bank{n}", reading))
    if reads.double is not None and orders.double is not None:
        late = delayed(stages.of_depth(adders.stages), reads.double, orders.double)
        instances.append(named("double", late))
    shared = {"clk": clk, "orders": orders, "adders": adders}
    lanes = {"weights": weights}, {"kept": kept}
    outputs = totals, offsets, is_full, freed, results
    return (
        instances,
        connect(orders.advance, reads.tready),
        named("valid", delayed_valid(stages, rst, reads.tvalid, arriving.tvalid))
        if stages.depth
        else connect(reads.tvalid, arriving.tvalid),
        named("last", delayed(stages, reads.tlast, arriving.tlast)),
        _give_orders(clk, rst, arriving, is_full, freed, orders),
        named("", each_lane("output", weight_accumulator, columns, shared, *lanes)),
        split(kept, [totals, offsets]),
        named("read", read_out(clk, rst, orders.hand_over, *outputs, sums, 1 + packed)),
    )
