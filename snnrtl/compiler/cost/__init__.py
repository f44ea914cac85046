"""What a layer costs, without synthesis or simulation. The planner and the report both use it.

Each kind of layer has a module of its name here, with three functions:

`area(spec) -> Area`
    Its logic as `snnrtl synth` counts it on xc7, plus its memories: `logic(luts, ffs) +
    ram(width, depth) + rom(width, depth)`. Leave out whatever a memory itself becomes: LUT RAM,
    block RAM, its multiplexers and its read register. `Area.on(family)` adds those for any family.

`cycles(spec, traffic) -> array of (samples, steps)`
    What each input step takes in the long run, if neither neighbour ever makes the layer wait.
    `traffic` has the integer model's real input and output of this layer. A number stands for all
    steps. A third axis may divide each step's cycles among equal parts of it, such as a map's
    rows; the planner then sees where in a step the layer is busy.

`options(layer, traffic) -> iterable of dicts`
    The hardware parameters that are worth trying, from the smallest form to the fastest: some
    dozens, and at most about 200. `layer` is the plain layer, for an event layer's module too.
    Those that the spec refuses are dropped, and the planner sets `packing`. Offer several lanes
    on both sides, since the planner pays for a converter where two ends differ.

A module may also have:

`held_steps(spec) -> float`
    The steps that it stores before it works on them: 1 for a dense layer. By default 0.

`queued_steps(spec) -> float`
    The steps that can wait in its own memory, though it works on them as they come. By default 0.

`area` and `cycles` run once for each option, so what takes a pass over the values belongs in a
function that `Values.derived` remembers.
"""

from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np

from snnrtl.compiler.cost.resources import Area
from snnrtl.compiler.cost.traffic import Cycles, Traffic
from snnrtl.spec.shared.kinds import kind_of
from snnrtl.spec.shared.layer import LayerSpec


@cache
def costs_of(kind: str) -> ModuleType:
    return import_module(f"{__name__}.{kind}")


def layer_area(layer: LayerSpec) -> Area:
    area: Area = costs_of(kind_of(layer)).area(layer)
    return area


def layer_cycles(layer: LayerSpec, traffic: Traffic) -> Cycles:
    """As (samples, steps, parts of a step)."""
    cycles = np.asarray(costs_of(kind_of(layer)).cycles(layer, traffic), float)
    if cycles.ndim == 3:
        return cycles
    return np.broadcast_to(cycles, traffic.input.values.shape[:2])[..., None]


def held_steps(layer: LayerSpec) -> float:
    own = getattr(costs_of(kind_of(layer)), "held_steps", None)
    return float(own(layer)) if own else 0


def queued_steps(layer: LayerSpec) -> float:
    own = getattr(costs_of(kind_of(layer)), "queued_steps", None)
    return float(own(layer)) if own else 0
