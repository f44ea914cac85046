"""What every stream of a network carries: on some of the check data, or else by assumption."""

from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.cost.traffic import Cycles, Traffic, Values
from snnrtl.models.execution import Samples
from snnrtl.models.network import trace
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.shared.graph import PORT, Phase
from snnrtl.spec.shared.layer import Steps

SET_BITS = 0.3  # of those in use, as in rate-coded images
_PLANES_IN_A_STEP = 2  # counts of more than 3 spikes in one step are rare
_PLANES_IN_A_COUNT = 8
_ASSUMED_STEPS = 16
_MOST_VALUES = 100_000_000  # on all streams and in all batches together
_STEPS_AT_ONCE = 1024
_MOST_BATCHES = 5
ASSUMPTION = (
    f"with no --check data, the hardware is chosen and timed for {100 * SET_BITS:.0f} % of all "
    "neurons and inputs firing in each step"
)


class Workload(NamedTuple):
    streams: dict[int, Values]  # the port's, and each layer's output
    samples: int
    steps: int  # of a sample; a stream has that many, or one
    run_steps: float = inf  # of all the check data, which it stands for

    @classmethod
    def of(cls, network: NetworkSpec, stream: Samples) -> "Workload":
        """From the integer model, on samples as the port takes them."""
        streams = {PORT: Values(_narrow(stream))}
        for n, output in enumerate(trace(network.layers, stream, network.sources)):
            streams[n] = Values(_narrow(output.values))
        return cls(streams, len(stream), max(each.values.shape[1] for each in streams.values()))

    @property
    def is_assumed(self) -> bool:
        return self.run_steps == inf

    def traffic(self, source: int, n: int) -> Traffic:
        return Traffic(self.streams[source], self.streams[n])

    def a_step(self, amounts: Cycles) -> float:
        """The mean, also of a layer that runs once in a sample."""
        return float(amounts.sum()) / (self.samples * self.steps)


def _narrow(values: Samples) -> Samples:
    return values.astype(np.min_scalar_type(min(int(values.min()), ~int(values.max()), -1)))


def _typical(stream: Samples, count: int) -> Samples:
    """The numbers of so many samples, spread evenly from the quietest to the busiest."""
    order = np.argsort([np.count_nonzero(sample) for sample in stream], kind="stable")
    count = min(count, len(stream))
    return order[(2 * np.arange(count) + 1) * len(stream) // (2 * count)]


def workloads(network: NetworkSpec, stream: Samples) -> list[Workload]:
    """All the samples in batches; or, if there are many, a few batches that stand for them.

    Each batch has quiet samples and busy ones, and the first is the most typical. A very long
    sample loses its end.
    """
    graph, repeats = network.graph, network.repeats or 1
    values = sum(graph.stream(n).size * graph.steps_given(n) for n in graph.out_of)
    run_steps = len(stream) * stream.shape[1] * repeats
    if not any(isinstance(layer, ReadoutLayerSpec) for layer in network.layers):
        stream = stream[:, : max(1, _MOST_VALUES // values)]
    values, steps = values * stream.shape[1], repeats * stream.shape[1]
    batch = max(1, min(_MOST_VALUES // _MOST_BATCHES // values, _STEPS_AT_ONCE // steps))
    numbers = _typical(stream, max(1, min(batch * _MOST_BATCHES, _MOST_VALUES // values)))
    count = -(-len(numbers) // batch)
    firsts = sorted(range(count), key=lambda first: abs(2 * first + 1 - count))
    batches = (stream[np.sort(numbers[first::count])] for first in firsts)
    return [Workload.of(network, each)._replace(run_steps=run_steps) for each in batches]


def assumed_workload(network: NetworkSpec, on_counts: bool = False) -> Workload:
    """Spikes and counts have `SET_BITS` at random places, and a signed value is never zero."""
    graph, rng = network.graph, np.random.default_rng(0)
    stops = [layer.stop for layer in graph.layers if isinstance(layer, ReadoutLayerSpec)]
    steps = graph.repeats or max(stops, default=1 if on_counts else _ASSUMED_STEPS)
    widest = max(graph.stream(n).size for n in graph.out_of)
    samples = max(1, min(_ASSUMED_STEPS, (1 << 18) // widest) // steps)

    @cache
    def drawn(size: int, own_steps: int, planes: int, top: int) -> Values:
        shape = samples, own_steps, size
        if not planes:
            return Values(np.ones(shape, np.int8))
        bits = (rng.random(shape, np.float32) < SET_BITS for _ in range(planes))
        total = sum(each.astype(np.int16) << plane for plane, each in enumerate(bits))
        return Values(np.minimum(total, top))

    def assumed(stream: Steps, own_steps: int) -> Values:
        most = _PLANES_IN_A_COUNT if own_steps == 1 else _PLANES_IN_A_STEP
        planes = 0 if stream.values[0] < 0 else min(stream.bits, most)
        return drawn(stream.size, own_steps, planes, min(stream.values[-1], (1 << planes) - 1))

    runs = {n: steps if phase == Phase.STEPPING else 1 for n, phase in graph.phases.items()}
    return Workload({n: assumed(graph.stream(n), runs[n]) for n in runs}, samples, steps)
