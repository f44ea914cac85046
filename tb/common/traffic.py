"""When a source idles and a sink stalls, and the list of tests that crosses the two."""

from collections.abc import Callable, Iterator
from itertools import count, product, repeat
from random import Random
from typing import Any

from snnrtl.spec.ports import DATA_IN
from snnrtl.tb.common.bench import BlockBench

# A pace yields the cycles to pause before each active cycle.
Pace = Callable[[Random], Iterator[int]]


def steady(rng: Random) -> Iterator[int]:
    return repeat(0)


def jittery(rng: Random) -> Iterator[int]:
    return (rng.choice((0, 0, 0, 1, 1, 2)) for _ in count())


def bursty(rng: Random) -> Iterator[int]:
    """Long enough to fill, or to empty, every buffer."""
    return (rng.randint(8, 64) if rng.random() < 0.03 else 0 for _ in count())


PACES: dict[str, Pace] = {"steady": steady, "jittery": jittery, "bursty": bursty}
# This sink raises ready only after it has seen valid, so a design that waits for ready hangs.
WAITING = "waiting"
_PAIRS = [
    *product(("steady", "jittery"), ("steady", "jittery", WAITING)),
    ("steady", "bursty"),
    ("bursty", "jittery"),
]
CROSSES = {f"random_{source}_source_{sink}_sink": (source, sink) for source, sink in _PAIRS}
RANDOM_TESTS = ("throughput", *CROSSES, "reset_while_flowing", "reset_while_stalled")
LONGEST_CROSSED_TRANSACTION = 2000


def list_tests(bench: BlockBench[Any]) -> list[str]:
    first = next(item for item in bench.random(Random(0)) if item.port == DATA_IN)
    # It repeats each corner six times, which only smaller configurations can afford.
    crosses = ["corner_crosses"] * (bench.cycles(first) <= LONGEST_CROSSED_TRANSACTION)
    return [*bench.directed(), *crosses, *RANDOM_TESTS]
