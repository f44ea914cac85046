"""Runs a float graph step by step, as its framework does."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.float_neurons import Cells, FloatNeurons
from snnrtl.compiler.graph import FloatGraph, FloatNode
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.nodes import Floats
from snnrtl.compiler.operations import Delay, Feedback, Layer, Timed
from snnrtl.models.execution import NodeModel, Samples, execute
from snnrtl.models.network import in_parts
from snnrtl.progress import progress_bar

_RANDOM_SAMPLES, _USUAL_STEPS = 8, 32
_LARGEST_PEAK = 1e38  # about that of a framework's floats


class _DelayLine:
    def __init__(self, delay: Delay, samples: int) -> None:
        self._steps, self._past = delay.steps, np.zeros((samples, 1, len(delay.steps)))

    def __call__(self, values: Samples) -> Samples:
        """The past begins with a step of zeros, which stands for all before the sample."""
        known = self._past.shape[1]
        line = np.concatenate([self._past, values], axis=1)
        self._past = line[:, -1 - self._steps.max() :]
        times = np.arange(known, line.shape[1])[:, None] - self._steps
        return np.take_along_axis(line, np.maximum(times, 0)[None], axis=1)


class Interpreter:
    """The states of a graph's nodes for some samples, each at its start."""

    def __init__(self, graph: FloatGraph, samples: int) -> None:
        self._graph, self._samples, self._neurons = graph, samples, list[FloatNeurons]()
        self.models = [self._model(node) for node in graph.nodes]

    def __call__(self, stream: Samples) -> Iterator[Samples]:
        """The output of each node in turn."""
        return execute(self._graph.sources, self.models, stream)

    @property
    def margins(self) -> Floats:
        """For each sample, the closest call of any neuron so far, in thresholds."""
        each: Floats = np.min(
            [np.full(self._samples, np.inf), *(n.margins for n in self._neurons)], 0
        )
        return each

    def _model(self, node: FloatNode) -> NodeModel:
        match operation := node.operation:
            case Cells():
                self._neurons.append(FloatNeurons(operation, self._samples))
                return self._neurons[-1]
            case Layer(cells=Cells() as cells):
                neurons, synapses = self._model(node._replace(operation=cells)), operation
                return lambda *sources: neurons(synapses(*sources))
            case Delay():
                return _DelayLine(operation, self._samples)
            case Feedback():
                zeros = np.zeros((self._samples, 1, node.size))
                return lambda before: zeros if before is None else before
        assert not isinstance(operation, Timed), "its rules come first"
        return operation


class FloatRun(NamedTuple):
    watched: dict[int, Samples]  # (samples, steps, values) of some nodes, in NIR's order
    margins: Floats
    peaks: dict[int, Floats]


@np.errstate(over="ignore", invalid="ignore")  # a state that grows matches nothing
def run_floats(
    graph: FloatGraph, stream: Samples, watch: Mapping[int, int], with_peaks: bool = False
) -> FloatRun:
    """`watch` has the nodes whose outputs are wanted, each with the number of samples."""
    watched: dict[int, list[Samples]] = {n: [] for n in watch}
    margins, peaks = [], dict[int, Floats]()
    parts = list(
        in_parts(len(stream), stream.shape[1] * graph.repeats * max(stream.shape[2], graph.widest))
    )
    for part in progress_bar(len(parts), "batches", parts):
        interpreter = Interpreter(graph, len(stream[part]))
        for n, values in enumerate(interpreter(stream[part])):
            if n in watch:
                own = values[: max(0, watch[n] - part.start)]
                watched[n].append(graph.nodes[n].form.layout.from_stream(own))
            if with_peaks:
                peaks[n] = np.maximum(peaks.get(n, 0), np.abs(values).max(axis=(0, 1)))
        margins.append(interpreter.margins)
    joined = {n: np.concatenate(each) for n, each in watched.items()}
    return FloatRun(joined, np.concatenate(margins), peaks)


def float_outputs(graph: FloatGraph, stream: Samples) -> Samples:
    """The network's outputs, one after another."""
    run = run_floats(graph, stream, dict.fromkeys(graph.outputs.values(), len(stream)))
    return np.concatenate([run.watched[n] for n in graph.outputs.values()], axis=2)


def random_stream(interface: Interface) -> Samples:
    """In place of check data: samples from quiet to full, and the same ones each time."""
    rng, steps = np.random.default_rng(0), interface.steps or _USUAL_STEPS
    shape = _RANDOM_SAMPLES, 1 if interface.mode == "count" else steps, interface.input_size
    rates = np.linspace(0, 1, _RANDOM_SAMPLES)[:, None, None]
    code = interface.port_code
    return (
        rng.binomial(code.top, rates, shape)[:, : 1 if interface.repeats > 1 else None] * code.scale
        + code.offset
    )


def with_peaks(graph: FloatGraph, stream: Samples) -> FloatGraph:
    """Each edge notes how large its values get on these samples."""
    peaks = run_floats(graph, stream, {}, with_peaks=True).peaks
    for n in (n for n in peaks if not peaks[n].max() < _LARGEST_PEAK):
        raise graph.nodes[n].origin.refusal(
            "has values that grow without bound; check the gain of its loop, and --from and --dt"
        )
    nodes = (node._replace(peak=peaks[n]) for n, node in enumerate(graph.nodes))
    return graph._replace(nodes=tuple(nodes))
