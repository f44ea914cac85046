"""Networks on many cores and chips, and the mesh under traffic."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from networks import unchecked
from nir_graphs import RandomNetwork, chain, linear, neurons, node, small_mlp, write
from support import SHARED_DATA, design, failure_of, needs_shared_data, plant, verilog

import snnrtl
from snnrtl.flows.benches.simulate import Simulation, simulate
from snnrtl.flows.bulk.spike_traffic import PATTERNS, follow_spikes, tagged_mesh
from snnrtl.flows.bulk.traffic import Traffic
from snnrtl.flows.conversion.convert import generate_verilog
from snnrtl.flows.network.folder import read_folder
from snnrtl.models.merger import Event, expand, merge
from snnrtl.spec.merger import MergerSpec


def both(path, x, mesh, **options):
    """The run on a mesh, whose outputs equal those of one core."""
    unchecked(path, "one", **options)
    unchecked(path, "many", **options, **mesh)
    run, alone = snnrtl.run(Path("many"), {"x": x}), snnrtl.run(Path("one"), {"x": x}, on="model")
    assert run.outputs.keys() == alone.outputs.keys() and alone.outputs["counts"].any()
    assert all(np.array_equal(run.outputs[name], alone.outputs[name]) for name in alone.outputs)
    return run


def spikes(*shape, most=1):
    return np.random.default_rng(0).integers(0, most + 1, shape)


def cores_in(folder):
    return Path(folder, "report.html").read_text().count("<tr><td>x")


@pytest.mark.parametrize(
    "mesh",
    [
        {"mesh": "2x1"},
        {"mesh": "2x2", "core_neurons": 2},
        {"mesh": "1x4", "core_neurons": 2, "chips": "1x2", "link_bits": 3},
        {"mesh": "2x2", "core_neurons": 2, "chips": "2x2", "targets_per_packet": 1},
    ],
)
@pytest.mark.parametrize("mode", ["step", "count"])
def test_a_dense_layer_on_cores_and_chips(mesh, mode):
    path = write(small_mlp(outputs=5))
    both(path, spikes(3, 7, 6), mesh, framework="snntorch", mode=mode, steps=7)
    assert cores_in("many") == (4 if "core_neurons" in mesh else 2)


def test_a_map_is_split_by_rows_and_two_split_layers_meet():
    rng = np.random.default_rng(1)
    conv = node("Conv2d", weight=rng.integers(-2, 4, (2, 1, 3, 3)) * 1.0, padding=1)
    pool = node("SumPool2d", kernel_size=2)
    dense = linear(rng.integers(-2, 4, (40, 12)))
    path = write(chain([1, 7, 4], conv, neurons(4.0), pool, node("Flatten"), dense, neurons(9.0)))
    both(path, spikes(2, 3, 28), {"mesh": "3x2", "core_neurons": 20}, framework="sinabs")
    assert cores_in("many") == 6


@pytest.mark.parametrize("seed", [0, 4, 5, 10])
def test_random_graphs_with_feedback_too(seed):
    network = RandomNetwork(seed)
    x, options = spikes(2, 3, *network.shape, most=2), {"framework": "sinabs", "max_input": 2}
    both(write(network.graph), x, {"mesh": "3x1"}, **options)


def test_a_readout_crosses_with_its_sign():
    path = write(chain([2], linear([[3, -7], [-1, 1]]), node("I", r=1.0)))
    run = both(path, spikes(2, 5, 2), {"mesh": "2x1"}, framework="nir", dt=1)
    assert run.outputs["potentials"].min() < 0


@needs_shared_data
def test_braille_on_two_chips():
    path = SHARED_DATA / "nir_paper" / "braille_noDelay_bias_zero.nir"
    with np.load(path.with_suffix(".npz")) as data:
        x = data["x"][:, :80]
    both(path, x, {"mesh": "2x2", "chips": "2x1"}, framework="snntorch", reset="zero")


def test_link_bits_are_counted_and_unicast_is_what_t_1_sends(cli):
    path, bits = write(small_mlp(inputs=64)), {}
    np.savez("in.npz", x=spikes(2, 4, 64, most=3))
    for name, more in (("merged", ""), ("unicast", "--targets-per-packet 1")):
        options = "--from snntorch --unchecked --layout samples-first --max-input 3 --mesh 2x2"
        cli(f"compile {path} {options} -o {name} {more}")
        bits[name] = json.loads(cli(f"run {name} --input in.npz --output out.npz --json").out)
    # When the run ends, the credits for one more step may be on their way: at most four hops.
    assert 0 <= bits["unicast"]["link_bits"] - bits["unicast"]["unicast_bits"] <= 4 * 32
    assert bits["merged"]["unicast_bits"] == bits["unicast"]["unicast_bits"]
    assert 4 * bits["merged"]["link_bits"] < bits["unicast"]["link_bits"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--mesh 1x1", "needs 2 cores (1 for its ports, 1 for layer 0 ('n0')), and a mesh of 1x1"),
        ("--mesh 2x1 --core-neurons 1", "needs 4 cores"),
        ("--mesh 4x4 --core-axons 5", "needs 6 axons and 1 neurons on one core, however it is"),
        ("--mesh 2x0", "--mesh is 0"),
        ("--mesh 64x64", "at most 1,024 cores"),
        ("--mesh 2x2 --chips 3x1", "leave a chip empty"),
        ("--chips 2x1", "need --mesh"),
    ],
)
def test_what_does_not_fit_is_refused(cli, options, message):
    done = cli(f"compile --from snntorch --unchecked -o net {options}", write(small_mlp()))
    assert done.status == 2 and message in done.err and not Path("net").exists()


@pytest.mark.parametrize(
    ("stray", "bit"), [("no core", 4), ("no chip", 20), ("no axon", 29), ("a taken axon", 23)]
)
def test_a_spike_for_no_place_is_counted_and_blocks_nothing(stray, bit):
    """Input 5 has no weights, so at the ports only the count shows that its spikes go astray.

    The mesh drops the first two kinds, and the core's core_rx the others. The corners have five
    steps in which every input fires.
    """
    path = write(chain([6], linear([[2, 1, 0, 3, 1, 0]]), neurons(2.0)))
    unchecked(path, "net", framework="nir", dt=1, mesh="2x1")
    [table] = (p for p in Path("net").glob("*.hex") if len(p.read_text().split()) == 6 + 4)
    rows = table.read_text().split()
    rows[5] = f"{int(rows[5], 16) ^ 1 << bit:08x}"
    table.write_text("\n".join(rows) + "\n")
    job = Simulation(read_folder(Path("net")).design, tests=["corners"])
    at_the_ports = simulate(replace(job, is_netlist=True)).failure
    assert at_the_ports.message == "status_dropped and status_fault are (5, 1), not (0, 0)"
    assert "as core x1y0 receives it, step 0, neuron 5" in simulate(job).failure.message


def test_each_chip_is_a_top_module_of_its_own(cli):
    board = {"mesh": "2x1", "chips": "2x1"}
    unchecked(write(small_mlp()), "net", framework="snntorch", **board)
    texts = (Path(f"net/network_chip{n}.v").read_text() for n in range(2))
    first, second = (text.partition("endmodule")[0] for text in texts)
    assert "input s_axis_tvalid" in first and "input s_axis_tvalid" not in second
    assert "output [7:0] link_x1y0_west_tx_data" in second
    assert "choose one with --chip" in cli("synth net").err
    assert json.loads(cli("synth net --chip 1 --target ice40 --seeds 0 --json").out)["luts"] > 0


@pytest.fixture(scope="module")
def traffic():
    return Traffic(tagged_mesh("3x2"))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_no_spike_is_lost_repeated_or_late(traffic, pattern):
    assert follow_spikes(tagged_mesh("3x2"), traffic, pattern, 20_000, seed=1) >= 20_000


def test_the_spike_scoreboard_notices_lost_packets():
    """The planted entrance drops each packet whose first flit is for an odd axon."""
    mesh = tagged_mesh("2x1")
    fault = r"(entrance_is_good = \w+ \? \()", r"\1!sides_local_incoming_tdata[23] && "
    leaky = Traffic(mesh, plant(generate_verilog(mesh), *fault))
    with pytest.raises(snnrtl.CheckError, match=r"from x0y0 to \w+ did not arrive"):
        follow_spikes(mesh, leaky, "uniform", 2000, seed=1)


def _ends_a_packet(word):
    return word >> 40


def _is_marker(word):
    return _ends_a_packet(word) and not word >> 22 & 0x1FF


def _repeated(words):
    return [*words, *words[: next(n for n, word in enumerate(words, 1) if _ends_a_packet(word))]]


def _late(words):
    """A step's marker overtakes its spikes."""
    starts = [0, *(n for n, word in enumerate(words, 1) if _ends_a_packet(word))]
    n = next(n for n in starts[1:] if _is_marker(words[n]) and not _is_marker(words[n - 1]))
    return [words[n], *words[:n], *words[n + 1 :]]


