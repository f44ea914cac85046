"""Gives each layer just the parallelism that lets it keep up with the slowest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple, TypeVar

from snnrtl.spec.conv_layer import RADIXES, ConvLayerSpec
from snnrtl.spec.dense_layer import CYCLES_AROUND_A_PASS, MOST_INPUT_LANES, DenseLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.shared.kernels import MOST_WEIGHTS
from snnrtl.spec.shared.layer import MOST_LANES, LayerSpec

Option = TypeVar("Option")

SET_BITS = 0.3  # of those in use, as in rate-coded images
PLANES_IN_A_STEP = 2  # counts of more than 3 spikes in one step are rare
USUAL_ACCUMULATORS = 128
LEAST_ACCUMULATORS = 16  # fewer would save less than their control costs
LANES_FOR_PLANES = 16  # in narrower beats, too many planes are empty
USUAL_CYCLES_A_WINDOW = 2
MOST_NEURON_LANES = 64


class Scheduled(NamedTuple):
    spec: LayerSpec
    cycles: int  # a step; an estimate where the spikes decide


def schedule(
    layers: Sequence[LayerSpec], speed: float, on_counts: bool, packing: str
) -> list[Scheduled]:
    """At `speed` 1, the pace is that of the slowest layer in its usual form."""
    return _Plan(layers, speed, on_counts, packing).scheduled


def _cheapest(options: Sequence[Option], cycles: Callable[[Option], float], pace: float) -> Option:
    """The first that keeps the pace; or else the fastest."""
    return next((each for each in options if cycles(each) <= pace), min(options, key=cycles))


def _divisors(number: int, most: int) -> list[int]:
    return [size for size in range(1, min(number, most) + 1) if number % size == 0]


class _Plan:
    def __init__(
        self, layers: Sequence[LayerSpec], speed: float, on_counts: bool, packing: str
    ) -> None:
        self.on_counts, self.packing = on_counts, packing
        scans = (each.raster.padded_pixels for each in layers if hasattr(each, "raster"))
        self.pace = max(max(map(self._usual_cycles, layers)) / speed, *scans, 1)
        self.scheduled: list[Scheduled] = []
        for layer, after in zip(layers, [*layers[1:], None], strict=True):
            match layer:
                case DenseLayerSpec():
                    chosen = self._dense(layer, self._neuron_lanes(after or layer, None))
                case ConvLayerSpec():
                    chosen = self._conv(layer)
                case NeuronLayerSpec():
                    chosen = self._neurons(layer)
                case _:
                    chosen = Scheduled(layer, layer.step_cycles)
            self.scheduled.append(chosen)

    @property
    def _offered_lanes(self) -> int | None:
        return self.scheduled[-1].spec.output.lanes if self.scheduled else None

    def _event_cycles(self, dense: DenseLayerSpec, accumulators: int, lanes: int = 1) -> int:
        planes = dense.input.bits if self.on_counts else min(dense.input.bits, PLANES_IN_A_STEP)
        events = ceil(SET_BITS * dense.inputs * planes) + planes + 1
        reading = accumulators // lanes + CYCLES_AROUND_A_PASS
        return -(-dense.outputs // accumulators) * max(events, reading)

    def _accumulators(self, dense: DenseLayerSpec, lanes: int, pace: float) -> int:
        least = min(dense.outputs, LEAST_ACCUMULATORS)
        sizes = {-(-dense.outputs // (passes * lanes)) * lanes for passes in range(1, MOST_LANES)}
        options = sorted(size for size in sizes if size <= MOST_LANES)
        options = [size for size in options if size >= least] or options
        return _cheapest(options, lambda size: self._event_cycles(dense, size, lanes), pace)

    def _radixes(self, conv: ConvLayerSpec) -> list[int]:
        most_bits = min(conv.input.bits, MOST_WEIGHTS // (conv.kernels * len(conv.rows[0])))
        return list(RADIXES[:most_bits])

    def _lookup_cycles(self, conv: ConvLayerSpec, radix: int) -> int:
        places = -(-conv.input.bits // (radix.bit_length() - 1))
        return conv.raster.padded_pixels + conv.raster.windows * (places - 1)

    def _usual_cycles(self, layer: LayerSpec) -> float:
        match layer:
            case DenseLayerSpec():
                return self._event_cycles(layer, min(layer.outputs, USUAL_ACCUMULATORS))
            case RecurrentLayerSpec():
                return self._usual_cycles(layer.feedback) + layer.neurons
            case ConvLayerSpec() if layer.on_events:
                return layer.raster.windows * self._usual_cycles(layer.on_events)
            case ConvLayerSpec():
                places = min(layer.input.bits, USUAL_CYCLES_A_WINDOW)
                usual = layer.raster.padded_pixels + layer.raster.windows * (places - 1)
                return max(usual, self._lookup_cycles(layer, self._radixes(layer)[-1]))
            case NeuronLayerSpec():
                return layer.longest_silence
        return layer.step_cycles

    def _neuron_lanes(self, layer: LayerSpec, offered: int | None) -> int:
        size = layer.input.size
        options = _divisors(size, MOST_NEURON_LANES)
        fitting = [lanes for lanes in options if (offered or lanes) % lanes == 0]
        options = fitting if size / fitting[-1] <= self.pace else options
        return _cheapest(options, lambda lanes: size / lanes, self.pace)

    def _dense(self, dense: DenseLayerSpec, output_lanes: int) -> Scheduled:
        offered = self._offered_lanes
        options = _divisors(dense.inputs, MOST_INPUT_LANES)
        options = [n for n in options if n % (offered or 1) == 0] or options
        # An input port leaves time to spare, so that a quiet step is a short one.
        pace = self.pace if offered else self.pace / 2
        lanes = _cheapest(options, lambda lanes: dense.inputs / lanes + 1, pace)
        # A power of two makes a weight's address without an adder.
        lanes = next((n for n in options if lanes <= n < 2 * lanes and n.bit_count() == 1), lanes)
        if dense.input.bits > 1:
            lanes = max([lanes, *(n for n in options if n <= LANES_FOR_PLANES)])
        size = self._accumulators(dense, output_lanes, self.pace)
        spec = replace(dense, input_lanes=lanes, output_lanes=output_lanes, parallel=size)
        return Scheduled(spec, max(self._event_cycles(dense, size, output_lanes), spec.input.beats))

    def _conv(self, conv: ConvLayerSpec) -> Scheduled:
        windows, weights = conv.raster.windows, conv.kernels * len(conv.rows[0])
        # In memory, a kernel has weights for the channels of every group.
        if conv.on_events or conv.groups == 1:
            dense = conv.on_events or replace(conv, parallel=1).on_events
            assert dense
            size = self._accumulators(dense, 1, self.pace / windows)
            cycles = windows * self._event_cycles(dense, size)
            # A weight in a table costs about a quarter of an accumulator.
            is_cheaper = cycles <= self.pace and weights > 16 * (size + LEAST_ACCUMULATORS)
            if conv.on_events or is_cheaper:
                return Scheduled(replace(conv, parallel=size), cycles)
        radix = _cheapest(self._radixes(conv), lambda r: self._lookup_cycles(conv, r), self.pace)
        spec = replace(conv, radix=radix, packing=self.packing)
        return Scheduled(spec, spec.step_cycles)

    def _neurons(self, neurons: NeuronLayerSpec) -> Scheduled:
        lanes = self._neuron_lanes(neurons, self._offered_lanes)
        beats = neurons.neurons // lanes
        if not isinstance(neurons, RecurrentLayerSpec):
            spec = replace(neurons, lanes=lanes)
            return Scheduled(spec, spec.step_cycles)
        size = self._accumulators(neurons.feedback, lanes, self.pace - beats)
        cycles = beats + self._event_cycles(neurons.feedback, size, lanes)
        return Scheduled(replace(neurons, lanes=lanes, parallel=size), cycles)
