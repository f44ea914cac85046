"""A network placed on the cores of a mesh."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.chip_link import CYCLES_AROUND, RESET_CYCLES, ChipLinkSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.fan_out_table import NO_TARGET, FanOutTableSpec
from snnrtl.spec.merger import WORDS_A_PAGE, MergerSpec, SharingSpec
from snnrtl.spec.mesh import MOST_A_SIDE, GridSpec
from snnrtl.spec.network import FLAGS, Layers, NetworkSpec
from snnrtl.spec.ports import Pin, Port
from snnrtl.spec.rules import Pair, Whole
from snnrtl.spec.shared import chain_cycles
from snnrtl.spec.shared.graph import Graph
from snnrtl.spec.shared.grid import (
    AXON_BITS,
    BASE_BITS,
    CHIP_BITS,
    FLIT_BITS,
    MOST_AXONS,
    Marker,
    Node,
)
from snnrtl.spec.shared.layer import MOST_VALUES_A_STEP, LayerSpec, Steps
from snnrtl.spec.shared.splitting import Part, split_into_stages

MOST_DESTINATIONS = 64
MOST_CORE_RX_LANES = 16
CYCLES_FOR_A_CREDIT = 20
CYCLES_FOR_A_HOP = 3
CYCLES_THROUGH_A_CORE = 30
_EXAMPLE = Layers().accept(
    "layers",
    [
        (
            "neuron_layer",
            {"neurons": 36, "min_input": 0, "max_input": 1, "threshold": "1", "fire": "at"},
        )
    ],
)


class Core(NamedTuple):
    """The host has no part: it sends the network's input, and receives its output."""

    node: Node
    part: Part | None
    layers: range
    input: Steps
    inputs: range  # among the outputs of the stage before
    output: Steps
    outputs: range

    @property
    def own_layers(self) -> tuple[LayerSpec, ...]:
        return self.part.layers if self.part else ()

    def cycles(self, bound: Callable[[Graph, Steps], int]) -> int:
        return (
            bound(NetworkSpec(layers=self.own_layers).graph, self.input)
            if self.part
            else self.input.beats
        )

    def shares_with(self, sink: "Core") -> range:
        """Those of its outputs that `sink` takes."""
        start = max(self.outputs.start, sink.inputs.start)
        return range(start, min(self.outputs.stop, sink.inputs.stop))


def _for_core_rx(steps: Steps) -> Steps:
    return steps._replace(lanes=min(steps.size & -steps.size, MOST_CORE_RX_LANES))


