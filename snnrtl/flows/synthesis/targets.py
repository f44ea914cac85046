"""The FPGA families: how yosys maps to each, what its cells cost, and how nextpnr routes it."""

from collections.abc import Mapping
from typing import NamedTuple

from snnrtl.errors import InputError
from snnrtl.flows.synthesis.devices import Device


class Router(NamedTuple):
    program: str
    flip_flop: str  # an instance, from `{d}` to `{q}`


class Target(NamedTuple):
    name: str
    command: str
    models: str  # yosys's simulation models of the cells
    # For each regular expression of cell types, what one such cell adds to the area.
    costs: Mapping[str, Mapping[str, float]]
    # For each regular expression of cell types, the inputs that reach an output within the cycle.
    # The carry into a chain's next cell is not among them, so a chain is one level.
    through: Mapping[str, str]
    router: Router | None = None
    models_block_ram: bool = False


# -nowidelut: the slices' wide multiplexers would do logic that no LUT count shows.
_XC7 = Target(
    "xc7",
    "synth_xilinx -family xc7 -flatten -noiopad -noclkbuf -nowidelut",
    "xilinx/cells_sim.v",
    {
        "LUT[1-6]|LUT6_2|INV": {"luts": 1},
        "SRL16E|SRLC32E|RAM(32|64)X1S": {"luts": 1, "ram_luts": 1},
        "RAM(32|64)X1D|RAM128X1S": {"luts": 2, "ram_luts": 2},
        "RAM(32|64)M|RAM128X1D|RAM256X1S": {"luts": 4, "ram_luts": 4},
        "FD[RS]E": {"ffs": 1},
        "CARRY4": {"carries": 1},
        "RAMB18E1": {"bram18": 1},
        "RAMB36E1": {"bram18": 2},
        "DSP48E1": {"dsps": 1},
    },
    {
        "LUT.*|INV": r"I\d?",
        "CARRY4": "S|DI|CYINIT",
        r"RAM\d+X1.|SRL.*": r"(DPR)?A\d?",
        r"RAM\d+M": "ADDR[ABC]",
    },
    models_block_ram=True,
)
_ECP5 = Target(
    "ecp5",
    "synth_ecp5 -nowidelut",
    "ecp5/cells_sim.v",
    {
        "LUT4": {"luts": 1},
        "CCU2C": {"luts": 2, "carries": 1},
        # Four hold the bits, and two more are its write port.
        "TRELLIS_DPR16X4": {"luts": 6, "ram_luts": 6},
        "TRELLIS_FF": {"ffs": 1},
        "DP16KD|PDPW16KD": {"bram18": 1},
        "MULT18X18D": {"dsps": 1},
    },
    {"LUT4|CCU2C": "[ABCD][01]?", "TRELLIS_DPR16X4": "RAD"},
    Router(
        "nextpnr-ecp5",
        "TRELLIS_FF {name} (.CLK(clk), .LSR(1'b0), .DI({d}), .Q({q}));",
    ),
)
_ICE40 = Target(
    "ice40",
    "synth_ice40",
    "ice40/cells_sim.v",
    {
        "SB_LUT4": {"luts": 1},
        "SB_DFF.*": {"ffs": 1},
        "SB_CARRY": {"carries": 1},
        "SB_RAM40_4K.*": {"bram18": 0.25},
        "SB_MAC16": {"dsps": 1},
    },
    {"SB_LUT4|SB_CARRY": r"I\d"},
    Router(
        "nextpnr-ice40",
        "SB_DFF {name} (.C(clk), .D({d}), .Q({q}));",
    ),
    models_block_ram=True,
)
TARGETS = {target.name: target for target in (_XC7, _ECP5, _ICE40)}


def find_target(name: str | None, device: Device | None = None) -> Target:
    if name is None:
        name = device.target if device else "xc7"
    if device and device.target != name:
        raise InputError(
            f"the {device.part} is of the family {device.target}; leave out the target"
        )
    if name not in TARGETS:
        raise InputError(f"unknown target {name!r}; allowed: {', '.join(TARGETS)}")
    return TARGETS[name]
