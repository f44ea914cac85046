"""A failure leads to its cause: the report, its replay command, and the waves."""

import re
import shlex
from pathlib import Path

import pytest
from support import design, plant, verilog

from snnrtl.flows.benches import simulate as simulate_flow
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.simulators import base, waves
from snnrtl.flows.simulators.icarus import Icarus


@pytest.fixture
def broken_integrator(monkeypatch):
    real = simulate_flow.generate_verilog

    def generate(chosen):
        return plant(real(chosen), r"(group2_total = \S+) \?", r"\1 && datapath_load_weights[0] ?")

    monkeypatch.setattr(simulate_flow, "generate_verilog", generate)


def test_a_mismatch_says_what_when_and_how_to_replay(cli, broken_integrator):
    status, out, _ = cli("sim integrator -p inputs=3 -p signed=true --seed 5")
    assert status == 1
    time = re.search(r"test \w+, at (\d+) ns: m_axis differs from the model in potential", out)[1]
    counts = eval(re.search(r"transaction \d+: counts=(.*)", out)[1])
    weights = eval(re.search(r"with: +weights=(.*)", out)[1])
    expected, actual = (int(value) for value in re.findall(r" potential=(-?\d+)", out))
    assert expected == sum(c * w for c, w in zip(counts, weights, strict=True))
    assert expected - actual == counts[2] * weights[2]

    _, *replay = shlex.split(re.search(r"replay: +(.*)", out)[1])
    status, again, _ = cli("", *replay)
    assert status == 1 and again.startswith(out[: out.index("  replay")])
    dump, layout = map(Path, re.search(r"waves: +gtkwave (\S+) (\S+)", again).groups())
    assert dump.suffix == ".fst" and dump.stat().st_size > 0
    marker = int(re.search(r"^\*\S+ (\d+)", layout.read_text(), re.MULTILINE)[1])
    assert round(marker / 1000) == int(time)


@pytest.mark.parametrize("block", BLOCKS)
def test_every_signal_of_a_layout_exists(block):
    designs = (verilog(block, config) for config in BLOCKS[block].configs)
    declared = {name for each in designs for name in waves.wires_by_flat_name(each, block)}
    for names in design(block).bench().waves.values():
        assert {name.replace(".", "_") for name in names} <= declared


@pytest.mark.parametrize(
    ("block", "config", "simulator"),
    [
        ("integrator", "radix8_signed", "icarus"),
        ("aggregator", "tiny", "icarus"),
        ("pipeline", "strided", "icarus"),
        ("integrator", "radix8_signed", "verilator"),
    ],
)
def test_the_layout_shows_only_what_was_dumped(block, config, simulator, monkeypatch):
    """With -vcd in place of -fst, Icarus writes the same signals as text."""
    run = base.run_program
    monkeypatch.setattr(
        base,
        "run_program",
        lambda command, *rest: run(["-vcd" if w == "-fst" else w for w in command], *rest),
    )
    chosen = design(block, config)
    outcome = simulate(Simulation(chosen, tests=["examples"], waves=True, simulator=simulator))
    assert outcome.passed
    dumped, scopes = set(), []
    for kind, rest in re.findall(
        r"\$(scope|upscope|var) (.*?)\$end", outcome.waves.dump.read_text()
    ):
        words = rest.split()
        if kind == "var":
            bits = "".join(words[4:]) if words[1] != "1" else ""
            dumped.add(".".join([*scopes, words[3]]) + bits)
        else:
            scopes = [*scopes, words[1]] if kind == "scope" else scopes[:-1]
    layout = outcome.waves.layout.read_text()
    shown = set(re.findall(rf"\b(?:{block}|snnrtl_fields)\.(?!fst|vcd)\S+", layout))
    assert len(shown) > 10 and shown <= dumped
    assert "-s_axis\n" in layout and "-m_axis\n" in layout


def test_signed_fields_are_shown_in_signed_decimal():
    probe = waves.Waves(design("integrator"), Path(), "integrator", Icarus)
    probe.write_layout("", None)
    layout = probe.layout.read_text()
    flags = int(re.findall(r"@(\w+)", layout[: layout.index("m_axis_potential")])[-1], 16)
    assert flags & 0x400


def test_gtkwave_with_no_display_is_an_error(cli, monkeypatch):
    """This stand-in does what GTKWave does there."""
    Path("gtkwave").write_text("#!/bin/sh\necho 'Could not initialize GTK!'\n")
    Path("gtkwave").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    status, _, err = cli("sim pool --test examples --view")
    assert status == 2 and "pool.fst" in err
