"""Each row of each table, against the framework's own module on busy random input."""

from dataclasses import replace
from functools import partial

import norse.torch as norse
import pytest
import sinabs.activation as activation
import sinabs.layers as sinabs
import snntorch as snn
import torch
from norse.torch.functional.reset import reset_subtract
from norse.torch.module import exp_filter, lif_refrac
from snntorch import surrogate as snn_surrogate
from spikingjelly.activation_based import layer, rnn, surrogate
from spikingjelly.activation_based import neuron as jelly
from torch import nn, tensor

from snnrtl import InputError
from snnrtl.compiler.float_neurons import FloatNeurons
from snnrtl.compiler.frontend.pytorch.neurons import (
    TABLES,
    Neuron,
    UnsupportedNeuronError,
    leaf_of,
    neuron_method,
)
from snnrtl.compiler.layout import Form, Layout

STEPS, SAMPLES, SIZE = 30, 8, 6
MAP = (3, 4, SIZE)


def spread(low, high, shape=SIZE):
    return low + (high - low) * torch.rand(shape)


def row(build, shape=(SIZE,), size=1.0, **options):
    return partial(build, **options), shape, size


def snntorch_rows():
    kinds = {
        "Leaky": lambda **o: snn.Leaky(spread(0.5, 1.1), spread(0.5, 1.5), **o),
        "Synaptic": lambda **o: snn.Synaptic(spread(0.1, 0.6), 0.8, 1.2, **o),
        "RLeaky": lambda **o: snn.RLeaky(0.9, linear_features=SIZE, **o),
        "RSynaptic": lambda **o: snn.RSynaptic(0.4, 0.8, linear_features=SIZE, **o),
    }
    for reset in ("subtract", "zero", "none"):
        yield f"Lapicque {reset}", row(snn.Lapicque, beta=0.7, size=3, reset_mechanism=reset)
        for kind, build in kinds.items():
            yield f"{kind} {reset}", row(build, reset_mechanism=reset)
            yield f"{kind} {reset} at once", row(build, reset_mechanism=reset, reset_delay=False)
    for kind, build in kinds.items():
        yield f"{kind} hidden", row(build, init_hidden=True)
        yield f"{kind} hidden output", row(build, init_hidden=True, output=True)
    yield "Lapicque RC", row(snn.Lapicque, R=5, C=2e-3, time_step=1e-3, size=2)
    yield "Leaky graded", row(kinds["Leaky"], graded_spikes_factor=2.5, reset_delay=False)
    yield "Leaky by channel", row(lambda: snn.Leaky(spread(0.3, 1, (3, 1, 1))), MAP)
    yield "Leaky by column", row(kinds["Leaky"], MAP, spike_grad=snn_surrogate.fast_sigmoid())
    yield "RLeaky one to one", row(lambda: snn.RLeaky(0.8, spread(-1, 1), all_to_all=False))
    yield "RLeaky conv", row(snn.RLeaky, MAP, beta=0.8, conv2d_channels=3, kernel_size=3)
    yield "StateLeaky", row(snn.StateLeaky, beta=0.4, channels=SIZE, graded_spikes_factor=1.5)
    yield "StateLeaky silent", row(snn.StateLeaky, beta=0.8, channels=SIZE, output=False)
    yield "LinearLeaky", row(snn.LinearLeaky, beta=0.7, in_features=SIZE, out_features=9)
    yield "LeakyParallel", row(snn.LeakyParallel, input_size=SIZE, hidden_size=9, beta=0.7)


