"""A PyTorch model and an example become a float graph. The model itself is the evidence."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.host_side import STEPS, HostSide
from snnrtl.compiler.interpret import float_outputs
from snnrtl.compiler.operations import Conv, Dense
from snnrtl.errors import InputError
from snnrtl.flows.network.check_data import plain_interface
from snnrtl.flows.network.options import Options
from snnrtl.flows.network.trained import Reference, Trained, input_code
from snnrtl.tb.common.arrays import Array, from_tensor

# A model says all that these would.
_FOR_NIR = (
    "check",
    "layout",
    "inputs",
    "steps",
    "dt",
    "framework",
    "reset",
    "fire",
    "floor",
    "norm",
    "emit",
    "single_spike",
    "norm_input",
    "no_norm_input",
)


class Model(NamedTuple):
    """As `snnrtl.compile` takes them."""

    model: Any
    example: Any
    call: Callable[[Any], Any] | None = None
    labels: Any = None
    score: Callable[[Any], Any] | None = None
    neurons: Mapping[type, Any] | None = None


def import_model(given: Model, options: Options) -> Trained:
    _check_options(given, options)
    from snnrtl.compiler.frontend.pytorch.capture import capture  # only this loads torch

    captured = capture(given.model, given.example, given.call, given.neurons)
    graph, host, x = captured.graph, captured.host, captured.x
    plain, code = plain_interface(graph, options), input_code(x, options)
    are_spikes = graph.gives_spikes(graph.outputs["output"], takes_spikes=code.is_plain)
    output = plain.outputs[0]._replace(are_spikes=are_spikes)
    interface = plain._replace(steps=host.steps, code=code, outputs=(output,), host=host)
    if options.mode == "step":
        interface = interface._replace(repeats=graph.repeats)
    elif STEPS in host.output_axes.flat:
        raise InputError("count mode has no steps, and the output does; return its sum or its mean")
    else:
        graph, x = graph.with_repeats(1), np.repeat(x, graph.repeats, axis=1)
    interface.on_the_port(x)  # it refuses what the port cannot carry
    if not captured.output.any():
        raise InputError("the model's outputs are all zero; give an example that makes it fire")

    judged = partial(_scored, host, given.score) if given.score else partial(_returned, host)
    labels, remarks = _classes(given.labels, *judged(captured.output).shape[::2])
    remarks.insert(0, "each layer of neurons gives what its module gave")
    outputs = float_outputs(graph, interface.in_stream_order(x))
    reference = Reference(
        x, labels, outputs, captured.output, remarks, judged, _ends_in_spikes(graph)
    )
    assumptions = [*captured.assumptions, *host.describe()]
    return Trained(
        graph, {"options": "the model's own"}, interface, reference, assumptions
    ).described()


def _check_options(given: Model, options: Options) -> None:
    if not any(each.__module__.startswith("torch.nn") for each in type(given.model).__mro__):
        raise InputError(
            f"the network is a {type(given.model).__name__}; give a torch.nn.Module, or the path "
            "of a NIR file"
        )
    if given.example is None:
        raise InputError("a model needs example=, a batch of inputs as your code takes it")
    for item in fields(Options):
        if item.name in _FOR_NIR and getattr(options, item.name) is not item.default:
            raise InputError(f"{item.name} is for a NIR file, and a model shows it; leave it out")


def _returned(host: HostSide, outputs: Array) -> Array:
    """The steps and values that the user's code returns."""
    return host.output_axes.split(
        host.from_steps(outputs, final=False), len(host.output_steps or outputs[0])
    )


def _scored(host: HostSide, score: Callable[[Any], Any], outputs: Array) -> Array:
    import torch

    scores = np.asarray(from_tensor(score(torch.tensor(host.from_steps(outputs)).float())), float)
    if scores.shape[:1] != outputs.shape[:1] or scores.ndim > 2:
        raise InputError(
            f"score gives the shape {scores.shape}; it must be ({len(outputs)}, classes)"
        )
    return scores.reshape(len(outputs), 1, -1)


def _classes(given: Any, samples: int, classes: int) -> tuple[Array | None, list[str]]:
    """Labels may be numbers of classes, or one-hot rows. Any others are a regression's targets."""
    if given is None:
        return None, []
    labels = np.asarray(from_tensor(given))
    if labels.shape[:1] != (samples,) or labels.dtype.kind not in "biuf":
        raise InputError(
            f"labels has the shape {labels.shape}, and the example has {samples} samples; give a "
            "number for each"
        )
    rows = labels.reshape(samples, -1)
    if (
        rows.shape[1] == classes > 1
        and np.isin(rows, (0, 1)).all()
        and (rows.sum(axis=1) == 1).all()
    ):
        return rows.argmax(axis=1), []
    if rows.shape[1] == 1 < classes and np.isin(rows, range(classes)).all():
        return rows[:, 0].astype(int), []
    return None, [f"the labels count as none: they are no classes from 0 to {classes - 1}"]


def _ends_in_spikes(graph: FloatGraph) -> bool:
    """No weights lie between its last neurons' spikes and the output."""
    node = graph.nodes[graph.outputs["output"]]
    while not (node.cells or isinstance(node.operation, Dense | Conv)) and node.sources[0] >= 0:
        node = graph.nodes[node.sources[0]]
    return bool(node.cells and node.cells.gives_spikes)
