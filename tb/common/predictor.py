"""Runs the golden model on transactions, in the order in which the hardware takes them."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from snnrtl.spec.fan_out_table import TABLE_IN
from snnrtl.spec.ports import DATA_IN, DATA_OUT, WEIGHTS_IN, Beat
from snnrtl.tb.common.bench import BlockBench, Transaction, as_setting
from snnrtl.tb.common.plan import Seen

_BEATS_SHOWN = 20
_brief = reprlib.Repr()
_brief.maxtuple = _brief.maxlist = 32


class BenchFailure(AssertionError):
    """The design broke a rule, or disagreed with its model."""


class Expectation(NamedTuple):
    """One output beat, and what caused it."""

    port: str
    beat: Beat
    place: int
    number: int
    cause: Transaction
    settings: Beat
    is_last: bool = False  # of those that its cause gives on this port

    def describe(self) -> str:
        beats = self.cause.beats
        lines = [f"  transaction {self.number}: {show(beats[0])}"]
        lines += [f"      {show(beat)}" for beat in beats[1:_BEATS_SHOWN]]
        if len(beats) > _BEATS_SHOWN:
            lines.append(f"      ... {len(beats)} beats in all")
        if self.settings:
            lines.append(f"  with:     {show(self.settings)}")
        return "\n".join([*lines, f"  expected: {show(self.beat)}"])

    def mismatch(self, actual: Beat, bench: BlockBench[Any]) -> str:
        wrong_beat = bench.aligned(self.port, self.place, self.beat, actual, self.cause.beats)
        if where := bench.locate(self.port, *wrong_beat):
            lines = [
                f"sample {self.number} differs from the model at {where}",
                f"  expected: {show(self.beat)}",
                f"  actual:   {show(actual)}",
                *bench.examine(self.port, *wrong_beat, self.cause.beats),
            ]
            return "\n".join(lines)
        wrong = ", ".join(name for name in actual if actual[name] != self.beat[name])
        return (
            f"{self.port} differs from the model in {wrong} (beat {self.place} of this result)\n"
            f"{self.describe()}\n  actual:   {show({name: actual[name] for name in self.beat})}"
        )

    def missing(self) -> str:
        return f"{self.port} never gave beat {self.place} of this result\n{self.describe()}"


def show(beat: Beat) -> str:
    return " ".join(f"{name}={_brief.repr(value)}" for name, value in beat.items())


def unexpected(port: str, beat: Beat) -> str:
    return f"{port} gave a beat that the model does not expect\n  actual:   {show(beat)}"


class Predictor:
    def __init__(self, bench: BlockBench[Any]) -> None:
        self.bench = bench
        self.transactions = self.drops = 0
        self.settings: Beat = {}
        self.latest = Seen([], {}, {})

    def reset(self) -> None:
        self.settings, self.drops = {}, 0

    def accept(self, transaction: Transaction) -> list[Expectation]:
        """Call this when the transaction's first beat is taken."""
        if transaction.port not in self.bench.data_ports:
            self.settings = {**self.settings, **as_setting(transaction.beats)}
            return []
        if {WEIGHTS_IN, TABLE_IN} & self.bench.spec.ports.keys() and not self.settings:
            raise BenchFailure(f"{DATA_IN} took a beat before any weights were loaded")
        outputs = self.bench.predict_from(transaction.port, transaction.beats, self.settings)
        self.drops += self.bench.drops(outputs)
        if transaction.answer is not None:
            _check_answer(outputs[DATA_OUT], transaction.answer)
        number = self.transactions
        self.transactions += 1
        self.latest = Seen(transaction.beats, self.settings, outputs, transaction.port)
        return [
            Expectation(
                port, beat, place, number, transaction, self.settings, place == len(beats) - 1
            )
            for port, beats in outputs.items()
            for place, beat in enumerate(beats)
        ]


def _check_answer(modelled: Sequence[Beat], answer: Sequence[Beat]) -> None:
    """An answer may name only some of the fields."""
    if len(modelled) != len(answer) or any(
        beat[name] != value
        for beat, known in zip(modelled, answer, strict=True)
        for name, value in known.items()
    ):
        raise BenchFailure(
            f"the model contradicts a worked example\n  example: {answer}\n  model:   {modelled}"
        )
