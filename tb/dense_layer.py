from collections.abc import Iterable, Mapping
from random import Random
from typing import Any, ClassVar

from snnrtl.models.dense_layer import weigh
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.shared.activity import Events
from snnrtl.spec.values import signed_range
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Stimulus, Transaction
from snnrtl.tb.common.plan import Point, parameter_point
from snnrtl.tb.common.stimulus import alone, draw, draw_max_count, some_lanes
from snnrtl.tb.families.images import in_rows
from snnrtl.tb.families.layers import LayerBench, Step, by_sign, draw_divisor


def draw_weights(rng: Random, count: int) -> dict[str, Any]:
    bits = rng.randint(1, 9)
    return {"weight_bits": bits, "weights": draw(rng, signed_range(bits), count)}


def draw_dense(rng: Random, inputs: int) -> dict[str, Any]:
    outputs = rng.randint(1, 12)
    lanes = draw_divisor(rng, outputs)
    return draw_weights(rng, inputs * outputs) | {
        "inputs": inputs,
        "outputs": outputs,
        "input_lanes": draw_divisor(rng, inputs),
        "output_lanes": lanes,
        "parallel": rng.choice((None, lanes * rng.randint(1, outputs // lanes))),
    }


class Bench(LayerBench[DenseLayerSpec]):
    spec_type = DenseLayerSpec
    waves: ClassVar = {
        "events": tuple(f"datapath_events_{wire}" for wire in ("tvalid", "tdata", "tlast")),
        "output 0": (
            *(f"datapath_orders_{order}" for order in ("change", "double", "hand_over")),
            "datapath_bank_output0_total",
        ),
    }

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: weigh(self.spec, samples)}

    def cycles(self, transaction: Transaction) -> int:
        """By the spikes that there are: silence must cost nothing."""
        total = 0
        for step in self.steps_of(transaction.beats):
            planes = max(1, max(step).bit_length())
            beats = [beat for beat in in_rows(step, self.spec.input_lanes) if any(beat)]
            empty = sum(not any(v >> p & 1 for v in beat) for beat in beats for p in range(planes))
            total += self.spec.cycles_for(Events(sum(map(int.bit_count, step)) + empty, planes))
        return total

    def examples(self, rng: Random) -> Stimulus:
        """One count alone gives its weights, that many times."""
        spec = self.spec
        for place in some_lanes(rng, spec.inputs):
            counts = dict.fromkeys((1, spec.max_input, rng.randint(1, spec.max_input)))
            steps = [alone(spec.inputs, place, count) for count in counts]
            weights = spec.rows[:, place].tolist()
            yield self.sample(steps, [[n * weight for weight in weights] for n in counts])

    def extreme_steps(self, rng: Random) -> Iterable[Step]:
        rows = [self.spec.rows[n].tolist() for n in some_lanes(rng, self.spec.outputs)]
        return by_sign(rows, self.spec.max_input)

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            *super().plan(),
            self.range_point(),
            parameter_point("counts", spec.max_input > 1, False, True),
            parameter_point("passes", spec.passes > 1, False, True),
            parameter_point("short_last_pass", spec.outputs % spec.accumulators > 0, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return draw_dense(rng, rng.randint(1, 18)) | {"max_input": draw_max_count(rng, 6)}
