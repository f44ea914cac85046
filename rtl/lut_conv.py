"""Lookup convolution: one window of spikes a cycle, summed from tables.

Each group of taps is one lookup unit, and adders join the groups. A group of one is a selector.
A group too wide for one table is a cascade of tables, with no adder.
"""

from myhdl import block

from snnrtl.rtl.parts.arithmetic import reaches
from snnrtl.rtl.parts.lookup.fixed_sum import fixed_sum
from snnrtl.rtl.parts.lookup.loaded_sum import Store, load_store, loaded_sums
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, signed
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.stream import Stream, conveyor, skid_buffer, stream_gate
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.spec.lut_conv import LutConvSpec


@block
def comparators(sums: Wire, threshold: int, fired: Wire) -> Instances:
    """Tells for each kernel whether its sum reaches the threshold."""
    totals = [signed(len(sums) // len(fired)) for _ in range(len(fired))]
    results = [flag() for _ in totals]
    return (
        split(sums, totals),
        [
            named(f"kernel{n}", reaches(totals[n], threshold, results[n]))
            for n in range(len(totals))
        ],
        join(results, fired),
    )


@block
def kernel_bank(
    clk: Wire,
    advance: Wire,
    spikes: Wire,
    sums: Wire,
    spec: LutConvSpec,
    fired: Wire | None = None,
    rst: Reset | None = None,
    load: Stream | None = None,
    loaded: Wire | None = None,
) -> Instances:
    """Each kernel's sum, registered. Only loadable kernels need the last three arguments."""
    window = [spikes(tap) for tap in range(spec.size)]
    stages = Stages(clk, advance, spec.depth)
    totals = [signed(spec.total.bits) for _ in range(spec.kernels)]
    if rst is None or load is None or loaded is None:
        lookup = [
            named(f"kernel{n}", fixed_sum(window, weights, spec, stages, totals[n]))
            for n, weights in enumerate(spec.split(spec.weights))
        ]
    else:
        store = Store(spec, spec.size, spec.kernels)
        # A window is looked up in the cycle that it is taken, so a load finds none in flight.
        lookup = [
            named("load", load_store(clk, rst, load, None, loaded, store)),
            named("lookup", loaded_sums(window, store, stages, totals)),
        ]
    firing = [] if fired is None else [comparators(sums, spec.threshold, fired)]
    return lookup, join(totals, sums), firing


@block
def lut_conv(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    spec: LutConvSpec,
    s_axis_weights: Stream | None = None,
) -> Instances:
    """Convolves one window of spikes a cycle with a bank of kernels, from tables."""
    windows = s_axis.branch() if s_axis_weights else s_axis
    results, loaded = Stream(like(m_axis.tdata), tuser=like(m_axis.tuser)), flag()
    # Against zero, the sign is the answer, and the datapath has no comparator.
    fired = results.tuser if spec.threshold else None
    loading = (rst, s_axis_weights, loaded) if s_axis_weights else (None, None, None)
    bank = kernel_bank(clk, windows.tready, windows.tdata, results.tdata, spec, fired, *loading)
    return (
        [stream_gate(loaded, s_axis, windows)] if s_axis_weights else [],
        named("datapath", bank),
        conveyor(clk, rst, windows, results, spec.depth),
        [] if spec.threshold else [comparators(results.tdata, 0, results.tuser)],
        skid_buffer(clk, rst, results, m_axis),
    )
