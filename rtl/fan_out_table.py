"""A firing neuron's request, from a table: one target a cycle."""

from myhdl import always_comb, block

from snnrtl.rtl.parts.counters import cycle
from snnrtl.rtl.parts.lookup.loading import load_gate
from snnrtl.rtl.parts.memory import register
from snnrtl.rtl.parts.selection import gate, pick_lane
from snnrtl.rtl.parts.set_bits import each_set_bit
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, counter, flag, like, named, unsigned
from snnrtl.rtl.parts.stream import Stream, conveyor, handshake, skid_buffer, stream_gate
from snnrtl.rtl.parts.wiring import connect, cut, join
from snnrtl.rtl.parts.wrapped_memory import as_word, file_rom, wrapped_ram
from snnrtl.spec.fan_out_table import FanOutTableSpec


@block
def _each_target(
    clk: Wire, rst: Reset, neurons: Stream, row: Wire, targets: Stream, spec: FanOutTableSpec
) -> Instances:
    """Sends the targets in a neuron's row, one a cycle. `row` comes a cycle after its neuron."""
    bits, slots, last_row = spec.target_bits, range(spec.fan_out), spec.neurons - 1
    rows, places = (
        Stream(unsigned(len(slots))),
        targets.carrying(counter(len(slots)), tlast=targets.tlast),
    )
    words, absent, present = [unsigned(bits) for _ in slots], like(rows.tdata), like(rows.tdata)
    offered, held, exists, has_row = (
        unsigned(bits * len(slots)),
        unsigned(bits * len(slots)),
        flag(),
        flag(),
    )

    @always_comb
    def decode() -> None:
        present.next = ~absent

    instances: list[Instances] = [connect(present, rows.tdata)]
    if spec.neurons < 1 << len(neurons.tdata):

        @always_comb
        def check() -> None:
            exists.next = neurons.tdata <= last_row

        instances = [check, register(clk, neurons.tready, exists, has_row)]
        instances.append(gate(has_row, present, rows.tdata))
    return (
        decode,
        instances,
        conveyor(clk, rst, neurons, rows, 1),
        join([row(n * (bits + 1) + bits) for n in slots], absent),
        [cut(row, n * (bits + 1), words[n]) for n in slots],
        join(words, offered),
        register(clk, rows.tready, offered, held),
        named("walk", each_set_bit(clk, rst, rows, places)),
        pick_lane(places.tdata, held, targets.tdata),
    )


@block
def fixed_table(
    clk: Wire, rst: Reset, neurons: Stream, targets: Stream, spec: FanOutTableSpec
) -> Instances:
    """Looks up each neuron's targets in a ROM."""
    table, size, row = spec.table or (), spec.fan_out, unsigned(spec.row.width)
    words = [as_word(table[n : n + size], spec.row.bits) for n in range(0, len(table), size)]
    return (
        file_rom(clk, neurons.tready, neurons.tdata, words, row),
        _each_target(clk, rst, neurons, row, targets, spec),
    )


@block
def loaded_table(
    clk: Wire, rst: Reset, offered: Stream, load: Stream, targets: Stream, spec: FanOutTableSpec
) -> Instances:
    """Looks up each neuron's targets in a RAM that is loaded at run time.

    A row is read in the cycle that its neuron is taken, so a load finds none in flight.
    """
    neurons, row, number = offered.branch(), unsigned(spec.row.width), like(offered.tdata)
    taken, at_end, done, loaded = flag(), flag(), flag(), flag()

    @always_comb
    def finish() -> None:
        done.next = taken and at_end

    return (
        finish,
        stream_gate(loaded, offered, neurons),
        load_gate(clk, rst, load.tvalid, None, done, loaded, load.tready),
        handshake(load, taken),
        cycle(clk, rst, taken, spec.neurons, number, at_end),
        wrapped_ram(
            clk, taken, number, load.tdata, neurons.tdata, row, neurons.tready, spec.neurons
        ),
        _each_target(clk, rst, neurons, row, targets, spec),
    )


@block
def fan_out_table(
    clk: Wire,
    rst: Reset,
    s_axis: Stream,
    m_axis: Stream,
    spec: FanOutTableSpec,
    s_axis_table: Stream | None = None,
) -> Instances:
    """Turns the number of a firing neuron into a request: the axons that it reaches."""
    targets = m_axis.twin()
    if s_axis_table:
        datapath = loaded_table(clk, rst, s_axis, s_axis_table, targets, spec)
    else:
        datapath = fixed_table(clk, rst, s_axis, targets, spec)
    return named("datapath", datapath), skid_buffer(clk, rst, targets, m_axis)
