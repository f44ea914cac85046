"""Writing a pipeline as expressions.

Each value knows its range and the stage that it is ready in. So wires get their widths, and the
operands that are early their registers, with nothing counted by hand.
"""

from collections.abc import Callable, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

from myhdl import block

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.arithmetic import add, exceeds, subtract
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.labels import delay_label, labelled
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import choose, gate
from snnrtl.rtl.parts.signals import (
    Instance,
    Instances,
    Wire,
    flag,
    is_signed,
    like,
    named,
    number,
    unsigned,
)
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.wiring import cut, ignore, join, resize
from snnrtl.spec.shared.stages import tree_levels
from snnrtl.spec.values import BIT, bits_for, span, unsigned_range


class Value(NamedTuple):
    wire: Wire
    values: range
    stage: int | None  # None for a constant
    name: str = "operand"  # its registers are called `name_d1`, `name_d2`...
    delay: int = 0  # stages since it had that name

    @property
    def label(self) -> str:
        return delay_label(self.name, self.delay)

    def within(self, values: range) -> "Value":
        """What the logic guarantees, and ranges alone do not show."""
        return self._replace(values=values)


def wire_for(values: range) -> Wire:
    return number(max(1, bits_for(values)), values[0] < 0)


def covering(*ranges: range) -> range:
    return span(min(each[0] for each in ranges), max(each[-1] for each in ranges))


def latest(*operands: Value) -> int | None:
    """The stage in which all are ready."""
    return max((each.stage for each in operands if each.stage is not None), default=None)


