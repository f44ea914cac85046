"""A core's sender: each step leaves as spikes, plane by plane, once all its sinks have room."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.fan_out_table import fixed_table
from snnrtl.rtl.merger import flit_stream, merged
from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.integration.event_scan import Place, Scan, event_number, event_scan
from snnrtl.rtl.parts.layers.link import queue
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant_flag,
    counter,
    flag,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, skid_buffer, stream_gate
from snnrtl.rtl.parts.wiring import connect
from snnrtl.spec.fan_out_table import FanOutTableSpec
from snnrtl.spec.merger import MergerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS, PAGE_LOW, Marker
from snnrtl.spec.shared.layer import Steps
from snnrtl.spec.values import BIT, span

FLITS_READY = 63  # the next step's, made while this one's credits are on their way


@block
def _table_rows(clk: Wire, rst: Reset, beats: Stream, rows: Stream, steps: Steps) -> Instances:
    """Gives the fan-out table's row for each spike, its neuron's; the markers' come after those."""
    scan = Scan(steps, lowest_first=True, has_samples=True)
    events, place = Stream(counter(steps.lanes + 1), tlast=flag()), Place(scan)
    ends_step = constant_flag(True) if place.ends_pass is None else place.ends_pass
    ends_plane, ends_sample, is_marker = place.ends_plane, place.wires["ends_sample"], flag()
    next_plane, end_of_step, end_of_sample = (
        steps.size + kind for kind in (Marker.NEXT_PLANE, Marker.END_OF_STEP, Marker.END_OF_SAMPLE)
    )
    marker_row = unsigned(len(rows.tdata))

    @always_comb
    def decode() -> None:
        is_marker.next = events.tlast and ends_plane
        if ends_step and ends_sample:
            marker_row.next = end_of_sample
        elif ends_step:
            marker_row.next = end_of_step
        else:
            marker_row.next = next_plane

    flow, numbers = Dataflow(clk, events.tready), span(0, end_of_sample)
    neuron = flow.sized(event_number(flow, events, place, scan), numbers).within(numbers)
    row = flow.choose(
        "row",
        Value(is_marker, BIT, 0, "is_marker"),
        neuron,
        Value(marker_row, numbers, 0, "marker_row"),
    )
    row = flow.held(row)
    assert row.stage
    return (
        decode,
        named("scan", event_scan(clk, rst, beats, events, place, scan)),
        named("pipe", built(flow)),
        conveyor(clk, rst, events, rows, row.stage),
        connect(row.wire, rows.tdata),
    )


@block
def _on_credit(
    clk: Wire, rst: Reset, flits: Stream, allowed: Stream, credit: Wire, sinks: int
) -> Instances:
    """Lets a step's flits through, up to its last marker, once each sink has sent a credit."""
    is_open, taken, first, ends, is_last_end = flag(), flag(), flag(), flag(), flag()
    credits, ended = counter(sinks + 1), counter(sinks)
    code_high = BASE_BITS + 1 + AXON_BITS
    is_an_end = PAGE_LOW + Marker.END_OF_STEP.bit_length() - 1

    @always_comb
    def decode() -> None:
        ends.next = (
            taken and first and flits.tdata[code_high:BASE_BITS] == 0 and flits.tdata[is_an_end]
        )

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if credits == sinks:
            credits.next = 0
            is_open.next = True
        elif credit:
            credits.next = credits + 1
        if ends and is_last_end:
            is_open.next = False

    return (
        decode,
        control,
        stream_gate(is_open, flits, allowed),
        handshake(flits, taken),
        track_first(clk, rst, taken, flits.tlast, first),
        cycle(clk, rst, ends, sinks, ended, is_last_end),
    )


@block
def core_tx(
    clk: Wire,
    rst: Reset,
    beats: Stream,
    credit: Wire,
    flits: Stream,
    steps: Steps,
    table: FanOutTableSpec,
    sharing: MergerSpec,
) -> Instances:
    """Sends each step's values as packets of spikes, once every sink has sent a `credit`."""
    rows, targets = Stream(counter(table.neurons)), Stream.of(table.ports[DATA_OUT])
    events, made, queued = targets.twin(), flit_stream(), flit_stream()
    waiting = flits.branch()
    return (
        _table_rows(clk, rst, beats, rows, steps),
        named("table", fixed_table(clk, rst, rows, targets, table)),
        named("events", skid_buffer(clk, rst, targets, events)),
        named("merger", merged(clk, rst, events, made, sharing)),
        named("ready", queue(clk, rst, made, queued, FLITS_READY)),
        named("flits", skid_buffer(clk, rst, queued, waiting)),
        _on_credit(clk, rst, waiting, flits, credit, table.fan_out),
    )
