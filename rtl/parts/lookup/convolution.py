"""A convolution on lookup units: windows, their bit planes, tables, and a sum for each kernel."""

from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.line_buffer import sliding_window
from snnrtl.rtl.parts.integration.accumulate import shift_add
from snnrtl.rtl.parts.integration.planes import plane_stream, transpose
from snnrtl.rtl.parts.lookup.fixed_sum import fixed_sum
from snnrtl.rtl.parts.lookup.grouping import sums_of
from snnrtl.rtl.parts.lookup.summed_rows import summed_rows
from snnrtl.rtl.parts.lookup.window_digits import window_digits
from snnrtl.rtl.parts.selection import complement
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, like, named, signed, unsigned
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.stream import Stream, conveyor, skid_buffer
from snnrtl.rtl.parts.width_converter import stored_in_parts, width_converter
from snnrtl.rtl.parts.wiring import connect, join
from snnrtl.rtl.parts.wrapped_memory import wrapped_ram
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.values import signed_bits


@block
def _planes(
    clk: Wire, rst: Reset, pixels: Stream, planes: Stream, spec: ConvLayerSpec
) -> Instances:
    """Gives the digits of each window, from a register.

    yosys would move a plain table in front of the register that addresses it. Holding the bits
    inverted stops that, and the tables take the inverters in for free.
    """
    is_inverted = spec.tables == "luts" and not spec.packed
    flip = complement if is_inverted else connect
    held = planes.carrying(**planes.payload | {"tdata": like(planes.tdata)})
    if spec.digits.places > 1:
        picked = planes.twin()
        flipped = picked.carrying(like(picked.tdata), tlast=picked.tlast)
        return (
            named("lines", window_digits(clk, rst, pixels, picked, spec.raster, spec.digits)),
            flip(picked.tdata, flipped.tdata),
            named("plane", skid_buffer(clk, rst, flipped, held)),
            flip(held.tdata, planes.tdata),
        )
    flipped, window = pixels.carrying(like(pixels.tdata)), like(planes.tdata)
    zeros = (1 << len(pixels.tdata)) - 1 if is_inverted else 0
    return (
        flip(pixels.tdata, flipped.tdata),
        named("lines", sliding_window(clk, rst, flipped, held, spec.raster, wrapped_ram, zeros)),
        flip(held.tdata, window),
        transpose(window, spec.digits, planes.tdata),
    )


def _for_each_bit(weights: Sequence[int], bits: int) -> list[int]:
    """A digit's planes lie side by side, under weights that double from one to the next."""
    return [weight << place for place in range(bits) for weight in weights]


@block
def _weighed(digit: Wire, stages: Stages, totals: Sequence[Wire], spec: ConvLayerSpec) -> Instances:
    """Gives each kernel's sum over one digit of a window."""
    size, bits = spec.window_size, spec.digits.bits
    planes = [[digit(place * size + tap) for tap in range(size)] for place in range(bits)]
    if spec.tables == "ram":
        return summed_rows(planes, spec.row_tables, stages, spec.packed, totals)
    kernels = []
    for n, weights in enumerate(spec.rows.tolist()):
        spikes = [plane[tap] for plane in planes for tap in spec.taps_of(n)]
        unit = fixed_sum(spikes, _for_each_bit(weights, bits), spec, stages, totals[n])
        kernels.append(named(f"kernel{n}", unit))
    return kernels


@block
def lookup_convolution(
    clk: Wire, rst: Reset, pixels: Stream, results: Stream, spec: ConvLayerSpec
) -> Instances:
    """Weighs each window in tables, the highest digit first. The sums double in between."""
    digits, depth, bits = spec.digits, spec.lookup_stages, spec.output.bits
    planes = plane_stream(spec.window_size, digits)
    is_whole = spec.output.lanes == spec.kernels
    sums = results if is_whole else Stream(unsigned(bits * spec.kernels))
    if digits.places == 1:
        planes, totals = planes.without("tlast"), [signed(bits) for _ in range(spec.kernels)]
        summing = [conveyor(clk, rst, planes, sums, depth), join(totals, sums.tdata)]
    else:
        ranges = (sums_of(_for_each_bit(weights, digits.bits)) for weights in spec.rows.tolist())
        totals = [signed(signed_bits(values)) for values in ranges]
        summing = [shift_add(clk, rst, planes, depth, totals, sums, digits)]
    # The accumulators go on to the next window while the sums leave.
    narrowing = stored_in_parts if digits.places > 1 else width_converter
    return (
        _planes(clk, rst, pixels, planes, spec),
        named("", _weighed(planes.tdata, Stages(clk, planes.tready, depth), totals, spec)),
        summing,
        [] if is_whole else [named("leaving", narrowing(clk, rst, sums, results))],
    )
