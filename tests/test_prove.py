"""A proof counts only if it holds, is not empty, and notices its bug. CI runs all the proofs."""

import json
import re
from pathlib import Path

import pytest
from support import plant

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.formal import prove
from snnrtl.flows.formal.model_checker import Verdict
from snnrtl.tb.common.proof import Bug


@pytest.fixture
def skid():
    return next(each for each in prove.part_obligations() if each.name.startswith("skid_buffer"))


def problem_of(obligation, **changes):
    return prove.prove(obligation._replace(**changes), Path()).problem


def test_the_command(cli):
    status, out, _ = cli("prove deaggregator --json")
    assert status == 0 and (json.loads(out)["proven"], json.loads(out)["failed"]) == (1, 0)


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"spare_tvalid <= \(.*", "spare_tvalid <= 0;"),  # loses a beat
        (r"spare_tvalid <= \(.*", "spare_tvalid <= skid_buffer_offer_tvalid;"),  # repeats one
        (r"(m_axis_tvalid\w*) <= 0;", r"\1 <= \1;"),  # ignores reset
        (r"m_axis_tdata <= (\w+);", r"m_axis_tdata <= \1 == 11 ? 0 : \1;"),  # spoils one value
        (r"(s_axis_tready = )", r"\1m_axis_tdata != 11 && "),  # stops taking beats
    ],
)
def test_a_broken_design_fails(skid, pattern, replacement):
    broken = plant(skid.verilog, pattern, replacement)
    assert "an assertion fails" in problem_of(skid, verilog=broken)


def test_a_beat_taken_in_reset_fails():
    handshake = next(prove.block_obligations(BLOCKS["deaggregator"]))
    eager = plant(handshake.verilog, r"(s_axis_tready_inner) && \(!rst\)", r"\1")
    assert "an assertion fails" in problem_of(handshake, verilog=eager)


def test_a_design_that_takes_nothing_fails_its_cover(skid):
    deaf = skid.wrapper.replace("(clk, rst, offer,", "(clk, rst, 1'b0,")
    assert "cover is never reached" in problem_of(skid, wrapper=deaf)


@pytest.mark.parametrize(
    ("bug", "problem"),
    [
        (Bug("// Gen|`timescale.*", ""), "holds with the planted bug"),
        (Bug("absent", ""), "no place"),
    ],
)
def test_a_bug_that_does_no_harm_fails_the_proof(skid, bug, problem):
    assert problem in problem_of(skid, bug=bug)


def test_a_bound_too_short_for_a_result_fails():
    obligation = list(prove.block_obligations(BLOCKS["aggregator"]))[-1]
    assert "cover is never reached" in problem_of(obligation, depth=5)


def test_running_out_of_time_is_no_proof(skid, monkeypatch):
    monkeypatch.setattr(prove, "can_happen", lambda *question: Verdict.UNDECIDED)
    assert "no verdict" in problem_of(skid)


@pytest.mark.parametrize("name", BLOCKS)
def test_each_proof_finds_its_wires_and_a_place_for_its_bug(name):
    """A renamed wire shows here, without the minutes that the proofs take."""
    for each in prove.block_obligations(BLOCKS[name]):
        assert re.search(each.bug.pattern, each.verilog), each.name
        wires = re.findall(r"(?m)^ *wire .*= \w+\.(\w+);", each.wrapper)
        assert not [wire for wire in wires if wire not in each.verilog]
