"""The cost of one lane of neurons. It follows the rules as `rtl/parts/layers/neuron.py` does."""

from typing import NamedTuple

from snnrtl.compiler.cost.parts import adder, delay_line, register
from snnrtl.compiler.cost.resources import Area, logic, rom
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared.neuron_ranges import calm, clipped
from snnrtl.spec.shared.shift_add import digits_of
from snnrtl.spec.values import bits_for, span


class Lane(NamedTuple):
    area: Area
    stages: int


class _Tally:
    """Adds up the parts of a lane, and follows the stage that the potential has come to."""

    def __init__(self, spec: NeuronLayerSpec) -> None:
        self.spec, self.area, self.stage = spec, Area(), 1 + bool(spec.states)
        # With a short table, a constant's bits are functions of few address bits.
        self.variety = min(1, (spec.table_words.bit_length() - 1) / 3)

    def bits(self, constant: str) -> int:
        values = self.spec.tables[constant]
        return bits_for(span(min(values), max(values)))

    def varying_bits(self, constant: str) -> float:
        return self.bits(constant) * self.variety * (constant in self.spec.varying)

    def carry(self, constant: str, stages: int) -> None:
        """Takes a constant along the pipeline."""
        self.area += delay_line(self.varying_bits(constant) * self.variety, stages)

    def compare(self, bits: int, constant: str) -> None:
        self.area += logic(0.4 * bits + 0.6 * self.varying_bits(constant))

    def integrate(self, state: str, decay: str, bits: int, others: int) -> None:
        """Sums a decayed state and some `others`."""
        spec, terms, extra = self.spec, 0, 0
        if state in spec.states and any(factors := spec.constants[decay]):
            digits, width = digits_of(factors), bits_for(spec.states[state])
            terms, extra = len(digits), int(any(abs(each.multiple) > 1 for each in digits))
            self.area += adder(width + 2) * (terms - 1 + extra)
            if decay in spec.varying:
                self.area += logic(0.5 * width * terms * self.variety)
        drive = spec.input.bits + spec.fraction_bits
        self.area += adder(bits) * min(1, terms) * (others > 0)
        self.area += adder(min(bits, drive)) * max(0, others - 1)
        self.area += register(drive) * (terms > 2)
        self.stage += max(0, terms + others - 1).bit_length() + extra * (terms > 3)

    def saturate(self, reached: range) -> None:
        spec = self.spec
        if (kept := clipped(reached, spec.state_range)) != reached:
            is_two_sided = reached[0] < kept[0] and reached[-1] > kept[-1]
            self.area += logic(3 + spec.state_bits * is_two_sided, spec.state_bits)
            self.stage += 1

    def repeat(self, bits: int) -> None:
        spec = self.spec
        count = spec.most_repeats.bit_length()
        self.area += logic(bits + 4 + self.varying_bits("quiet") + 6 * spec.is_capped, bits + count)
        self.carry("quiet", 2)
        self.stage += 1

    def look_up(self, threshold_bits: int) -> None:
        spec, shape = self.spec, self.spec.quotients
        self.area += rom(shape.width, shape.rows) + register(shape.width + 2 * shape.quotient_bits)
        self.area += logic(1 + 0.7 * shape.place_bits)
        self.area += delay_line(shape.place_bits, 2 + bool(spec.most_repeats))
        if spec.most_repeats:
            self.area += adder(threshold_bits) + delay_line(spec.most_repeats.bit_length(), 5)
        self.stage += 4 + bool(spec.most_repeats)

    def fire_many(self, bits: int) -> None:
        spec, width = self.spec, self.bits("quiet") + 1
        self.area += logic(2, bits)
        if spec.most_repeats or not spec.divides_by_table:
            self.carry("quiet", self.stage)
        self.stage += 1
        if spec.most_repeats:
            self.repeat(bits - spec.divided_bits)
        if spec.divides_by_table:
            self.look_up(width)
        else:
            for n in range(spec.divided_bits):
                self.area += adder(width) + delay_line(1, n) + delay_line(1, n + 1)
                self.carry("quiet", 1)
            self.stage += spec.divided_bits
        self.stage += spec.is_capped
        self.area += logic(4, spec.output.bits) * spec.is_capped
        if spec.uses_final_potential:
            self.area += delay_line(bits, spec.divided_bits + 2) + register(bits)
            if spec.reset == "soft":
                self.area += adder(width) + logic(width)
                self.stage += 2

    def fire_once(self, bits: int) -> None:
        spec = self.spec
        self.compare(bits, "threshold")
        self.carry("threshold", self.stage - 1 - (spec.reset in ("delayed", "subtract")))
        self.area += register(bits * spec.uses_final_potential + 1)
        self.stage += 1
        if spec.uses_final_potential and spec.reset in ("soft", "subtract"):
            self.area += adder(bits) * (1 + (spec.reset == "subtract"))
            self.stage += 1


def _by_room(lane: _Tally) -> None:
    spec = lane.spec
    bits, room = bits_for(spec.potentials.summed), lane.bits("most_room")
    lane.repeat(bits)
    lane.compare(bits, "most_room")
    lane.carry("most_room", 2 * (not spec.floor_mirrors_threshold))
    lane.area += logic(room)


def _by_potential(lane: _Tally) -> None:
    spec = lane.spec
    has_bias, has_rest = any(spec.bias), any(spec.rest)
    owes = spec.reset in ("delayed", "subtract")
    if spec.synapse_decay:
        lane.integrate("current", "synapse_decay", bits_for(spec.currents.summed), 1 + has_bias)
        lane.saturate(spec.currents.summed)
        has_bias = False
    current_is_ready = lane.stage
    summed = spec.potentials.summed
    bits = bits_for(clipped(summed, spec.state_range))
    lane.integrate("potential", "decay", bits_for(summed), 1 + has_bias + has_rest + owes)
    lane.saturate(summed)
    if (owes or spec.reset == "late") and "fired" not in spec.states:
        lane.compare(bits, "threshold")
    if spec.adaptation_step:
        stage, rise = lane.stage, bits_for(spec.states.get("adaptation", range(1)))
        lane.integrate("adaptation", "adaptation_decay", rise, 1)
        lane.area += adder(rise) + logic(rise)
        lane.stage = stage + 1
    if spec.fire != "never":
        (lane.fire_many if spec.fire == "multi" else lane.fire_once)(bits)
    if "reset_value" in spec.tables:
        lane.area += logic(1 + lane.varying_bits("reset_value"))
        lane.carry("reset_value", lane.stage - 2)
    if "floor" in spec.tables:
        lane.compare(bits, "floor")
        lane.area += logic(lane.varying_bits("floor"), 2 * bits)
        lane.carry("floor", lane.stage)
        lane.stage += 2
    if "current" in spec.states:
        lane.area += delay_line(bits_for(spec.states["current"]), lane.stage - current_is_ready - 1)
    if spec.queues_restless:
        lane.area += logic(sum(0.5 * bits_for(spec.states[name]) for name in calm(spec)))


def lane_of(spec: NeuronLayerSpec) -> Lane:
    lane = _Tally(spec)
    lane.area += register(lane.stage * spec.input.bits + sum(map(bits_for, spec.stored.values())))
    lane.area += register(sum(map(lane.varying_bits, spec.varying)) * spec.has_large_table)
    (_by_room if spec.keeps_room else _by_potential)(lane)
    return Lane(lane.area, lane.stage)
