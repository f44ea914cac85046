"""Two ends of a chip link on unrelated clocks, over skewed wires, each reset alone and at will.

It runs in the pair that `flows/conversion/link_pair.py` writes.
"""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

import cocotb
from cocotb.triggers import ReadOnly, Timer

from snnrtl.models.chip_link import Crossing, Flit
from snnrtl.spec.chip_link import RESET_CYCLES, ChipLinkSpec
from snnrtl.spec.ports import DATA_IN, DATA_OUT
from snnrtl.tb.common.clocking import Clocking
from snnrtl.tb.common.drivers import StreamDriver, StreamSink
from snnrtl.tb.common.monitor import StreamMonitor
from snnrtl.tb.common.pins import Pin
from snnrtl.tb.common.predictor import BenchFailure
from snnrtl.tb.common.traffic import jittery, steady
from snnrtl.tb.common.verdicts import HEARTBEAT, PERIOD_NS
from snnrtl.tb.families.flits import draw_flits, flit_beats

LONGEST_WIRE = 16  # cycles of the faster clock
_CYCLES_TO_COME_UP = 3 * RESET_CYCLES  # of the slower clock
_LONGEST_FLOW = 300
# The ends that are reset in each round, one after the other.
_ROUNDS = ((0,), (1,), (0, 0, 0), (1, 1, 1), (0, 1), (1, 0, 1))


class _End:
    """Feeds the model of what it sends, and is checked against that of what it receives."""

    def __init__(
        self,
        dut: Any,
        spec: ChipLinkSpec,
        rng: Random,
        name: str,
        period_ns: float,
        crossings: tuple[Crossing, Crossing],
    ) -> None:
        self.name, self.period_ns, self.spec, self.rng = name, period_ns, spec, rng
        self.sent, self.received = crossings
        self.is_up = self.must_stay_up = self.sends = False
        self.packets = self.flits = 0
        prefix, suffix = ("far_", "_far") if name == "far" else ("", "")
        self.clocking = Clocking(dut[f"{prefix}clk"], dut[f"{prefix}rst"], period_ns)
        self.clocking.observers.append(self)
        self._up = Pin(dut[f"{name}_up"])
        inlet, outlet = (replace(spec.ports[p], name=p + suffix) for p in (DATA_IN, DATA_OUT))
        self.driver = StreamDriver(dut, inlet, self.clocking, rng)
        self.sink = StreamSink(dut, outlet, self.clocking)
        StreamMonitor(dut, inlet, self.clocking).add_callback(self._took)
        StreamMonitor(dut, outlet, self.clocking).add_callback(self._gave)
        self.is_idle = True
        cocotb.start_soon(self._send())
        for count in ("credits", "written"):
            cocotb.start_soon(self._watch(dut[f"{name}_{count}"], count))

    def can_skip_edge(self) -> bool:
        return self._up.text() == "01"[self.is_up]

    def on_edge(self) -> None:
        was_up, self.is_up = self.is_up, not self.clocking.in_reset and self._up.is_high()
        if self.clocking.in_reset:
            self.sent.reset_sender()
            self.received.reset_receiver()
        elif self.is_up and not was_up:
            self.sent.come_up()
        elif self.must_stay_up and not self.is_up:
            raise BenchFailure(f"the {self.name} end's link_up fell with no reset")

    def _flit(self, word: int) -> Flit:
        beat = self.driver.port.unpack(word)
        return beat["flit"], beat["last"]

    def _took(self, word: int) -> None:
        if not self.is_up:
            raise BenchFailure(f"the {self.name} end took a flit while link_up was low")
        self.sent.take(self._flit(word))

    def _gave(self, word: int) -> None:
        flit, last = self._flit(word)
        if not self.received.deliver((flit, last)):
            raise BenchFailure(
                f"the {self.name} end gave flit={flit} last={last}, which is neither the next that "
                "was sent, nor the first of the first packet after a reset"
            )
        self.flits, self.packets = self.flits + 1, self.packets + last

    async def _send(self) -> None:
        while True:
            self.is_idle = not self.sends
            if self.is_idle:
                await self.clocking.sleep(4)
            else:
                packet = flit_beats(draw_flits(self.rng, self.spec.flit_bits))
                await self.driver.send([self.driver.port.pack(beat) for beat in packet])

    async def _watch(self, signal: Any, count: str) -> None:
        pin = Pin(signal)
        while True:
            before = pin.text()
            await signal.value_change
            await ReadOnly()
            if self._up.text() == "1" and sum(map(str.__ne__, before, pin.text())) > 1:
                raise BenchFailure(
                    f"the {self.name} end's count of {count} crosses clocks, and went from "
                    f"{before} to {pin.text()}: more than one bit changed"
                )


