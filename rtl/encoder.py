"""Counts raw spike trains, one position a cycle. A count saturates; it never wraps."""

from myhdl import always, always_comb, block

from snnrtl.rtl.parts.accumulate import collect
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, skid_buffer
from snnrtl.rtl.parts.wiring import join
from snnrtl.spec.encoder import EncoderSpec


@block
def spike_counter(
    clk: Wire, enable: Wire, first: Wire, spike: Wire, max_count: int, count: Wire, saturated: Wire
) -> Instances:
    so_far, full = like(count), flag()

    @always_comb
    def restart() -> None:
        so_far.next = 0 if first else count

    @always_comb
    def detect() -> None:
        full.next = so_far == max_count

    @always(clk.posedge)
    def tally() -> None:
        if enable:
            count.next = so_far + 1 if spike and not full else so_far
            saturated.next = (saturated and not first) or (spike and full)

    return restart, detect, tally


@block
def counters(
    clk: Wire, rst: Reset, s_axis: Stream, results: Stream, spec: EncoderSpec
) -> Instances:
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
    results = m_axis.twin()
    return (
        named("datapath", counters(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
