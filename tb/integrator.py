from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from random import Random

import numpy as np

from snnrtl.models.integrator import integrate, integrate_all
from snnrtl.spec.integrator import IntegratorSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.tb.common.arrays import Array, Columns
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import Deadline, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, parameter_point, point
from snnrtl.tb.common.proof import Bug, Proof
from snnrtl.tb.common.stimulus import (
    alone,
    bit_patterns,
    draw,
    draw_max_count,
    extremes,
    some_lanes,
)
from snnrtl.tb.families.dot_product import DotProductBench
from snnrtl.tb.families.loads import load

LOOKUP_LOAD_CYCLES = 11

LONE_RESULTS = 5


def _proof(name: str, spec: IntegratorSpec, load_cycles: int) -> Proof:
    latency = spec.digits.places + spec.depth + 2
    defines = {
        "INPUTS": spec.inputs,
        "COUNT_BITS": spec.count_bits,
        "WEIGHT_BITS": spec.weight_bits,
        "RESULT_BITS": spec.potential.bits,
        "SIGNED": int(spec.signed),
        "LATENCY": latency,
    }
    never_cleared = Bug(r"\bfirst \? 0", "first && 0 ? 0")
    depth = load_cycles + latency + spec.digits.places + 5
    blocks = {"integrator": spec.settings()}
    return Proof(f"dot product, {name}", "dot_product.v", blocks, defines, never_cleared, depth)


class Bench(DotProductBench[IntegratorSpec]):
    spec_type = IntegratorSpec
    holds = 4

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        potential = integrate(self.spec, beats[0]["counts"], settings["weights"])
        return {DATA_OUT: [{"potential": potential}]}

    def predict_batch(self, batch: Batch, settings: Beat) -> Columns:
        rows = batch.fields["counts"].tolist()
        potentials = integrate_all(self.spec, rows, settings["weights"])
        return {DATA_OUT: {"potential": np.array(potentials)}}

    @property
    def result_cycles(self) -> int:
        return -(-self.spec.count_bits // (self.spec.radix.bit_length() - 1))

    def beats(self, counts: Sequence[int], rng: Random) -> list[Beat]:
        return [{"counts": tuple(counts)}]

    def batches(self, counts: Array) -> Iterable[Batch]:
        return [Batch({"counts": counts})]

    def corners(self, rng: Random) -> Stimulus:
        spec = self.spec
        yield from super().corners(rng)
        for weight in extremes(spec.weight_range):
            yield load(spec, (weight,) * spec.inputs)
            for count in extremes(spec.count_range):
                yield Transaction(self.beats((count,) * spec.inputs, rng))
        # Odd weights, so that a bit which a right shift lost would show.
        yield load(spec, [weight | 1 if weight else -1 for weight in self._weights(rng)])
        for lane in some_lanes(rng, spec.inputs):
            for count in extremes(spec.count_range):
                yield Transaction(self.beats(alone(spec.inputs, lane, count), rng))

    def deadlines(self, rng: Random) -> Iterator[Deadline]:
        """Lone counts, at whatever moment the idle block is in."""
        spec, places = self.spec, self.result_cycles
        setting, cycles = [load(spec, self._weights(rng))], places + spec.depth + 2 + (places > 1)
        for _ in range(LONE_RESULTS):
            counts = Transaction(self.beats(draw(rng, spec.count_range, spec.inputs), rng))
            yield Deadline([*setting, counts], cycles, at_once=not setting)
            setting = []

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            *super().plan(),
            point(
                "counts",
                "corners",
                top_bit=lambda seen: max(seen.given("counts")) >> spec.count_bits - 1 > 0,
                sign_bit=lambda seen: min(seen.given("counts")) < 0,
                odd_result_shifted_right=lambda seen: (
                    spec.order == "lsb" and seen.result("potential") % 2
                ),
            ),
            parameter_point("radix", spec.radix, 2, 4, 8, 16),
            parameter_point("order", spec.order, "msb", "lsb"),
            parameter_point("max_count", spec.max_count, 1, 255, 300, 1023),
            parameter_point("padded", spec.digits.padded_bits > spec.count_bits, False, True),
            parameter_point("packing", spec.packing, "none", "xc7"),
        ]

    @staticmethod
    def proofs() -> Iterator[Proof]:
        for radix, order, signed in product((2, 4, 8, 16), ("msb", "lsb"), (False, True)):
            spec = IntegratorSpec(
                inputs=2, weight_bits=3, max_count=31, radix=radix, order=order, signed=signed
            )
            yield _proof(f"radix {radix}, {order}{', signed' * signed}", spec, 0)
        for packing in ("none", "xc7"):
            spec = IntegratorSpec(
                inputs=3, weight_bits=2, max_count=3, arrangement="2+1", packing=packing
            )
            yield _proof(f"lookup units, packing {packing}", spec, LOOKUP_LOAD_CYCLES)

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return DotProductBench.draw_settings(rng) | {
            "max_count": draw_max_count(rng, 14),
            "radix": 2 ** rng.randint(1, 5),
            "order": rng.choice(("msb", "lsb")),
            "signed": rng.random() < 0.5,
        }

    def patterns(self, rng: Random) -> Stimulus:
        """Each pattern is one bit plane; the planes take turns."""
        spec = self.spec
        places = [1 << bit for bit in range(spec.count_bits)]
        if spec.signed:
            places[-1] *= -1
        yield load(spec, self._weights(rng))
        for n, bits in enumerate(bit_patterns(spec.inputs)):
            yield Transaction(self.beats([bit * places[n % len(places)] for bit in bits], rng))

    def _weights(self, rng: Random) -> tuple[int, ...]:
        return draw(rng, self.spec.weight_range, self.spec.inputs)
