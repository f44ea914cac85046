from collections.abc import Iterator, Sequence
from functools import partial
from random import Random

from snnrtl.models.chip_link import carry
from snnrtl.spec.chip_link import CYCLES_AROUND, ChipLinkSpec
from snnrtl.spec.ports import DATA_OUT, Beat
from snnrtl.tb.common.bench import Outputs, OwnTest, Stimulus, Transaction
from snnrtl.tb.common.plan import CORNER, Point, parameter_point, point
from snnrtl.tb.common.proof import Bug, Proof
from snnrtl.tb.common.stimulus import bit_patterns
from snnrtl.tb.families.flits import FlitBench, draw_flits, flit_beats
from snnrtl.tb.families.images import in_rows

IGNORES_THE_FAR_CLOCK = Bug(r"\(\w+_pong == \w+_ping\)", "1'b1")
EMPTIES_TOO_EARLY = Bug(r"(far_quiet = \(\w+) && \(!\w+\)", r"\1")
IGNORES_THE_CREDITS = Bug(r"(sender_room = ).*;", r"\g<1>1'b1;")
# The far end's period over the near one's, for each test of resets.
_RATIOS = {
    "resets_with_close_clocks": (0.95, 1.05),
    "resets_with_other_clocks": (1.5, 6.0),
    "resets_with_a_slow_far_end": (17.0, 20.0),
    "resets_with_a_fast_far_end": (1 / 20, 1 / 17),
}


async def _resets(
    spec: ChipLinkSpec, ratios: tuple[float, float], dut: object, rng: Random
) -> tuple[int, int, int]:
    from snnrtl.tb.families.link_ends import one_ended_resets  # only a simulation loads cocotb

    return await one_ended_resets(spec, ratios, dut, rng)


class Bench(FlitBench[ChipLinkSpec]):
    """An end that has pins gets a second one to talk to, which sends each flit back."""

    spec_type = ChipLinkSpec

    def __init__(self, spec: ChipLinkSpec) -> None:
        super().__init__(spec)
        self.stays_down = spec.cycles_down if spec.loopback else 0

    def own_tests(self) -> dict[str, OwnTest]:
        ratios = {} if self.spec.loopback else _RATIOS
        return {name: partial(_resets, self.spec, each) for name, each in ratios.items()}

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        return {DATA_OUT: flit_beats(carry(beat["flit"] for beat in beats))}

    def cycles(self, transaction: Transaction) -> int:
        """The wires set the pace, unless the credits take longer to come back."""
        spec = self.spec
        around = CYCLES_AROUND + 2 * (spec.delay + spec.flit_cycles)
        return len(transaction.beats) * max(spec.flit_cycles, -(-around // spec.credits))

    def beats_held(self, traffic: Sequence[Transaction]) -> int:
        return min(self.spec.credits + 2, sum(len(each.beats) for each in traffic))

    @property
    def longest_silence(self) -> int:
        return self.spec.cycles_down + CYCLES_AROUND + 2 * (self.spec.delay + self.spec.flit_cycles)

    @property
    def longest_answer(self) -> int:
        return self.spec.credits * self.spec.flit_cycles

    def examples(self, rng: Random) -> Stimulus:
        beats = flit_beats([1 << bit for bit in range(self.spec.flit_bits)])
        yield Transaction(beats, answer=beats)

    def corners(self, rng: Random) -> Stimulus:
        ones = (1 << self.spec.flit_bits) - 1
        packets = [0], [ones], [ones, 0] * self.spec.credits
        return (Transaction(flit_beats(packet)) for packet in packets)

    def patterns(self, rng: Random) -> Stimulus:
        flits = [sum(b << n for n, b in enumerate(p)) for p in bit_patterns(self.spec.flit_bits)]
        return (Transaction(flit_beats(packet)) for packet in in_rows(flits, 7))

    def random(self, rng: Random) -> Iterator[Transaction]:
        while True:
            yield Transaction(flit_beats(draw_flits(rng, self.spec.flit_bits)))

    def plan(self) -> list[Point]:
        spec = self.spec
        return [
            point(
                CORNER,
                "corners",
                one_flit=lambda seen: len(seen.beats) == 1,
                more_than_the_credits=lambda seen: len(seen.beats) > spec.credits,
            ),
            parameter_point("narrow", spec.flit_cycles > 1, False, True),
            parameter_point("ends", 2 - spec.loopback, 1, 2),
            parameter_point("wire_delay", spec.delay > 0, False, True),
        ]

    @staticmethod
    def proofs() -> Iterator[Proof]:
        ends = {"chip_link": {"loopback": False, "flit_bits": 5, "link_bits": 3, "credits": 4}}
        part = partial(Proof, wrapper="chip_link.v", blocks=ends, free_clocks=True)
        yield part(
            "any two clocks: the wait after a reset outlasts old answers",
            defines={"WAIT": 1},
            bug=IGNORES_THE_FAR_CLOCK,
        )
        yield part(
            "any two clocks: after any resets it comes up with an empty path",
            defines={"RESETS": 1},
            bug=EMPTIES_TOO_EARLY,
            cut="link_end_handshake_waited",
        )
        yield part(
            "any two clocks: from then on each flit comes once, in order",
            defines={},
            bug=IGNORES_THE_CREDITS,
            is_inductive=True,
        )

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return {
            "flit_bits": rng.randint(1, 40),
            "link_bits": rng.choice((2, 3, 4, 8, 16, 41)),
            "credits": rng.choice((4, 8, 16)),
            "delay": rng.randint(0, 9),
            "loopback": rng.random() < 0.5,
        }
