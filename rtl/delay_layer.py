"""Gives each value some steps late, from a ring in RAM that is just as long as the delays.

A beat is written where the pointer stands. The pointer then moves on by the beat's delay, and the
word there is read. A step's delays add up to one word less than the ring, so the pointer falls back
by one word in each step, and reads with a delay of d what it wrote d steps before.

Nothing is ever cleared: a value from before the sample's start is replaced by zero on its way out.
"""

from collections.abc import Sequence

from myhdl import always, always_comb, always_seq, block

from snnrtl.rtl.parts.arithmetic import add, is_negative, subtract
from snnrtl.rtl.parts.dataflow import Dataflow, Value, built
from snnrtl.rtl.parts.instance import tie
from snnrtl.rtl.parts.layers.constants import constant_table
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import any_of
from snnrtl.rtl.parts.signals import (
    Bundle,
    Instances,
    Reset,
    Wire,
    counter,
    flag,
    like,
    named,
    signed,
    unsigned,
)
from snnrtl.rtl.parts.stages import Stages, delayed, delayed_valid
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, mark_last, skid_buffer
from snnrtl.rtl.parts.wiring import cut, join, split
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.delay_layer import STAGES, DelayLayerSpec
from snnrtl.spec.values import unsigned_range

# The stages in which a delay has come from its table, moves the pointer, and addresses the RAM.
_LOOKED_UP, _MOVES, _ADDRESSES = 1, 2, 3


@block
def _move_pointer(
    clk: Wire, rst: Reset, moves: Wire, delay: Wire, pointer: Wire, words: int
) -> Instances:
    """Moves the pointer on by the delay, round a ring of so many words."""
    ahead, length, over = unsigned(len(pointer) + 1), counter(words + 1), signed(len(pointer) + 1)
    straight, wrapped, is_inside = like(pointer), like(pointer), flag()

    @always_seq(clk.posedge, reset=rst)
    def move() -> None:
        if moves:
            pointer.next = straight if is_inside else wrapped

    return (
        move,
        add(pointer, delay, ahead),
        tie(words, length),
        subtract(ahead, length, over),
        is_negative(over, is_inside),
        cut(ahead, 0, straight),
        cut(over, 0, wrapped),
    )


@module
def delay_ring(
    clk: Wire,
    rst: Reset,
    advance: Wire,
    moves: Wire,
    age: Wire,
    delay: Wire,
    values: Wire,
    late_values: Wire,
    words: int,
    has_no_delay: bool,
) -> Instances:
    """Delays the lanes that share one ring of RAM. `age` counts the sample's earlier steps."""
    flow = Dataflow(clk, advance)
    steps = Value(delay, unsigned_range(len(delay)), _LOOKED_UP, "delay")
    now = Value(values, unsigned_range(len(values)), 0, "values")
    pointer, written, stored = counter(words), counter(words), like(values)
    late = flow.held(Value(stored, now.values, _ADDRESSES + 1, "stored"))
    if has_no_delay:
        late = flow.choose("bypass", flow.test("waits", any_of, flow.held(steps)), now, late)
    so_far = Value(age, unsigned_range(len(age)), _MOVES, "age")
    is_too_early = flow.exceeds("too_early", flow.held(steps), so_far)
    late = flow.choose("late", is_too_early, late, flow.constant("zero", 0))
    distance, newest = flow.at(_MOVES, steps), flow.at(_ADDRESSES, now)
    return (
        _move_pointer(clk, rst, moves, distance, pointer, words),
        register(clk, advance, pointer, written),
        # With no beat, it writes the word that the last one read, and that the next one writes.
        wrapped_ram(clk, advance, written, newest, pointer, stored, advance, words),
        named("", built(flow)),
        cut(late.wire, 0, late_values),
    )


@block
def _count_steps(
    clk: Wire, rst: Reset, moves: Wire, ends_step: Wire, ends_sample: Wire, age: Wire, most: int
) -> Instances:
    """Counts the steps since the sample's start, as far as the longest delay."""

    @always(clk.posedge)
    def count() -> None:
        if rst or (moves and ends_sample):
            age.next = 0
        elif moves and ends_step and age != most:
            age.next = age + 1

    return count


@block
def _delays_of_beats(
    clk: Wire, rst: Reset, beats: Stream, lists: Sequence[Sequence[int]], delays: Sequence[Wire]
) -> Instances:
    """Gives each ring its delay, a cycle after the beat was taken."""
    varying = {f"ring{n}": n for n, own in enumerate(lists) if len(own) > 1}
    fixed = [tie(own[0], delay) for own, delay in zip(lists, delays, strict=True) if len(own) == 1]
    if not varying:
        return fixed
    wires = Bundle(**{name: delays[n] for name, n in varying.items()})
    table = {name: lists[n] for name, n in varying.items()}
    return fixed, constant_table(clk, rst, beats, table, [wires])


@block
def delayed_steps(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, spec: DelayLayerSpec
) -> Instances:
    """Takes and gives a beat a cycle. Lanes that no beat delays go through registers alone."""
    stages, groups = Stages(clk, beats.tready, STAGES), dict(spec.rings)
    values, late = ([unsigned(spec.input.bits) for _ in range(spec.lanes)] for _ in range(2))
    ends_step, ends_sample = flag(), flag()

    @always_comb
    def decode() -> None:
        ends_sample.next = beats.tlast and ends_step

    instances: list[Instances] = [
        decode,
        mark_last(clk, rst, beats, spec.input.beats, ends_step),
        conveyor(clk, rst, beats, results, STAGES),
        named("last", delayed(stages, ends_sample, results.tlast)),
        split(beats.tdata, values),
        join(late, results.tdata),
        [named(f"lane{n}", delayed(stages, values[n], late[n])) for n in groups.pop((0,), [])],
    ]
    if not groups:
        return instances

    early, moving, moves = stages.of_depth(_MOVES), Stream(), flag()
    moving.tready = beats.tready
    age, next_step, restart = counter(max(spec.delays) + 1), flag(), flag()
    delays = [counter(max(own) + 1) for own in groups]
    for n, (own, lanes) in enumerate(groups.items()):
        word, late_word = (unsigned(spec.input.bits * len(lanes)) for _ in range(2))
        words = sum(own) * spec.input.beats // len(own) + 1
        ring = delay_ring(
            clk, rst, beats.tready, moves, age, delays[n], word, late_word, words, 0 in own
        )
        instances += [
            named(f"ring{n}_input", join([values[lane] for lane in lanes], word)),
            named(f"ring{n}", ring),
            named(f"ring{n}_output", split(late_word, [late[lane] for lane in lanes])),
        ]
    return (
        instances,
        named("delays", _delays_of_beats(clk, rst, beats, list(groups), delays)),
        named("moving", delayed_valid(early, rst, beats.tvalid, moving.tvalid)),
        handshake(moving, moves),
        named("next_step", delayed(early, ends_step, next_step)),
        named("restart", delayed(early, ends_sample, restart)),
        _count_steps(clk, rst, moves, next_step, restart, age, max(spec.delays)),
    )


@module
def delay_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: DelayLayerSpec
) -> Instances:
    """Gives each value as it was some steps before, and zeros before the sample's start."""
    results = m_axis.twin()
    return (
        named("datapath", delayed_steps(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
