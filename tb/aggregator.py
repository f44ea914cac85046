from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise, product
from random import Random
from typing import ClassVar

import numpy as np

from snnrtl.models.aggregator import aggregate
from snnrtl.spec.aggregator import LIMIT_IN, AggregatorSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.spec.shared.packet import Target
from snnrtl.spec.values import signed_range, span
from snnrtl.tb.common.arrays import (
    Array,
    Arrays,
    Columns,
    check_values,
    request_numbers,
    take,
)
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, Seen, parameter_point, point
from snnrtl.tb.common.proof import Bug, Proof
from snnrtl.tb.common.stimulus import PATTERN_BITS, bit_patterns
from snnrtl.tb.families.packets import (
    clear_invalid_segments,
    draw_format,
    draw_target,
    packet_array,
    packet_beats,
    target_beats,
)

CROWDED_ROUNDS = 8
# Cycles of input, and in all. Only a shorter input leaves the solver time to see the blocks drain.
PROOF_BOUNDS = {
    "at most once": (18, 18, Bug(r"\(\w+_base == \w+_target_base\)", "1'b1")),
    "exactly once": (5, 25, Bug(r"\(\w+_free_lanes != 1\)", "1'b1")),
}


def request(targets: Sequence[Target], packets: int | None = None) -> Transaction:
    """`packets` is how many the request must take."""
    answer = None if packets is None else [{"last": int(n == packets - 1)} for n in range(packets)]
    return Transaction(target_beats(targets), answer=answer)


def set_limit(limit: int) -> Transaction:
    return Transaction([{"limit": limit}], LIMIT_IN)


def _under_limits(fields: Arrays, limits: Array) -> Iterator[Batch]:
    """`limits` has an item for each target."""
    changes = np.flatnonzero(np.diff(limits, prepend=0, append=0))
    for start, stop in pairwise(changes):
        yield Batch({"limit": limits[start : start + 1]}, port=LIMIT_IN)
        yield Batch({name: rows[start:stop] for name, rows in fields.items()}, None)


