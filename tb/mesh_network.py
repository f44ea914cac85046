from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import ClassVar

from snnrtl.errors import InputError
from snnrtl.models.mesh_network import a_core_saturates, received, stage_outputs
from snnrtl.spec.merger import SCOPES
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.ports import DATA_OUT, Beat, Port
from snnrtl.spec.shared.graph import PORT, identifier
from snnrtl.spec.values import span
from snnrtl.tb import network
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import NeuronSite
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.proof import Bug
from snnrtl.tb.families.layers import LayerBench
from snnrtl.tb.families.networks import NetworkBench
from snnrtl.tb.neuron_layer import draw_neurons


class Bench(NetworkBench[MeshNetworkSpec]):
    """Inside, it follows each spike to its axon: what a core receives is what was sent to it."""

    spec_type = MeshNetworkSpec
    handshake_bug: ClassVar = Bug(
        r"\(host_outgoing_tready \|\| \(!host_outgoing_tvalid\)\)", "1'b1"
    )

    def __init__(self, spec: MeshNetworkSpec) -> None:
        if spec.chip is not None and spec.chip_count > 1:
            raise InputError("one chip has nothing to talk to; leave out chip")
        super().__init__(spec)

    @property
    def inner_ports(self) -> Sequence[Port]:
        """The Verilog of format 1 is one flat module."""
        joint, ports = "_" if self.is_format_1 else ".", self.spec.inner_ports
        return [replace(port, name=port.name.replace(".", joint)) for port in ports]

    @cached_property
    def _receivers(self) -> dict[str, Core]:
        names = [port.name for port in self.inner_ports]
        return dict(zip(names, self.spec.cores[1:], strict=False))

    @property
    def counted_links(self) -> Mapping[str, str]:
        grid = self.spec.grid
        return {
            f"{node.name}_{side}": f"chip{grid.chip_of(node)}." * self.spec.is_board
            + f"mesh_link_{node.name}_{side}"
            for node in grid.nodes
            for side in grid.sides(node)
        }

    @property
    def flags_lag_a_reset(self) -> bool:
        return self.spec.is_board

    @property
    def caveat(self) -> str | None:
        if not self.spec.is_board:
            return super().caveat
        return "on a board, only the ports are checked; on one chip, what each core receives is too"

    def shows_a_saturation(self, samples: Array) -> bool:
        is_split = any(len(stage) > 1 for stage in self.spec.stages)
        return not is_split or a_core_saturates(self.spec, samples)

    def traced(self, samples: Array) -> tuple[Mapping[str, Array], int]:
        *sent, last = stage_outputs(self.spec, samples)
        inputs = {
            core.node: output.values
            for stage, output in zip(self.spec.stages[1:], sent, strict=True)
            for core in stage
        }
        watched = {name: core for name, core in self._receivers.items() if name in self.ports}
        inner = {name: received(core, inputs[core.node]) for name, core in watched.items()}
        return inner | {DATA_OUT: last.values}, sum(each.saturations for each in (*sent, last))

    def step_size(self, port: str) -> int:
        return self._receivers.get(port, self.spec.cores[0]).input.size

    def locate(self, port: str, place: int, expected: Beat, actual: Beat) -> str:
        core = self._receivers.get(port, self.spec.cores[0])
        source = "the input" if core.source == PORT else self.layer_name(core.source)
        where = LayerBench.locate(self, port, place, expected, actual)
        return f"{source}, as core {core.node.name} receives it, {where}"

    @property
    def neuron_sites(self) -> Sequence[NeuronSite]:
        """Of the neurons whose outputs a core sends."""
        spec, sites = self.spec, []
        for core in () if self.is_format_1 else spec.cores[1:]:
            assert core.network
            if isinstance(own := core.network.layers[-1], NeuronLayerSpec):
                chip, n = f"chip{spec.grid.chip_of(core.node)}." * spec.is_board, core.layers[-1]
                scope = f"{chip}core_{core.node.name}.{identifier(n, spec.names)}."
                sites.append(NeuronSite(scope, own, n, core.outputs.start))
        return sites

    def origin(self, port: str) -> tuple[int, int]:
        core = self._receivers.get(port, self.spec.cores[0])
        return core.source, core.inputs.start

    def plan(self) -> list[Point]:
        spec, links = self.spec, self.spec.event_links.values()
        return [
            *super().plan(),
            parameter_point("scope", spec.scope, *SCOPES),
            parameter_point("split", any(len(stage) > 1 for stage in spec.stages), False, True),
            parameter_point(
                "planes", any(core.output.bits > 1 for core in spec.cores), False, True
            ),
            parameter_point("events", bool(links), False, True),
            parameter_point("value_bytes", any(link.event_segments > 2 for link in links), True),
            parameter_point("turns", any(link.has_turns for link in links), True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        if rng.random() < 0.1:
            cells = draw_neurons(rng, rng.choice((1, 10)), span(-40, 60))
            layers: dict[str, object] = {"layers": [("neuron_layer", cells)]}
        else:
            layers = network.Bench.draw_settings(rng)
        return layers | {
            "size": rng.choice(((2, 2), (3, 1), (1, 3), (2, 3), (3, 3))),
            "scope": rng.choice(SCOPES),
            "targets_per_packet": rng.choice((1, 4, 15)),
            "core_neurons": rng.choice((4, 12, 8192)),
        }
