from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from heapq import nsmallest
from itertools import product
from random import Random
from typing import ClassVar

import numpy as np

from snnrtl.errors import InputError
from snnrtl.models.lut_conv import convolve, convolve_all
from snnrtl.spec.lut_conv import LutConvSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Beat
from snnrtl.spec.values import BIT, signed_range
from snnrtl.tb.common.arrays import Arrays, Columns, take
from snnrtl.tb.common.batch import Batch, load_batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.proof import Bug, Proof
from snnrtl.tb.common.stimulus import (
    alone,
    bit_patterns,
    draw,
    draw_arrangement,
    draw_spikes,
    ends,
    load,
    some_lanes,
)

MOST_ENTRIES_A_TAP = 11  # a table of six taps has 64
SUMS_KEPT = 512
# Cycles for the load, and for two windows after it.
PROOF_DEPTHS = {"4+4+1": 37, "4+5": 53, "9": 53, "sum": 6}


def window(spikes: Sequence[int], answer: Beat | None = None) -> Transaction:
    return Transaction([{"spikes": tuple(spikes)}], answer=[answer] if answer else None)


def windows_near(kernel: Sequence[int], threshold: int) -> Iterator[list[int]]:
    """The windows whose sums come nearest to the threshold, from below and from above."""
    masks = {0: 0}
    for tap, weight in enumerate(kernel):
        masks |= {total + weight: mask | 1 << tap for total, mask in masks.items()}
        kept = nsmallest(SUMS_KEPT, masks, key=lambda total: abs(total - threshold))
        masks = {total: masks[total] for total in kept}
    totals = sorted(masks)
    first_to_fire = bisect_left(totals, threshold)
    for total in totals[max(0, first_to_fire - 2) : first_to_fire + 2]:
        yield [masks[total] >> tap & 1 for tap in range(len(kernel))]


def _proof(name: str, spec: LutConvSpec, depth: int | None) -> Proof:
    defines: dict[str, object] = {
        "TAPS": spec.size,
        "WEIGHT_BITS": spec.weight_bits,
        "SUM_BITS": spec.total.bits,
        "THRESHOLD": spec.threshold,
    }
    if spec.loadable:
        defines["LOADABLE"] = 1
    else:
        defines["WEIGHTS"] = f"{spec.kernel.width}'h{spec.kernel.pack(spec.weights):x}"
    wrong_tap = Bug(r"s_axis_tdata\[5\]", "s_axis_tdata[6]")
    return Proof(name, "lut_conv.v", {"lut_conv": spec.settings()}, defines, wrong_tap, depth)


