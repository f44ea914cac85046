"""Pools a whole map into one value for each channel, with an accumulator for each.

A beat has some channels of one pixel. Their totals then wait in a queue of fixed length, from
which they come out just as the same channels of the next pixel arrive.
"""

from myhdl import always_comb, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.integration.accumulate import gather
from snnrtl.rtl.parts.lanes import each_lane
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, number
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, skid_buffer
from snnrtl.rtl.parts.wiring import connect, resize
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.rtl.pool import pooled
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec

_MOST_IN_REGISTERS = 2  # beats; more wait in RAM


@module
def pooling_lane(
    clk: Wire,
    taken: Wire,
    first: Wire,
    value: Wire,
    so_far: Wire,
    total: Wire,
    mode: str,
    has_sign: bool,
) -> Instances:
    """Pools one more pixel into a channel's total. The map's first pixel starts it afresh."""
    narrow = number(len(value), has_sign)
    before, wide, merged, latest = (number(len(total), has_sign) for _ in range(4))
    return (
        connect(value, narrow),
        connect(so_far, before),
        resize(narrow, wide),
        pooled([before, wide], mode, None, merged),
        choose(first, merged, wide, latest),
        register(clk, taken, latest, total),
    )


@block
def _waiting_totals(
    clk: Wire, rst: Reset, taken: Wire, totals: Wire, so_far: Wire, beats: int
) -> Instances:
    """Gives the totals back when so many more beats have been taken."""
    if beats <= _MOST_IN_REGISTERS:
        return delayed(Stages(clk, taken, beats), totals, so_far)
    words, stored = beats - 1, like(totals)
    newest, oldest, newest_wraps, oldest_wraps = counter(words), counter(words, 1), flag(), flag()
    return (
        cycle(clk, rst, taken, words, newest, newest_wraps),
        cycle(clk, rst, taken, words, oldest, oldest_wraps),
        wrapped_ram(clk, taken, newest, totals, oldest, stored, taken, words),
        register(clk, taken, stored, so_far),
    )


@block
def running_totals(
    clk: Wire,
    rst: Reset,
    beats: Stream,
    taken: Wire,
    results: Stream,
    spec: GlobalPoolLayerSpec | ReadoutLayerSpec,
) -> Instances:
    """Pools each beat into the totals of its channels, a beat a cycle.

    With `tuser` a beat starts them afresh, and with `tlast` it gives them as a result.
    """
    so_far, waiting = like(results.tdata), spec.output.beats - 1
    shared = {"clk": clk, "taken": taken, "first": beats.tuser}
    kind = {"mode": spec.mode, "has_sign": spec.min_input < 0}
    lanes = {"value": beats.tdata, "so_far": so_far}, {"total": results.tdata}
    return (
        gather(clk, rst, beats, results, taken),
        named("", each_lane("lane", pooling_lane, spec.lanes, shared | kind, *lanes)),
        named("waiting", _waiting_totals(clk, rst, taken, results.tdata, so_far, waiting)),
    )


@block
def pooled_channels(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, spec: GlobalPoolLayerSpec
) -> Instances:
    """Each beat of the last pixel gives a beat of results."""
    beat, pixel = counter(spec.output.beats), counter(spec.pixels)
    taken, ends_pixel, next_pixel = flag(), flag(), flag()
    first_pixel, last_pixel, ends_sample = flag(), flag(), flag()
    marked = beats.carrying(beats.tdata, tuser=first_pixel, tlast=last_pixel)

    @always_comb
    def decode() -> None:
        next_pixel.next = taken and ends_pixel
        first_pixel.next = pixel == 0
        ends_sample.next = beats.tlast and ends_pixel

    return (
        decode,
        cycle(clk, rst, taken, spec.output.beats, beat, ends_pixel),
        cycle(clk, rst, next_pixel, spec.pixels, pixel, last_pixel),
        named("", running_totals(clk, rst, marked, taken, results, spec)),
        register(clk, taken, ends_sample, results.tlast),
    )


@module
def global_pool_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: GlobalPoolLayerSpec
) -> Instances:
    """Gives the sum, or the largest value, of each channel of a map."""
    results = m_axis.twin()
    return (
        named("datapath", pooled_channels(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
