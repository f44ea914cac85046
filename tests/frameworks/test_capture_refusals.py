"""What capture refuses, what its comparison catches, and that it leaves the model as it was."""

import re

import numpy as np
import pytest
import snntorch as snn
import torch
import torch.nn.functional as F
from spikingjelly.activation_based import neuron
from test_capture import (
    FORMS,
    SAMPLES,
    Net,
    T,
    after_maps,
    after_spikes,
    along_time,
    before_neurons,
    built,
    computed,
    fed_back,
    hidden,
    inputs,
    kinds,
    leaky_body,
    learnt,
    lif,
    looped,
    on_rows,
    repeated,
)
from torch import nn

from snnrtl.compiler.frontend.pytorch import lowering
from snnrtl.compiler.frontend.pytorch.capture import capture
from snnrtl.compiler.operations import Readout
from snnrtl.errors import CheckError, InputError


def with_state(step, start=lambda x: torch.zeros(x.shape[1], 8)):
    """`step(net, frame, v)` calls snnTorch's neuron."""

    def both(net, frame, kept, t):
        s, v = step(net, frame, kept[1])
        return kept[0] + s, v

    return looped(both, lambda x: (0, start(x)), lambda kept: kept[0], lif=snn.Leaky(0.9))


def not_reset():
    net = Net(lambda n, x: sum(n.body(x)[0] for _ in range(T)), body=leaky_body())
    return net, (None, 12)


def training(form):
    net, shape = form
    return net.train(), shape


class Handmade(nn.Module):
    def forward(self, currents):
        v, spikes = 0, []
        for current in currents:
            v = v + current
            spikes.append((v > 1).float())
            v = v * (1 - spikes[-1])
        return torch.stack(spikes)


@torch.jit.script
def scripted(a: torch.Tensor, b: torch.Tensor):
    return a * b


