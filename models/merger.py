"""Spikes of one step as the fewest flits, and back.

A list is the source's packet. Its first valid bit is never 0, so a 0 there begins another kind:
the next 8 bits say which 32-bit words of the page's bitmap follow. With none, it is a marker.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from snnrtl.models.aggregator import aggregate
from snnrtl.models.link import cut_into_flits, joined, packet_word
from snnrtl.spec.merger import WORDS_A_PAGE, MergerSpec
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS, CORE_BITS, FLIT_BITS

Flits = list[int]


class Event(NamedTuple):
    chip: int
    core: int
    axon: int = 0
    marker: int = 0

    @property
    def base(self) -> int:
        return self.core | self.chip << CORE_BITS


def merge(spec: MergerSpec, requests: Iterable[Sequence[Event]]) -> Iterator[Flits]:
    """A marker sends all that came before it. The oldest page leaves when one too many opens."""
    pages: dict[tuple[int, int], set[int]] = {}
    for request in requests:
        if request[0].marker:
            yield from (
                packet for page in list(pages) for packet in _page(spec, page, pages.pop(page))
            )
            yield [request[0].base]
        elif spec.scope == "request":
            yield from _lists(spec, [event[:3] for event in request])
        else:
            for chip, core, axon, _ in request:
                if (chip, core) not in pages and len(pages) == spec.capacity:
                    oldest = next(iter(pages))
                    yield from _page(spec, oldest, pages.pop(oldest))
                if axon in (axons := pages.setdefault((chip, core), set())):
                    yield from _lists(spec, [(chip, core, axon)])  # a bitmap would lose it
                axons.add(axon)


def _lists(spec: MergerSpec, targets: Sequence[tuple[int, int, int]]) -> list[Flits]:
    packets = aggregate(spec.aggregator, targets)
    return [cut_into_flits(spec.link, packet_word(spec.link, packet)) for packet in packets]


def _page(spec: MergerSpec, page: tuple[int, int], axons: set[int]) -> list[Flits]:
    lists = _lists(spec, [(*page, axon) for axon in sorted(axons)])
    words = [0] * WORDS_A_PAGE
    for axon in axons:
        words[axon // FLIT_BITS] |= 1 << axon % FLIT_BITS
    present = sum(1 << n for n, word in enumerate(words) if word)
    bitmap = [Event(*page).base | present << BASE_BITS + 1, *filter(None, words)]
    return [bitmap] if len(bitmap) < sum(map(len, lists)) else lists


def expand(spec: MergerSpec, packet: Flits) -> list[Event]:
    chip, core = divmod(packet[0] % (1 << BASE_BITS), 1 << CORE_BITS)
    rest = joined(spec.link, packet) >> BASE_BITS
    if rest & 1:
        segments = (rest >> n * (AXON_BITS + 1) for n in range(spec.targets_per_packet))
        return [Event(chip, core, (each >> 1) % (1 << AXON_BITS)) for each in segments if each & 1]
    places = [n for n in range(WORDS_A_PAGE) if rest >> 1 + n & 1]
    return [
        Event(chip, core, place * FLIT_BITS + bit)
        for place, word in zip(places, packet[1:], strict=True)
        for bit in range(FLIT_BITS)
        if word >> bit & 1
    ] or [Event(chip, core, marker=1)]
