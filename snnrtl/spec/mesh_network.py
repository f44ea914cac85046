"""A network placed on the cores of a mesh."""

from bisect import bisect_right
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from math import prod
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.chip_link import CYCLES_AROUND, RESET_CYCLES, ChipLinkSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.fan_out_table import NO_TARGET, FanOutTableSpec
from snnrtl.spec.merger import WORDS_A_PAGE, MergerSpec, SharingSpec
from snnrtl.spec.mesh import MOST_A_SIDE, MOST_CORES, GridSpec
from snnrtl.spec.network import FLAGS, Layers, NetworkSpec
from snnrtl.spec.ports import Pin, Port
from snnrtl.spec.rules import Pair, Whole
from snnrtl.spec.shared import chain_cycles
from snnrtl.spec.shared.event_link import SEGMENTS_A_FLIT, TURN_FLITS, EventLink, Sink
from snnrtl.spec.shared.graph import PORT, ByInput
from snnrtl.spec.shared.graph_rules import Table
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
from snnrtl.spec.shared.placement import HOST, Part, Room, default_placement, placed

MOST_DESTINATIONS = 64
MOST_CORE_RX_LANES = 16
CYCLES_FOR_A_CREDIT = 20
CYCLES_FOR_A_HOP = 3
CYCLES_THROUGH_A_CORE = 30


@cache
def _example() -> tuple[LayerSpec, ...]:
    settings = {"neurons": 36, "min_input": 0, "max_input": 1, "threshold": "1", "fire": "at"}
    return Layers().accept("layers", [("neuron_layer", settings)])


class Core(NamedTuple):
    """The host has no network: it sends the whole network's input, and receives its output.

    `input` and `output` are the streams at its receiver and its sender. Events have one lane there.
    """

    node: Node
    network: NetworkSpec | None
    layers: tuple[int, ...]  # their numbers in the whole network
    source: int  # the layer whose outputs it receives
    input: Steps
    inputs: range  # among those outputs
    output: Steps
    outputs: range

    @property
    def step_cycles(self) -> int:
        own = self.network
        return chain_cycles.step_cycles(own.graph, self.input) if own else self.input.beats

    @property
    def latency(self) -> int:
        own = self.network
        return chain_cycles.latency(own.graph, self.input) if own else self.input.beats

    def shares_with(self, sink: "Core") -> range:
        """Those of its outputs that `sink` takes."""
        start = max(self.outputs.start, sink.inputs.start)
        return range(start, min(self.outputs.stop, sink.inputs.stop))

    def axons_of(self, sink: "Core") -> range:
        """The same, by their numbers there."""
        share = self.shares_with(sink)
        return range(share.start - sink.inputs.start, share.stop - sink.inputs.start) or range(0)


