"""Users' arrays on their way to and from beats."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from snnrtl.errors import InputError
from snnrtl.spec.values import whole

Array = NDArray[Any]
Arrays = Mapping[str, Array]
Columns = Mapping[str, Arrays]

_VALUES_AT_ONCE = 1 << 16


def from_tensor(value: Any) -> Any:
    """A PyTorch tensor as an array, though it be on another device or record gradients."""
    return value.numpy(force=True) if hasattr(value, "detach") else value


def take(arrays: Arrays, name: str, shape: tuple[int | str, ...], values: range | None) -> Array:
    """The named array, checked. A word in `shape` stands for any length.

    With no `values`, the caller checks each column.
    """
    wanted = f"({', '.join(map(str, shape))})"
    if name not in arrays:
        found = ", ".join(arrays) or "nothing"
        raise InputError(
            f"the input has no array {name!r} of shape {wanted}; it holds {found:.200}"
        )
    given = arrays[name]
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths; it needs shape {wanted}") from None
    if array.ndim != len(shape) or any(
        isinstance(size, int) and size != actual
        for size, actual in zip(shape, array.shape, strict=True)
    ):
        raise InputError(f"{name} has shape {array.shape}; these parameters need {wanted}")
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} has type {array.dtype}; allowed: bool, integer or whole float")
    if values is not None:
        check_values(name, array, values)
    return array


def check_values(name: str, array: Array, values: range) -> None:
    for start, chunk in _chunks(array):
        if chunk.dtype.kind == "f":
            # The widest float holds every limit exactly, whatever type the user saved.
            chunk = chunk.astype(np.longdouble)
            good = (chunk >= values.start) & (chunk < values.stop) & (chunk == np.floor(chunk))
        else:
            chunk = chunk.astype(np.uint8) if chunk.dtype.kind == "b" else chunk
            good = (chunk >= values.start) & (chunk < values.stop)
        if not good.all():
            row, *rest = np.argwhere(~good)[0].tolist()
            place = (start + row, *rest)
            whole(f"{name}{list(place)}", array[place], values)


def _chunks(array: Array) -> Iterator[tuple[int, Array]]:
    length = max(1, _VALUES_AT_ONCE * len(array) // max(1, array.size))
    for start in range(0, len(array), length):
        yield start, array[start : start + length]


def narrowed(columns: Arrays) -> dict[str, Array]:
    """The same values in the smallest signed types, to keep long runs small."""
    return {name: array.astype(_smallest_type(array)) for name, array in columns.items()}


def _smallest_type(array: Array) -> "np.dtype[Any]":
    return np.min_scalar_type(min(int(array.min(initial=0)), ~int(array.max(initial=0))))


def request_numbers(last: Array) -> Array:
    """For each beat, the number of the request that it belongs to."""
    numbers: Array = np.cumsum(last) - last
    return numbers
