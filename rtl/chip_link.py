"""One end of a narrow link between chips whose clocks are unrelated.

The sender's clock travels with its data, and writes the receiver's queue. The receiver's count of
flits passed on travels back as the credits. Both counts cross clocks in Gray code.

After a reset an end is down and *asks*, which takes the other end down too. An end that is down and
does not ask is *quiet*: it knows that the other end reads nothing, and so it empties that queue.
"""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.crossing import clock_out, gray_count, synchroniser
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose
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
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer, stage
from snnrtl.rtl.parts.width_converter import width_converter
from snnrtl.rtl.parts.wiring import connect, cut, join, resize
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.chip_link import ECHO_CYCLES, RESET_CYCLES, ChipLinkSpec


@block
def _wait_on_both_clocks(clk: Wire, rst: Reset, far_clk: Wire, done: Wire) -> Instances:
    """Lets time pass on both clocks, however unlike they are.

    Every few cycles the count waits until one of its bits has been to `far_clk` and back.
    """
    waited, ping, echo, pong = counter(2 * RESET_CYCLES), flag(), flag(), flag()
    low, top, at_stop = ECHO_CYCLES.bit_length() - 1, len(waited) - 1, ECHO_CYCLES - 1

    @always_comb
    def tap() -> None:
        ping.next = waited[low]
        done.next = waited[top]

    @always_seq(clk.posedge, reset=rst)
    def count() -> None:
        if not done and (waited[low:0] != at_stop or pong == ping):
            waited.next = waited + 1

    there, back = synchroniser(far_clk, ping, echo), synchroniser(clk, echo, pong)
    return tap, count, named("there", there), named("back", back)


@block
def _reset_handshake(
    clk: Wire, rst: Reset, far_clk: Wire, far: Bundle, asking: Wire, down: Reset, up: Wire
) -> Instances:
    """Brings both ends down after a reset of either, and up again together.

    An answer counts only after the wait, since an earlier one may be to an earlier reset.
    """
    waited, far_down, far_asking, stays_down = flag(), flag(), flag(), flag(initial=True)

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if waited and far_down:
            asking.next = False
        stays_down.next = asking or far_asking
        up.next = not stays_down and not far_down

    return (
        follow,
        connect(stays_down, down),
        named("wait", _wait_on_both_clocks(clk, rst, far_clk, waited)),
        named("far_down", synchroniser(clk, far["down"], far_down)),
        named("far_asking", synchroniser(clk, far["asking"], far_asking)),
    )


@block
def _admit(clk: Wire, rst: Reset, up: Wire, room: Wire, source: Stream, sink: Stream) -> Instances:
    """Lets flits onto the link. The rest of a packet that a reset cut is taken, and not sent."""
    in_packet, is_cut, may_send = flag(), flag(), flag()

    @always_comb
    def judge() -> None:
        may_send.next = up and room

    @always_comb
    def flow() -> None:
        sink.tvalid.next = source.tvalid and may_send and not is_cut
        source.tready.next = sink.tready and may_send

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if not up:
            is_cut.next = in_packet
        elif source.tvalid and source.tready:
            in_packet.next = not source.tlast
            is_cut.next = is_cut and not source.tlast

    return judge, flow, follow


@block
def _sender(
    clk: Wire,
    rst: Reset,
    asking: Wire,
    down: Reset,
    flits: Stream,
    pins: Bundle,
    spec: ChipLinkSpec,
) -> Instances:
    """Sends flits over the pins, in parts, while the other end has room for them."""
    sent, bits = like(pins["rx_credits"]), len(pins["rx_credits"])
    sent_gray, credits, room, taken, valid = like(sent), like(sent), flag(), flag(), flag()
    word, allowed = unsigned(spec.flit_bits + 1), flits.branch()
    padded = allowed.carrying(unsigned(spec.flit_cycles * spec.link_bits))
    held, a_lap_ahead = padded.twin(), 3 << bits - 2
    parts = Stream(unsigned(spec.link_bits)) if spec.flit_cycles > 1 else held

    @always_comb
    def judge() -> None:
        room.next = (sent_gray ^ credits) != a_lap_ahead

    return (
        judge,
        named("credits", synchroniser(clk, pins["rx_credits"], credits)),
        _admit(clk, rst, pins["up"], room, flits, allowed),
        handshake(allowed, taken),
        gray_count(clk, down, taken, sent, sent_gray),
        join([flits.tdata, flits.tlast], word),
        resize(word, padded.tdata),
        stage(clk, down, padded, held),
        [width_converter(clk, down, held, parts)] if spec.flit_cycles > 1 else [],
        tie(1, parts.tready),
        choose(down, parts.tvalid, asking, valid),
        named("down", register(clk, None, down, pins["tx_down"])),
        named("valid", register(clk, None, valid, pins["tx_valid"])),
        named("data", register(clk, None, parts.tdata, pins["tx_data"])),
    )