def _cut_short(words):
    """A bitmap loses its first word."""
    heads = (n for n in range(1, len(words)) if _ends_a_packet(words[n - 1]))
    n = next(
        n for n in heads if not words[n] >> 22 & 1 and not _ends_a_packet(words[n + 1] | words[n])
    )
    return [*words[: n + 1], *words[n + 2 :]]


@pytest.mark.parametrize(
    ("damage", "message"),
    [(_repeated, "was not sent"), (_late, "did not arrive in that step"), (_cut_short, "damaged")],
)
def test_the_spike_scoreboard_names_what_went_wrong(traffic, damage, message):
    class Damaged:
        def run(self, *arguments):
            first, *others = traffic.run(*arguments)
            return [first._replace(words=np.array(damage(first.words.tolist()))), *others]

    with pytest.raises(snnrtl.CheckError, match=message):
        follow_spikes(tagged_mesh("3x2"), Damaged(), "uniform", 5000, seed=1)


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 255)), max_size=200),
    st.integers(1, 16),
    st.integers(1, 3),
)
def test_merging_delivers_each_spike_and_never_takes_more_flits(targets, most, capacity):
    spec = MergerSpec(targets_per_packet=most, capacity=capacity)
    events = [*(Event(0, core, axon) for core, axon in targets), Event(0, 0, marker=1)]
    packets = list(merge(spec, ([event] for event in events)))
    assert sorted(event for packet in packets for event in expand(spec, packet)) == sorted(events)
    assert sum(map(len, packets)) <= len(events)