REFUSED = {
    "gate": (
        lambda: after_spikes(lambda n, s: s * s.flip(2)),
        r"test_capture_refusals.py:\d+ multiplies two values",
    ),
    "attention": (
        lambda: after_spikes(lambda n, s: n.mix(s, s, s)[0], mix=nn.MultiheadAttention(8, 2)),
        r"'mix' \(MultiheadAttention\) at .* has attention",
    ),
    "softmax inside": (
        lambda: after_spikes(lambda n, s: n.out(s).softmax(2).mean(0)),
        "applies softmax.*stays on the host",
    ),
    "if": (
        lambda: after_spikes(lambda n, s: s if s.sum() > 0 else -s),
        "depends on the data.*branch",
    ),
    "tolist": (lambda: after_spikes(lambda n, s: torch.tensor(s.tolist())), "depends on the data"),
    "numpy": (
        lambda: after_spikes(lambda n, s: torch.from_numpy(s.numpy())),
        "depends on the data",
    ),
    "mask from data": (
        lambda: after_spikes(lambda n, s: s.masked_fill(s > 0, 2)),
        "condition or an index",
    ),
    "index from data": (
        lambda: after_spikes(lambda n, s: n.table[s.long()], table=learnt(2)),
        "condition or an index",
    ),
    "embedding": (
        lambda: after_spikes(lambda n, s: n.table(s.long()), table=nn.Embedding(2, 3)),
        "'table'.*applies embedding",
    ),
    "argmax": (lambda: after_spikes(lambda n, s: s.sum(0).max(1).indices), "return the scores"),
    "largest of the batch": (
        lambda: on_rows(lambda n, x: n.lif(x / x.max())),
        r"combines different samples of the batch \(max\)",
    ),
    "largest of the sample": (
        lambda: on_rows(lambda n, x: n.lif(x / x.amax((0, 2), True))),
        "divides two values",
    ),
    "layer normalisation": (
        lambda: after_spikes(lambda n, s: n.norm(s), norm=nn.LayerNorm(8)),
        "'norm'.*own statistics",
    ),
    "batch statistics": (
        lambda: after_maps(
            lambda n, s: n.norm(s), norm=nn.BatchNorm2d(4, track_running_stats=False)
        ),
        "'norm'.*batch's own statistics",
    ),
    "training mode": (
        lambda: training(after_maps(lambda n, s: n.norm(s), norm=nn.BatchNorm2d(4))),
        r"training mode.*model.eval\(\)",
    ),
    "dropout left on": (
        lambda: after_spikes(lambda n, s: F.dropout(s)),
        "at random.*training=self.training",
    ),
    "noise on currents": (
        lambda: after_spikes(lambda n, s: n.lif2(s + torch.randn_like(s)), lif2=lif()),
        r"random numbers \(randn_like\)",
    ),
    "noise on weights": (
        lambda: after_spikes(lambda n, s: F.linear(s, n.out.weight + torch.rand(4, 8))),
        "random numbers",
    ),
    "numpy's noise": (
        lambda: on_rows(lambda n, x: n.lif(x + torch.tensor(np.random.rand(6)).float())),
        "'lif'.*random numbers that are not torch's",
    ),
    "spikes drawn inside": (
        lambda: after_spikes(lambda n, s: n.last(torch.bernoulli(s / 2))),
        "random spikes inside the network",
    ),
    "one draw for all steps": (
        lambda: before_neurons(lambda n, x: x.bernoulli().expand(T, -1, -1), (None, 6)),
        "random numbers more than once",
    ),
    "draws beside x": (lambda: on_rows(lambda n, x: n.lif(x + x.bernoulli())), "only a part"),
    "no reset": (not_reset, r"'body.1' \(Leaky\).*a reset is missing"),
    "edited state": (
        lambda: with_state(lambda n, f, v: n.lif(n.fc(f), 0.5 * v)),
        "'lif'.*pass it back unchanged",
    ),
    "state edited in place": (
        lambda: with_state(lambda n, f, v: n.lif(n.fc(f), v.mul_(0.5))),
        "pass it back unchanged",
    ),
    "learnt first state": (
        lambda: with_state(
            lambda n, f, v: n.lif(n.fc(f), v), lambda x: torch.full((x.shape[1], 8), 0.8)
        ),
        "state other than zero",
    ),
    "gain for each step": (
        lambda: after_spikes(lambda n, s: n.last(s * n.w), w=learnt(T, 1, 1)),
        "something else in step 0 than in step 4",
    ),
    "position code": (
        lambda: after_spikes(lambda n, s: n.last(s + n.w), w=learnt(T, 1, 8)),
        "constant that changes with the step",
    ),
    "silent layer for each step": (
        lambda: looped(
            lambda n, f, total, t: total + n.last(n.each[t](n.lif(0 * f))),
            each=nn.ModuleList(nn.Linear(6, 4, False) for _ in range(T)),
        ),
        "'each.4'.*something else in step 0",
    ),
    "first spikes given": (
        lambda: fed_back(lambda n, f, past: n.fc(f) + (past[-1] if len(past) > 3 else 1)),
        "'lif'.*first steps are special",
    ),
    "later step": (
        lambda: after_spikes(lambda n, s: along_time(n, s, 1, 1), along=nn.Conv1d(8, 4, 3)),
        "'along'.*later step of 'lif'.*on the left",
    ),
    "backwards": (
        lambda: after_spikes(lambda n, s: n.last(s.flip(0))),
        "something else in step|later step",
    ),
    "neurons behind a mean": (
        lambda: after_spikes(lambda n, s: n.last(s.mean(0).expand_as(s))),
        "later step|something else",
    ),
    "one module for two layers": (
        lambda: looped(lambda n, f, total, t: total + n.last(n.lif(n.lif(f)))),
        "runs for 5 steps.*other neurons for 10",
    ),
    "unknown function": (
        lambda: after_spikes(lambda n, s: n.last(n.act(n.out(s))), act=nn.GELU()),
        r"'act' \(GELU\).*applies gelu",
    ),
    "rounding": (
        lambda: on_rows(lambda n, x: n.lif((4 * x).long().float())),
        "rounds its activations",
    ),
    "neuron of its own": (lambda: on_rows(lambda n, x: n.own(x), own=Handmade()), "neurons="),
    "neuron of its own, among others": (
        lambda: after_spikes(lambda n, s: n.own(s), own=Handmade()),
        r"'own' \(Handmade\).*neurons=",
    ),
    "scripted module": (
        lambda: after_spikes(lambda n, s: n.out(s), out=torch.jit.script(nn.Linear(8, 4))),
        "'out'.*TorchScript",
    ),
    "scripted function": (
        lambda: after_spikes(lambda n, s: s + scripted(s, s.flip(2))),
        "TorchScript",
    ),
    "NaN": (
        lambda: after_spikes(lambda n, s: s * n.w, w=nn.Parameter(torch.full((8,), torch.nan))),
        "NaN",
    ),
    "mean of the batch": (
        lambda: before_neurons(
            lambda n, x: repeated(n.fc((x - x.mean()).flatten(1))), (None, 1, 6), fc=nn.Linear(6, 8)
        ),
        r"different samples of the batch \(mean\)",
    ),
    "no batch": (
        lambda: before_neurons(lambda n, x: n.fc(x), (T, 6), fc=nn.Linear(6, 8)),
        "axis of samples",
    ),
    "list": (lambda: after_spikes(lambda n, s: list(s)), "returns list"),
    "its own exception": (
        lambda: after_spikes(lambda n, s: n.fc(s)),
        "fails on the example.*RuntimeError",
    ),
}


def contents(value):
    """All that a model holds, in a form that can be compared."""
    if isinstance(value, torch.Tensor):
        return id(value), value.shape, value.detach().nan_to_num().tolist()
    if isinstance(value, nn.Module):
        return contents(vars(value))
    if isinstance(value, dict):
        return {key: contents(each) for key, each in value.items()}
    return [*map(contents, value)] if isinstance(value, list | tuple) else id(value)


def everything(net, x):
    hooks = len(nn.modules.module._global_forward_pre_hooks)
    return contents([net, x]), torch.get_rng_state().tolist(), torch.is_grad_enabled(), hooks


