"""Gathers a step's spikes in a bitmap for each open page, and sends a page as a list or whole."""

from myhdl import always, always_comb, block, intbv

from snnrtl.rtl.parts.memory import register, rom
from snnrtl.rtl.parts.packets.page_ring import Order, page_orders
from snnrtl.rtl.parts.selection import choose, gate, pick_lane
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
from snnrtl.rtl.parts.stream import Stream, conveyor, skid_buffer, stage
from snnrtl.rtl.parts.wiring import ignore, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.merger import WORDS_A_PAGE, MergerSpec
from snnrtl.spec.shared.grid import AXON_BITS, FLIT_BITS


class _Page:
    """What the RAMs hold for an order's slot."""

    def __init__(self) -> None:
        self.present = unsigned(WORDS_A_PAGE)  # which words have a spike
        self.words = counter(WORDS_A_PAGE + 1)  # how many those are
        self.count, self.word = counter(1 << AXON_BITS + 1), unsigned(FLIT_BITS)
        self.repeats = flag()  # the order's own spike is there already


@block
def _is_bitmap_shorter(words: Wire, count: Wire, shorter: Wire, spec: MergerSpec) -> Instances:
    """Tells whether `count` spikes take fewer flits as a bitmap of `words` than as lists."""
    enough = like(count)
    sizes = range(1, 1 << AXON_BITS)
    least = [
        next(size for size in sizes if spec.list_flits(size) > 1 + n)
        for n in range(WORDS_A_PAGE + 1)
    ]

    @always_comb
    def judge() -> None:
        shorter.next = count >= enough

    return judge, rom(words, least, enough)


@block
def _counts(clk: Wire, order: Order, is_new: Wire, count: Wire) -> Instances:
    """Counts each page's different spikes. It works a cycle behind the orders."""
    slot, was_open, grows, new_count = like(order.slot), flag(), flag(), like(count)

    @always(clk.posedge)
    def follow() -> None:
        slot.next = order.slot
        was_open.next = order.was_open
        grows.next = is_new

    @always_comb
    def update() -> None:
        new_count.next = count + 1 if was_open else 1

    return follow, update, wrapped_ram(clk, grows, slot, new_count, slot, count)


@block
def _bitmaps(clk: Wire, offered: Wire, order: Order, leaving: Wire, page: _Page) -> Instances:
    """Stores each spike in its page's bitmap, and reads the word `leaving` of one that closes."""
    bit, place, word_place = counter(FLIT_BITS), like(leaving), like(leaving)
    address = unsigned(len(order.slot) + len(place))
    kept, spike = [page.present, page.words], like(page.word)
    summary, old_summary, new_summary = (unsigned(sum(map(len, kept))) for _ in range(3))
    old_present, old_words, old_word, new_present, new_words, new_word = (
        like(wire) for wire in (*kept, page.word) * 2
    )
    has_word, is_spike, is_new = flag(), flag(), flag()

    @always_comb
    def decode() -> None:
        is_spike.next = offered and not (order.closes or order.marker)
        spike.next = intbv(1)[FLIT_BITS:] << bit

    @always_comb
    def look_up() -> None:
        page.repeats.next = has_word and (page.word & spike) != 0

    @always_comb
    def update() -> None:
        is_new.next = is_spike and not page.repeats
        new_word.next = old_word | spike
        new_present.next = old_present | (intbv(1)[WORDS_A_PAGE:] << place)
        new_words.next = old_words if has_word else old_words + 1

    return (
        [decode, look_up, update],
        split(order.axon, [bit, place]),
        choose(order.closes, place, leaving, word_place),
        join([word_place, order.slot], address),
        named("words", wrapped_ram(clk, is_spike, address, new_word, address, page.word)),
        named(
            "summaries", wrapped_ram(clk, is_spike, order.slot, new_summary, order.slot, summary)
        ),
        split(summary, kept),
        join([new_present, new_words], new_summary),
        named("counts", _counts(clk, order, is_new, page.count)),
        # What a slot held before it opened counts for nothing, so nothing need be cleared.
        gate(order.was_open, summary, old_summary),
        split(old_summary, [old_present, old_words]),
        pick_lane(place, old_present, has_word),
        gate(has_word, page.word, old_word),
    )


