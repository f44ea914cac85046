"""Compressed integration: the dot product of counts and weights, one digit plane a cycle."""

from myhdl import block

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.arithmetic import negate_if
from snnrtl.rtl.parts.integration.accumulate import shift_add, track_first
from snnrtl.rtl.parts.integration.planes import plane_stream, to_planes
from snnrtl.rtl.parts.lookup.loaded_sum import Store, load_store, loaded_sums
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, named, signed
from snnrtl.rtl.parts.stages import Stages, delayed
from snnrtl.rtl.parts.stream import Stream, handshake, skid_buffer, stream_gate
from snnrtl.spec.integrator import IntegratorSpec
from snnrtl.spec.shared.digits import Digits
from snnrtl.spec.shared.dot_product import DotProductSpec
from snnrtl.spec.values import product_range, signed_bits, span, sum_range


@block
def digit_sum(
    plane: Wire,
    negative: Wire | None,
    store: Store,
    stages: Stages,
    spec: DotProductSpec,
    total: Wire,
) -> Instances:
    """Weighs one digit plane: the weights that each of its bits selects, shifted by its place.

    While `negative` is high the top bit is a count's sign bit, and subtracts.
    """
    inputs, late_levels = spec.inputs, spec.digit_levels
    late = max(1, stages.depth * late_levels // spec.levels) if late_levels else 0
    early = stages.of_depth(stages.depth - late)
    terms = [store.term(inputs)._replace(shift=n) for n in range(len(plane) // inputs)]
    instances = []
    for n, term in enumerate(terms):
        spikes = [plane(n * inputs + lane) for lane in range(inputs)]
        instances.append(named(f"bit{n}", loaded_sums(spikes, store, early, [term.wire])))
    if negative is not None:
        top, subtracts = terms.pop(), flag()
        terms.append(Term.for_values(span(top.values[0], -top.values[0]), top.shift))
        instances.append(named("sign", delayed(early, negative, subtracts)))
        instances.append(negate_if(subtracts, top.wire, terms[-1].wire))
    return instances, named("tree", add_all(terms, total, stages.of_depth(late), spec.packed))


@block
def integrator_datapath(
    clk: Wire,
    rst: Reset,
    planes: Stream,
    load: Stream,
    busy: Wire,
    loaded: Wire,
    results: Stream,
    spec: DotProductSpec,
    digits: Digits | None,
) -> Instances:
    """Weighs and integrates one plane a cycle. Without `digits` it is rate-coded."""
    store, stages = Store(spec, spec.inputs), Stages(clk, planes.tready, spec.depth)
    products = product_range(digits.values if digits else range(2), spec.weight_range)
    plane_sum = signed(signed_bits(sum_range(products, spec.inputs)))
    taken, first = flag(), flag()

    instances = [named("load", load_store(clk, rst, load, busy, loaded, store))]
    top_digit = planes.tlast if digits and digits.signed else None
    if digits and digits.signed and digits.msb_first:
        top_digit = first
        instances += [handshake(planes, taken), track_first(clk, rst, taken, planes.tlast, first)]
    return (
        instances,
        named("sum", digit_sum(planes.tdata, top_digit, store, stages, spec, plane_sum)),
        shift_add(clk, rst, planes, spec.depth, [plane_sum], results, digits),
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
    """Gives the dot product of each beat's counts and the loaded weights."""
    counts, results, digits = s_axis.branch(), m_axis.twin(), spec.digits
    planes, busy, loaded = plane_stream(spec.inputs, digits), flag(), flag()
    datapath = integrator_datapath(
        clk, rst, planes, s_axis_weights, busy, loaded, results, spec, digits
    )
    return (
        stream_gate(loaded, s_axis, counts),
        to_planes(clk, rst, counts, planes, digits, busy),
        named("datapath", datapath),
        skid_buffer(clk, rst, results, m_axis),
    )
