"""Mutants are killed by the bench, or excused by the prover, and by nothing else."""

import json
from pathlib import Path

from support import design

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.formal import mutate
from snnrtl.flows.formal.model_checker import Verdict
from snnrtl.flows.formal.mutants import Mutant, Netlist


def test_the_command(cli):
    status, out, _ = cli("mutate pool --mutants 12 --json")
    report = json.loads(out)
    assert status == 0 and report["survived"] == 0
    assert report["killed"] + report["equivalent"] == report["mutants"] == 12
    assert Path("build/mutate/mutants.txt").read_text().count(" #") == 12


def test_a_blind_bench_leaves_survivors_and_fails(cli, monkeypatch):
    for judge in ("_soak_finding", "_failed_test"):
        monkeypatch.setattr(mutate.Trial, judge, lambda trial, number: None)
    status, out, _ = cli("mutate pool --mutants 12")
    assert status == 1 and "some traffic tells it apart" in out and "below 99%" in out


def test_the_equivalence_check_knows_what_matters():
    netlist = Netlist(design("pool", "sum"), Path(), 1, 1)
    cells = Path("original.il").read_text().split("  cell ")

    def stuck_at_1(marker, port):
        name = next(cell for cell in cells[1:] if marker in cell).split()[1]
        return Mutant(1, f"-mode const1 -module pool -cell {name} -port {port} -portbit 0")

    # The spare register may as well catch data that is not valid; it must not miss a stall.
    taken = "connect \\Y \\skid_buffer_taken\n"
    assert netlist.can_differ(stuck_at_1(taken, "A")) == Verdict.NEVER
    assert netlist.can_differ(stuck_at_1(taken, "B")) == Verdict.HAPPENS


def test_no_mutant_that_the_bench_kills_is_called_equivalent():
    trial = mutate.Trial(design("deaggregator", "compact"), 16, 5, Path.cwd())
    netlist = trial.netlist
    killed = [each for each in netlist.mutants if trial.grade(each).fate == mutate.Fate.KILLED]
    assert len(killed) > 10
    for mutant in killed:
        assert not netlist.changes_no_register(mutant)
        assert netlist.can_differ(mutant) != Verdict.NEVER


def test_shares_add_up():
    for block in BLOCKS.values():
        assert sum(share for _, share in mutate.shares(block, 200)) == 200


def test_a_mutant_inside_a_module_is_described_with_its_instance():
    cell = r"$flatten\layer0.\lane1.$add$network.v:2$9"
    mutant = Mutant(1, f"-mode inv -cell {cell} -port Y -portbit 3 -src network.v:2.8-2.13")
    assert (
        mutant.describe(["", "y = a + b;"])
        == "add Y[3] inverted, in layer0.lane1, line 2: y = a + b;"
    )