@block
def _listen(far_clk: Wire, pins: Bundle, far: Bundle, quiet: Reset, parts: Stream) -> Instances:
    """Registers the incoming pins. While `down` is high, `valid` says that the other end asks."""
    down, asking, valid = far["down"], far["asking"], flag()

    @always_comb
    def decode() -> None:
        parts.tvalid.next = valid and not down
        quiet.next = down and not valid

    @always(far_clk.posedge)
    def note() -> None:
        asking.next = down and valid

    captured = {"down": down, "valid": valid, "data": parts.tdata}
    return (
        decode,
        note,
        [named(n, register(far_clk, None, pins[f"rx_{n}"], wire)) for n, wire in captured.items()],
    )


@block
def _receiver(
    clk: Wire,
    down: Reset,
    far_clk: Wire,
    far: Bundle,
    pins: Bundle,
    flits: Stream,
    spec: ChipLinkSpec,
) -> Instances:
    """Gathers flits on the other chip's clock, and hands them over on this chip's."""
    far_quiet, parts = reset(), Stream(unsigned(spec.link_bits))
    words = Stream(unsigned(spec.flit_cycles * spec.link_bits)) if spec.flit_cycles > 1 else parts
    passed_gray, up = pins["tx_credits"], pins["up"]
    written, written_gray, arrived, passed = (like(passed_gray) for _ in range(4))
    write_place, read_place, taken = counter(spec.credits), counter(spec.credits), flag()
    word, stored = unsigned(spec.flit_bits + 1), unsigned(spec.flit_bits + 1)

    @always_comb
    def offer() -> None:
        flits.tvalid.next = up and arrived != passed_gray

    return (
        offer,
        _listen(far_clk, pins, far, far_quiet, parts),
        [width_converter(far_clk, far_quiet, parts, words), tie(1, words.tready)]
        if spec.flit_cycles > 1
        else [],
        named("written", gray_count(far_clk, far_quiet, words.tvalid, written, written_gray)),
        named("arrived", synchroniser(clk, written_gray, arrived)),
        handshake(flits, taken),
        named("passed", gray_count(clk, down, taken, passed, passed_gray)),
        cut(words.tdata, 0, word),
        cut(written, 0, write_place),
        cut(passed, 0, read_place),
        wrapped_ram(far_clk, words.tvalid, write_place, word, read_place, stored),
        cut(stored, 0, flits.tdata),
        cut(stored, spec.flit_bits, flits.tlast),
    )


@block
def _end(
    clk: Wire, rst: Reset, outgoing: Stream, incoming: Stream, pins: Bundle, spec: ChipLinkSpec
) -> Instances:
    """Both directions of one end. In a loopback there is one clock, and no pin carries it."""
    asking, down, arrivals = flag(initial=True), reset(), incoming.twin()
    far_clk, far = clk if spec.loopback else pins["rx_clk"], Bundle(down=flag(), asking=flag())
    return (
        named("handshake", _reset_handshake(clk, rst, far_clk, far, asking, down, pins["up"])),
        named("sender", _sender(clk, rst, asking, down, outgoing, pins, spec)),
        named("receiver", _receiver(clk, down, far_clk, far, pins, arrivals, spec)),
        skid_buffer(clk, rst, arrivals, incoming),
        [] if spec.loopback else [clock_out(clk, pins["tx_clk"])],
    )


@module
def link_end(
    clk: Wire, rst: Reset, outgoing: Stream, incoming: Stream, pins: Bundle, spec: ChipLinkSpec
) -> Instances:
    """One end of a link to another chip, which has a clock and a reset of its own."""
    return named("", _end(clk, rst, outgoing, incoming, pins, spec))


@block
def chip_link(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, link: Bundle, spec: ChipLinkSpec
) -> Instances:
    """One end of a link between chips; or, as a loopback, an end that receives what it sends."""
    if not spec.loopback:
        return named("link_end", _end(clk, rst, s_axis, m_axis, link, spec))
    wires = Bundle.of({n: pin for n, pin in spec.pins_of("").items() if "clk" not in n}, "")
    vars(wires).update(up=link["up"])
    return named("link_end", _end(clk, rst, s_axis, m_axis, wires, spec)), [
        named(
            name, delayed(Stages(clk, None, spec.delay), wires[f"tx_{name}"], wires[f"rx_{name}"])
        )
        for name in spec.wires
        if name != "clk"
    ]
