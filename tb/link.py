from collections.abc import Iterable, Iterator, Sequence
from random import Random

from snnrtl.models.link import cut_into_flits, joined
from snnrtl.spec.link import FLITS_OUT, LinkSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Beat
from snnrtl.spec.shared.packet import Packet
from snnrtl.tb.common.arrays import Arrays, Columns
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.stimulus import alone, bit_patterns, draw_spikes
from snnrtl.tb.families.flits import flit_array, flit_beats
from snnrtl.tb.families.packets import (
    draw_format,
    draw_packet,
    packet_array,
    packet_beat,
    packet_fields,
    read_packet,
)


class Bench(BlockBench[LinkSpec]):
    spec_type = LinkSpec

    def _flits(self, beat: Beat) -> list[int]:
        return cut_into_flits(self.spec, self.spec.ports[DATA_IN].pack(beat))

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        flits = self._flits(beats[0])
        packet = self.spec.ports[DATA_OUT].unpack(joined(self.spec, flits))
        return {FLITS_OUT: flit_beats(flits), DATA_OUT: [packet]}

    @property
    def answers_early(self) -> bool:
        return True

    def cycles(self, transaction: Transaction) -> int:
        return len(self._flits(transaction.beats[0]))

    def _sending(self, packet: Packet, noise: Random | None = None) -> Transaction:
        beat = dict(packet_beat(self.spec, packet, False, noise))
        del beat["last"]
        return Transaction([beat])

    def examples(self, rng: Random) -> Stimulus:
        """A packet of any length arrives as it left."""
        lanes = self.spec.targets_per_packet
        for count in range(1, lanes + 1):
            sent = self._sending(draw_packet(rng, self.spec, [n < count for n in range(lanes)]))
            yield sent._replace(answer=sent.beats)

    def corners(self, rng: Random) -> Stimulus:
        lanes = self.spec.targets_per_packet
        for end in (0, -1):
            chip, core, axon = (values[end] for values in self.spec.target_ranges)
            yield self._sending(Packet(chip, core, (axon,) * lanes))
        for lane in range(lanes):
            yield self._sending(draw_packet(rng, self.spec, alone(lanes, lane, 1)), rng)

    def patterns(self, rng: Random) -> Stimulus:
        masks = bit_patterns(self.spec.targets_per_packet)
        return (self._sending(draw_packet(rng, self.spec, valid), rng) for valid in masks)

    def random(self, rng: Random) -> Iterator[Transaction]:
        lanes = self.spec.targets_per_packet
        while True:
            valid = (*draw_spikes(rng, rng.randint(0, lanes)), *[0] * lanes)[:lanes]
            yield self._sending(draw_packet(rng, self.spec, valid), rng)

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            point(
                CORNER,
                "corners",
                shortest=lambda seen: len(seen.outputs[FLITS_OUT]) == spec.flits(1),
                full=lambda seen: None not in read_packet(spec, seen.beats[0]).axons,
            ),
            parameter_point("format", spec.format, "full", "compact"),
            parameter_point("base_in_one_flit", spec.flits(1) == 1, False, True),
        ]

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return draw_format(rng) | {"flit_bits": rng.choice((3, 8, 13, 32, 63))}

    def from_arrays(self, arrays: Arrays) -> Iterable[Batch]:
        return [Batch(packet_fields(self.spec, arrays))]

    def to_arrays(self, columns: Columns) -> Arrays:
        packets = packet_array(self.spec, columns[DATA_OUT])
        return {"flits": flit_array(columns[FLITS_OUT]), "packets": packets}