def spikingjelly_rows():
    leaky = {"LIFNode": {"tau": 3.0}, "ParametricLIFNode": {"init_tau": 3.0}, "KLIFNode": {}}
    for mode in "sm":
        for v_reset in (0.0, 0.25, None):
            common = {"v_reset": v_reset, "step_mode": mode, "store_v_seq": True}
            yield f"IFNode {mode} {v_reset}", row(jelly.IFNode, MAP, **common)
            for kind, options in leaky.items():
                for decays in (True, False):
                    build = partial(getattr(jelly, kind), decay_input=decays, **options)
                    yield f"{kind} {mode} {v_reset} {decays}", row(build, size=2, **common)
        yield f"SimpleIFNode {mode}", row(jelly.SimpleIFNode, step_mode=mode, v_reset=-0.5)
        yield f"HalfThresholdIFNode {mode}", row(jelly.HalfThresholdIFNode, step_mode=mode)
        for v_reset in (0.0, None):
            options = {"step_mode": mode, "v_reset": v_reset, "channel_dim": 1}
            options |= {"v_threshold": tensor([1, 2, 1.5]), "v_offset": tensor([0.5, 0, -0.2])}
            build = partial(jelly.ActivationAwareIFNode, **options)
            yield f"ActivationAwareIFNode {mode} {v_reset}", row(build, MAP)

    def klif(**options):
        node = jelly.KLIFNode(**options)
        node.k.data.fill_(1.3)
        return node

    for scale_reset in (True, False):
        for v_reset in (0.25, None):
            build = partial(klif, scale_reset=scale_reset, v_reset=v_reset)
            yield f"KLIFNode learnt {scale_reset} {v_reset}", row(build, size=2)
    yield "LIFNode below 0", row(jelly.LIFNode, size=3, v_reset=-0.5)
    yield "SimpleLIFNode", row(jelly.SimpleLIFNode, tau=4.0, decay_input=False, v_reset=0.3)
    yield "CUBALIFNode", row(jelly.CUBALIFNode, v_reset=0.1)
    yield "OTTTLIFNode", row(jelly.OTTTLIFNode)
    yield "SLTTLIFNode", row(jelly.SLTTLIFNode, size=2)
    yield "DSRIFNode", row(jelly.DSRIFNode, v_threshold=2.0)
    yield "DSRLIFNode", row(jelly.DSRLIFNode, size=8, delta_t=0.2)
    yield "NonSpikingIFNode", row(jelly.NonSpikingIFNode)
    yield "NonSpikingLIFNode", row(jelly.NonSpikingLIFNode, tau=3.0)


def norse_rows():
    def levels():
        return {"v_leak": tensor(0.1), "v_th": tensor(0.6), "v_reset": tensor(-0.2)}

    kinds = {
        "LIF": lambda: norse.LIFParameters(tau_mem_inv=spread(80, 200, ()), **levels()),
        "LSNN": lambda: norse.LSNNParameters(
            tau_adapt_inv=tensor(100.0), beta=tensor(0.4), **levels()
        ),
    }

    def build(name, parameters, **options):
        sizes = (SIZE, 9) if "Recurrent" in name or "Linear" in name else ()
        return getattr(norse, name)(*sizes, p=parameters(), **options)

    for kind, parameters in kinds.items():
        for form in ("", "Cell", "Recurrent", "RecurrentCell"):
            yield kind + form, row(partial(build, kind + form, parameters), dt=0.002)
    yield "LIF recorded", row(partial(build, "LIFRecurrent", kinds["LIF"]), record_states=True)
    for name in ("LI", "LICell", "LILinearCell"):
        yield name, row(partial(build, name, lambda: norse.LIParameters(v_leak=tensor(0.3))))
    for name in ("IAF", "IAFCell"):
        yield name, row(partial(build, name, lambda: norse.IAFParameters(v_reset=tensor(0.2))))
    box, subtracting = norse.LIFBoxParameters, {"reset_method": reset_subtract}
    yield "LIBoxCell", row(norse.LIBoxCell)
    yield "LIFBoxCell", row(lambda: norse.LIFBoxCell(box(**levels())), size=5)
    yield "LIFBoxCell subtract", row(lambda: norse.LIFBoxCell(box(**subtracting)), size=8)
    yield "LIFBoxCell both", row(lambda: norse.LIFBoxCell(box(**levels(), **subtracting)), size=5)
    yield "LIFCell each", row(lambda: norse.LIFCell(norse.LIFParameters(v_th=spread(0.2, 1))), MAP)
    yield "LIFCell tanh", row(lambda: norse.LIFCell(norse.LIFParameters(method="tanh")))
    yield "encoder", row(lambda: norse.ConstantCurrentLIFEncoder(STEPS, kinds["LIF"]()), size=3)
    yield "ExpFilter", row(lambda: exp_filter.ExpFilter(SIZE, 9, tau_filter_inv=200.0))


