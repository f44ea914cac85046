"""What `--check` gives: inputs, labels, and the framework's own outputs."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import timed_nodes
from snnrtl.compiler.frontend.matching import Recording
from snnrtl.compiler.frontend.wiring import NEURONS, SPIKING
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.interface import LAYOUTS, Interface, Tensor, placed
from snnrtl.compiler.nodes import quoted
from snnrtl.errors import InputError
from snnrtl.flows.bulk.npz import read_npz
from snnrtl.flows.network.options import LARGEST_INPUT, Options
from snnrtl.flows.network.samples import Reading, only_reading, read_labels, readings
from snnrtl.flows.network.statistics import FEWEST_SAMPLES
from snnrtl.tb.common.arrays import Array, Arrays, take

OUTPUTS = ("counts", "spikes", "potentials")
_NO_EVIDENCE = f"""a NIR file does not determine its network, so compile needs the framework's \
own outputs{{}}.
Save them for {FEWEST_SAMPLES} samples or more, each from a fresh state:

    with torch.no_grad():
        out = evaluate(x)  # x is (samples, steps, ...), and out (samples, steps, outputs)
    numpy.savez("check.npz", x=x.numpy(), counts=out.sum(1).numpy())

Then give --check check.npz. To go without evidence, give --from and --unchecked"""


class Data(NamedTuple):
    """All in NIR's order."""

    interface: Interface
    x: Array
    labels: Array | None
    recordings: list[Recording]
    counts: Array | None  # the framework's outputs, summed over the steps

    @property
    def has_steps(self) -> bool:
        """In count mode, x may hold counts instead."""
        return self.interface.mode == "step" or self.x.shape[1] == self.interface.steps


def plain_interface(graph: FloatGraph, options: Options) -> Interface:
    """As the options alone give it."""
    inputs = tuple(Tensor(node.origin.name, *node.form) for node in graph.inputs)
    outputs = tuple(Tensor(name, *graph.nodes[n].form) for name, n in graph.outputs.items())
    return Interface(
        *(options.mode, options.steps, options.max_input or 1, inputs, outputs),
        layout=options.layout,
        checked=not options.unchecked,
        chose_state_bits=options.state_bits is not None,
    )


def read_check(graph: FloatGraph, options: Options) -> list[Data]:
    """There are two ways to read it where only the framework's outputs can tell which is right."""
    if options.check is None:
        if options.unchecked:
            return []
        raise InputError(_NO_EVIDENCE.format(""))
    with ExitStack() as stack:
        check = options.check
        arrays = stack.enter_context(read_npz(check)) if isinstance(check, Path) else check
        interface = plain_interface(graph, options)
        for name in () if options.unchecked else graph.outputs:
            if not any(kind in arrays or f"{kind}_{name}" in arrays for kind in OUTPUTS):
                lack = f" for the output {quoted(name)}" * (len(graph.outputs) > 1)
                raise InputError(_NO_EVIDENCE.format(f", and the check data has no counts{lack}"))
        widest = interface._replace(max_input=options.max_input or LARGEST_INPUT)
        found = readings(arrays, widest, options.layout)
        if not any(name.partition("_")[0] in (*OUTPUTS, "hidden") for name in arrays):
            found = [only_reading(found)]
        return [_data(arrays, each, interface, graph, options) for each in found]


