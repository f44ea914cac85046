"""The areas of the parts that many layers share, and the sizes that are worth trying."""

from collections.abc import Iterable

from snnrtl.compiler.cost.memories import Memory, mux_luts
from snnrtl.compiler.cost.resources import Area, logic, ram
from snnrtl.spec.shared.layer import LayerSpec, Steps
from snnrtl.spec.shared.raster import Raster

WIDEST_BEAT = 64  # lanes


def divisors(number: int, most: int = WIDEST_BEAT) -> list[int]:
    return [size for size in range(1, min(number, most) + 1) if number % size == 0]


def with_lanes(choices: Iterable[int]) -> list[dict[str, int]]:
    """The options of a layer whose only hardware parameter is `lanes`."""
    return [{"lanes": lanes} for lanes in choices]


def bits_to_count(states: int) -> int:
    return (states - 1).bit_length()


def beat_bits(stream: Steps) -> int:
    """With an event's number, and without `tlast`."""
    number = bits_to_count(stream.beats) * stream.sparse
    return stream.lanes * stream.bits + number


def register(bits: float) -> Area:
    return logic(0, bits)


def adder(bits: float) -> Area:
    """With its register."""
    return logic(bits, bits, bits)


def mux(bits: float, ways: int) -> Area:
    return logic(bits * mux_luts(ways), 0, bits * mux_luts(ways, 4))


def counter(states: int) -> Area:
    """One that wraps, and says when."""
    bits = bits_to_count(states)
    return logic(2 + bits / 2, bits + 1, 3 + 1.5 * bits) * (states > 1)


def skid_buffer(bits: int) -> Area:
    return logic(bits + 3, 2 * bits + 2, bits + 3)


def fifo(bits: int, depth: int, registered: bool = False) -> Area:
    pointer = depth.bit_length()
    return logic(4 + 2 * pointer, 2 * pointer + registered) + ram(bits, 1 << pointer, registered)


def sample_ends(spec: LayerSpec, steps_in_flight: int, finishes_early: bool = False) -> Area:
    """`pass_sample_ends`, with the output's skid buffer."""
    bits = beat_bits(spec.output)
    counters = counter(spec.input.beats) + counter(spec.output.beats)
    shell = logic(6, 2) + fifo(1, steps_in_flight) + skid_buffer(bits + 1)
    return shell + counters + register(bits * finishes_early)


def line_buffer(raster: Raster, pixel_bits: int) -> Area:
    """`sliding_window`."""
    rows, columns = raster
    above = ram(
        pixel_bits * (rows.kernel - 1), 1 << bits_to_count(columns.padded_size), False, True
    )
    padding = pixel_bits * bool(rows.padding or columns.padding)
    scan = counter(rows.padded_size) + counter(columns.padded_size) + logic(14, 6)
    return scan + above + logic(padding, raster.taps * pixel_bits, padding)


def width_converter(source_bits: int, sink_bits: int, common: int) -> Area:
    """`common` is the bits of the part by way of which it goes."""
    narrow = mux(common, source_bits // common) + counter(source_bits // common)
    widen = logic(3, sink_bits + 2) + counter(sink_bits // common)
    return narrow + widen * (sink_bits > common)


def queue(bits: int, depth: int) -> Area:
    """`layers.link.queue`; `bits` include `tlast`."""
    return fifo(bits, depth, registered=True)


def delay_line(bits: float, stages: int) -> Area:
    """From three stages on, xc7 has a shift register in a LUT for it."""
    return Area(memories=(Memory(1, stages, shifts=True, copies=bits),) * (stages > 0))
