"""The rate-coded baseline: the integrator's datapath with no shifter, one position a cycle."""

from myhdl import always_comb, block

from snnrtl.rtl.integrator import integrator_datapath
from snnrtl.rtl.parts.integration.accumulate import track_first
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, named
from snnrtl.rtl.parts.stream import Stream, handshake, mark_last, skid_buffer, stream_gate
from snnrtl.spec.rate_integrator import RateIntegratorSpec


@block
def rate_integrator(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    s_axis_weights: Stream,
    m_axis: Stream,
    spec: RateIntegratorSpec,
) -> Instances:
    """Sums weighted spike trains a position at a time: the baseline for `integrator`."""
    positions, results = Stream(s_axis.tdata, tlast=flag()), m_axis.twin()
    loaded, taken, first, in_train, flowing = flag(), flag(), flag(), flag(), flag()

    @always_comb
    def finish_train_before_load() -> None:
        in_train.next = not first
        flowing.next = loaded or not first

    return (
        finish_train_before_load,
        stream_gate(flowing, s_axis, positions.without("tlast")),
        mark_last(clk, rst, positions, spec.max_count, positions.tlast),
        handshake(positions, taken),
        track_first(clk, rst, taken, positions.tlast, first),
        named(
            "datapath",
            integrator_datapath(
                clk, rst, positions, s_axis_weights, in_train, loaded, results, spec, None
            ),
        ),
        skid_buffer(clk, rst, results, m_axis),
    )
