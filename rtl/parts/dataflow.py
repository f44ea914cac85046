"""Writing a pipeline as expressions.

Each value knows its range and the stage that it is ready in. So wires get their widths, and the
operands that are early their registers, with nothing counted by hand.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from myhdl import block

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.arithmetic import add, exceeds, subtract
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import choose, gate
from snnrtl.rtl.parts.signals import Instance, Instances, Wire, flag, like, named, number, unsigned
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.wiring import cut, join, resize
from snnrtl.spec.shared.stages import tree_levels
from snnrtl.spec.values import BIT, bits_for, span, unsigned_range


class Value(NamedTuple):
    wire: Wire
    values: range
    stage: int | None  # None for a constant

    def within(self, values: range) -> "Value":
        """What the logic guarantees, and ranges alone do not show."""
        return self._replace(values=values)


def wire_for(values: range) -> Wire:
    return number(max(1, bits_for(values)), values[0] < 0)


def covering(*ranges: range) -> range:
    return span(min(each[0] for each in ranges), max(each[-1] for each in ranges))


class Dataflow:
    """Collects instances for `built`: MyHDL lets only a block make them.

    An operation's `name` is that of its wires in the Verilog. None adds a stage but `held`.
    """

    def __init__(self, clk: Wire, advance: Wire | None) -> None:
        self.stage = Stages(clk, advance, 1)
        self.prefix = ""
        self.calls: list[tuple[str, Callable[..., Instance], Sequence[Any]]] = []
        self._later: dict[int, Wire] = {}

    def put(self, name: str, generator: Callable[..., Instance], *arguments: Any) -> None:
        self.calls.append((self.prefix + name, generator, arguments))

    def held(self, value: Value, stages: int = 1) -> Value:
        if value.stage is None:
            return value
        wire = value.wire
        for _ in range(stages):
            if id(wire) not in self._later:
                later = self._later[id(wire)] = like(wire)
                self.put("stage", register, self.stage.clk, self.stage.advance, wire, later)
            wire = self._later[id(wire)]
        return Value(wire, value.values, value.stage + stages)

    def at(self, stage: int | None, value: Value) -> Wire:
        return self.held(value, (stage or 0) - (value.stage or 0)).wire

    def aligned(self, *operands: Value) -> tuple[int | None, list[Wire]]:
        stage = max((each.stage for each in operands if each.stage is not None), default=None)
        return stage, [self.at(stage, each) for each in operands]

    def apply(
        self, name: str, generator: Callable[..., Instance], values: range, *operands: Value
    ) -> Value:
        """`generator` takes the operands' wires, then the result's."""
        stage, wires = self.aligned(*operands)
        result = wire_for(values)
        self.put(name, generator, *wires, result)
        return Value(result, values, stage)

    def constant(self, name: str, value: int) -> Value:
        wire = wire_for(span(value, value))
        self.put(name, tie, value, wire)
        return Value(wire, span(value, value), None)

    def sized(self, value: Value, values: range) -> Value:
        """On the wire that `values` need, which must include all that it takes."""
        wire = wire_for(values)
        if (len(wire), wire.min) == (len(value.wire), value.wire.min):
            return value
        self.put("sized", cut, value.wire, 0, wire)
        return value._replace(wire=wire)

    def shifted(self, value: Value, bits: int) -> Value:
        """Times 2**bits, and rounded down."""
        if not bits:
            return value
        low, high = value.values[0], value.values[-1]
        values = span(low << bits, high << bits) if bits > 0 else span(low >> -bits, high >> -bits)
        if bits > 0:
            wire = self.sized(value, value.values).wire
            self.put("shifted", resize, wire, result := like(wire, len(wire) + bits), bits)
        else:
            result = wire_for(values)
            self.put("shifted", cut, value.wire, -bits, result)
        return Value(result, values, value.stage)

    def low_bits(self, value: Value, low: int, bits: int) -> Value:
        part = unsigned(bits)
        self.put("bits", cut, value.wire, low, part)
        return Value(part, unsigned_range(bits), value.stage)

    def joined(self, name: str, bits: Sequence[Value]) -> Value:
        """The first is the lowest."""
        stage, wires = self.aligned(*bits)
        self.put(name, join, wires, word := unsigned(len(bits)))
        return Value(word, unsigned_range(len(bits)), stage)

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
        self.put(name, add_all, leaves, result, self.stage.of_depth(depth) if depth else None)
        return Value(result, values, (stage or 0) + depth)

    def gate(self, name: str, enable: Value, value: Value) -> Value:
        values = covering(value.values, range(1))
        return self.apply(name, gate, values, enable, self.sized(value, values))

    def choose(self, name: str, second: Value, a: Value, b: Value) -> Value:
        values = covering(a.values, b.values)
        stage, wires = self.aligned(second, a, b)
        options = (Value(wire, values, stage) for wire in wires[1:])
        return self.apply(name, choose, values, second, *(self.sized(v, values) for v in options))

    def exceeds(self, name: str, a: Value, b: Value) -> Value:
        values, greater = covering(a.values, b.values), flag()
        stage, wires = self.aligned(a, b)
        operands = (self.sized(Value(wire, values, stage), values).wire for wire in wires)
        self.put(name, exceeds, *operands, greater)
        return Value(greater, BIT, stage)

    def test(self, name: str, generator: Callable[..., Instance], *operands: Value) -> Value:
        """As `apply`, for a result that is true or false."""
        stage, wires = self.aligned(*operands)
        self.put(name, generator, *wires, result := flag())
        return Value(result, BIT, stage)

    def _combined(
        self, name: str, generator: Callable[..., Instance], values: range, a: Value, b: Value
    ) -> Value:
        """The result's wire is no narrower than an operand's, so that no bit goes unread."""
        stage, wires = self.aligned(a, b)
        is_signed = min(values[0], a.values[0], b.values[0]) < 0
        bits = len(wire_for(covering(values, span(-is_signed, 0))))
        result = number(max(bits, *map(len, wires)), is_signed)
        self.put(name, generator, *wires, result)
        return Value(result, values, stage)


@block
def built(flow: Dataflow) -> Instances:
    return [named(name, generator(*arguments)) for name, generator, arguments in flow.calls]
