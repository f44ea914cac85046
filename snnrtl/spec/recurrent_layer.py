from collections.abc import Collection
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.banks import BankedSpec
from snnrtl.spec.shared.layer import (
    MOST_LANES,
    Steps,
    weight_rows,
    weighted_range,
)
from snnrtl.spec.shared.weights import LayerWeights

if TYPE_CHECKING:
    from snnrtl.spec.shared.weight_array import Rows

CYCLES_AROUND_THE_LOOP = 24


@dataclass(frozen=True, kw_only=True)
class RecurrentLayerSpec(BankedSpec, NeuronLayerSpec):
    weight_bits: int = parameter(5, Whole(1, 32), "width of a two's-complement weight")
    weights: Collection[int] | None = parameter(
        None, LayerWeights(), "for each neuron, one from each; or a test pattern"
    )
    parallel: int | None = parameter(
        None,
        Whole(1, MOST_LANES),
        "neurons that one pass over the spikes sums; by default all",
        hardware=True,
    )

    def check(self) -> None:
        if self.fire == "never":
            raise InputError("fire is never, and only spikes can be fed back; choose another")
        if not self.gives_spikes:
            raise InputError(f"emits is {self.emits}; allowed where spikes are fed back: spikes")
        super().check()
        self.feedback.check()

    @cached_property
    def rows(self) -> "Rows":
        return weight_rows(self.weights, self.weight_range, self.neurons, self.neurons)

    @cached_property
    def cells(self) -> NeuronLayerSpec:
        """The neurons alone, whose input includes the feedback."""
        fed_back = weighted_range(self.rows, self.max_count if self.fire == "multi" else 1)
        own = {item.name: getattr(self, item.name) for item in fields(NeuronLayerSpec)}
        own |= {"min_input": self.min_input + fed_back[0]}
        return NeuronLayerSpec.from_settings(own | {"max_input": self.max_input + fed_back[-1]})

    @cached_property
    def feedback(self) -> DenseLayerSpec:
        return DenseLayerSpec(
            max_input=self.output.values[-1],
            weight_bits=self.weight_bits,
            inputs=self.neurons,
            outputs=self.neurons,
            weights=self.weights,
            input_lanes=self.lanes,
            output_lanes=self.lanes,
            parallel=self.parallel,
            **self.banking,
        )

    @cached_property
    def output(self) -> Steps:
        return self.cells.output

    @property
    def keeps_state(self) -> bool:
        return True

    @property
    def longest_silence(self) -> int:
        return self.cells.longest_silence + self.feedback.step_cycles + CYCLES_AROUND_THE_LOOP

    @property
    def step_cycles(self) -> int:
        return self.input.beats + self.longest_silence
