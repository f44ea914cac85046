"""What a mesh adds to its layers: routers, senders and receivers, and links between chips."""

from collections import defaultdict

import numpy as np

from snnrtl.compiler.cost.links import converters_area, intake_area
from snnrtl.compiler.cost.network import inner_area, network_cycles
from snnrtl.compiler.cost.parts import beat_bits, skid_buffer
from snnrtl.compiler.cost.resources import Area, logic, ram
from snnrtl.compiler.cost.traffic import Cycles, Values
from snnrtl.compiler.cost.workload import Workload
from snnrtl.spec.merger import WORDS_A_PAGE, MergerSpec
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.shared.grid import AXON_BITS, Node

_PAGE = 1 << AXON_BITS
_CYCLES_FOR_A_CREDIT = 12
_CYCLES_FOR_A_HOP = 4  # there and back
_CYCLES_BETWEEN_CHIPS = 22  # the same


def _packets_area(mesh: MeshNetworkSpec, core: Core) -> Area:
    """Its sender and its receiver."""
    sender, receiver = mesh.sender(core), mesh.receiver(core)
    wanted = core.network.input if core.network else mesh.output
    received, sent = beat_bits(core.input), beat_bits(core.output)
    total = logic(520 + 2 * received + 3 * sent, 700 + 2 * sent)
    total += logic(20, 20) * (sender.targets_per_packet + receiver.targets_per_packet)
    total += ram(received, core.input.beats, False, True) * 2 + ram(sent, 2 * core.output.beats)
    total += converters_area(core.input, wanted) + skid_buffer(beat_bits(wanted) + 1)
    return total + (Area() if core.network else intake_area(core.output))


def packet_areas(mesh: MeshNetworkSpec) -> list[Area]:
    """Of each chip, without its layers."""
    grid, chips = mesh.grid, [Area()] * mesh.chip_count
    for node in grid.nodes:
        sides = grid.sides(node)
        borders = sum(grid.chip_of(node.towards(side)) != grid.chip_of(node) for side in sides)
        chips[grid.chip_of(node)] += logic(100, 20) * (1 + len(sides)) + logic(126, 188) * borders
    for core in mesh.cores:
        chips[grid.chip_of(core.node)] += _packets_area(mesh, core)
    return chips


def chip_areas(mesh: MeshNetworkSpec) -> list[Area]:
    chips = packet_areas(mesh)
    for core in mesh.cores:
        chips[mesh.grid.chip_of(core.node)] += inner_area(core.network) if core.network else Area()
    return chips


def _spikes(values: Values, share: range, first: int, bits: int) -> Cycles:
    """The set bits of some values, as (samples, steps, planes, pages). `first` has axon 0."""
    own = values.values[..., share.start : share.stop].astype(np.int64) & (1 << bits) - 1
    starts = np.unique(np.maximum(np.arange(first, share.stop, _PAGE) - share.start, 0))
    planes = range(max(1, int(own.max()).bit_length()))
    return np.stack([np.add.reduceat(own >> plane & 1, starts, axis=2) for plane in planes], axis=2)


def _flits(spikes: Cycles, sender: MergerSpec) -> Cycles:
    """A page's spikes go as lists, or as a bitmap if that is shorter."""
    if sender.scope == "request":
        return spikes
    return np.minimum([sender.list_flits(n) for n in range(_PAGE + 1)], 1 + WORDS_A_PAGE)[spikes]


def sending_cycles(mesh: MeshNetworkSpec, workload: Workload) -> float:
    """Of a step, on the busiest sender, receiver or link. A receiver hears one sender at a time."""
    grid, loads = mesh.grid, defaultdict[tuple[Node, str], float](float)
    for core in mesh.cores:
        sinks = mesh.sinks(core)
        values = workload.streams[sinks[0].source]
        runs = values.values.shape[1] / workload.steps
        for sink in (sink for sink in sinks if core.shares_with(sink)):
            spikes = values.derived(
                _spikes, core.shares_with(sink), sink.inputs.start, core.output.bits
            )
            markers = 1 + (spikes.any(axis=3) * np.arange(spikes.shape[2])).max(axis=2)
            events = workload.a_step(spikes.sum(axis=(2, 3)) + markers)
            flits = workload.a_step(_flits(spikes, mesh.sender(core)).sum(axis=(2, 3)) + markers)
            asking, sending = _CYCLES_FOR_A_CREDIT, events
            for node, side in grid.path(core.node, sink.node):
                crosses = grid.chip_of(node) != grid.chip_of(node.towards(side))
                on_the_link = flits * (mesh.chip_link.flit_cycles if crosses else 1)
                loads[node, side] += on_the_link
                asking += _CYCLES_FOR_A_HOP + _CYCLES_BETWEEN_CHIPS * crosses
                sending = max(sending, on_the_link)
            loads[core.node, "sender"] += events
            loads[sink.node, "receiver"] += sending + asking * runs
    return max(loads.values(), default=0)


def mesh_cycles(mesh: MeshNetworkSpec, workload: Workload) -> float:
    """Of a step. Each core holds whole steps, so they hardly hold each other up."""
    cycles = [sending_cycles(mesh, workload)]
    for core in mesh.cores:
        values = workload.streams[core.source].values
        cycles.append(core.input.beats * values.shape[1] / workload.steps)
        if core.network:
            places = np.asarray(core.inputs)
            inputs = values.take(places, 2, mode="clip") * (
                (places >= 0) & (places < values.shape[2])
            )
            own = Workload.of(core.network, inputs)
            cycles.append(network_cycles(core.network, own) * own.steps / workload.steps)
    return max(cycles)