@dataclass(frozen=True, kw_only=True)
class MeshNetworkSpec(SharingSpec, GridSpec, NetworkSpec):
    layers: tuple[LayerSpec, ...] = parameter(_EXAMPLE, Layers(), "from the input on")
    size: tuple[int, int] = parameter((2, 1), Pair(1, MOST_A_SIDE), "cores, as width x height")
    core_axons: int = parameter(MOST_AXONS, Whole(1, MOST_AXONS), "inputs of one core")
    core_neurons: int = parameter(8192, Whole(1, MOST_VALUES_A_STEP), "neurons of one core")
    link_bits: int = parameter(8, Whole(1, 64), "data wires between chips, in each direction")
    chip: int | None = parameter(
        None,
        Whole(0, 255),
        "build this chip alone, with pins for its links; else a model of the board",
    )

    def check(self) -> None:
        NetworkSpec.check(self)
        GridSpec.check(self)
        if (self.chip or 0) >= self.grid.chips:
            raise InputError(f"chip is {self.chip}; allowed: 0 to {self.grid.chips - 1}")
        if self.output.size > self.core_axons:
            raise InputError(
                f"the output needs {self.output.size:,} axons, and a core has {self.core_axons:,}"
            )
        for core in self.cores:
            if (count := len(self.sinks(core))) > MOST_DESTINATIONS:
                raise InputError(
                    f"a layer is split over {count} cores; allowed: at most {MOST_DESTINATIONS}"
                )

    @cached_property
    def stages(self) -> list[list[Core]]:
        """The host first. Cores follow each other along the rows, back and forth."""
        stages = split_into_stages(self.layers, self.core_axons, self.core_neurons)
        nodes = sorted(self.grid.nodes, key=lambda node: (node.y, node.x * (-1) ** node.y))
        if (needed := 1 + sum(len(stage.parts) for stage in stages)) > len(nodes):
            shares = ", ".join(f"{len(each.parts)} for layer {each.numbers[0]}" for each in stages)
            raise InputError(
                f"the network needs {needed} cores (1 for its ports, {shares}), and a mesh of "
                f"{self.size[0]}x{self.size[1]} has {len(nodes)}; choose a larger one"
            )
        free, given, taken = iter(nodes), self.output, self.input
        host = Core(
            next(free),
            None,
            range(0),
            _for_core_rx(given),
            range(given.size),
            taken,
            range(taken.size),
        )

        def core(part: Part, layers: range) -> Core:
            first, *others = part.layers
            steps = _for_core_rx(first.input), part.layers[-1].output
            if isinstance(first, DenseLayerSpec) and steps[0].lanes % first.input_lanes:
                # Lanes with no common factor would be regrouped one by one.
                part = part._replace(layers=(replace(first, input_lanes=steps[0].lanes), *others))
            return Core(next(free), part, layers, steps[0], part.inputs, steps[1], part.outputs)

        return [[host], *([core(part, each.numbers) for part in each.parts] for each in stages)]

    @property
    def cores(self) -> list[Core]:
        return [core for stage in self.stages for core in stage]

    @cached_property
    def _sinks(self) -> dict[Node, list[Core]]:
        """A core whose outputs nobody takes must still be told when to go on."""
        return {
            core.node: [sink for sink in after if core.shares_with(sink)] or after[-1:]
            for stage, after in zip(self.stages, [*self.stages[1:], self.stages[0]], strict=True)
            for core in stage
        }

    def sinks(self, core: Core) -> list[Core]:
        return self._sinks[core.node]

    def feeders(self, core: Core) -> list[Core]:
        return [each for each in self.cores if core.node in [s.node for s in self.sinks(each)]]

    def table(self, core: Core) -> FanOutTableSpec:
        """A row for each output; then one for each kind of marker, to all its sinks."""
        grid, sinks = self.grid, self.sinks(core)
        rows: list[list[int]] = [[] for _ in core.outputs]
        for sink in sinks:
            for output in core.shares_with(sink):
                page, axon = divmod(output - sink.inputs.start, 1 << AXON_BITS)
                rows[output - core.outputs.start].append(
                    grid.base(sink.node, page) | axon << BASE_BITS + 1
                )
        rows += [[grid.base(sink.node, kind) | 1 << BASE_BITS for sink in sinks] for kind in Marker]
        return FanOutTableSpec(
            neurons=len(rows),
            fan_out=len(sinks),
            chip_bits=CHIP_BITS + 1,
            table=tuple(t for row in rows for t in (*row, *[NO_TARGET] * (len(sinks) - len(row)))),
        )

    def sender(self, core: Core) -> MergerSpec:
        """No larger than its traffic can use.

        Outputs come in order, so each sink has one page open, and is once in a request. A list
        is never longer than the bitmap of its page would be.
        """
        if self.scope == "request":
            return MergerSpec(scope="request", targets_per_packet=1, capacity=1)
        sinks, lists = self.sinks(core), MergerSpec(targets_per_packet=self.targets_per_packet)
        words = min(WORDS_A_PAGE, max(-(-sink.input.size // FLIT_BITS) for sink in sinks))
        sizes = range(1, min(self.targets_per_packet, len(core.outputs)) + 1)
        longest = max(size for size in sizes if lists.list_flits(size) <= 1 + words)
        return MergerSpec(targets_per_packet=longest, capacity=len(sinks))

    def receiver(self, core: Core) -> MergerSpec:
        senders = map(self.sender, self.feeders(core))
        return max(senders, key=lambda sender: sender.targets_per_packet)

    @property
    def chip_link(self) -> ChipLinkSpec:
        return ChipLinkSpec(link_bits=self.link_bits, loopback=False)

    @property
    def is_board(self) -> bool:
        return self.chip is None and self.grid.chips > 1

    def one_chip(self, chip: int) -> "MeshNetworkSpec":
        return replace(self, chip=chip)

    @property
    def own_nodes(self) -> list[Node]:
        grid = self.grid
        return [node for node in grid.nodes if self.chip in (None, grid.chip_of(node))]

    @property
    def borders(self) -> list[tuple[Node, str]]:
        """Where a link leaves the chip."""
        own, grid = set(self.own_nodes), self.grid
        sides = ((node, side) for node in self.own_nodes for side in grid.sides(node))
        return [(node, side) for node, side in sides if node.towards(side) not in own]

    @property
    def pins(self) -> dict[str, Pin]:
        pins = super().pins | FLAGS
        for node, side in self.borders:
            pins |= self.chip_link.pins_of(f"link_{node.name}_{side}")
        return pins

    def list_ports(self) -> list[Port]:
        return [] if self.chip else super().list_ports()

    @property
    def inner_ports(self) -> list[Port]:
        """What each core has received, by the name of its wires in the Verilog."""
        cores = [] if self.is_board else self.cores[1:]
        return [core.input.port(f"core_{core.node.name}_received") for core in cores]

    @cached_property
    def step_cycles(self) -> int:
        """The cores work at once, but those of a stage are asked for their steps in turn.

        Any two may share a link, so their sending adds up.
        """
        working = (core.cycles(chain_cycles.step_cycles) for core in self.cores)
        asking = max(sum(map(self._asking, stage)) for stage in self.stages)
        sending = asking + sum(map(self._sending, self.cores))
        return max(*working, *map(self._scanning, self.cores), self._leaving, sending)

    @cached_property
    def latency(self) -> int:
        """It holds straight after a reset too, when the links between chips are still down."""
        total = self.input.beats + self._leaving + 2 * RESET_CYCLES * (self.grid.chips > 1)
        for stage in self.stages:
            total += sum(self._asking(core) + self._sending(core) for core in stage) + max(
                core.cycles(chain_cycles.latency) + self._scanning(core) for core in stage
            )
        return total + CYCLES_THROUGH_A_CORE * len(self.stages)

    @property
    def _leaving(self) -> int:
        return chain_cycles.converted_beats(self.cores[0].input, self.output.lanes)

    @property
    def _flit_cycles(self) -> int:
        """Between chips, with room for a clock that is slower, and for the link's own credits."""
        return self.chip_link.flit_cycles * 2 if self.grid.chips > 1 else 1

    def _scanning(self, core: Core) -> int:
        """A cycle for each target of each bit, or for a bit that has none."""
        shares = [core.shares_with(sink) for sink in self.sinks(core)]
        unsent = len(core.outputs) - len(set().union(*shares))
        return (sum(len(share) + 1 for share in shares) + unsent + 1) * core.output.bits + 1

    def _asking(self, core: Core) -> int:
        """A credit's way to it, and its first flit's way back."""
        hops = max(len([*self.grid.path(core.node, sink.node)]) for sink in self.sinks(core))
        crossing = CYCLES_AROUND * (self.grid.chips > 1)
        return CYCLES_FOR_A_CREDIT + 2 * hops * (CYCLES_FOR_A_HOP + self._flit_cycles + crossing)

    def _sending(self, core: Core) -> int:
        """A step in which every bit is set. A receiver takes one spike in a cycle."""
        cycles = 0
        for spikes in (len(core.shares_with(sink)) for sink in self.sinks(core)):
            if self.scope == "request":
                cycles += (spikes + 1) * self._flit_cycles
            else:
                bitmaps = (2 + spikes // (1 << AXON_BITS)) * (1 + WORDS_A_PAGE)
                cycles += spikes + (min(spikes, bitmaps) + 1) * self._flit_cycles
        return cycles * core.output.bits
