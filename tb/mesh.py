from collections.abc import Sequence
from functools import cached_property
from random import Random

from snnrtl.models.mesh import destination
from snnrtl.spec.mesh import MeshSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.spec.router import port_name
from snnrtl.tb.common.bench import Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, parameter_point, point
from snnrtl.tb.families.routing import RoutingBench


class Bench(RoutingBench[MeshSpec]):
    spec_type = MeshSpec

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        node = destination(self.spec.grid, beats[0]["flit"])
        return {port_name(DATA_OUT, node.name): beats} if node else {}

    def drops(self, outputs: Outputs) -> int:
        return int(not outputs)

    @cached_property
    def bases(self) -> Sequence[int]:
        return [self.spec.grid.base(node) for node in self.spec.grid.nodes]

    def hops(self, port: str, base: int) -> int:
        nodes = self.spec.grid.nodes
        start, end = nodes[self.data_ports.index(port)], nodes[self.bases.index(base)]
        return abs(start.x - end.x) + abs(start.y - end.y) + 1

    def cycles(self, transaction: Transaction) -> int:
        """Each router on the way may take a cycle to turn to it."""
        return len(transaction.beats) * self.flit_cycles + sum(self.spec.size) - 1

    def examples(self, rng: Random) -> Stimulus:
        """Every core reaches the first."""
        for port in self.data_ports:
            beats = self.packet(rng, port, 0).beats
            yield Transaction(beats, port, answer=beats)

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            *super().plan(),
            point(
                "packet",
                "patterns",
                delivered=lambda seen: bool(seen.outputs),
                dropped=lambda seen: not seen.outputs,
            ),
            parameter_point("chips", spec.grid.chips > 1, False, True),
            parameter_point("square", spec.size[0] == spec.size[1], False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return {
            "size": (rng.randint(1, 3), rng.randint(1, 3)),
            "chips": (rng.randint(1, 2), rng.randint(1, 2)),
            "flit_bits": rng.randint(30, 40),
            "depth": rng.randint(3, 8),
            "dropped_bits": rng.randint(1, 12),
        }
