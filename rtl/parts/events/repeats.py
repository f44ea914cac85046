"""A count as reads of stored multiples: first what is left over, then the largest, so often."""

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.events.records import Record
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulator_bank import Reads
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream
from snnrtl.rtl.parts.wiring import cut, join
from snnrtl.spec.shared.gathering import Gathering


class _Turns:
    """While `repeats`, each move of the pipeline takes another `turn` for the same spikes."""

    def __init__(self, moves: Wire, loads: Wire, bits: int) -> None:
        self.moves, self.loads = moves, loads
        self.turn = unsigned(bits) if bits else None


@block
def _further_reads(
    clk: Wire, turns: _Turns, turn: Wire, spike: Record, present: Wire, has_more: Wire
) -> Instances:
    """Keeps a bank `present` until its count is used up."""
    wanted, last_turn = like(turn), like(turn)

    @always(clk.posedge)
    def count() -> None:
        if turns.loads:
            present.next = spike.is_used
            has_more.next = spike.is_used and wanted != 0
            last_turn.next = wanted
        elif turns.moves:
            present.next = has_more
            has_more.next = has_more and turn != last_turn

    return count, cut(spike.surplus, len(spike.surplus) - len(turn), wanted)


@block
def _multiple(clk: Wire, turns: _Turns, surplus: Wire, multiple: Wire) -> Instances:
    """Chooses the stored multiple, less one."""
    left_over, largest = like(multiple), (1 << len(multiple)) - 1

    @always(clk.posedge)
    def choose() -> None:
        if turns.moves:
            multiple.next = left_over if turns.loads else largest

    return choose, cut(surplus, 0, left_over)


@block
def _bank(
    clk: Wire, turns: _Turns, spike: Record, row: Wire, present: Wire, has_more: Wire, bits: int
) -> Instances:
    """Gives the rows for one bank's spike. A row's low `bits` choose the multiple."""
    place, address = like(spike.place), unsigned(len(spike.place) + bits)
    multiples = [unsigned(bits)] if bits else []
    return (
        register(clk, turns.loads, spike.place, place),
        [_multiple(clk, turns, spike.surplus, multiple) for multiple in multiples],
        join([*multiples, place], address),
        cut(address, 0, row),
        [register(clk, turns.loads, spike.is_used, present), tie(0, has_more)]
        if turns.turn is None
        else _further_reads(clk, turns, turns.turn, spike, present, has_more),
    )


@block
def _count_turns(clk: Wire, turns: _Turns, turn: Wire) -> Instances:
    """Counts the reads for the present spikes, from 1."""

    @always(clk.posedge)
    def count() -> None:
        if turns.loads:
            turn.next = 1
        elif turns.moves:
            turn.next = turn + 1

    return count


@block
def repeats(
    clk: Wire, rst: Reset, listed: Stream, spikes: list[Record], reads: Reads, shape: Gathering
) -> Instances:
    """Turns a spike for each bank into reads. All banks wait for the largest count."""
    turns = _Turns(reads.tready, listed.tready, shape.surplus_bits - shape.multiple_bits)
    has_more, more = [flag() for _ in spikes], unsigned(len(spikes))
    is_done, ends_pass = flag(), flag()

    @always_comb
    def decode() -> None:
        is_done.next = not reads.tvalid or more == 0

    @always_comb
    def steer() -> None:
        listed.tready.next = reads.tready and is_done
        reads.tlast.next = ends_pass and is_done

    @always_seq(clk.posedge, reset=rst)
    def control() -> None:
        if listed.tready:
            reads.tvalid.next = listed.tvalid

    banks = [
        _bank(clk, turns, spike, reads.rows[n], reads.present[n], has_more[n], shape.multiple_bits)
        for n, spike in enumerate(spikes)
    ]
    return (
        (decode, steer, control),
        [named(f"bank{n}", bank) for n, bank in enumerate(banks)],
        join(has_more, more),
        register(clk, listed.tready, listed.tlast, ends_pass),
        [] if turns.turn is None else [_count_turns(clk, turns, turns.turn)],
    )
