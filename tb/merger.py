from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from random import Random

import numpy as np

from snnrtl.errors import InputError
from snnrtl.models.merger import Event, expand, merge
from snnrtl.spec.link import FLITS_OUT
from snnrtl.spec.merger import SCOPES, WORDS_A_PAGE, MergerSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Beat
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS, CHIP_BITS, CORE_BITS, FLIT_BITS
from snnrtl.tb.common.arrays import Array, Arrays, Columns, check_values, take
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, Seen, parameter_point, point
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.stimulus import bit_patterns
from snnrtl.tb.families.flits import flit_array, flit_beats
from snnrtl.tb.families.images import in_rows

AXONS = range(1 << AXON_BITS)
CYCLES_FOR_A_PACKET = 8
_FIELDS = ("chip", "core", "axon", "marker")


def _event(beat: Beat) -> Event:
    return Event(*(beat[name] for name in _FIELDS))


def _draw_page(rng: Random) -> tuple[int, int]:
    return rng.getrandbits(CHIP_BITS), rng.getrandbits(CORE_BITS)


def step(rng: Random, spikes: Sequence[Event], longest_request: int = 12) -> Transaction:
    """In requests of any length, and a marker at the end."""
    requests = in_rows(spikes, rng.randint(1, longest_request))
    return Transaction(
        [
            {**event._asdict(), "last": int(n == len(request))}
            for request in (*requests, [Event(*_draw_page(rng), marker=1)])
            for n, event in enumerate(request, 1)
        ]
    )


