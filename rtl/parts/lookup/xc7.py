"""Logic packed by hand into the cells of Xilinx's 7 series.

A LUT6_2 gives two functions of five inputs. Its O5 never feeds the `S` of a CARRY4, which the
slice's wiring would not allow.
"""

from collections import deque
from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.parts.instance import Pins, instance
from snnrtl.rtl.parts.signals import Instance, Instances, Wire, constant_flag, flag, named, unsigned
from snnrtl.rtl.parts.wiring import join

SHARED_INPUTS = 5
_LUT_INPUTS = 6
_CHAIN_CELL_BITS = 4
_WIDE_RAM_BITS = 8  # in four LUTs; a narrow RAM holds one bit in one


def _init(truth: Sequence[int]) -> str:
    word = sum(bit << address for address, bit in enumerate(truth))
    return f"#(.INIT({len(truth)}'h{word:x}))"


def _pins(inputs: Sequence[Wire | bool]) -> dict[str, list[Wire | bool]]:
    return {f"I{n}": [wire] for n, wire in enumerate(inputs)}


@block
def lut(inputs: Sequence[Wire], truth: Sequence[int], out: Wire) -> Instances:
    """One function of up to six inputs, as a LUT cell."""
    return instance(f"LUT{len(inputs)} {_init(truth)}", _pins(inputs), {"O": [out]})


@block
def dual_lut(
    inputs: Sequence[Wire], truths: Sequence[Sequence[int]], out5: Wire, out6: Wire
) -> Instances:
    """Two functions of the same five inputs, in one LUT6_2."""
    spare = SHARED_INPUTS - len(inputs)
    halves = [bit for truth in truths for bit in [*truth] * 2**spare]
    pins = _pins([*inputs, *[False] * spare, True])
    return instance(f"LUT6_2 {_init(halves)}", pins, {"O6": [out6], "O5": [out5]})


@block
def wide_or(bits: Sequence[Wire], out: Wire) -> Instances:
    """The OR of many bits, in the fewest LUTs; yosys would spend more, to save a little time."""
    waiting, cells = deque(bits), list[Instance]()
    while waiting:
        inputs = [waiting.popleft() for _ in range(min(len(waiting), _LUT_INPUTS))]
        result = flag() if waiting else out
        truth = [int(address > 0) for address in range(1 << len(inputs))]
        cells.append(named(f"lut{len(cells)}", lut(inputs, truth, result)))
        waiting.extend([result] if waiting else [])
    return cells


def column(contents: Sequence[int], place: int) -> tuple[int, ...]:
    """One bit of every entry."""
    return tuple(entry >> place & 1 for entry in contents)


@block
def packed_table(inputs: Sequence[Wire], contents: Sequence[int], entry: Wire) -> Instances:
    """A table, two bits to a LUT. A bit that is constant, an input or a repeat takes none."""
    zero, one, addresses = constant_flag(False), constant_flag(True), range(len(contents))
    known = {column(addresses, n): wire for n, wire in enumerate(inputs)}
    known |= {(0,) * len(contents): zero, (1,) * len(contents): one}
    columns = [column(contents, place) for place in range(len(entry))]
    new = [truth for truth in dict.fromkeys(columns) if truth not in known]
    known |= {truth: flag() for truth in new}
    cells = []
    for n in range(0, len(new), 2):
        pair = new[n : n + 2]
        if len(pair) == 2:
            cell = dual_lut(inputs, pair, known[pair[0]], known[pair[1]])
        else:
            cell = lut(inputs, pair[0], known[pair[0]])
        cells.append(named(f"lut{n // 2}", cell))
    return cells, join([known[truth] for truth in columns], entry)


@block
def _carry4(
    carry_in: Wire | bool,
    differ: Sequence[Wire | bool],
    either: Sequence[Wire | bool],
    sums: Wire,
    carry_out: Wire | None,
) -> Instances:
    """Four bits of a carry chain."""
    padding = [False] * (_CHAIN_CELL_BITS - len(differ))
    unused_carries = unsigned(_CHAIN_CELL_BITS - (carry_out is not None))
    unused_sums = unsigned(len(padding) or 1)
    inputs: dict[str, Sequence[Wire | bool]] = {"CI": [carry_in], "CYINIT": [False]}
    inputs |= {"S": [*differ, *padding], "DI": [*either, *padding]}
    outputs = {
        "O": [sums, unused_sums] if padding else [sums],
        "CO": [unused_carries] if carry_out is None else [unused_carries, carry_out],
    }
    return instance("CARRY4", inputs, outputs)


