"""Decides which pages are open, and in which slots, from the spikes' addresses alone.

The newest `capacity` pages are open. The oldest closes when one more opens, and all close before a
marker.
"""

from myhdl import always, always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import choose, one_hot_place, pick_lane
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, conveyor
from snnrtl.rtl.parts.wiring import extract, join, split
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS


class Order:
    """An event and its page's slot; or, if it `closes`, the base and slot of a leaving page."""

    def __init__(self, capacity: int) -> None:
        self.base, self.marker, self.axon = unsigned(BASE_BITS), flag(), unsigned(AXON_BITS)
        self.slot, self.was_open, self.closes = counter(capacity), flag(), flag()

    @property
    def wires(self) -> list[Wire]:
        return list(vars(self).values())

    def stream(self) -> Stream:
        return Stream(unsigned(sum(map(len, self.wires))))


class _Slots:
    """The ring of open pages, as the control sees it."""

    def __init__(self, capacity: int) -> None:
        self.opens, self.closes, self.hit = flag(), flag(), flag()
        self.is_full, self.is_empty = flag(), flag()
        self.oldest, self.own = counter(capacity), counter(capacity)
        self.oldest_base = unsigned(BASE_BITS)
        # The next event's page is compared with the slots as it enters, a cycle ahead.
        self.enters, self.next_base, self.next_is_same = flag(), unsigned(BASE_BITS), flag()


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
    """Keeps one open page's address as its `tag`, and tells whether `base` is that page.

    A free slot can open only for the event before, so it compares the next with that.
    """
    is_same = flag()

    @always_comb
    def compare() -> None:
        hit.next = used and is_same

    @always(clk.posedge)
    def remember() -> None:
        if not used:
            tag.next = base
        if slots.enters:
            is_same.next = tag == slots.next_base if used else slots.next_is_same

    @always_seq(clk.posedge, reset=rst)
    def track() -> None:
        if slots.opens and newest == own:
            used.next = True
        elif slots.closes and slots.oldest == own:
            used.next = False

    return compare, remember, track


@block
def _ring(clk: Wire, rst: Reset, base: Wire, slots: _Slots, capacity: int) -> Instances:
    """Keeps the open pages in the order that they opened, and finds the slot for `base`.

    `slots.own` is the slot that has it, or else the one that would open for it.
    """
    tags = [like(base) for _ in range(capacity)]
    used, hits = ([flag() for _ in tags] for _ in range(2))
    every_tag, every_use, every_hit = (unsigned(n * capacity) for n in (len(base), 1, 1))
    newest, found, wraps = like(slots.own), like(slots.own), [flag(), flag()]
    all_used = (1 << capacity) - 1

    @always_comb
    def judge() -> None:
        slots.hit.next = every_hit != 0
        slots.next_is_same.next = slots.next_base == base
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
def page_orders(
    clk: Wire, rst: Reset, arrivals: Stream, orders: Stream, capacity: int
) -> Instances:
    """Gives each event its page's slot, after ordering the pages that must leave to close."""
    slots, order, base = _Slots(capacity), Order(capacity), unsigned(BASE_BITS)
    marker, must_close, slots.hit = order.marker, order.closes, order.was_open
    events, slots.enters = Stream(like(arrivals.tdata)), arrivals.tready

    @always_comb
    def decode() -> None:
        must_close.next = not slots.is_empty if marker else slots.is_full and not slots.hit

    @always_comb
    def flow() -> None:
        orders.tvalid.next = events.tvalid
        events.tready.next = orders.tready and not must_close
        slots.closes.next = events.tvalid and orders.tready and must_close
        slots.opens.next = (
            events.tvalid and orders.tready and not (marker or slots.hit or slots.is_full)
        )

    return (
        decode,
        flow,
        conveyor(clk, rst, arrivals, events, 1),
        named("event", register(clk, arrivals.tready, arrivals.tdata, events.tdata)),
        extract(arrivals.tdata, 0, slots.next_base),
        split(events.tdata, [base, marker, order.axon]),
        _ring(clk, rst, base, slots, capacity),
        choose(must_close, slots.own, slots.oldest, order.slot),
        choose(must_close, base, slots.oldest_base, order.base),
        join(order.wires, orders.tdata),
    )
