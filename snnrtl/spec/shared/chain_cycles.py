"""The most cycles that a chain of layers takes, when neither port waits.

A dense layer holds a whole step, so what comes before it and what comes after work at once. Between
two of them, a layer that pauses holds up its neighbours, so there the pauses add up.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import gcd

from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.dense_layer import CYCLES_AROUND_A_PASS, DenseLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.layer import LayerSpec, Steps

CYCLES_THROUGH_A_LAYER = 24


@dataclass
class _Stretch:
    """From the input, or a dense layer's sums, to the next dense layer or the output."""

    beats: int  # that enter it in a step
    head: DenseLayerSpec | None = None
    pauses: int = 0  # the cycles of a step in which it takes none
    waits: int = 0  # and those in which so few neurons wait for their own last step

    @property
    def step(self) -> int:
        flowing = self.beats + self.pauses + self.waits
        if not (head := self.head):
            return flowing
        last_pass = self._reading + CYCLES_AROUND_A_PASS
        return max(flowing, head.step_cycles, (head.passes - 1) * head.pass_cycles + last_pass)

    @property
    def latency(self) -> int:
        if not (head := self.head):
            return self.beats + self.pauses
        return head.passes * head.pass_cycles + self._reading

    @property
    def _reading(self) -> int:
        """Of one pass, which may meet all the pauses."""
        assert self.head
        return self.head.accumulators // self.head.output_lanes + self.pauses


def converted_beats(steps: Steps, lanes: int) -> int:
    """Beats change their width by way of a common part."""
    return steps.size // gcd(steps.lanes, lanes)


def _stretches(offered: Steps, layers: Sequence[LayerSpec]) -> Iterator[_Stretch]:
    stretch = _Stretch(offered.beats)
    for layer in layers:
        stretch.pauses += converted_beats(offered, layer.input.lanes) - offered.beats
        offered, spare = layer.output, layer.step_cycles - layer.input.beats
        if isinstance(layer, DenseLayerSpec):
            stretch.pauses += 1  # in which it changes buffers
            yield stretch
            stretch = _Stretch(offered.beats, layer)
        elif type(layer) is NeuronLayerSpec:
            stretch.waits += spare
        else:
            stretch.pauses += spare
    yield stretch


def step_cycles(offered: Steps, layers: Sequence[LayerSpec]) -> int:
    """From one step to the next, in the long run."""
    return max(stretch.step for stretch in _stretches(offered, layers))


def latency(offered: Steps, layers: Sequence[LayerSpec]) -> int:
    """From a lone step's first input beat to its last output beat."""
    return sum(each.latency for each in _stretches(offered, layers)) + sum(map(_depth, layers))


def _depth(layer: LayerSpec) -> int:
    if isinstance(layer, NeuronLayerSpec):
        return layer.longest_silence
    if isinstance(layer, ConvLayerSpec) and layer.on_events:
        return CYCLES_THROUGH_A_LAYER + 2 * layer.on_events.step_cycles
    return CYCLES_THROUGH_A_LAYER
