"""A user's `x` as (samples, steps, values), whichever way it was saved."""

from math import prod

import numpy as np

from snnrtl.compiler.interface import Interface
from snnrtl.errors import InputError
from snnrtl.spec.values import refusal, span
from snnrtl.tb.common.arrays import Array, Arrays, check_values, take

LAYOUTS = ("samples-first", "steps-first")
_PER_SAMPLE = ("labels", "counts")
_CLEARLY_CLOSER = 0.8
_LEAST_EVIDENCE = 2000  # values that change
_LOOKED_AT = 32  # along each of the two axes


def read_samples(arrays: Arrays, interface: Interface, layout: str | None) -> Array:
    """In NIR's order, and checked. In count mode, one step holds a whole sample's counts."""
    if layout not in (None, *LAYOUTS):
        raise refusal("--layout", layout, ", ".join(LAYOUTS))
    if "x" not in arrays:
        take(arrays, "x", ("samples", "steps", *interface.input_shape), None)
    given = take(arrays, "x", ("any",) * np.ndim(arrays["x"]), None)
    x = _with_three_axes(given, interface)
    if (layout or _found_layout(x, arrays, interface)) == "steps-first":
        x = x.swapaxes(0, 1)
    if not x.size:
        raise InputError(f"x has shape {given.shape}; it needs at least one sample and one step")
    has_counts = interface.mode == "count" and x.shape[1] == 1
    if interface.mode == "count" and interface.steps and x.shape[1] not in (1, interface.steps):
        raise InputError(
            f"x has {x.shape[1]} steps, and the network counts over {interface.steps}. Give that "
            f"many, or each sample's counts, or compile with --steps {x.shape[1]}"
        )
    try:
        check_values(
            "x", given, span(0, interface.largest_input if has_counts else interface.max_input)
        )
    except InputError as error:
        raise InputError(
            f"{error}. Inputs are spikes; for counts, compile with --max-input"
        ) from None
    if x.dtype == bool:
        return x.view(np.uint8)
    return x.astype(np.min_scalar_type(int(given.max())), copy=False)


def as_stream(x: Array, interface: Interface) -> Array:
    if interface.mode == "count":
        x = x.sum(axis=1, keepdims=True, dtype=np.min_scalar_type(interface.largest_input))
    return interface.input_layout.to_stream(x)


def read_labels(arrays: Arrays, samples: int, outputs: int) -> Array | None:
    """One number for each sample. A network with one output has no classes."""
    if "labels" not in arrays or outputs == 1:
        return None
    labels = np.asarray(arrays["labels"])
    flat = labels[:, 0] if labels.shape == (samples, 1) else labels
    return take({"labels": flat}, "labels", (samples,), range(outputs)).astype(int)


def _with_three_axes(x: Array, interface: Interface) -> Array:
    def squeezed(shape: tuple[int, ...]) -> list[int]:
        return [size for size in shape if size != 1]

    def is_a_step(shape: tuple[int, ...]) -> bool:
        own, wanted = squeezed(shape), squeezed(interface.input_shape)
        return prod(shape) == size and (own == wanted or min(len(own), len(wanted)) <= 1)

    size = interface.input_layout.size
    if x.ndim >= 2 and is_a_step(x.shape[2:]):
        return x.reshape(*x.shape[:2], size)
    if interface.mode == "count" and x.ndim >= 1 and is_a_step(x.shape[1:]):
        return x.reshape(len(x), 1, size)
    shapes = dict.fromkeys((", ".join(map(str, interface.input_shape)), str(size)))
    wanted = " or ".join(f"(samples, steps, {shape})" for shape in shapes)
    raise InputError(f"x has shape {x.shape}; the network needs {wanted}")


def _found_layout(x: Array, arrays: Arrays, interface: Interface) -> str:
    """Samples come first, unless the other arrays say otherwise. Where there is doubt, it asks."""
    first, second = x.shape[:2]
    lengths = {len(np.atleast_1d(arrays[name])) for name in _PER_SAMPLE if name in arrays}
    if first != second and lengths in ({first}, {second}):
        return LAYOUTS[lengths == {second}]
    if interface.mode == "count" and interface.steps:
        fits = [length in (1, interface.steps) for length in (second, first)]
        if fits[0] != fits[1] or second == 1:
            return LAYOUTS[not fits[0]]
    # The steps of one sample are more alike than different samples are.
    part = x[:_LOOKED_AT, :_LOOKED_AT]
    down, across = part[1:, 1:] != part[:-1, 1:], part[1:, 1:] != part[1:, :-1]
    is_telling = across.sum() + down.sum() >= _LEAST_EVIDENCE and down.any(axis=(1, 2)).all()
    if is_telling and across.sum() < _CLEARLY_CLOSER * down.sum():
        return LAYOUTS[0]
    doubts = {
        "its values change less along the first axis": is_telling
        and down.sum() < _CLEARLY_CLOSER * across.sum(),
        f"the network was compiled for {first} steps": 1 < first == interface.steps != second,
        "its second is 1": interface.mode == "step" and second == 1 not in (first, interface.steps),
        "both axes are as long as its labels": 1 < first == second
        and bool(lengths)
        and not np.array_equal(x, x.swapaxes(0, 1)),
    }
    for reason in (reason for reason, holds in doubts.items() if holds):
        raise InputError(
            f"the layout of x is ambiguous: its first axis of {first} may be samples or steps, as "
            f"{reason}. Give --layout {' or --layout '.join(LAYOUTS)}"
        )
    return LAYOUTS[0]