def sinabs_rows():
    spikes = {
        "single": activation.SingleSpike,
        "multi": activation.MultiSpike,
        "max1": activation.MaxSpike(1),
        "max2": activation.MaxSpike(2),
        "unlimited": activation.MaxSpike(),
    }
    resets = {
        "subtract": activation.MembraneSubtract(),
        "less": activation.MembraneSubtract(0.7),
        "zero": activation.MembraneReset(),
    }
    for fires, spike_fn in spikes.items():
        for reset, reset_fn in resets.items():
            options = {"spike_fn": spike_fn, "reset_fn": reset_fn, "min_v_mem": -0.5}
            yield f"IAF {fires} {reset}", row(sinabs.IAF, record_states=True, **options)
    kinds = {
        "IAF": {},
        "LIF": {"tau_mem": 3.0},
        "ALIF": {"tau_mem": 3.0, "tau_adapt": 5.0},
    }
    for kind, constants in kinds.items():
        for tau_syn in (None, 2.0):
            plain, squeezed, recurrent = (
                partial(
                    getattr(getattr(sinabs, kind.lower()), kind + form),
                    tau_syn=tau_syn,
                    **constants,
                )
                for form in ("", "Squeeze", "Recurrent")
            )

            def looped(build=recurrent):
                return build(rec_connect=nn.Linear(SIZE, SIZE), record_states=True)

            size = 1 if kind == "IAF" else 4
            yield f"{kind} {tau_syn}", row(plain, MAP, size, record_states=True)
            yield f"{kind}Squeeze {tau_syn}", row(squeezed, size=size, batch_size=SAMPLES)
            yield f"{kind}Recurrent {tau_syn}", row(looped, size=size)
    added = {"spike_fn": activation.SingleSpike, "reset_fn": activation.MembraneReset(0.1)}
    yield "LIF reset_value", row(sinabs.LIF, size=3, tau_mem=3.0, min_v_mem=-0.3, **added)
    yield "LIF alphas", row(sinabs.LIF, tau_mem=3.0, train_alphas=True, norm_input=False)
    yield "ALIF zero", row(sinabs.ALIF, size=4, reset_fn=resets["zero"], **kinds["ALIF"])
    yield "ExpLeak", row(sinabs.ExpLeak, tau_mem=3.0, record_states=True)
    yield "ExpLeak floor", row(sinabs.ExpLeak, tau_mem=3.0, min_v_mem=-0.2, record_states=True)
    yield "ExpLeakSqueeze", row(sinabs.ExpLeakSqueeze, tau_mem=3.0, num_timesteps=STEPS)


ROWS = {
    f"{rows.__name__.removesuffix('_rows')} {name}": each
    for rows in (snntorch_rows, spikingjelly_rows, norse_rows, sinabs_rows)
    for name, each in rows()
}


def calls(leaf, x, own=None):
    """Runs the real module over (steps, samples, ...). Gives each call's last step and results."""
    module, state = leaf.module, ()
    method = getattr(module, neuron_method(module, own))
    if leaf.time != "step":
        given = {
            "steps_first": x,
            "samples_first": x.transpose(0, 1),
            "folded": x.transpose(0, 1).flatten(0, 1),
            "repeated": x[0],
        }[leaf.time]
        assert leaf.steps_first(given).equal(x)
        yield len(x), leaf.results(given, method(given))
        return
    if neuron_method(module, own) != "forward":
        module.v = torch.zeros_like(x[0])
    if isinstance(module, snn.RSynaptic) and not module.init_hidden:
        state = [torch.zeros_like(x[0])] * 3
    results = None
    for step, given in enumerate(x):
        arguments = (given, *state)
        assert leaf.input(arguments, {}) is given
        if results:
            known, used = [result.tensor for result in results], leaf.state(arguments, {})
            assert used and all(any(one is other for other in known) for one in used)
        returned = method(*arguments)
        results = leaf.results(given, returned)
        yield step + 1, [r._replace(tensor=r.tensor.clone()) for r in results]
        if isinstance(returned, tuple) and not getattr(module, "init_hidden", False):
            state = returned if isinstance(module, snn.RLeaky | snn.RSynaptic) else returned[1:]


