from collections.abc import Mapping, Sequence
from random import Random

from snnrtl.errors import InputError
from snnrtl.models.mesh_network import a_core_saturates, received, stage_outputs
from snnrtl.spec.merger import SCOPES
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.network import kind_of
from snnrtl.spec.ports import DATA_OUT, Beat, Port
from snnrtl.tb import network
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.families.layers import LayerBench
from snnrtl.tb.families.networks import ChainBench


class Bench(ChainBench[MeshNetworkSpec]):
    """Inside, it follows each spike to its axon: what a core receives is what was sent to it."""

    spec_type = MeshNetworkSpec

    def __init__(self, spec: MeshNetworkSpec) -> None:
        if spec.chip is not None and spec.grid.chips > 1:
            raise InputError("one chip has nothing to talk to; leave out chip")
        super().__init__(spec)
        names = [port.name for port in spec.inner_ports]
        self._receivers: dict[str, Core] = dict(zip(names, spec.cores[1:], strict=False))

    @property
    def inner_ports(self) -> Sequence[Port]:
        return self.spec.inner_ports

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
            return None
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
        core = self._receivers.get(port)
        n = core.layers[0] - 1 if core else len(self.spec.layers) - 1
        source = "the input"
        if n >= 0:
            label = ", ".join([kind_of(self.spec.layers[n]), *self.labels[n : n + 1]])
            source = f"layer {n} ({label})"
        where = LayerBench.locate(self, port, place, expected, actual)
        return f"{source}, as core {(core or self.spec.cores[0]).node.name} receives it, {where}"

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            *super().plan(),
            parameter_point("scope", spec.scope, *SCOPES),
            parameter_point("split", any(len(stage) > 1 for stage in spec.stages), False, True),
            parameter_point(
                "planes", any(core.output.bits > 1 for core in spec.cores), False, True
            ),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return network.Bench.draw_settings(rng) | {
            "size": rng.choice(((2, 2), (3, 1), (1, 3), (2, 3))),
            "scope": rng.choice(SCOPES),
            "targets_per_packet": rng.choice((1, 4, 15)),
            "core_neurons": rng.choice((4, 12, 8192)),
        }
