"""Neurons on streams of events: a step visits only the words that can change."""

from dataclasses import dataclass
from functools import cached_property

from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.shared import neuron_ranges
from snnrtl.spec.shared.layer import Steps

CYCLES_BETWEEN_STEPS = 8  # beside the pipeline's
_BITS_A_LEVEL = 2
_MOST_LEAF_BITS = 5
_LEAF_ADDRESS_BITS = 8  # a deeper LUT RAM is slow, so the lowest level grows wider


def mark_levels(address_bits: int) -> list[int]:
    """The address bits that each level of live marks deals with, from the root down."""
    leaf = min(max(_BITS_A_LEVEL, address_bits - _LEAF_ADDRESS_BITS), _MOST_LEAF_BITS)
    if address_bits < leaf + _BITS_A_LEVEL:
        return [address_bits]
    levels, odd = divmod(address_bits - leaf, _BITS_A_LEVEL)
    return [_BITS_A_LEVEL + odd, *[_BITS_A_LEVEL] * (levels - 1), leaf]


@dataclass(frozen=True, kw_only=True)
class EventNeuronLayerSpec(NeuronLayerSpec):
    @cached_property
    def input(self) -> Steps:
        return Steps(self.neurons, self.lanes, self.input_range, sparse=True)

    @cached_property
    def sweeps(self) -> bool:
        """Its neurons are never at rest, so each step visits all."""
        return neuron_ranges.never_rests(self)

    @cached_property
    def queues_restless(self) -> bool:
        can_stir = bool(neuron_ranges.calm(self)) or neuron_ranges.spike_stirs(self)
        return can_stir and not self.sweeps and self.input.beats > 1

    @property
    def visits_without_input(self) -> bool:
        return self.queues_restless or (self.sweeps and self.input.beats > 1)

    @property
    def marks_words(self) -> bool:
        """A word's first visit in a sample may come in any step."""
        return bool(self.states) and not self.sweeps and self.input.beats > 1

    @property
    def table_words(self) -> int:
        """A beat's number is the address, or its low bits are."""
        words = super().table_words
        return words if words.bit_count() == 1 else self.input.beats

    @property
    def longest_silence(self) -> int:
        """Words that are visited without input may give no output."""
        if self.visits_without_input:
            return self.step_cycles
        return super().longest_silence + CYCLES_BETWEEN_STEPS

    @property
    def step_cycles(self) -> int:
        visits = self.input.beats * (1 + self.most_repeats)
        return visits + self.most_stages + CYCLES_BETWEEN_STEPS
