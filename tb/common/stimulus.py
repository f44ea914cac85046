"""Values that find faults."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from random import Random

PATTERN_BITS = 9
# The worked examples of the count code: how many spikes, and the bits that store them.
WORKED_COUNTS = ((20, 0b00010100), (255, 0b11111111), (200, 0b11001000))


def extremes(values: range) -> list[int]:
    """Both ends, their neighbours, and the values around zero."""
    low, high = values[0], values[-1]
    return sorted({value for value in (low, low + 1, -1, 0, 1, high - 1, high) if value in values})


def ends(values: range) -> tuple[int, int]:
    return values[0], values[-1]


def draw(rng: Random, values: range, lanes: int) -> tuple[int, ...]:
    """Uniform values, with one in four taken from the extremes."""
    edges = extremes(values)
    return tuple(
        rng.choice(edges) if rng.random() < 0.25 else rng.randrange(values.start, values.stop)
        for _ in range(lanes)
    )


def draw_spikes(rng: Random, lanes: int) -> tuple[int, ...]:
    density = rng.choice((0.1, 0.5, 0.9))
    return tuple(int(rng.random() < density) for _ in range(lanes))


def bit_patterns(lanes: int) -> Iterator[tuple[int, ...]]:
    """Every pattern of up to nine bits. Wider vectors repeat it, each copy turned by one more."""
    bits = min(lanes, PATTERN_BITS)
    for pattern in product((0, 1), repeat=bits):
        yield tuple(pattern[(lane + lane // bits) % bits] for lane in range(lanes))


def alone(lanes: int, lane: int, value: int, others: int = 0) -> tuple[int, ...]:
    return tuple(value if place == lane else others for place in range(lanes))


def some_lanes(rng: Random, lanes: int) -> Sequence[int]:
    """Every lane; of very many, the outer two and a sample."""
    return range(lanes) if lanes <= 32 else (0, lanes - 1, *rng.sample(range(lanes), 30))


def train(rng: Random, spikes: int, length: int) -> list[int]:
    """A train with its spikes at random places."""
    places = set(rng.sample(range(length), spikes))
    return [int(position in places) for position in range(length)]


def draw_max_count(rng: Random, most_bits: int) -> int:
    """Often all ones, as users choose it; otherwise anything."""
    top = (1 << rng.randint(1, most_bits)) - 1
    return rng.choice((top, rng.randint(1, top)))


def draw_arrangement(rng: Random, taps: int) -> str:
    cuts = sorted(rng.sample(range(1, taps), rng.randint(0, min(3, taps - 1))))
    sizes = "+".join(str(stop - start) for start, stop in pairwise((0, *cuts, taps)))
    return rng.choice(("auto", "sum", sizes, sizes))


def draw_structure(rng: Random) -> dict[str, object]:
    """The parameters that change how a sum is built, and never its value."""
    return {"packing": rng.choice(("none", "xc7")), "stages": draw_stages(rng)}


def draw_stages(rng: Random) -> int | None:
    return rng.choice((None, None, 1, rng.randint(2, 6)))
