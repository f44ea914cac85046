"""Steps of spikes from every core across a mesh, each followed from its source to its axon."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from random import Random

import numpy as np

from snnrtl.errors import CheckError
from snnrtl.flows.bulk.traffic import Flits, Traffic
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.design import Design
from snnrtl.models.merger import Event, expand, merge
from snnrtl.spec.merger import MergerSpec
from snnrtl.spec.mesh import MeshSpec
from snnrtl.spec.shared.grid import AXON_BITS, CORE_BITS, FLIT_BITS, Marker, Node

# The share of the steps that go to one hot core.
PATTERNS = {"uniform": 0.0, "hot spot": 0.3, "all to one": 1.0}
STALLS = 25
_TAG_BITS = 8  # above each flit: its source, which no packet names
_LAST = 1 << FLIT_BITS + _TAG_BITS
_PACKETS = MergerSpec()

Spike = tuple[int, int, int, Event]  # source, sink, their step, and the spike


def tagged_mesh(size: str) -> Design:
    return BLOCKS["mesh"].design(settings={"size": size, "flit_bits": FLIT_BITS + _TAG_BITS})


def _draw_step(rng: Random, spec: MeshSpec, sink: Node) -> list[Event]:
    """Sparse or dense, so lists and bitmaps; some axons come twice."""
    pages = [divmod(spec.grid.base(sink, rng.randrange(16)), 1 << CORE_BITS) for _ in range(2)]
    count = rng.choice((0, 1, 2, 5, 12, 40, 120))
    spikes = [Event(*rng.choice(pages), rng.getrandbits(AXON_BITS)) for _ in range(count)]
    end = divmod(spec.grid.base(sink, Marker.END_OF_STEP), 1 << CORE_BITS)
    return [*spikes, Event(*end, marker=1)]


def follow_spikes(design: Design, traffic: Traffic, pattern: str, spikes: int, seed: int) -> int:
    """At least this many; returns how many. One that is lost, repeated or late is a failure."""
    spec, rng = design.spec, Random(seed)
    assert isinstance(spec, MeshSpec)
    nodes, sent, steps = spec.grid.nodes, Counter[Spike](), Counter[tuple[int, int]]()
    words: list[list[int]] = [[] for _ in nodes]
    hot, total = rng.randrange(len(nodes)), 0
    while total < spikes:
        source = rng.randrange(len(nodes))
        sink = hot if rng.random() < PATTERNS[pattern] else rng.randrange(len(nodes))
        events = _draw_step(rng, spec, nodes[sink])
        sent.update((source, sink, steps[source, sink], event) for event in events)
        steps[source, sink] += 1
        total += len(events) - 1
        for packet in merge(_PACKETS, ([event] for event in events)):
            words[source] += [flit | source << FLIT_BITS for flit in packet]
            words[source][-1] |= _LAST
    outputs = traffic.run([Flits(np.zeros(len(own)), np.array(own, int)) for own in words], STALLS)
    received = Counter(spike for n, flits in enumerate(outputs) for spike in _arrivals(n, flits))
    for wrong, verb in ((sent - received, "did not arrive"), (received - sent, "was not sent")):
        for source, sink, step, event in wrong:
            raise CheckError(
                f"{event} of step {step} from {nodes[source].name} to {nodes[sink].name} {verb} in "
                f"that step; {wrong.total()} in all"
            )
    return total


def _arrivals(sink: int, flits: Flits) -> Iterator[Spike]:
    steps, packet = defaultdict[int, int](int), []
    for word in flits.words.tolist():
        packet.append(word % (1 << FLIT_BITS))
        if word & _LAST:
            source = (word ^ _LAST) >> FLIT_BITS
            try:
                events = expand(_PACKETS, packet)
            except ValueError:
                flits_shown = " ".join(f"{flit:08x}" for flit in packet)
                raise CheckError(f"core {sink} got a damaged packet: {flits_shown}") from None
            for event in events:
                yield source, sink, steps[source], event
                steps[source] += event.marker
            packet = []
