"""Turns each spike of a map into a request: its tap in every window of the next layer."""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add, add_all
from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.set_bits import each_set_bit
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, handshake
from snnrtl.rtl.parts.wiring import join, resize
from snnrtl.spec.pipeline import PipelineSpec


class Reach:
    """The walk, along one axis, through the windows that cover a spike."""

    def __init__(self, spec: PipelineSpec) -> None:
        self.next_spike, self.at_edge = flag(), flag()
        self.next_window, self.exists, self.final = flag(), flag(), flag()
        self.core = unsigned(spec.core_bits)
        self.window_axon, self.tap_axon = unsigned(spec.axon_bits), unsigned(spec.axon_bits)


@block
def walk_axis(clk: Wire, rst: Reset, reach: Reach, spec: PipelineSpec, vertical: bool) -> Instances:
    size = spec.pool_raster.shape[0 if vertical else 1]
    side, tile, half = spec.fan_out, spec.tile, spec.fan_out // 2
    core_step, window_step, tap_step = (spec.tiles[1], tile, side) if vertical else (1, 1, 1)
    # `place` counts from half a window before the map, so that it is never negative.
    windows = [max(index, 0) for index in range(-half, size)]
    last_offset, last_place = side - 1, len(windows) - 1
    position, offset, place = counter(size), counter(side), counter(len(windows))

    @always_comb
    def detect() -> None:
        reach.final.next = offset == last_offset or place == last_place

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if reach.next_window:
            offset.next = 0 if reach.final else offset + 1

    return (
        detect,
        advance,
        cycle(clk, rst, reach.next_spike, size, position, reach.at_edge),
        add(position, offset, place),
        rom(place, [0] * half + [1], reach.exists),
        rom(place, [window // tile * core_step for window in windows], reach.core),
        rom(
            place, [window % tile * window_step * side**2 for window in windows], reach.window_axon
        ),
        rom(offset, [tap * tap_step for tap in reversed(range(side))], reach.tap_axon),
    )


@block
def fan_out(
    clk: Wire, rst: Reset, spikes: Stream, targets: Stream, spec: PipelineSpec
) -> Instances:
    """`spikes` has a beat for each position of the map, with a bit for each channel."""
    y, x = Reach(spec), Reach(spec)
    channels = Stream(counter(len(spikes.tdata)))
    core, axon, chip = like(x.core), like(x.tap_axon), unsigned(spec.chip_bits)
    exists, moves, final_channel = flag(), flag(), flag()

    @always_comb
    def decode() -> None:
        exists.next = y.exists and x.exists
        targets.tlast.next = y.final and x.final

    @always_comb
    def offer() -> None:
        targets.tvalid.next = channels.tvalid and exists
        moves.next = targets.tready or not exists

    @always_comb
    def step() -> None:
        x.next_window.next = channels.tvalid and moves
        y.next_window.next = channels.tvalid and moves and x.final
        y.next_spike.next = x.next_spike and x.at_edge
        channels.tready.next = moves and targets.tlast

    return (
        decode,
        offer,
        step,
        handshake(spikes, x.next_spike),
        named("walk", each_set_bit(clk, rst, spikes, channels, final_channel)),
        named("y_axis", walk_axis(clk, rst, y, spec, vertical=True)),
        named("x_axis", walk_axis(clk, rst, x, spec, vertical=False)),
        add(y.core, x.core, core),
        named("tree", add_all([y.window_axon, x.window_axon, y.tap_axon, x.tap_axon], axon)),
        resize(channels.tdata, chip),
        join([core, chip, axon], targets.tdata),
    )
