from random import Random

from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.values import span
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.stimulus import draw_max_count
from snnrtl.tb.dense_layer import draw_banks, draw_weights
from snnrtl.tb.neuron_layer import NeuronBench, draw_neurons


class Bench(NeuronBench[RecurrentLayerSpec]):
    spec_type = RecurrentLayerSpec

    def plan(self) -> list[Point]:
        passes = parameter_point("passes", self.spec.feedback.passes > 1, False, True)
        synapse = parameter_point("synapse", "current" in self.spec.states, False, True)
        banks = parameter_point("banks", self.spec.banks > 1, False, True)
        return [*super().plan(), passes, synapse, banks]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        size, inputs = rng.randint(1, 8), span(-draw_max_count(rng, 8), draw_max_count(rng, 8))
        drawn = draw_neurons(rng, size, inputs, fires=True) | draw_weights(rng, size * size)
        parallel = rng.choice((None, drawn["lanes"]))
        drawn |= draw_banks(rng, drawn["lanes"])
        return drawn | {"min_input": inputs[0], "max_input": inputs[-1], "parallel": parallel}
