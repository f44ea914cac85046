"""Loads of weights, in as many beats as the block's port needs."""

from collections.abc import Sequence

from snnrtl.spec.ports import WEIGHTS_IN
from snnrtl.spec.shared.arrangement import LoadedSpec
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import Transaction

# A table of six taps has 64 entries, and each weight takes a cycle to fetch.
MOST_CYCLES_A_WEIGHT = 12
CYCLES_AROUND_A_LOAD = 4


def _lanes(spec: LoadedSpec) -> int:
    return spec.ports[WEIGHTS_IN].fields[0].lanes or 1


def load(spec: LoadedSpec, weights: Sequence[int]) -> Transaction:
    lanes = _lanes(spec)
    beats = [{"weights": tuple(weights[n : n + lanes])} for n in range(0, len(weights), lanes)]
    return Transaction(beats, WEIGHTS_IN)


def load_batch(spec: LoadedSpec, weights: Array) -> Batch:
    beats = weights.reshape(-1, _lanes(spec))
    return Batch({"weights": beats}, len(beats), WEIGHTS_IN)


def load_cycles(spec: LoadedSpec, weights: int) -> int:
    """The most that a load may take."""
    work = weights // _lanes(spec) if spec.arrangement == "sum" else MOST_CYCLES_A_WEIGHT * weights
    return work + CYCLES_AROUND_A_LOAD
