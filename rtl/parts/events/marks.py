"""An ordered set of addresses: mark them in any order, and get them back in ascending order.

It is a tree of bitmaps. The root is a register, and each level below it a LUT RAM. A word counts
only while its parent's bit is set, so a reset clears the root alone, and nothing is ever scanned.
"""

from itertools import accumulate

from myhdl import always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import choose, gate, lowest_set, pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake
from snnrtl.rtl.parts.wiring import extract, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.shared.marks import digit_bits


@block
def _root(clk: Wire, rst: Reset, write: Wire, changed: Wire, word: Wire) -> Instances:
    """Holds the one word of the top level."""

    @always_seq(clk.posedge, reset=rst)
    def store() -> None:
        if write:
            word.next = changed

    return store


@block
def _level(
    clk: Wire,
    rst: Reset,
    source: Stream,
    has_word: Wire | None,
    sink: Stream,
    has_bit: Wire,
    places: range,
) -> Instances:
    """Deals with the digit at these `places` of an address. The digits above it choose the word.

    A walk takes the word's bits out one by one, and then a cycle more: so `tready` need not wait
    for the RAM.
    """
    widths = places.start, len(places), len(source.tuser) - places.stop
    digits = [unsigned(bits) for bits in widths if bits]
    digit = digits[bool(places.start)]
    lowest, chosen, address = like(digit), like(digit), like(source.tuser)
    width = 1 << len(digit)
    word, known, rest, changed = (unsigned(width) for _ in range(4))
    offer, moves, is_walked, was_set = Stream(), flag(), flag(), flag()

    @always_comb
    def decode() -> None:
        rest.next = word & ~-word
        offer.tvalid.next = source.tvalid and not is_walked
        source.tready.next = is_walked or (offer.tready and not (source.tvalid and source.tlast))

    @always_comb
    def update() -> None:
        changed.next = rest if source.tlast else known | (intbv(1)[width:] << digit)

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        is_walked.next = moves and source.tlast and rest == 0

    if has_word is None:
        store = [_root(clk, rst, moves, changed, word), extract(word, 0, known)]
    else:
        store = [
            wrapped_ram(clk, moves, digits[-1], changed, digits[-1], word),
            gate(has_word, word, known),
        ]
    passed = source.payload | {"tuser": address}
    return (
        [decode, update, follow, store],
        split(source.tuser, digits),
        lowest_set(word, lowest),
        choose(source.tlast, digit, lowest, chosen),
        join([chosen if each is digit else each for each in digits], address),
        pick_lane(digit, known, was_set),
        _or_walked(clk, offer.tready, was_set, source.tlast, has_bit),
        handshake(offer, moves),
        conveyor(clk, rst, offer, sink, 1),
        [
            named(name, register(clk, offer.tready, wire, sink.payload[name]))
            for name, wire in passed.items()
        ],
    )


@block
def _or_walked(clk: Wire, advance: Wire, was_set: Wire, is_walk: Wire, has_bit: Wire) -> Instances:
    """Tells the next level whether its word counts. One that a walk finds always does."""
    counts = flag()

    @always_comb
    def decode() -> None:
        counts.next = is_walk or was_set

    return decode, register(clk, advance, counts, has_bit)


@block
def marks(clk: Wire, rst: Reset, source: Stream, sink: Stream, was_marked: Wire) -> Instances:
    """Marks the address in each beat's `tuser`, and passes the beat on with `was_marked`.

    A beat with `tlast` marks nothing. It leaves once for each marked address, lowest first, and
    clears the set, which must not be empty. Any `tdata` travels along.
    """
    sizes = digit_bits(len(source.tuser))
    tops = list(accumulate(sizes, lambda top, bits: top - bits, initial=len(source.tuser)))
    streams = [source, *(source.twin() for _ in sizes[1:]), sink]
    found = [*(flag() for _ in sizes[1:]), was_marked]
    return [
        named(
            f"level{n}",
            _level(
                clk,
                rst,
                streams[n],
                found[n - 1] if n else None,
                streams[n + 1],
                found[n],
                range(tops[n + 1], tops[n]),
            ),
        )
        for n in range(len(sizes))
    ]
