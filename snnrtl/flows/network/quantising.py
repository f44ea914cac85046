"""Quantises a fused float graph with the fewest bits that the check data allows."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from snnrtl.compiler.count_mode import sized_for_peaks
from snnrtl.compiler.fixed_point import Precision
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.integer_graph import IntegerGraph
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.interpret import random_stream, with_peaks
from snnrtl.compiler.layout import shortest
from snnrtl.compiler.quantise import needs_peaks, quantise
from snnrtl.errors import InputError
from snnrtl.flows.network.checking import Check, Measured
from snnrtl.flows.network.options import Options
from snnrtl.flows.network.trained import Trained, input_code
from snnrtl.flows.network.widths import (
    WIDTHS,
    Widths,
    choose_widths,
    describe_widths,
    rounding_nodes,
    trials_for,
)

_INPUT = 0  # the first input's node stands for the port


class Quantised(NamedTuple):
    integers: IntegerGraph
    interface: Interface  # with what the numbers on the ports are worth
    measured: Measured | None
    choices: list[str]


def quantised(
    floats: FloatGraph, trained: Trained, check: Check | None, options: Options
) -> Quantised:
    interface = trained.interface
    if check and interface.mode == "count":
        floats = sized_for_peaks(with_peaks(floats, check.floats_in), interface.steps or 1)
    elif needs_peaks(floats, interface.code):
        floats = with_peaks(floats, check.floats_in if check else random_stream(interface))
    steps = trained.horizon, trained.fixed_steps
    precision = Precision(options.weight_bits or WIDTHS[0], options.state_bits, *steps)
    tried: dict[tuple[int, ...], Quantised] = {}

    def with_widths(widths: Widths) -> Quantised:
        if (key := tuple(widths.values())) not in tried:
            own = interface
            if check and _INPUT in widths:
                own = own._replace(code=input_code(check.x, options, widths[_INPUT]))
            integers = quantise(floats, precision, own.port_code, widths)
            own = _with_scales(own, integers)
            measured = check.measure(integers, own) if check else None
            tried[key] = Quantised(integers, own, measured, list(_about_ports(own)))
        return tried[key]

    if not check or options.weight_bits:
        return with_widths({})

    def excess(widths: Widths) -> float:
        try:
            measured = with_widths(widths).measured
        except InputError:  # these bits do not fit the hardware, and others may
            return inf
        assert check and measured
        return check.excess(measured, options.tolerance)

    nodes = rounding_nodes(floats, with_input=not check.keeps_inputs(interface))
    widths = choose_widths(nodes, excess, trials_for(floats, check.steps))
    chosen = with_widths(widths)
    return chosen._replace(choices=[*chosen.choices, *describe_widths(floats, widths)])


def _with_scales(interface: Interface, integers: IntegerGraph) -> Interface:
    if integers.output.is_plain and all(each.are_spikes for each in interface.outputs):
        return interface
    first, *others = interface.outputs
    period = 1 if others else first.layout.channels
    scale, offset = (
        tuple(shortest(each, period).tolist())
        for each in (integers.output.unit, integers.output.offset)
    )
    return interface._replace(output_scale=scale, output_offset=offset)


def _about_ports(interface: Interface) -> Iterator[str]:
    yield interface.code.describe()
    if len(interface.output_scale or ()) > 1:
        yield "the outputs' scales differ: apply them before you compare values on the port"
