"""The order in which a window's spikes are read from the list.

In a round, each bank reads the run under one of its rows. A pass has as many rounds as any bank
has rows with spikes, and a window has a pass for each group of outputs.
"""

from string import digits

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.events.records import Record
from snnrtl.rtl.parts.events.spike_list import Run, section_of
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import any_of, lowest_set, pick_lane
from snnrtl.rtl.parts.set_bits import has_two_ones, without_lowest
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream
from snnrtl.rtl.parts.wiring import connect, cut, join
from snnrtl.spec.shared.gathering import SECTION_BITS, Gathering

_KEPT_FOR_A_ROUND = "section", "is_last_pass", "edge", "row"


class Windows(Stream):
    """The windows that have spikes. One with none ends a step whose last window had none.

    Of one that slides, `number` is its first output beat's, and `edge` its first value's place in
    a row. The first run's start is the oldest address in use, even between windows. `tready` is
    the enable of its registers.
    """

    def __init__(self, shape: Gathering) -> None:
        super().__init__()
        self.runs = [Run(shape) for _ in range(shape.rows)]
        self.number = counter(shape.windows * shape.beats)
        self.edge = unsigned(shape.place_bits)


def _shared_fields(shape: Gathering) -> dict[str, Wire]:
    wires = {"section": unsigned(SECTION_BITS), "ends_pass": flag()}
    wires |= {"is_last_pass": flag()} if shape.passes > 1 else {}
    return wires | ({"edge": unsigned(shape.place_bits)} if shape.slides else {})


def _bank_fields(shape: Gathering, bank: int, **more: int) -> dict[str, Wire]:
    """`row` counts the bank's own rows, if it has several."""
    wires, rows = {"address": unsigned(shape.list_bits), "is_used": flag()}, shape.rows_of(bank)
    wires |= {"row": counter(len(rows))} if rows[1:] else {}
    wires |= {name: unsigned(bits) for name, bits in more.items()}
    return {f"{name}{bank}": wire for name, wire in wires.items()}


def round_stream(shape: Gathering) -> Record:
    """A run for each bank: from its `address` to its `final`."""
    banks = (_bank_fields(shape, n, final=shape.run_bits) for n in range(shape.banks))
    return Record(**_shared_fields(shape), **{k: v for own in banks for k, v in own.items()})


def read_stream(shape: Gathering) -> Record:
    """An address of the list for each bank."""
    banks = (_bank_fields(shape, n) for n in range(shape.banks))
    return Record(**_shared_fields(shape), **{k: v for own in banks for k, v in own.items()})


def of_bank(stream: Record, bank: int) -> Record:
    """A bank's own fields, under their plain names."""
    named_wires = ((name, name.rstrip(digits), wire) for name, wire in stream.payload.items())
    return Record(**{stem: wire for name, stem, wire in named_wires if name == f"{stem}{bank}"})


@block
def _waiting_rows(
    clk: Wire, windows: Windows, rounds: Record, runs: list[Run], waiting: Wire, has_more: Wire
) -> Instances:
    """Keeps a bank's rows with spikes that this pass has not yet had. A round takes the first."""
    coming, used, later, following = (like(waiting) for _ in range(4))
    has_two = flag()

    @always_comb
    def look_ahead() -> None:
        if windows.tready:
            following.next = coming
        else:
            following.next = used if rounds.ends_pass else later

    @always(clk.posedge)
    def progress() -> None:
        if windows.tready or rounds.tvalid:
            waiting.next = following
            has_more.next = has_two

    return (
        (look_ahead, progress),
        join([run.gets_spikes for run in runs], coming),
        join([run.has_spikes for run in runs], used),
        without_lowest(waiting, later),
        has_two_ones(following, has_two),
    )


@block
def _first_run(waiting: Wire, runs: list[Run], chosen: Record) -> Instances:
    """Chooses the first of the runs that wait."""
    if len(runs) == 1:
        return (
            connect(runs[0].start, chosen.address),
            connect(runs[0].final, chosen.final),
            connect(waiting, chosen.is_used),
        )
    starts, finals = (unsigned(len(runs) * len(each)) for each in (chosen.address, chosen.final))
    return (
        join([run.start for run in runs], starts),
        join([run.final for run in runs], finals),
        any_of(waiting, chosen.is_used),
        lowest_set(waiting, chosen.row),
        pick_lane(chosen.row, starts, chosen.address),
        pick_lane(chosen.row, finals, chosen.final),
    )


