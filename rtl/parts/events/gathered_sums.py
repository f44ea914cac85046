"""The sums of windows: each listed spike under one adds its row of weights."""

from functools import partial

import numpy as np
from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add, subtract
from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built
from snnrtl.rtl.parts.events.records import Record, short_queue
from snnrtl.rtl.parts.events.repeats import repeats
from snnrtl.rtl.parts.events.rounds import (
    Windows,
    into_reads,
    into_rounds,
    of_bank,
    read_stream,
    round_stream,
)
from snnrtl.rtl.parts.events.spike_list import list_tail
from snnrtl.rtl.parts.integration.accumulator_bank import Reads, Sums, accumulator_bank
from snnrtl.rtl.parts.memory import rom
from snnrtl.rtl.parts.signals import (
    Instances,
    Reset,
    Wire,
    constant,
    counter,
    flag,
    like,
    named,
    unsigned,
)
from snnrtl.rtl.parts.stages import Stages, delayed_valid
from snnrtl.rtl.parts.stream import Stream, handshake, stage
from snnrtl.rtl.parts.wiring import connect, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.shared.gathering import WAITING_ROUNDS, Gathering, GatherSpec
from snnrtl.spec.shared.weight_array import Rows
from snnrtl.spec.values import unsigned_range

_LIST_STAGES = 2  # the memory, and a register behind it


def bank_rows(weights: Rows, shape: Gathering, bank: int) -> Rows:
    """By pass, row of the window, place in that row and multiple: a weight for each accumulator."""
    own = weights.reshape(shape.outputs, shape.rows, shape.run)[:, bank :: shape.banks]
    spare_rows = shape.rounds - own.shape[1]
    padded = np.pad(own, ((0, -shape.outputs % shape.parallel), (0, spare_rows), (0, 0)))
    rows = padded.reshape(shape.passes, shape.parallel, -1).transpose(0, 2, 1)
    multiples = rows[:, :, None] * np.arange(1, shape.multiples + 1)[:, None]
    return multiples.reshape(-1, shape.parallel)[: shape.stored_rows(bank)]


@block
def _oldest(
    clk: Wire, rst: Reset, newest: Wire, queued: Stream, reads: Record, oldest: Wire
) -> Instances:
    """Finds the first section of the list that is still needed."""

    @always_seq(clk.posedge, reset=rst)
    def follow() -> None:
        if reads.tvalid:
            oldest.next = reads.section
        elif not queued.tvalid:
            oldest.next = newest

    return follow


@block
def _pass_start(clk: Wire, rst: Reset, reads: Record, start: Wire, places: int) -> Instances:
    """Follows where the weights of the present pass begin."""
    ends = flag()

    @always_comb
    def decode() -> None:
        ends.next = reads.tvalid and reads.tready and reads.ends_pass

    @always(clk.posedge)
    def move() -> None:
        if rst or (ends and reads.is_last_pass):
            start.next = 0
        elif ends:
            start.next = start + places

    return decode, move


def _value(name: str, wire: Wire, stage: int = 0) -> Value:
    return Value(wire, unsigned_range(len(wire)), stage, name)


def _among_weights(
    flow: Dataflow, place: Value, starts: list[Value], edges: list[Value], places: range
) -> Value:
    """A spike's place less its window's edge, plus the starts of its pass and its row, if any."""
    place = flow.delayed_to(_LIST_STAGES, place)
    if not starts:
        return flow.apply("place", subtract, places, place, *edges) if edges else place
    origin = flow.apply("start", add, places, *starts) if starts[1:] else starts[0]
    origin = flow.apply("origin", subtract, places, flow.held(origin), *edges) if edges else origin
    return flow.apply("place", add, places, place, origin)


