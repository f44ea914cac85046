"""The cost of a `recurrent_layer`."""

from collections.abc import Iterator

from snnrtl.compiler.cost import dense_layer, neuron_layer
from snnrtl.compiler.cost.parts import adder, divisors
from snnrtl.compiler.cost.resources import Area
from snnrtl.compiler.cost.traffic import Cycles, Traffic
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec

_CYCLES_AROUND_THE_LOOP = 24


def area(spec: RecurrentLayerSpec) -> Area:
    sums = adder(spec.lanes * spec.cells.input.bits)
    return neuron_layer.area(spec.cells) + dense_layer.sums_area(spec.feedback) + sums


def cycles(spec: RecurrentLayerSpec, traffic: Traffic) -> Cycles:
    feedback = dense_layer.cycles(spec.feedback, Traffic(traffic.output, traffic.input))
    return feedback + spec.input.beats + _CYCLES_AROUND_THE_LOOP


def options(layer: RecurrentLayerSpec, traffic: Traffic) -> Iterator[dict[str, int]]:
    for lanes in divisors(layer.neurons):
        yield from (
            {"lanes": lanes, "parallel": n} for n in dense_layer.sizes(layer.neurons, lanes)
        )