def modelled(leaf, x, shape, emits):
    """What the table says: (steps, samples, ...), and the samples that are far from any tie."""
    form = Form(shape, Layout.of_map(shape))
    layers = {
        each: FloatNeurons(leaf.cells(form, each), SAMPLES)
        for each in {emits, "spikes" if leaf.recurrent else emits}
    }
    spikes, outputs = torch.zeros(SAMPLES, *shape), []
    for step, given in enumerate(x):
        drive = leaf.weights(given) if leaf.weights else given
        if leaf.recurrent and (step or not leaf.recurrent_skips_first_step):
            drive = drive + leaf.recurrent(spikes)
        drive = form.layout.to_stream(drive.double().numpy().reshape(SAMPLES, 1, -1))
        found = {}
        for each, neurons in layers.items():
            values = neurons(drive) * (leaf.spike_sizes(form) if each == "spikes" else 1)
            found[each] = tensor(form.layout.from_stream(values)).float().view(SAMPLES, *shape)
        spikes = found.get("spikes")
        outputs.append(found[emits])
    return torch.stack(outputs), tensor(layers[emits].margins > 1e-5)


@torch.no_grad()
def compare(leaf, x, own=None):
    """Every result that has a role must be as its `Cells` give it. Returns the roles met."""
    expected = {}
    for stop, results in calls(leaf, x, own):
        shape = leaf.steps_first(results[0].tensor, results[0].time).shape[2:]
        for result, emits, time in results:
            if emits and emits not in expected:
                try:
                    expected[emits] = modelled(leaf, x, tuple(shape), emits)
                except UnsupportedNeuronError as error:
                    assert "no potential after the reset" in str(error)
                    expected[emits] = None
            if expected.get(emits):
                actual, (values, is_clear) = leaf.steps_first(result, time), expected[emits]
                assert is_clear.sum() >= SAMPLES - 2
                wanted = values[stop - len(actual) : stop, is_clear]
                torch.testing.assert_close(actual[:, is_clear], wanted, atol=1e-4, rtol=1e-4)
    if "spikes" in expected:
        assert 0.03 < expected["spikes"][0].bool().float().mean() < 0.9
    return {emits for emits, found in expected.items() if found}


def prepared(name):
    torch.manual_seed(0)
    build, shape, size = ROWS[name]
    leaf, x = leaf_of(build().eval()), size * (0.3 + torch.randn(STEPS, SAMPLES, *shape))
    return leaf, x[:1].expand_as(x) if leaf.time == "repeated" else x


@pytest.mark.parametrize("neuron", ROWS)
def test_a_row_gives_the_modules_spikes_and_potentials(neuron):
    assert compare(*prepared(neuron))


def test_every_row_that_builds_is_tried():
    tried = {cls for name in ROWS for cls in type(prepared(name)[0].module).__mro__}
    for framework, table in TABLES.items():
        names = {cls.__name__ for cls in tried if cls.__module__.startswith(framework)}
        built = {name for name, describe in table.rows.items() if describe.__name__ != "refuse"}
        missing = built - names
        assert not {name for name in missing if framework != "norse" or hasattr(norse, name)}