@dataclass(frozen=True, kw_only=True)
class MeshNetworkSpec(SharingSpec, GridSpec, NetworkSpec):
    layers: tuple[LayerSpec, ...] = parameter(_example, Layers(), "from the input on")
    size: tuple[int, int] = parameter((2, 1), Pair(1, MOST_A_SIDE), "cores, as width x height")
    core_axons: int = parameter(MOST_AXONS, Whole(1, MOST_AXONS), "inputs of one core")
    core_neurons: int = parameter(8192, Whole(1, MOST_VALUES_A_STEP), "neurons of one core")
    placement: tuple[tuple[int, ...], ...] | None = parameter(
        None,
        Table(0, MOST_VALUES_A_STEP, MOST_CORES),
        "for each core: x, y, its first and last layer, its first and last output; else in order",
    )
    link_bits: int = parameter(8, Whole(1, 64), "data wires between chips, in each direction")
    chip: int | None = parameter(
        None,
        Whole(0, 255),
        "build this chip alone, with pins for its links; else a model of the board",
    )

    def check(self) -> None:
        NetworkSpec.check(self)
        GridSpec.check(self)
        self._check_chip()
        if self.output.size > self.core_axons:
            raise InputError(
                f"the output, {self.label(len(self.layers) - 1)}, needs {self.output.size:,} "
                f"axons, and a core has {self.core_axons:,}; raise --core-axons, or compile "
                "without --mesh"
            )
        for core in self.cores:
            if len(sinks := self.sinks(core)) > MOST_DESTINATIONS:
                raise InputError(
                    f"{self.label(sinks[0].layers[0])} is split over {len(sinks)} cores that take "
                    f"the same spikes; allowed: at most {MOST_DESTINATIONS}. Raise --core-neurons"
                )

    def _check_chip(self) -> None:
        if not 0 <= (self.chip or 0) < self.chip_count:
            raise InputError(f"chip is {self.chip}; allowed: 0 to {self.chip_count - 1}")

    @property
    def chip_count(self) -> int:
        return prod(self.chips)

    @property
    def _room(self) -> Room:
        return Room(self.core_axons, self.core_neurons)

    @cached_property
    def seats(self) -> ByInput:
        """The placement, stated or not."""
        return self.placement or tuple(map(tuple, default_placement(self, self.grid, self._room)))

    @cached_property
    def stages(self) -> list[list[Core]]:
        """The cores that share each run of layers. The host comes first."""
        last = len(self.layers) - 1
        inputs, outputs = self._received(last, self.output.size), self._sent(PORT, self.input)
        host = Core(HOST, None, (), last, inputs, range(inputs.size), outputs, range(outputs.size))
        parts = placed(self, self.seats, self.grid, self._room)
        return [[host], *([self._core(part) for part in stage] for stage in parts)]

    def _crosses_as_events(self, source: int) -> bool:
        """A stream does, if either of its ends has them."""
        takers = map(self.graph.taken, self.graph.out_of[source])
        return any(steps.sparse for steps in (self.graph.stream(source), *takers))

    def _received(self, source: int, size: int) -> Steps:
        sparse = self._crosses_as_events(source)
        lanes = 1 if sparse else min(size & -size, MOST_CORE_RX_LANES)
        return Steps(size, lanes, self.graph.stream(source).values, sparse)

    def _sent(self, source: int, given: Steps) -> Steps:
        if given.values[0] < 0:
            # A receiver takes the bits that are not sent as zeros, so a sign must fill them all.
            given = given._replace(values=self.graph.stream(source).values)
        return given._replace(lanes=1, sparse=True) if self._crosses_as_events(source) else given

    def _core(self, part: Part) -> Core:
        node, stage, share, network = part
        received = self._received(stage.source, len(share.inputs))
        (first, *others), takes_port = network.layers, network.graph.sources[0] == (PORT,)
        takes_port &= not received.sparse
        if takes_port and isinstance(first, DenseLayerSpec) and received.lanes % first.input_lanes:
            # Lanes with no common factor would be regrouped one by one. Banks may forbid others.
            with suppress(InputError):
                first = replace(first, input_lanes=received.lanes)
                network = replace(network, layers=(first, *others), queues=None)
        shares = received, share.inputs, self._sent(stage.result, network.output), share.outputs
        return Core(node, network, stage.numbers, stage.source, *shares)

    @cached_property
    def cores(self) -> list[Core]:
        return [core for stage in self.stages for core in stage]

    @cached_property
    def _sinks(self) -> dict[Node, list[Core]]:
        """A core whose outputs nobody takes must still be told when to go on."""
        sinks: dict[Node, list[Core]] = {}
        for stage, after in zip(self.stages, [*self.stages[1:], self.stages[0]], strict=True):
            starts = [sink.inputs.start for sink in after]
            stops = [sink.inputs.stop for sink in after]
            for core in stage:
                first = bisect_right(stops, core.outputs[0])
                sinks[core.node] = (
                    after[first : bisect_right(starts, core.outputs[-1])] or after[-1:]
                )
        return sinks

    @cached_property
    def _feeders(self) -> dict[Node, list[Core]]:
        feeders: dict[Node, list[Core]] = {core.node: [] for core in self.cores}
        for core in self.cores:
            for sink in self.sinks(core):
                feeders[sink.node].append(core)
        return feeders

    def sinks(self, core: Core) -> list[Core]:
        return self._sinks[core.node]

    def feeders(self, core: Core) -> list[Core]:
        return self._feeders[core.node]

    def given(self, core: Core) -> Steps:
        """What its last layer, or the input port, gives it to send."""
        return core.network.layers[-1].output if core.network else self.input

    def wanted(self, core: Core) -> Steps:
        """How its first layer, or the output port, takes what it receives."""
        return core.network.input if core.network else self.output

    @cached_property
    def event_links(self) -> dict[int, EventLink]:
        """For the streams that cross as events, by the layer that gives each."""
        most = 1 if self.scope == "request" else self.targets_per_packet
        return {
            stage[0].source: EventLink.between(
                stage[0].input.bits,
                most,
                [[each.axons_of(sink) for each in self.feeders(sink)] for sink in stage],
                any(len(self.sinks(each)) > 1 for each in before),
            )
            for before, stage in pairwise([*self.stages, self.stages[0]])
            if stage[0].input.sparse
        }

    def event_link_from(self, core: Core) -> EventLink:
        return self.event_links[self.sinks(core)[0].source]

    def event_sinks(self, core: Core) -> tuple[Sink, ...]:
        def one(sink: Core) -> Sink:
            axons, first = core.axons_of(sink), core.shares_with(sink).start - core.outputs.start
            outputs = range(first, first + len(axons)) or range(0)
            return Sink(self.grid.base(sink.node), outputs, axons.start)

        return tuple(map(one, self.sinks(core)))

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
        return self.chip is None and self.chip_count > 1

    def one_chip(self, chip: int) -> "MeshNetworkSpec":
        """A copy, so that a board's chips do not each place the network again."""
        spec = copy(self)
        vars(spec).pop("ports", None)
        vars(spec)["chip"] = chip
        spec._check_chip()
        return spec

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
        """What each core has received, by the path of its wires in the Verilog."""
        cores = [] if self.is_board else self.cores[1:]
        return [core.input.port(f"core_{core.node.name}.received") for core in cores]

    @cached_property
    def step_cycles(self) -> int:
        """The cores work at once, but those of a stage are asked for their steps in turn.

        Any two may share a link, so their sending adds up. Events pass with no store for a whole
        step, so with those any core may hold up the others, and everything adds up.
        """
        cores = self.cores
        runs = {core.node: self.graph.steps_given(self.sinks(core)[0].source) for core in cores}
        leaving = self._leaving * self.graph.steps_given(cores[0].source)
        if self.event_links:
            return leaving + sum(
                core.step_cycles * self.graph.steps_given(core.source)
                + (self._scanning(core) + self._asking(core) + self._sending(core))
                * runs[core.node]
                for core in cores
            )
        # Each of a repeat's steps may wait to be sent, so its core's own cycles come on top.
        repeating = [core for core in cores if core.network and core.network.repeats]
        on_top = max((core.step_cycles for core in repeating), default=0)
        working = (
            core.step_cycles * self.graph.steps_given(core.source)
            for core in cores
            if not (core.network and core.network.repeats)
        )
        scanning = (self._scanning(core) * runs[core.node] for core in cores)
        asking = max(sum(self._asking(c) * runs[c.node] for c in stage) for stage in self.stages)
        sending = asking + sum(self._sending(core) * runs[core.node] for core in cores)
        return max(*working, *scanning, leaving, sending) + on_top

    @cached_property
    def latency(self) -> int:
        """It holds straight after a reset too, when the links between chips are still down."""
        total = self.input.beats + self._leaving + 2 * RESET_CYCLES * (self.chip_count > 1)
        for stage in self.stages:
            own = [core.latency + self._scanning(core) for core in stage]
            total += sum(own) if self.event_links else max(own)
            total += sum(self._asking(core) + self._sending(core) for core in stage)
        total += self.step_cycles if self.repeats else 0  # for the later steps
        return total + CYCLES_THROUGH_A_CORE * len(self.stages)

    @property
    def _leaving(self) -> int:
        return chain_cycles.converted_beats(self.cores[0].input, self.output.lanes)

    @property
    def _flit_cycles(self) -> int:
        """Between chips, with room for a clock that is slower, and for the link's own credits."""
        return self.chip_link.flit_cycles * 2 if self.chip_count > 1 else 1

    def _scanning(self, core: Core) -> int:
        """A cycle for each target of each bit, or for a bit that has none; or for each segment."""
        if core.output.sparse:
            segments = core.output.size * self.event_link_from(core).event_segments
            return segments + CYCLES_THROUGH_A_CORE
        shares = [core.shares_with(sink) for sink in self.sinks(core)]
        unsent = len(core.outputs) - len(set().union(*shares))
        return (sum(len(share) + 1 for share in shares) + unsent + 1) * core.output.bits + 1

    def _asking(self, core: Core) -> int:
        """A credit's way to it, and its first flit's way back."""
        hops = max(len([*self.grid.path(core.node, sink.node)]) for sink in self.sinks(core))
        crossing = CYCLES_AROUND * (self.chip_count > 1)
        return CYCLES_FOR_A_CREDIT + 2 * hops * (CYCLES_FOR_A_HOP + self._flit_cycles + crossing)

    def _sending(self, core: Core) -> int:
        """A step in which every bit is set. A receiver takes one spike in a cycle."""
        if core.output.sparse:
            link = self.event_link_from(core)
            flits = sum(link.step_flits(core.axons_of(sink)) for sink in self.sinks(core))
            more_turns = flits // TURN_FLITS * link.has_turns
            return flits * (SEGMENTS_A_FLIT + self._flit_cycles) + more_turns * self._asking(core)
        cycles = 0
        for spikes in (len(core.shares_with(sink)) for sink in self.sinks(core)):
            if self.scope == "request":
                cycles += (spikes + 1) * self._flit_cycles
            else:
                bitmaps = (2 + spikes // (1 << AXON_BITS)) * (1 + WORDS_A_PAGE)
                cycles += spikes + (min(spikes, bitmaps) + 1) * self._flit_cycles
        return cycles * core.output.bits
