"""A simulation model of several chips on a board: unrelated clocks, and wires with delay."""

from itertools import pairwise

from snnrtl.flows.conversion.port_text import stream_wires
from snnrtl.spec.grid import OPPOSITE
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.tb.common.verdicts import PERIOD_NS

# A simulator would swallow pulses that are shorter than a delay, so a wire is several in a row.
_PIECE_NS, _PIECES = 3.7, 4
_RESET_CYCLES = 8


def chip_module(name: str, chip: int) -> str:
    return f"{name}_chip{chip}"


def half_period_ns(chip: int) -> float:
    """Within a fifth of the first chip's, by turns faster and slower, and never in step with it."""
    return round(PERIOD_NS / 2 * (1 + (-1 if chip % 2 else 1) * (0.031 + chip * 0.0477 % 0.16)), 3)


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
        "// Every chip must see the reset, and all within a few cycles of each other.",
        f"reg [{_RESET_CYCLES - 1}:0] resetting;",
        "always @(posedge clk) resetting <= rst ? ~0 : resetting >> 1;",
    ]
    own = [spec.one_chip(chip) for chip in chips]
    for chip, part in enumerate(own):
        lines += [
            "",
            *(f"wire [{pin.bits - 1}:0] {_net(chip, wire)};" for wire, pin in part.pins.items()),
        ]
    for chip, part in enumerate(own):
        lines += ["", *_chip(part, name, chip)]
    dropped, faults = ([_net(chip, f"status_{w}") for chip in chips] for w in ("dropped", "fault"))
    bits = spec.dropped_bits
    return "\n".join(
        [
            *lines,
            "",
            f"wire [{bits + 7}:0] dropped = {' + '.join(dropped)};",
            f"assign status_dropped = dropped >> {bits} != 0 ? ~0 : dropped;",
            f"assign status_fault = {' | '.join(faults)};",
            "endmodule",
            "`endif\n",
        ]
    )


def _net(chip: int, pin: str) -> str:
    return pin if pin.startswith("link_") else f"chip{chip}_{pin}"


def _chip(spec: MeshNetworkSpec, name: str, chip: int) -> list[str]:
    clk, rst = (f"chip{chip}_{wire}" if chip else wire for wire in ("clk", "rst"))
    lines = [
        f"reg {clk} = 0, {rst};",
        f"always #{half_period_ns(chip)} {clk} = !{clk};",
        f"always @(posedge {clk}) {rst} <= resetting[0];",
    ] * (chip > 0)
    pins = spec.pins
    for node, side in spec.borders:
        here, there = f"link_{node.name}_{side}", f"link_{node.towards(side).name}_{OPPOSITE[side]}"
        names = [pin.removeprefix(f"{here}_rx_") for pin in pins if pin.startswith(f"{here}_rx_")]
        bits = sum(pins[f"{here}_rx_{each}"].bits for each in names)
        sent, arriving = (
            f"{{{', '.join(f'{end}_{each}' for each in names)}}}"
            for end in (f"{there}_tx", f"{here}_rx")
        )
        pieces = [f"{here}_wire{n}" for n in range(1, _PIECES)]
        lines.append(f"wire [{bits - 1}:0] {', '.join(pieces)};")
        for source, sink in pairwise([sent, *pieces, arriving]):
            lines.append(f"assign #{_PIECE_NS} {sink} = {source};")
    nets = {wire: _net(chip, wire) if wire in pins else wire for wire in stream_wires(spec)}
    connections = [f"    .{pin}({net})" for pin, net in ({"clk": clk, "rst": rst} | nets).items()]
    return [*lines, f"{chip_module(name, chip)} chip{chip} (", ",\n".join(connections), ");"]
