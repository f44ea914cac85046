"""One step of one neuron, as a pipeline."""

from collections.abc import Mapping

from myhdl import always_comb, block, intbv

from snnrtl.rtl.parts.arithmetic import is_negative, saturate
from snnrtl.rtl.parts.dataflow import Dataflow, Value, covering
from snnrtl.rtl.parts.layers.constants import times
from snnrtl.rtl.parts.selection import either, gate, inverse
from snnrtl.rtl.parts.signals import Instances, Wire
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.values import bits_for, span, unsigned_range


@block
def _has_both_bits(bits: Wire, mixed: Wire) -> Instances:
    """Finds an overflow: the bits above a value's sign do not all repeat it."""
    width, ones = len(bits), (1 << len(bits)) - 1

    @always_comb
    def drive() -> None:
        mixed.next = bits != 0 and bits != intbv(ones)[width:]

    return drive


class Neuron:
    """Writes a neuron's rules into a dataflow.

    `constants` has those that differ between the neurons. The others cost less as logic.
    If it `notes_clips`, `step` leaves a bit in `clipped` for each place that can saturate. In
    `seen` it leaves what decides the output, for the waves.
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
        self.seen: dict[str, Value] = {}

    def step(self, value: Value, old: Mapping[str, Value]) -> tuple[Value, dict[str, Value]]:
        """The output, and each state for the next step. `old` has those that the spec keeps."""
        flow, spec, new = self.flow, self.spec, dict[str, Value]()
        self.seen["input"] = value
        drive = self._plus("bias", flow.shifted(value, spec.fraction_bits))
        if spec.synapse_decay:
            if any(spec.synapse_decay):
                kept = self._decayed("current", old["current"], "synapse_decay")
                drive = flow.held(flow.add("wide_current", kept, drive))
            new["current"] = self._saturated("current", drive)
            drive = self.seen["current"] = (old if spec.current_is_late else new)["current"]
        potential, was_over = self._plus("rest", drive), None
        if spec.reset in ("delayed", "subtract"):
            was_over = old.get("fired") or flow.held(self._is_over("was_over", old["potential"]))
            owed = flow.held(flow.gate("owed", was_over, self._constant("threshold")))
            potential = flow.held(flow.subtract("less_owed", potential, owed))
        if any(spec.decay):
            kept = self._decayed("potential", old["potential"], "decay")
            potential = flow.held(flow.add("wide_potential", kept, potential))
        fired = None
        if spec.reset == "late":
            fired = flow.held(self._is_over("was_over", old["potential"]))
        potential = self._saturated("potential", potential, discarded=fired)
        if fired:
            reset_value = self._constant("reset_value")
            potential = flow.held(flow.choose("late_potential", fired, potential, reset_value))
        peak = self.seen["potential"] = potential
        if spec.fire == "never":
            return potential, new | {"potential": potential}

        if "adaptation" in old:
            rise = self.seen["adaptation"] = old["adaptation"]
            raised = flow.add("raised_threshold", self._constant("threshold"), rise)
            self._constants["threshold"] = flow.held(raised)
        self.seen["threshold"] = self._constant("threshold")
        if spec.fire == "multi":
            spikes, potential = self._fire_many(potential)
        else:
            spikes = flow.held(self._is_over("fires", potential))
            if spec.uses_final_potential:
                potential = self._reset(potential, spikes, was_over)
        if "adaptation" in old:
            new["adaptation"] = self._adapted(old["adaptation"], spikes)
        if spec.uses_final_potential and spec.floor:
            floor = self._constant("floor")
            sunk = flow.held(flow.exceeds("sunk", floor, potential))
            potential = flow.held(flow.choose("floored", sunk, potential, floor))
        new |= {"potential": potential, "fired": spikes}
        if spec.gives_spikes:
            return spikes, new
        flow.drop(spikes)
        return peak if spec.emits == "peaks" else potential, new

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

    def _decayed(self, name: str, state: Value, decay: str) -> Value:
        factors, factor = self.spec.constants[decay], self._constants.get(decay)
        return times(self.flow, f"decayed_{name}", state, factors, factor, self.spec.decay_bits)

    def _adapted(self, adaptation: Value, fired: Value) -> Value:
        flow = self.flow
        rise = flow.gate("rise", fired, self._constant("adaptation_step"))
        if not any(self.spec.constants["adaptation_decay"]):
            return rise
        faded = self._decayed("adaptation", adaptation, "adaptation_decay")
        return flow.held(flow.add("adaptation", faded, rise))

    def _reset(self, potential: Value, fired: Value, was_over: Value | None) -> Value:
        flow, reset = self.flow, self.spec.reset
        if reset == "value":
            return flow.choose("after_reset", fired, potential, self._constant("reset_value"))
        if reset in ("soft", "subtract"):
            threshold = self._constant("threshold")
            if was_over:
                back = flow.gate("given_back", was_over, threshold)
                potential = flow.held(flow.add("restored", potential, back))
            return flow.held(
                flow.subtract("after_reset", potential, flow.gate("spent", fired, threshold))
            )
        return potential

    def _fire_many(self, potential: Value) -> tuple[Value, Value]:
        """Long division by the threshold, one bit of the count in each stage."""
        flow, spec, threshold = self.flow, self.spec, self._constant("threshold")
        bits, remainders = bits_for(spec.spike_range), span(0, max(spec.threshold) - 1)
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
            if place or (spec.uses_final_potential and spec.reset == "soft"):
                remainder = flow.held(flow.choose(f"remainder{place}", short, less, trial))
        spikes = flow.joined("count", [digit for digit, _ in reversed(digits)])
        if spec.max_count < min(spec.most_spikes, unsigned_range(bits)[-1]):
            over = flow.exceeds("over", spikes, flow.constant("most", spec.max_count))
            too_many = flow.test("too_many", either, over, too_many) if too_many else over
        if too_many:
            self.clipped += [too_many] * (self._notes_clips and not spec.cap_is_natural)
            spikes = flow.choose("capped", too_many, spikes, flow.constant("cap", spec.max_count))
            spikes = flow.held(spikes)
        if not spec.uses_final_potential:
            return spikes, potential
        if spec.reset == "value":
            fired = flow.exceeds("fired", spikes, flow.constant("none", 0))
            return spikes, flow.held(self._reset(potential, fired, None))
        remainder = flow.sized(remainder, remainders).within(remainders)
        if too_many:
            remainder = flow.gate("emptied", flow.test("in_range", inverse, too_many), remainder)
        return spikes, flow.held(flow.choose("after_reset", negative, remainder, potential))
