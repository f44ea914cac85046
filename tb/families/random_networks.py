"""Small random networks: chains, and graphs with every kind of layer and of connection."""

from collections.abc import Callable
from contextlib import suppress
from math import gcd, prod
from random import Random
from typing import Any

from snnrtl.errors import InputError
from snnrtl.spec.shared.graph import PORT
from snnrtl.spec.shared.kinds import EVENT_TYPES, build_layer, on_events
from snnrtl.spec.shared.layer import LayerSpec, Steps
from snnrtl.spec.shared.map_layer import MapLayerSpec
from snnrtl.spec.values import span
from snnrtl.tb.common.stimulus import draw
from snnrtl.tb.conv_layer import draw_kernels
from snnrtl.tb.dense_layer import draw_dense, draw_weights
from snnrtl.tb.families.images import draw_raster
from snnrtl.tb.families.layers import draw_divisor
from snnrtl.tb.neuron_layer import draw_neurons
from snnrtl.tb.scale_layer import draw_scale

MOST_WEIGHED = 255  # a larger value passes through neurons before any weights
MOST_FED_BACK = 15
MODES = ("sum", "max")
SHARES_ON_EVENTS = (0, 0, 0.5, 1)  # of a network's layers that have such a block


def _drawn_on_events(rng: Random, layer: LayerSpec) -> LayerSpec:
    """The same function on events, if it can be, with any small sizes that the block accepts."""
    with suppress(InputError):
        layer, hardware = on_events(layer), dict[str, object]()
        for name in (each.name for each in layer.parameters() if each.is_hardware):
            tried = hardware | {name: rng.randint(1, 4)}
            with suppress(InputError):
                layer, hardware = on_events(layer, **tried), tried
    return layer


