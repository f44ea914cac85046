"""Counts convolved with fixed kernels, and no multiplier: a bit plane is a vector of spikes.

A digit of x bits is x windows side by side, under a kernel whose weights double from one to the
next. The least significant digit comes first, which keeps the accumulators' adders short.
"""

from myhdl import block

from snnrtl.rtl.parts.adder_tree import Term
from snnrtl.rtl.parts.integration.accumulate import shift_add
from snnrtl.rtl.parts.integration.planes import plane_stream, to_planes
from snnrtl.rtl.parts.lookup.fixed_sum import fixed_sum
from snnrtl.rtl.parts.lookup.grouping import sums_of
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, named
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.stream import Stream, skid_buffer
from snnrtl.spec.count_conv import CountConvSpec
from snnrtl.spec.shared.kernels import Bank


@block
def count_kernels(
    clk: Wire,
    rst: Reset,
    windows: Stream,
    results: Stream,
    bank: Bank,
    cut_ready: bool = False,
) -> Instances:
    """Convolves each window of counts with every kernel of the bank, one digit a cycle."""
    digits, size = bank.digits, len(windows.tdata) // bank.digits.count_bits
    planes = plane_stream(size, digits)
    every_bit, places = [planes.tdata(n) for n in range(len(planes.tdata))], range(digits.bits)
    bits = [[every_bit[place * size + tap] for place in places for tap in own] for own in bank.taps]
    stages = Stages(clk, planes.tready, bank.depth)
    kernels = [[weight << place for place in places for weight in own] for own in bank.weights]
    totals = [Term.for_values(sums_of(kernel)).wire for kernel in kernels]
    return (
        to_planes(
            clk, rst, windows, planes, digits, skip_empty=bank.skip_empty, cut_ready=cut_ready
        ),
        [
            named(f"kernel{n}", fixed_sum(bits[n], kernel, bank.arrangement, stages, totals[n]))
            for n, kernel in enumerate(kernels)
        ],
        shift_add(clk, rst, planes, bank.depth, totals, results, digits),
    )


@block
def count_conv(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: CountConvSpec
) -> Instances:
    """Convolves each window of counts with fixed kernels."""
    results = m_axis.twin()
    return (
        named("datapath", count_kernels(clk, rst, s_axis, results, spec.bank)),
        skid_buffer(clk, rst, results, m_axis),
    )
