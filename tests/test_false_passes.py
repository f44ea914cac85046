"""cocotb-bus, cocotb and the simulator can each pass a failed run. Here every way is tried."""

import os
import sys
from pathlib import Path

import pytest
from support import design, failure_of, plant, verilog, wrapped_pool

from snnrtl.commands import sim
from snnrtl.flows.benches.cocotb_run import Failure, run_cocotb
from snnrtl.flows.benches.simulate import Outcome, Simulation
from snnrtl.flows.simulators import base
from snnrtl.flows.simulators.icarus import Icarus


@pytest.fixture
def compiled():
    return Icarus(base.Sources("pool", {"pool.v": verilog("pool", "sum")}))


def run_misused(compiled, test):
    return run_cocotb(compiled, Path(), "misused_bench", [test], {"COCOTB_TEST_FILTER": f"{test}$"})


def test_the_bench_used_rightly_passes(compiled):
    assert run_misused(compiled, "used_rightly") is None


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("leaves_a_result_behind", "m_axis never gave"),
        ("swallows_a_mismatch", "counted 1 errors"),
        ("asks_for_the_result", "call finish()"),
        ("gives_a_compare_function", "compare_fn"),
        ("keeps_the_default_send", "s_axis never took counts=(1, 2, 3, 4)"),
        ("misspells_a_bus", "no port m_axsi_tvalid"),
        ("sends_nothing", "checked no transaction"),
        ("matches_no_test", "matches_no_test"),
    ],
)
def test_misuse_fails(compiled, test, message):
    assert message in run_misused(compiled, test).message


def test_a_skipped_test_is_no_pass(compiled):
    Path("skipping.py").write_text("from misused_bench import is_skipped\n")
    variables = {"PYTHONPATH": os.pathsep.join([str(Path.cwd()), *sys.path])}
    failure = run_cocotb(compiled, Path(), "skipping", ["is_skipped"], variables)
    assert "did not run: is_skipped" in failure.message


def test_an_import_error_is_no_pass_even_after_a_pass(compiled):
    assert run_misused(compiled, "used_rightly") is None
    assert "no_such_bench" in run_cocotb(compiled, Path(), "no_such_bench", ["used_rightly"], {})[0]


def test_no_tests_is_no_pass(compiled):
    assert "no test" in run_cocotb(compiled, Path(), "misused_bench", [], {}).message


def test_a_filter_that_matches_nothing_is_refused(cli):
    status, _, err = cli("sim pool --config sum --test nothing")
    assert status == 2 and "unknown test 'nothing'" in err


def test_256_failures_do_not_wrap_to_success(cli, monkeypatch):
    monkeypatch.setattr(sim, "_designs", lambda arguments: [design("pool")] * 256)
    monkeypatch.setattr(sim, "simulate", lambda job: Outcome(job, [], Failure("planted")))
    status, out, _ = cli("sim")
    assert status == 1 and "256 failed" in out


def test_a_lost_last_result_is_missed():
    lossy = wrapped_pool(valid="valid && taken < 3")
    assert "never gave" in failure_of("pool", lossy, "sum", ["examples"]).message


def test_x_fails_whatever_the_environment_says(monkeypatch):
    monkeypatch.setenv("COCOTB_RESOLVE_X", "zeros")
    monkeypatch.setenv("COCOTB_TEST_FILTER", "nothing")
    unknown_for_zero = wrapped_pool(data="data == 0 ? 10'bx : data")
    assert "holds X" in failure_of("pool", unknown_for_zero, "sum").message


def test_a_signed_result_is_read_as_signed():
    sign_lost = plant(verilog("lut_conv"), r"(m_axis_tdata <= )(\w+);", r"\1\2 & 12'h7ff;")
    message = failure_of("lut_conv", sign_lost).message
    assert "expected: sum=-1 " in message and "actual:   sum=2047 " in message


def test_a_port_of_the_wrong_width_is_named():
    narrow = wrapped_pool().replace("output [9:0] m_axis_tdata);", "output [8:0] m_axis_tdata);")
    assert "m_axis_tdata has 9 bits; it needs 10" in failure_of("pool", narrow, "sum").message


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('always @(posedge clk) if (age == 3) $display("*** AssertionError ***");', "Assertion"),
        ('reg [7:0] words [0:3]; initial $readmemh("missing.hex", words);', "missing.hex"),
        ("initial #200 $finish;", "examples"),
    ],
)
def test_what_the_simulator_only_prints_fails(line, message):
    assert message in str(failure_of("pool", wrapped_pool(more=line), "sum", ["examples"]))


def test_other_parameters_get_another_folder():
    folders = {Simulation(design("pool", inputs=n)).folder for n in range(2, 40)}
    assert len(folders) == 38


def test_a_loop_with_no_delay_is_stopped(monkeypatch):
    monkeypatch.setattr(base, "QUIET_SECONDS", 5)
    spin = "reg spin = 0; always @(posedge clk) while (age == 3) spin = !spin;"
    assert "time stood still" in failure_of("pool", wrapped_pool(more=spin), "sum").message