class Bench(BlockBench[LutConvSpec]):
    spec_type = LutConvSpec
    holds = 3
    waves: ClassVar = {
        "filler": ("loaded", "loader_address", "loader_entry"),
        "lookup": (*(f"lookup_group{n}_total" for n in range(3)), "total", "sums_tdata", "fired"),
    }

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        total, fired = convolve(self.spec, beats[0]["spikes"], settings.get("weights"))
        return {DATA_OUT: [{"sum": total, "fired": int(fired)}]}

    def predict_batch(self, batch: Batch, settings: Beat) -> Columns:
        windows = batch.fields["spikes"].tolist()
        totals, fired = zip(*convolve_all(self.spec, windows, settings.get("weights")), strict=True)
        return {DATA_OUT: {"sum": np.array(totals), "fired": np.array(fired)}}

    def cycles(self, transaction: Transaction) -> int:
        return 1 if transaction.port == DATA_IN else self.longest_silence

    @property
    def longest_silence(self) -> int:
        return MOST_ENTRIES_A_TAP * self.spec.size

    def examples(self, rng: Random) -> Stimulus:
        """No spikes give the reference value, zero; one spike gives its weight."""
        taps, threshold = self.spec.size, self.spec.threshold
        for kernel in self._kernels([self._random_kernel(rng)]):
            yield from self._load(kernel)
            yield window((0,) * taps, {"sum": 0, "fired": int(threshold <= 0)})
            for tap in some_lanes(rng, taps):
                yield window(alone(taps, tap, 1), {"sum": kernel[tap]})

    def corners(self, rng: Random) -> Stimulus:
        spec = self.spec
        low, high = ends(spec.weight_range)
        near = [self._kernel_adding_to(spec.threshold + offset) for offset in (-1, 0, 1)]
        mixed = [(low, high)[tap % 2] for tap in range(spec.size)]
        for kernel in self._kernels([(low,) * spec.size, (high,) * spec.size, mixed, *near]):
            yield from self._load(kernel)
            yield window((1,) * spec.size, {"sum": sum(kernel)})
            yield window([int(weight > 0) for weight in kernel])
            yield window([int(weight < 0) for weight in kernel])
            yield from map(window, windows_near(kernel, spec.threshold))

    def patterns(self, rng: Random) -> Stimulus:
        """On the extreme kernels too, if they can be loaded. Past nine taps, each six in a row."""
        taps = self.spec.size
        flat = [(weight,) * taps for weight in ends(self.spec.weight_range)]
        for kernel in self._kernels([self._random_kernel(rng), *flat]):
            yield from self._load(kernel)
            yield from map(window, bit_patterns(taps))
            if taps > 9:
                yield from (window((bits * taps)[:taps]) for bits in product(BIT, repeat=6))

    def random(self, rng: Random) -> Iterator[Transaction]:
        while True:
            yield from self._load(self._random_kernel(rng))
            for _ in range(rng.choice((0, 1, 20, 100))):
                yield window(draw_spikes(rng, self.spec.size))

    def plan(self) -> list[Point]:
        spec, (low, high) = self.spec, ends(self.spec.weight_range)
        return [
            point(
                CORNER,
                "corners",
                no_spikes=lambda seen: not any(seen.given("spikes")),
                lowest=lambda seen: seen.result("sum") == low * spec.size,
                highest=lambda seen: seen.result("sum") == high * spec.size,
                on_threshold=lambda seen: seen.result("sum") == spec.threshold,
                just_below=lambda seen: seen.result("sum") == spec.threshold - 1,
            ),
            parameter_point("arrangement", spec.arrangement, "4+4+1", "4+5", "9", "sum", "auto"),
            parameter_point("loadable", spec.loadable, False, True),
            parameter_point("taps", spec.size, 9, 25),
        ]

    @staticmethod
    def proofs() -> Iterator[Proof]:
        kernels = {
            "mixed": (-128, 127, -77, 45, 101, -3, 64, -110, 19),
            "all -128": (-128,) * 9,
            "all 127": (127,) * 9,
        }
        for arrangement in ("4+4+1", "4+5", "9", "sum"):
            for name, kernel in kernels.items():
                spec = LutConvSpec(
                    weights=kernel, arrangement=arrangement, threshold=sum(kernel[:4])
                )
                yield _proof(f"weighted sum, {arrangement}, {name}", spec, None)
            spec = LutConvSpec(arrangement=arrangement, loadable=True, weight_bits=2, threshold=1)
            yield _proof(
                f"weighted sum, {arrangement}, any loaded weights", spec, PROOF_DEPTHS[arrangement]
            )

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        taps, bits = rng.randint(1, 16), rng.randint(1, 12)
        weights = draw(rng, signed_range(bits), taps)
        return {
            "weights": weights,
            "weight_bits": bits,
            "arrangement": draw_arrangement(rng, taps),
            "threshold": sum(rng.sample(weights, rng.randint(0, taps))),
            "loadable": rng.random() < 0.5,
        }

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec = self.spec
        windows = Batch({"spikes": take(arrays, "spikes", ("N", spec.size), BIT)})
        if "weights" in arrays or len(spec.weights) != spec.size:
            kernel = take(arrays, "weights", (spec.size,), spec.weight_range)
        else:
            kernel = np.array(spec.kernel.check(spec.weights))
        if spec.loadable:
            return [load_batch(kernel), windows]
        if not np.array_equal(kernel, spec.weights):
            raise InputError(
                "the input's weights differ from the block's fixed ones; give them as the "
                "parameter weights, or set loadable=true"
            )
        return [windows]

    def to_arrays(self, columns: Columns) -> Arrays:
        return columns[DATA_OUT]

    def _kernels(self, to_load: Sequence[Sequence[int]]) -> Sequence[Sequence[int]]:
        return to_load if self.spec.loadable else [self.spec.weights]

    def _load(self, kernel: Sequence[int]) -> list[Transaction]:
        return [load(kernel)] if self.spec.loadable else []

    def _random_kernel(self, rng: Random) -> Sequence[int]:
        return draw(rng, self.spec.weight_range, self.spec.size)

    def _kernel_adding_to(self, total: int) -> Sequence[int]:
        taps, (low, high) = self.spec.size, ends(self.spec.weight_range)
        return [min(max((total + tap) // taps, low), high) for tap in range(taps)]
