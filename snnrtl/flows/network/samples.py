"""A user's `x` as (samples, steps, values), whichever way it was saved."""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.interface import LAYOUTS, Interface
from snnrtl.compiler.layout import same_shape
from snnrtl.errors import InputError
from snnrtl.flows.network.events import binned
from snnrtl.spec.values import refusal
from snnrtl.tb.common.arrays import Array, Arrays, take


class Reading(NamedTuple):
    """One way to take `x`: in NIR's order. In count mode, one step may hold a sample's counts."""

    layout: str
    x: Array


class InputOptions(NamedTuple):
    """What `run` is told about its input: the first for frames, the others for events."""

    layout: str | None = None
    time_step: float | None = None
    steps: int | None = None


AS_SAVED = InputOptions()


def port_streams(
    arrays: Arrays, interface: Interface, how: InputOptions
) -> tuple[int, Iterable[Array]]:
    """The number of samples, and those as the port takes them; recordings a few at a time."""
    host, code = interface.host, interface.code
    is_fixed = interface.mode == "count" or bool(host and not host.any_steps)
    steps = interface.steps if is_fixed else None
    events = binned(arrays, interface, how.time_step, steps if how.steps is None else how.steps)
    if not events:
        if how.steps is not None:
            raise InputError("--steps is for events; cut frames to length before you save them")
        stream = interface.on_the_port(read_samples(arrays, interface, how.layout))
        return len(stream), [stream]
    if how.layout:
        raise InputError("events have no layout; leave out --layout")
    if steps and steps != events.steps:
        raise InputError(f"the network takes {steps} steps, and no other number; leave out --steps")
    if not (host and host.encoder):
        events.check_counts(code.ends[1])

    def stream_of(part: slice) -> Array:
        x = events.frames(part)
        return interface.on_the_port(host.to_steps(host.input_axes.joined(x)) if host else x)

    return len(events.places), map(stream_of, events.parts())


def read_samples(arrays: Arrays, interface: Interface, layout: str | None) -> Array:
    if not interface.host:
        return only_reading(readings(arrays, interface, layout)).x
    if layout:
        raise InputError("the network takes x as its model did; leave out --layout")
    x = interface.host.to_steps(take(arrays, "x", ("any",) * np.ndim(arrays.get("x", ())), None))
    return (
        x * interface.host.steps if interface.host.is_constant and interface.mode == "count" else x
    )


def only_reading(found: list[Reading]) -> Reading:
    if len(found) > 1:
        first, second = found[0].x.shape[:2]
        raise InputError(
            f"the layout of x is ambiguous: it may be {first} samples of {second} steps, or "
            f"{second} of {first}. Give --layout {' or --layout '.join(LAYOUTS)}"
        )
    return found[0]


def readings(arrays: Arrays, interface: Interface, layout: str | None) -> list[Reading]:
    """Those that the option, the other arrays and the folder leave open."""
    if layout not in (None, *LAYOUTS):
        raise refusal("--layout", layout, ", ".join(LAYOUTS))
    given = _one_array(arrays, interface)
    x = _with_three_axes("x", given, interface.input_shape, interface)
    if not x.size:
        raise InputError(f"x has shape {given.shape}; it needs at least one sample and one step")
    found = [Reading(LAYOUTS[0], x), Reading(LAYOUTS[1], x.swapaxes(0, 1))]
    if interface.repeats > 1 and not same_shape(given.shape[2:], interface.input_shape):
        return found[:1]  # it has no axis of steps
    found = [each for each in found if layout in (None, each.layout)]
    if interface.repeats > 1:
        found = [each for each in found if each.x.shape[1] in (1, interface.repeats)] or found
    found = [each for each in found if _is_counted(each, arrays, interface)] or found
    if interface.mode == "count" and interface.steps:
        found = _of_counts(found, interface.steps)
    if len(found) > 1:
        found = _as_remembered(found, interface)
    return found