@pytest.mark.parametrize(
    ("neuron", "fault"),
    [
        ("snntorch Leaky subtract", {"reset": "subtract"}),
        ("snntorch Leaky subtract at once", {"reset": "subtract"}),
        ("snntorch Leaky zero", {"returns": ("spikes", "potential")}),
        ("snntorch RSynaptic zero at once", {"reset": "value"}),
        ("spikingjelly LIFNode m 0.25 True", {"bias": 0.0}),
        ("spikingjelly HalfThresholdIFNode m", {"start": 0.0}),
        ("norse LSNNCell", {"current_is_late": False}),
        ("sinabs LIFRecurrent None", {"recurrent_skips_first_step": False}),
        ("sinabs IAF max2 subtract", {"max_spikes": None}),
    ],
)
def test_a_wrong_row_is_caught(neuron, fault):
    leaf, x = prepared(neuron)
    own = {type(leaf.module): lambda _: replace(leaf.neuron, **fault)}
    with pytest.raises(AssertionError, match="not close"):
        compare(leaf_of(leaf.module, own), x, own)


@pytest.mark.parametrize(
    ("build", "fires"),
    [
        (lambda: snn.Leaky(0.5), "above"),
        (lambda: snn.Leaky(0.5, spike_grad=lambda distance: (distance >= 0).float()), "at"),
        (jelly.IFNode, "at"),
        (norse.IAFCell, "above"),
        (lambda: sinabs.IAF(spike_fn=activation.SingleSpike), "at"),
    ],
)
def test_a_potential_that_equals_the_threshold(build, fires):
    leaf = leaf_of(build())
    [(_, results)] = calls(leaf, torch.ones(1, 1, 1))
    assert leaf.neuron.fires == fires and results[0].tensor.item() == (fires == "at")


class Unknown(jelly.SimpleBaseNode):
    def neuronal_charge(self, x):
        self.v = 0.6 * self.v + 2 * x


def with_attributes(module, **attributes):
    for name, value in attributes.items():
        setattr(module, name, value)
    return module


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: snn.Alpha(0.9, 0.8), "two synaptic currents.*use Synaptic"),
        (lambda: snn.SLSTM(3, 3), "gates.*use RLeaky"),
        (lambda: snn.DeltaLeaky(beta=0.9), "change of its potential.*use Leaky"),
        (lambda: with_attributes(snn.Leaky(0.9), inhibition=True), "inhibition.*use RLeaky"),
        (lambda: snn.Leaky(0.9, state_quant=torch.round), "state_quant.*set it to False"),
        (lambda: snn.Leaky(0.9, spike_grad=torch.sigmoid), "smooth or random"),
        (lambda: snn.Leaky(0.9, -1.0), "threshold of -1"),
        (lambda: snn.Leaky(torch.rand(4)), r"decay of shape \(4,\)"),
        (lambda: snn.Leaky(float("nan")), "NaN or infinity in its decay"),
        (lambda: snn.LeakyParallel(3, SIZE, weight_hh_enable=True), "between its potentials"),
        (lambda: snn.StateLeaky(0.9, SIZE, kernel_truncation_steps=3), "set it to None"),
        (jelly.IzhikevichNode, "squares its potential.*use LIFNode"),
        (jelly.EIFNode, "exponential"),
        (jelly.ILIFNode, "nearest count"),
        (lambda: jelly.LIAFNode(torch.relu, False), "function of its potential"),
        (lambda: jelly.PSN(4), "weights between steps"),
        (lambda: jelly.IFNode(surrogate_function=surrogate.ATan(spiking=False)), "spiking=True"),
        (lambda: jelly.KLIFNode(v_reset=-1.0), "below 0"),
        (lambda: rnn.SpikingLSTM(3, 3, 1), "gates"),
        (layer.SynapseFilter, "use NonSpikingLIFNode"),
        (Unknown, "does not know; describe it with neurons="),
        (norse.LIFAdExCell, "exponential term.*use LSNN"),
        (lif_refrac.LIFRefracCell, "refractory"),
        (lambda: norse.LIFCell(dt=0.1), "decay of -9 a step"),
        (lambda: norse.LIFBoxCell(norse.LIFBoxParameters(reset_method=max)), "reset_method"),
        (lambda: sinabs.IAF(reset_fn=max), "reset_fn.*MembraneSubtract"),
        (lambda: sinabs.IAF(spike_fn=torch.autograd.Function), "spike_fn.*MultiSpike"),
        (lambda: sinabs.IAF(reset_fn=activation.MembraneReset(0.1)), "starts away from 0"),
        (lambda: sinabs.IAF(tau_syn=2.0, reset_fn=activation.MembraneSubtract(2)), "synaptic"),
        (lambda: sinabs.ALIF(3.0, 3.0, spike_fn=activation.MultiSpike), "adaptive threshold"),
    ],
)
def test_what_the_hardware_cannot_be_is_refused(build, message, monkeypatch):
    # snnTorch's `utils.reset` fails for good once it knows of a `DeltaLeaky` that has never run.
    monkeypatch.setattr(snn.SpikingNeuron, "instances", [])
    module = build()
    assert neuron_method(module)
    with pytest.raises(UnsupportedNeuronError, match=message):
        leaf_of(module).cells(Form((SIZE,), Layout(SIZE)))


