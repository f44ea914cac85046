"""Turns a step into reads of weights: one from each bank in every cycle.

A beat's lanes form groups, which are dealt out to the banks. Each bank stores and scans its own,
and reads a row for each group that has a bit set. The banks wait for each other at a plane's end.
"""

from myhdl import always_comb, always_seq, block

from snnrtl.rtl.parts.dataflow import Dataflow, Value, built, latest
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.integration.accumulator_bank import Reads
from snnrtl.rtl.parts.integration.event_scan import Place, Scan, event_number, stored_masks
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import any_of, gate, pick_lane
from snnrtl.rtl.parts.set_bits import each_set_bit
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stages import delayed_valid
from snnrtl.rtl.parts.stream import Stream, conveyor
from snnrtl.rtl.parts.wiring import connect, ignore, join, split
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.values import BIT, unsigned_range


class Turn:
    """A bank's part in the wait at the end of a plane."""

    def __init__(self, all_finish: Wire) -> None:
        self.finishes = flag()  # it gives its last read, or has given it
        self.all_finish = all_finish


@module
def bank_scan(
    clk: Wire,
    rst: Reset,
    beats: Stream,
    whole: Wire | None,
    advance: Wire,
    turn: Turn,
    groups: Stream,
    place: Place,
    pattern: Wire | None,
    present: Wire,
    scan: Scan,
) -> Instances:
    """Finds a bank's `groups` of inputs that have a bit set, and the `pattern` of their bits.

    A beat with none takes a cycle too, in which no row is `present`.
    """
    masks, scanned = Stream(unsigned(scan.steps.lanes)), Place(scan)
    is_done, has_any, had_any = flag(), flag(), flag()

    @always_comb
    def steer() -> None:
        groups.tready.next = advance and not is_done
        present.next = groups.tvalid and had_any and not is_done
        turn.finishes.next = is_done or (groups.tvalid and groups.tlast and place.ends_plane)

    @always_seq(clk.posedge, reset=rst)
    def wait() -> None:
        if advance:
            is_done.next = turn.finishes and not turn.all_finish

    instances: list[Instances] = [
        named("store", stored_masks(clk, rst, beats, masks, scanned, scan, whole)),
        any_of(masks.tdata, has_any),
        register(clk, masks.tready, has_any, had_any),
        [
            named(name, register(clk, masks.tready, wire, place.wires[name]))
            for name, wire in scanned.wires.items()
        ],
    ]
    in_use, count = masks, len(masks.tdata) // (1 if pattern is None else len(pattern))
    if count == 1:
        instances += [conveyor(clk, rst, masks, groups, 1), tie(0, groups.tdata)]
        instances += [] if pattern is None else [register(clk, masks.tready, masks.tdata, pattern)]
        return steer, wait, instances, tie(1, groups.tlast)
    if pattern is not None:
        patterns = [like(pattern) for _ in range(count)]
        are_set, mask = [flag() for _ in patterns], like(masks.tdata)
        in_use = masks.carrying(unsigned(count))
        instances += [
            split(masks.tdata, patterns),
            [any_of(patterns[n], are_set[n]) for n in range(count)],
            join(are_set, in_use.tdata),
            register(clk, masks.tready, masks.tdata, mask),
            pick_lane(groups.tdata, mask, pattern),
        ]
    return steer, wait, instances, named("walk", each_set_bit(clk, rst, in_use, groups, True))


@block
def _all_of(flags: list[Wire], every: Wire) -> Instances:
    """ANDs some flags."""
    word, ones = unsigned(len(flags)), (1 << len(flags)) - 1

    @always_comb
    def drive() -> None:
        every.next = word == ones

    return drive, join(flags, word)


@block
def scan_banks(
    clk: Wire, rst: Reset, beats: Stream, reads: Reads, spec: DenseLayerSpec
) -> Instances:
    """Reads the rows of each step, once for each pass. `reads` never pauses: it reads none."""
    flow, size = Dataflow(clk, reads.tready), spec.table_inputs
    values = [unsigned(spec.input.bits) for _ in range(spec.input_lanes)]
    whole = beats.tdata if spec.input.bits > 1 and spec.banks > 1 else None
    taken, all_finish, ends_pass = flag(), flag(), flag()
    instances, rows, presences = list[Instances](), list[Value](), list[Value]()
    shares, turns = list[Stream](), [Turn(all_finish) for _ in range(spec.banks)]

    for n, lanes in enumerate(spec.lanes_of_banks):
        steps = spec.input._replace(size=len(lanes) * spec.input.beats, lanes=len(lanes))
        scan, count = Scan(steps, spec.passes), len(lanes) // size
        shares.append(share := Stream(unsigned(len(lanes) * steps.bits)))
        share.tvalid = taken
        groups, place, present = Stream(counter(count), tlast=flag()), Place(scan), flag()
        pattern = unsigned(size) if size > 1 else None
        found = turns[n], groups, place, pattern, present
        instances += [
            join([values[lane] for lane in lanes], share.tdata),
            named(f"bank{n}", bank_scan(clk, rst, share, whole, reads.tready, *found, scan)),
        ]
        by_groups = scan._replace(steps=steps._replace(size=steps.size // size, lanes=count))
        row = event_number(flow, groups, place, by_groups)
        if pattern is not None:
            own = Value(pattern, unsigned_range(size), 0, "pattern")
            row = flow.apply("row", _side_by_side, unsigned_range(size + len(row.wire)), own, row)
        rows.append(flow.sized(row, unsigned_range(len(reads.rows[n]))))
        presences.append(Value(present, BIT, 0, "present"))
        if n == 0 and place.ends_pass is not None:
            instances.append(register(clk, groups.tready, place.ends_pass, ends_pass))
        elif place.ends_pass is not None:
            instances.append(ignore([place.ends_pass]))

    @always_comb
    def take() -> None:
        taken.next = beats.tvalid and beats.tready

    stage = latest(*rows)
    assert stage
    filled = flow.stage.of_depth(stage + 1)  # after a reset, `double` is the last to be known
    ended = Value(all_finish, BIT, 0, "ends_plane")
    last = ended
    if reads.double is not None:
        last = flow.test("last", gate, Value(ends_pass, BIT, 1, "ends_pass"), ended)
        instances.append(connect(flow.at(stage + 1, ended), reads.double))
    for n in range(spec.banks):
        instances.append(connect(flow.at(stage, rows[n]), reads.rows[n]))
        instances.append(connect(flow.at(stage, presences[n]), reads.present[n]))
    return (
        take,
        split(beats.tdata, values),
        instances,
        _all_of([share.tready for share in shares], beats.tready),
        _all_of([turn.finishes for turn in turns], all_finish),
        connect(flow.at(stage, last), reads.tlast),
        named("pipe", built(flow)),
        named("valid", delayed_valid(filled, rst, reads.tready, reads.tvalid)),
    )


@block
def _side_by_side(low: Wire, high: Wire, word: Wire) -> Instances:
    """Puts two fields into a word."""
    return join([low, high], word)