@block
def _next_run(
    clk: Wire, windows: Windows, rounds: Record, has_more: Wire, bank: int, shape: Gathering
) -> Instances:
    """Gives one bank's part of each round."""
    runs = windows.runs[bank :: shape.banks]
    waiting = unsigned(len(runs))
    return (
        _waiting_rows(clk, windows, rounds, runs, waiting, has_more)
        if shape.rounds > 1
        else [connect(runs[0].has_spikes, waiting), tie(0, has_more)],
        _first_run(waiting, runs, of_bank(rounds, bank)),
    )


@block
def into_rounds(
    clk: Wire, rst: Reset, windows: Windows, rounds: Record, tags: Record, shape: Gathering
) -> Instances:
    """Gives each window's rounds, and with the first a tag for its sums. Both go to queues."""
    has_more, more = [flag() for _ in range(shape.banks)], unsigned(shape.banks)
    used, position = unsigned(shape.rows), counter(shape.passes)
    is_begun, moves, ends_pass = flag(), flag(), flag()
    is_last_pass = rounds.payload.get("is_last_pass", flag())

    @always_comb
    def decode() -> None:
        tags.is_blank.next = used == 0
        rounds.ends_pass.next = more == 0
        moves.next = windows.tvalid and rounds.tready and tags.tready

    @always_comb
    def offer() -> None:
        tags.tvalid.next = moves and not is_begun
        rounds.tvalid.next = moves and not tags.is_blank
        windows.tready.next = not windows.tvalid or (
            moves and rounds.ends_pass and (is_last_pass or tags.is_blank)
        )

    @always_comb
    def finish() -> None:
        ends_pass.next = rounds.tvalid and rounds.ends_pass

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if moves:
            is_begun.next = not windows.tready

    banks = [_next_run(clk, windows, rounds, has_more[n], n, shape) for n in range(shape.banks)]
    return (
        (decode, offer, finish, control),
        [named(f"bank{n}", bank) for n, bank in enumerate(banks)],
        join(has_more, more),
        join([run.has_spikes for run in windows.runs], used),
        named("pass", cycle(clk, rst, ends_pass, shape.passes, position, is_last_pass)),
        section_of(windows.runs[0].start, rounds.section),
        [connect(windows.edge, rounds.edge), connect(windows.number, tags.number)]
        if shape.slides
        else [],
    )


@block
def _cursor(
    clk: Wire, advance: Wire, begins: Wire, run: Record, read: Record, has_more: Wire
) -> Instances:
    """Walks along one run."""
    final, following = like(run.final), like(read.address)
    first_low, following_low = like(final), like(final)

    @always_comb
    def look_ahead() -> None:
        following.next = read.address + 1

    @always(clk.posedge)
    def walk() -> None:
        if advance:
            if begins:
                read.address.next = run.address
                read.is_used.next = run.is_used
                final.next = run.final
                has_more.next = run.is_used and first_low != run.final
            else:
                read.address.next = following
                read.is_used.next = has_more
                has_more.next = has_more and following_low != final

    return look_ahead, walk, cut(run.address, 0, first_low), cut(following, 0, following_low)


@block
def into_reads(clk: Wire, rst: Reset, rounds: Record, reads: Record, banks: int) -> Instances:
    """Gives a round's addresses, one for each bank in each cycle. `reads` goes to a register."""
    has_more, more = [flag() for _ in range(banks)], unsigned(banks)
    begins, is_last_round = flag(), flag()
    kept = [name for name in reads.payload if name.startswith(_KEPT_FOR_A_ROUND)]

    @always_comb
    def decode() -> None:
        begins.next = not reads.tvalid or more == 0

    @always_comb
    def steer() -> None:
        rounds.tready.next = reads.tready and begins
        reads.ends_pass.next = is_last_round and begins

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if rounds.tready:
            reads.tvalid.next = rounds.tvalid

    cursors = [
        _cursor(clk, reads.tready, begins, of_bank(rounds, n), of_bank(reads, n), has_more[n])
        for n in range(banks)
    ]
    return (
        (decode, steer, control),
        [named(f"bank{n}", cursor) for n, cursor in enumerate(cursors)],
        join(has_more, more),
        register(clk, rounds.tready, rounds.ends_pass, is_last_round),
        [register(clk, rounds.tready, rounds.payload[name], reads.payload[name]) for name in kept],
    )
