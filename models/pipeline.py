"""An image through convolution, pooling, threshold, fan-out and packets."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from operator import mul
from typing import NamedTuple

from snnrtl.models.aggregator import aggregate
from snnrtl.models.deaggregator import deaggregate
from snnrtl.models.line_buffer import windows
from snnrtl.spec.pipeline import PipelineSpec
from snnrtl.spec.shared.packet import Packet, Target
from snnrtl.spec.values import wholes


class Stages(NamedTuple):
    features: list[tuple[int, ...]]  # for each window, row by row: one value for each channel
    spikes: list[tuple[int, ...]]  # the same for each pooled position
    packets: list[list[Packet]]  # for each spike
    events: list[list[Target]]  # for each spike


def process(spec: PipelineSpec, image: Iterable[Iterable[int]]) -> Stages:
    counts = [wholes(f"image[{y}]", line, spec.count_range) for y, line in enumerate(image)]
    features = [
        tuple(sum(map(mul, window, kernel)) for kernel in spec.kernels)
        for window in windows(spec.raster, counts, 0)
    ]
    spikes = _fire(spec, features)
    packets = [
        aggregate(spec, fan_out(spec, channel, *divmod(place, spec.pool_raster.columns.windows)))
        for place, channels in enumerate(spikes)
        for channel, fired in enumerate(channels)
        if fired
    ]
    events = [
        [target for packet in request for target in deaggregate(spec, packet)]
        for request in packets
    ]
    return Stages(features, spikes, packets, events)


def _fire(spec: PipelineSpec, features: Sequence[tuple[int, ...]]) -> list[tuple[int, ...]]:
    width = spec.raster.columns.windows
    feature_map = [features[first : first + width] for first in range(0, len(features), width)]
    spikes = []
    for window in windows(spec.pool_raster, feature_map, ()):
        channels = zip(*window, strict=True)
        pooled = [max(values) if spec.pool_mode == "max" else sum(values) for values in channels]
        spikes.append(tuple(int(value >= spec.threshold) for value in pooled))
    return spikes


def fan_out(spec: PipelineSpec, channel: int, y: int, x: int) -> Iterator[Target]:
    """A spike's targets: its tap in each window of the next layer that covers it.

    The next layer has one window centred on each position. Each channel has a chip, and each
    tile of windows a core.
    """
    rows, columns = spec.pool_raster.shape
    side, tile, reach = spec.fan_out, spec.tile, spec.fan_out // 2
    for row, column in product(range(y - reach, y + reach + 1), range(x - reach, x + reach + 1)):
        if 0 <= row < rows and 0 <= column < columns:
            core = row // tile * spec.tiles[1] + column // tile
            window = row % tile * tile + column % tile
            tap = (y - row + reach) * side + (x - column + reach)
            yield Target(channel, core, window * side * side + tap)
