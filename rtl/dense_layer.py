"""An event-driven dense layer: each set bit of the input adds one row of weights, in one cycle.

Counts are integrated plane by plane, the highest first, and the sums double in between.
"""

import numpy as np
from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.dataflow import Dataflow, built
from snnrtl.rtl.parts.integration.accumulator_bank import BankShape, Orders, accumulator_bank
from snnrtl.rtl.parts.integration.event_scan import Place, Scan, event_number, event_scan
from snnrtl.rtl.parts.layers.sample_ends import pass_sample_ends
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant_flag,
    counter,
    flag,
    like,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stages import delayed, delayed_valid
from snnrtl.rtl.parts.stream import Stream
from snnrtl.rtl.parts.wrapped_memory import file_rom
from snnrtl.spec.dense_layer import DenseLayerSpec

STEPS_IN_FLIGHT = 7
_WORDS_AT_ONCE = 256


def _weight_words(spec: DenseLayerSpec, shape: BankShape) -> list[int]:
    """For each pass, a word for each input."""
    offset, bits, size = shape.offset, shape.weight_bits, shape.accumulators
    words: list[int] = []
    for first in range(0, spec.outputs, size):
        for start in range(0, spec.inputs, _WORDS_AT_ONCE):
            columns = spec.rows[first : first + size, start : start + _WORDS_AT_ONCE].T
            stored = (columns.astype(np.int64) + offset).astype("<u4", order="C")
            planes = np.unpackbits(stored[..., None].view(np.uint8), 2, bits, "little")
            packed = np.packbits(planes.reshape(len(stored), -1), 1, "little")
            words += (int.from_bytes(word.tobytes(), "little") for word in packed)
    return words


@block
def _issue(
    clk: Wire, rst: Reset, events: Stream, place: Place, freed: Wire, orders: Orders
) -> Instances:
    """Turns events into the accumulators' orders. Only the end of a pass ever waits."""
    ends_pass = constant_flag(True) if place.ends_pass is None else place.ends_pass
    ends_plane, wants_to_end, occupied = place.ends_plane, flag(), flag()

    @always_comb
    def decode() -> None:
        wants_to_end.next = events.tlast and ends_plane and ends_pass

    @always_comb
    def order() -> None:
        events.tready.next = not (wants_to_end and occupied)
        orders.change.next = events.tvalid and not wants_to_end
        orders.hand_over.next = events.tvalid and wants_to_end and not occupied

    @always_seq(clk.posedge, reset=rst)
    def reserve() -> None:
        occupied.next = orders.hand_over or (occupied and not freed)

    if orders.double is None:
        return decode, order, reserve
    double = orders.double

    @always_comb
    def between_planes() -> None:
        double.next = events.tlast and ends_plane

    return decode, order, reserve, between_planes


@block
def weighted_sums(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, spec: DenseLayerSpec
) -> Instances:
    """Adds a row of weights for each set bit of a step. Neither stream needs a `tlast`."""
    scan, shape = Scan(spec.input, spec.passes), BankShape.of(spec)
    words = _weight_words(spec, shape)
    events, place = Stream(counter(spec.input_lanes + 1), tlast=flag()), Place(scan)
    early, orders, freed = Orders(spec), Orders(spec), flag()
    weights = unsigned(shape.weight_bits * spec.accumulators)
    late_weights = like(weights)

    flow = Dataflow(clk, None)
    address = flow.sized(event_number(flow, events, place, scan), range(len(words)))
    assert address.stage
    # The ROM, and a register behind it.
    to_weights = flow.stage.of_depth(address.stage + 2)
    instances: list[Instances] = []
    if early.double is not None and orders.double is not None:
        instances.append(named("double", delayed(to_weights, early.double, orders.double)))
    return (
        named("scan", event_scan(clk, rst, beats, events, place, scan)),
        _issue(clk, rst, events, place, freed, early),
        named("pipe", built(flow)),
        file_rom(clk, True, address.wire, words, weights),
        named("weights", delayed(flow.stage, weights, late_weights)),
        named("change", delayed_valid(to_weights, rst, early.change, orders.change)),
        named("hand_over", delayed_valid(to_weights, rst, early.hand_over, orders.hand_over)),
        instances,
        named("bank", accumulator_bank(clk, rst, orders, late_weights, freed, results, shape)),
    )


@module
def dense_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: DenseLayerSpec
) -> Instances:
    """Gives each output the weighted sum of a step's inputs, in a cycle for each spike."""
    beats, results = Stream(s_axis.tdata), Stream(like(m_axis.tdata))
    return (
        named("datapath", weighted_sums(clk, rst, beats, results, spec)),
        pass_sample_ends(clk, rst, s_axis, beats, results, m_axis, spec, STEPS_IN_FLIGHT),
    )