@block
def _weight_places(
    clk: Wire,
    rst: Reset,
    spikes: Record,
    tail: Wire,
    reads: Record,
    found: list[Record],
    ends_pass: Wire,
    shape: Gathering,
) -> Instances:
    """Reads spikes from each bank's copy of the list, and finds the `place` of their weights."""
    flow, places = Dataflow(clk, reads.tready), unsigned_range(shape.place_bits)
    written, writes = unsigned(sum(map(len, spikes.payload.values()))), flag()
    passes = [_value("pass_start", like(spikes.place))] if shape.passes > 1 else []
    edges = [_value("edge", reads.edge)] if shape.slides else []
    instances: list[Instances] = [
        _pass_start(clk, rst, reads, start.wire, shape.rounds * shape.run) for start in passes
    ]
    for n, results in enumerate(found):
        own, entry, spike, starts = of_bank(reads, n), like(written), spikes.twin(), passes
        if "row" in own.payload:
            table = partial(_look_up, [row * shape.run for row in range(len(shape.rows_of(n)))])
            starts = [*passes, flow.apply(f"row_start{n}", table, places, _value("row", own.row))]
        fields = {name: _value(f"{name}{n}", wire, 1) for name, wire in spike.payload.items()}
        fields["place"] = _among_weights(flow, fields["place"], starts, edges, places)
        fields["is_used"] = _value(f"is_used{n}", own.is_used)
        late = [flow.at(_LIST_STAGES, fields[name]) for name in results.payload]
        memory = wrapped_ram(clk, writes, tail, written, own.address, entry, reads.tready)
        instances += [
            named(f"list{n}", memory),
            split(entry, list(spike.payload.values())),
            [connect(*ends) for ends in zip(late, results.payload.values(), strict=True)],
        ]
    late_end = flow.at(_LIST_STAGES, _value("ends_pass", reads.ends_pass))
    return (
        instances,
        handshake(spikes, writes),
        join(list(spikes.payload.values()), written),
        named("pipe", built(flow)),
        connect(late_end, ends_pass),
    )


@block
def _look_up(contents: list[int], address: Wire, entry: Wire) -> Instances:
    """Looks up a constant."""
    return rom(address, contents, entry)


@block
def _numbered(
    clk: Wire, rst: Reset, tags: Record, sums: Stream, results: Stream, shape: Gathering
) -> Instances:
    """Numbers the sums of each window from its tag. A blank tag gives a step's last beat."""
    moves, taken, is_first, is_last = flag(), flag(), flag(True), flag()
    position, last_number = counter(shape.beats), shape.windows * shape.beats - 1
    first_number = tags.number if shape.slides else constant(0, shape.number_bits)

    @always_comb
    def room() -> None:
        moves.next = results.tready or not results.tvalid

    @always_comb
    def take() -> None:
        sums.tready.next = moves and tags.tvalid and not tags.is_blank
        tags.tready.next = moves and (tags.is_blank or (sums.tvalid and is_last))

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if moves:
            results.tvalid.next = tags.tvalid and (tags.is_blank or sums.tvalid)
        if taken:
            is_first.next = is_last

    @always(clk.posedge)
    def fill() -> None:
        if moves and tags.is_blank:
            results.tdata.next = 0
            results.tuser.next = last_number
        elif moves and sums.tvalid:
            results.tdata.next = sums.tdata
            results.tuser.next = first_number if is_first else results.tuser + 1

    return (
        (room, take, control, fill),
        handshake(sums, taken),
        cycle(clk, rst, taken, shape.beats, position, is_last),
    )


@block
def gathered_sums(
    clk: Wire, rst: Reset, spikes: Record, windows: Windows, results: Stream, spec: GatherSpec
) -> Instances:
    """Lists the spikes, and gives the numbered sums of each window. They may be zeros."""
    shape = spec.gathering
    rounds, queued, reads = round_stream(shape), round_stream(shape), read_stream(shape)
    tags = Record(is_blank=flag(), **({"number": like(windows.number)} if shape.slides else {}))
    queued_tags, due = tags.twin(), tags.twin()
    oldest, tail, sums = (
        like(rounds.section),
        unsigned(shape.list_bits),
        Stream(like(results.tdata)),
    )
    found = [Record(**spikes.twin().payload, is_used=flag()) for _ in range(shape.banks)]
    listed = Stream(tlast=flag())
    listed.tready = reads.tready
    banks = [bank_rows(spec.window_weights, shape, n) for n in range(shape.banks)]
    rows = Reads([len(bank) for bank in banks])
    totals = Sums(shape.parallel, shape.outputs, shape.lanes, spec.output.bits)
    bank = accumulator_bank(clk, rst, rows, sums, banks, totals, spec.packed, spec.block_ram)
    stages = Stages(clk, reads.tready, _LIST_STAGES)
    return (
        into_rounds(clk, rst, windows, rounds, tags, shape),
        named("rounds", short_queue(clk, rst, rounds, queued, WAITING_ROUNDS)),
        into_reads(clk, rst, queued, reads, shape.banks),
        _oldest(clk, rst, rounds.section, queued, reads, oldest),
        list_tail(clk, rst, spikes, oldest, tail),
        _weight_places(clk, rst, spikes, tail, reads, found, listed.tlast, shape),
        named("listed", delayed_valid(stages, rst, reads.tvalid, listed.tvalid)),
        repeats(clk, rst, listed, found, rows, shape),
        named("bank", bank),
        named("tags", short_queue(clk, rst, tags, queued_tags, WAITING_ROUNDS)),
        named("due", stage(clk, rst, queued_tags, due)),
        _numbered(clk, rst, due, sums, results, shape),
    )
