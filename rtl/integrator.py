"""Compressed integration: the dot product of counts and weights, one digit plane a cycle."""

from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.parts.accumulate import shift_add, track_first
from snnrtl.rtl.parts.arithmetic import add_all, negate_if
from snnrtl.rtl.parts.loading import weight_register
from snnrtl.rtl.parts.planes import plane_bits, plane_stream, to_planes
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, signed
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer, stage, valve
from snnrtl.rtl.parts.weighted_sum import weighted_sum
from snnrtl.rtl.parts.wiring import resize, split
from snnrtl.spec.dot_product import DotProductSpec
from snnrtl.spec.integrator import Digits, IntegratorSpec


def _plane_sum_bits(inputs: int, weight_bits: int) -> int:
    return weight_bits + (inputs - 1).bit_length()


@block
def digit_sum(
    bits: Sequence[Sequence[Wire]], weights: Sequence[Wire], negative: Wire | None, total: Wire
) -> Instances:
    """Each bit stream's weights, shifted by its place in the digit, all added.

    While `negative` is high the top bit is a count's sign bit, and subtracts.
    """
    sums = [signed(_plane_sum_bits(len(weights), len(weights[0]))) for _ in bits]
    instances = [
        named(f"bit{n}", weighted_sum(bits[n], weights, sums[n])) for n in range(len(bits))
    ]
    if negative is not None:
        sums.append(signed(min(len(sums[-1]) + 1, len(total) - len(bits) + 1)))
        instances.append(negate_if(negative, sums.pop(-2), sums[-1]))
    placed = [signed(len(sums[n]) + n) for n in range(len(sums))]
    instances += [named(f"place{n}", resize(sums[n], placed[n], n)) for n in range(len(sums))]
    return instances, named("tree", add_all(placed, total))


@block
def integrator_datapath(
    clk: Wire,
    rst: Reset,
    planes: Stream,
    bits: Sequence[Sequence[Wire]],
    weights: Wire,
    results: Stream,
    spec: DotProductSpec,
    digits: Digits | None,
) -> Instances:
    """Takes one plane a cycle; `bits` are the plane's. Without `digits` it is rate-coded."""
    is_signed = digits is not None and digits.signed
    growth = len(bits) if is_signed or len(bits) > 1 else 0
    # A digit is a count too, so its sum fits the result.
    sum_bits = min(_plane_sum_bits(spec.inputs, spec.weight_bits) + growth, len(results.tdata))
    plane_sum = signed(sum_bits)
    sums = Stream(like(plane_sum), tlast=flag())
    lanes = [signed(spec.weight_bits) for _ in range(spec.inputs)]
    taken, first = flag(), flag()

    instances = [named("weight", split(weights, lanes))]
    top_digit = planes.tlast if is_signed else None
    if digits and digits.signed and digits.msb_first:
        top_digit = first
        instances += [handshake(planes, taken), track_first(clk, rst, taken, planes.tlast, first)]
    return (
        instances,
        named("sum", digit_sum(bits, lanes, top_digit, plane_sum)),
        stage(clk, rst, planes.carrying(plane_sum, tlast=planes.tlast), sums),
        shift_add(clk, rst, sums, results, 1, digits),
    )


@block
def integrator(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    s_axis_weights: Stream,
    m_axis: Stream,
    spec: IntegratorSpec,
) -> Instances:
    counts, results = s_axis.branch(), m_axis.twin()
    planes = plane_stream(spec.inputs, spec.digits)
    weights, loaded = like(s_axis_weights.tdata), flag()
    bits = plane_bits(planes, spec.digits)
    return (
        weight_register(clk, rst, s_axis_weights, planes.tvalid, loaded, weights),
        valve(loaded, s_axis, counts),
        to_planes(clk, rst, counts, planes, spec.digits),
        named(
            "datapath",
            integrator_datapath(clk, rst, planes, bits, weights, results, spec, spec.digits),
        ),
        skid_buffer(clk, rst, results, m_axis),
    )
