"""Users' arrays through the Verilog, against answers that come from numpy alone."""

import json
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from support import design, wrapped_pool

import snnrtl
from snnrtl.flows.bulk import run as run_flow
from snnrtl.flows.catalog import BLOCKS
from snnrtl.spec.shared.layer import SteppedSpec
from snnrtl.tb.common import batch
from snnrtl.tb.families.images import fashion_mnist

ALL_WINDOWS = np.array(list(product((0, 1), repeat=9)))
EMPTY_INPUTS = {
    **{name: {"flits": (0, 3)} for name in ("router", "mesh", "chip_link")},
    "fan_out_table": {"neurons": (0,), "table": (12, 3)},
    "link": {"packets": (0, 10)},
    "merger": {"targets": (0, 5)},
    **{
        name: {"x": (0, 3, spec.input.size)}
        for name, block in BLOCKS.items()
        if isinstance(spec := block.design().spec, SteppedSpec)
    },
    "encoder": {"trains": (0, 5, 9)},
    "pool": {"counts": (0, 4)},
    "integrator": {"counts": (0, 16), "weights": 16},
    "rate_integrator": {"counts": (0, 16), "weights": 16},
    "lut_conv": {"spikes": (0, 9)},
    "count_conv": {"counts": (0, 9)},
    "line_buffer": {"images": (0, 28, 28, 1)},
    "aggregator": {"targets": (0, 4), "limits": 0},
    "deaggregator": {"packets": (0, 10)},
    "pipeline": {"images": (0, 28, 28)},
}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def on_both(block, arrays, **parameters):
    hardware = snnrtl.run(block, arrays, **parameters)
    model = snnrtl.run(block, arrays, on="model", **parameters)
    np.testing.assert_equal(dict(hardware.outputs), dict(model.outputs))
    assert all(
        array.dtype == np.int64 for run in (hardware, model) for array in run.outputs.values()
    )
    return hardware


