"""The cost of a `recurrent_layer`."""

from collections.abc import Iterator
from typing import Any

from snnrtl.compiler.cost import dense_layer, neuron_layer
from snnrtl.compiler.cost.banks import forms, summing_cycles, sums_area
from snnrtl.compiler.cost.neuron_lane import lane_of
from snnrtl.compiler.cost.parts import adder, divisors
from snnrtl.compiler.cost.resources import Area
from snnrtl.compiler.cost.traffic import Cycles, Traffic
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec

_CYCLES_AROUND_THE_LOOP = 10


def area(spec: RecurrentLayerSpec) -> Area:
    sums = adder(spec.lanes * spec.cells.input.bits)
    return neuron_layer.area(spec.cells) + sums_area(spec.feedback) + sums


def cycles(spec: RecurrentLayerSpec, traffic: Traffic) -> Cycles:
    work = traffic.output.derived(dense_layer.steps)
    last_pass = spec.feedback.accumulators // spec.lanes
    around = _CYCLES_AROUND_THE_LOOP + lane_of(spec.cells).stages
    cycles: Cycles = summing_cycles(spec.feedback, work, overlapped=False) + last_pass + around
    return cycles + neuron_layer.stalls(spec.cells, traffic)


def options(layer: RecurrentLayerSpec, traffic: Traffic) -> Iterator[dict[str, Any]]:
    work = traffic.output.derived(dense_layer.steps)
    for lanes in divisors(layer.neurons):
        for form in forms(work, layer.neurons, [lanes], [lanes]):
            yield {"lanes": lanes} | {k: v for k, v in form.items() if not k.endswith("_lanes")}