class Dataflow:
    """Collects instances for `built`: MyHDL lets only a block make them.

    An operation's `name` is that of its result in the Verilog. None adds a stage but `held`.
    """

    def __init__(self, clk: Wire, advance: Wire | None) -> None:
        self.stage = Stages(clk, advance, 1)
        self.calls: list[tuple[str, Callable[..., Instance], Sequence[Any]]] = []
        self.wires: dict[str, Wire] = {}
        self._later: dict[int, Value] = {}

    def _put(self, result: Value, generator: Callable[..., Instance], *arguments: Any) -> Value:
        """`generator` drives the result. A name that is in use gets a number."""
        names = chain([result.name], (f"{result.name}_{n}" for n in count(2)))
        options = (result._replace(name=name) for name in names)
        result = next(each for each in options if each.label not in self.wires)
        self.wires[result.label] = result.wire
        self.calls.append((result.label, generator, arguments))
        return result

    def held(self, value: Value, stages: int = 1) -> Value:
        if value.stage is None:
            return value
        late = value
        for _ in range(stages):
            wire = late.wire
            if id(wire) not in self._later:
                late = late._replace(wire=like(wire), delay=late.delay + 1)
                clk, advance, _ = self.stage
                self._later[id(wire)] = self._put(late, register, clk, advance, wire, late.wire)
            late = self._later[id(wire)]
        return late._replace(values=value.values, stage=value.stage + stages)

    def drop(self, value: Value) -> None:
        """Tell lint tools that the value may go unread."""
        self.calls.append((value.label, ignore, [[value.wire]]))

    def delayed_to(self, stage: int | None, value: Value) -> Value:
        return self.held(value, (stage or 0) - (value.stage or 0))

    def at(self, stage: int | None, value: Value) -> Wire:
        return self.delayed_to(stage, value).wire

    def aligned(self, *operands: Value) -> tuple[int | None, list[Wire]]:
        stage = latest(*operands)
        return stage, [self.at(stage, each) for each in operands]

    def apply(
        self, name: str, generator: Callable[..., Instance], values: range, *operands: Value
    ) -> Value:
        """`generator` takes the operands' wires, then the result's."""
        stage, wires = self.aligned(*operands)
        result = wire_for(values)
        return self._put(Value(result, values, stage, name), generator, *wires, result)

    def constant(self, name: str, value: int) -> Value:
        wire = wire_for(span(value, value))
        return self._put(Value(wire, span(value, value), None, name), tie, value, wire)

    def sized(self, value: Value, values: range) -> Value:
        """On the wire that `values` need, which must include all that it takes."""
        wire = wire_for(values)
        if (len(wire), wire.min) == (len(value.wire), value.wire.min):
            return value
        name = f"{value.label}_{'s' if is_signed(wire) else 'u'}{len(wire)}"
        return self._put(Value(wire, value.values, value.stage, name), cut, value.wire, 0, wire)

    def shifted(self, value: Value, bits: int, name: str | None = None) -> Value:
        """Times 2**bits, and rounded down."""
        if not bits:
            return value
        low, high = value.values[0], value.values[-1]
        name = name or f"{value.label}_{'shl' if bits > 0 else 'shr'}{abs(bits)}"
        if bits > 0:
            wire, values = self.sized(value, value.values).wire, span(low << bits, high << bits)
            result = Value(like(wire, len(wire) + bits), values, value.stage, name)
            return self._put(result, resize, wire, result.wire, bits)
        values = span(low >> -bits, high >> -bits)
        result = Value(wire_for(values), values, value.stage, name)
        return self._put(result, cut, value.wire, -bits, result.wire)

    def low_bits(self, value: Value, low: int, bits: int) -> Value:
        name = f"{value.label}_bit{low}" + f"to{low + bits - 1}" * (bits > 1)
        part = Value(unsigned(bits), unsigned_range(bits), value.stage, name)
        return self._put(part, cut, value.wire, low, part.wire)

    def joined(self, name: str, bits: Sequence[Value]) -> Value:
        """The first is the lowest."""
        (stage, wires), word = self.aligned(*bits), unsigned(len(bits))
        return self._put(Value(word, unsigned_range(len(bits)), stage, name), join, wires, word)

    def add(self, name: str, a: Value, b: Value) -> Value:
        values = span(a.values[0] + b.values[0], a.values[-1] + b.values[-1])
        return self._combined(name, add, values, a, b)

    def subtract(self, name: str, a: Value, b: Value) -> Value:
        values = span(a.values[0] - b.values[-1], a.values[-1] - b.values[0])
        return self._combined(name, subtract, values, a, b)

    def total(self, name: str, terms: Sequence[tuple[Value, int]], stages: int = 0) -> Value:
        """Of values, each shifted left. By default with a stage for each level of adders."""
        any_sign = covering(*(value.values for value, _ in terms))[0] < 0
        stage, wires = self.aligned(
            *(self.sized(v, covering(v.values, span(-any_sign, 0))) for v, _ in terms)
        )
        leaves = [
            Term(wire, v.values, shift) for wire, (v, shift) in zip(wires, terms, strict=True)
        ]
        values = span(*(sum(leaf.values[end] << leaf.shift for leaf in leaves) for end in (0, -1)))
        lowest = 1 << min(leaf.shift for leaf in leaves)
        result = wire_for(covering(values, span(-any_sign, lowest)))
        depth = stages or tree_levels(len(terms))
        total = Value(result, values, (stage or 0) + depth, name)
        registers = self.stage.of_depth(depth) if depth else None
        return self._put(total, add_all, leaves, result, registers)

    def gate(self, name: str, enable: Value, value: Value) -> Value:
        values = covering(value.values, range(1))
        return self.apply(name, gate, values, enable, self.sized(value, values))

    def choose(self, name: str, second: Value, a: Value, b: Value) -> Value:
        values = covering(a.values, b.values)
        options = [self.delayed_to(latest(second, a, b), each) for each in (a, b)]
        return self.apply(name, choose, values, second, *(self.sized(v, values) for v in options))

    def exceeds(self, name: str, a: Value, b: Value) -> Value:
        values, greater = covering(a.values, b.values), flag()
        stage = latest(a, b)
        operands = [self.sized(self.delayed_to(stage, each), values).wire for each in (a, b)]
        return self._put(Value(greater, BIT, stage, name), exceeds, *operands, greater)

    def test(self, name: str, generator: Callable[..., Instance], *operands: Value) -> Value:
        """As `apply`, for a result that is true or false."""
        (stage, wires), result = self.aligned(*operands), flag()
        return self._put(Value(result, BIT, stage, name), generator, *wires, result)

    def _combined(
        self, name: str, generator: Callable[..., Instance], values: range, a: Value, b: Value
    ) -> Value:
        """The result's wire is no narrower than an operand's, so that no bit goes unread."""
        stage, wires = self.aligned(a, b)
        any_sign = min(values[0], a.values[0], b.values[0]) < 0
        bits = len(wire_for(covering(values, span(-any_sign, 0))))
        result = number(max(bits, *map(len, wires)), any_sign)
        return self._put(Value(result, values, stage, name), generator, *wires, result)


@block
def built(flow: Dataflow) -> Instances:
    """The logic and the registers of a pipeline that was written as expressions."""
    instances = [named(name, generator(*arguments)) for name, generator, arguments in flow.calls]
    return labelled(flow.wires, instances)
