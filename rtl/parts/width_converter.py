"""The same values in beats of another width. The lowest lane comes first."""

from math import gcd

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle_ahead
from snnrtl.rtl.parts.integration.accumulate import gather
from snnrtl.rtl.parts.memory import register, shift_register
from snnrtl.rtl.parts.selection import pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, check_payloads, handshake, mark_last
from snnrtl.rtl.parts.wiring import join, split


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
def stored_in_parts(clk: Wire, rst: Reset, source: Stream, sink: Stream) -> Instances:
    """Stores each beat, and gives it in parts with no gap. `source.tready` is a register.

    The last part leaves from a register of its own, while the next beat enters.
    """
    parts = len(source.tdata) // len(sink.tdata)
    stored, last_part, word = like(source.tdata), like(sink.tdata), like(source.tdata)
    first_parts, waiting = unsigned(len(stored) - len(last_part)), like(last_part)
    part, taken, at_end, is_early, is_full = counter(parts), flag(), flag(), flag(), flag()
    before_last = parts - 2

    @always_comb
    def flow() -> None:
        source.tready.next = not is_full
        sink.tvalid.next = is_full or at_end
        is_early.next = not at_end

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        is_full.next = not (taken and part == before_last) if is_full else source.tvalid

    return (
        [flow, control, handshake(sink, taken), cycle_ahead(clk, rst, taken, parts, part, at_end)],
        register(clk, source.tready, source.tdata, stored),
        split(stored, [first_parts, waiting]),
        register(clk, is_early, waiting, last_part),
        join([first_parts, last_part], word),
        pick_lane(part, word, sink.tdata),
    )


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
