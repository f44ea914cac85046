"""What each core of a mesh receives, and the flits that it takes.

The outputs are those of the same network on one core: see `network.py`.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from snnrtl.models.execution import Samples
from snnrtl.models.network import LayerOutput, trace
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.shared.event_link import SEGMENTS_A_FLIT, TAG_BITS, TURN_FLITS, EventLink
from snnrtl.spec.shared.grid import AXON_BITS, PAGE_BITS, Node


def stage_outputs(spec: MeshNetworkSpec, inputs: Samples) -> Iterator[LayerOutput]:
    """The host's, which is the input; then each stage's, with the saturations since the last."""
    yield LayerOutput(inputs)
    results, saturations = {stage[0].source for stage in spec.stages}, 0
    for n, output in enumerate(trace(spec.layers, inputs, spec.sources)):
        saturations += output.saturations
        if n in results:
            yield LayerOutput(output.values, saturations)
            saturations = 0


def a_core_saturates(spec: MeshNetworkSpec, inputs: Samples) -> bool:
    """A map that is split by rows lacks the neurons whose spikes no window takes."""
    return any(
        output.saturations
        for stage, sent in zip(spec.stages[1:], stage_outputs(spec, inputs), strict=False)
        for core in stage
        if (own := core.network)
        for output in trace(own.layers, received(core, sent.values), own.sources)
    )


def received(core: Core, sent: Samples) -> Samples:
    before, after = max(0, -core.inputs.start), max(0, core.inputs.stop - sent.shape[2])
    own = sent[..., max(0, core.inputs.start) : core.inputs.stop]
    return np.pad(own, ((0, 0), (0, 0), (before, after)))


class Packets(NamedTuple):
    """What one core sends another. Each is an array of (samples, steps)."""

    heads: Samples  # a flit for each packet, and for each marker
    flits: Samples
    credits: Samples


def _segments(values: Samples, bits: int) -> Samples:
    """Of each event: its own, and one for each byte of a value that is too large for a tag."""
    patterns = values.astype(np.int64) % (1 << bits)
    return np.asarray(1 + -(-np.frexp(patterns)[1] // AXON_BITS) * (patterns >> TAG_BITS > 0))


def _turns(flits: Samples, starts: Samples) -> Samples:
    """Of each step, whose packets have these `flits`, from its place in `starts` to the next."""
    before, places = np.r_[0, np.cumsum(flits)], starts[:-1]
    turns = np.zeros_like(places)
    while (goes_on := places <= starts[1:]).any():
        turns += goes_on
        reached = before[np.minimum(places, len(flits))] + TURN_FLITS
        places = np.searchsorted(before, reached, "right")
    return turns


def event_packets(sent: Samples, core: Core, sink: Core, link: EventLink) -> Packets:
    """`sent` is what the whole stage of `core` gives."""
    share, shape = core.shares_with(sink), sent.shape[:2]
    values = sent[..., share.start : max(share.start, share.stop)].reshape(prod(shape), -1)
    steps, places = np.nonzero(values)
    pages = steps << PAGE_BITS | places + core.axons_of(sink).start >> AXON_BITS
    opens = (np.arange(len(pages)) - np.searchsorted(pages, pages)) % link.most_events == 0
    segments = np.bincount(np.cumsum(opens) - 1, _segments(values[steps, places], link.bits))
    flits = 1 + -(-(segments.astype(np.int64) - 1) // SEGMENTS_A_FLIT)
    starts = np.searchsorted(steps[opens], np.arange(len(values) + 1))
    total = 1 + np.diff(np.r_[0, np.cumsum(flits)][starts])
    credits = _turns(flits, starts) if link.has_turns else np.ones_like(total)
    return Packets(*(each.reshape(shape) for each in (1 + np.diff(starts), total, credits)))


def planes_sent(sent: Samples, core: Core) -> Samples:
    """In each step of a dense stream: up to the highest that has a spike."""
    bits = sent[..., core.outputs.start : core.outputs.stop].astype(np.int64)
    return np.asarray(np.maximum(np.frexp((bits % (1 << core.output.bits)).max(axis=2))[1], 1))


def unicast_packets(sent: Samples, core: Core, sink: Core) -> Packets:
    """Of a dense stream: a flit for each set bit, and a marker for each plane."""
    share = core.shares_with(sink)
    bits = sent[..., share.start : share.stop].astype(np.int64) % (1 << core.output.bits)
    flits = np.bitwise_count(bits).sum(axis=2, dtype=np.int64) + planes_sent(sent, core)
    return Packets(flits, flits, np.ones_like(flits))


def unicast_flits(spec: MeshNetworkSpec, inputs: Samples) -> Counter[tuple[Node, str]]:
    """On each link, with a packet for each target; markers and credits are included."""
    flits = Counter[tuple[Node, str]]()
    single = replace(spec, targets_per_packet=1) if spec.event_links else spec
    for stage, sent in zip(spec.stages, stage_outputs(spec, inputs), strict=True):
        for core, sink in ((one, other) for one in stage for other in spec.sinks(one)):
            _, there, back = (
                event_packets(sent.values, core, sink, single.event_links[sink.source])
                if sink.input.sparse
                else unicast_packets(sent.values, core, sink)
            )
            flits.update(dict.fromkeys(spec.grid.path(core.node, sink.node), int(there.sum())))
            flits.update(dict.fromkeys(spec.grid.path(sink.node, core.node), int(back.sum())))
    return flits
