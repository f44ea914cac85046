from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nsmallest
from itertools import chain, product
from random import Random
from typing import ClassVar

import numpy as np

from snnrtl.errors import InputError
from snnrtl.models.lut_conv import convolve_bank
from snnrtl.spec.lut_conv import LutConvSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Beat
from snnrtl.spec.values import BIT, signed_range
from snnrtl.tb.common.arrays import Arrays, Columns, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, Seen, parameter_point, point
from snnrtl.tb.common.proof import Proof, wrong_input_bit
from snnrtl.tb.common.stimulus import (
    alone,
    bit_patterns,
    draw,
    draw_arrangement,
    draw_spikes,
    draw_structure,
    ends,
    some_lanes,
)
from snnrtl.tb.families.loads import load, load_batch, load_cycles

SUMS_KEPT = 512
NOISY_WINDOWS = 512
# Cycles for the load, and for two windows after it.
PROOF_DEPTHS = {"4+4+1": 53, "4+5": 65, "9": 65, "sum": 6}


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
        "LATENCY": spec.depth,
    }
    if spec.loadable:
        defines["LOADABLE"] = 1
    else:
        defines["WEIGHTS"] = spec.weight_field(spec.size).literal(spec.weights)
    blocks = {"lut_conv": spec.settings()}
    return Proof(f"weighted sum, {name}", "lut_conv.v", blocks, defines, wrong_input_bit(5), depth)