@block
def _obey(
    clk: Wire, rst: Reset, orders: Stream, targets: Stream, words: Stream, spec: MergerSpec
) -> Instances:
    """Carries out the ring's orders: stores spikes, and sends each page that closes.

    One page leaves at a time: as its words, or as the set bits of each. The RAMs answer late in a
    cycle, so whatever follows from their answers waits for the next.
    """
    order, page = Order(spec.capacity), _Page()
    pages, places = Stream(page.present), Stream(counter(WORDS_A_PAGE), tlast=flag())
    words_read = Stream(page.word, tuser=places.tdata, tlast=places.tlast)
    lists, listed = words_read.twin(), Stream(counter(FLIT_BITS), tlast=flag())
    listed_base, listed_place, listed_ends = like(order.base), like(places.tdata), flag()
    shorter, as_bitmap, has_count, is_judged = (flag() for _ in range(4))
    is_quiet, leaves, is_offered = flag(), flag(), flag()
    # A marker, or a spike that its page has already, passes the pages by.
    unstored = Stream(like(targets.tdata))
    passing, as_head, as_listed = unstored.twin(), like(targets.tdata), like(targets.tdata)
    is_special, is_plain = constant_flag(True), constant_flag(False)

    @always(clk.posedge)
    def judge() -> None:
        as_bitmap.next = shorter
        has_count.next = orders.tvalid and not orders.tready
        is_judged.next = has_count and not orders.tready

    @always_comb
    def decode() -> None:
        is_quiet.next = not (places.tvalid or lists.tvalid or listed.tvalid)

    @always_comb
    def choose_work() -> None:
        leaves.next = (
            orders.tvalid and order.closes and is_judged and is_quiet and not passing.tvalid
        )
        passing.tready.next = is_quiet and targets.tready
        places.tready.next = words.tready if as_bitmap else words_read.tready

    @always_comb
    def flow() -> None:
        if order.closes:
            orders.tready.next = places.tvalid and places.tready and places.tlast
        else:
            orders.tready.next = unstored.tready
        is_offered.next = orders.tvalid and unstored.tready
        unstored.tvalid.next = orders.tvalid and not order.closes and (order.marker or page.repeats)
        pages.tvalid.next = leaves and (targets.tready or not as_bitmap)
        targets.tvalid.next = (
            listed.tvalid or (leaves and as_bitmap) or (passing.tvalid and is_quiet)
        )
        targets.tlast.next = not listed.tvalid or (listed.tlast and listed_ends)
        listed.tready.next = targets.tready
        words.tvalid.next = places.tvalid and as_bitmap
        words.tdata.next = page.word
        words.tlast.next = places.tlast
        words_read.tvalid.next = places.tvalid and not as_bitmap

    @always_comb
    def select() -> None:
        if listed.tvalid:
            targets.tdata.next = as_listed
        elif passing.tvalid:
            targets.tdata.next = passing.tdata
        else:
            targets.tdata.next = as_head

    return (
        [judge, decode, choose_work, flow, select],
        split(orders.tdata, order.wires),
        _bitmaps(clk, is_offered, order, places.tdata, page),
        _is_bitmap_shorter(page.words, page.count, shorter, spec),
        named("word_walk", each_set_bit(clk, rst, pages, places)),
        ignore([pages.tready]),
        named("word", stage(clk, rst, words_read, lists)),
        named("bit_walk", each_set_bit(clk, rst, lists, listed)),
        register(clk, is_quiet, order.base, listed_base),
        register(clk, lists.tready, lists.tuser, listed_place),
        register(clk, lists.tready, lists.tlast, listed_ends),
        join([order.base, order.marker, order.axon], unstored.tdata),
        conveyor(clk, rst, unstored, passing, 1),
        named("passing", register(clk, unstored.tready, unstored.tdata, passing.tdata)),
        join([order.base, is_special, page.present], as_head),
        join([listed_base, is_plain, listed.tdata, listed_place], as_listed),
    )


@block
def open_pages(
    clk: Wire, rst: Reset, events: Stream, targets: Stream, words: Stream, spec: MergerSpec
) -> Instances:
    """Gathers spikes by page, so that those for one core can share a packet.

    A target that leaves with the marker's bit is a marker, or the head of a bitmap in `words`.
    """
    orders, waiting = (Order(spec.capacity).stream() for _ in range(2))
    return (
        named("ring", page_orders(clk, rst, events, orders, spec.capacity)),
        named("orders", skid_buffer(clk, rst, orders, waiting)),
        named("store", _obey(clk, rst, waiting, targets, words, spec)),
    )
