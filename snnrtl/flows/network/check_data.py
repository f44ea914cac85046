"""What `--check` gives: inputs, labels, and the framework's own outputs."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.dynamics import gives_spikes, timed_nodes
from snnrtl.compiler.frontend.hints import Hints
from snnrtl.compiler.frontend.recordings import Recording
from snnrtl.compiler.frontend.wiring import NEURONS, SPIKING
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.input_code import LARGEST_INPUT, InputCode
from snnrtl.compiler.interface import LAYOUTS, Interface, Tensor, placed
from snnrtl.compiler.nodes import quoted
from snnrtl.errors import InputError
from snnrtl.flows.network.events import binned, read_input
from snnrtl.flows.network.options import MOST_STEPS, Options
from snnrtl.flows.network.samples import Reading, only_reading, read_labels, readings
from snnrtl.flows.network.statistics import FEWEST_SAMPLES
from snnrtl.flows.network.trained import input_code
from snnrtl.tb.common.arrays import Array, Arrays, take

OUTPUTS = ("counts", "spikes", "potentials")
_MOST_VALUES, _MOST_SAMPLE_VALUES = 1 << 30, 1 << 25  # in the frames that events become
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
    hints: Hints  # the user's, and which outputs the data shows to be potentials

    @property
    def has_steps(self) -> bool:
        """In count mode, x may hold counts instead."""
        return self.interface.mode == "step" or self.x.shape[1] == self.interface.steps


def plain_interface(graph: FloatGraph, options: Options) -> Interface:
    """As the options alone give it."""
    inputs = tuple(Tensor(node.origin.name, *node.form) for node in graph.inputs)
    outputs = tuple(Tensor(name, *graph.nodes[n].form) for name, n in graph.outputs.items())
    return Interface(
        *(options.mode, options.steps, input_code(None, options), inputs, outputs),
        layout=options.layout,
        time_step=options.time_step,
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
        arrays = stack.enter_context(read_input(check)) if isinstance(check, Path) else check
        interface = plain_interface(graph, options)
        if not options.unchecked:
            _need_evidence(
                {
                    name: any({kind, f"{kind}_{name}"} & set(arrays) for kind in OUTPUTS)
                    for name in graph.outputs
                }
            )
        if (frames := _frames(arrays, interface, options)) is not None:
            data = _data(arrays, Reading(LAYOUTS[0], frames), interface, graph, options)
            return [data._replace(interface=data.interface._replace(layout=options.layout))]
        found = readings(arrays, interface, options.layout)
        if not any(name.partition("_")[0] in (*OUTPUTS, "hidden") for name in arrays):
            found = [only_reading(found)]
        return [_data(arrays, each, interface, graph, options) for each in found]


def _frames(arrays: Arrays, interface: Interface, options: Options) -> Array | None:
    """Of the check data's events, if it has those. The checks need all of them at once."""
    if not (events := binned(arrays, interface, options.time_step, options.steps)):
        return None
    samples, steps, size = len(events.places), events.steps, events.size
    most = min(MOST_STEPS, _MOST_SAMPLE_VALUES // size, _MOST_VALUES // (samples * size))
    if steps > most:
        raise InputError(
            f"the check data has {samples:,} recordings of {steps:,} steps; allowed with {size:,} "
            f"inputs: at most {most:,} steps. Give fewer recordings, or keep their first --steps"
        )
    if options.max_input:
        events.check_counts(options.max_input)
    return events.frames()


def _need_evidence(is_shown: Mapping[str, bool]) -> None:
    """For each output."""
    for name in (name for name in is_shown if not is_shown[name]):
        lack = f" for the output {quoted(name)}" * (len(is_shown) > 1)
        raise InputError(_NO_EVIDENCE.format(f", and the check data has no counts{lack}"))


def _data(
    arrays: Arrays, reading: Reading, plain: Interface, graph: FloatGraph, options: Options
) -> Data:
    """The data sets the steps and the largest input, where the options do not."""
    layout, x = reading
    has_counts = options.mode == "count" and x.shape[1] == 1
    steps = options.steps or (None if has_counts else x.shape[1])
    code = input_code(x, options)
    if has_counts and not (options.max_input or options.input_range):
        code = _code_of_counts(x, steps or 1, options)
    interface = plain._replace(steps=steps, code=code, layout=layout)
    if steps:
        interface.on_the_port(x)  # it refuses what the port cannot carry
    # Beside counts, the framework's steps are of use only as their sum.
    length = (steps or 1) if has_counts else x.shape[1]
    reader = _Reader(arrays, len(x), length, layout == LAYOUTS[1])
    outputs = [
        reader.of_output(graph, options.hints, plain, *each) for each in placed(plain.outputs)
    ]
    if not options.unchecked:
        _need_evidence({name: bool(own) for name, own in zip(graph.outputs, outputs, strict=True)})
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
    spiking = [(graph.nodes[each.node].origin, each.are_spikes) for each in shown]
    emitting = {node.name: not are_spikes for node, are_spikes in spiking if node.kind in SPIKING}
    labels, hints = read_labels(arrays, len(x), plain), options.hints.with_potentials(emitting)
    return Data(interface, x, labels, shown + inner, counts, hints)


def _code_of_counts(x: Array, steps: int, options: Options) -> InputCode:
    """Of one step, where `x` holds the sums over all."""
    if x.min() < 0 or (x % 1).any():
        return input_code(x / steps, options)
    return InputCode(min(max(1, ceil(x.max() / steps)), LARGEST_INPUT))


class _Reader(NamedTuple):
    arrays: Arrays
    samples: int
    steps: int
    has_steps_first: bool

    def of_output(
        self, graph: FloatGraph, hints: Hints, interface: Interface, output: Tensor, places: slice
    ) -> list[Recording]:
        """From arrays of its own, or from its share of those that hold all outputs."""
        node = graph.outputs[output.name]
        origin, found = graph.nodes[node].origin, dict[str, Recording]()
        are_spikes = gives_spikes(graph, node)
        emit = hints.of_layer(origin.name).emit if origin.kind in SPIKING else None
        for kind in OUTPUTS:
            if kind == "potentials" and origin.kind in SPIKING and emit != "potentials":
                if found or emit:
                    break  # they are no output
                emit = "potentials"
            if (own := f"{kind}_{output.name}") in self.arrays:
                found[kind] = Recording(own, node, self._array(own, output.layout.size), are_spikes)
            elif kind in self.arrays:
                values = self._array(kind, interface.output_size)[..., places]
                found[kind] = Recording(kind, node, values, are_spikes)
            if kind == "counts" and found and origin.kind in SPIKING and not emit:
                emit = "potentials" if _are_potentials(found[kind].values, self.steps) else None
        if emit == "potentials":
            return [
                each._replace(are_spikes=False) for kind, each in found.items() if kind != "spikes"
            ]
        for each in found.values():
            if origin.kind in SPIKING and (each.values % 1).any():
                raise InputError(
                    f"{each.name} has numbers that are not whole, and the last neurons, "
                    f"{origin.label}, give spikes. Save their spikes, or save `potentials`"
                )
        return list(found.values())

    def of_neurons(self, graph: FloatGraph) -> Iterator[Recording]:
        """For some first samples. `hidden` is the output of the first neurons."""
        neurons = [n for n in timed_nodes(graph) if graph.nodes[n].origin.kind in NEURONS]
        names = dict[str, tuple[int, bool]]()
        for n, origin in ((n, graph.nodes[n].origin) for n in neurons):
            names.setdefault("hidden", (n, origin.kind in SPIKING))
            if origin.kind in SPIKING:
                names[f"spikes_{origin.name}"] = n, True
            names[f"potentials_{origin.name}"] = n, False
        for name, (n, are_spikes) in names.items():
            if name in self.arrays:
                values = self._array(name, graph.nodes[n].size, may_be_fewer=True)
                yield Recording(name, n, values, are_spikes)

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


def _are_potentials(counts: Array, steps: int) -> bool:
    """Sums of spikes are whole, and not negative."""
    if counts.min() < 0 or not (counts % 1).any():
        return bool(counts.min() < 0)
    if np.allclose(counts * steps, np.rint(counts * steps), rtol=1e-6, atol=1e-3):
        raise InputError(
            f"counts holds mean rates; save the sum over the {steps} steps, not the mean. If they "
            "are sums of potentials, give --emit potentials"
        )
    return True