@pytest.mark.parametrize("max_count", [1, 255, 300, 1023])
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("order", ["msb", "lsb"])
@pytest.mark.parametrize("x", [1, 2, 3, 4])
def test_integrator_is_exact_and_never_idle(rng, x, order, signed, max_count):
    b = max_count.bit_length()
    low, high = (-(2 ** (b - 1)), 2 ** (b - 1) - 1) if signed else (0, max_count)
    weights = np.array([-128, -128, 127, 37, -1])
    counts = np.r_[list(product((low, high), repeat=5)), rng.integers(low, high + 1, (100, 5))]
    parameters = {"radix": 2**x, "order": order, "signed": signed, "max_count": max_count}
    run = on_both("integrator", {"counts": counts, "weights": weights}, inputs=5, **parameters)
    np.testing.assert_array_equal(run.outputs["potential"], counts @ weights)
    assert run.cycles_per_result == -(-b // x)
    stages = design("integrator", inputs=5, **parameters).spec.depth
    assert run.cycles == len(counts) * -(-b // x) + stages + 3 + (b > x)


def test_a_64_bit_potential_is_exact():
    counts, weights = [[2**31 - 1] * 2, [0, 1], [1, 0]], [-(2**31)] * 2
    sizes = {"inputs": 2, "weight_bits": 32, "max_count": 2**31 - 1, "radix": 256}
    run = on_both("integrator", {"counts": counts, "weights": weights}, **sizes)
    assert run.outputs["potential"].tolist() == [-(2**63) + 2**32, -(2**31), -(2**31)]


def test_rate_coding_takes_255_cycles_for_the_same_result(rng):
    arrays = {"counts": rng.integers(0, 256, (5, 16)), "weights": rng.integers(-128, 128, 16)}
    run = on_both("rate_integrator", arrays)
    np.testing.assert_array_equal(run.outputs["potential"], arrays["counts"] @ arrays["weights"])
    assert run.cycles_per_result == 255


@pytest.mark.parametrize("loadable", [False, True])
@pytest.mark.parametrize("arrangement", ["4+4+1", "4+5", "9", "sum"])
def test_lut_conv_on_all_512_windows(rng, arrangement, loadable):
    for kernel in (np.full(9, -128), np.full(9, 127), rng.integers(-128, 128, 9)):
        threshold = int(kernel[:4].sum())
        parameters = {"arrangement": arrangement, "loadable": loadable, "threshold": threshold}
        run = on_both("lut_conv", {"spikes": ALL_WINDOWS}, weights=kernel, **parameters)
        np.testing.assert_array_equal(run.outputs["sum"], ALL_WINDOWS @ kernel)
        np.testing.assert_array_equal(run.outputs["fired"], ALL_WINDOWS @ kernel >= threshold)
        assert run.cycles_per_result == 1


def test_a_loadable_kernel_can_come_from_the_input(rng):
    arrays = {"spikes": rng.integers(0, 2, (300, 49)), "weights": rng.integers(-128, 128, 49)}
    run = on_both("lut_conv", arrays, loadable=True, taps=49)
    np.testing.assert_array_equal(run.outputs["sum"], arrays["spikes"] @ arrays["weights"])


def test_encoder_and_pool(rng):
    trains = rng.random((30, 20, 4)) < 0.5
    encoded = on_both("encoder", {"trains": trains}, inputs=4, max_count=11).outputs
    np.testing.assert_array_equal(encoded["counts"], np.minimum(trains.sum(axis=1), 11))
    np.testing.assert_array_equal(encoded["saturated"], trains.sum(axis=1) > 11)
    pooled = on_both("pool", encoded).outputs
    np.testing.assert_array_equal(pooled["count"], encoded["counts"].max(axis=1))
    np.testing.assert_array_equal(pooled["index"], encoded["counts"].argmax(axis=1))


def test_line_buffer(rng):
    images = rng.integers(0, 256, (2, 6, 7, 3))
    run = on_both("line_buffer", {"images": images}, height=6, width=7, channels=3, kernel="2x4")
    direct = np.lib.stride_tricks.sliding_window_view(images, (2, 4), axis=(1, 2))
    np.testing.assert_array_equal(run.outputs["windows"], np.moveaxis(direct, 3, -1))


@pytest.mark.parametrize("format", ["full", "compact"])
def test_targets_survive_the_round_trip_in_the_fewest_packets(rng, format):
    targets = np.c_[np.repeat(np.arange(50), 16), rng.integers(0, 3, (800, 3))]
    packed = on_both("aggregator", {"targets": targets}, targets_per_packet=3, format=format)
    per_core = Counter(map(tuple, targets[:, :3]))
    assert len(packed.outputs["packets"]) == sum(-(-k // 3) for k in per_core.values())
    assert packed.cycles <= len(targets) + 20
    events = on_both("deaggregator", packed.outputs, targets_per_packet=3, format=format).outputs
    requests = packed.outputs["requests"][events["events"][:, 0]]
    assert Counter(map(tuple, np.c_[requests, events["events"][:, 1:]])) == Counter(
        map(tuple, targets)
    )


def test_scattered_requests_and_a_limit_for_each():
    targets = [(7, 0, 1, 10), (3, 0, 1, 20), (7, 1, 1, 11), (3, 0, 1, 21), (7, 0, 1, 12)]
    run = on_both("aggregator", {"targets": targets, "limits": [2, 1]}, targets_per_packet=2)
    assert run.outputs["packets"].tolist() == [
        [0, 1, 10, 12],
        [1, 1, 11, -1],
        [0, 1, 20, -1],
        [0, 1, 21, -1],
    ]
    assert run.outputs["requests"].tolist() == [0, 0, 1, 1]


def test_pipeline_on_real_images():
    images = np.stack(list(fashion_mnist().values())[:2]).astype(int)
    run = on_both("pipeline", {"images": images})
    kernels = np.reshape(design("pipeline").spec.weights, (4, 3, 3))
    features = sum(
        images[:, None, y : y + 26, x : x + 26] * kernels[:, y, x, None, None]
        for y, x in product(range(3), repeat=2)
    )
    spikes = features.reshape(2, 4, 13, 2, 13, 2).max(axis=(3, 5)) >= 200
    np.testing.assert_array_equal(run.outputs["features"], features)
    np.testing.assert_array_equal(run.outputs["spikes"], spikes)
    assert run.outputs["events"][-1, 0] + 1 == spikes.sum() > 0
    # Fan-out and pooling hide behind the eight bit planes of each window.
    assert run.cycles < 1.02 * 2 * 26 * 26 * 8


@pytest.mark.parametrize("block", BLOCKS)
def test_no_rows_in_no_rows_out(block):
    run = on_both(block, {name: np.zeros(shape) for name, shape in EMPTY_INPUTS[block].items()})
    assert run.cycles == 0 and all(len(array) == 0 for array in run.outputs.values())


@pytest.mark.parametrize(
    ("block", "arrays", "parameters", "message"),
    [
        ("pool", {"counts": [[1, 2], [3]]}, {}, "rows of different lengths"),
        ("pool", np.zeros((2, 4)), {}, "give a dict"),
        ("pipeline", {}, {"height": 1000, "width": 1000}, "at most 4,000,000"),
        ("line_buffer", {}, {"height": 4096, "width": 4096}, "at most 25,000,000"),
    ],
)
def test_the_api_refuses_bad_input(block, arrays, parameters, message):
    with pytest.raises(snnrtl.InputError, match=message):
        snnrtl.run(block, arrays, **parameters)


def test_verilator_gives_what_icarus_gives_on_a_very_wide_port(rng):
    arrays = {"images": rng.integers(0, 2**31, (2, 3, 4, 31))}
    sizes = {"height": 3, "width": 4, "channels": 31, "value_bits": 31}
    one, other = (
        snnrtl.run("line_buffer", arrays, on=on, **sizes) for on in ("icarus", "verilator")
    )
    np.testing.assert_array_equal(one.outputs["windows"], other.outputs["windows"])
    assert one.cycles == other.cycles


def test_cutting_the_input_into_pieces_changes_nothing(rng, monkeypatch):
    arrays = {"targets": np.c_[np.arange(300) // 7, rng.integers(0, 2, (300, 3))]}
    whole = snnrtl.run("aggregator", arrays, on="model").outputs
    monkeypatch.setattr(batch, "_VALUES_AT_ONCE", 40)
    np.testing.assert_equal(dict(on_both("aggregator", arrays).outputs), dict(whole))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint64, np.float16, ">f8", ">i2"])
def test_arrays_as_users_save_them(cli, dtype):
    np.savez_compressed("in.npz", spikes=np.asfortranarray(ALL_WINDOWS.astype(dtype)), notes=[None])
    status, out, _ = cli(
        "run lut_conv -p weights=1,2,3,4,5,6,7,8,-9 --json --input in.npz --output o"
    )
    assert status == 0 and json.loads(out)["cycles"] == 514
    with np.load("o") as saved:
        np.testing.assert_array_equal(saved["sum"], ALL_WINDOWS @ [1, 2, 3, 4, 5, 6, 7, 8, -9])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"data": "data + (taken == 7)"}, r"at 125 ns.*\n.*7: counts=\(7, 7, 7, 7\)\n.*28\n.*29"),
        ({"valid": "valid && taken < 19"}, r"never gave.*\n  transaction 19"),
        ({"valid": "valid || age == 40"}, "does not expect"),
        ({"valid": "1'b1", "data": "10'd0"}, "differs from the model"),
        ({"data": "taken == 3 ? 10'bx : data"}, "holds X or Z"),
        ({"valid": "age == 3 ? 1'bx : valid"}, "tvalid or tready is X"),
        ({"accepts": "accepts && age < 5"}, "stopped taking input"),
        ({"more": "initial #99 $finish;"}, "stopped early"),
    ],
)
def test_run_checks_every_beat(fault, message):
    arrays = {"counts": np.arange(20).repeat(4).reshape(20, 4)}
    with pytest.raises(snnrtl.CheckError, match=message):
        run_flow.run(design("pool", "sum"), arrays, verilog=wrapped_pool(**fault))


def test_a_failed_run_keeps_the_old_output_and_gives_a_replay(cli, monkeypatch):
    monkeypatch.setattr(run_flow, "generate_verilog", lambda _: wrapped_pool(data="~data"))
    np.savez("in.npz", counts=np.ones((3, 4)))
    Path("out.npz").write_text("earlier")
    command = "run pool -p mode=sum --input in.npz --output out.npz"
    status, _, err = cli(command)
    assert status == 1 and f"{command} --waves" in err
    assert Path("out.npz").read_text() == "earlier"
    status, _, err = cli(f"{command} --waves")
    assert status == 1 and "gtkwave build/run/pool/pool.fst" in err
    assert Path("build/run/pool/pool.fst").stat().st_size > 0
