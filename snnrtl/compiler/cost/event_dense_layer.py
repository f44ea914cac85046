"""The cost of an `event_dense_layer`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from snnrtl.compiler.cost.gathering import forms, reads_of, sums_area
from snnrtl.compiler.cost.parts import fifo
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.event_dense_layer import EventDenseLayerSpec
from snnrtl.spec.shared.gathering import WAITING_STEPS

_MOST_PASSES = 16  # where a beat has several lanes


def area(spec: EventDenseLayerSpec) -> Area:
    length = spec.inputs.bit_length()
    return sums_area(spec) + fifo(length, WAITING_STEPS) + logic(length, 2 * length)


def _reads(inputs: Values, multiples: int) -> Cycles:
    return np.asarray(reads_of(inputs.values, multiples).sum(axis=2))


def cycles(spec: EventDenseLayerSpec, traffic: Traffic) -> Cycles:
    shape, reads = spec.gathering, traffic.input.derived(_reads, spec.multiples)
    summing = shape.passes * np.maximum(reads, shape.pass_cycles) * (reads > 0)
    return np.asarray(np.maximum(summing, traffic.input.events()))


def held_steps(spec: EventDenseLayerSpec) -> float:
    return 1


def options(layer: DenseLayerSpec, traffic: Traffic) -> Iterator[dict[str, Any]]:
    return forms(traffic.input, layer.outputs, layer.inputs, _MOST_PASSES)
