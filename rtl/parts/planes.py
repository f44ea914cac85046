"""The register that turns counts into digit planes."""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, number, unsigned
from snnrtl.rtl.parts.stream import Stream, mark_last
from snnrtl.rtl.parts.wiring import connect, join, resize, split
from snnrtl.spec.integrator import Digits


def plane_stream(lanes: int, digits: Digits) -> Stream:
    return Stream(unsigned(lanes * digits.padded_bits), tlast=flag())


def plane_bits(planes: Stream, digits: Digits) -> list[list[Wire]]:
    """For each bit of the current digit, lowest first: that bit of every count."""
    first = digits.padded_bits - digits.bits if digits.msb_first else 0
    return [
        [planes.tdata(low) for low in range(first + bit, len(planes.tdata), digits.padded_bits)]
        for bit in range(digits.bits)
    ]


@block
def pad_counts(counts: Wire, digits: Digits, padded: Wire) -> Instances:
    lanes = range(len(counts) // digits.count_bits)
    narrow = [number(digits.count_bits, digits.signed) for _ in lanes]
    wide = [number(digits.padded_bits, digits.signed) for _ in lanes]
    return (
        split(counts, narrow),
        [named(f"lane{lane}", resize(narrow[lane], wide[lane])) for lane in lanes],
        join(wide, padded),
    )


@block
def to_planes(clk: Wire, rst: Reset, counts: Stream, planes: Stream, digits: Digits) -> Instances:
    """One beat of counts becomes `digits.places` beats, with no gap before the next.

    The whole word shifts. Bits that cross into the next count never reach its digit in time.
    """
    padded = like(planes.tdata)
    shift, msb_first = digits.bits, digits.msb_first

    @always_comb
    def room() -> None:
        counts.tready.next = not planes.tvalid or (planes.tready and planes.tlast)

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if counts.tready:
            planes.tvalid.next = counts.tvalid

    if msb_first:

        @always(clk.posedge)
        def next_digit() -> None:
            if counts.tready:
                planes.tdata.next = padded
            elif planes.tready:
                planes.tdata.next = planes.tdata << shift

    else:

        @always(clk.posedge)
        def next_digit() -> None:
            if counts.tready:
                planes.tdata.next = padded
            elif planes.tready:
                planes.tdata.next = planes.tdata >> shift

    if digits.padded_bits == digits.count_bits:
        padding = connect(counts.tdata, padded)
    else:
        padding = pad_counts(counts.tdata, digits, padded)
    last = mark_last(clk, rst, planes, digits.places, planes.tlast)
    return room, control, next_digit, padding, last
