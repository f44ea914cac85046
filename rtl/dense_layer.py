"""An event-driven dense layer: in each cycle, each bank adds a row of weights for a set bit.

Counts are integrated plane by plane, the highest first, and the sums double in between.
"""

import numpy as np
from myhdl import block
from numpy.typing import NDArray

from snnrtl.rtl.parts.integration.accumulator_bank import Reads, Sums, accumulator_bank
from snnrtl.rtl.parts.integration.bank_scan import scan_banks
from snnrtl.rtl.parts.layers.sample_ends import pass_sample_ends
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, like, named
from snnrtl.rtl.parts.stream import Stream
from snnrtl.spec.dense_layer import DenseLayerSpec

STEPS_IN_FLIGHT = 7


@block
def weighted_sums(
    clk: Wire, rst: Reset, beats: Stream, results: Stream, spec: DenseLayerSpec
) -> Instances:
    """Adds a row of weights for each set bit of a step. Neither stream needs a `tlast`."""
    reads, banks = Reads(spec.bank_depths, spec.input.bits > 1), _bank_rows(spec)
    sums = Sums(spec.accumulators, spec.outputs, spec.output_lanes, spec.output.bits)
    summing = accumulator_bank(clk, rst, reads, results, banks, sums, spec.packed, spec.block_ram)
    return named("scan", scan_banks(clk, rst, beats, reads, spec)), named("sums", summing)


def _bank_rows(spec: DenseLayerSpec) -> list[NDArray[np.integer]]:
    """Of each bank: by pass, beat and group. A table has a row for each pattern of its inputs."""
    size, spare = spec.table_inputs, spec.passes * spec.accumulators - spec.outputs
    weights = np.pad(spec.rows, ((0, spare), (0, 0)))
    weights = weights.reshape(spec.passes, spec.accumulators, -1, spec.input_lanes)
    banks = [np.moveaxis(weights[..., lanes], 1, -1) for lanes in spec.lanes_of_banks]
    if size > 1:
        patterns = np.arange(1 << size)[:, None] >> np.arange(size) & 1
        banks = [patterns @ bank.reshape(-1, size, spec.accumulators) for bank in banks]
    return [bank.reshape(-1, spec.accumulators) for bank in banks]


@module
def dense_layer(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: DenseLayerSpec
) -> Instances:
    """Gives each output the weighted sum of a step's inputs, in a cycle for each spike."""
    beats, results = Stream(s_axis.tdata), Stream(like(m_axis.tdata))
    return (
        named("datapath", weighted_sums(clk, rst, beats, results, spec)),
        pass_sample_ends(clk, rst, s_axis, beats, results, m_axis, spec, STEPS_IN_FLIGHT),
    )
