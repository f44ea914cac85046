"""What a hardware plan will take, as `compile` reports it."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.cost import layer_area, layer_cycles
from snnrtl.compiler.cost.filling import filling_cycles
from snnrtl.compiler.cost.mesh import chip_areas, mesh_cycles
from snnrtl.compiler.cost.network import network_area, network_cycles
from snnrtl.compiler.cost.resources import Area, Resources
from snnrtl.compiler.cost.workload import Workload
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.layer import LayerSpec


class LayerEstimate(NamedTuple):
    resources: Resources
    cycles: float  # a step, if it never had to wait


class Estimate(NamedTuple):
    family: str
    chips: list[Area]
    cycles: float  # a step, in a run of all the check data
    worst_cycles: int  # a step of any input, in the long run; this one is a bound
    layers: list[LayerEstimate]
    gains_by_packing: bool

    @property
    def resources(self) -> Resources:
        return sum(self.chips, Area()).on(self.family)

    @property
    def fullest_chip(self) -> Resources:
        """The most that any chip needs of each resource."""
        return Resources(*map(max, zip(*(c.on(self.family) for c in self.chips), strict=True)))

    def as_record(self) -> dict[str, object]:
        cycles = {"cycles": round(self.cycles, 1), "worst_cycles": self.worst_cycles}
        return {"target": self.family, **self.resources._asdict(), **cycles}

    def describe(self) -> str:
        luts, ffs, bram18, _ = self.resources
        return (
            f"estimated on {self.family}: {luts:,} LUTs, {ffs:,} FFs, {bram18:,g} RAMB18; "
            f"{self.cycles:,.0f} cycles a step, and at worst {self.worst_cycles:,}"
        )


def _cycles(plan: NetworkSpec, workload: Workload) -> list[float]:
    """Of the whole, and then of each layer."""
    own = [
        workload.a_step(layer_cycles(layer, workload.traffic(sources[0], n)))
        for n, (layer, sources) in enumerate(zip(plan.layers, plan.graph.sources, strict=True))
    ]
    if isinstance(plan, MeshNetworkSpec):
        pace = mesh_cycles(plan, workload)
    else:
        pace = network_cycles(plan, workload)
    pace = min(pace, plan.step_cycles / (plan.repeats or 1))
    return [pace + filling_cycles(plan.graph, workload, own, pace) / workload.run_steps, *own]


def _gains_by_packing(layer: LayerSpec) -> bool:
    if getattr(layer, "packing", "none") == "none":
        return False
    return layer_area(layer).on() != layer_area(replace(layer, packing="none")).on()  # type: ignore[call-arg]


def estimate(plan: NetworkSpec, workloads: Sequence[Workload], family: str = "xc7") -> Estimate:
    found = [_cycles(plan, workload) for workload in workloads]
    cycles, *own = np.average(found, 0, [workload.samples for workload in workloads]).tolist()
    chips = chip_areas(plan) if isinstance(plan, MeshNetworkSpec) else [network_area(plan)]
    worst = ceil(plan.step_cycles / (plan.repeats or 1))
    layers = list(map(LayerEstimate, (layer_area(x).on(family) for x in plan.layers), own))
    packs = any(map(_gains_by_packing, plan.layers))
    return Estimate(family, chips, cycles, worst, layers, packs)