def test_every_name_in_a_table_is_a_class_of_its_framework():
    """But for Norse's, whose rows list all four forms of each neuron."""
    classes, waiting = set(), [nn.Module]
    while waiting:
        waiting += (found := waiting.pop().__subclasses__())
        classes |= {(each.__module__.partition(".")[0], each.__name__) for each in found}
    rows = {(name, row) for name, table in TABLES.items() if name != "norse" for row in table.rows}
    assert rows <= classes


@pytest.mark.parametrize(
    "build", [nn.ReLU, layer.Dropout, norse.SequentialState, sinabs.FlattenTime]
)
def test_other_modules_are_no_neurons(build):
    assert neuron_method(build()) is None


class OwnCell(nn.Module):
    def forward(self, x, v=0.0):
        v = 0.7 * v + x
        spikes = (v >= 0.8).float()
        return spikes, v - 0.8 * spikes


@pytest.mark.parametrize(
    ("build", "neuron"),
    [
        (OwnCell, Neuron(decay=0.7, threshold=0.8, fires="at", returns=("spikes", "potential"))),
        (Unknown, Neuron(decay=0.6, gain=2, fires="at", reset="value")),
        (partial(Unknown, step_mode="m"), Neuron(decay=0.6, gain=2, fires="at", reset="value")),
    ],
)
def test_a_neuron_of_the_users_own(build, neuron):
    torch.manual_seed(0)
    module = build()
    own, x = {type(module): lambda _: neuron}, torch.randn(STEPS, SAMPLES, SIZE)
    assert compare(leaf_of(module, own), x, own) == {"spikes", "potentials"}


@pytest.mark.parametrize(
    ("describe", "message"),
    [
        (lambda _: Neuron(reset="soft"), "'soft' for reset; allowed: subtract, "),
        (lambda _: Neuron(returns="mem"), "'mem' for returns; allowed: spikes, "),
        (lambda _: {"decay": 0.7}, "returns dict; return snnrtl.Neuron"),
        (lambda cell: Neuron(decay=cell.beta), "lacks an attribute.*beta"),
    ],
)
def test_a_faulty_description_is_explained(describe, message):
    with pytest.raises(InputError, match=message):
        leaf_of(OwnCell(), {OwnCell: describe})


def test_arguments_may_be_named():
    leaf, x, mem = leaf_of(snn.Synaptic(0.5, 0.5)), torch.ones(1), torch.ones(1)
    named = {"mem": mem, "input_": x}
    assert leaf.input((), named) is x
    assert [each is mem for each in leaf.state((), named)] == [True]


def test_reading_a_neuron_draws_no_random_numbers():
    before = torch.get_rng_state()
    with pytest.raises(UnsupportedNeuronError, match="smooth or random"):
        leaf_of(snn.Leaky(0.5, spike_grad=lambda distance: distance.sigmoid().bernoulli()))
    assert before.equal(torch.get_rng_state())