class Bench(BlockBench[LutConvSpec]):
    spec_type = LutConvSpec
    holds = 3
    waves: ClassVar = {
        "filler": ("loaded", "datapath_load_address", "datapath_load_entry"),
        "lookup": (
            *(f"datapath_kernel0_group{n}_total" for n in range(3)),
            *(f"datapath_lookup_kernel0_group{n}_total" for n in range(3)),
            "results_tvalid",
            "results_tdata",
        ),
    }

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        [bank] = convolve_bank(self.spec, [beats[0]["spikes"]], settings.get("weights"))
        totals, fired = zip(*bank, strict=True)
        return {DATA_OUT: [{"sum": self._lanes(totals), "fired": self._lanes(map(int, fired))}]}

    def predict_batch(self, batch: Batch, settings: Beat) -> Columns:
        banks = convolve_bank(self.spec, batch.fields["spikes"].tolist(), settings.get("weights"))
        shape = (len(banks), -1) if self.spec.kernel_lanes else -1
        totals, fired = zip(*chain.from_iterable(banks), strict=True)
        return {DATA_OUT: {"sum": np.reshape(totals, shape), "fired": np.reshape(fired, shape)}}

    def cycles(self, transaction: Transaction) -> int:
        return 1 if transaction.port == DATA_IN else self.longest_silence

    @property
    def longest_silence(self) -> int:
        spec = self.spec
        return load_cycles(spec, spec.size * spec.kernels) if spec.loadable else 0

    def examples(self, rng: Random) -> Stimulus:
        """No spikes give the reference value, zero; one spike gives its weight."""
        spec, taps = self.spec, self.spec.size
        silence = {"sum": [0] * spec.kernels, "fired": [int(spec.threshold <= 0)] * spec.kernels}
        for weights in self._banks([self._random_bank(rng)]):
            yield from self._load(weights)
            yield window((0,) * taps, {name: self._lanes(lanes) for name, lanes in silence.items()})
            for tap in some_lanes(rng, taps):
                yield window(alone(taps, tap, 1), {"sum": self._lanes(weights[tap::taps])})

    def corners(self, rng: Random) -> Stimulus:
        spec = self.spec
        low, high = ends(spec.weight_range)
        near = [self._kernel_adding_to(spec.threshold + offset) for offset in (-1, 0, 1)]
        mixed = [(low, high)[tap % 2] for tap in range(spec.size)]
        extreme = [[low] * spec.size, [high] * spec.size, mixed, *near]
        for weights in self._banks([kernel * spec.kernels for kernel in extreme]):
            kernels = spec.split(weights)
            yield from self._load(weights)
            yield window((1,) * spec.size, {"sum": self._lanes(map(sum, kernels))})
            for kernel in dict.fromkeys(kernels[n] for n in some_lanes(rng, spec.kernels)):
                yield window([int(weight > 0) for weight in kernel])
                yield window([int(weight < 0) for weight in kernel])
                yield from map(window, windows_near(kernel, spec.threshold))

    def patterns(self, rng: Random) -> Stimulus:
        """On the extreme kernels too, if they can be loaded. Past nine taps, each six in a row."""
        spec, taps = self.spec, self.spec.size
        flat = [(weight,) * taps * spec.kernels for weight in ends(spec.weight_range)]
        for weights in self._banks([self._random_bank(rng), *flat]):
            yield from self._load(weights)
            yield from map(window, bit_patterns(taps))
            if taps > 9:
                yield from (window((bits * taps)[:taps]) for bits in product(BIT, repeat=6))
        # `auto` groups any taps, so only noise reaches every entry of a large kernel's tables.
        for _ in range(NOISY_WINDOWS if taps > 9 else 0):
            yield window([rng.choice(BIT) for _ in range(taps)])

    def random(self, rng: Random) -> Iterator[Transaction]:
        while True:
            yield from self._load(self._random_bank(rng))
            for _ in range(rng.choice((0, 1, 20, 100))):
                yield window(draw_spikes(rng, self.spec.size))

    def plan(self) -> list[Point]:
        spec, (low, high) = self.spec, ends(self.spec.weight_range)

        def gives(total: int) -> Callable[[Seen], bool]:
            return lambda seen: total in np.ravel(seen.result("sum"))

        return [
            point(
                CORNER,
                "corners",
                no_spikes=lambda seen: not any(seen.given("spikes")),
                lowest=gives(low * spec.size),
                highest=gives(high * spec.size),
                on_threshold=gives(spec.threshold),
                just_below=gives(spec.threshold - 1),
            ),
            parameter_point("arrangement", spec.arrangement, "4+4+1", "4+5", "9", "sum", "auto"),
            parameter_point("loadable", spec.loadable, False, True),
            parameter_point("load", spec.load, "parallel", "serial"),
            parameter_point("packing", spec.packing, "none", "xc7"),
            parameter_point("bank", spec.kernels > 1, False, True),
            parameter_point("taps", spec.size, 9, 25),
        ]

    @staticmethod
    def proofs() -> Iterator[Proof]:
        kernels = {
            "mixed": (-128, 127, -77, 45, 101, -3, 64, -110, 19),
            "all -128": (-128,) * 9,
            "all 127": (127,) * 9,
        }
        forms = [*product(PROOF_DEPTHS, ["none"]), *product(("auto", *PROOF_DEPTHS), ["xc7"])]
        for arrangement, packing in forms:
            form = arrangement + ", packed" * (packing != "none")
            base = LutConvSpec(arrangement=arrangement, packing=packing)
            for name, kernel in kernels.items():
                spec = replace(base, weights=kernel, threshold=sum(kernel[:4]))
                yield _proof(f"{form}, {name}", spec, None)
            if arrangement in PROOF_DEPTHS:
                spec = replace(base, loadable=True, weight_bits=2, threshold=1, weights=(0,) * 9)
                yield _proof(f"{form}, any loaded weights", spec, PROOF_DEPTHS[arrangement])

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        taps, kernels, bits = rng.randint(1, 16), rng.choice((1, 1, 2, 3)), rng.randint(1, 12)
        weights = draw(rng, signed_range(bits), taps * kernels)
        loadable = rng.random() < 0.5
        return draw_structure(rng) | {
            "weights": weights,
            "kernels": kernels,
            "weight_bits": bits,
            "arrangement": draw_arrangement(rng, taps),
            "threshold": sum(rng.sample(weights[:taps], rng.randint(0, taps))),
            "loadable": loadable,
            "load": rng.choice(("parallel", "serial")) if loadable else "parallel",
        }

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec = self.spec
        windows = Batch({"spikes": take(arrays, "spikes", ("N", spec.size), BIT)})
        shape = (spec.kernels, spec.size) if spec.kernel_lanes else (spec.size,)
        if "weights" in arrays or len(spec.weights) != spec.size * spec.kernels:
            weights = take(arrays, "weights", shape, spec.weight_range).ravel()
        else:
            weights = np.ravel(spec.split(spec.weights))
        if spec.loadable:
            return [load_batch(spec, weights), windows]
        if not np.array_equal(weights, spec.weights):
            raise InputError(
                "the input's weights differ from the block's fixed ones; give them as the "
                "parameter weights, or set loadable=true"
            )
        return [windows]

    def to_arrays(self, columns: Columns) -> Arrays:
        return columns[DATA_OUT]

    def _lanes(self, values: Iterable[int]) -> int | tuple[int, ...]:
        lanes = tuple(values)
        return lanes if self.spec.kernel_lanes else lanes[0]

    def _banks(self, to_load: Sequence[Sequence[int]]) -> Sequence[Sequence[int]]:
        return to_load if self.spec.loadable else [self.spec.weights]

    def _load(self, weights: Sequence[int]) -> list[Transaction]:
        return [load(self.spec, weights)] if self.spec.loadable else []

    def _random_bank(self, rng: Random) -> Sequence[int]:
        return draw(rng, self.spec.weight_range, self.spec.size * self.spec.kernels)

    def _kernel_adding_to(self, total: int) -> list[int]:
        taps, (low, high) = self.spec.size, ends(self.spec.weight_range)
        return [min(max((total + tap) // taps, low), high) for tap in range(taps)]
