"""Each checker, and each block's stimulus, catches a fault that was planted for it."""

import pytest
from support import design, failure_of, plant, verilog, wrapped_pool

from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.conversion.convert import generate_verilog
from snnrtl.models import integrator, pipeline
from snnrtl.tb.common.bench import Transaction
from snnrtl.tb.common.predictor import BenchFailure, Predictor
from snnrtl.tb.families.loads import load

STALLED = "(valid && !m_axis_tready)"
WAS_STALLED = f"reg was; always @(posedge clk) was <= !rst && !was && {STALLED};"
FIRST_RESET_ONLY = "rst && (age === 32'bx || !valid)"


def test_the_wrapper_alone_passes():
    assert simulate(Simulation(design("pool", "sum"), verilog=wrapped_pool())).passed


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"data": "data ^ (taken == 100)"}, "differs from the model in count"),
        ({"data": "taken == 9 ? 10'bx : data"}, "m_axis_tdata is XXXXXXXXXX while valid"),
        ({"data": "{data[9:1], 1'bz}"}, "holds X or Z"),
        ({"valid": "age == 5 ? 1'bx : valid"}, "m_axis_tvalid is X, not 0 or 1"),
        ({"accepts": "age == 5 ? 1'bz : accepts"}, "s_axis_tready is Z, not 0 or 1"),
        ({"data": f"{STALLED} ? ~data : data"}, "changed while it was stalled"),
        (
            {"more": WAS_STALLED, "valid": "valid && !was", "ready": "m_axis_tready && !was"},
            "m_axis_tvalid fell before",
        ),
        ({"valid": "valid && m_axis_tready"}, "hang: no beat moved"),
        ({"accepts": "accepts && age < 50"}, "hang: no beat moved"),
        ({"valid": "valid || age == 40"}, "a beat that the model does not expect"),
        ({"accepts": "accepts && age % 100 != 99"}, "too slow"),
        ({"rst": FIRST_RESET_ONLY}, "m_axis_tvalid is high straight after reset"),
    ],
)
def test_stream_checks(fault, message):
    assert message in failure_of("pool", wrapped_pool(**fault), "sum").message


@pytest.mark.parametrize(
    ("block", "config", "pattern", "replacement", "caught_by"),
    [
        ("encoder", "default", r"\w+train3_count == 255", "1'b0", "corners"),
        ("pool", "default", r"difference < 0", "difference <= 0", "examples"),
        ("pool", "max_signed", r"(lane2_part, 1'h0\}\)) >>>", r"\1 >>", "corners"),
        ("integrator", "default", r"\(!loaded\) && \(!busy\)", "!loaded", "corners"),
        ("integrator", "default", r"loaded <= 0;", "loaded <= 1;", "random"),
        ("integrator", "radix2_lsb_signed", r"state >>> 1", "state >> 1", "examples"),
        ("rate_integrator", "short_trains", r"\(loaded \|\| \(!first\)\)", "loaded", "throughput"),
        ("lut_conv", "4+4+1", r"(4'b1101: total = W0) \+ W2", r"\1", "patterns"),
        ("lut_conv", "4+5_loadable", r"\(s_axis_tvalid && loaded\)", "s_axis_tvalid", "throughput"),
        ("line_buffer", "padded", r"\w*in_image \? (\w+) : 0", r"\1", "examples"),
        ("aggregator", "default", r"_slot15_base == \w+", "_slot15_base == 0", "corners"),
        ("aggregator", "default", r"\w+limit_first \? (\w+) : \w+", r"\1", "random"),
        ("deaggregator", "default", r"s_axis_tdata\[49\]", "1'b1", "examples"),
        ("pipeline", "small", r"(fifo_after_tail) == fifo_head", r"\1 != \1", "backed_up"),
        ("aggregator", "default", r"\(\w+_base == \w+_target_base\)", "1'b0", "examples"),
        ("integrator", "lookup", r"(?<=filling && )s_axis_weights_tvalid", "1'b1", "corner"),
        (
            "lut_conv",
            "packed_bank",
            r"\.O6\((\w+)\), \.O5\((\w+)\)",
            r".O6(\2), .O5(\1)",
            "examples",
        ),
        ("lut_conv", "loadable_bank", r"enables << 1", "enables << 2", "examples"),
        ("lut_conv", "serial_bank", r"position & 8\) == 8", "position & 7) == 7", "examples"),
        ("count_conv", "default", r"(\w+_offered) == 0", r"\1[70:0] == 0", "corners"),
        ("count_conv", "default", r"(\w+_offered) == 0", "1'b0", "throughput"),
    ],
)
def test_each_bench_catches_a_fault_in_its_block(block, config, pattern, replacement, caught_by):
    failure = failure_of(block, plant(verilog(block, config), pattern, replacement), config)
    assert failure.test.startswith(caught_by), failure