@pytest.mark.parametrize("form", REFUSED)
def test_a_refusal_names_its_cause_and_leaves_the_model_as_it_was(form):
    torch.manual_seed(0)
    build, reason = REFUSED[form]
    net, shape = build()
    before = everything(net, x := inputs(shape))
    with pytest.raises(InputError, match=reason):
        capture(net, x)
    assert everything(net, x) == before


@pytest.mark.parametrize("form", ["in place", "fixed batch", "folded x", "unused statistics"])
def test_the_model_keeps_its_state(form):
    net, shape = FORMS[form]()
    net(inputs(shape)).sum().backward()
    before = everything(net, x := inputs(shape))
    capture(net, x)
    assert everything(net, x) == before


class Harmless(neuron.LIFNode):
    def single_step_forward(self, x):
        return super().single_step_forward(x)


class Eager(neuron.LIFNode):
    """Its neuron 3 always fires in sample 2."""

    def single_step_forward(self, x):
        x = x.clone()
        x[2:3, 3] = 1e3
        return super().single_step_forward(x)


def with_first(first):
    return looped(lambda n, f, total, t: total + n.last(hidden(n, 9 * f)), lif=first)


def test_a_subclass_is_trusted_only_if_it_matches():
    built(lambda: with_first(Harmless()))
    found = r"module 'lif' \(Eager\) at test_capture.py:\d+ gives 1 in sample 2, step \d, neuron 3,"
    with pytest.raises(CheckError, match=found):
        built(lambda: with_first(Eager(v_threshold=50.0)))


def test_a_close_call_excuses_only_its_own_neuron():
    class Off(neuron.IFNode):
        def single_step_forward(self, x):
            return super().single_step_forward(x - self.error)

    def model(*error):
        own = Off()
        own.error = torch.tensor(error)
        return Net(lambda n, x: torch.stack([n.lif(x) for _ in range(T)]), lif=own)

    x = torch.tensor([[0.500001, 0.51]]).repeat(SAMPLES, 1)
    assert re.match("5 times", capture(model(3e-6, 0), x).assumptions[0])
    with pytest.raises(CheckError, match="step 1, neuron 1"):
        capture(model(3e-6, 0.02), x)


@pytest.mark.parametrize(
    ("place", "found"), [(1, "'lif'.* gets .* where the traced"), (3, "model's output is")]
)
def test_a_wrong_graph_is_caught(monkeypatch, place, found):
    product = lowering.product

    def wrong(streams, origin, kind, edge):
        is_hit = origin.module.path == ("fc" if place == 1 else "out")
        weights = kind.weights * (1.01 if is_hit else 1)
        return product(streams, origin, kind._replace(weights=weights), edge)

    monkeypatch.setattr(lowering, "product", wrong)
    with pytest.raises(CheckError, match=found):
        built(FORMS["peak"])


@pytest.mark.parametrize("samples", [1, 2, 9])
@pytest.mark.parametrize("convert", [lambda x: x, torch.from_numpy, torch.tensor])
def test_an_example_may_be_an_array_of_any_number_of_samples(samples, convert):
    net, shape = FORMS["range of steps"]()
    x = inputs(shape, samples).double().numpy()
    captured = capture(net, x, lambda x: net(convert(x).float()))
    assert str(captured.host.input_axes) == "(steps, samples, 6)"
    assert captured.x.shape == (samples, T, 6)


def test_only_a_whole_sequence_may_have_another_length():
    net, _, captured = built(FORMS["values first"])
    x = torch.rand(9, 2, 6)
    ours = captured.host.from_steps(computed(captured, captured.host.to_steps(x)))
    np.testing.assert_array_equal(ours, net(x).detach())
    with pytest.raises(InputError, match=r"takes \(steps, samples, 6\), with 5 steps"):
        built(FORMS["peak"])[2].host.to_steps(x)


@pytest.mark.parametrize(
    ("form", "after_input"),
    [
        ("channels last", "Bias Gain Conv Bias Cells"),
        ("running mean", "Dense Bias Cells Dense Bias Gain Readout"),
        ("leaky sum", "Dense Bias Cells Dense Bias Cells Readout"),
        ("feedback", "Dense Bias Feedback Dense Bias Sum Cells"),
        ("recurrent maps", "Conv Bias Feedback Conv Bias Sum Cells Readout"),
        ("causal along time", "Dense Bias Cells Delay Delay Concat Dense Bias Cells"),
        ("uneven padding", "Conv Bias Cells Conv Bias Cells"),
        ("votes", "Dense Bias Cells Readout SumPool Gain"),
        ("patches", "Conv Bias Cells Conv Bias Cells"),
    ],
)
def test_moving_values_about_costs_no_node(form, after_input):
    assert sorted(kinds(built(FORMS[form])[2])[1:]) == sorted(after_input.split())


def test_nodes_have_the_users_names_and_a_constant_input_is_repeated():
    graph = built(FORMS["uneven padding"])[2].graph
    assert graph.inputs[0].operation.repeats == T
    assert [node.origin[:2] for node in graph.nodes if node.cells] == [
        ("lif", "LIFNode"),
        ("last", "LIFNode"),
    ]
    last = built(FORMS["running sum of later steps"])[2].graph.nodes[-1]
    assert last.operation == Readout("sum", 2, T)
