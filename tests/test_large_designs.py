"""What keeps the tools quick on large networks changes no result."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import design

from snnrtl.errors import CheckError
from snnrtl.flows.bulk.run import run
from snnrtl.flows.simulators import verilator
from snnrtl.flows.simulators.base import Sources
from snnrtl.flows.simulators.icarus import Icarus
from snnrtl.flows.simulators.scopes import repeated_text
from snnrtl.flows.synthesis import synthesise
from snnrtl.flows.synthesis.cell_models import with_models
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.targets import TARGETS
from snnrtl.flows.system.files import write_texts
from snnrtl.flows.system.yosys import yosys

XC7 = TARGETS["xc7"]


def contents_of(netlist):
    return sorted(re.findall(r"\.INITP?_\w\w\(256'h\w+\)", netlist))


def test_block_rams_get_the_contents_that_yosys_would_give():
    """Of both sizes, with and without parity bits, and two in cascade."""
    rng, texts, roms = np.random.default_rng(0), {}, []
    for n, (width, bits) in enumerate([(1, 16), (4, 12), (18, 10), (72, 9)]):
        rows = rng.integers(0, 2, (1 << bits, width)).astype(str)
        texts[f"{n}.hex"] = "\n".join(map("".join, rows))
        roms.append(
            f"reg [{width - 1}:0] rom{n}[0:{len(rows) - 1}]; "
            f'initial $readmemb("{n}.hex", rom{n}); '
            f"always @(posedge clk) q{n} <= rom{n}[address[{bits - 1}:0]];"
        )
    outputs = "output reg q0, output reg [3:0] q1, output reg [17:0] q2, output reg [71:0] q3"
    text = f"module top(input clk, input [15:0] address, {outputs}); {' '.join(roms)} endmodule"
    write_texts(Path(), {"top.v": text, **texts})
    commands = ["read_verilog top.v", f"{XC7.command} -top top", "setundef -zero -params"]
    yosys(Path(), "plain", [*commands, "write_verilog -noattr plain.v"])
    ours = Mapped(text, "top", XC7, texts)
    assert ours.area.cells.keys() >= {"RAMB18E1", "RAMB36E1"} and '"UPPER"' in ours.verilog
    assert contents_of(ours.verilog) == contents_of(Path("plain.v").read_text()) != []


def test_the_models_of_block_rams_behave_as_the_memories_that_they_replace():
    """Each width of port, and a cascade. A few addresses, from all over, get all the traffic."""
    shapes, rams, low = [(1, 16), (1, 14), (2, 13), (4, 13), (9, 11), (36, 9), (72, 9)], [], 0
    for n, (width, bits) in enumerate(shapes):
        rams.append(
            f"reg [{width - 1}:0] ram{n}[0:{(1 << bits) - 1}]; always @(posedge clk) begin "
            f"if (write) ram{n}[to[{bits - 1}:0]] <= value; "
            f"if (read) q[{low} +: {width}] <= ram{n}[from[{bits - 1}:0]]; end"
        )
        low += width
    ports = "input clk, write, read, input [15:0] to, from, input [71:0] value"
    text = f"module top({ports}, output reg [{low - 1}:0] q); {' '.join(rams)} endmodule"
    bench = f"""module bench;
        reg clk = 0, write, read; reg [15:0] to, from; reg [71:0] value; integer n;
        wire [{low - 1}:0] q, wanted;
        top netlist(.clk(clk), .write(write), .read(read), .to(to), .from(from), .value(value),
            .q(q));
        rtl rtl(clk, write, read, to, from, value, wanted);
        initial for (n = 0; n < 600; n = n + 1) begin
            write = n < 32 || $random & 1; read = n == 32 || $random & 1;
            to = 40503 * (n < 32 ? n : $random & 31); from = 40503 * ($random & 31);
            value = {{$random, $random, $random}};
            #1 clk = 1; #1 clk = 0;
            if (n >= 32) $display("%0d", q === wanted && ^q !== 1'bx);
        end
    endmodule"""
    netlist, lines = Mapped(text, "top", XC7), []
    texts = {"top.v": with_models(netlist), "rtl.v": text.replace("top", "rtl"), "bench.v": bench}
    Icarus(Sources("bench", texts, for_cocotb=False)).run(Path.cwd(), lines.append)
    assert netlist.area.bram18 >= 11 and lines == ["1"] * 568


def test_the_netlist_check_reads_the_block_rams(monkeypatch):
    layer = design("dense_layer", inputs=8, outputs=2, block_ram=True)
    job = synthesise.Synthesis(layer, XC7)
    report = synthesise.synthesise(job)
    assert report.area.bram18 and report.transactions

    def emptied(netlist):
        return re.sub(r"\.INIT_00\(.*\)", ".INIT_00(0)", with_models(netlist))

    monkeypatch.setattr(synthesise, "with_models", emptied)
    with pytest.raises(CheckError, match="the netlist fails the bench"):
        synthesise.synthesise(job)


def test_a_large_netlist_gets_one_test_or_none_and_the_output_says_so(cli, monkeypatch):
    line = "synth block:network -p", 'layers=[["neuron_layer",{}]]'
    monkeypatch.setattr(synthesise, "MOST_WORK_FOR_THE_BENCH", 0)
    assert "passed the test `examples`" in cli(*line).out
    monkeypatch.setattr(synthesise, "MOST_WORK_FOR_ONE_TEST", 0)
    assert "not checked, since that would take hours" in cli(*line).out
    assert "passed the bench" in cli(*line, "--simulator", "icarus").out


def test_repeated_text_counts_each_further_instance():
    lane, pair = "(a);\n", "(a);\ntop__lane one (a);\ntop__lane two (a);\n"
    modules = {"top": "();\ntop__pair one (a);\ntop__pair two (a);\n"}
    modules |= {"top__pair": pair, "top__lane": lane}
    text = "".join(f"module {name} {body}endmodule\n" for name, body in modules.items())
    assert repeated_text(text) == len(pair) + 3 * len(lane)


def test_verilator_agrees_with_the_model_when_it_builds_for_size(monkeypatch):
    monkeypatch.setattr(verilator, "_MUCH_REPEATED_TEXT", 0)
    monkeypatch.setattr(verilator, "_MUCH_CODE", 0)
    layer = design("dense_layer", inputs=8, outputs=9, parallel=9, banks=2, packing="xc7")
    x = {"x": np.random.default_rng(0).integers(0, 2, (2, 5, 8))}
    assert (run(layer, x, "verilator").outputs["y"] == run(layer, x, "model").outputs["y"]).all()
