"""Compares the float graph with the framework, layer by layer.

Each layer of neurons passes on the framework's outputs and not its own. So a difference shows at
the module that causes it, and a close call that float32 decides the other way does not spread.
"""

from collections.abc import Callable

import numpy as np

from snnrtl.compiler.float_neurons import Cells, FloatNeurons
from snnrtl.compiler.frontend.pytorch.events import Array
from snnrtl.compiler.frontend.pytorch.lowering import Layer
from snnrtl.compiler.frontend.pytorch.recorder import Evidence
from snnrtl.compiler.frontend.pytorch.rolling import SAME_IN_EVERY_STEP
from snnrtl.compiler.frontend.pytorch.structure import Structure
from snnrtl.compiler.interpret import Interpreter
from snnrtl.errors import CheckError
from snnrtl.models.network import in_parts

CLOSE_CALL = 1e-5  # of the threshold, or of the neuron's largest input
_TOLERANCE = 1e-4  # of a layer's largest current or potential


def _recordings(structure: Structure, evidence: Evidence) -> dict[int, Array]:
    """In the order of each node's shape, and with every spike as 1."""
    recordings = {}
    for n, (kind, places, sizes) in structure.layers.items():
        if (values := evidence.outputs.get((kind.population, kind.emits))) is not None:
            if (sizes != 1).any():
                counts = np.divide(values, sizes, np.zeros(values.shape), where=sizes != 0)
                is_whole = np.isclose(counts, np.rint(counts), rtol=0, atol=_TOLERANCE)
                values = np.where(is_whole, np.rint(counts), counts).astype(np.float32)
            order = structure.graph.nodes[n].form.layout.from_stream(np.argsort(places))
            is_in_order = (np.diff(order) > 0).all()
            recordings[n] = values if is_in_order else values[..., order]
    return recordings


class _Replay:
    """In place of a node of neurons: it keeps its inputs, and gives the framework's outputs."""

    def __init__(self, outputs: Array) -> None:
        self.outputs, self.inputs, self._step = outputs, list[Array](), 0

    def __call__(self, drives: Array) -> Array:
        self.inputs.append(drives)
        self._step += drives.shape[1]
        return self.outputs[:, self._step - drives.shape[1] : self._step]


@np.errstate(over="ignore", invalid="ignore")
def verify(structure: Structure, evidence: Evidence) -> list[str]:
    """It gives sentences for the report."""
    graph, host, recordings = structure.graph, structure.host, _recordings(structure, evidence)
    samples = min(map(len, (evidence.x, *recordings.values())))
    close_calls, output = 0, graph.outputs["output"]
    results = host.output_axes.split(evidence.result, len(host.output_steps or ()) or host.steps)
    for part in in_parts(
        samples, host.steps * max(graph.widest, sum(graph.nodes[n].size for n in recordings))
    ):
        part = slice(part.start, min(part.stop, samples))
        stream = graph.nodes[0].form.layout.to_stream(evidence.x[part])
        interpreter, replays = Interpreter(graph, len(stream)), {}
        for n, recorded in recordings.items():
            replays[n] = _Replay(graph.nodes[n].form.layout.to_stream(recorded[part]) * 1.0)
            interpreter.models[n] = replays[n]
        for n, own in enumerate(interpreter(stream)):
            if n in replays:
                layer, drives = structure.layers[n], np.concatenate(replays[n].inputs, axis=1)
                _check_inputs(layer, drives, evidence.inputs[layer.kind.population][part], part)
                close_calls += _check_neurons(layer, graph.neurons[n], drives, own, part)
            if n == output:
                ours = host.from_steps(graph.nodes[n].form.layout.from_stream(own), final=False)
        _check_output(host.output_axes.split(ours, results.shape[1]), results[part], part)
    notes = []
    if samples < len(evidence.x):
        notes.append(f"the layers were compared with their modules on the first {samples} samples")
    if close_calls:
        notes.append(
            f"{close_calls:,} times, a neuron came within {CLOSE_CALL:g} of its threshold, and the "
            "framework's rounding decided otherwise"
        )
    return notes


def _differ(ours: Array, theirs: Array, slack: float = 1) -> Array:
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
    return np.asarray(~(np.abs(ours - theirs) <= slack * _TOLERANCE * scale + 1e-7))


def _first(differs: Array) -> tuple[int, int, int]:
    """The sample, step and place of the earliest."""
    step, sample, place = np.argwhere(differs.swapaxes(0, 1))[0].tolist()
    return sample, step, place


def _check_inputs(layer: Layer, drives: Array, theirs: Array, part: slice) -> None:
    ours = drives[: len(theirs)][..., layer.places]
    if not (differs := _differ(ours, theirs)).any():
        return
    at, origin = _first(differs), layer.kind.population.origin
    found = (
        f"gets {theirs[at]:g} in sample {part.start + at[0]}, step {at[1]}, neuron {at[2]}, where "
        f"the traced operations give {ours[at]:g}"
    )
    if not differs[:, -1].any():
        raise origin.refusal(f"{found}: its first steps are special, and {SAME_IN_EVERY_STEP}")
    raise CheckError(
        origin.says(
            f"{found}; keep the code before it in plain float32 PyTorch, without numpy, "
            "TorchScript or anything that depends on the size of the batch"
        )
    )


def _check_neurons(layer: Layer, cells: Cells, drives: Array, theirs: Array, part: slice) -> int:
    """The number of close calls that excuse a difference."""
    ours = FloatNeurons(cells, len(drives))(drives)
    differ: Callable[..., Array] = np.not_equal if cells.gives_spikes else _differ
    if not (differs := differ(ours, theirs)).any():
        return 0
    close_calls = int(differs.any(axis=1).sum())
    if cells.fire != "never":
        largest = np.abs(drives * cells.gain).max(axis=(0, 1))
        scale = np.abs(cells.threshold) if cells.fire == "multi" else 0
        doubt = CLOSE_CALL * np.where(scale, scale, np.maximum(np.abs(cells.threshold), largest))
        lower, higher = (
            FloatNeurons(cells._replace(threshold=cells.threshold + each), len(drives))(drives)
            for each in (-doubt, doubt)
        )
        is_in_doubt = lower != higher if cells.gives_spikes else _differ(lower, higher, 10)
        differs &= ~np.logical_or.accumulate(is_in_doubt, axis=1)
    if not differs.any():
        return close_calls
    at, population = _first(differs[..., layer.places]), layer.kind.population
    own = at[0], at[1], layer.places[at[2]]
    found = (
        f"gives {theirs[own]:g} in sample {part.start + at[0]}, step {at[1]}, neuron {at[2]}, "
        f"where the rules that were read from it give {ours[own]:g}"
    )
    if not population.starts_at_zero and not cells.offset.any():
        raise population.origin.refusal(
            f"{found}. It starts from a state other than zero, and the hardware's neurons do not; "
            "reset it at the start of call"
        )
    raise CheckError(
        population.origin.says(
            f"{found}; if its class overrides the framework's, describe what it does with neurons="
        )
    )


def _check_output(ours: Array, theirs: Array, part: slice) -> None:
    if (differs := _differ(ours, theirs * 1.0)).any():
        at = _first(differs)
        raise CheckError(
            f"the model's output is {theirs[at]:g} in sample {part.start + at[0]}, step {at[1]}, "
            f"value {at[2]}, where the traced operations give {ours[at]:g}; keep the code behind "
            "the last neurons in plain float32 PyTorch, and start every state at zero"
        )
