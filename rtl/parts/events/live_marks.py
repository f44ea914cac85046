"""Knows which words of a RAM were written since it was cleared, so that no word has to be.

It is a tree of bitmaps, as `marks` is. But it gives no addresses back, and answers at once, so the
beats need not wait beside it.
"""

from itertools import accumulate

from myhdl import always, always_comb, block, intbv

from snnrtl.rtl.parts.selection import gate, pick_lane
from snnrtl.rtl.parts.signals import Instances, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, handshake
from snnrtl.rtl.parts.wiring import cut, extract, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.event_neuron_layer import mark_levels

_SHALLOW_BITS = 9  # of an address whose marks no synthesis would put in block RAM


@block
def _with_bit(digit: Wire, word: Wire, marked: Wire) -> Instances:
    """Sets a bit."""
    width = len(word)

    @always_comb
    def drive() -> None:
        marked.next = word | (intbv(1)[width:] << digit)

    return drive


@block
def _root(clk: Wire, clear: Wire, visit: Wire, digit: Wire, bits: int, was_set: Wire) -> Instances:
    """The top level is a register."""
    word = unsigned(bits)
    marked = like(word)

    @always(clk.posedge)
    def store() -> None:
        if clear:
            word.next = 0
        elif visit:
            word.next = marked

    return store, _with_bit(digit, word, marked), pick_lane(digit, word, was_set)


@block
def _level(
    clk: Wire, visit: Wire, above: Wire, digit: Wire, counts: Wire, was_set: Wire
) -> Instances:
    """A word `counts` only if the level above had its bit set."""
    word, known, marked = (unsigned(1 << len(digit)) for _ in range(3))
    bit = flag()
    return (
        wrapped_ram(clk, visit, above, marked, above, word),
        gate(counts, word, known),
        _with_bit(digit, known, marked),
        pick_lane(digit, word, bit),
        gate(counts, bit, was_set),
    )


@block
def _apart_from_its_register(visits: Stream, address: Wire) -> Instances:
    """Synthesis would draw an address's register into a block RAM, which answers too late here."""
    low, top, gated = unsigned(len(address) - 1), flag(), flag()
    return (
        split(visits.tuser, [low, top]),
        gate(visits.tvalid, top, gated),
        join([low, gated], address),
    )


@block
def live_marks(clk: Wire, clear: Wire, visits: Stream, words: int, is_live: Wire) -> Instances:
    """Each beat marks its `tuser`. `is_live` says whether an earlier one did, since `clear`."""
    visit, is_deep = flag(), len(visits.tuser) > _SHALLOW_BITS
    address = like(visits.tuser) if is_deep else visits.tuser
    sizes = mark_levels(len(address))
    found = [*(flag() for _ in sizes[1:]), is_live]
    instances: list[Instances] = [handshake(visits, visit)]
    instances += [_apart_from_its_register(visits, address)] if is_deep else []
    for n, (bits, used) in enumerate(zip(sizes, accumulate(sizes), strict=True)):
        digit, low = unsigned(bits), len(address) - used
        instances.append(extract(address, low, digit))
        if n:
            above = unsigned(used - bits)
            level = _level(clk, visit, above, digit, found[n - 1], found[n])
            instances += [cut(address, low + bits, above), named(f"level{n}", level)]
        else:
            instances.append(
                named("root", _root(clk, clear, visit, digit, (words - 1 >> low) + 1, found[0]))
            )
    return instances
