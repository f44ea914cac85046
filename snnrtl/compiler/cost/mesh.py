"""What a mesh adds to its layers: routers, senders and receivers, and links between chips."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.cost.links import converters_area, intake_area
from snnrtl.compiler.cost.network import inner_area, network_cycles
from snnrtl.compiler.cost.parts import beat_bits, bits_to_count, mux, queue, skid_buffer
from snnrtl.compiler.cost.resources import Area, logic, ram, rom
from snnrtl.compiler.cost.traffic import Cycles, Values
from snnrtl.compiler.cost.workload import Workload
from snnrtl.models.mesh_network import event_packets, received
from snnrtl.spec.merger import WORDS_A_PAGE, MergerSpec
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.shared.event_link import SEGMENTS_A_FLIT, value_bytes
from snnrtl.spec.shared.graph import PORT
from snnrtl.spec.shared.grid import AXON_BITS, FLIT_BITS, Marker, Node

_PAGE = 1 << AXON_BITS
_FLITS_READY = 63
_CYCLES_FOR_A_CREDIT = 12
_CYCLES_FOR_A_HOP = 4  # there and back
_CYCLES_BETWEEN_CHIPS = 22  # the same
_CYCLES_SAVED_BY_EVENTS = 6


def _event_sender(mesh: MeshNetworkSpec, core: Core) -> Area:
    link, sinks = mesh.event_link_from(core), len(mesh.sinks(core))
    pieces = logic(8 + 8 * value_bytes(core.output.bits), 16 + beat_bits(core.output) / 2)
    packer = logic(54 + 8 * link.has_turns, 80) + queue(FLIT_BITS, link.sender_queue)
    merging = mux(FLIT_BITS, sinks) + skid_buffer(FLIT_BITS) + logic(25, 3) * sinks
    return pieces + packer * sinks + merging * (sinks > 1)


def _event_receiver(mesh: MeshNetworkSpec, core: Core) -> Area:
    link = mesh.event_links[core.source]
    unpacking = logic(62 + 8 * link.has_turns, 115 + beat_bits(core.input) + link.bits)
    return unpacking + queue(FLIT_BITS, link.queue)


def _plane_sender(mesh: MeshNetworkSpec, core: Core) -> Area:
    sent = beat_bits(core.output)
    merger = logic(26, 18) * mesh.sender(core).targets_per_packet
    # Only the table's columns that vary are kept.
    columns = sum(1 + bits_to_count(sink.input.size) for sink in mesh.sinks(core))
    table = rom(columns, len(core.outputs) + len(Marker))
    stores = ram(sent, 2 * core.output.beats) + queue(FLIT_BITS, _FLITS_READY) + table
    return logic(350 + 3 * sent, 370 + 2 * sent) + merger + stores


def _plane_receiver(mesh: MeshNetworkSpec, core: Core) -> Area:
    bits = beat_bits(core.input)
    expander = logic(24, 16) * mesh.receiver(core).targets_per_packet
    store = ram(bits, core.input.beats, False, True) * 2
    return logic(200 + 2 * bits, 250) + expander + store


def _packets_area(mesh: MeshNetworkSpec, core: Core) -> Area:
    """Its sender and its receiver, with their converters."""
    given, wanted = mesh.given(core), mesh.wanted(core)
    total = (_event_sender if core.output.sparse else _plane_sender)(mesh, core)
    total += (_event_receiver if core.input.sparse else _plane_receiver)(mesh, core)
    total += converters_area(given, core.output) + converters_area(core.input, wanted)
    total += skid_buffer(beat_bits(wanted) + 1)
    return total + (Area() if core.network else intake_area(given))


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


class _Traffic(NamedTuple):
    """From one core to another, in a step."""

    cycles: float  # of the sender and of the receiver
    flits: float
    credits: float


def _traffic(mesh: MeshNetworkSpec, workload: Workload, core: Core, sink: Core) -> _Traffic:
    values, share = workload.streams[sink.source], core.shares_with(sink)
    if sink.input.sparse:
        packets = event_packets(values.values, core, sink, mesh.event_links[sink.source])
        # The receiver spends a cycle on each slot of a flit, but for the base's.
        slots = SEGMENTS_A_FLIT * packets.flits - (SEGMENTS_A_FLIT - 1) * packets.heads
        return _Traffic(*map(workload.a_step, (slots, packets.flits, packets.credits)))
    runs = values.values.shape[1] / workload.steps
    if not share:
        return _Traffic(runs, runs, runs)
    spikes = values.derived(_spikes, share, sink.inputs.start, core.output.bits)
    markers = 1 + (spikes.any(axis=3) * np.arange(spikes.shape[2])).max(axis=2)
    amounts = spikes, _flits(spikes, mesh.sender(core))
    cycles, flits = (workload.a_step(each.sum(axis=(2, 3)) + markers) for each in amounts)
    return _Traffic(cycles, flits, runs)


def sending_cycles(mesh: MeshNetworkSpec, workload: Workload) -> float:
    """Of a step, on the busiest sender, receiver or link. A receiver hears one sender at a time."""
    grid, loads = mesh.grid, defaultdict[tuple[Node, str], float](float)
    for core, sink in ((one, other) for one in mesh.cores for other in mesh.sinks(one)):
        cycles, flits, credits = _traffic(mesh, workload, core, sink)
        asking, arriving = _CYCLES_FOR_A_CREDIT, flits
        for node, side in grid.path(core.node, sink.node):
            crosses = grid.chip_of(node) != grid.chip_of(node.towards(side))
            on_the_link = flits * (mesh.chip_link.flit_cycles if crosses else 1)
            loads[node, side] += on_the_link
            asking += _CYCLES_FOR_A_HOP + _CYCLES_BETWEEN_CHIPS * crosses
            arriving = max(arriving, on_the_link)
        if sink.input.sparse:
            # Its queue is emptied while it asks for more.
            loads[sink.node, "queue"] += cycles
            loads[sink.node, "receiver"] += arriving + (asking - _CYCLES_SAVED_BY_EVENTS) * credits
        else:
            loads[core.node, "sender"] += cycles
            loads[sink.node, "receiver"] += max(cycles, arriving) + asking * credits
    return max(loads.values())


def _core_cycles(core: Core, workload: Workload) -> float:
    inputs = received(core, workload.streams[core.source].values)
    taking = workload.a_step(Values(inputs).beats(core.input))
    if not core.network:
        return taking
    own = Workload.of(core.network, inputs)
    cycles = network_cycles(core.network, own, core.input, core.output)
    return max(taking, cycles * own.steps / workload.steps)


def mesh_cycles(mesh: MeshNetworkSpec, workload: Workload) -> float:
    """Of a step. Each core holds a step, or many events, so they hardly hold each other up."""
    ports = (PORT, mesh.input), (len(mesh.layers) - 1, mesh.output)
    return max(
        sending_cycles(mesh, workload),
        *(workload.a_step(workload.streams[source].beats(port)) for source, port in ports),
        *(_core_cycles(core, workload) for core in mesh.cores),
    )
