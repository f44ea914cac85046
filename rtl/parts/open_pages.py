"""Gathers a step's spikes page by page, and sends each page as a list or as a bitmap.

The newest `capacity` pages are open, each with a bitmap in RAM. The oldest leaves when one more
opens, and all leave before a marker.
"""

from myhdl import always, always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.memory import register, rom
from snnrtl.rtl.parts.selection import choose, gate, one_hot_place, pick_lane
from snnrtl.rtl.parts.set_bits import each_set_bit
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant_flag,
    counter,
    flag,
    like,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stream import Stream
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.grid import AXON_BITS, BASE_BITS, FLIT_BITS
from snnrtl.spec.merger import WORDS_A_PAGE, MergerSpec
from snnrtl.spec.values import BIT


class _Slots:
    """The ring of open pages, as the control sees it."""

    def __init__(self, capacity: int) -> None:
        self.opens, self.closes, self.hit = flag(), flag(), flag()
        self.is_full, self.is_empty = flag(), flag()
        self.oldest, self.own = counter(capacity), counter(capacity)
        self.oldest_base = unsigned(BASE_BITS)


@block
def _slot(
    clk: Wire,
    rst: Reset,
    slots: _Slots,
    newest: Wire,
    own: int,
    base: Wire,
    tag: Wire,
    used: Wire,
    hit: Wire,
) -> Instances:
    @always_comb
    def compare() -> None:
        hit.next = used and tag == base

    @always(clk.posedge)
    def remember() -> None:
        if not used:
            tag.next = base

    @always_seq(clk.posedge, reset=rst)
    def track() -> None:
        if slots.opens and newest == own:
            used.next = True
        elif slots.closes and slots.oldest == own:
            used.next = False

    return compare, remember, track


@block
def _ring(clk: Wire, rst: Reset, base: Wire, slots: _Slots, capacity: int) -> Instances:
    """`own` is the slot that has `base`, or else the one that would open for it."""
    tags = [like(base) for _ in range(capacity)]
    used, hits = ([flag() for _ in tags] for _ in range(2))
    every_tag, every_use, every_hit = (unsigned(n * capacity) for n in (len(base), 1, 1))
    newest, found, wraps = like(slots.own), like(slots.own), [flag(), flag()]
    all_used = (1 << capacity) - 1

    @always_comb
    def judge() -> None:
        slots.hit.next = every_hit != 0
        slots.is_empty.next = every_use == 0
        slots.is_full.next = every_use == intbv(all_used)[capacity:]

    return (
        judge,
        [
            named(f"slot{n}", _slot(clk, rst, slots, newest, n, base, tags[n], used[n], hits[n]))
            for n in range(capacity)
        ],
        [join(*ends) for ends in ((tags, every_tag), (used, every_use), (hits, every_hit))],
        named("newest", cycle(clk, rst, slots.opens, capacity, newest, wraps[0])),
        named("oldest", cycle(clk, rst, slots.closes, capacity, slots.oldest, wraps[1])),
        one_hot_place(every_hit, found),
        choose(slots.hit, newest, found, slots.own),
        pick_lane(slots.oldest, every_tag, slots.oldest_base),
    )


@block
def _is_bitmap_shorter(present: Wire, count: Wire, shorter: Wire, spec: MergerSpec) -> Instances:
    words, enough = counter(WORDS_A_PAGE + 1), like(count)
    sizes = range(1, 1 << AXON_BITS)
    least = [
        next(size for size in sizes if spec.list_flits(size) > 1 + n)
        for n in range(WORDS_A_PAGE + 1)
    ]

    @always_comb
    def judge() -> None:
        shorter.next = count >= enough

    ones = [unsigned(1) for _ in range(WORDS_A_PAGE)]
    counting = split(present, ones), add_all([Term(one, BIT) for one in ones], words)
    return judge, counting, rom(words, least, enough)


