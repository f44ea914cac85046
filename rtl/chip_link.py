"""One end of a narrow link between chips whose clocks are unrelated.

The sender's clock travels with its data, and writes the receiver's queue. The receiver's count of
flits passed on travels back as the credits. Both counts cross clocks in Gray code.
"""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.regroup import regroup
from snnrtl.rtl.parts.selection import inverse
from snnrtl.rtl.parts.signals import (
    Bundle,
    Instances,
    Reset,
    Wire,
    counter,
    flag,
    like,
    named,
    reset,
    unsigned,
)
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer, stage, valve
from snnrtl.rtl.parts.wiring import cut, join, resize
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.chip_link import RESET_CYCLES, ChipLinkSpec

SYNCHRONISER_STAGES = 2
_FORWARD = ("down", "valid", "data")


@block
def _gray_count(clk: Wire, rst: Reset, step: Wire, count: Wire, gray: Wire) -> Instances:
    following = like(count)

    @always_comb
    def look_ahead() -> None:
        following.next = count + 1

    @always_seq(clk.posedge, reset=rst)
    def advance() -> None:
        if step:
            count.next = following
            gray.next = following ^ (following >> 1)

    return look_ahead, advance


@block
def _stay_down(clk: Wire, rst: Reset, waiting: Wire, down: Reset) -> Instances:
    """`waiting` starts high."""
    waited, at_end = counter(RESET_CYCLES), flag()

    @always_seq(clk.posedge, reset=rst)
    def wake() -> None:
        if at_end:
            waiting.next = False

    @always_comb
    def hold() -> None:
        down.next = rst or waiting

    return wake, hold, cycle(clk, rst, waiting, RESET_CYCLES, waited, at_end)


@block
def _sender(
    clk: Wire, down: Reset, waiting: Wire, flits: Stream, pins: Bundle, spec: ChipLinkSpec
) -> Instances:
    sent, bits = like(pins["rx_credits"]), len(pins["rx_credits"])
    sent_gray, credits, may_send, taken = like(sent), like(sent), flag(), flag()
    word, allowed = unsigned(spec.flit_bits + 1), flits.branch()
    padded = allowed.carrying(unsigned(spec.flit_cycles * spec.link_bits))
    held, a_lap_ahead = padded.twin(), 3 << bits - 2
    parts = Stream(unsigned(spec.link_bits)) if spec.flit_cycles > 1 else held
    pin_stage = Stages(clk, None, 1)

    @always_comb
    def judge() -> None:
        may_send.next = not waiting and (sent_gray ^ credits) != a_lap_ahead

    return (
        judge,
        named(
            "credits", delayed(Stages(clk, None, SYNCHRONISER_STAGES), pins["rx_credits"], credits)
        ),
        valve(may_send, flits, allowed),
        handshake(allowed, taken),
        _gray_count(clk, down, taken, sent, sent_gray),
        join([flits.tdata, flits.tlast], word),
        resize(word, padded.tdata),
        stage(clk, down, padded, held),
        [regroup(clk, down, held, parts)] if spec.flit_cycles > 1 else [],
        tie(1, parts.tready),
        named("down", delayed(pin_stage, waiting, pins["tx_down"])),
        named("valid", delayed(pin_stage, parts.tvalid, pins["tx_valid"])),
        named("data", delayed(pin_stage, parts.tdata, pins["tx_data"])),
    )


@block
def _receiver(
    clk: Wire, far_clk: Wire, down: Reset, pins: Bundle, flits: Stream, spec: ChipLinkSpec
) -> Instances:
    far_down, parts = reset(), Stream(unsigned(spec.link_bits))
    words = Stream(unsigned(spec.flit_cycles * spec.link_bits)) if spec.flit_cycles > 1 else parts
    passed_gray, pin_stage = pins["tx_credits"], Stages(far_clk, None, 1)
    written, written_gray, arrived, passed = (like(passed_gray) for _ in range(4))
    write_place, read_place, taken = counter(spec.credits), counter(spec.credits), flag()
    word, stored = unsigned(spec.flit_bits + 1), unsigned(spec.flit_bits + 1)

    @always_comb
    def offer() -> None:
        flits.tvalid.next = not down and arrived != passed_gray

    return (
        offer,
        named("down", delayed(pin_stage, pins["rx_down"], far_down)),
        named("valid", delayed(pin_stage, pins["rx_valid"], parts.tvalid)),
        named("data", delayed(pin_stage, pins["rx_data"], parts.tdata)),
        [regroup(far_clk, far_down, parts, words), tie(1, words.tready)]
        if spec.flit_cycles > 1
        else [],
        named("written", _gray_count(far_clk, far_down, words.tvalid, written, written_gray)),
        named("arrived", delayed(Stages(clk, None, SYNCHRONISER_STAGES), written_gray, arrived)),
        handshake(flits, taken),
        named("passed", _gray_count(clk, down, taken, passed, passed_gray)),
        cut(words.tdata, 0, word),
        cut(written, 0, write_place),
        cut(passed, 0, read_place),
        wrapped_ram(far_clk, words.tvalid, write_place, word, read_place, stored),
        cut(stored, 0, flits.tdata),
        cut(stored, spec.flit_bits, flits.tlast),
    )


@block
def link_end(
    clk: Wire, rst: Reset, outgoing: Stream, incoming: Stream, pins: Bundle, spec: ChipLinkSpec
) -> Instances:
    """In a loopback there is one clock, and no pin carries it."""
    waiting, down, arrivals = flag(initial=True), reset(), incoming.twin()
    far_clk = clk if spec.loopback else pins["rx_clk"]
    return (
        _stay_down(clk, rst, waiting, down),
        named("sender", _sender(clk, down, waiting, outgoing, pins, spec)),
        named("receiver", _receiver(clk, far_clk, down, pins, arrivals, spec)),
        skid_buffer(clk, rst, arrivals, incoming),
        # Its rising edge falls in the middle of the data.
        [] if spec.loopback else [inverse(clk, pins["tx_clk"])],
    )


@block
def chip_link(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    spec: ChipLinkSpec,
    link: Bundle | None = None,
) -> Instances:
    if link:
        return link_end(clk, rst, s_axis, m_axis, link, spec)
    wires = Bundle.of({n: pin for n, pin in spec.pins_of("").items() if "clk" not in n}, "")
    return link_end(clk, rst, s_axis, m_axis, wires, spec), [
        named(
            name, delayed(Stages(clk, None, spec.delay), wires[f"tx_{name}"], wires[f"rx_{name}"])
        )
        for name in (*_FORWARD, "credits")
    ]
