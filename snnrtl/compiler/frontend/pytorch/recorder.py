"""Runs the model on the example, and keeps what the framework itself computes: the evidence."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from torch.overrides import TorchFunctionMode

from snnrtl.compiler.frontend.pytorch.arithmetic import DRAWING
from snnrtl.compiler.frontend.pytorch.events import Array, Draw, Population
from snnrtl.compiler.frontend.pytorch.functions import name_of
from snnrtl.compiler.frontend.pytorch.neurons import Leaf
from snnrtl.compiler.frontend.pytorch.neurons.neuron import Tensor
from snnrtl.compiler.frontend.pytorch.structure import Structure
from snnrtl.compiler.frontend.pytorch.subject import Subject, as_array
from snnrtl.compiler.frontend.pytorch.tracer import driven, steps_of
from snnrtl.compiler.host_side import SAMPLES

# A large network is checked on its first samples: on as many as give all nodes this many values.
_MOST_VALUES, _MOST_FOR_INPUTS = 1 << 27, 1 << 24
_FEWEST_SAMPLES = 2


class Evidence(NamedTuple):
    """Arrays are (samples, steps, values), in the framework's order."""

    x: Array
    result: Array  # as `call` returns it, but for the host's final functions
    outputs: dict[tuple[Population, str], Array]  # by what they emit
    inputs: dict[Population, Array]  # after any weights inside the module; of the first samples


class Recorder(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, subject: Subject, structure: Structure, x: Tensor) -> None:
        super().__init__()
        self._structure, self._x, host = structure, x, structure.host
        self._samples = host.input_axes.number_of(SAMPLES, x.shape, host.steps)
        kinds = [layer.kind for layer in structure.layers.values()]
        self._populations = {call: k.population for k in kinds for call in k.population.calls}
        values = host.steps * sum(node.size for node in structure.graph.nodes)
        self._kept, self._inputs_kept = (
            max(_FEWEST_SAMPLES, most // values) for most in (_MOST_VALUES, _MOST_FOR_INPUTS)
        )
        self._outputs = {(kind.population, kind.emits): dict[int, Array]() for kind in kinds}
        self._inputs: dict[Population, list[Array]] = defaultdict(list)
        self._last_outputs: dict[Population, Tensor] = {}
        self._drawn: dict[tuple[str, int], Array] = {}
        self._calls, self._counted = 0, Counter[str]()
        self._is_in_neuron = False
        modes = [self] if host.encoder or host.final else []
        self.returned = as_array(subject.run(x.clone(), self._neuron, *modes))

    def __torch_function__(
        self, func: Any, types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = "" if self._is_in_neuron else name_of(func), kwargs or {}
        self._counted[name] += 1
        call = name, self._counted[name]
        if call in self._structure.final_calls:  # left out, to get what the hardware must give
            return args[0] if args else kwargs["input"]
        returned = func(*args, **kwargs)
        if name in DRAWING:
            self._drawn[call] = _compact(as_array(returned))
        return returned

    def _neuron(
        self, leaf: Leaf, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        population, self._is_in_neuron = self._populations.get(self._calls), True
        self._calls += 1
        given = leaf.input(args, kwargs).clone()
        returned = method(*args, **kwargs)
        if population:
            results = leaf.results(given, returned)
            for drive, output in steps_of(leaf, given, results[0]):
                last = self._last_outputs.get(population)
                own = driven(leaf, drive, output, last).expand(output.shape)
                self._inputs[population].append(self._rows(population, own, self._inputs_kept))
                if leaf.recurrent:
                    self._last_outputs[population] = output.clone()
            for result in results[::-1]:
                if (kept := self._outputs.get((population, result.emits or ""))) is not None:
                    own = leaf.steps_first(result.tensor, result.time)
                    for step, values in enumerate(own, len(self._inputs[population]) - len(own)):
                        kept[step] = _compact(self._rows(population, values, self._kept))
        self._is_in_neuron = False
        return returned

    def _rows(self, population: Population, step: Tensor, most: int) -> Array:
        apart = self._structure.interleavings[population].apart
        return np.array(apart(as_array(step), self._samples)[:most])

    def evidence(self) -> Evidence:
        steps = self._structure.host.steps
        outputs = {
            key: np.stack([kept[step] for step in range(steps)], axis=1)
            for key, kept in self._outputs.items()
            if len(kept) == steps
        }
        inputs = {key: np.stack(each, axis=1) for key, each in self._inputs.items()}
        return Evidence(self._port(), self.returned, outputs, inputs)

    def _port(self) -> Array:
        host, labels = self._structure.host, self._structure.labels
        if not host.encoder:
            return host.to_steps(as_array(self._x))
        steps, by_sample = [], dict[Draw, Any]()
        for numbers in self._structure.entry.numbers:
            draw = labels.trace.event_of(numbers)
            assert isinstance(draw, Draw)
            if draw not in by_sample:
                samples = labels.interleaving(draw.start + np.arange(draw.size), draw)
                by_sample[draw] = (
                    samples,
                    samples.apart(self._drawn[draw.origin.function, draw.ordinal], self._samples),
                )
            samples, spikes = by_sample[draw]
            steps.append(spikes[:, samples.within(numbers - draw.start)])
        return np.stack(steps, axis=1).astype(np.float64)


def _compact(values: Array) -> Array:
    """A copy; in bytes, if they are counts."""
    with np.errstate(invalid="ignore"):
        counts = values.astype(np.uint8)
    return counts if np.array_equal(counts, values) else np.array(values)
