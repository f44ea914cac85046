"""What the host does around a network that came from PyTorch. It needs numpy alone.

Before the network, it cuts the user's `x` into samples and steps, and may draw spikes from it.
After the network, it gives the outputs the shape that the user's code returns.
"""

from collections.abc import Callable, Mapping, Sequence
from math import isfinite, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from snnrtl.compiler.nodes import Floats
from snnrtl.errors import InputError
from snnrtl.models.execution import Samples

SAMPLES, STEPS = "samples", "steps"
PADDING, MARK = -1, -2  # in place of a value of `x`, the network gets 0, or 1


def _log_softmax(values: Floats, axis: int) -> Floats:
    logs: Floats = values - np.logaddexp.reduce(values, axis=axis, keepdims=True)
    return logs


FINAL_FUNCTIONS: dict[str, Callable[[Floats, int], Floats]] = {
    "softmax": lambda values, axis: np.exp(_log_softmax(values, axis)),
    "log_softmax": _log_softmax,
    "sigmoid": lambda values, _: np.exp(-np.logaddexp(0, -values)),
    "tanh": lambda values, _: np.tanh(values),
}


class Axes(NamedTuple):
    """Where an array has its samples and steps. An axis is a product of sizes and these two."""

    factors: tuple[tuple[int | str, ...], ...]

    def __str__(self) -> str:
        return f"({', '.join(' * '.join(map(str, axis)) for axis in self.factors)})"

    @property
    def flat(self) -> list[int | str]:
        return [factor for axis in self.factors for factor in axis]

    @property
    def values(self) -> int:
        """In one step of one sample."""
        return prod(factor for factor in self.flat if isinstance(factor, int))

    def shape(self, samples: int, steps: int) -> tuple[int, ...]:
        return tuple(prod(_sizes(axis, samples, steps)) for axis in self.factors)

    def number_of(self, name: str, shape: Sequence[int], steps: int = 1) -> int:
        """The samples or the steps in an array of this shape."""
        [axis] = (n for n, own in enumerate(self.factors) if name in own)
        return shape[axis] // self.shape(1, steps)[axis] if axis < len(shape) else 0

    def split(self, array: Samples, steps: int) -> Samples:
        """As (samples, steps, values). An array that has no steps gives one."""
        samples = self.number_of(SAMPLES, array.shape, steps)
        apart = array.reshape(_sizes(self.flat, samples, steps))
        return apart.transpose(self._order).reshape(samples, -1, self.values)

    def joined(self, array: Samples) -> Samples:
        """The reverse of `split`."""
        sizes = _sizes(self.flat, *array.shape[:2])
        apart = array.reshape([sizes[n] for n in self._order])
        return apart.transpose(np.argsort(self._order)).reshape(self.shape(*array.shape[:2]))

    @property
    def _order(self) -> list[int]:
        flat = self.flat
        return sorted(range(len(flat)), key=lambda n: (flat[n] != SAMPLES, flat[n] != STEPS))

    def is_valid(self) -> bool:
        sizes = [factor for factor in self.flat if factor not in (SAMPLES, STEPS)]
        return self.flat.count(SAMPLES) == 1 >= self.flat.count(STEPS) and _are_whole(sizes, 1)


def _sizes(factors: Sequence[int | str], samples: int, steps: int) -> list[int]:
    return [
        samples if each == SAMPLES else steps if each == STEPS else int(each) for each in factors
    ]


def _are_whole(numbers: Sequence[object], least: int, stop: float = np.inf) -> bool:
    return all(type(each) is int and least <= each < stop for each in numbers)


class Encoder(NamedTuple):
    """Random spikes in each step, at the rate `gain * x + offset`, kept from `low` to `high`."""

    kind: str  # "bernoulli" gives 0 or 1, and "poisson" a count
    gain: tuple[float, ...]  # one for all values, or one each
    offset: tuple[float, ...]
    low: float = 0.0
    high: float | None = 1.0
    seed: int = 0

    def __call__(self, x: Floats, steps: int, is_padding: Samples) -> Floats:
        """The first samples of a batch get the same spikes, however many follow."""
        rates = np.clip(x * self.gain + self.offset, self.low, self.high) * ~is_padding
        rng, shape = np.random.default_rng(self.seed), (len(x), steps, x.shape[2])
        spikes = rng.poisson(rates, shape) if self.kind == "poisson" else rng.random(shape) < rates
        return spikes.astype(np.float64)

    def is_valid(self, values: int) -> bool:
        return (
            self.kind in ("bernoulli", "poisson")
            and {len(self.gain), len(self.offset)} <= {1, values}
            and all(map(isfinite, (*self.gain, *self.offset, self.high or 0)))
            and 0 <= self.low <= (np.inf if self.high is None else self.high)
            and _are_whole([self.seed], 0)
        )


