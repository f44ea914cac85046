"""The register that turns counts into digit planes."""

from myhdl import always, always_comb, block

from snnrtl.rtl.parts.selection import complement, either, pick_lane
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant_flag,
    counter,
    flag,
    like,
    unsigned,
)
from snnrtl.rtl.parts.stages import Stages, delayed_valid
from snnrtl.rtl.parts.stream import Stream, skid_buffer, stage
from snnrtl.rtl.parts.wiring import connect, join
from snnrtl.spec.shared.digits import Digits


def plane_stream(lanes: int, digits: Digits) -> Stream:
    """A beat holds the digit's lowest bit of every count, then its next bit, and so on."""
    return Stream(unsigned(lanes * digits.bits), tlast=flag())


@block
def transpose(counts: Wire, digits: Digits, planes: Wire) -> Instances:
    """Rewires counts as their planes, the first in the low bits. Counts are padded at the top."""
    if digits.padded_bits == 1:
        return connect(counts, planes)
    zero, top = constant_flag(False), digits.count_bits - 1
    places = range(digits.places)
    bits = [
        counts(low + min(bit, top)) if bit <= top or digits.signed else zero
        for place in (reversed(places) if digits.msb_first else places)
        for bit in range(place * digits.bits, (place + 1) * digits.bits)
        for low in range(0, len(counts), digits.count_bits)
    ]
    return join(bits, planes)


@block
def _buffered_stage(clk: Wire, rst: Reset, source: Stream, sink: Stream) -> Instances:
    """A stage behind a skid buffer, so that no path of `tready` runs through it.

    yosys would move a table in front of the register that addresses it, into the path of its
    enable. Holding the bits inverted stops that, and the tables take the inverters in for free.
    """
    buffered = source.twin()
    inverted = buffered.carrying(like(source.tdata), tlast=buffered.tlast)
    held = sink.carrying(like(sink.tdata), tlast=sink.tlast)
    return (
        skid_buffer(clk, rst, source, buffered),
        complement(buffered.tdata, inverted.tdata),
        stage(clk, rst, inverted, held),
        complement(held.tdata, sink.tdata),
    )


@block
def to_planes(
    clk: Wire,
    rst: Reset,
    counts: Stream,
    planes: Stream,
    digits: Digits,
    busy: Wire | None = None,
    skip_empty: bool = False,
    cut_ready: bool = False,
) -> Instances:
    """One beat of counts becomes `digits.places` beats, with no gap before the next.

    With `skip_empty`, counts that are all zero become one beat. With `cut_ready`, no path leads
    from `planes.tready` to `counts.tready`; `busy` does not allow for that.
    """
    offered = unsigned(len(planes.tdata) * digits.places)
    transposing = transpose(counts.tdata, digits, offered)
    output = _buffered_stage if cut_ready else stage
    if digits.places == 1:
        whole = counts.carrying(offered, tlast=constant_flag(True))
        in_use = [] if busy is None else [connect(planes.tvalid, busy)]
        return transposing, output(clk, rst, whole, planes), in_use

    held, place, picked = like(offered), counter(digits.places), planes.twin()
    before_last, skips = digits.places - 2, constant_flag(skip_empty)

    @always_comb
    def room() -> None:
        counts.tready.next = not picked.tvalid or (picked.tready and picked.tlast)

    @always(clk.posedge)
    def next_digit() -> None:
        if counts.tready:
            held.next = offered
            place.next = 0
            picked.tlast.next = skips and offered == 0
        elif picked.tready:
            place.next = place + 1
            picked.tlast.next = place == before_last

    return (
        room,
        next_digit,
        transposing,
        delayed_valid(Stages(clk, counts.tready, 1), rst, counts.tvalid, picked.tvalid),
        pick_lane(place, held, picked.tdata),
        output(clk, rst, picked, planes),
        [] if busy is None else [either(picked.tvalid, planes.tvalid, busy)],
    )