def _one_array(arrays: Arrays, interface: Interface) -> Array:
    """`x`; or `x_NAME` of each input, one after another."""
    names = {f"x_{each.name}": each.shape for each in interface.inputs}
    if "x" in arrays or (len(names) == 1 and not names.keys() <= arrays.keys()):
        if "x" not in arrays:
            take(arrays, "x", ("samples", "steps", *interface.input_shape), None)
        return take(arrays, "x", ("any",) * np.ndim(arrays["x"]), None)
    parts = []
    for name, shape in names.items():
        if name not in arrays:
            take(arrays, name, ("samples", "steps", *shape), None)
        own = take(arrays, name, ("any",) * np.ndim(arrays[name]), None)
        parts.append(_with_three_axes(name, own, shape, interface))
    if len(lengths := {part.shape[:2] for part in parts}) > 1:
        raise InputError(
            f"{' and '.join(names)} differ in their samples or steps, {sorted(lengths)}; give "
            "each input for all of them"
        )
    return np.concatenate(parts, axis=2)


def _is_counted(reading: Reading, arrays: Arrays, interface: Interface) -> bool:
    """The other arrays have a row for each sample. Those of one sample may have one a step."""
    sizes = {"labels": 1, "counts": interface.output_size}
    sizes |= {f"counts_{each.name}": each.layout.size for each in interface.outputs}
    lengths = {np.size(arrays[name]) / size for name, size in sizes.items() if name in arrays}
    is_usual = reading.layout == (interface.layout or LAYOUTS[0])
    return len(reading.x) in lengths and (is_usual or not _may_be_turned(reading.x, interface))


def _may_be_turned(x: Array, interface: Interface) -> bool:
    """Samples of a single step are more often one sample, read the wrong way round."""
    return (
        interface.mode == "step"
        and interface.steps not in (1, interface.repeats)
        and len(x) > 1 == x.shape[1]
    )


def _of_counts(found: list[Reading], steps: int) -> list[Reading]:
    """A sample has all the steps, or one that holds its counts."""
    fitting = [each for each in found if each.x.shape[1] in (1, steps)]
    if not fitting:
        length = found[0].x.shape[1]
        raise InputError(
            f"x has {length} steps, and the network counts over {steps}. Give that "
            f"many, or each sample's counts, or compile with --steps {length}"
        )
    return fitting


def _as_remembered(found: list[Reading], interface: Interface) -> list[Reading]:
    """The check data's layout and its number of steps settle it, unless they disagree."""
    first = found[0].x
    if first.shape[:2] == (1, 1):
        return found[:1]
    layout = interface.layout or (LAYOUTS[0] if len(first) == 1 else None)
    as_laid = [each for each in found if each.layout == layout]
    as_long = [
        each
        for each in found
        if each.x.shape[1] in (interface.steps, 1 if interface.repeats > 1 else None)
    ]
    if as_laid and as_long:
        as_laid = [each for each in as_long if each.layout == layout]
    elif as_long:
        return as_long
    return [each for each in as_laid if not _may_be_turned(each.x, interface)] or found


def read_labels(arrays: Arrays, samples: int, interface: Interface) -> Array | None:
    """One number for each sample. An output of one value has no classes."""
    outputs = max(each.layout.size for each in interface.outputs)
    if "labels" not in arrays or outputs == 1:
        return None
    labels = np.asarray(arrays["labels"])
    flat = labels[:, 0] if labels.shape == (samples, 1) else labels
    return take({"labels": flat}, "labels", (samples,), range(outputs)).astype(int)


def _with_three_axes(name: str, x: Array, shape: tuple[int, ...], interface: Interface) -> Array:
    size = prod(shape)
    if x.ndim >= 2 and same_shape(x.shape[2:], shape):
        return x.reshape(*x.shape[:2], size)
    if (
        (interface.mode == "count" or interface.repeats > 1)
        and x.ndim
        and same_shape(x.shape[1:], shape)
    ):
        return x.reshape(len(x), 1, size)
    shapes = dict.fromkeys((", ".join(map(str, shape)), str(size)))
    wanted = " or ".join(f"(samples, steps, {each})" for each in shapes)
    raise InputError(f"{name} has shape {x.shape}; the network needs {wanted}")
