from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product
from random import Random

from snnrtl.models.router import way_out
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Beat
from snnrtl.spec.router import SIDES, RouterSpec, port_name
from snnrtl.spec.shared.grid import (
    CHIP_AXIS_BITS,
    CHIP_BITS,
    CORE_AXIS_BITS,
    CORE_BITS,
    LOCAL,
    OPPOSITE,
    PAGE_LOW,
)
from snnrtl.tb.common.bench import Outputs, Stimulus, Transaction
from snnrtl.tb.common.plan import Point, Seen
from snnrtl.tb.common.proof import Bug, Proof
from snnrtl.tb.families.routing import RoutingBench

_SIDE_OF = {port_name(DATA_IN, side): side for side in SIDES}


class Bench(RoutingBench[RouterSpec]):
    spec_type = RouterSpec
    takes_turns = True

    def predict(self, beats: Sequence[Beat], settings: Beat) -> Outputs:
        return self.predict_from(DATA_IN, beats, settings)

    def predict_from(self, port: str, beats: Sequence[Beat], settings: Beat) -> Outputs:
        return {port_name(DATA_OUT, way_out(self.spec, _SIDE_OF[port], beats[0]["flit"])): beats}

    @cached_property
    def bases(self) -> Sequence[int]:
        """Its own, and its neighbours' on this chip and on the next."""
        own = self.spec.core | self.spec.chip << CORE_BITS

        def moved(base: int, low: int, bits: int, step: int) -> int:
            field = (base >> low) % (1 << bits)
            return base ^ (field ^ (field + step) % (1 << bits)) << low

        def along(base: int, axis: int) -> list[int]:
            fields = (0, CORE_AXIS_BITS), (CORE_BITS, CHIP_AXIS_BITS)
            steps = product(fields, (-1, 1))
            return [base, base, *(moved(base, low + axis * n, n, step) for (low, n), step in steps)]

        return [base for across in along(own, 0) for base in along(across, 1)]

    def hops(self, port: str, base: int) -> int:
        return 1

    def examples(self, rng: Random) -> Stimulus:
        """A packet for this very core leaves by the local port, wherever it came from."""
        for port in self.data_ports:
            packet = self.packet(rng, port, self.bases[0])
            yield Transaction(packet.beats, port, answer=packet.beats)

    def plan(self) -> list[Point]:
        def turn(way_in: str, way: str) -> Callable[[Seen], bool]:
            def is_taken(seen: Seen) -> bool:
                return _SIDE_OF[seen.port] == way_in and port_name(DATA_OUT, way) in seen.outputs

            return is_taken

        turns = {
            f"{way_in}_to_{way}": turn(way_in, way)
            for way_in, way in product(SIDES, SIDES)
            if way in (LOCAL, OPPOSITE.get(way_in, way))
            or (way_in in ("east", "west") and way in ("north", "south"))
        }
        return [*super().plan(), Point("turn", "corners", turns)]

    @staticmethod
    def proofs() -> Iterator[Proof]:
        blocks = {"router": {"depth": 1, "flit_bits": 30}}
        loses = Bug(r"\(\w*after_tail == \w*head\)", "1'b0")
        for n, side in enumerate(SIDES):
            name = f"no flit from {side} is lost, repeated or reordered"
            yield Proof(name, "router.v", blocks, {"WATCHED": n}, loses)
            favours_another = Bug(
                r"(to_local_owner) <= \w+successor", rf"\1 <= {n - 1 if n else 1}"
            )
            name = f"{side} waits for at most four other packets"
            yield Proof(name, "router.v", blocks, {"WATCHED": n, "FAIR": 1}, favours_another)

    @staticmethod
    def draw_settings(rng: Random) -> dict[str, object]:
        return {
            "chip": rng.getrandbits(CHIP_BITS),
            "core": rng.getrandbits(PAGE_LOW),
            "flit_bits": rng.randint(30, 63),
            "depth": rng.randint(3, 20),
        }
