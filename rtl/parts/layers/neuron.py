"""One step of one neuron, as a pipeline."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from myhdl import always_comb, block, intbv

from snnrtl.rtl.parts.arithmetic import is_negative, saturate
from snnrtl.rtl.parts.dataflow import Dataflow, Value, covering
from snnrtl.rtl.parts.selection import either, gate, inverse
from snnrtl.rtl.parts.signals import Instances, Wire
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.values import BIT, span, unsigned_range


class State(NamedTuple):
    """None where nothing need be kept."""

    potential: Value | None
    current: Value | None
    fired: Value | None


def state_ranges(spec: NeuronLayerSpec) -> list[range | None]:
    """Of each field of `State`. To keep a spike costs less than to compare with it again."""
    keeps_spike = spec.reset == "delayed" and any(spec.decay) and not spec.floor
    kept = spec.keeps_potential, spec.keeps_current
    return [*(spec.state_range if each else None for each in kept), BIT if keeps_spike else None]


def _signed_digits(number: int) -> list[tuple[int, int]]:
    """The fewest powers of two that give it, each as its sign and its place."""
    digits, place = [], 0
    while number:
        if number & 1:
            digits.append((2 - number % 4, place))
            number -= digits[-1][0]
        number, place = number >> 1, place + 1
    return digits


@block
def _has_both_bits(bits: Wire, mixed: Wire) -> Instances:
    width, ones = len(bits), (1 << len(bits)) - 1

    @always_comb
    def drive() -> None:
        mixed.next = bits != 0 and bits != intbv(ones)[width:]

    return drive


class Neuron:
    """`constants` has those that differ between the neurons. The others cost less as logic.

    If it `notes_clips`, `step` leaves a bit in `clipped` for each place that can saturate.
    """

    def __init__(
        self,
        flow: Dataflow,
        spec: NeuronLayerSpec,
        constants: Mapping[str, Value],
        notes_clips: bool,
    ) -> None:
        self.flow, self.spec, self._constants = flow, spec, dict(constants)
        self._notes_clips, self.clipped = notes_clips, list[Value]()

    def step(self, value: Value, old: State) -> tuple[Value, State]:
        flow, spec = self.flow, self.spec
        drive, current = self._plus("bias", flow.shifted(value, spec.fraction_bits)), None
        if spec.synapse_decay:
            if old.current:
                kept = self._decayed("synapse_decay", old.current)
                drive = flow.held(flow.add("current", kept, drive))
            drive = self._saturated("current_limit", drive)
            current = old.current and drive
        potential, was_over = self._plus("rest", drive), None
        if old.potential and spec.reset in ("delayed", "subtract"):
            was_over = old.fired or flow.held(self._is_over("was_over", old.potential))
            owed = flow.held(flow.gate("owed", was_over, self._constant("threshold")))
            potential = flow.held(flow.subtract("after_spike", potential, owed))
        if old.potential and any(spec.decay):
            kept = self._decayed("decay", old.potential)
            potential = flow.held(flow.add("potential", kept, potential))
        fired = None
        if old.potential and spec.reset == "late":
            fired = flow.held(self._is_over("was_over", old.potential))
        potential = self._saturated("potential_limit", potential, discarded=fired)
        if fired:
            potential = flow.held(
                flow.choose("late", fired, potential, self._constant("reset_value"))
            )
        if spec.fire == "never":
            return potential, State(old.potential and potential, current, None)

        if spec.fire == "multi":
            spikes, potential = self._fire_many(potential)
        else:
            spikes = flow.held(self._is_over("fires", potential))
            potential = self._reset(potential, spikes, was_over) if old.potential else potential
        if old.potential and spec.floor:
            floor = self._constant("floor")
            sunk = flow.held(flow.exceeds("sunk", floor, potential))
            potential = flow.held(flow.choose("floored", sunk, potential, floor))
        return spikes, State(old.potential and potential, current, old.fired and spikes)

    def _constant(self, name: str) -> Value:
        if name not in self._constants:
            self._constants[name] = self.flow.constant(name, self.spec.constants[name][0])
        return self._constants[name]

    def _plus(self, name: str, value: Value) -> Value:
        if not any(self.spec.constants[name]):
            return value
        return self.flow.held(self.flow.add(f"with_{name}", value, self._constant(name)))

    def _saturated(self, name: str, value: Value, discarded: Value | None = None) -> Value:
        """There is no logic where the value cannot leave the range."""
        flow, limits = self.flow, self.spec.state_range
        if covering(value.values, limits) == limits:
            return value
        wide = flow.sized(value, covering(value.values, limits))
        if self._notes_clips:
            sign = self.spec.state_bits - 1
            top = flow.low_bits(wide, sign, len(wide.wire) - sign)
            clipped = flow.test(f"{name}_clips", _has_both_bits, top)
            if discarded:
                is_used = flow.test(f"{name}_is_used", inverse, discarded)
                clipped = flow.test(f"{name}_matters", gate, is_used, clipped)
            self.clipped.append(clipped)
        return flow.held(flow.apply(name, saturate, limits, wide))

    def _is_over(self, name: str, potential: Value) -> Value:
        flow, threshold = self.flow, self._constant("threshold")
        if self.spec.fire == "above":
            return flow.exceeds(name, potential, threshold)
        return flow.test(name, inverse, flow.exceeds(f"{name}_not", threshold, potential))

    def _decayed(self, name: str, state: Value) -> Value:
        """Shifts and adders: a term for each bit that any neuron's factor has.

        Where all have one factor, a run of ones may cost less as a difference.
        """
        flow, bits = self.flow, self.spec.decay_bits
        factors: Sequence[int] = self.spec.constants[name]
        if set(factors) == {1 << bits}:
            return state
        always, ever, terms = reduce(and_, factors), reduce(or_, factors), []
        for place in range(ever.bit_length()):
            if always >> place & 1:
                terms.append((state, place))
            elif ever >> place & 1:
                has_it = flow.low_bits(self._constant(name), place, 1)
                terms.append((flow.gate(f"{name}_bit{place}", has_it, state), place))
        digits, taken_off = _signed_digits(ever), []
        if always == ever and len(digits) < len(terms):
            terms = [(state, place) for sign, place in digits if sign > 0]
            taken_off = [(state, place) for sign, place in digits if sign < 0]
        if ever % (1 << bits):
            terms.insert(0, (flow.constant(f"{name}_half", 1), bits - 1))
        ends = [
            end * max(factors) + (1 << bits) // 2 for end in (state.values[0], state.values[-1])
        ]
        product = flow.total(name, terms)
        if taken_off:
            excess = flow.total(f"{name}_excess", taken_off)
            product = flow.held(flow.subtract(f"{name}_net", product, excess))
        return flow.shifted(product.within(covering(span(*ends), span(-1, 0))), -bits)

    def _reset(self, potential: Value, fired: Value, was_over: Value | None) -> Value:
        flow, reset = self.flow, self.spec.reset
        if reset == "value":
            return flow.choose("reset", fired, potential, self._constant("reset_value"))
        if reset in ("soft", "subtract"):
            threshold = self._constant("threshold")
            if was_over:
                back = flow.gate("given_back", was_over, threshold)
                potential = flow.held(flow.add("restored", potential, back))
            return flow.held(
                flow.subtract("reset", potential, flow.gate("spent", fired, threshold))
            )
        return potential

    def _fire_many(self, potential: Value) -> tuple[Value, Value]:
        """Long division by the threshold, one bit of the count in each stage."""
        flow, spec, threshold = self.flow, self.spec, self._constant("threshold")
        bits, remainders = spec.output.bits, span(0, max(spec.threshold) - 1)
        signed = flow.sized(potential, covering(potential.values, span(-1, 1 << bits)))
        negative = flow.test("negative", is_negative, signed)
        dividend = flow.gate("dividend", flow.test("positive", inverse, negative), signed)
        dividend = flow.held(dividend.within(span(0, max(potential.values[-1], 1 << bits))))
        remainder, too_many = flow.shifted(dividend, -bits), None
        if spec.most_spikes >> bits:
            too_many = flow.test("overflow", inverse, flow.exceeds("fits", threshold, remainder))
        digits = []
        for place in reversed(range(bits)):
            remainder = flow.sized(remainder, remainders).within(remainders)
            trial = flow.add(
                f"trial{place}", flow.shifted(remainder, 1), flow.low_bits(dividend, place, 1)
            )
            less = flow.subtract(f"less{place}", trial, threshold)
            short = flow.test(f"short{place}", is_negative, less)
            digits.append((flow.held(flow.test(f"digit{place}", inverse, short)), place))
            if place or (spec.keeps_potential and spec.reset == "soft"):
                remainder = flow.held(flow.choose(f"remainder{place}", short, less, trial))
        spikes = flow.joined("count", [digit for digit, _ in reversed(digits)])
        if spec.max_count < min(spec.most_spikes, unsigned_range(bits)[-1]):
            over = flow.exceeds("over", spikes, flow.constant("most", spec.max_count))
            too_many = flow.test("too_many", either, over, too_many) if too_many else over
        if too_many:
            self.clipped += [too_many] * (self._notes_clips and not spec.cap_is_natural)
            spikes = flow.choose("capped", too_many, spikes, flow.constant("cap", spec.max_count))
            spikes = flow.held(spikes)
        if not spec.keeps_potential:
            return spikes, potential
        if spec.reset == "value":
            fired = flow.exceeds("fired", spikes, flow.constant("none", 0))
            return spikes, flow.held(self._reset(potential, fired, None))
        remainder = flow.sized(remainder, remainders).within(remainders)
        if too_many:
            remainder = flow.gate("emptied", flow.test("in_range", inverse, too_many), remainder)
        return spikes, flow.held(flow.choose("left", negative, remainder, potential))
