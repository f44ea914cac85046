from collections.abc import Iterable, Mapping
from math import gcd
from random import Random
from typing import Any, ClassVar

from snnrtl.models.dense_layer import weigh
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.shared.banks import BankedSpec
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


def draw_banks(rng: Random, lanes: int) -> dict[str, Any]:
    """For beats of so many lanes."""
    size = rng.choice([n for n in (1, 1, 1, 2, 3, 4) if lanes % n == 0])
    return {
        "table_inputs": size,
        "banks": rng.randint(1, min(6, lanes // size)),
        "block_ram": rng.random() < 0.2,
        "packing": rng.choice(("none", "none", "xc7")),
    }


def bank_points(spec: BankedSpec) -> list[Point]:
    return [
        parameter_point("banks", spec.banks > 1, False, True),
        parameter_point("tables", spec.table_inputs > 1, False, True),
        parameter_point("packed", spec.packed, False, True),
    ]


def draw_dense(rng: Random, inputs: int, outputs: int = 0) -> dict[str, Any]:
    outputs = outputs or rng.randint(1, 12)
    lanes, input_lanes = draw_divisor(rng, gcd(outputs, 60)), draw_divisor(rng, gcd(inputs, 240))
    return draw_weights(rng, inputs * outputs) | {
        **draw_banks(rng, input_lanes),
        "inputs": inputs,
        "outputs": outputs,
        "input_lanes": input_lanes,
        "output_lanes": lanes,
        "parallel": rng.choice((None, lanes * rng.randint(1, outputs // lanes))),
    }


class Bench(LayerBench[DenseLayerSpec]):
    spec_type = DenseLayerSpec
    waves: ClassVar = {
        "bank 0": ("datapath_reads_tvalid", "datapath_sums_bank0_address", "datapath_reads_tlast"),
        "output 0": ("datapath_sums_orders_hand_over", "datapath_sums_output0_total"),
    }

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: weigh(self.spec, samples)}

    def cycles(self, transaction: Transaction) -> int:
        """By the spikes that there are: silence must cost nothing."""
        total = 0
        for step in self.steps_of(transaction.beats):
            planes = max(1, max(step).bit_length())
            beats = in_rows(step, self.spec.input_lanes)
            banks = [
                [[beat[n] for n in lanes] for beat in beats] for lanes in self.spec.lanes_of_banks
            ]
            reads = sum(max(self._reads(bank, p) for bank in banks) for p in range(planes))
            total += self.spec.cycles_for(reads)
        return total

    def _reads(self, beats: list[list[int]], plane: int) -> int:
        """One for each group with a bit in this plane, and for each stored beat with none."""
        groups = (
            in_rows(beat, self.spec.table_inputs) for beat in [*filter(any, beats[:-1]), beats[-1]]
        )
        return sum(max(1, sum(any(v >> plane & 1 for v in g) for g in own)) for own in groups)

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
            *bank_points(spec),
            parameter_point("counts", spec.max_input > 1, False, True),
            parameter_point("passes", spec.passes > 1, False, True),
            parameter_point("short_last_pass", spec.outputs % spec.accumulators > 0, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return draw_dense(rng, rng.randint(1, 18)) | {"max_input": draw_max_count(rng, 6)}