def _data(
    arrays: Arrays, reading: Reading, plain: Interface, graph: FloatGraph, options: Options
) -> Data:
    """The data sets the steps and the largest input, where the options do not."""
    layout, x = reading
    has_counts = options.mode == "count" and x.shape[1] == 1
    steps = options.steps or (None if has_counts else x.shape[1])
    largest = -(-int(x.max()) // (steps or 1)) if has_counts else int(x.max())
    most = options.max_input or max(1, largest)
    interface = plain._replace(steps=steps, max_input=most, layout=layout)
    # Beside counts, the framework's steps are of use only as their sum.
    length = (steps or 1) if has_counts else x.shape[1]
    reader = _Reader(arrays, len(x), length, layout == LAYOUTS[1])
    outputs = [list(reader.of_output(graph, plain, *each)) for each in placed(plain.outputs)]
    inner = list(reader.of_neurons(graph))
    shown = [each for own in outputs for each in own]
    if (shown or inner) and not any(each.values.any() for each in shown or inner):
        raise InputError(
            "the framework's outputs are all zero, which wrong rules match too; check with inputs "
            "that make the network fire"
        )
    sums = [
        own[0].values if own[0].is_summed else own[0].values.sum(axis=1) for own in outputs if own
    ]
    counts = np.concatenate(sums, axis=1) if all(outputs) else None
    for recording, own in zip((own[0] for own in outputs if own), sums, strict=True):
        if (last := graph.nodes[recording.node].origin).kind in SPIKING:
            _check_whole(own, length, last.label)
    return Data(interface, x, read_labels(arrays, len(x), plain), shown + inner, counts)


class _Reader(NamedTuple):
    arrays: Arrays
    samples: int
    steps: int
    has_steps_first: bool

    def of_output(
        self, graph: FloatGraph, interface: Interface, output: Tensor, places: slice
    ) -> Iterator[Recording]:
        """From an array of its own, or from its share of one that holds all outputs."""
        node, is_first = graph.outputs[output.name], True
        for kind in OUTPUTS:
            if kind == "potentials" and not is_first and graph.nodes[node].origin.kind in SPIKING:
                return  # they are no output
            if (own := f"{kind}_{output.name}") in self.arrays:
                yield Recording(own, node, self._array(own, output.layout.size))
            elif kind in self.arrays:
                yield Recording(kind, node, self._array(kind, interface.output_size)[..., places])
            is_first &= own not in self.arrays and kind not in self.arrays

    def of_neurons(self, graph: FloatGraph) -> Iterator[Recording]:
        """For some first samples. `hidden` is of the first neurons."""
        neurons = [n for n in timed_nodes(graph) if graph.nodes[n].origin.kind in NEURONS]
        names = {"hidden": neurons[0]} if neurons else {}
        for n in neurons:
            name, kind, _ = graph.nodes[n].origin
            names[f"{'spikes' if kind in SPIKING else 'potentials'}_{name}"] = n
        for name, n in names.items():
            if name in self.arrays:
                yield Recording(name, n, self._array(name, graph.nodes[n].size, may_be_fewer=True))

    def _array(self, name: str, size: int, may_be_fewer: bool = False) -> Array:
        _, samples, steps, _ = self
        given = take(self.arrays, name, ("any",) * np.ndim(self.arrays[name]), None)
        is_summed = name.startswith("counts")
        shape = (samples, size) if is_summed else (samples, steps, size)
        is_turned = given.ndim > 2 and given.shape[:2] == (steps, samples) and self.has_steps_first
        if is_turned and not is_summed:
            given = given.swapaxes(0, 1)
        if may_be_fewer:
            shape = (min(samples, max(1, given.size // (steps * size))), steps, size)
        leading = given.shape[: len(shape) - 1] in (shape[:-1], shape[1:])
        if given.size != np.prod(shape) or not (leading or samples == 1):
            raise InputError(f"{name} has shape {given.shape}; for this x it needs {shape}")
        if not np.isfinite(given).all():
            raise InputError(f"{name} holds NaN or infinity; save the framework's outputs again")
        return given.reshape(shape).astype(np.float64)


def _check_whole(counts: Array, steps: int, label: str) -> None:
    if not (counts % 1).any():
        return
    if np.allclose(counts * steps, np.rint(counts * steps), rtol=1e-3) and counts.min() >= 0:
        raise InputError(
            f"counts holds mean rates; save the sum over the {steps} steps, not the mean"
        )
    raise InputError(
        f"the framework's outputs are not whole numbers, and the last neurons, {label}, give "
        "spikes. Save their spikes; to read potentials, end the network with an LI node"
    )