@block
def open_pages(
    clk: Wire, rst: Reset, events: Stream, targets: Stream, words: Stream, spec: MergerSpec
) -> Instances:
    """A target with the marker's bit is the head of a bitmap, whose `words` follow; or a marker."""
    slots, base, marker = _Slots(spec.capacity), unsigned(BASE_BITS), flag()
    bit, place = counter(FLIT_BITS), counter(WORDS_A_PAGE)
    # One page leaves at a time: its words, and then the set bits of each.
    as_bitmap, shorter, must_close = flag(), flag(), flag()
    pages, places = Stream(unsigned(WORDS_A_PAGE)), Stream(like(place), tlast=flag())
    lists, listed = Stream(unsigned(FLIT_BITS)), Stream(like(bit), tlast=flag())
    listed_base, listed_place, listed_ends = like(base), like(place), flag()

    slot, word_place = like(slots.own), like(place)
    address, present, count = (
        unsigned(len(slot) + len(place)),
        pages.tdata,
        counter(1 << AXON_BITS + 1),
    )
    summary, new_summary = unsigned(len(present) + len(count)), unsigned(len(present) + len(count))
    old_present, old_count, new_present, new_count = (like(w) for w in (present, count) * 2)
    word, old_word, new_word = lists.tdata, like(lists.tdata), like(lists.tdata)
    has_word, repeats, stores, passes, is_quiet, sends_head = (flag() for _ in range(6))
    as_head, as_listed = like(targets.tdata), like(targets.tdata)
    is_special, is_plain = constant_flag(True), constant_flag(False)

    @always_comb
    def decode() -> None:
        must_close.next = not slots.is_empty if marker else slots.is_full and not slots.hit
        is_quiet.next = not places.tvalid and not listed.tvalid

    @always_comb
    def update() -> None:
        new_word.next = old_word | (intbv(1)[FLIT_BITS:] << bit)
        new_present.next = old_present | (intbv(1)[WORDS_A_PAGE:] << place)
        new_count.next = old_count + 1

    @always_comb
    def choose_work() -> None:
        stores.next = events.tvalid and not must_close and not marker and not repeats
        passes.next = events.tvalid and is_quiet and not must_close and (marker or repeats)
        sends_head.next = events.tvalid and is_quiet and must_close and shorter
        pages.tvalid.next = (
            events.tvalid and is_quiet and must_close and (targets.tready or not shorter)
        )

    @always_comb
    def flow() -> None:
        events.tready.next = stores or (passes and targets.tready)
        slots.opens.next = stores and not slots.hit
        targets.tvalid.next = passes or sends_head or listed.tvalid
        targets.tlast.next = not listed.tvalid or (listed.tlast and listed_ends)
        listed.tready.next = targets.tready
        words.tvalid.next = places.tvalid and as_bitmap
        words.tdata.next = word
        words.tlast.next = places.tlast
        lists.tvalid.next = places.tvalid and not as_bitmap
        places.tready.next = words.tready if as_bitmap else lists.tready

    @always_comb
    def finish() -> None:
        slots.closes.next = places.tvalid and places.tready and places.tlast

    @always_comb
    def select() -> None:
        if listed.tvalid:
            targets.tdata.next = as_listed
        elif must_close:
            targets.tdata.next = as_head
        else:
            targets.tdata.next = events.tdata

    return (
        [decode, update, choose_work, flow, finish, select],
        split(events.tdata, [base, marker, bit, place]),
        _ring(clk, rst, base, slots, spec.capacity),
        choose(must_close, slots.own, slots.oldest, slot),
        choose(must_close, place, places.tdata, word_place),
        join([word_place, slot], address),
        named("bitmaps", wrapped_ram(clk, stores, address, new_word, address, word)),
        named("summaries", wrapped_ram(clk, stores, slot, new_summary, slot, summary)),
        split(summary, [present, count]),
        join([new_present, new_count], new_summary),
        # What a slot held before it opened counts for nothing, so nothing need be cleared.
        gate(slots.hit, present, old_present),
        gate(slots.hit, count, old_count),
        pick_lane(place, old_present, has_word),
        gate(has_word, word, old_word),
        pick_lane(bit, old_word, repeats),
        _is_bitmap_shorter(present, count, shorter, spec),
        register(clk, pages.tready, shorter, as_bitmap),
        named("word_walk", each_set_bit(clk, rst, pages, places)),
        named("bit_walk", each_set_bit(clk, rst, lists, listed)),
        register(clk, lists.tready, slots.oldest_base, listed_base),
        register(clk, lists.tready, places.tdata, listed_place),
        register(clk, lists.tready, places.tlast, listed_ends),
        join([slots.oldest_base, is_special, present], as_head),
        join([listed_base, is_plain, listed.tdata, listed_place], as_listed),
    )