def test_worked_packets():
    def flits(*axons):
        requests = [[Event(1, 2, axon)] for axon in axons]
        return list(merge(MergerSpec(), [*requests, [Event(1, 2, marker=1)]]))

    base = 1 << 14 | 2
    assert flits(5) == [[base | 1 << 22 | 5 << 23], [base]]
    assert flits(5, 3) == [[base | 1 << 22 | 3 << 23 | 1 << 31, 5], [base]]
    assert flits(*range(64, 69), 64) == [
        [base | 1 << 22 | 64 << 23],
        [base | 0b100 << 23, 0b11111],
        [base],
    ]


@pytest.mark.parametrize(
    ("block", "config", "pattern", "replacement"),
    [
        ("link", "default", r"(\w*flit1_held) <= 0", r"\1 <= \1"),
        ("fan_out_table", "default", r"(\w*exists = ).*;", r"\g<1>1'b1;"),
        ("merger", "default", r"(\w*repeats = ).*;", r"\g<1>1'b0;"),
        ("router", "default", r"(\w*to_local_in_packet <= )\(![^;]+", r"\g<1>0"),
        ("router", "default", r"(\w*to_west_has_later = ).*;", r"\g<1>1'b0;"),
        ("mesh", "default", r"(\w*dropped\w* <= )\(\w+_taken && \w+ && ", r"\1(1'b0 && "),
        (
            "mesh_network",
            "split",
            r"(\w*core_rx_plane) <= 0;(?=\n +end\n +else if)",
            r"\1 <= \1;",
        ),
    ],
)
def test_each_bench_of_the_mesh_catches_a_fault(block, config, pattern, replacement):
    assert failure_of(block, plant(verilog(block, config), pattern, replacement), config).is_verdict


def test_a_board_passes_the_whole_bench_with_its_resets(cli):
    assert design("mesh_network", chips="2x1").spec.is_board
    assert cli("sim mesh_network -p chips=2x1 -p link_bits=16").status == 0
