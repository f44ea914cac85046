"""Turns each spike of a map into a request: its tap in every window of the next layer."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.set_bits import each_set_bit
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
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import ignore, join, resize
from snnrtl.spec.pipeline import PipelineSpec

LOOKUP_CYCLES = 2


class Reach:
    """The walk, along one axis, through the windows that cover a spike.

    `exists`, `core` and `axon` follow the walk by `LOOKUP_CYCLES`.
    """

    def __init__(self, spec: PipelineSpec) -> None:
        self.next_position, self.at_edge = flag(), flag()
        self.next_window, self.final, self.exists = flag(), flag(spec.fan_out == 1), flag()
        self.core, self.axon = unsigned(spec.core_bits), unsigned(spec.axon_bits)


@block
def late_rom(stages: Stages, address: Wire, contents: list[int], entry: Wire) -> Instances:
    """Looks up a constant, and holds it back to stay level with the rest of the pipeline."""
    early = like(entry)
    return rom(address, contents, early), delayed(stages, early, entry)


@block
def walk_axis(
    rst: Reset, one_stage: Stages, reach: Reach, spec: PipelineSpec, vertical: bool
) -> Instances:
    """Steps along one axis through the windows that cover a spike, to address each of them.

    The two axes' shares of the core and of the axon add up to the target.
    """
    clk, size = one_stage.clk, spec.pool_raster.shape[0 if vertical else 1]
    side, tile, half = spec.fan_out, spec.tile, spec.fan_out // 2
    core_step, window_step, tap_step = (spec.tiles[1], tile, side) if vertical else (1, 1, 1)
    # `place` counts from half a window before the map, so that it is never negative.
    windows = [max(index, 0) for index in range(-half, size)]
    # The position moves on as a mask is taken, so it starts one before the first.
    position = counter(size, initial=size - 1)
    offset, before_final, is_single = counter(side), counter(side), constant_flag(side == 1)
    next_place, place = counter(len(windows)), counter(len(windows))
    window_axon, tap_axon, axon = like(reach.axon), like(reach.axon), like(reach.axon)
    cores = [window // tile * core_step for window in windows]
    axons = [window % tile * window_step * side**2 for window in windows]
    taps = [tap * tap_step for tap in reversed(range(side))]

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if reach.next_window:
            offset.next = 0 if reach.final else offset + 1
            reach.final.next = is_single or (not reach.final and offset == before_final)

    return (
        advance,
        cycle(clk, rst, reach.next_position, size, position, reach.at_edge),
        rom(position, [min(side, len(windows) - n) - 2 for n in range(size)], before_final),
        add(position, offset, next_place),
        named("place", delayed(one_stage, next_place, place)),
        named("tap", late_rom(one_stage, offset, taps, tap_axon)),
        named("exists", late_rom(one_stage, place, [0] * half + [1], reach.exists)),
        named("core", late_rom(one_stage, place, cores, reach.core)),
        rom(place, axons, window_axon),
        add(window_axon, tap_axon, axon),
        named("axon", delayed(one_stage, axon, reach.axon)),
    )


@block
def fan_out(
    clk: Wire, rst: Reset, spikes: Stream, targets: Stream, spec: PipelineSpec
) -> Instances:
    """Turns each spike of a map into a request, with a target in every window that covers it.

    `spikes` has a beat for each position of the map, with a bit for each channel.
    """
    y, x = Reach(spec), Reach(spec)
    channels = Stream(counter(len(spikes.tdata)), tlast=flag())
    steps, found, ends_spike = Stream(), Stream(), flag()
    steps.tvalid, found.tready = channels.tvalid, targets.tready
    one_stage, lookup = Stages(clk, steps.tready, 1), Stages(clk, steps.tready, LOOKUP_CYCLES)
    core, axon, chip, channel = (
        like(x.core),
        like(x.axon),
        unsigned(spec.chip_bits),
        like(channels.tdata),
    )

    @always_comb
    def decode() -> None:
        ends_spike.next = y.final and x.final
        targets.tvalid.next = found.tvalid and y.exists and x.exists

    @always_comb
    def step() -> None:
        y.next_window.next = x.next_window and x.final
        y.next_position.next = x.next_position and x.at_edge
        channels.tready.next = steps.tready and ends_spike

    return (
        decode,
        step,
        handshake(spikes, x.next_position),
        handshake(steps, x.next_window),
        ignore([channels.tlast]),
        named("walk", each_set_bit(clk, rst, spikes, channels)),
        named("y_axis", walk_axis(rst, one_stage, y, spec, vertical=True)),
        named("x_axis", walk_axis(rst, one_stage, x, spec, vertical=False)),
        conveyor(clk, rst, steps, found, LOOKUP_CYCLES),
        named("last", delayed(lookup, ends_spike, targets.tlast)),
        named("channel", delayed(lookup, channels.tdata, channel)),
        add(y.core, x.core, core),
        add(y.axon, x.axon, axon),
        resize(channel, chip),
        join([core, chip, axon], targets.tdata),
    )
