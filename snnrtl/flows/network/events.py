"""Recordings of (x, y, p, t) events, binned into steps as Tonic's `ToFrame` bins them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from math import floor, inf, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from snnrtl.compiler.host_side import SAMPLES, STEPS
from snnrtl.compiler.interface import Interface
from snnrtl.errors import InputError
from snnrtl.flows.bulk.npz import read_npz
from snnrtl.flows.network.options import TIME_STEP
from snnrtl.spec.values import span, whole
from snnrtl.tb.common.arrays import Array, Arrays

MOST_STEPS = 1 << 20
MOST_VALUES = 1 << 28  # in the frames of one recording
VALUES_AT_ONCE = 1 << 25
_FIELDS = ("x", "y", "p", "t")


class Sensor(NamedTuple):
    polarities: int
    height: int
    width: int


class Binned(NamedTuple):
    """The recordings stay sparse. Only a few at a time become frames."""

    places: Sequence[Array]  # for each recording, where its events fall in (steps, values)
    steps: int
    size: int

    def frames(self, part: slice = slice(None)) -> Array:
        """(recordings, steps, values), in the framework's order."""
        counted = [np.unique(each, return_counts=True) for each in self.places[part]]
        most = max(int(counts.max(initial=0)) for _, counts in counted)
        frames = np.zeros((len(counted), self.steps * self.size), np.min_scalar_type(most))
        for row, (places, counts) in zip(frames, counted, strict=True):
            row[places] = counts
        return frames.reshape(-1, self.steps, self.size)

    def parts(self) -> Iterator[slice]:
        some = max(1, VALUES_AT_ONCE // (self.steps * self.size))
        return (slice(first, first + some) for first in range(0, len(self.places), some))

    def check_counts(self, most: float) -> None:
        for n, each in enumerate(self.places):
            places, counts = np.unique(each, return_counts=True)
            if (found := counts.max(initial=0)) > most:
                raise InputError(
                    f"recording {n} has {found} events of one input in step "
                    f"{places[counts.argmax()] // self.size}; allowed: at most {most:g}. Give a "
                    "shorter --time-step, or compile with a larger --max-input"
                )


@contextmanager
def read_input(path: Path) -> Iterator[Arrays]:
    """An .npz file, or an .npy file of events."""
    with path.open("rb") as file:
        is_npy = file.seekable() and file.read(6) == np.lib.format.MAGIC_PREFIX
    array = None
    with suppress(ValueError, EOFError):
        array = np.load(path, mmap_mode="r") if is_npy else None
    if _has_fields(array):
        yield {"events": np.asarray(array)}
    else:
        with read_npz(path) as arrays:
            yield arrays


def as_arrays(given: Any) -> Any:
    """In Python, one recording or a list of them may stand for the dict of arrays."""
    return {"events": given} if _recordings_in(given) else given


def _has_fields(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.names is not None


def _recordings_in(value: Any) -> list[Any]:
    if _has_fields(value):
        return [value] if value.ndim < 2 else list(value)
    is_list = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    return list(value) if is_list and np.iterable(value) and any(map(_has_fields, value)) else []


def find_recordings(arrays: Arrays, interface: Interface) -> list[Any]:
    """In the order in which they were saved. There are none where `x` has frames."""
    if {"x", "t"} <= set(arrays) and np.ndim(arrays["t"]) == 1 == np.ndim(arrays["x"]):
        return [{name: np.asarray(arrays[name]) for name in _FIELDS if name in arrays}]
    for name in (name for name in ("x", "events") if name in arrays):
        if (found := _recordings_in(arrays[name])) or name == "x":
            return found
    if any(f"x_{each.name}" in arrays for each in interface.inputs):
        return []
    return [recording for name in arrays for recording in _recordings_in(arrays[name])]


def binned(
    arrays: Arrays, interface: Interface, time_step: float | None, steps: int | None
) -> Binned | None:
    """None, if the arrays hold no events. Without `steps`, the longest recording sets them."""
    if not (recordings := find_recordings(arrays, interface)):
        if time_step is not None:
            raise InputError(
                "--time-step is for events, and the input has no array with the fields x and t; "
                "save the recordings as Tonic gives them, or leave it out"
            )
        return None
    if time_step is None and interface.time_step is None:
        raise InputError(
            "the input holds events; give --time-step, the time_window of Tonic's ToFrame, such "
            "as 1000 for 1 ms where t is in microseconds"
        )
    given = interface.time_step if time_step is None else time_step
    time_step = TIME_STEP.accept("--time-step", given)
    events = [_columns(n, each) for n, each in enumerate(recordings)]
    sensor = _sensor(interface, events)
    lengths = [_whole_steps(each["t"], time_step) for each in events]
    size = prod(sensor)
    most = min(MOST_STEPS, max(1, MOST_VALUES // size))
    if steps is None and max(lengths) > most:
        raise InputError(
            f"recording {np.argmax(lengths)} lasts {max(lengths):,.8g} steps of {time_step:g}; "
            f"allowed with {size:,} inputs: at most {most:,}. Give --time-step in the unit of t, "
            "which is microseconds in Tonic, or keep the first few with --steps"
        )
    steps = whole("--steps", max(lengths) if steps is None else steps, span(1, most))
    places = []
    for n, (each, length) in enumerate(zip(events, lengths, strict=True)):
        edges = np.arange(min(length, steps) + 1) * time_step
        step = np.searchsorted(edges, each["t"], "right") - 1
        places.append((step * size + _inputs(n, each, sensor))[step < len(edges) - 1])
    return Binned(places, steps, size)


def _whole_steps(times: Array, time_step: float) -> int:
    """What is left after the last whole step is dropped, unless it is all there is."""
    return max(1, floor(min(float(times.max(initial=0)) / time_step, 1e18)))


def _columns(n: int, recording: Any) -> dict[str, Array]:
    """Checked, and with `t` from the earliest event on."""
    names = recording.dtype.names if _has_fields(recording) else recording
    if not isinstance(names, Mapping) and not _has_fields(recording):
        raise InputError(
            f"recording {n} is a {type(recording).__name__}; give structured arrays with the "
            "fields x, y, p and t, and their labels apart as `labels`"
        )
    if not {"x", "t"} <= set(names):
        raise InputError(
            f"recording {n} has the fields {', '.join(names):.80}; it needs x and t, and from a "
            "camera y and p"
        )
    columns = {name: np.atleast_1d(recording[name]) for name in _FIELDS if name in names}
    for name, column in columns.items():
        if column.shape != columns["t"].shape[:1] or column.dtype.kind not in "biuf":
            raise InputError(
                f"{name} of recording {n} has shape {column.shape} and type {column.dtype}; it "
                "needs one number for each event"
            )
        if column.dtype.kind == "f" and not np.isfinite(column).all():
            raise InputError(f"{name} of recording {n} holds NaN or infinity; drop those events")
    times = columns["t"]
    if times.dtype.kind == "f":
        return columns | {"t": times.astype(np.float64) - float(times.min(initial=inf))}
    # A clock since 1970 is exact only as an integer, and a narrow one's span may overflow it.
    earliest = times.min(keepdims=True) if len(times) else times
    return columns | {"t": (times.astype(np.uint64) - earliest.astype(np.uint64)).astype(float)}


def _sensor(interface: Interface, events: Sequence[Mapping[str, Array]]) -> Sensor:
    """A flat input hides the sensor's size, so it must be a square, or a row if there is no y."""
    shape, host = interface.input_shape, interface.host
    if len(interface.inputs) > 1:
        raise InputError("the network has several inputs, and events feed one; give x_NAME frames")
    if host:
        if STEPS not in host.input_axes.flat:
            raise InputError("the model's x has no axis of steps; give frames as its example had")
        shape = tuple(int(each) for each in host.input_axes.flat if each not in (SAMPLES, STEPS))
    elif interface.repeats > 1:
        raise InputError("the network holds one input for all steps; compile with --inputs varying")
    size, has_y = prod(shape), any("y" in each and each["y"].any() for each in events)
    if len(shape) >= 3 and prod(shape[-3:]) == size:
        return Sensor(*shape[-3:])
    if len(shape) == 2:
        return Sensor(1, *shape) if has_y else Sensor(shape[0], 1, shape[1])
    if not has_y:
        return Sensor(1, 1, size)
    for polarities in (1, 2):  # no number is both a square and twice one
        if polarities * (side := round((size / polarities) ** 0.5)) ** 2 == size:
            return Sensor(polarities, side, side)
    raise InputError(
        f"the network's input is {size:,} flat values, which are no square sensor's; export it "
        "with an input of (polarities, height, width), or give frames as x"
    )


def _inputs(n: int, events: Mapping[str, Array], sensor: Sensor) -> Array:
    """Each event's place in a frame."""
    zeros = np.zeros(len(events["t"]), np.int64)
    p = events.get("p", zeros)
    if sensor.polarities == 1 and len(np.unique(p)) > 1:
        raise InputError(
            f"recording {n} has both polarities, and the network takes one; merge them, as "
            "Tonic's MergePolarities does"
        )
    if sensor.polarities == 2 and "p" not in events:
        raise InputError(f"recording {n} has no field p, and the network takes two polarities")
    if sensor.polarities == 1:
        p = zeros
    elif sensor.polarities == 2 and (p == -1).any():
        if (p == 0).any():
            raise InputError(f"p of recording {n} has both -1 and 0; give 0 and 1, or -1 and 1")
        p = np.where(p == -1, 0, p)
    place, columns = zeros, {"p": p, "y": events.get("y", zeros), "x": events["x"]}
    for (name, column), size in zip(columns.items(), sensor, strict=True):
        column = column.astype(float)
        if (is_bad := (column < 0) | (column >= size) | (column % 1 != 0)).any():
            raise InputError(
                f"event {is_bad.argmax()} of recording {n} has {name} = {column[is_bad][0]:g}; "
                f"allowed: whole numbers from 0 to {size - 1}, since the network takes "
                f"{sensor.width}x{sensor.height} pixels. Crop or downsample as for training"
            )
        place = place * size + column.astype(np.int64)
    return place