class Bench(BlockBench[AggregatorSpec]):
    spec_type = AggregatorSpec
    waves: ClassVar = {
        "search": (
            "datapath_top_lane",
            *(
                f"datapath_pack_{name}"
                for name in ("search_hits", "search_oldest", "joins", "place")
            ),
        ),
        "ring": tuple(
            f"datapath_pack_ring_{name}" for name in ("slot", "lane", "tail", "sealed", "head")
        ),
    }

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        limit = settings.get("limit", 0)
        in_force = limit if 1 <= limit <= self.spec.targets_per_packet else None
        targets = [(beat["chip"], beat["core"], beat["axon"]) for beat in beats]
        return {DATA_OUT: packet_beats(self.spec, aggregate(self.spec, targets, in_force))}

    def without_free_bits(self, beat: Beat) -> Beat:
        return clear_invalid_segments(self.spec, beat)

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        """However the targets fall, the open packets and two more have room."""
        return min(self.spec.capacity + 2, sum(len(request.beats) for request in traffic))

    def examples(self, rng: Random) -> Stimulus:
        """k targets on one core take ceil(k / T) packets, for each T that can be set."""
        most, target = self.spec.targets_per_packet, draw_target(rng, self.spec)
        for limit in range(most, 0, -1):
            for k in (limit, limit + 1):
                yield request(self._with_axons(rng, [target] * k), packets=-(-k // limit))
            yield set_limit(limit - 1)
        yield request([target] * most, packets=1)
        if self.spec.capacity > 1:
            interleaved = [target, target._replace(core=target.core ^ 1)] * 2
            yield request(interleaved, packets=2 if most > 1 else 4)
        if self.spec.chip_bits:
            yield request([target, target._replace(chip=target.chip ^ 1)], packets=2)

    def corners(self, rng: Random) -> Stimulus:
        spec = self.spec
        zeros, ones = (Target(*(values[end] for values in spec.target_ranges)) for end in (0, -1))
        for target in (zeros, ones):
            yield request([target])
            yield request([target] * (2 * spec.targets_per_packet + 1))
            # Destinations that differ in one bit only must stay apart.
            for bit in range(spec.base_bits):
                chip, core = divmod(1 << bit, 1 << spec.core_bits)
                near = target._replace(chip=target.chip ^ chip, core=target.core ^ core)
                yield request([target, near, target, near])
        # Two rounds of as many cores as stay open, of one fewer, and of more.
        for cores in (spec.capacity - 1, spec.capacity, spec.capacity + 1, 3 * spec.capacity):
            bases = [divmod(n % (1 << spec.base_bits), 1 << spec.core_bits) for n in range(cores)]
            targets = [Target(*base, 0) for base in bases] * 2 or [zeros]
            yield request(self._with_axons(rng, targets))
        # As many cores as stay open, with packets that fill and are joined at every age.
        for limit in (2, 3, spec.targets_per_packet) * CROWDED_ROUNDS:
            yield set_limit(min(limit, spec.targets_per_packet))
            crowd = [draw_target(rng, spec) for _ in range(spec.capacity)]
            yield request(self._with_axons(rng, crowd + rng.choices(crowd, k=2 * spec.capacity)))
        for code in spec.limit.values:
            yield set_limit(code)
            yield request(self._with_axons(rng, [ones] * (spec.targets_per_packet + 1)))

    def patterns(self, rng: Random) -> Stimulus:
        """Every way to share a 3x3 fan-out between two cores."""
        one = draw_target(rng, self.spec)
        pair = one, one._replace(core=one.core ^ 1)
        for bits in bit_patterns(PATTERN_BITS):
            yield request(self._with_axons(rng, [pair[bit] for bit in bits]))

    def random(self, rng: Random) -> Iterator[Transaction]:
        spec = self.spec
        while True:
            length = rng.randint(1, rng.choice((2, 9, spec.capacity, 4 * spec.capacity)))
            cores = [
                draw_target(rng, spec) for _ in range(rng.choice((1, 3, spec.capacity, length)))
            ]
            yield request(self._with_axons(rng, rng.choices(cores, k=length)))
            if rng.random() < 0.3:
                yield set_limit(rng.choice(spec.limit.values))

    def plan(self) -> list[Point]:
        spec, most = self.spec, self.spec.targets_per_packet

        def cores(seen: Seen) -> list[tuple[int, int]]:
            return [(beat["chip"], beat["core"]) for beat in seen.beats]

        def limit(seen: Seen) -> int:
            return int(seen.settings.get("limit", most))

        return [
            point(
                CORNER,
                "corners",
                one_target=lambda seen: len(seen.beats) == 1,
                overflows_a_packet=lambda seen: (
                    len(set(cores(seen))) == 1 and len(seen.beats) > most
                ),
                at_capacity=lambda seen: len(set(cores(seen))) == spec.capacity,
                oversized=lambda seen: len(set(cores(seen))) > spec.capacity,
            ),
            point(
                "targets",
                "examples",
                named_twice=lambda seen: any(a == b for a, b in pairwise(seen.beats)),
                one_core_number_on_two_chips=lambda seen: (
                    len(set(cores(seen))) > len({core for _, core in cores(seen)})
                ),
                interleaved=lambda seen: len(list(groupby(cores(seen)))) > len(set(cores(seen))),
            ),
            point(
                "limit",
                "corners",
                never_set=lambda seen: not seen.settings,
                zero=lambda seen: limit(seen) == 0,
                one=lambda seen: limit(seen) == 1 < most,
                lowered=lambda seen: 1 < limit(seen) < most,
                above=lambda seen: limit(seen) > most,
            ),
            parameter_point("format", spec.format, "full", "compact"),
        ]

    @staticmethod
    def proofs() -> Iterator[Proof]:
        for packet_format, claim in product(("full", "compact"), PROOF_BOUNDS):
            offers, depth, bug = PROOF_BOUNDS[claim]
            fields = {"chip_bits": 1, "core_bits": 1, "axon_bits": 1, "targets_per_packet": 2}
            shared = {**fields, "format": packet_format}
            spec = AggregatorSpec.from_settings({**shared, "capacity": 2})
            defines = {
                "TARGET_BITS": spec.base_bits + spec.axon_bits,
                "OFFERS": offers,
                "DRAINS": int(offers < depth),
                "LIMIT_BITS": spec.limit.bits,
                "PACKET_BITS": spec.packet_bits(spec.targets_per_packet),
            }
            yield Proof(
                f"each target {claim}, {packet_format} format",
                "aggregator.v",
                {"aggregator": spec.settings(), "deaggregator": shared},
                defines,
                bug,
                depth,
            )

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return draw_format(rng) | {"capacity": rng.randint(1, 20)}

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        spec = self.spec
        table = take(arrays, "targets", ("N", 4), None)
        check_values("the request of targets", table[:, 0], signed_range(64))
        for column, name in enumerate(Target._fields):
            check_values(f"the {name} of targets", table[:, column + 1], spec.target_ranges[column])
        # Rows with one request number are one request, wherever they stand.
        _, first_rows, request_of = np.unique(table[:, 0], return_index=True, return_inverse=True)
        order = np.argsort(first_rows[request_of], kind="stable")
        last = np.diff(request_of[order], append=-1) != 0
        fields = dict(zip(Target._fields, table[order, 1:].T, strict=True), last=last)
        if "limits" not in arrays:
            return [Batch(fields, None)]
        limits = take(arrays, "limits", (len(first_rows),), span(1, spec.targets_per_packet))
        return _under_limits(fields, limits.astype(np.int64)[request_numbers(last)])

    def to_arrays(self, columns: Columns) -> Arrays:
        packets = columns[DATA_OUT]
        return {
            "packets": packet_array(self.spec, packets),
            "requests": request_numbers(packets["last"]),
        }

    def _with_axons(self, rng: Random, targets: Sequence[Target]) -> list[Target]:
        return [target._replace(axon=rng.getrandbits(self.spec.axon_bits)) for target in targets]
