"""Each stream part of `rtl/parts/stream.py` as a module of its own, for its proof."""

from myhdl import block

from snnrtl.rtl.parts.signals import Instance, Instances, Reset, Wire, flag, reset, unsigned
from snnrtl.rtl.parts.stream import Stream, broadcast, fifo, skid_buffer, stage, stream_gate


@block
def stream_part(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    m_axis_copy: Stream | None,
    is_open: Wire | None,
    part: str,
    depth: int,
) -> Instances:
    if m_axis_copy is not None or is_open is not None:
        # These two have no register on their way onward, and are always followed by one.
        onward = s_axis.branch()
        before = (
            [stream_gate(is_open, s_axis, onward)] if is_open is not None else [],
            [broadcast(clk, rst, s_axis, onward, m_axis_copy)] if m_axis_copy else [],
        )
        return before, stage(clk, rst, onward, m_axis)
    if part == "fifo":
        return fifo(clk, rst, s_axis, m_axis, depth)
    return {"stage": stage, "skid_buffer": skid_buffer}[part](clk, rst, s_axis, m_axis)


def instantiate_part(part: str, bits: int, depth: int) -> Instance:
    source = Stream(unsigned(bits))
    copy = source.twin() if part == "broadcast" else None
    is_open = flag() if part == "stream_gate" else None
    return stream_part(flag(), reset(), source, source.twin(), copy, is_open, part, depth)
