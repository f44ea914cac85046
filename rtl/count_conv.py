"""Counts convolved with fixed kernels, and no multiplier: a bit plane is a vector of spikes.

A digit of x bits is x windows side by side, under a kernel whose weights double from one to the
next. The least significant digit comes first, which keeps the accumulators' adders short.
"""

from myhdl import block

from snnrtl.rtl.parts.accumulate import shift_add
from snnrtl.rtl.parts.adder_tree import Term
from snnrtl.rtl.parts.fixed_sum import fixed_sum
from snnrtl.rtl.parts.grouping import sums_of
from snnrtl.rtl.parts.planes import plane_stream, to_planes
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, named
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, conveyor, skid_buffer
from snnrtl.spec.count_conv import CountConvSpec


@block
def count_kernels(
    clk: Wire,
    rst: Reset,
    windows: Stream,
    results: Stream,
    spec: CountConvSpec,
    cut_ready: bool = False,
) -> Instances:
    digits = spec.digits
    planes, sums = plane_stream(spec.size, digits), Stream(tlast=flag())
    bits = [planes.tdata(n) for n in range(len(planes.tdata))]
    stages = Stages(clk, planes.tready, spec.depth)
    kernels = [
        [weight << place for place in range(digits.bits) for weight in kernel]
        for kernel in spec.split(spec.weights)
    ]
    totals = [Term.for_values(sums_of(kernel)).wire for kernel in kernels]
    return (
        to_planes(
            clk, rst, windows, planes, digits, skip_empty=spec.skip_empty, cut_ready=cut_ready
        ),
        [
            named(f"kernel{n}", fixed_sum(bits, kernel, spec, stages, totals[n]))
            for n, kernel in enumerate(kernels)
        ],
        conveyor(clk, rst, planes, sums, spec.depth),
        named("last", delayed(stages, planes.tlast, sums.tlast)),
        shift_add(clk, rst, sums, totals, results, digits),
    )


@block
def count_conv(
    clk: Wire, rst: Reset, s_axis: Stream, m_axis: Stream, spec: CountConvSpec
) -> Instances:
    results = m_axis.twin()
    return (
        named("datapath", count_kernels(clk, rst, s_axis, results, spec)),
        skid_buffer(clk, rst, results, m_axis),
    )
