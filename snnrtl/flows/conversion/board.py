"""A simulation model of several chips on a board: unrelated clocks and resets, and skewed wires."""

from itertools import pairwise

from snnrtl.flows.conversion.port_text import stream_wires
from snnrtl.spec.chip_link import ChipLinkSpec
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.shared.grid import OPPOSITE
from snnrtl.tb.common.verdicts import PERIOD_NS

# A simulator would swallow pulses that are shorter than a delay, so a wire is several in a row.
_PIECE_NS, _PIECES = 3.3, 4
_LAST_PIECE_NS, _SKEW_NS = 2.0, 1.7
_RESET_CYCLES = 2  # so that a slower clock sees it
_LATEST_RESET = 24  # cycles after the first chip's


def chip_module(name: str, chip: int) -> str:
    return f"{name}_chip{chip}"


def half_period_ns(chip: int) -> float:
    """Within a fifth of the first chip's, by turns faster and slower, and never in step with it."""
    return round(PERIOD_NS / 2 * (1 + (-1 if chip % 2 else 1) * (0.031 + chip * 0.0477 % 0.16)), 3)


def skew(wire: str, bit: int) -> float:
    """From -1 to 1, against the forwarded clock. Neighbours differ widely."""
    return 0 if wire == "clk" else 2 * ((len(wire) + bit) * 0.618 % 1) - 1


def _reset_delay(chip: int) -> int:
    """In cycles. No chip's reset overlaps the first's, or that of the chip before."""
    return 1 + chip * 7 % _LATEST_RESET


def board_verilog(spec: MeshNetworkSpec, name: str) -> str:
    """It has the ports of the same network on one chip."""
    wires = stream_wires(spec)
    ports = [f"{way} [{width - 1}:0] {wire}" for wire, (way, width) in wires.items()]
    chips = range(spec.grid.chips)
    lines = [
        f"// {name}: the chips on a board, for simulation only. Wire yours as here.",
        "`ifndef SYNTHESIS",
        "`timescale 1ns/1ps",
        f"module {name} (",
        ",\n".join(f"    {port}" for port in ("input clk", "input rst", *ports)),
        ");",
        "// Each chip has its own moment of reset. Here they follow the first's.",
        f"reg [{_LATEST_RESET + _RESET_CYCLES}:0] resets = 0;",
        "always @(posedge clk) resets <= resets << 1 | rst;",
    ]
    own = [spec.one_chip(chip) for chip in chips]
    for chip, part in enumerate(own):
        lines += [
            "",
            *(f"wire [{pin.bits - 1}:0] {_net(chip, wire)};" for wire, pin in part.pins.items()),
        ]
    for chip, part in enumerate(own):
        lines += ["", *_chip(part, name, chip)]
    dropped = [_net(chip, "status_dropped") for chip in chips]
    flags = [pin for pin in spec.pins if pin.startswith("status_") and pin != "status_dropped"]
    bits = spec.dropped_bits
    return "\n".join(
        [
            *lines,
            "",
            f"wire [{bits + 7}:0] dropped = {' + '.join(dropped)};",
            f"assign status_dropped = dropped >> {bits} != 0 ? ~0 : dropped;",
            *(f"assign {pin} = {' | '.join(_net(chip, pin) for chip in chips)};" for pin in flags),
            "endmodule",
            "`endif\n",
        ]
    )


def _net(chip: int, pin: str) -> str:
    return pin if pin.startswith("link_") else f"chip{chip}_{pin}"


def _wires(link: ChipLinkSpec, there: str, here: str) -> list[str]:
    """They run together, and then each takes its own time."""
    bits = [(wire, bit) for wire, pin in link.wires.items() for bit in range(pin.bits)]
    sent = ", ".join(f"{there}_tx_{wire}" for wire in reversed(link.wires))
    pieces = [f"{here}_wire{n}" for n in range(_PIECES)]
    return [
        f"wire [{len(bits) - 1}:0] {', '.join(pieces)};",
        *(f"assign #{_PIECE_NS} {b} = {a};" for a, b in pairwise([f"{{{sent}}}", *pieces])),
        *(
            f"assign #{_LAST_PIECE_NS + _SKEW_NS * skew(wire, bit):.2f} "
            f"{here}_rx_{wire}[{bit}] = {pieces[-1]}[{n}];"
            for n, (wire, bit) in enumerate(bits)
        ),
    ]


def _chip(spec: MeshNetworkSpec, name: str, chip: int) -> list[str]:
    clk, rst = (f"chip{chip}_{wire}" if chip else wire for wire in ("clk", "rst"))
    lines = [
        f"reg {clk} = 0, {rst};",
        f"always #{half_period_ns(chip)} {clk} = !{clk};",
        f"always @(posedge {clk}) {rst} <= |resets[{_reset_delay(chip)}+:{_RESET_CYCLES}];",
    ] * (chip > 0)
    pins = spec.pins
    for node, side in spec.borders:
        here, there = f"link_{node.name}_{side}", f"link_{node.towards(side).name}_{OPPOSITE[side]}"
        lines += _wires(spec.chip_link, there, here)
    nets = {wire: _net(chip, wire) if wire in pins else wire for wire in stream_wires(spec)}
    connections = [f"    .{pin}({net})" for pin, net in ({"clk": clk, "rst": rst} | nets).items()]
    return [*lines, f"{chip_module(name, chip)} chip{chip} (", ",\n".join(connections), ");"]
