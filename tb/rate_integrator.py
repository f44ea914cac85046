from collections.abc import Iterable, Sequence
from random import Random

import numpy as np

from snnrtl.models.rate_integrator import integrate_trains
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.spec.rate_integrator import RateIntegratorSpec
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import Outputs, Stimulus, Transaction
from snnrtl.tb.common.stimulus import bit_patterns, draw, draw_max_count, train
from snnrtl.tb.families.dot_product import DotProductBench
from snnrtl.tb.families.loads import load


class Bench(DotProductBench[RateIntegratorSpec]):
    spec_type = RateIntegratorSpec
    holds = 3

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        positions = (beat["spikes"] for beat in beats)
        potential = integrate_trains(self.spec, positions, settings["weights"])
        return {DATA_OUT: [{"potential": potential}]}

    @property
    def result_cycles(self) -> int:
        return self.spec.max_count

    def beats(self, counts: Sequence[int], rng: Random) -> list[Beat]:
        trains = (train(rng, count, self.spec.max_count) for count in counts)
        return [{"spikes": spikes} for spikes in zip(*trains, strict=True)]

    def batches(self, counts: Array) -> Iterable[Batch]:
        length, rng = self.spec.max_count, np.random.default_rng(0)
        for row in counts.astype(np.int64):
            spikes = rng.permuted(np.arange(length)[:, np.newaxis] < row, axis=0)
            yield Batch({"spikes": spikes}, length)

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return DotProductBench.draw_settings(rng) | {"max_count": draw_max_count(rng, 6)}

    def patterns(self, rng: Random) -> Stimulus:
        spec = self.spec
        yield load(spec, draw(rng, spec.weight_range, spec.inputs))
        beats = [{"spikes": bits} for bits in bit_patterns(spec.inputs)]
        beats += [beats[0]] * (-len(beats) % spec.max_count)
        for first in range(0, len(beats), spec.max_count):
            yield Transaction(beats[first : first + spec.max_count])
