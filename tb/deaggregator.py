from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import ClassVar

import numpy as np

from snnrtl.models.deaggregator import deaggregate
from snnrtl.spec.deaggregator import DeaggregatorSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.spec.shared.packet import Packet
from snnrtl.tb.common.arrays import Arrays, Columns
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, Seen, parameter_point, point
from snnrtl.tb.common.stimulus import alone, bit_patterns, draw_spikes
from snnrtl.tb.families.packets import (
    clear_invalid_segments,
    draw_format,
    draw_packet,
    draw_target,
    event_array,
    packet_beat,
    packet_fields,
    read_packet,
    target_beats,
)


class Bench(BlockBench[DeaggregatorSpec]):
    spec_type = DeaggregatorSpec
    holds = 1
    waves: ClassVar = {
        "walk": tuple(
            f"datapath_{name}"
            for name in ("valid", "walk_waiting", "segments_tdata", "segments_tlast")
        )
    }

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        events = deaggregate(self.spec, read_packet(self.spec, beats[0]))
        return {DATA_OUT: target_beats(events, ends_request=beats[0]["last"])}

    def cycles(self, transaction: Transaction) -> int:
        axons = read_packet(self.spec, transaction.beats[0]).axons
        return max(1, len(axons) - axons.count(None))

    def examples(self, rng: Random) -> Stimulus:
        """A target named T times is delivered T times; one named once, once."""
        target = draw_target(rng, self.spec)
        for times in (self.spec.targets_per_packet, 1):
            packet = Packet(target.chip, target.core, (target.axon,) * times)
            beat = packet_beat(self.spec, packet, last=True, noise=rng)
            yield Transaction([beat], answer=target_beats([target] * times))

    def corners(self, rng: Random) -> Stimulus:
        lanes = self.spec.targets_per_packet
        for end in (0, -1):
            chip, core, axon = (values[end] for values in self.spec.target_ranges)
            packet = Packet(chip, core, (axon,) * lanes)
            yield Transaction([packet_beat(self.spec, packet, last=bool(end))])
        for lane in range(lanes):
            yield self._packet(rng, alone(lanes, lane, 1))
            yield self._packet(rng, alone(lanes, lane, 0, others=1))

    def patterns(self, rng: Random) -> Stimulus:
        return (self._packet(rng, valid) for valid in bit_patterns(self.spec.targets_per_packet))

    def random(self, rng: Random) -> Iterator[Transaction]:
        while True:
            yield self._packet(rng, draw_spikes(rng, self.spec.targets_per_packet))

    def plan(self) -> list[Point]:
        spec = self.spec

        def valid(seen: Seen) -> list[bool]:
            return [axon is not None for axon in read_packet(spec, seen.beats[0]).axons]

        return [
            point(
                CORNER,
                "corners",
                one_event=lambda seen: len(seen.results) == 1,
                full=lambda seen: len(seen.results) == spec.targets_per_packet > 1,
                with_a_gap=lambda seen: (False, True) in pairwise(valid(seen)),
            ),
            point(
                "packet",
                "patterns",
                empty=lambda seen: not seen.results,
                noise_in_an_invalid_segment=lambda seen: (
                    clear_invalid_segments(spec, seen.beats[0]) != seen.beats[0]
                ),
                ends_a_request=lambda seen: seen.given("last"),
                inside_a_request=lambda seen: not seen.given("last"),
            ),
            parameter_point("format", spec.format, "full", "compact"),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return draw_format(rng)

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        fields = packet_fields(self.spec, arrays)
        return [Batch(fields | {"last": np.ones(len(fields["core"]), bool)})]

    def to_arrays(self, columns: Columns) -> Arrays:
        return {"events": event_array(columns[DATA_OUT])}

    def _packet(self, rng: Random, valid: Sequence[int]) -> Transaction:
        packet = draw_packet(rng, self.spec, valid)
        return Transaction([packet_beat(self.spec, packet, last=rng.random() < 0.5, noise=rng)])
