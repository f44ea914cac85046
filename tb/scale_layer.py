from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import floor
from random import Random
from typing import Any, ClassVar

from snnrtl.models.scale_layer import model
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.scale_layer import ScaleLayerSpec
from snnrtl.spec.values import signed_range, span
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import Stimulus
from snnrtl.tb.common.plan import Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import draw, draw_max_count, ends
from snnrtl.tb.families.layers import LayerBench, Step, draw_divisor, values_in

WORKED_STEPS = 8
NEAR_ZERO = 4


def draw_scale(rng: Random, size: int) -> dict[str, Any]:
    count = rng.choice((1, draw_divisor(rng, size)))
    any_sign = signed_range(rng.randint(1, 7))
    return {
        "size": size,
        "lanes": min(draw_divisor(rng, size) for _ in range(2)),
        "factors": draw(rng, rng.choice((any_sign, span(1, any_sign.stop))), count),
        "shift": rng.choice((0, rng.randint(1, 6))),
        "offset": rng.choice((0, rng.randint(-40, 40))),
    }


class Bench(LayerBench[ScaleLayerSpec]):
    spec_type = ScaleLayerSpec
    waves: ClassVar = {"result": ("results_tvalid", "results_tready", "results_tdata")}

    def model(self, samples: Array) -> Mapping[str, Array]:
        return {DATA_OUT: model(self.spec)(samples)}

    def _exact(self, values: Iterable[int]) -> list[Fraction]:
        factors, divisor = self.spec.factors, 2**self.spec.shift
        return [Fraction(x * factors[n % len(factors)], divisor) for n, x in enumerate(values)]

    def examples(self, rng: Random) -> Stimulus:
        """In fractions, with no shift: the nearest whole number, and of two the greater."""
        for _ in range(WORKED_STEPS):
            step = draw(rng, self.spec.input_range, self.spec.size)
            rounded = (floor(each + Fraction(1, 2)) for each in self._exact(step))
            yield self.sample([step], [[each + self.spec.offset for each in rounded]])

    def extreme_steps(self, rng: Random) -> Iterable[Step]:
        """The ends of the range meet every factor anyway. These show the rounding about zero."""
        low, high = ends(self.spec.input_range)
        return ([x] * self.spec.size for x in span(max(low, -NEAR_ZERO), min(high, NEAR_ZERO)))

    def plan(self) -> list[Point]:
        spec = self.spec

        def halves(seen: Seen) -> list[Fraction]:
            return [each for each in self._exact(values_in(seen.beats)) if each.denominator == 2]

        rounding = point(
            "half",
            "corners",
            above_zero=lambda seen: max(halves(seen), default=0) > 0,
            below_zero=lambda seen: min(halves(seen), default=0) < 0,
        )
        return [
            *super().plan(),
            self.range_point(),
            rounding,
            parameter_point("factors_vary", spec.factors_vary, False, True),
            parameter_point("negative_factor", min(spec.factors) < 0, False, True),
            parameter_point("signed_output", spec.output.values[0] < 0, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        inputs = {"min_input": rng.choice((0, -draw_max_count(rng, 8)))}
        inputs["max_input"] = draw_max_count(rng, 8)
        return draw_scale(rng, rng.choice((1, 2, 4, 6, 8))) | inputs
