"""From an unchanged PyTorch model to a float graph that is known to match it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from snnrtl.compiler.frontend.pytorch.captured import Captured
from snnrtl.compiler.frontend.pytorch.events import Array
from snnrtl.compiler.frontend.pytorch.labels import MixedSamplesError
from snnrtl.compiler.frontend.pytorch.neurons import Own
from snnrtl.compiler.frontend.pytorch.neurons.neuron import Module, Tensor
from snnrtl.compiler.frontend.pytorch.recorder import Evidence, Recorder
from snnrtl.compiler.frontend.pytorch.rehearsal import Rehearsal, repeatable
from snnrtl.compiler.frontend.pytorch.structure import NO_NEURONS, Structure, structure_of
from snnrtl.compiler.frontend.pytorch.subject import CallFailedError, Subject, as_array
from snnrtl.compiler.frontend.pytorch.tracer import trace_of
from snnrtl.compiler.frontend.pytorch.verify import verify
from snnrtl.compiler.host_side import SAMPLES, Axes
from snnrtl.compiler.interpret import float_outputs
from snnrtl.errors import InputError

_TRACED_SAMPLES = 2
_MOST_TRACED_SPIKES = 1 << 25  # of a model that runs only on a batch of the example's size


def capture(
    model: Module, example: Any, call: Callable[[Any], Any] | None = None, neurons: Own = None
) -> Captured:
    """`call` is the user's evaluation code, by default the model itself."""
    if not isinstance(model, torch.nn.Module):
        raise InputError(f"the model is a {type(model).__name__}; give a torch.nn.Module")
    x, subject = _as_tensor(example, model), Subject(model, call or model, neurons)
    with subject.preserved():
        try:
            first = Rehearsal(subject, x)
        except CallFailedError:
            if not isinstance(example, np.ndarray):
                raise
            x, subject.takes_arrays = torch.tensor(np.ascontiguousarray(example)), True
            first = Rehearsal(subject, x)
        rehearsal = repeatable(subject, x, first)
        if not rehearsal.calls:
            raise InputError(NO_NEURONS)
        structure, traced, is_alike = _structure(subject, x, rehearsal)
        evidence = Recorder(subject, structure, x if is_alike else traced).evidence()
        notes = verify(structure, evidence)
        if not is_alike:
            evidence = _in_batches(subject, structure, x)
    output = _output_steps(structure, evidence)
    return Captured(structure.graph, structure.host, evidence.x, output, notes)


def _as_tensor(example: Any, model: Module) -> Tensor:
    if isinstance(example, np.ndarray) and example.dtype.kind in "biuf":
        own = next((each.dtype for each in model.parameters()), torch.float32)
        example = torch.tensor(np.ascontiguousarray(example))
        example = example.to(own) if example.is_floating_point() else example
    if not isinstance(example, torch.Tensor) or example.is_complex():
        raise InputError(
            f"the example is a {type(example).__name__}; give one tensor or array of numbers: a "
            "batch, as your code takes it"
        )
    if not example.ndim or not example.numel() or not example.isfinite().all():
        raise InputError("the example is empty, or holds NaN or infinity; give a batch of samples")
    return example.detach().contiguous()


def _sample_axes(shape: tuple[int, ...], rehearsal: Rehearsal) -> Iterator[Axes]:
    """Where the samples may be, likeliest first. The first axis may hold the steps too."""
    plain = [(size,) for size in shape]
    axes = sorted(
        range(max(1, len(shape) - 1)),
        key=lambda n: (shape[n] not in rehearsal.batches, shape[n] == 1),
    )
    yield from (Axes((*plain[:n], (SAMPLES,), *plain[n + 1 :])) for n in axes)
    for steps in sorted(each for each in rehearsal.lengths if each > 1 and not shape[0] % each):
        yield from (Axes((own, *plain[1:])) for own in ((SAMPLES, steps), (steps, SAMPLES)))
    if len(shape) > 1:
        yield Axes((*plain[:-1], (SAMPLES,)))


def _chosen(x: Tensor, axes: Axes, samples: Array) -> Tensor:
    """Those samples; past the last, it starts over."""
    rows = axes.split(as_array(x), 1)
    return torch.from_numpy(axes.joined(rows[samples % len(rows)])).to(x)


def _structure(subject: Subject, x: Tensor, rehearsal: Rehearsal) -> tuple[Structure, Tensor, bool]:
    """Also the x that was traced, and whether the whole example calls the neurons as that does.

    The axis of samples is the one along which nothing is combined. A few samples show that.
    """
    failures: list[tuple[int, str]] = []
    options, whole = list(_sample_axes(tuple(x.shape), rehearsal)), None
    for is_whole in False, True:
        if is_whole and failures and rehearsal.values > _MOST_TRACED_SPIKES:
            break
        for axes in options:
            if is_whole and axes.values == x.numel() and axes.factors[0] != (SAMPLES,):
                continue  # any batch would pass for one large sample
            traced = x if is_whole else _chosen(x, axes, np.arange(_TRACED_SAMPLES))
            try:
                trace = whole or trace_of(subject, traced)
                whole = trace if is_whole else None
                structure = structure_of(trace, tuple(traced.shape), axes)
            except CallFailedError:  # its code fixes the size of that axis
                if is_whole:
                    raise
            except MixedSamplesError as error:
                failures.append((error.progress, str(error)))
            except RecursionError:
                raise InputError(
                    "the model has too long a chain of operations without a neuron; stack the "
                    "steps, and read them out with one sum, mean or maximum"
                ) from None
            else:
                return structure, traced, trace.calls == rehearsal.calls
    raise InputError(max(failures, key=lambda each: each[0])[1])


def _in_batches(subject: Subject, structure: Structure, x: Tensor) -> Evidence:
    """For a `call` that cuts the example into batches of its own."""
    if structure.host.encoder:
        raise InputError(
            "call cuts the example into batches, and draws random spikes for each; give it an "
            "example of one batch"
        )
    return Recorder(subject, structure._replace(layers={}), x).evidence()


def _output_steps(structure: Structure, evidence: Evidence) -> Array:
    """Steps that `call` leaves out are the graph's own."""
    graph, host = structure.graph, structure.host
    output = host.output_axes.split(evidence.result, len(host.output_steps or ()) or host.steps)
    output = output[..., np.argsort(host.output_places)] if host.output_places else output
    if not host.output_steps:
        return output.astype(np.float64)
    whole = float_outputs(graph, graph.nodes[0].form.layout.to_stream(evidence.x))
    whole[:, list(host.output_steps)] = output
    return whole
