"""A core's receiver: it puts each spike into its step and plane, and never refuses a packet.

It asks one source at a time for a step, with a credit, and only when it has room for all of it.
So no packet ever waits for a core, which is why the mesh cannot deadlock, and no two steps mix.
One step is filled while the one before it is read.
"""

from collections.abc import Sequence

from myhdl import always_comb, always_seq, block, intbv

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.memory import register, rom
from snnrtl.rtl.parts.selection import choose, gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, skid_buffer
from snnrtl.rtl.parts.wiring import cut, join, resize
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.shared.grid import AXON_BITS, BASE_BITS, MOST_AXONS, PAGE_BITS, PAGE_LOW, Marker
from snnrtl.spec.shared.layer import Steps


class _Store:
    """Two halves. `filling` and `reading` say which has that turn."""

    def __init__(self, steps: Steps) -> None:
        self.filling, self.reading, self.filled, self.emptied = flag(), flag(), flag(), flag()
        self.marks, self.reads, self.ends_sample = flag(), flag(), flag()
        self.spike_beat, self.read_beat = counter(steps.beats), counter(steps.beats)
        self.spike = unsigned(steps.lanes * steps.bits)  # one bit of a word, plane by plane


@block
def _half(
    clk: Wire,
    rst: Reset,
    store: _Store,
    own: bool,
    is_full: Wire,
    word: Wire,
    last: Wire,
    beats: int,
) -> Instances:
    """Holds one step's spikes. Reading clears it, and it starts full to get that done."""
    write, address, marked, value = flag(), like(store.read_beat), like(word), like(word)
    has_room = flag()

    @always_comb
    def decode() -> None:
        has_room.next = not is_full
        marked.next = word | store.spike
        write.next = (store.reads and store.reading == own) or (
            store.marks and store.filling == own
        )

    @always_seq(clk.posedge, reset=rst)
    def track() -> None:
        if store.filled and store.filling == own:
            is_full.next = True
        elif store.emptied and store.reading == own:
            is_full.next = False

    return (
        decode,
        track,
        register(clk, has_room, store.ends_sample, last),
        choose(is_full, store.spike_beat, store.read_beat, address),
        gate(has_room, marked, value),
        wrapped_ram(clk, write, address, value, address, word, None, beats),
    )


@block
def _stored(
    clk: Wire, rst: Reset, store: _Store, has_room: Wire, was_set: Wire, beats: Stream, steps: Steps
) -> Instances:
    """Fills one step while the one before is read. `was_set`: the last spike was a repeat."""
    full, lasts = [flag(initial=True), flag(initial=True)], [flag(), flag()]
    words = [like(store.spike), like(store.spike)]
    has_step, is_taken, at_end, last, is_clean = flag(), flag(), flag(), flag(), flag()
    word_read, word_filled, repeated, was_repeated = (like(store.spike) for _ in range(4))
    lanes, bits = range(steps.lanes), range(steps.bits)

    @always_comb
    def decode() -> None:
        has_room.next = is_clean and not is_taken
        repeated.next = word_filled & store.spike
        was_set.next = was_repeated != 0
        beats.tvalid.next = has_step and is_clean
        beats.tlast.next = last and at_end
        store.reads.next = has_step and (beats.tready or not is_clean)

    @always_comb
    def finish() -> None:
        store.emptied.next = store.reads and at_end

    @always_seq(clk.posedge, reset=rst)
    def take_turns() -> None:
        if store.filled:
            store.filling.next = not store.filling
        if store.emptied:
            store.reading.next = not store.reading
            is_clean.next = is_clean or store.reading

    return (
        [decode, finish, take_turns],
        [
            named(f"half{n}", _half(clk, rst, store, bool(n), *own, steps.beats))
            for n, own in enumerate(zip(full, words, lasts, strict=True))
        ],
        cycle(clk, rst, store.reads, steps.beats, store.read_beat, at_end),
        [
            choose(store.reading, halves[0], halves[1], chosen)
            for halves, chosen in ((full, has_step), (lasts, last), (words, word_read))
        ],
        choose(store.filling, full[0], full[1], is_taken),
        choose(store.filling, words[0], words[1], word_filled),
        register(clk, None, repeated, was_repeated),
        join([word_read(bit * steps.lanes + lane) for lane in lanes for bit in bits], beats.tdata),
    )


@block
def core_rx(
    clk: Wire,
    rst: Reset,
    events: Stream,
    grants: Stream,
    credit: Wire,
    dropped: Wire,
    beats: Stream,
    steps: Steps,
    sources: Sequence[int],
) -> Instances:
    """Asks each source for its share of a step, and gathers the spikes into beats of values.

    `sources` are the flits of its credits. `credit` is one that came for the core's sender.
    """
    store, unbuffered = _Store(steps), beats.twin()
    page, marker, low_axon = unsigned(PAGE_BITS), flag(), unsigned(AXON_BITS)
    axon, plane, source = counter(MOST_AXONS), counter(steps.bits + 1), counter(len(sources))
    was_spike, had_axon = flag(), flag()
    has_room, was_set, asked, ends, is_last_source, exists = (flag() for _ in range(6))
    lane_bits, last_axon, planes = steps.lanes.bit_length() - 1, steps.size - 1, steps.bits
    place, width = unsigned(len(plane) + lane_bits), len(store.spike)
    lane = [axon(n) for n in range(lane_bits)]
    is_credit, next_plane = int(Marker.CREDIT), int(Marker.NEXT_PLANE)
    end_of_sample = int(Marker.END_OF_SAMPLE)  # and the end of a step, but for its lowest bit
    wide_axon = unsigned(len(axon) + 1)

    @always_comb
    def decode() -> None:
        exists.next = asked and wide_axon <= last_axon and plane != planes
        ends.next = events.tvalid and marker and asked and (page | 1) == end_of_sample
        store.ends_sample.next = page == end_of_sample
        store.spike.next = intbv(1)[width:] << place
        grants.tvalid.next = has_room and not asked

    @always_comb
    def act() -> None:
        store.marks.next = events.tvalid and not marker and exists
        store.filled.next = ends and is_last_source

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        credit.next = events.tvalid and marker and page == is_credit
        was_spike.next = events.tvalid and not marker
        had_axon.next = exists
        dropped.next = was_spike and (was_set or not had_axon)
        if ends:
            asked.next = False
            plane.next = 0
        elif grants.tvalid and grants.tready:
            asked.next = True
        elif events.tvalid and marker and page == next_plane and exists:
            plane.next = plane + 1

    return (
        [decode, act, follow],
        tie(1, events.tready),
        tie(1, grants.tlast),
        cut(events.tdata, PAGE_LOW, page),
        cut(events.tdata, BASE_BITS, marker),
        cut(events.tdata, BASE_BITS + 1, low_axon),
        join([low_axon, page], axon),
        resize(axon, wide_axon),
        join([*lane, plane], place),
        cut(axon, lane_bits, store.spike_beat),
        cycle(clk, rst, ends, len(sources), source, is_last_source),
        rom(source, [*sources, sources[-1]][: 1 << len(source)], grants.tdata),
        named("store", _stored(clk, rst, store, has_room, was_set, unbuffered, steps)),
        skid_buffer(clk, rst, unbuffered, beats),
    )