class _Drawing:
    """Each method adds layers behind a source, and returns the number of the last."""

    def __init__(self, rng: Random, side: int) -> None:
        self.rng, self.layers, self.sources = rng, list[LayerSpec](), list[list[int]]()
        self.shapes = {PORT: (rng.randint(2, side), rng.randint(2, side), rng.randint(1, 2))}
        self.streams = {PORT: Steps(self.size(PORT), 1, span(0, rng.choice((1, 1, 3, 20))))}
        self.share_on_events = rng.choice(SHARES_ON_EVENTS)

    def size(self, source: int) -> int:
        return prod(self.shapes[source])

    def add(self, kind: str, settings: dict[str, Any], *sources: int) -> int:
        offered = [self.streams[source] for source in sources]
        if sources and PORT not in sources and self.rng.random() < 0.15:
            offered[0] = offered[0]._replace(
                values=span(offered[0].values[0], offered[0].values[-1] + 2)
            )
        layer, n = build_layer(kind, settings, offered), len(self.layers)
        if kind in EVENT_TYPES and self.rng.random() < self.share_on_events:
            layer = _drawn_on_events(self.rng, layer)
        self.layers.append(layer)
        self.sources.append(list(sources))
        self.streams[n], size = layer.output, layer.output.size
        if isinstance(layer, MapLayerSpec):
            self.shapes[n] = (*layer.raster.shape, size // layer.raster.windows)
        elif sources and (
            size == self.size(sources[0]) or settings.get("pixels", 1) > 1 < len(sources)
        ):
            height, width, _ = self.shapes[sources[0]]
            self.shapes[n] = height, width, size // (height * width)
        else:
            self.shapes[n] = 1, 1, size
        return n

    def port(self) -> dict[str, object]:
        """Often that of the first layer."""
        if self.rng.random() < 0.6:
            return {}
        lanes = self._lanes(self.size(PORT))["lanes"]
        return {
            "input_stream": self.rng.choice(("events", "events", "dense")),
            "input_lanes": lanes,
        }

    def _lanes(self, size: int) -> dict[str, Any]:
        return {"lanes": draw_divisor(self.rng, gcd(size, 12))}

    def _raster(self, source: int, keeps_size: bool = False) -> dict[str, Any]:
        height, width, channels = self.shapes[source]
        raster = draw_raster(self.rng, 2)
        raster |= {"height": height, "width": width, "channels": channels}
        if keeps_size or raster["kernel"][0] > height or raster["kernel"][1] > width:
            padding = self.rng.randint(0, 1), self.rng.randint(0, 1)
            kernel = tuple(2 * side + 1 for side in padding)
            raster |= {"kernel": kernel, "stride": (1, 1), "padding": padding}
        return raster

    def _weighable(self, source: int) -> int:
        values = self.streams[source].values
        return source if 0 <= values[0] <= values[-1] <= MOST_WEIGHED else self.neurons(source)

    def neurons(self, source: int, fires: bool = True) -> int:
        size = self.size(source)
        recurs = size < 9 and self.rng.random() < 0.25
        cells = draw_neurons(self.rng, size, self.streams[source].values, recurs or fires)
        cells |= draw_weights(self.rng, size**2) if recurs else {}
        return self.add("recurrent_layer" if recurs else "neuron_layer", cells, source)

    def conv(self, source: int, keeps_size: bool = False) -> int:
        source, channels = self._weighable(source), self.shapes[source][2]
        raster = self._raster(source, keeps_size)
        settings = draw_kernels(self.rng, raster, channels, channels * keeps_size)
        return self.add("conv_layer", settings, source)

    def dense(self, source: int, outputs: int = 0) -> int:
        source = self._weighable(source)
        return self.add("dense_layer", draw_dense(self.rng, self.size(source), outputs), source)

    def weights(self, source: int) -> int:
        on_maps = self.shapes[source][:2] != (1, 1) and self.rng.random() < 0.7
        return self.conv(source) if on_maps else self.dense(source)

    def pool(self, source: int) -> int:
        settings: dict[str, Any] = self._raster(source) | {"mode": self.rng.choice(MODES)}
        if self.rng.random() < 0.5:
            kernel = tuple(
                min(side, self.rng.choice((1, 2, 2))) for side in self.shapes[source][:2]
            )
            settings |= {"kernel": kernel, "stride": kernel, "padding": (0, 0)}
            settings |= self._lanes(settings["channels"]) if self.rng.random() < 0.5 else {}
        return self.add("pool_layer", settings, source)

    def global_pool(self, source: int) -> int:
        height, width, channels = self.shapes[source]
        settings = {"pixels": height * width, "channels": channels, "mode": self.rng.choice(MODES)}
        return self.add("global_pool_layer", settings | self._lanes(channels), source)

    def _repeating(self, source: int, values: range) -> tuple[int, ...]:
        return draw(self.rng, values, draw_divisor(self.rng, self.size(source)))

    def scale(self, source: int) -> int:
        return self.add("scale_layer", draw_scale(self.rng, self.size(source)), source)

    def delay(self, source: int) -> int:
        settings = {"size": self.size(source), "delays": self._repeating(source, span(0, 2))}
        return self.add("delay_layer", settings | self._lanes(self.size(source)), source)

    def slice(self, source: int, outputs: int = 0) -> int:
        size = self.size(source)
        outputs = outputs or self.rng.randint(1, size)
        start = self.rng.choice((0, size - outputs, self.rng.randint(0, size - outputs)))
        settings = {"size": size, "start": start, "outputs": outputs}
        return self.add("slice_layer", settings | self._lanes(gcd(size, start, outputs)), source)

    def repeat(self, source: int, steps: int) -> int:
        size = self.size(source)
        return self.add("repeat_layer", {"size": size, "steps": steps} | self._lanes(size), source)

    def readout(self, source: int) -> int:
        size, first = self.size(source), self.rng.choice((0, 0, 1, 2))
        settings = {"size": size, "mode": self.rng.choice(MODES), "first": first}
        settings["stop"] = first + self.rng.randint(1, 3)
        return self.add("readout_layer", settings | self._lanes(size), source)

    def repeated(self, source: int) -> int:
        """Some layers run once, and the source itself may be repeated beside them."""
        rng, steps = self.rng, self.rng.randint(1, 4)
        result = self.repeat(rng.choice((self.weights, self.residual, int))(source), steps)
        if rng.random() < 0.3:
            result = self.sum(self.neurons(result), self.repeat(source, steps))
        return result

    def read_out(self, *sources: int) -> int:
        results = [self.readout(source) for source in sources]
        result = self.concat(*results) if len(results) > 1 else results[0]
        return self.rng.choice((self.dense, self.scale, int))(result)

    def resized(self, source: int, size: int) -> int:
        if self.size(source) == size:
            return source
        is_sliced = self.size(source) > size and self.rng.random() < 0.5
        return self.slice(source, size) if is_sliced else self.dense(source, size)

    def sum(self, *sources: int) -> int:
        size = self.size(sources[0])
        terms = [self.resized(source, size) for source in sources]
        shifts = draw(self.rng, span(0, 2), len(terms))
        return self.add("join_layer", {"shifts": shifts} | self._lanes(size), *terms)

    def concat(self, *sources: int) -> int:
        maps = {self.shapes[source][:2] for source in sources}
        pixels = prod(maps.pop()) if len(maps) == 1 else 1
        shares = [self.size(source) // pixels for source in sources]
        lanes = self._lanes(gcd(*shares))
        if sum(shares) < 9 and self.rng.random() < 0.5:
            lanes = {"lanes": sum(shares)}
        return self.add("join_layer", {"mode": "concat", "pixels": pixels} | lanes, *sources)

    def residual(self, source: int) -> int:
        branch = source
        for _ in range(self.rng.randint(1, 2)):
            is_a_map = self.shapes[branch][:2] != (1, 1)
            branch = self.conv(branch, True) if is_a_map else self.dense(branch, self.size(source))
        skip = self.scale(source) if self.rng.random() < 0.5 else source
        return self.sum(*self.rng.sample([branch, skip], 2))

    def loop(self, source: int) -> int:
        """What is fed back is the result, or comes from further layers behind it."""
        rng, size = self.rng, self.rng.choice((self.size(source), self.rng.randint(1, 6)))
        settings = {"size": size, "max_input": MOST_FED_BACK} | self._lanes(size)
        back = feedback = self.add("feedback_layer", settings)
        back = self.scale(back) if size == self.size(source) and rng.random() < 0.3 else back
        result = self.neurons(rng.choice((self.sum, self.sum, self.concat))(source, back))
        fed_back = result
        if self.size(result) != size or rng.random() < 0.3:
            fed_back = self.neurons(self.dense(result, size))
        self.sources[feedback] = [fed_back]
        return result

    def stage(self, source: int, is_last: bool) -> int:
        if self.shapes[source][:2] != (1, 1) and self.rng.random() < 0.3:
            source = self.pool(source)
        source = self.weights(source)
        if self.shapes[source][:2] != (1, 1) and self.rng.random() < 0.4:
            source = self.pool(source)
        source = self.neurons(source, fires=not is_last)
        return self.rng.choice((self.scale, self.delay, int, int, int))(source)

    def tangle(self, source: int, count: int) -> int:
        """Each layer takes any of those before it, so that branches also cross each other."""
        rng, known, loose = self.rng, [source], {source}
        alone: list[Callable[[int], int]] = [self.weights, self.neurons, self.pool, self.slice]
        alone += [self.global_pool, self.scale, self.delay, self.residual, self.loop]
        for _ in range(count):
            if len(known) > 1 and rng.random() < 0.4:
                sources = rng.choices(known, k=rng.choice((2, 2, 3)))
                known.append(rng.choice((self.sum, self.concat))(*sources))
            else:
                sources = [rng.choice(known[-3:])]
                known.append(rng.choice(alone)(*sources))
            loose = loose - set(sources) | {known[-1]}
        is_open = len(loose) > 1 or known[-1] != len(self.layers) - 1
        return rng.choice((self.sum, self.concat))(*sorted(loose), source) if is_open else known[-1]


def draw_chain(rng: Random) -> dict[str, object]:
    drawing, source, stages = _Drawing(rng, 5), PORT, rng.randint(1, 2)
    for stage in range(1, stages + 1):
        source = drawing.stage(source, is_last=stage == stages)
    return {"layers": drawing.layers} | drawing.port()


def draw_graph(rng: Random, side: int = 4, most: int = 4) -> dict[str, object]:
    """On a map of up to `side` pixels each way, with up to `most` layers or blocks."""
    drawing = _Drawing(rng, side)
    repeats = rng.random() < 0.25
    first = drawing.repeated(PORT) if repeats else PORT
    first = drawing.neurons(first) if rng.random() < 0.3 else first
    last = drawing.tangle(first, rng.randint(1, most))
    if rng.random() < 0.3:
        last = drawing.neurons(drawing.weights(last), fires=False)
    if rng.random() < (0.7 if repeats else 0.2):
        last = drawing.read_out(*[last, first][: rng.choice((1, 1, 2))])
        if repeats and rng.random() < 0.4:
            drawing.sum(last, PORT)
    names = [rng.choice(("", "fc", "block.0/skip", "wire")) for _ in drawing.layers]
    return {"layers": drawing.layers, "sources": drawing.sources, "names": names} | drawing.port()