class Bench(BlockBench[MergerSpec]):
    """A transaction is a step."""

    spec_type = MergerSpec

    def _packets(self, beats: Sequence[Beat]) -> list[list[int]]:
        requests: list[list[Event]] = [[]]
        for beat in beats:
            requests[-1].append(_event(beat))
            requests += [[]] if beat["last"] else []
        return list(merge(self.spec, requests[:-1]))

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        packets = self._packets(beats)
        events = [event for packet in packets for event in expand(self.spec, packet)]
        if Counter(events) != Counter(map(_event, beats)) or events[-1] != _event(beats[-1]):
            raise BenchFailure("the model does not deliver each spike once, before its marker")
        return {FLITS_OUT: flit_beats(*packets), DATA_OUT: [event._asdict() for event in events]}

    def cycles(self, transaction: Transaction) -> int:
        """A spike enters, and may be listed; each packet may have to wait for the one before."""
        return 2 * len(transaction.beats) + CYCLES_FOR_A_PACKET * len(
            self._packets(transaction.beats)
        )

    @property
    def longest_answer(self) -> int:
        return (self.spec.capacity + 4) * 2 * len(AXONS)

    def examples(self, rng: Random) -> Stimulus:
        """A target that is named twice arrives twice, even among enough others for a bitmap."""
        page = _draw_page(rng)
        sent = step(rng, [Event(*page, axon) for axon in (0, *range(FLIT_BITS))], 1)
        yield sent._replace(answer=[{"axon": axon} for axon in (0, *range(FLIT_BITS), 0)])

    def corners(self, rng: Random) -> Stimulus:
        """Each number of words, with as many spikes as make a bitmap just shorter, and just not."""
        spec, page = self.spec, _draw_page(rng)
        yield step(rng, [])
        for words in range(1, WORDS_A_PAGE + 1):
            enough = next(n for n in AXONS if spec.list_flits(n) > 1 + words)
            for count in (enough - 1, enough):
                places = rng.sample(range(WORDS_A_PAGE), words)
                bits = rng.sample(range(FLIT_BITS), FLIT_BITS)
                axons = [places[n % words] * FLIT_BITS + bits[n // words] for n in range(count)]
                yield step(rng, [Event(*page, axon) for axon in axons])
        yield step(rng, [Event(*page, axon) for axon in AXONS])
        # Pages that differ in one bit are different pages.
        base = Event(*page).base
        pages = [divmod(base ^ 1 << bit, 1 << CORE_BITS) for bit in range(BASE_BITS)]
        for start in range(spec.capacity):
            others = [Event(*_draw_page(rng), 9) for _ in range(start)]
            for other in pages:
                yield step(rng, [*others, Event(*page, 1), Event(*other, 2), Event(*page, 3)])

    def patterns(self, rng: Random) -> Stimulus:
        """Each set of words, with a few spikes in each or with many."""
        for present in bit_patterns(WORDS_A_PAGE):
            page, count = _draw_page(rng), rng.choice((1, 1, 5))
            places = [place for place, bit in enumerate(present) if bit]
            axons = [p * FLIT_BITS + rng.randrange(FLIT_BITS) for p in places for _ in range(count)]
            yield step(rng, [Event(*page, axon) for axon in axons])
        # Each pair of bits, alone in a word of a bitmap or after another; then the longest lists.
        pairs = list(combinations(range(FLIT_BITS), 2))
        for masks in in_rows([*pairs, *((0, *pair) for pair in pairs[FLIT_BITS::3])], 7):
            words = rng.sample([*masks, range(FLIT_BITS)], len(masks) + 1)
            yield self._on_one_page(
                rng, [n * FLIT_BITS + b for n, w in enumerate(words) for b in w]
            )
        for count in range(1, self.spec.targets_per_packet + 1):
            yield from (self._on_one_page(rng, rng.sample(AXONS, count)) for _ in range(4))

    def _on_one_page(self, rng: Random, axons: Iterable[int]) -> Transaction:
        page = _draw_page(rng)
        return step(rng, [Event(*page, axon) for axon in axons])

    def random(self, rng: Random) -> Iterator[Transaction]:
        while True:
            pages = [_draw_page(rng) for _ in range(rng.choice((1, 2, self.spec.capacity + 2)))]
            low = rng.choice(AXONS)
            near = AXONS[low : low + rng.choice((4, 40, 256))]
            count = rng.choice((0, 1, 3, 10, 30))
            yield step(rng, [Event(*rng.choice(pages), rng.choice(near)) for _ in range(count)])

    def plan(self) -> list[Point]:
        def heads(seen: Seen) -> list[int]:
            return [packet[0] >> BASE_BITS for packet in self._packets(seen.beats)]

        def pages(seen: Seen) -> int:
            return len({_event(beat).base for beat in seen.beats[:-1]})

        return [
            point(
                CORNER,
                "corners",
                silent=lambda seen: len(seen.beats) == 1,
                a_list=lambda seen: any(head & 1 for head in heads(seen)),
                a_bitmap=lambda seen: any(head and not head & 1 for head in heads(seen)),
            ),
            point(
                "step",
                "random_steady_source_steady_sink",
                a_repeat=lambda seen: len(set(map(_event, seen.beats))) < len(seen.beats),
                too_many_pages=lambda seen: pages(seen) > self.spec.capacity,
            ),
            parameter_point("scope", self.spec.scope, *SCOPES),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        sizes = {"targets_per_packet": rng.randint(1, 16), "capacity": rng.randint(1, 5)}
        return {**sizes, "scope": rng.choice(SCOPES)}

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        """Each step gets a marker to core 0."""
        table = take(arrays, "targets", ("N", 5), None)
        fields = {field.name: field.values for field in self.spec.ports[DATA_IN].fields}
        for column, name in zip(table.T, ("step", "request", *_FIELDS[:3]), strict=True):
            check_values(f"the {name} of targets", column, fields.get(name, range(1 << 62)))
        if (np.diff(table[:, 0].astype(np.int64)) < 0).any():
            raise InputError("the steps of targets are not in order; sort its rows by step")
        starts = np.flatnonzero(np.diff(table[:, 0], prepend=-1))[1:]
        return [self._one_step(rows) for rows in np.split(table, starts) if len(rows)]

    def _one_step(self, rows: Array) -> Batch:
        last = np.append(rows[1:, 1] != rows[:-1, 1], [True, True])
        fields = {name: np.append(rows[:, 2 + n], 0) for n, name in enumerate(_FIELDS[:3])}
        marker = np.arange(len(last)) == len(rows)
        return Batch(fields | {"marker": marker, "last": last}, len(last))

    def to_arrays(self, columns: Columns) -> Arrays:
        events = columns[DATA_OUT]
        steps = np.cumsum(events["marker"])
        table = np.column_stack([steps, *(events[name] for name in _FIELDS[:3])])
        return {"flits": flit_array(columns[FLITS_OUT]), "events": table[events["marker"] == 0]}
