"""What lies between layers and around them: converters, queues, forks, and the two ports."""

from collections.abc import Callable
from functools import cache, reduce
from math import gcd

import numpy as np

from snnrtl.compiler.cost.parts import (
    beat_bits,
    bits_to_count,
    counter,
    mux,
    queue,
    skid_buffer,
    width_converter,
)
from snnrtl.compiler.cost.resources import Area, logic
from snnrtl.compiler.cost.traffic import Cycles
from snnrtl.spec.shared.layer import Steps


def carried(offered: Steps, wanted: Steps) -> Steps:
    """What a queue on the link holds: events, if either end has them."""
    return offered._replace(sparse=offered.sparse or wanted.sparse)


def _passed_formats(offered: Steps, wanted: Steps) -> list[Steps]:
    """Those behind the link's queue. Each takes a cycle for a beat, and all work at once."""
    queued = carried(offered, wanted)
    return [queued, queued._replace(lanes=gcd(offered.lanes, wanted.lanes)), wanted]


def link_cycles(
    offered: Steps, wanted: Steps, beats: Callable[[Steps], Cycles], has_queue: bool = True
) -> Cycles:
    """`beats` counts the values in a format. A dense stream waits while events change width."""
    queued, common, _ = formats = _passed_formats(offered, wanted)
    cycles = reduce(np.maximum, map(beats, formats))
    if queued.sparse and not wanted.sparse:
        waiting = beats(common) - beats(wanted._replace(sparse=True))
        cycles = np.maximum(cycles, beats(wanted) + waiting)
    if queued.sparse and not (offered.sparse or has_queue):
        cycles = np.maximum(cycles, beats(offered) + beats(common) - beats(queued))
    return cycles


def _narrowed_events(wide: Steps, narrow: Steps) -> Area:
    count, number = wide.lanes // narrow.lanes, bits_to_count(narrow.beats)
    finding = logic(8 + count * (2.5 + narrow.lanes * narrow.bits // 6), count + 2)
    scaling = logic(number, number + beat_bits(narrow)) * (count.bit_count() - 1)
    return finding + mux(narrow.lanes * narrow.bits, count) + logic(2, beat_bits(narrow)) + scaling


def _widened_events(narrow: Steps, wide: Steps) -> Area:
    count, number = wide.lanes // narrow.lanes, bits_to_count(narrow.beats)
    division = logic(3 * number, 4 * number) * (count.bit_count() > 1)
    return logic(8 + 1.5 * count + number / 2, beat_bits(narrow) + beat_bits(wide) + 6) + division


@cache
def converters_area(offered: Steps, wanted: Steps) -> Area:
    queued, common, _ = _passed_formats(offered, wanted)
    regrouped, data = queued._replace(lanes=wanted.lanes), offered.lanes * offered.bits
    if not queued.sparse:
        if offered.lanes == wanted.lanes:
            return Area()
        return width_converter(data, beat_bits(regrouped), beat_bits(common))
    total = Area()
    if not offered.sparse:
        total += counter(offered.beats) + logic(4 + data / 5, beat_bits(queued) + 2)
    if common != queued:
        total += _narrowed_events(queued, common)
    if common != regrouped:
        total += _widened_events(common, regrouped)
    if not wanted.sparse:
        # The gate on each bit mostly goes into the next register's reset.
        total += counter(wanted.beats) + logic(6 + beat_bits(regrouped) / 2)
    return total


def queue_area(offered: Steps, wanted: Steps, depth: int) -> Area:
    return queue(beat_bits(carried(offered, wanted)) + 1, depth) if depth else Area()


def fork_area(branches: int) -> Area:
    return logic(3, 1) * (branches * (branches > 1))


def intake_area(port: Steps) -> Area:
    data = port.lanes * port.bits
    clamps = sum(port.values[end] != port.on_the_wires[end] for end in (0, -1))
    total = logic(0.75 * data + 2, 1) * clamps
    if port.sparse:
        number = bits_to_count(port.beats)
        return total + logic(12 + 2.5 * number, beat_bits(port) + number + 4)
    return total + (logic(3 + data / 16, 2) + counter(port.beats)) * (port.beats > 1)


def exit_area(last: Steps) -> Area:
    """The output port is dense."""
    dense = last._replace(sparse=False)
    return (converters_area(last, dense) + skid_buffer(beat_bits(dense) + 1)) * last.sparse
