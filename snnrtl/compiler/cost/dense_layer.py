"""The cost of a `dense_layer`."""

from collections.abc import Iterator
from typing import Any

from snnrtl.compiler.cost.banks import Work, forms, scanned_lanes, summing_cycles, sums_area
from snnrtl.compiler.cost.parts import sample_ends
from snnrtl.compiler.cost.resources import Area
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.dense_layer import DenseLayerSpec


def area(spec: DenseLayerSpec) -> Area:
    return sums_area(spec) + sample_ends(spec, 7)


def steps(inputs: Values) -> Work:
    set_bits = inputs.set_bits().sum(axis=2)
    picks = Work.picks(set_bits, inputs.values.shape[2])
    return Work(set_bits, Values(inputs.values[picks][None]))


def cycles(spec: DenseLayerSpec, traffic: Traffic) -> Cycles:
    return summing_cycles(spec, traffic.input.derived(steps))


def held_steps(spec: DenseLayerSpec) -> float:
    return 1


def options(layer: DenseLayerSpec, traffic: Traffic) -> Iterator[dict[str, Any]]:
    return forms(traffic.input.derived(steps), layer.outputs, scanned_lanes(layer.inputs))
