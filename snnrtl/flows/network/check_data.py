"""What `--check` gives: inputs, labels, and the framework's own outputs."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.chain import SPIKING
from snnrtl.compiler.frontend.normalise import Stage
from snnrtl.compiler.interface import LAYOUTS, Interface
from snnrtl.errors import InputError
from snnrtl.flows.bulk.npz import read_npz
from snnrtl.flows.network.options import LARGEST_INPUT, Options
from snnrtl.flows.network.samples import Reading, only_reading, read_labels, readings
from snnrtl.flows.network.statistics import FEWEST_SAMPLES
from snnrtl.tb.common.arrays import Array, Arrays, take

OUTPUTS = ("counts", "spikes", "potentials")
EVIDENCE = (*OUTPUTS, "hidden")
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
    framework: Arrays

    @property
    def has_steps(self) -> bool:
        """In count mode, x may hold counts instead."""
        return self.interface.mode == "step" or self.x.shape[1] == self.interface.steps

    @property
    def counts(self) -> Array | None:
        """The framework's outputs, summed over the steps."""
        found = (self.framework[name] for name in OUTPUTS if name in self.framework)
        return next((each.sum(axis=1) if each.ndim > 2 else each for each in found), None)


def plain_interface(stages: Sequence[Stage], options: Options) -> Interface:
    """As the options alone give it."""
    taken, given = stages[0].input, stages[-1].output.layout
    return Interface(
        *(options.mode, options.steps, options.max_input or 1, taken.shape, taken.layout, given),
        layout=options.layout,
        checked=not options.unchecked,
        chose_state_bits=options.state_bits is not None,
    )


def read_check(stages: Sequence[Stage], options: Options) -> list[Data]:
    """There are two ways to read it where only the framework's outputs can tell which is right."""
    if options.check is None:
        if options.unchecked:
            return []
        raise InputError(_NO_EVIDENCE.format(""))
    with ExitStack() as stack:
        check = options.check
        arrays = stack.enter_context(read_npz(check)) if isinstance(check, Path) else check
        if not options.unchecked and not any(name in arrays for name in OUTPUTS):
            raise InputError(_NO_EVIDENCE.format(", and the check data has no counts"))
        interface = plain_interface(stages, options)
        widest = interface._replace(max_input=options.max_input or LARGEST_INPUT)
        found = readings(arrays, widest, options.layout)
        if not any(name in arrays for name in EVIDENCE):
            found = [only_reading(found)]
        return [_data(arrays, each, interface, stages, options) for each in found]


def _data(
    arrays: Arrays, reading: Reading, plain: Interface, stages: Sequence[Stage], options: Options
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
    last = stages[-1].neurons
    spiking = last if last and last.kind in SPIKING else None
    names = [name for name in EVIDENCE if name in arrays]
    if spiking and "potentials" in names and names[0] != "potentials":
        names.remove("potentials")  # they are no output
    framework = {
        name: _evidence(arrays, name, (len(x), length), stages, layout == LAYOUTS[1])
        for name in names
    }
    data = Data(interface, x, read_labels(arrays, len(x), plain.output_layout.size), framework)
    outputs = [framework[name] for name in names if name in OUTPUTS] or framework.values()
    if outputs and not any(each.any() for each in outputs):
        raise InputError(
            "the framework's outputs are all zero, which wrong rules match too; check with inputs "
            "that make the network fire"
        )
    if spiking and data.counts is not None:
        _check_whole(data.counts, length, spiking.label)
    return data


def _evidence(
    arrays: Arrays, name: str, lengths: tuple[int, int], stages: Sequence[Stage], swapped: bool
) -> Array:
    """`hidden` is the first neurons' raster, for the first samples."""
    samples, steps = lengths
    given = take(arrays, name, ("any",) * np.ndim(arrays[name]), None)
    size = stages[0 if name == "hidden" else -1].output.layout.size
    shape = (samples, size) if name == "counts" else (samples, steps, size)
    if name != "counts" and given.ndim > 2 and given.shape[:2] == (steps, samples) and swapped:
        given = given.swapaxes(0, 1)
    if name == "hidden":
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