def test_state_that_survives_a_reset_is_caught():
    """Only a reset in the middle of a train shows this one."""
    stale = plant(verilog("encoder"), r"(\w+inside_frame) <= 0;", r"if (\1 === 1'bx) \1 <= 0;")
    assert (
        failure_of("encoder", stale, tests=["patterns", "reset_while_flowing"]).test
        == "reset_while_flowing"
    )


@pytest.mark.parametrize(
    ("block", "config", "register"),
    [
        ("rate_integrator", "default", "skid_buffer_spare_tvalid"),
        ("rate_integrator", "default", "results_tvalid"),
        ("pipeline", "small", "packets_broadcast_skid_buffer_spare_tvalid"),
        ("pipeline", "small", "fifo_tail"),
    ],
)
def test_a_buffer_that_survives_a_reset_is_caught(block, config, register):
    stale = plant(
        verilog(block, config), rf" ({register}) <= (\d);", r" if (^\1 === 1'bx) \1 <= \2;"
    )
    assert failure_of(block, stale, config, ["reset_while_stalled"]).test


def test_a_block_that_buffers_too_little_is_caught():
    eager = plant(
        verilog("encoder"), r"\(results_tready \|\| \(!results_tvalid\)\)", "results_tready"
    )
    assert "must hold" in failure_of("encoder", eager, tests=["backed_up"]).message


def test_a_pipeline_with_an_idle_cycle_between_windows_is_caught():
    picked = "conv_kernels_to_planes_picked"
    ends = rf"\({picked}_tready && {picked}_tlast\)"
    slow = plant(verilog("pipeline"), ends, "1'b0")
    slow = plant(
        slow,
        rf"({picked}_tvalid <= conv_windows_tvalid;\s+end)",
        rf"\1 else if ({picked}_tready && {picked}_tlast) {picked}_tvalid <= 0;",
    )
    assert "too slow" in failure_of("pipeline", slow, tests=["throughput"]).message


@pytest.mark.parametrize(
    ("block", "config", "pattern", "replacement"),
    [
        ("router", "shallow", r"to_north_has_later \?", "1'b1 ?"),
        ("mesh", "two_chips", r"to_local_has_later \?", "1'b0 ?"),
        ("pool_layer", "default", r"(due_tready \|\| )\(!(\w+due_tvalid)\)", r"\1\2"),
    ],
)
def test_a_late_answer_is_caught(block, config, pattern, replacement):
    late = plant(verilog(block, config), pattern, replacement)
    assert "too slow" in failure_of(block, late, config, ["latency"]).message


def test_an_idle_integrator_that_keeps_counts_waiting_is_caught():
    slow = plant(
        verilog("integrator"), r"(counts_tready = \()\(!to_planes_picked_tvalid\)", r"\1rst"
    )
    assert "lone beat" in failure_of("integrator", slow, tests=["latency"]).message


def test_a_count_of_free_places_that_leaks_is_caught():
    """It leaks where a neuron enters as another leaves, which steady traffic never brings about."""
    leaky = plant(verilog("neuron_layer"), r"\(datapath_taken && \(!\w+\)\)", "datapath_taken")
    assert "too slow" in failure_of("neuron_layer", leaky, tests=["throughput"]).message


def test_a_large_fixed_kernel_meets_its_threshold():
    chosen = design("lut_conv", weights=[tap * 97 % 255 - 127 for tap in range(25)], threshold=300)
    strict = generate_verilog(design("lut_conv", weights=chosen.spec.weights, threshold=301))
    assert not simulate(Simulation(chosen, tests=["corners"], verilog=strict)).passed


def test_a_worked_example_checks_the_model(monkeypatch):
    monkeypatch.setattr(integrator, "mul", lambda count, weight: abs(count * weight))
    chosen = design("integrator", inputs=1)
    predictor = Predictor(chosen.bench())
    list(predictor.accept(load(chosen.spec, [-1])))
    with pytest.raises(BenchFailure, match="contradicts a worked example"):
        list(predictor.accept(Transaction([{"counts": (20,)}], answer=[{"potential": -20}])))


def test_numpy_checks_the_pipeline_model(monkeypatch):
    monkeypatch.setattr(pipeline, "mul", lambda count, weight: abs(count * weight))
    with pytest.raises(BenchFailure, match="differs from numpy"):
        design("pipeline", height=4, width=4).bench().predict([{"count": 1}] * 16, {})
