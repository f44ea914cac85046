from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from random import Random
from typing import ClassVar

import numpy as np

from snnrtl.models.count_conv import convolve_counts
from snnrtl.spec.count_conv import CountConvSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.spec.values import BIT, signed_range
from snnrtl.tb.common.arrays import Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.proof import Proof, wrong_input_bit
from snnrtl.tb.common.stimulus import (
    WORKED_COUNTS,
    alone,
    bit_patterns,
    draw,
    draw_arrangement,
    draw_max_count,
    draw_structure,
    extremes,
    some_lanes,
)

PLANE_PATTERNS = 512


def window(counts: Sequence[int], sums: Iterable[int] | None = None) -> Transaction:
    answer = None if sums is None else [{"sums": tuple(sums)}]
    return Transaction([{"counts": tuple(counts)}], answer=answer)


class Bench(BlockBench[CountConvSpec]):
    spec_type = CountConvSpec
    holds = 4
    waves: ClassVar = {
        "planes": ("datapath_planes_tvalid", "datapath_planes_tlast", "datapath_planes_tdata"),
        "kernel 0": (
            "datapath_kernel0_total",
            "datapath_shift_add_first",
            "datapath_shift_add_lane0_state",
        ),
    }

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        return {DATA_OUT: [{"sums": convolve_counts(self.spec, [beats[0]["counts"]])[0]}]}

    def predict_batch(self, batch: Batch, settings: Beat) -> Columns:
        sums = convolve_counts(self.spec, batch.fields["counts"].tolist())
        return {DATA_OUT: {"sums": np.array(sums)}}

    def cycles(self, transaction: Transaction) -> int:
        spec = self.spec
        if spec.skip_empty and not any(transaction.beats[0]["counts"]):
            return 1
        return -(-spec.count_bits // (spec.radix.bit_length() - 1))

    def examples(self, rng: Random) -> Stimulus:
        """One count alone gives its weights, that many times."""
        spec, kernels = self.spec, self.spec.split(self.spec.weights)
        yield window((0,) * spec.size, [0] * spec.kernels)
        for tap in some_lanes(rng, spec.size):
            for spikes, code in ((1, 1), *WORKED_COUNTS):
                if spikes in spec.count_range:
                    yield window(alone(spec.size, tap, spikes), (code * k[tap] for k in kernels))

    def corners(self, rng: Random) -> Stimulus:
        """Each kernel's least and greatest sum, with empty windows in between."""
        spec = self.spec
        kernels, empty = spec.split(spec.weights), window((0,) * spec.size)
        for n, sign in product(some_lanes(rng, spec.kernels), (-1, 1)):
            yield window([spec.max_count * (sign * weight > 0) for weight in kernels[n]])
            yield empty
        yield from (window((count,) * spec.size) for count in extremes(spec.count_range))
        # No bit may pass for an empty window.
        for tap, bit in product(some_lanes(rng, spec.size), range(spec.count_bits)):
            yield window(alone(spec.size, tap, 1 << bit))

    def patterns(self, rng: Random) -> Stimulus:
        """Each pattern in all planes at once; then noise, for tables that span several planes."""
        spec, full = self.spec, (self.spec.max_count + 1).bit_length() - 1
        for bits in bit_patterns(spec.size):
            yield window([bit * ((1 << full) - 1) for bit in bits])
        for _ in range(PLANE_PATTERNS if spec.size > 9 or spec.radix > 2 else 0):
            yield window([rng.choice(BIT) * rng.choice(spec.count_range) for _ in range(spec.size)])

    def random(self, rng: Random) -> Iterator[Transaction]:
        spec = self.spec
        while True:
            yield window(draw(rng, spec.count_range if rng.random() < 0.8 else range(1), spec.size))

    def plan(self) -> list[Point]:
        spec, kernel = self.spec, self.spec.split(self.spec.weights)[0]
        least, most = (spec.max_count * sum(end(w, 0) for w in kernel) for end in (min, max))
        return [
            point(
                CORNER,
                "corners",
                empty=lambda seen: not any(seen.given("counts")),
                lowest=lambda seen: seen.result("sums")[0] == least,
                highest=lambda seen: seen.result("sums")[0] == most,
            ),
            parameter_point("radix", spec.radix, 2, 8, 256),
            parameter_point("skip_empty", spec.skip_empty, False, True),
            parameter_point("packing", spec.packing, "none", "xc7"),
            parameter_point("bank", spec.kernels > 1, False, True),
        ]

    @staticmethod
    def proofs() -> Iterator[Proof]:
        for radix, packing in product((2, 4, 8), ("none", "xc7")):
            spec = CountConvSpec(
                weights=(-8, 7, 3),
                arrangement="1+2",
                weight_bits=4,
                max_count=7,
                radix=radix,
                packing=packing,
            )
            defines = {
                "INPUTS": spec.size,
                "COUNT_BITS": spec.count_bits,
                "WEIGHT_BITS": spec.weight_bits,
                "WEIGHTS": spec.weight_field(spec.size).literal(spec.weights),
                "RESULT_BITS": spec.total.bits,
                "SIGNED": 0,
                "LATENCY": spec.digits.places + spec.depth + 2,
            }
            name = f"dot product, radix {radix}, packing {packing}"
            blocks, depth = {"count_conv": spec.settings()}, 2 * spec.digits.places + spec.depth + 7
            yield Proof(name, "dot_product.v", blocks, defines, wrong_input_bit(5), depth)

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        taps, kernels, bits = rng.randint(1, 12), rng.randint(1, 3), rng.randint(1, 12)
        return draw_structure(rng) | {
            "weights": draw(rng, signed_range(bits), taps * kernels),
            "kernels": kernels,
            "weight_bits": bits,
            "arrangement": draw_arrangement(rng, taps),
            "max_count": draw_max_count(rng, 10),
            "radix": 2 ** rng.randint(1, 5),
            "skip_empty": rng.random() < 0.7,
        }

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec = self.spec
        return [Batch({"counts": take(arrays, "counts", ("N", spec.size), spec.count_range)})]

    def to_arrays(self, columns: Columns) -> Arrays:
        return columns[DATA_OUT]
