"""The numbers of an event stream's beats: where a step ends, and arithmetic on them."""

from collections.abc import Sequence
from itertools import count

from myhdl import always_comb, block

from snnrtl.rtl.parts.arithmetic import add
from snnrtl.rtl.parts.dataflow import Dataflow, Value
from snnrtl.rtl.parts.layers.constants import times
from snnrtl.rtl.parts.selection import gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag
from snnrtl.rtl.parts.stream import Stream, mark_last
from snnrtl.spec.shared.layer import Steps
from snnrtl.spec.values import unsigned_range


@block
def is_step_end(number: Wire, beats: int, at_end: Wire) -> Instances:
    """Finds a step's last beat. No lower number has all of its ones, so its zeros go unread."""
    last = beats - 1

    @always_comb
    def drive() -> None:
        at_end.next = (number & last) == last

    return drive


@block
def mark_step_ends(clk: Wire, rst: Reset, stream: Stream, steps: Steps, at_end: Wire) -> Instances:
    """`at_end` is high on each step's last beat, in a dense stream or a stream of events."""
    if not steps.sparse:
        return mark_last(clk, rst, stream, steps.beats, at_end)
    is_last = flag()
    return is_step_end(stream.tuser, steps.beats, is_last), gate(stream.tvalid, is_last, at_end)


@block
def without_zero_beats(source: Stream, sink: Stream, beats: int) -> Instances:
    """Drops the beats that are all zeros, but for a step's last. `sink` is `source.branch()`.

    The sink must be ready without waiting for a beat, as a register is.
    """
    at_end = flag()

    @always_comb
    def drive() -> None:
        sink.tvalid.next = source.tvalid and (at_end or source.tdata != 0)
        source.tready.next = sink.tready

    return drive, is_step_end(source.tuser, beats, at_end)


def multiplied(flow: Dataflow, name: str, value: Value, factor: int) -> Value:
    """A number from 0 up times a constant. A power of two costs no logic and no stage."""
    if factor.bit_count() == 1:
        return flow.shifted(value, factor.bit_length() - 1)
    products = range(value.values[-1] * factor + 1)
    return flow.sized(times(flow, name, value, [factor], None, 0), products).within(products)


def _reciprocal(divisor: int, most: int) -> tuple[int, int]:
    """The least factor and shift that divide every number up to `most` exactly."""
    shift = next(s for s in count() if -(1 << s) % divisor * most < 1 << s)
    return -(-(1 << shift) // divisor), shift


def divided(flow: Dataflow, name: str, value: Value, divisor: int) -> tuple[Value, Value]:
    """The quotient and the remainder of a number from 0 up by a constant.

    A power of two costs no logic and no stage. Drop a result that goes unused.
    """
    most = value.values[-1]
    if divisor > most:
        return flow.constant(f"{name}_quotient", 0), value
    if divisor == 1:
        return value, flow.constant(f"{name}_remainder", 0)
    twos, remainders = (divisor & -divisor).bit_length() - 1, range(divisor)
    quotient, quotients = flow.shifted(value, -twos), range(most // divisor + 1)
    if divisor == 1 << twos:
        return quotient, flow.low_bits(value, 0, twos)
    factor, shift = _reciprocal(divisor >> twos, most >> twos)
    quotient = flow.shifted(multiplied(flow, f"{name}_scaled", quotient, factor), -shift)
    quotient = flow.sized(quotient, quotients).within(quotients)
    remainder = flow.subtract(
        f"{name}_remainder", value, multiplied(flow, f"{name}_whole", quotient, divisor)
    )
    return quotient, flow.held(flow.sized(remainder, remainders).within(remainders))


def weighted(
    flow: Dataflow, name: str, terms: Sequence[tuple[Value, int]], offset: int, bits: int
) -> Value:
    """The low bits of `offset` plus numbers from 0 up, each times a constant. It is a register."""
    values = unsigned_range(bits)
    total = flow.constant(f"{name}_offset", offset % len(values))
    for value, factor in terms:
        term = flow.sized(multiplied(flow, f"{name}_term", value, factor), values)
        total = flow.held(flow.apply(name, add, values, total, term))
    return total
