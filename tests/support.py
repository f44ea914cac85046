"""What several test files need: designs, their Verilog, and ways to break it."""

import re
import shutil
from functools import cache
from pathlib import Path

import pytest

from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.conversion.convert import generate_verilog

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"
needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.is_dir(), reason="other people's networks are not in ../shared/data"
)
SHORT = ("examples", "corners", "throughput", "random_jittery_source_jittery_sink")
ALL_CONFIGS = [(name, config) for name, block in BLOCKS.items() for config in block.configs]


def copy_of_the_sources():
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    return shutil.copytree(ROOT, Path("sources").absolute(), symlinks=True, ignore=ignored)


def examples(page, language):
    text = (ROOT / page).read_text("utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found
    return found


def design(block, config="default", **settings):
    return BLOCKS[block].design(config, settings)


def design_from(words):
    """A block's name, then NAME=VALUE words."""
    block, *settings = words.split()
    return design(block, **dict(word.split("=") for word in settings))


@cache
def verilog(block, config="default"):
    return generate_verilog(design(block, config))


def plant(text, pattern, replacement):
    """Replace the first match; a fault that finds no place is an error, not a pass."""
    planted, count = re.subn(pattern, replacement, text, count=1)
    assert count == 1 and planted != text, f"nothing matches {pattern}"
    return planted


def failure_of(block, text, config="default", tests=()):
    outcome = simulate(Simulation(design(block, config), tests=tests, verilog=text))
    assert not outcome.passed
    return outcome.failure


def wrapped_pool(**overrides):
    """The sum pool inside a module that may meddle with its outputs.

    `valid`, `data` and `accepts` are the real block's; `taken` counts the output beats.
    """
    wires = {"valid": "valid", "data": "data", "accepts": "accepts", "ready": "m_axis_tready"}
    wires |= {"rst": "rst", "more": ""} | overrides
    inner = generate_verilog(design("pool", "sum"), "inner")
    return f"""{inner}
module pool (input clk, rst, s_axis_tvalid, m_axis_tready, input [31:0] s_axis_tdata,
             output s_axis_tready, m_axis_tvalid, output [9:0] m_axis_tdata);
    wire valid, accepts;
    wire [9:0] data;
    reg [31:0] taken, age;
    always @(posedge clk) taken <= rst ? 0 : taken + (m_axis_tvalid && m_axis_tready);
    always @(posedge clk) age <= rst ? 0 : age + 1;
    {wires["more"]}
    inner inner (.clk(clk), .rst({wires["rst"]}), .s_axis_tdata(s_axis_tdata),
                 .s_axis_tvalid(s_axis_tvalid && s_axis_tready), .s_axis_tready(accepts),
                 .m_axis_tvalid(valid), .m_axis_tready({wires["ready"]}), .m_axis_tdata(data));
    assign s_axis_tready = rst ? 1'b0 : ({wires["accepts"]});
    assign m_axis_tvalid = rst ? 1'b0 : ({wires["valid"]});
    assign m_axis_tdata = {wires["data"]};
endmodule
"""