@block
def carry_chain(
    differ: Sequence[Wire | bool], either: Sequence[Wire | bool], total: Wire
) -> Instances:
    """Adds two numbers, given where their bits `differ`, and `either` one of them."""
    cuts = [slice(low, low + _CHAIN_CELL_BITS) for low in range(0, len(total), _CHAIN_CELL_BITS)]
    sums = [unsigned(len(differ[cut])) for cut in cuts]
    carries = [flag() for _ in cuts[1:]]
    ins: list[Wire | bool] = [False, *carries]
    outs = [*carries, None]
    return [
        named(f"carry{n}", _carry4(ins[n], differ[cut], either[cut], sums[n], outs[n]))
        for n, cut in enumerate(cuts)
    ], join(sums, total)


@block
def column_adder(columns: Sequence[Sequence[Wire]], total: Wire) -> Instances:
    """Adds up to three bits in each column, with one LUT a column.

    Its second output is the three bits' carry, which joins the next column as a fourth.
    """
    zero, cells = constant_flag(False), []
    differ: list[Wire] = []
    either: list[Wire | bool] = []
    saved: list[Wire] = []
    before: list[Wire] = []
    for place, bits in enumerate(columns):
        inputs = [*bits, *saved]
        either.append(inputs[-1] if len(inputs) == 2 or (saved and bits) else False)
        saved = [flag()] if len(inputs) > 2 and place < len(columns) - 1 else []
        if len(inputs) < 2:
            differ.append([*inputs, zero][0])
        elif not saved and list(map(id, inputs)) == list(map(id, before)):
            differ.append(differ[-1])  # both columns hold signs only
        else:
            differ.append(flag())
            addresses = range(1 << len(inputs))
            odd = [address.bit_count() & 1 for address in addresses]
            carries = [(address % 2 ** len(bits)).bit_count() >> 1 for address in addresses]
            if saved:
                cell = dual_lut(inputs, [carries, odd], saved[0], differ[-1])
            else:
                cell = lut(inputs, odd, differ[-1])
            cells.append(named(f"bit{place}", cell))
        before = inputs
    return cells, carry_chain(differ, either, total)


@block
def _narrow_ram(control: Pins, address: Sequence[Wire | bool], value: Wire, bit: Wire) -> Instances:
    """One bit of a 32-word RAM."""
    pins = {f"A{n}": [wire] for n, wire in enumerate(address)}
    return instance("RAM32X1S", {**control, **pins, "D": [value]}, {"O": [bit]})


@block
def _wide_ram(
    control: Pins, address: Sequence[Wire | bool], value: Sequence[Wire], *entry: Wire
) -> Instances:
    """Eight bits of a 32-word RAM."""
    a, b, c, d = entry  # the wires take these names
    inputs = {f"ADDR{port}": address for port in "ABCD"}
    inputs |= {f"DI{port}": value[2 * n : 2 * n + 2] for n, port in enumerate("ABCD")}
    return instance(
        "RAM32M", {**control, **inputs}, {"DOA": [a], "DOB": [b], "DOC": [c], "DOD": [d]}
    )


@block
def one_port_ram(
    clk: Wire, write: Wire, address: Sequence[Wire], value: Wire, entry: Wire
) -> Instances:
    """A RAM of up to 32 words, written and read at one address."""
    pins: list[Wire | bool] = [*address, *[False] * (SHARED_INPUTS - len(address))]
    control, bits = {"WCLK": [clk], "WE": [write]}, [value(n) for n in range(len(value))]
    cells, parts, low = [], list[Wire](), 0
    while low < len(bits):
        if len(bits) - low >= _WIDE_RAM_BITS:
            outputs = [unsigned(2) for _ in range(4)]
            cell = _wide_ram(control, pins, bits[low : low + _WIDE_RAM_BITS], *outputs)
        else:
            outputs = [flag()]
            cell = _narrow_ram(control, pins, bits[low], outputs[0])
        cells.append(named(f"bit{low}", cell))
        parts += outputs
        low += sum(map(len, outputs))
    return cells, join(parts, entry)
