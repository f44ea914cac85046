"""A RAM that merges events by address, and gives back just the words that it has touched."""

from collections.abc import Callable
from typing import TypeAlias

from myhdl import always, always_comb, block

from snnrtl.rtl.parts.events.marks import marks
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import choose
from snnrtl.rtl.parts.signals import Instance, Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import Stages, delayed, delayed_valid
from snnrtl.rtl.parts.stream import Stream, conveyor
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram

# Of a stored word, an event's `tdata`, and the word to store.
Merge: TypeAlias = Callable[[Wire, Wire, Wire], Instance]


@block
def merging_store(
    clk: Wire,
    rst: Reset,
    events: Stream,
    tag: Wire,
    words: Stream,
    word_tag: Wire,
    merge: Merge,
    depth: int,
) -> Instances:
    """Merges each event's `tdata` into the word at its `tuser`, one a cycle. Words start at zero.

    A beat with `tlast` is no event: it empties the store, which must hold something. Each touched
    word is then merged with zero and leaves, lowest address first, with that beat's `tag`.
    """
    tagged = events.carrying(**events.payload | {"tdata": unsigned(len(events.tdata) + len(tag))})
    marked, was_marked, finished = tagged.twin(), flag(), Stream()
    advance = marked.tready = finished.tready
    stages, marked_tag = Stages(clk, advance, 2), like(tag)
    address_d1, address_d2 = like(events.tuser), like(events.tuser)
    valid_d1, valid_d2, is_walk, was_marked_d1 = (flag() for _ in range(4))
    repeats_last, repeats_second_last, takes_last, takes_second_last = (flag() for _ in range(4))
    value, value_d1, value_d2, entry, fetched, stored, merged = (
        like(events.tdata) for _ in range(7)
    )

    @always_comb
    def compare() -> None:
        repeats_last.next = was_marked and valid_d1 and marked.tuser == address_d1
        repeats_second_last.next = valid_d2 and marked.tuser == address_d2
        finished.tvalid.next = valid_d2 and is_walk

    # The two latest results are not in the RAM yet when it is read, so they are forwarded.
    @always(clk.posedge)
    def fetch() -> None:
        if advance:
            value_d1.next = 0 if marked.tlast else value
            if not was_marked_d1:
                fetched.next = 0
            elif takes_second_last:
                fetched.next = words.tdata
            else:
                fetched.next = entry

    return (
        [compare, fetch],
        join([events.tdata, tag], tagged.tdata),
        named("marks", marks(clk, rst, tagged, marked, was_marked)),
        split(marked.tdata, [value, marked_tag]),
        delayed_valid(stages.of_depth(1), rst, marked.tvalid, valid_d1),
        delayed_valid(stages.of_depth(1), rst, valid_d1, valid_d2),
        register(clk, advance, marked.tuser, address_d1),
        register(clk, advance, address_d1, address_d2),
        register(clk, advance, address_d2, words.tuser),
        register(clk, advance, value_d1, value_d2),
        register(clk, advance, was_marked, was_marked_d1),
        register(clk, advance, repeats_second_last, takes_second_last),
        named("repeats_last", delayed(stages, repeats_last, takes_last)),
        named("is_walk", delayed(stages, marked.tlast, is_walk)),
        named("tag", delayed(stages.of_depth(3), marked_tag, word_tag)),
        wrapped_ram(clk, valid_d2, address_d2, merged, marked.tuser, entry, advance, depth),
        choose(takes_last, fetched, words.tdata, stored),
        named("merge", merge(stored, value_d2, merged)),
        register(clk, advance, merged, words.tdata),
        conveyor(clk, rst, finished, words, 1),
    )