class _Pair:
    def __init__(self, dut: Any, spec: ChipLinkSpec, rng: Random, far_period_ns: float) -> None:
        self.dut, self.spec, self.rng = dut, spec, rng
        out, back = Crossing(), Crossing()
        self.ends = (
            _End(dut, spec, rng, "near", PERIOD_NS, (out, back)),
            _End(dut, spec, rng, "far", far_period_ns, (back, out)),
        )
        self.fast, self.slow = sorted(self.ends, key=lambda end: end.period_ns)

    def draw_delays(self) -> Iterator[tuple[str, int]]:
        """Data stays within 0.4 cycles of its clock, and the credits within 0.8 of each other."""
        for stem, end in zip(("link", "link_far"), self.ends, strict=True):
            length = self.rng.choice((0, self.rng.uniform(0, LONGEST_WIRE))) * self.fast.period_ns
            for wire, pin in self.spec.wires.items():
                for bit in range(pin.bits):
                    skew = 0.45 + (wire != "clk") * self.rng.uniform(-0.4, 0.4)
                    ns = length + skew * end.period_ns
                    yield f"{stem}_tx_{wire}{bit}_ps", round(1000 * ns)

    async def rewire(self, delays: dict[str, int]) -> None:
        """With both ends in reset, since a clock's edges bunch up or part."""
        for end in self.ends:
            end.must_stay_up, end.clocking.rst.value = False, 1
        await self.slow.clocking.sleep(4)
        longest = max(int(self.dut[name].value) for name in delays)
        for name, ps in delays.items():
            self.dut[name].value = ps
        await Timer(longest, "ps")

    async def come_up(self) -> None:
        """Flits flow meanwhile."""
        for _ in range(_CYCLES_TO_COME_UP):
            await self.slow.clocking.sleep(1)
            if all(end.is_up for end in self.ends):
                break
        else:
            raise BenchFailure(f"the link is not up {_CYCLES_TO_COME_UP} cycles after a reset")
        for end in self.ends:
            end.must_stay_up = True

    async def flow(self) -> None:
        """For up to a lap of the queues. Then a sink may stall."""
        rng, spec = self.rng, self.spec
        for end in self.ends:
            end.sends, end.sink.blocked = True, False
            end.driver.pauses, end.sink.pauses = (rng.choice((steady, jittery))(rng) for _ in "io")
        lap = min(spec.credits * spec.flit_cycles, _LONGEST_FLOW)
        await self.slow.clocking.sleep(8 + rng.randint(0, lap))
        rng.choice(self.ends).sink.blocked = rng.random() < 0.5
        await self.fast.clocking.sleep(rng.randint(1, 40))

    async def reset(self, order: tuple[int, ...]) -> None:
        """A later one falls anywhere in the handshake of the one before, or just behind it."""
        rng = self.rng
        for end in self.ends:
            end.must_stay_up = False
        for n, end in enumerate(self.ends[each] for each in order):
            if n and rng.random() < 0.5:
                await rng.choice(self.ends).clocking.sleep(rng.randint(1, RESET_CYCLES + 20))
            elif n:
                await self._until_one_is_up(end)
            await end.clocking.sleep(1)
            await end.clocking.reset(rng.choice((1, 1, 1, 2, 30)))

    async def _until_one_is_up(self, end: _End) -> None:
        await self.slow.clocking.sleep(LONGEST_WIRE)
        for _ in range(round(_CYCLES_TO_COME_UP * self.slow.period_ns / end.period_ns)):
            if any(each.is_up for each in self.ends):
                return
            await end.clocking.sleep(1)

    async def drain(self) -> None:
        for end in self.ends:
            end.sends = end.sink.blocked = False
        patience = (2 * LONGEST_WIRE + self.spec.flit_cycles) * (self.spec.credits + 12)
        for _ in range(patience):
            await self.slow.clocking.sleep(1)
            if all(end.is_idle and end.sent.is_drained for end in self.ends):
                return
        raise BenchFailure("flits that were sent after the link came up never arrived")


async def one_ended_resets(
    spec: ChipLinkSpec, ratios: tuple[float, float], dut: Any, rng: Random
) -> tuple[int, int, int]:
    """The far end's period is the near one's times a number between the `ratios`."""
    dut.apart.value = 1
    pair = _Pair(dut, spec, rng, 0.002 * round(500 * PERIOD_NS * rng.uniform(*ratios)))
    delays = dict(pair.draw_delays())
    usual = {name: int(dut[name].value) for name in delays}
    await pair.rewire(delays)
    for end in rng.sample(pair.ends, 2):
        await end.clocking.reset(rng.randint(1, 30))
    await pair.come_up()
    for order in rng.sample(_ROUNDS, len(_ROUNDS)):
        print(HEARTBEAT, flush=True)
        await pair.flow()
        await pair.reset(order)
        await pair.come_up()
        await pair.flow()
        await pair.drain()
    await pair.rewire(usual)
    dut.apart.value = 0
    await pair.slow.clocking.sleep(1)
    near, far = pair.ends
    if not (near.flits and far.flits):
        raise BenchFailure("an end gave no flit")
    return near.packets + far.packets, near.flits + far.flits, near.clocking.cycle
