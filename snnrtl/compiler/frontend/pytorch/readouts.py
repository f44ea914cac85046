"""Rolls up an output that a sample has once: a step, or a sum or maximum over steps."""

from collections import defaultdict
from functools import partial
from itertools import count

import numpy as np

from snnrtl.compiler.frontend.pytorch.events import (
    ZERO,
    Add,
    Array,
    Event,
    Numbers,
    Reduce,
    Scale,
    Step,
)
from snnrtl.compiler.frontend.pytorch.labels import NONE
from snnrtl.compiler.frontend.pytorch.origin import Origin
from snnrtl.compiler.frontend.pytorch.recipes import clamped, recipe
from snnrtl.compiler.frontend.pytorch.rolling import Roller, constant_of, joined
from snnrtl.compiler.frontend.pytorch.terms import Across, Term, total
from snnrtl.compiler.operations import Readout

_Share = tuple[Numbers, Array]  # elements, and their factors in a sum


class Readouts:
    def __init__(self, roller: Roller) -> None:
        self._roller, self._labels, self._trace = roller, roller.labels, roller.trace
        self._known: dict[bytes, Term] = {}

    def once(self, origin: Origin, numbers: Numbers) -> Term:
        return joined(self._labels, origin, numbers[None], partial(self._recalled, origin))

    def _recalled(self, origin: Origin, numbers: Numbers) -> Term:
        if (key := numbers.tobytes()) not in self._known:
            self._known[key] = self._alike(origin, numbers[0])
        return self._known[key]

    def _alike(self, taker: Origin, numbers: Numbers) -> Term:
        event, step = self._trace.event_of(numbers), self._step_of(numbers)
        assert event
        if step == NONE:  # it comes from x alone, so any step can give it
            rows = np.tile(numbers, (self._roller.steps, 1))
            return self._roller.signal(taker, rows).then(Readout("sum", 0, 1))
        if isinstance(event, Step):
            return self._over(taker, "sum", numbers[None], step)
        if isinstance(event, Add):
            shares, constant = self._shares(event, numbers)
            return self._summed(event.origin, shares[::-1]).scaled(event.origin, 1, constant)
        if isinstance(event, Reduce) and (over := self._reduced(event, numbers)):
            return over
        wanted = recipe(event, numbers - event.start)
        sources = (self.once(event.origin, each) for each in wanted.operands)
        return wanted.build(event.origin, *sources, *wanted.constants)

    def _step_of(self, numbers: Numbers) -> int:
        return int(self._labels.steps(numbers).max())

    def _over(self, origin: Origin, mode: str, rows: Numbers, first: int) -> Term:
        stop = first + len(rows)
        signal = self._roller.signal(origin, self._roller.placed(rows, np.arange(first, stop)))
        return signal.then(Readout(mode, first, stop), origin=origin)

    def _reduced(self, event: Reduce, numbers: Numbers) -> Term | None:
        """If it runs over steps, and maybe over values too."""
        table = self._running(event, numbers)
        table = table[:, np.argsort(self._labels.steps(table).max(axis=0), kind="stable")]
        steps, counts = np.unique(self._labels.steps(table).max(axis=0), return_counts=True)
        if len(steps) == 1 or np.ptp(counts) or np.ptp(steps) >= len(steps):
            return self._with_constant(event, table)
        first = 0 if len(steps) == self._roller.steps else int(steps[0])
        if first == NONE or len(steps) > self._roller.steps:
            return self._with_constant(event, table)
        rows = table.reshape(len(table), len(steps), -1).swapaxes(0, 1).reshape(len(steps), -1)
        shares = self._weighted(rows) if event.mode == "sum" else None
        over = (
            self._summed(event.origin, shares)
            if shares
            else self._over(event.origin, event.mode, rows, first)
        )
        return over.then(Across(event.mode, int(counts[0])), len(table)) if counts[0] > 1 else over

    def _weighted(self, rows: Numbers) -> list[_Share] | None:
        """If each step has factors of its own."""
        shares = []
        for row in rows:
            if not isinstance(event := self._trace.event_of(row), Scale):
                return None
            step = recipe(event, row - event.start)
            if not step.keeps_zero:
                return None
            shares.append((step.operands[0], step.constants[0]))
        return shares if np.ptp([factors for _, factors in shares], axis=0).any() else None

    def _running(self, event: Reduce, numbers: Numbers) -> Numbers:
        """What is reduced, back through `peak = maximum(peak, v)`."""
        columns, waiting = [], [numbers]
        while waiting:
            own = waiting.pop()
            inner = self._trace.event_of(own)
            if isinstance(inner, Reduce) and inner.origin == event.origin:
                waiting += list(inner.operands[0][own - inner.start].T[::-1])
            elif not ((own <= ZERO).all() and np.isneginf(self._trace.values_of(own)).all()):
                columns.append(own)
        return np.stack(columns, axis=1)

    def _with_constant(self, event: Reduce, table: Numbers) -> Term | None:
        """A running maximum that starts at a constant is the larger of that and the steps'."""
        steps = self._labels.steps(table).max(axis=0)
        if event.mode != "max" or len(steps) < 3 or (table[:, 0] > ZERO).any():
            return None
        if (np.diff(steps[1:]) != 1).any() or steps[1] == NONE:
            return None
        start = constant_of(self._labels, event.origin, table[None, :, 0])
        if np.ptp(start):
            return None
        rows = self._roller.placed(table[:, 1:].T, steps[1:])
        floored = clamped(event.origin, self._roller.signal(event.origin, rows), start[0], np.inf)
        return floored.then(Readout("max", int(steps[1]), int(steps[-1]) + 1))

    def _summed(self, origin: Origin, shares: list[_Share]) -> Term:
        """Shares that come from the same operation in a run of steps are one readout."""
        series: dict[tuple[object, int], dict[int, _Share]] = defaultdict(dict)
        for own, factors in shares:
            first, step = self._trace.event_of(own[own > ZERO][:1]), self._step_of(own)
            assert first
            kin = type(first), first.origin[:2], getattr(first, "population", None)
            if step == NONE:  # from x alone, so only their order tells their steps
                turn, step = NONE, len(series[kin, NONE])
            else:
                turn = next(n for n in count() if step not in series[kin, n])
            series[kin, turn][step] = own, factors
        parts: list[Term] = []
        for (_, turn), steps in series.items():
            is_timed = turn != NONE or len(steps) == self._roller.steps
            summed = self._series(origin, steps) if is_timed else None
            singles = (self.once(origin, own).scaled(origin, by) for own, by in steps.values())
            parts += [summed] if summed else singles
        return total(origin, parts)

    def _shares(self, event: Add, numbers: Numbers) -> tuple[list[_Share], Array]:
        """A running sum, written out from its last term to its first; and its constant."""
        waiting = {numbers.tobytes(): (numbers, np.ones(len(numbers)))}
        shares, constant = [], np.zeros(len(numbers))
        while waiting:
            own, factors = waiting.pop(max(waiting, key=lambda key: int(waiting[key][0].max())))
            inner = self._trace.event_of(own)
            if (own <= ZERO).all():
                constant += factors * constant_of(self._labels, event.origin, own[None])
            elif not inner or not self._belongs(inner, event):
                shares.append((own, factors))
            else:
                step = recipe(inner, own - inner.start)
                if isinstance(inner, Scale):
                    constant += factors * step.constants[1]
                for operand, factor in zip(step.operands, step.constants, strict=False):
                    _, before = waiting.get(operand.tobytes(), (operand, 0))
                    waiting[operand.tobytes()] = operand, before + factors * factor
        return shares, constant

    def _belongs(self, event: Event, last: Add) -> bool:
        """To the running sum that ends with `last`."""
        if isinstance(event, Scale):
            source = self._trace.event_of(event.operands[0])
            return isinstance(source, Add | Scale) and self._belongs(source, last)
        own, theirs = event.origin, last.origin
        return isinstance(event, Add) and (own.module, own.line) == (theirs.module, theirs.line)

    def _series(self, origin: Origin, shares: dict[int, _Share]) -> Term | None:
        """One signal in a run of steps, with equal factors or with ones that fade with age."""
        steps = sorted(shares)
        if len(steps) < 2 or steps[-1] - steps[0] >= len(steps):
            return None
        rows, factors = (np.stack([shares[step][n] for step in steps]) for n in (0, 1))
        if np.allclose(factors, factors[-1], rtol=1e-9, atol=0):
            return self._over(origin, "sum", rows, steps[0]).scaled(origin, factors[-1])
        decay = np.divide(factors[-2], factors[-1], np.zeros(rows.shape[1]), where=factors[-1] != 0)
        fades = np.allclose(factors[:-1], factors[1:] * decay, rtol=1e-9, atol=0)
        if steps[0] or not fades or (decay < 0).any() or (decay > 1).any():
            return None
        signal = self._roller.signal(origin, self._roller.placed(rows, np.array(steps)))
        last = signal.filtered(origin, decay).then(Readout("sum", steps[-1], steps[-1] + 1))
        return last.scaled(origin, factors[-1])