class HostSide(NamedTuple):
    steps: int  # that the network takes for a sample of the example
    input_axes: Axes
    output_axes: Axes
    # The values of `x` that the network takes, where that is not all of them in order: one row
    # for all steps, or, if `x` has no axis of steps, maybe a row for each.
    input_places: tuple[tuple[int, ...], ...] | None = None
    encoder: Encoder | None = None
    output_places: tuple[int, ...] | None = None  # likewise, of the network's output
    output_steps: tuple[int, ...] | None = None  # those that are returned, if not all
    final: tuple[tuple[str, int], ...] = ()  # functions of the result, each with its axis
    any_steps: bool = False  # `x` may have another number of steps than the example

    @property
    def is_constant(self) -> bool:
        """A sample has one step on the port, which the network sees `steps` times."""
        rows = len(self.input_places or [()])
        return STEPS not in self.input_axes.flat and rows == 1 and not self.encoder

    @property
    def input_size(self) -> int:
        return len(self.input_places[0]) if self.input_places else self.input_axes.values

    def to_steps(self, x: ArrayLike) -> Floats:
        """The user's `x` as the network takes it: (samples, steps, values)."""
        try:
            array, axes = np.asarray(x), self.input_axes
        except ValueError:  # its rows differ in length
            array = np.array(None)
        if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
            raise InputError("x is no array of finite numbers; give a batch like the example")
        steps = axes.number_of(STEPS, array.shape) if self.any_steps else self.steps
        if not array.size or array.shape != axes.shape(
            axes.number_of(SAMPLES, array.shape, steps or 1), steps
        ):
            fixed = f", with {steps} steps" if STEPS in axes.flat and not self.any_steps else ""
            raise InputError(f"x has the shape {array.shape}; this network takes {axes}{fixed}")
        values, is_padding = axes.split(array, steps).astype(np.float64), np.array(False)
        if self.input_places:
            places = np.array(self.input_places)
            is_padding = places == PADDING
            values = np.where(places < 0, places == MARK, values[:, :, places.clip(0)])
            values = values.reshape(len(values), -1, places.shape[1])
        return self.encoder(values, steps, is_padding) if self.encoder else values

    def from_steps(self, y: Samples, final: bool = True) -> Samples:
        """The network's (samples, steps, values) as the user's code returns them."""
        y = y[:, list(self.output_steps)] if self.output_steps else y
        y = self.output_axes.joined(y[..., list(self.output_places)] if self.output_places else y)
        for name, axis in self.final if final else ():
            y = FINAL_FUNCTIONS[name](y.astype(np.float64), axis)
        return y

    def describe(self) -> list[str]:
        """Sentences for the report."""
        steps = "any number of steps" if self.any_steps else f"{self.steps} steps"
        lines = [f"x has the shape {self.input_axes}, and a sample takes {steps}"]
        if self.input_places:
            lines.append(
                f"the host picks a step's {self.input_size:,} values from x, as the model does"
            )
        if self.is_constant and self.steps > 1:
            lines.append("x is the same in every step, so it crosses the port once for a sample")
        if self.encoder:
            lines.append(
                f"the host draws {self.encoder.kind.title()} spikes from x, with the seed "
                f"{self.encoder.seed}; they have PyTorch's rates, and not its random numbers"
            )
        lines.append(f"the output has the shape {self.output_axes}")
        return lines + [f"the final {name} stays on the host" for name, _ in self.final]

    def as_record(self) -> dict[str, Any]:
        """For JSON."""
        return self._asdict() | {
            "input_axes": self.input_axes.factors,
            "output_axes": self.output_axes.factors,
            "encoder": self.encoder and self.encoder._asdict(),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "HostSide":
        """It raises ValueError for a record that `as_record` cannot have given."""
        try:
            fields = _frozen(record)
            fields |= {name: Axes(fields[name]) for name in ("input_axes", "output_axes")}
            if fields["encoder"] is not None:
                fields["encoder"] = Encoder(**fields["encoder"])
            if (host := cls(**fields))._is_valid():
                return host
        except (KeyError, TypeError, IndexError):
            pass
        raise ValueError("the record of the host's side is damaged")

    def _is_valid(self) -> bool:
        axes, rows = self.input_axes, self.input_places or ()
        has_steps = STEPS in axes.flat
        return (
            _are_whole([self.steps], 1)
            and axes.is_valid()
            and self.output_axes.is_valid()
            and len(rows) in (0, 1, 1 if has_steps else self.steps)
            and all(0 < len(row) == self.input_size for row in rows)
            and all(_are_whole(row, MARK, axes.values) for row in rows)
            and (not self.encoder or self.encoder.is_valid(self.input_size))
            and _are_whole(self.output_places or (), 0)
            and len(self.output_places or ()) in (0, self.output_axes.values)
            and _are_whole(self.output_steps or (), 0, self.steps)
            and all(name in FINAL_FUNCTIONS for name, _ in self.final)
            and _are_whole([axis for _, axis in self.final], 0, len(self.output_axes.factors))
            and self.any_steps in (False, has_steps)
        )


def _frozen(value: Any) -> Any:
    """With tuples for JSON's lists."""
    if isinstance(value, Mapping):
        return {name: _frozen(each) for name, each in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
