"""Works out the host's side from a trace: how x becomes steps, and how the output is shaped."""

from math import inf, prod
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.pytorch.events import (
    ONE,
    UNUSED,
    ZERO,
    Add,
    Array,
    Clamp,
    Draw,
    Final,
    Numbers,
    Scale,
    Source,
    Trace,
)
from snnrtl.compiler.frontend.pytorch.labels import NONE, Interleaving, Labels
from snnrtl.compiler.frontend.pytorch.origin import CALL
from snnrtl.compiler.frontend.pytorch.recipes import recipe
from snnrtl.compiler.frontend.pytorch.rolling import SAME_IN_EVERY_STEP, constant_of
from snnrtl.compiler.host_side import MARK, PADDING, SAMPLES, STEPS, Axes, Encoder
from snnrtl.errors import InputError


def axes_of(
    shape: tuple[int, ...], samples: Interleaving, steps: Interleaving | None
) -> Axes | None:
    """`steps` lie within one sample's values. None, if either does not keep to one axis."""
    waiting = [(SAMPLES, *samples)]
    if steps:
        is_outer = steps.stride >= samples.stride
        waiting.append((STEPS, steps.stride * (samples.number if is_outer else 1), steps.number))
    waiting.sort(key=lambda each: (each[1], each[2]))
    factors, stride = [], 1
    for size in shape[::-1]:
        own: list[int | str] = []
        stop = stride * size
        while waiting and waiting[0][1] * waiting[0][2] <= stop:
            name, start, number = waiting[0]
            if number == 1 and size > 1 and 1 in shape:
                break  # one sample has an axis of its own
            if start % stride:
                return None
            own = [name, *([start // stride] if start > stride else []), *own]
            stride = start * waiting.pop(0)[2]
        if stop % stride:
            return None
        factors.append(tuple([stop // stride, *own] if stop > stride or not own else own))
        stride = stop
    return None if waiting else Axes(tuple(factors[::-1]))


class Finish(NamedTuple):
    """The functions at the end of `call` that stay on the host."""

    before: Numbers  # the output without them
    functions: tuple[tuple[str, int], ...]  # each with its axis
    calls: set[tuple[str, int]]  # each with its ordinal


def finish_of(trace: Trace, numbers: Numbers) -> Finish:
    finish = Finish(numbers, (), set())
    while numbers.size and numbers.min() > ZERO:
        places = trace.places_of(numbers)
        before, groups, kinds = np.empty_like(numbers), np.empty_like(numbers), set()
        calls = set(finish.calls)
        for place in np.unique(places):
            if not isinstance(event := trace.events[place], Final):
                return finish
            [operand], own = event.operands, numbers[places == place] - event.start
            length = 1 if event.axis is None else operand.shape[event.axis]
            stride = 1 if event.axis is None else prod(operand.shape[event.axis :][1:])
            before[places == place] = operand.flat[own]
            groups[places == place] = event.start + own - own // stride % length * stride
            calls.add((event.origin.function, event.ordinal))
            kinds.add((event.origin.function, length))
        (name, length), *others = kinds
        axes = [
            axis
            for axis, size in enumerate(numbers.shape)
            if length == 1 or (size == length and not np.ptp(groups, axis=axis).any())
        ]
        if others or not axes or len(np.unique(numbers)) < numbers.size:
            break
        numbers, finish = before, Finish(before, ((name, axes[0]), *finish.functions), calls)
    return finish


def steps_of_output(
    labels: Labels, numbers: Numbers, count: int
) -> tuple[Interleaving, Numbers] | None:
    """How they lie in one sample's output and which they are, if it is a sequence."""
    own = labels.steps(numbers)
    distinct = np.unique(own[own != NONE])
    if len(distinct) < 2:
        return None
    stride = int(np.argmax(own == distinct[-1]) - np.argmax(own == distinct[-2]))
    for steps in np.arange(count), distinct:
        if stride > 0 and not len(own) % (stride * len(steps)):
            found = Interleaving(stride, len(steps))
            latest = found.apart(own).max(axis=1)
            if (latest <= steps).all() and (np.diff(latest[latest != NONE]) > 0).all():
                return found, steps
    return None


class Entry(NamedTuple):
    """The values on the port, as the model takes them from x."""

    numbers: Numbers  # (steps, values)
    places: Numbers  # of each among one sample's values of x; behind an encoder, of its rate
    encoder: Encoder | None

    def ordered(self, order: Numbers) -> "Entry":
        encoder = self.encoder
        if encoder:
            gain, offset = (
                tuple(np.array(each)[order].tolist()) if len(each) > 1 else each
                for each in (encoder.gain, encoder.offset)
            )
            encoder = encoder._replace(gain=gain, offset=offset)
        return Entry(self.numbers[:, order], self.places[:, order], encoder)

    def in_x(self, shape: tuple[int, ...], samples: Interleaving) -> tuple[Axes, Numbers]:
        """The axes of x, and the places along them: one row where that serves for all steps."""
        places, plain = self.places, axes_of(shape, samples, None)
        assert plain
        if (places == places[0]).all():
            return plain, places[:1]
        steps = Interleaving(int(places[1, 0] - places[0, 0]), len(places))
        if (
            steps.stride > 0
            and places.min() > PADDING
            and (np.diff(places, axis=0) == steps.stride).all()
            and not (places[0] // steps.stride % steps.number).any()
            and (axes := axes_of(shape, samples, steps))
        ):
            return axes, steps.within(places[:1])
        return plain, places


def entry_of(
    labels: Labels, ports: list[Numbers], samples: Interleaving
) -> tuple[Entry, list[Numbers]]:
    """One entry for all that the model takes; and where each port's values are in it."""
    x = labels.trace.events[0]
    numbers = np.concatenate([_completed(each, x.size) for each in ports], axis=1)
    distinct, which = np.unique(numbers[::-1], axis=1, return_inverse=True)
    numbers, encoder = distinct[::-1], None
    sources = numbers
    if numbers.max() > x.size:
        sources, encoder = _encoder(labels, numbers)
    places = np.where(sources > ZERO, samples.within(sources - x.start), PADDING)
    places[sources == ONE] = MARK
    stops = np.cumsum([each.shape[1] for each in ports])
    return Entry(numbers, places, encoder), np.split(which.ravel(), stops[:-1])


def _completed(numbers: Numbers, size_of_x: int) -> Numbers:
    """Steps that do not matter go on as the others do, so that x keeps a plain axis of steps."""
    used = np.flatnonzero((numbers != UNUSED).any(axis=1))
    if len(used) < len(numbers) and numbers[used].min() > ZERO and numbers.max() <= size_of_x:
        slope = (numbers[used[-1]] - numbers[used[0]]) // max(1, used[-1] - used[0])
        line = numbers[used[0]] + slope * (np.arange(len(numbers))[:, None] - used[0])
        if (line[used] == numbers[used]).all() and 0 < line.min() <= line.max() <= size_of_x:
            return line.astype(numbers.dtype)  # type: ignore[no-any-return]
    return np.where(numbers == ONE, ONE, np.maximum(numbers, ZERO))


def _encoder(labels: Labels, numbers: Numbers) -> tuple[Numbers, Encoder]:
    """The elements of x that the rates come from, and how."""
    draws = [labels.trace.event_of(row) for row in numbers]
    origin = next((each.origin for each in draws if isinstance(each, Draw)), CALL)
    rows, encoders, noise = [], set(), []
    for row, draw in zip(numbers, draws, strict=True):
        if not isinstance(draw, Draw):
            raise origin.refusal(
                "draws random spikes for only a part of the network's input, and the host encodes "
                "all of it or none; draw the spikes first, and give them as the example"
            )
        noise.append(row if draw.noise is None else draw.noise.flat[row - draw.start])
        sources, encoder = _rates(labels, draw, draw.operands[0].flat[row - draw.start])
        rows.append(sources)
        encoders.add(encoder)
    if len(encoders) > 1 or len(np.unique(noise)) < numbers.size:
        raise origin.refusal(
            "uses its random numbers more than once, or changes its rates with the step, and "
            f"{SAME_IN_EVERY_STEP}. Or draw the spikes first, and give them as the example"
        )
    return np.stack(rows), encoders.pop()


def _rates(labels: Labels, draw: Draw, numbers: Numbers) -> tuple[Numbers, Encoder]:
    gain, offset = np.ones(len(numbers)), np.zeros(len(numbers))
    low, high = 0.0, 1.0 if draw.kind == "bernoulli" else inf
    while not isinstance(event := labels.trace.event_of(numbers), Source):
        if not isinstance(event, Scale | Add | Clamp):
            raise _not_of_x(draw)
        step = recipe(event, numbers - event.start)
        numbers = step.operands[0]
        if isinstance(event, Scale):
            gain, offset = gain * step.constants[0], offset + gain * step.constants[1]
        elif isinstance(event, Add):
            data = int((numbers <= ZERO).all())
            numbers, other = step.operands[data], step.operands[1 - data]
            if (other > ZERO).any():
                raise _not_of_x(draw)
            term = event.signs[1 - data] * constant_of(labels, event.origin, other[None])
            gain, offset = gain * event.signs[data], offset + gain * term
        elif np.ptp(gain) or np.ptp(offset) or not gain[0]:
            raise _not_of_x(draw)
        else:
            ends = np.sort(gain[0] * np.array([event.low, event.high]) + offset[0])
            low, high = np.clip(ends, low, high).tolist()
    own = (tuple((each if np.ptp(each) else each[:1]).tolist()) for each in (gain, offset))
    return numbers, Encoder(draw.kind, next(own), next(own), low, None if high == inf else high)


def _not_of_x(draw: Draw) -> InputError:
    return draw.origin.refusal(
        "draws random spikes inside the network, and the hardware has no noise; allowed: spikes "
        "drawn from x alone, at rates that are x times a constant plus a constant"
    )


def as_rows(places: Array) -> tuple[tuple[int, ...], ...]:
    return tuple(map(tuple, places.tolist()))
