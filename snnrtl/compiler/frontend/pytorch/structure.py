"""From one trace and its axis of samples to the float graph and the host's side."""

from math import prod
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.pytorch.ends import (
    Entry,
    as_rows,
    axes_of,
    entry_of,
    finish_of,
    steps_of_output,
)
from snnrtl.compiler.frontend.pytorch.events import Numbers, Population, Trace
from snnrtl.compiler.frontend.pytorch.labels import NONE, Interleaving, Labels
from snnrtl.compiler.frontend.pytorch.lowering import Layer, lowered
from snnrtl.compiler.frontend.pytorch.origin import CALL
from snnrtl.compiler.frontend.pytorch.readouts import Readouts
from snnrtl.compiler.frontend.pytorch.rolling import Roller
from snnrtl.compiler.frontend.pytorch.terms import Port, Term
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.host_side import STEPS, Axes, HostSide
from snnrtl.errors import InputError
from snnrtl.spec.join_layer import MOST_SOURCES

NO_NEURONS = (
    "the output depends on no neuron that snnrtl knows; it reads those of snnTorch, SpikingJelly, "
    "Norse and Sinabs. Describe a neuron class of your own with neurons=, and convert a ReLU "
    "network to a spiking one first"
)


class Structure(NamedTuple):
    graph: FloatGraph
    host: HostSide
    layers: dict[int, Layer]
    labels: Labels
    interleavings: dict[Population, Interleaving]
    entry: Entry
    final_calls: set[tuple[str, int]]  # of the functions that stay on the host


class _Rolled(NamedTuple):
    roller: Roller
    output: Term
    axes: Axes
    steps: Numbers | None  # of a sequence


def structure_of(trace: Trace, shape: tuple[int, ...], axes: Axes) -> Structure:
    """`shape` and `axes` are those of the x that was traced."""
    count = prod(shape) // axes.values
    samples_of_x = axes.joined(np.arange(count).repeat(axes.values).reshape(count, 1, -1))
    labels, samples = Labels(trace, samples_of_x), Interleaving.of(samples_of_x.ravel(), count)
    assert samples
    if count == 1:
        samples = Interleaving(prod(axes.flat[axes.flat.index("samples") + 1 :]), 1)  # type: ignore[arg-type]
    output, final, final_calls = finish_of(trace, trace.output)
    roller, term, output_axes, steps = _rolled(labels, output)
    numbers = [each.kind.numbers for each in roller.ports if isinstance(each.kind, Port)]
    entry, ports = entry_of(labels, numbers, samples)
    is_constant = not entry.encoder and (entry.places == entry.places[0]).all()
    graph, input_order, output_places, layers = lowered(
        term,
        dict(zip(roller.ports, ports, strict=True)),
        entry.places.shape[1],
        roller.steps if is_constant else 1,
    )
    entry = entry.ordered(input_order)
    input_axes, places = entry.in_x(shape, samples)
    has_all_steps = steps is not None and len(steps) == roller.steps
    host = HostSide(
        steps=roller.steps,
        input_axes=input_axes,
        output_axes=output_axes,
        input_places=None if _is_all(places, input_axes.values) else as_rows(places),
        encoder=entry.encoder,
        output_places=None if _is_all(output_places, term.size) else tuple(output_places.tolist()),
        output_steps=None if steps is None or has_all_steps else tuple(steps.tolist()),
        final=final,
        any_steps=has_all_steps and (STEPS,) in input_axes.factors and STEPS in output_axes.flat,
    )
    return Structure(graph, host, layers, labels, roller.interleavings, entry, final_calls)


def _is_all(places: Numbers, size: int) -> bool:
    return places.shape[-1] == size and np.array_equal(places.ravel(), np.arange(size))


def _rolled(labels: Labels, output: Numbers) -> _Rolled:
    samples = labels.interleaving(output)
    own = samples.apart(output)[0]
    if (labels.steps(own) == NONE).all():
        raise InputError(NO_NEURONS)
    roller, refusal = Roller(labels), None
    steps = steps_of_output(labels, own, roller.steps)
    if roller.steps == 1 and (axes := axes_of(output.shape, samples, None)):
        term = roller.signal(CALL, own[None])
        roller.finish()
        return _Rolled(roller, term, axes, np.arange(1))
    if steps and (axes := axes_of(output.shape, samples, steps[0])):
        try:
            term = roller.signal(CALL, roller.placed(steps[0].apart(own), steps[1]))
            roller.finish()
            return _Rolled(roller, term, axes, steps[1])
        except InputError as error:  # it may be several readouts, side by side
            if len(steps[1]) == roller.steps or len(steps[1]) > MOST_SOURCES:
                raise
            roller, refusal = Roller(labels), error
    if not (axes := axes_of(output.shape, samples, None)):
        raise InputError(
            f"the model's output of shape {output.shape} has a sample's values spread unevenly "
            "over its axes; keep the samples on one axis"
        )
    try:
        term = Readouts(roller).once(CALL, own)
        roller.finish()
    except InputError as error:
        raise refusal or error from None
    return _Rolled(roller, term, axes, None)
