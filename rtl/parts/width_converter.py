"""The same values in beats of another width. The lowest lane comes first."""

from math import gcd

from myhdl import always_comb, block

from snnrtl.rtl.parts.counters import cycle_ahead
from snnrtl.rtl.parts.integration.accumulate import gather
from snnrtl.rtl.parts.memory import register, shift_register
from snnrtl.rtl.parts.selection import pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, named, unsigned
from snnrtl.rtl.parts.stream import Stream, check_payloads, handshake, mark_last


@block
def _narrow(clk: Wire, rst: Reset, source: Stream, sink: Stream) -> Instances:
    """Gives each beat in parts."""
    parts = len(source.tdata) // len(sink.tdata)
    part, taken, at_end = counter(parts), flag(), flag()

    @always_comb
    def flow() -> None:
        sink.tvalid.next = source.tvalid
        source.tready.next = sink.tready and at_end

    instances = [handshake(sink, taken), cycle_ahead(clk, rst, taken, parts, part, at_end)]
    instances.append(pick_lane(part, source.tdata, sink.tdata))
    if "tlast" not in sink.payload:
        return flow, instances

    @always_comb
    def end() -> None:
        sink.tlast.next = source.tlast and at_end

    return flow, end, instances


@block
def _widen(clk: Wire, rst: Reset, source: Stream, sink: Stream) -> Instances:
    """Gathers several beats into one."""
    parts, taken = source.carrying(source.tdata, tlast=flag()), flag()
    return (
        mark_last(clk, rst, parts, len(sink.tdata) // len(source.tdata), parts.tlast),
        gather(clk, rst, parts, sink, taken),
        shift_register(clk, taken, source.tdata, sink.tdata),
        [register(clk, taken, source.tlast, sink.tlast)] if "tlast" in sink.payload else [],
    )


@block
def width_converter(clk: Wire, rst: Reset, source: Stream, sink: Stream) -> Instances:
    """Changes the width of a stream; by way of a common part, if neither divides the other."""
    check_payloads("width_converter", source.without("tdata"), sink.without("tdata"))
    common = gcd(len(source.tdata), len(sink.tdata))
    if common == len(sink.tdata):
        return named("narrow", _narrow(clk, rst, source, sink))
    if common == len(source.tdata):
        return named("widen", _widen(clk, rst, source, sink))
    between = source.twin()
    between.tdata = unsigned(common)
    return _narrow(clk, rst, source, between), _widen(clk, rst, between, sink)
