"""Whole packets from several streams into one, in turn."""

from collections.abc import Sequence

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.selection import choose, lowest_set, pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, check_payloads
from snnrtl.rtl.parts.wiring import connect, cut, join


@block
def _take_from(owner: Wire, own: int, ready: Wire, source: Stream) -> Instances:
    """Lets source number `own` send only while it is its turn."""

    @always_comb
    def drive() -> None:
        source.tready.next = ready and owner == own

    return drive


@block
def arbiter(clk: Wire, rst: Reset, sources: Sequence[Stream], sink: Stream) -> Instances:
    """Merges streams into one, a whole packet from each in turn.

    The turn is a register. It moves on as a packet ends, or while its owner offers nothing.
    """
    check_payloads("arbiter", *sources, sink)
    count = len(sources)
    if count == 1:
        wires = {"tvalid": sources[0].tvalid, **sources[0].payload}
        forward = [connect(wire, getattr(sink, name)) for name, wire in wires.items()]
        return forward, connect(sink.tready, sources[0].tready)
    owner, offers, in_packet = counter(count), unsigned(count), flag()
    successor = like(owner)
    every_beat, beat = unsigned(count * (len(sink.tdata) + 1)), unsigned(len(sink.tdata) + 1)

    later, has_later, first_later, first = like(offers), flag(), like(owner), like(owner)
    after_owner = like(offers)

    @always_comb
    def look_ahead() -> None:
        later.next = offers & after_owner

    @always_comb
    def judge() -> None:
        has_later.next = later != 0

    @always_seq(clk.posedge, reset=rst)
    def take_turns() -> None:
        if sink.tvalid:
            in_packet.next = not (sink.tready and sink.tlast)
        if (sink.tvalid and sink.tready and sink.tlast) or (
            not (sink.tvalid or in_packet) and offers != 0
        ):
            owner.next = successor

    return (
        take_turns,
        join([source.tvalid for source in sources], offers),
        look_ahead,
        judge,
        rom(owner, [-2 << now for now in range(count)], after_owner),
        named("later", lowest_set(later, first_later)),
        named("any", lowest_set(offers, first)),
        choose(has_later, first, first_later, successor),
        named("valid", pick_lane(owner, offers, sink.tvalid)),
        join([wire for source in sources for wire in (source.tdata, source.tlast)], every_beat),
        named("beat", pick_lane(owner, every_beat, beat)),
        cut(beat, 0, sink.tdata),
        cut(beat, len(sink.tdata), sink.tlast),
        [_take_from(owner, n, sink.tready, source) for n, source in enumerate(sources)],
    )
