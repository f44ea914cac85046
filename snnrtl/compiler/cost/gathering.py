"""The cost of `gathered_sums`, which the event layers with weights share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from snnrtl.compiler.cost.banks import bank_area
from snnrtl.compiler.cost.parts import bits_to_count, counter, divisors, fifo, mux, sample_ends
from snnrtl.compiler.cost.resources import Area, logic, ram
from snnrtl.compiler.cost.traffic import Cycles, Values
from snnrtl.spec.shared.gathering import (
    MULTIPLES,
    SECTION_BITS,
    STEPS_IN_FLIGHT,
    WAITING_ROUNDS,
    GatherSpec,
)

_PASSES = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64)
_GAIN_OF_MULTIPLES = 1.08  # in reads, over half as many, to be worth trying
_ROWS_IN_LOGIC = range(17, 256)  # synthesis would choose logic, and block RAM may be better


def sums_area(spec: GatherSpec) -> Area:
    """With the intake's counters, each row's run, and the layer's shell."""
    shape = spec.gathering
    run, spike = shape.list_bits + shape.run_bits, shape.place_bits + shape.surplus_bits
    row, turn = bits_to_count(shape.rounds), shape.surplus_bits - shape.multiple_bits
    shared = shape.place_bits * shape.slides + SECTION_BITS + 2
    bank = logic(
        run + shape.place_bits + turn + 3 * shape.rounds * (shape.rounds > 1),
        run + 2 * spike + shape.place_bits + 2 * row + shape.rounds + 6,
    )
    bank += mux(run, shape.rounds) + ram(spike, 1 << shape.list_bits)
    total = bank * shape.banks + logic(run, run + 1) * shape.rows
    total += fifo(shared + shape.banks * (run + 1 + row), WAITING_ROUNDS)
    total += fifo(shape.number_bits * shape.slides + 1, WAITING_ROUNDS)
    total += logic(
        28 + 2 * shape.surplus_bits + shape.number_bits + shape.place_bits * (shape.passes > 1),
        30 + spike + shape.list_bits + shared + turn + 2 * shape.number_bits,
    )
    total += counter(shape.passes) + counter(shape.beats) + logic(0, shape.lanes * spec.output.bits)
    total += logic(shape.lanes * spec.output.bits / 5)  # to find the beats of zeros
    depths = [shape.stored_rows(bank) for bank in range(shape.banks)]
    sizes = spec.weight_bits + shape.multiple_bits, shape.parallel, shape.lanes, spec.output.bits
    total += bank_area(depths, *sizes, packed=spec.packed, block_ram=spec.block_ram)
    return total + sample_ends(spec, STEPS_IN_FLIGHT)


def reads_of(counts: Cycles, multiples: int) -> Cycles:
    """The cycles in which each count is added."""
    return counts if multiples == 1 else np.asarray(-(-counts // multiples))


def _useful_multiples(inputs: Values) -> list[int]:
    counts, useful, least = inputs.values[inputs.nonzero()], list[int](), np.inf
    for multiples in MULTIPLES:
        if (reads := reads_of(counts, multiples).sum() + 1) * _GAIN_OF_MULTIPLES < least:
            useful, least = [*useful, multiples], reads
    return useful


def forms(inputs: Values, outputs: int, rows: int, most_passes: int) -> Iterator[dict[str, Any]]:
    """The parameters that are worth trying, where a pass has so many `rows` of weights."""
    for lanes in divisors(outputs, 16):
        passes = (each for each in _PASSES if each <= most_passes or lanes == 1)
        for size in sorted({-(-outputs // (each * lanes)) * lanes for each in passes}):
            for multiples in inputs.derived(_useful_multiples):
                form = {"output_lanes": lanes, "parallel": size, "multiples": multiples}
                is_short = rows * multiples * -(-outputs // size) in _ROWS_IN_LOGIC
                yield from (form | {"block_ram": each} for each in (False, True)[: 1 + is_short])
