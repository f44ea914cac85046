"""One step of one neuron, as a pipeline."""

from collections.abc import Mapping, Sequence

from myhdl import always_comb, block, intbv

from snnrtl.rtl.parts.arithmetic import is_negative, saturate
from snnrtl.rtl.parts.dataflow import Dataflow, Value, covering, latest
from snnrtl.rtl.parts.layers.comparison import is_greater
from snnrtl.rtl.parts.layers.constants import product_terms, rounding
from snnrtl.rtl.parts.layers.spike_count import (
    Stalling,
    complement,
    divided,
    looked_up_quotient,
    remainders_of,
    repeated,
)
from snnrtl.rtl.parts.layers.sums import Addend, appended, summed
from snnrtl.rtl.parts.selection import either, gate, inverse
from snnrtl.rtl.parts.signals import Instances, Wire
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared import neuron_ranges
from snnrtl.spec.values import span, unsigned_range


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
    `seen` it leaves what decides the output, for the waves, and in `stirring` the spikes after
    which the neuron may not be at rest.
    """

    def __init__(
        self,
        flow: Dataflow,
        spec: NeuronLayerSpec,
        constants: Mapping[str, Value],
        notes_clips: bool,
        stalling: Stalling | None,
        thresholds: Sequence[int],
    ) -> None:
        self.flow, self.spec, self._constants = flow, spec, dict(constants)
        self._notes_clips, self._stalling, self._thresholds = notes_clips, stalling, thresholds
        self.clipped, self.stirring = list[Value](), list[Value]()
        self.seen: dict[str, Value] = {}

    def step(self, value: Value, old: Mapping[str, Value]) -> tuple[Value, dict[str, Value]]:
        """The output, and each state for the next step. `old` has those that the spec keeps."""
        flow, spec, new = self.flow, self.spec, dict[str, Value]()
        self.seen["input"] = value
        if "bias" not in spec.varying:
            value = flow.delayed_to(latest(value, *old.values()), value)
        drive, levels = [Addend(value, spec.fraction_bits)], ["bias", "rest"]
        if spec.synapse_decay:
            current = self._sum("current", old.get("current"), "synapse_decay", drive, ["bias"])
            new["current"] = self._saturated("current", current, spec.currents.summed)
            self.seen["current"] = (old if spec.current_is_late else new)["current"]
            drive, levels = [Addend(self.seen["current"])], ["rest"]
        was_over = None
        if spec.reset in ("delayed", "subtract", "late"):
            was_over = old.get("fired") or flow.held(self._is_over("was_over", old["potential"]))
        if was_over and spec.reset != "late":
            drive.append(Addend(flow.gate("owed", was_over, self._constant("threshold")), 0, True))
        late = was_over if spec.reset == "late" else None
        potential = self._sum("potential", old.get("potential"), "decay", drive, levels)
        potential = self._saturated("potential", potential, spec.potentials.summed, late)
        if late:
            reset_value = self._constant("reset_value")
            potential = flow.held(flow.choose("late_potential", late, potential, reset_value))
        peak = self.seen["potential"] = potential
        if spec.fire == "never":
            return potential, new | {"potential": potential}

        if "adaptation" in old:
            rise = self.seen["adaptation"] = old["adaptation"]
            raised = flow.add("raised_threshold", self._constant("threshold"), rise)
            self._constants["threshold"] = flow.held(raised)
        if spec.fire == "multi":
            spikes, potential = self._fire_many(potential)
        else:
            self.seen["threshold"] = self._constant("threshold")
            fires = self._is_over("fires", potential)
            spikes = flow.held(fires)
            self.stirring.append(spikes)
            if spec.uses_final_potential:
                potential = self._reset(potential, fires, was_over)
        if "adaptation" in old:
            rises = [Addend(flow.gate("rise", spikes, self._constant("adaptation_step")))]
            new["adaptation"] = self._sum(
                "adaptation", old["adaptation"], "adaptation_decay", rises
            )
        if spec.uses_final_potential and spec.floor:
            floor = self._constant("floor")
            sunk = flow.held(is_greater(flow, "sunk", floor, potential))
            potential = flow.held(flow.choose("floored", sunk, potential, floor))
        new |= {"potential": potential, "fired": spikes}
        if spec.gives_spikes:
            return spikes, new
        flow.drop(spikes)
        return peak if spec.emits == "peaks" else potential, new

    def step_by_room(
        self, value: Value, goes_on: Value, old: Mapping[str, Value]
    ) -> tuple[Value, dict[str, Value]]:
        """As `step`, for a spec that `keeps_room`. `old` means nothing unless it `goes_on`."""
        flow, spec = self.flow, self.spec
        self.seen["input"] = value
        quiet, most_room = self._quiet(), self._constant("most_room")
        if "emptied" in old:
            goes_on = flow.gate("is_kept", goes_on, flow.test("is_full", inverse, old["emptied"]))
        allowance = flow.choose("floored", old["sunk"], old["room"], most_room)
        allowance = flow.choose("allowance", goes_on, quiet, allowance)
        gain = flow.shifted(flow.delayed_to(allowance.stage, value), spec.fraction_bits)
        assert self._stalling
        count, room, too_many = repeated(
            flow, self._stalling, allowance, gain, quiet, spec.most_repeats, spec.is_capped
        )
        new = {"room": room, "sunk": is_greater(flow, "sunk", room, most_room)}
        if too_many:
            self._note_cap(too_many)
            new["emptied"] = too_many
        return count, new

    def restless(self, old: Mapping[str, Value], new: Mapping[str, Value]) -> list[Value]:
        """After `step`: bits of which one is high if the neuron may change without input."""
        flow, causes = self.flow, self.stirring * neuron_ranges.spike_stirs(self.spec)
        for name, calm in neuron_ranges.calm(self.spec).items():
            # A threshold that has just fallen has not met the potential yet.
            state = (old if name == "adaptation" else new)[name]
            state = flow.sized(state, self.spec.states[name]).within(self.spec.states[name])
            ends = []
            if state.values[0] not in calm:
                least = flow.constant(f"least_calm_{name}", calm[0])
                ends.append(is_greater(flow, f"{name}_rises", least, state))
            if state.values[-1] not in calm:
                most = flow.constant(f"most_calm_{name}", calm[-1])
                ends.append(is_greater(flow, f"{name}_falls", state, most))
            causes.append(flow.test(f"{name}_moves", either, ends[0], ends[-1]))
        return causes

    def _constant(self, name: str) -> Value:
        if name not in self._constants:
            self._constants[name] = self.flow.constant(name, self.spec.tables[name][0])
        return self._constants[name]

    def _quiet(self) -> Value:
        """It also works out the threshold, which only the waves show."""
        flow, quiet = self.flow, self._constant("quiet")
        self.seen["threshold"] = flow.add("threshold", quiet, flow.constant("one", 1))
        flow.drop(self.seen["threshold"])
        return quiet

    def _sum(
        self,
        name: str,
        state: Value | None,
        decay: str,
        drive: Sequence[Addend],
        levels: Sequence[str] = (),
    ) -> Value:
        """The decayed state, the drive and the constant levels, in one tree of adders."""
        flow, spec, shift = self.flow, self.spec, self.spec.decay_bits
        terms = []
        if state and any(factors := spec.constants[decay]):
            terms = product_terms(flow, f"old_{name}", state, factors, self._constants.get(decay))
        shared = sum(spec.constants[each][0] for each in levels if each not in spec.varying)
        constant = (shared << shift) + rounding(terms, shift)
        own = [Addend(self._constant(each)) for each in levels if each in spec.varying]
        terms += [term._replace(place=term.place + shift) for term in (*own, *drive)]
        return summed(flow, f"wide_{name}", terms, constant, shift)

    def _saturated(
        self, name: str, value: Value, reached: range, discarded: Value | None = None
    ) -> Value:
        """There is logic only for those ends of the range that the rules can pass."""
        flow, limits = self.flow, self.spec.state_range
        kept = neuron_ranges.clipped(reached, limits)
        ends = [limits[end] for end in (0, -1) if reached[end] not in limits]
        if not ends:
            return flow.sized(value, reached).within(reached)
        wide = flow.sized(value, covering(reached, limits))
        sign = self.spec.state_bits - 1
        top = flow.low_bits(wide, sign, len(wide.wire) - sign)
        clips = clipped = flow.test(f"{name}_clips", _has_both_bits, top)
        if self._notes_clips and discarded:
            is_used = flow.test(f"{name}_is_used", inverse, discarded)
            clipped = flow.test(f"{name}_matters", gate, is_used, clips)
        self.clipped += [clipped] * self._notes_clips
        if ends[1:]:
            flow.drop(clips)
            return flow.held(flow.apply(name, saturate, limits, wide))
        # With one end, the flip-flops' own set and reset inputs do it.
        end = flow.constant(f"{name}_end", ends[0])
        return flow.held(flow.choose(name, clips, flow.sized(wide, kept).within(kept), end))

    def _is_over(self, name: str, potential: Value) -> Value:
        flow, threshold = self.flow, self._constant("threshold")
        if self.spec.fire == "above":
            return is_greater(flow, name, potential, threshold)
        return flow.test(name, inverse, is_greater(flow, f"{name}_not", threshold, potential))

    def _reset(self, potential: Value, fires: Value, was_over: Value | None) -> Value:
        flow, reset = self.flow, self.spec.reset
        if reset == "value":
            reset_value = self._constant("reset_value")
            return flow.held(flow.choose("after_reset", fires, potential, reset_value))
        if reset in ("soft", "subtract"):
            threshold = self._constant("threshold")
            if was_over:
                self.stirring.append(was_over)
                back = flow.gate("given_back", was_over, threshold)
                potential = flow.held(flow.add("restored", potential, back))
            spent = flow.gate("spent", flow.held(fires), threshold)
            return flow.held(flow.subtract("after_reset", potential, spent))
        return potential

    def _note_cap(self, too_many: Value) -> None:
        self.clipped += [too_many] * (self._notes_clips and not self.spec.cap_is_natural)

    def _fire_many(self, potential: Value) -> tuple[Value, Value]:
        flow, spec, quiet = self.flow, self.spec, self._quiet()
        signed = flow.sized(potential, covering(potential.values, span(-2, 0)))
        negative = flow.test("negative", is_negative, signed)
        dividend = flow.gate("dividend", flow.test("positive", inverse, negative), signed)
        dividends = span(0, max(potential.values[-1], 1))
        spikes, remainder, too_many = self._count(
            flow.held(flow.sized(dividend, dividends).within(dividends)), quiet
        )
        if spec.is_capped and spec.max_count < spikes.values[-1]:
            over = is_greater(flow, "over", spikes, flow.constant("most", spec.max_count))
            too_many = flow.test("too_many", either, over, too_many) if too_many else over
        if too_many:
            self._note_cap(too_many)
            spikes = flow.choose("capped", too_many, spikes, flow.constant("cap", spec.max_count))
            spikes = flow.held(spikes)
        if not spec.uses_final_potential or spec.reset == "value":
            flow.drop(remainder)
        if not spec.uses_final_potential:
            return spikes, potential
        if spec.reset == "value":
            fires = is_greater(flow, "fires", potential, quiet)
            self.stirring.append(fires)
            return spikes, self._reset(potential, fires, None)
        is_short = flow.test("is_short", is_negative, remainder)
        owed = flow.apply("less", complement, remainders_of(quiet), quiet)
        remainder = flow.subtract("remainder", remainder, flow.gate("restoring", is_short, owed))
        remainder = flow.sized(remainder, quiet.values).within(span(0, quiet.values[-1]))
        if too_many:
            remainder = flow.gate("emptied", flow.test("in_range", inverse, too_many), remainder)
        below = span(min(potential.values[0], 0), 0)
        chosen = negative, flow.held(remainder), flow.sized(potential, below).within(below)
        return spikes, flow.held(flow.choose("after_reset", *chosen))

    def _count(self, dividend: Value, quiet: Value) -> tuple[Value, Value, Value | None]:
        """The spikes, a remainder that may be a threshold short, and the count's overflow."""
        flow, spec, bits = self.flow, self.spec, self.spec.divided_bits
        remainder, high, too_many = flow.shifted(dividend, -bits), None, None
        can_pass = spec.most_spikes >> bits > spec.most_repeats
        if spec.most_repeats:
            assert self._stalling
            high, room, too_many = repeated(
                flow, self._stalling, quiet, remainder, quiet, spec.most_repeats, can_pass
            )
            remainder = flow.apply("excess", complement, remainders_of(quiet), room)
        elif can_pass:
            too_many = is_greater(flow, "overflow", remainder, quiet)
        if high and not bits:
            return high, remainder, too_many
        if spec.divides_by_table:
            if high:
                left = flow.subtract("left", quiet, flow.sized(room, span(0, quiet.values[-1])))
                left = flow.sized(left, span(0, quiet.values[-1])).within(span(0, quiet.values[-1]))
                dividend = appended(flow, "rest", flow.held(left), dividend, bits)
            turn = self._constants.get("turn")
            low = looked_up_quotient(flow, dividend, turn, spec.quotients, self._thresholds)
        else:
            shorts, remainder = divided(flow, remainder, dividend, bits, quiet)
            low = flow.apply(
                "digits", complement, unsigned_range(bits), flow.joined("shorts", shorts)
            )
        return appended(flow, "count", high, low, bits) if high else low, remainder, too_many
