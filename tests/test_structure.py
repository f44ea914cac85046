"""What yosys finds in the lookup arrangements."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import snnrtl
from snnrtl.flows.system.tools import find_tool

KERNEL = (-128, 127, -77, 45, 101, -3, 64, -110, 19)
ARITHMETIC = ("$add", "$sub", "$neg", "$mul", "$macc", "$alu")


def cells(script, block="lut_conv", **parameters):
    Path("design.v").write_text(snnrtl.verilog(block, **parameters))
    commands = f"read_verilog design.v; hierarchy -auto-top; {script}; tee -o cells.json stat -json"
    subprocess.run([find_tool("yosys"), "-q", "-p", commands], check=True)
    return Counter(json.loads(Path("cells.json").read_text())["design"]["num_cells_by_type"])


@pytest.mark.parametrize(
    ("arrangement", "adders"), [("4+4+1", 2), ("4+5", 1), ("9", 0), ("sum", 8)]
)
def test_adders(arrangement, adders):
    found = cells("proc; flatten; opt_clean", weights=KERNEL, arrangement=arrangement, threshold=70)
    assert sum(found[cell] for cell in ARITHMETIC) == found["$add"] == adders


@pytest.mark.parametrize(
    ("script", "carry"),
    [
        ("synth_xilinx -family xc7 -flatten -noiopad", "CARRY4"),
        ("synth_ice40", "SB_CARRY"),
        ("synth_ecp5", "CCU2C"),
    ],
)
def test_9_has_no_carry_cell_where_4_plus_5_has(script, carry):
    assert cells(script, weights=KERNEL, arrangement="9", threshold=70)[carry] == 0
    assert cells(script, weights=KERNEL, arrangement="4+5", threshold=70)[carry] > 0


def test_the_pipeline_has_no_multiplier_and_no_latch():
    found = cells("proc; flatten; opt_clean", "pipeline")
    assert found["$add"] > 0 and found["$mul"] == found["$dlatch"] == 0
