"""Rolls a trace's steps up into terms, from the output back to x.

A signal is the numbers of one sample's elements, as (steps, values). Every step must get them by
the same recipe. Where a step has numbers of an earlier one, that is a delay or a loop.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from snnrtl.compiler.frontend.pytorch.events import (
    IDLE,
    ONE,
    UNUSED,
    ZERO,
    Add,
    Array,
    Draw,
    Event,
    Numbers,
    Population,
    Source,
    Step,
    Window,
)
from snnrtl.compiler.frontend.pytorch.labels import Interleaving, Labels
from snnrtl.compiler.frontend.pytorch.origin import Origin, X
from snnrtl.compiler.frontend.pytorch.recipes import Recipe, recipe
from snnrtl.compiler.frontend.pytorch.terms import (
    NOTHING,
    Affine,
    Late,
    Neurons,
    Pick,
    Port,
    Product,
    Term,
    total,
)

SAME_IN_EVERY_STEP = (
    "the hardware does the same in every step; use one set of layers and constants for all steps, "
    "start every state at zero, and read a range of steps only in a final sum, mean or maximum"
)


def joined(
    labels: Labels, origin: Origin, numbers: Numbers, alike: Callable[[Numbers], Term]
) -> Term:
    """Splits a signal into values that `alike` can take, as they come from one event."""
    trace, is_data, columns = labels.trace, numbers > ZERO, np.arange(numbers.shape[1])
    first, last = is_data.argmax(axis=0), len(numbers) - 1 - is_data[::-1].argmax(axis=0)
    latest, has_data = numbers[last, columns], is_data.any(axis=0)
    if not has_data.any():
        raise origin.refusal("has an input that does not depend on x; leave that part out")
    keys = np.stack([first, -last, trace.places_of(latest), labels.steps(latest)])[:, has_data]
    groups = np.zeros(keys.shape[1], int)
    if (keys != keys[:, :1]).any():
        groups = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
    parts = []
    for group in range(groups.max() + 1):  # the earliest first, since the others may delay it
        own = columns[has_data][groups == group]
        _, distinct, which = np.unique(latest[own], return_index=True, return_inverse=True)
        if not np.array_equal(numbers[:, own[distinct]][:, which], numbers[:, own]):
            distinct = which = np.arange(len(own))
        parts.append((own, which, alike(numbers[:, own[distinct]])))
    places, sources = np.full(len(columns), NOTHING), list[Term]()
    for own, which, term in sorted(parts, key=lambda part: int(part[0][0])):
        places[own] = which + sum(each.size for each in sources)
        sources.append(term)
    terms = np.zeros(len(columns))
    terms[~has_data] = constant_of(labels, origin, numbers[:, ~has_data])
    if len(sources) == 1:
        return sources[0].picked(places).scaled(origin, 1, terms)
    return Term(origin, Pick(places), len(places), sources).scaled(origin, 1, terms)


def constant_of(labels: Labels, origin: Origin, numbers: Numbers) -> Array:
    """The values of a signal that has no data."""
    known = numbers[~np.isin(numbers, (UNUSED, IDLE)).any(axis=1)]
    values = labels.trace.values_of(known)
    if not np.isfinite(values).all():
        raise origin.refusal("takes NaN or infinity as a constant; use a finite number")
    if (values != values[:1]).any():
        raise origin.refusal(
            f"takes a constant that changes with the step, and {SAME_IN_EVERY_STEP}"
        )
    return values[0] if len(values) else np.zeros(numbers.shape[1])


class Roller:
    def __init__(self, labels: Labels) -> None:
        self.labels, self.trace = labels, labels.trace
        self.steps = max(len(each.drives) for each in self.trace.populations)
        self.ports: list[Term] = []
        self.interleavings: dict[Population, Interleaving] = {}
        self._neurons: dict[tuple[Population, str], Term] = {}
        self._waiting: list[Term] = []  # neurons whose inputs are not rolled up yet
        self._late: dict[tuple[Term, int], Term] = {}
        self._known: dict[bytes, tuple[Term, Numbers, int]] = {}  # by the numbers of each step
        self._open: set[Term] = set()

    def finish(self) -> None:
        while self._waiting:
            term = self._waiting.pop()
            assert isinstance(term.kind, Neurons)
            population = term.kind.population
            apart = self.interleavings[population].apart
            drives = np.stack([apart(each)[0] for each in population.drives])
            term.sources.append(self.signal(term.origin, drives))

    def signal(self, origin: Origin, numbers: Numbers) -> Term:
        """`origin` is its taker's."""
        return joined(self.labels, origin, numbers, partial(self._alike, origin))

    def placed(self, rows: Numbers, steps: Numbers) -> Numbers:
        """A signal of which only some steps matter."""
        numbers = np.full((self.steps, rows.shape[1]), UNUSED, np.int32)
        numbers[steps] = rows
        return numbers

    def _neurons_of(self, step: Step) -> Term:
        population, origin = step.population, step.origin
        if len(population.drives) != self.steps:
            raise origin.refusal(
                f"runs for {len(population.drives)} steps from a fresh state, and other neurons "
                f"for {self.steps}, while the hardware steps all layers together; call each module "
                "once in every step, and pass its state on"
            )
        if (key := (population, step.emits)) not in self._neurons:
            samples = self.labels.interleaving(population.outputs[-1], step)
            self.interleavings[population] = samples
            shape = _one_sample(population.shape, samples)
            kind = Neurons(population, step.emits, shape)
            self._neurons[key] = Term(origin, kind, step.size // samples.number)
            self._waiting.append(self._neurons[key])
        return self._neurons[key]

    def _delayed(self, term: Term, steps: int) -> Term:
        return self._late.setdefault((term, steps), term.then(Late(steps))) if steps else term

    def _alike(self, taker: Origin, numbers: Numbers) -> Term:
        rows = np.flatnonzero((numbers > ZERO).any(axis=1))
        event = self.trace.event_of(numbers[rows[-1]])
        assert event
        if isinstance(event, Step):
            return self._from_neurons(taker, event, numbers, rows[-1])
        if known := self._recalled(numbers, rows[-1]):
            return known
        term = Term(event.origin, Port(numbers), numbers.shape[1])
        self._known |= {numbers[row].tobytes(): (term, numbers, row) for row in rows}
        if isinstance(event, Source | Draw):
            self.ports.append(term)
            return term
        self._open.add(term)  # a loop may take it before it is known
        computed = self._computed(term, event, numbers, rows)
        term.kind, term.sources = Pick(np.arange(term.size)), [computed]
        self._open.remove(term)
        return term

    def _recalled(self, numbers: Numbers, last: int) -> Term | None:
        """A signal that was met before, maybe some steps late."""
        if numbers[last].tobytes() not in self._known:
            return None
        term, theirs, row = self._known[numbers[last].tobytes()]
        if (late := int(last - row)) < 0:
            return None
        wanted, start = numbers[late:], numbers[:late]
        is_same = ((wanted == theirs[: len(wanted)]) | (wanted == UNUSED)).all()
        if term in self._open:
            is_same = ((wanted == theirs[: len(wanted)]) | (wanted <= ZERO)).all() and late > 0
        starts_at_zero = np.isin(start, (ZERO, UNUSED)).all() or (
            term in self._open and (start <= ZERO).all()
        )
        return self._delayed(term, late) if is_same and starts_at_zero else None

    def _from_neurons(self, taker: Origin, step: Step, numbers: Numbers, last: int) -> Term:
        term, late = self._neurons_of(step), int(last - step.step)
        if late < 0:
            raise taker.refusal(
                f"uses a later step of {step.origin.node.name!a}, and the hardware takes the steps "
                "in order; pad a convolution along time on the left alone, and put nothing that "
                "steps behind a sum over the steps"
            )
        for row, own in enumerate(numbers):
            if (own == UNUSED).all() or (row < late and (own <= ZERO).all()):
                continue
            other = self.trace.event_of(own)
            if not (
                isinstance(other, Step)
                and (other.population, other.emits) == (step.population, step.emits)
                and other.step == row - late
                and np.array_equal(own - other.start, numbers[last] - step.start)
            ):
                raise _differs(taker, row, last)
        places = self.interleavings[step.population].within(numbers[last] - step.start)
        return self._delayed(term, late).picked(places)

    def _computed(self, term: Term, event: Event, numbers: Numbers, rows: Numbers) -> Term:
        last = numbers[rows[-1]] - event.start
        is_along_time = isinstance(event, Window) and _slides_along_time(event, numbers[rows])
        wanted, origin = recipe(event, last, is_along_time), event.origin
        if not wanted.keeps_zero and rows[0] and not numbers[: rows[0]].any():
            earlier = self.placed(numbers[rows[0] :], np.arange(self.steps - rows[0]))
            return self._delayed(self._alike(origin, earlier), int(rows[0]))
        signals = [np.empty((self.steps, len(each)), np.int32) for each in wanted.operands]
        for row, own in enumerate(numbers):
            operands = self._operands(event, wanted, own, is_along_time)
            if operands is None:
                raise _differs(origin, row, rows[-1])
            for signal, each in zip(signals, operands, strict=True):
                signal[row] = each
        if isinstance(event, Add):
            computed, at_zero = self._sum(term, event, signals)
        else:
            sources = (self.signal(origin, each) for each in signals)
            computed, at_zero = wanted.build(origin, *sources, *wanted.constants), wanted.at_zero
        is_padding = np.count_nonzero(numbers, axis=1) == 0
        if not (np.any(at_zero) and is_padding.any()):
            return computed
        # Padding must stay zero, so the host marks its steps, and the constant comes off in them.
        self.ports.append(marks := Term(X, Port(ONE * is_padding[:, None].astype(np.int32)), 1))
        kind = Product(-np.broadcast_to(at_zero, term.size)[:, None], None)
        return total(origin, [computed, marks.then(kind, term.size, origin)])

    def _operands(
        self, model: Event, wanted: Recipe, numbers: Numbers, is_along_time: bool
    ) -> list[Any] | None:
        """Those of one step, if it follows the recipe."""
        if (numbers <= ZERO).all():
            blank = UNUSED if (numbers == UNUSED).all() else IDLE
            if numbers.any():
                return [blank] * len(wanted.operands)
            return [np.minimum(each, ZERO) for each in wanted.operands]
        event = self.trace.event_of(numbers)
        own = None
        if event and type(event) is type(model):
            own = recipe(event, numbers - event.start, is_along_time)
            own = own if own.is_like(wanted) else None
        if not isinstance(model, Add):
            return own.operands if own else None
        # In the first step there may be nothing to add yet: a term is left out, or is a plain 0.
        parts = [numbers, 0 * numbers]
        if own and event and _is_kin(event, model):
            parts = own.operands
            if (parts[1] > ZERO).any():
                return parts
        first = self.trace.event_of(parts[0][:1])
        for n, operand in enumerate(wanted.operands):
            theirs = self.trace.event_of(operand[:1])
            if first and theirs and wanted.constants[n] == 1 and _is_kin(first, theirs):
                return parts[:: -1 if n else 1]
        return own.operands if own else None

    def _sum(self, term: Term, event: Add, signals: list[Numbers]) -> tuple[Term, Array | float]:
        origin, parts, constant = event.origin, [], np.zeros(term.size)
        for sign, numbers in zip(event.signs, signals, strict=True):
            if (numbers > ZERO).any():
                parts.append(self.signal(origin, numbers).scaled(origin, sign))
            else:
                constant += sign * constant_of(self.labels, origin, numbers)
        for part, other in zip(parts, parts[::-1], strict=True) if len(parts) == 2 else ():
            decay = _share_of(part, self._late.get((term, 1)))
            if decay is not None and ((decay >= 0) & (decay <= 1)).all():
                return other.filtered(origin, decay), 0
        return total(origin, parts).scaled(origin, 1, constant), constant


def _share_of(term: Term, source: Term | None) -> Array | None:
    """The factors, if the term is a multiple of the source."""
    factors = np.ones(term.size)
    while term is not source:
        if isinstance(term.kind, Affine) and not term.kind.terms.any():
            factors = factors * term.kind.factors
        elif not (
            isinstance(term.kind, Pick) and np.array_equal(term.kind.places, np.arange(term.size))
        ) or [each.size for each in term.sources] != [term.size]:
            return None
        term = term.sources[0]
    return factors


def _is_kin(one: Event, other: Event) -> bool:
    if isinstance(one, Add):
        return isinstance(other, Add) and one.origin[2:] == other.origin[2:]
    return type(one) is type(other) and one.origin[:2] == other.origin[:2]


def _slides_along_time(window: Window, rows: Numbers) -> bool:
    pixels = window.size // len(window.operands[0]) // window.channels
    own = rows[(rows >= window.start).all(axis=1) & (rows < window.start + window.size).all(axis=1)]
    return bool(np.ptp((own - window.start) % pixels, axis=0).any())


def _one_sample(shape: tuple[int, ...], samples: Interleaving) -> tuple[int, ...]:
    if shape[0] == samples.number and np.prod(shape[1:]) == samples.stride:
        return shape[1:] or (1,)
    axis = int(np.argmax(np.cumprod(shape[::-1]) >= samples.stride * samples.number))
    axis = len(shape) - 1 - axis
    if shape[axis] % samples.number:
        return (int(np.prod(shape)) // samples.number,)
    return (*shape[:axis], shape[axis] // samples.number, *shape[axis + 1 :])


def _differs(origin: Origin, step: int, last: int) -> Exception:
    return origin.refusal(
        f"computes something else in step {step} than in step {last}, and {SAME_IN_EVERY_STEP}"
    )
