"""Counts raw spike trains, one position a cycle. A count saturates; it never wraps."""

from myhdl import always, block

from snnrtl.rtl.parts.integration.accumulate import collect
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, named, unsigned
from snnrtl.rtl.parts.stream import Stream, skid_buffer
from snnrtl.rtl.parts.wiring import join
from snnrtl.spec.encoder import EncoderSpec


@block
def spike_counter(
    clk: Wire, enable: Wire, first: Wire, spike: Wire, max_count: int, count: Wire, saturated: Wire
) -> Instances:
    """Counts the spikes of one train, and flags a count that would pass `max_count`."""

    @always(clk.posedge)
    def tally() -> None:
        if enable:
            if first:
                count.next = 1 if spike else 0
                saturated.next = False
            elif spike:
                if count == max_count:
                    saturated.next = True
                else:
                    count.next = count + 1

    return tally


@block
def counters(
    clk: Wire, rst: Reset, s_axis: Stream, results: Stream, spec: EncoderSpec
) -> Instances:
    """Counts every train side by side, and offers the counts after the trains' last position."""
    taken, first = flag(), flag()
    counts = [unsigned(spec.count_bits) for _ in range(spec.inputs)]
    saturated = [flag() for _ in counts]
    return (
        collect(clk, rst, s_axis, results, taken, first),
        [
            named(
                f"train{n}",
                spike_counter(
                    clk, taken, first, s_axis.tdata(n), spec.max_count, counts[n], saturated[n]
                ),
            )
            for n in range(spec.inputs)
        ],
        join(counts, results.tdata),
        join(saturated, results.tuser),
    )


@block
def encoder(clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: EncoderSpec) -> Instances:
    """Replaces each spike train by its count."""
    results = m_axis.twin()
    return (
        named("datapath", counters(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
