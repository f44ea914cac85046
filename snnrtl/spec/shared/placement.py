"""Which layers, and which of their outputs, each core of a mesh holds."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.cuts import Cuts, Stage
from snnrtl.spec.shared.grid import Grid, Node
from snnrtl.spec.shared.kinds import plain_kind
from snnrtl.spec.shared.splitting import Share, Splitter, count_neurons

HOST = Node(0, 0)  # it holds the network's ports
FOLLOW_THEIR_NEURONS = ("pool_layer", "scale_layer", "delay_layer", "readout_layer")


class Seat(NamedTuple):
    """One core's row of a placement. Its layers and outputs include the last."""

    x: int
    y: int
    first_layer: int
    last_layer: int
    first_output: int
    last_output: int


class Part(NamedTuple):
    node: Node
    stage: Stage
    share: Share
    network: NetworkSpec


class Room(NamedTuple):
    """Of one core."""

    axons: int
    neurons: int

    def holds(self, share: Share) -> bool:
        return len(share.inputs) <= self.axons and share.neurons <= self.neurons


def _named(spec: NetworkSpec, stage: Stage) -> str:
    first, last = stage.numbers[0], stage.numbers[-1]
    return spec.label(first) + f", up to {spec.label(last)}," * (last > first)


def _too_large(spec: NetworkSpec, stage: Stage, share: Share, how: str, room: Room) -> InputError:
    return InputError(
        f"{_named(spec, stage)} needs {len(share.inputs):,} axons and {share.neurons:,} neurons on "
        f"one core, {how}; a core has {room.axons:,} axons and {room.neurons:,} neurons. Raise "
        "--core-axons or --core-neurons, or compile without --mesh"
    )


def _stage_starts(spec: NetworkSpec, cuts: Cuts, room: Room) -> Iterator[int]:
    """A stage is a layer of neurons, with what leads to it and the pooling behind it."""
    neurons, axons, has_joined = 0, spec.input.size, False
    yield next(iter(cuts.members))
    for n in cuts.members:
        layer = spec.layers[n]
        stays = plain_kind(layer) in FOLLOW_THEIR_NEURONS
        if isinstance(layer, NeuronLayerSpec):
            stays, has_joined = has_joined, False
        elif isinstance(layer, GlobalPoolLayerSpec):
            stays = neurons <= room.neurons and axons <= room.axons  # it would forbid a split
        if neurons and not stays and n in cuts.crossing:
            yield n
            neurons, axons = 0, spec.graph.stream(cuts.crossing[n]).size
        has_joined |= isinstance(layer, JoinLayerSpec)
        neurons += count_neurons([spec.layers[each] for each in cuts.members[n]])


def _fewest_shares(spec: NetworkSpec, stage: Stage, room: Room) -> list[range]:
    """The outputs of each core."""
    splitter, size = Splitter(stage.network), stage.network.output.size
    for units in sorted({-(-splitter.units // n) for n in range(1, splitter.units + 1)})[::-1]:
        if room.holds(share := splitter.share(range(units))):
            most = units * splitter.unit
            return [range(start, min(start + most, size)) for start in range(0, size, most)]
    how = f"and cannot be split, as {splitter.obstacle}" if splitter.obstacle else ""
    raise _too_large(spec, stage, share, how or "however it is split", room)


def default_placement(spec: NetworkSpec, grid: Grid, room: Room) -> tuple[Seat, ...]:
    """Each stage on the fewest cores. They follow each other along the rows, back and forth."""
    cuts = Cuts(spec)
    ends = list(pairwise([*_stage_starts(spec, cuts, room), len(spec.layers)]))
    shares = {each: _fewest_shares(spec, cuts.stage(*each), room) for each in ends}
    nodes = sorted(grid.nodes, key=lambda node: (node.y, node.x * (-1) ** node.y))
    if (needed := 1 + sum(map(len, shares.values()))) > len(nodes):
        each = [f"{len(own)} for {spec.label(start)}" for (start, _), own in shares.items()]
        raise InputError(
            f"the network needs {needed} cores (1 for its ports, "
            f"{', '.join(each[:8] + ['...'] * (len(each) > 8))}), and a mesh of "
            f"{grid.width}x{grid.height} has {len(nodes)}; choose a larger one"
        )
    free = iter(nodes[1:])
    return tuple(
        Seat(*next(free), start, stop - 1, outputs[0], outputs[-1])
        for (start, stop), own in shares.items()
        for outputs in own
    )


def placed(
    spec: NetworkSpec, placement: Sequence[Sequence[int]], grid: Grid, room: Room
) -> list[list[Part]]:
    """The parts of each stage. It refuses a placement that would not give the same outputs."""
    cuts, seats = Cuts(spec), _seats(placement, grid)
    stages, start = [], next(iter(cuts.members))
    for (first, last), own in groupby(seats, lambda seat: (seat.first_layer, seat.last_layer)):
        if first != start or not first <= last < len(spec.layers):
            raise InputError(
                f"the placement has layers {first} to {last} where layer {start} of "
                f"{len(spec.layers)} is next; list all layers, in order"
            )
        if (start := last + 1) < len(spec.layers) and start not in cuts.crossing:
            raise InputError(
                f"the placement cuts the network before {spec.label(start)}, where more than one "
                "stream crosses; keep each block of branches, and each loop, on one core"
            )
        stages.append(_parts(spec, cuts.stage(first, start), list(own), room))
    if start < len(spec.layers):
        raise InputError(f"the placement has no core for {spec.label(start)}; list all layers")
    return stages


def _seats(placement: Sequence[Sequence[int]], grid: Grid) -> list[Seat]:
    free = set(grid.nodes) - {HOST}
    for n, row in enumerate(placement):
        if len(row) != len(Seat._fields):
            raise InputError(
                f"placement[{n}] has {len(row)} numbers; list {', '.join(Seat._fields)}"
            )
        if (node := Node(*row[:2])) not in free:
            raise InputError(
                f"placement[{n}] is on {node.name}; allowed: a free core of the mesh, other than "
                f"{HOST.name}, which has the ports"
            )
        free.remove(node)
    return [Seat(*row) for row in placement]


def _parts(spec: NetworkSpec, stage: Stage, seats: list[Seat], room: Room) -> list[Part]:
    splitter, size = Splitter(stage.network), stage.network.output.size
    starts = [seat.first_output for seat in seats]
    stops = [seat.last_output + 1 for seat in seats]
    is_tiled = [*starts, size] == [0, *stops] == sorted({0, *stops})
    if not is_tiled or any(start % splitter.unit for start in starts):
        allowed = f"outputs 0 to {size - 1} in order, each once, in multiples of {splitter.unit}"
        raise InputError(
            f"the placement splits {_named(spec, stage).rstrip(',')} wrongly; allowed: "
            + (
                f"one core for all {size} outputs, as {splitter.obstacle}"
                if splitter.obstacle
                else allowed
            )
        )
    parts = []
    for seat, start, stop in zip(seats, starts, stops, strict=True):
        share = splitter.share(range(start // splitter.unit, stop // splitter.unit))
        if not room.holds(share):
            raise _too_large(spec, stage, share, "as it is placed", room)
        parts.append(Part(Node(seat.x, seat.y), stage, share, splitter.network(share)))
    return parts
