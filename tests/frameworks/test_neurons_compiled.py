"""The tables' neurons behind a weighted layer, from their modules to the integer model."""

import pytest
import snntorch as snn
import torch
from judging import output_of
from sinabs.layers import StatefulLayer
from spikingjelly.activation_based import functional
from spikingjelly.activation_based.neuron import LIFNode
from test_neuron_tables import prepared
from torch import nn

import snnrtl

# Those whose rules the trained models lack.
NEURONS = [
    "snntorch Synaptic zero",
    "snntorch Leaky graded",
    "snntorch RLeaky one to one",
    "snntorch RLeaky conv",
    "snntorch LinearLeaky",
    "snntorch LeakyParallel",
    "spikingjelly KLIFNode learnt False 0.25",
    "spikingjelly HalfThresholdIFNode s",
    "spikingjelly ActivationAwareIFNode m None",
    "norse LIFBoxCell both",
    "sinabs IAF multi less",
    "sinabs IAF max2 zero",
    "sinabs IAF multi zero",
    "sinabs ALIFRecurrent 2.0",
    "sinabs LIF reset_value",
    "sinabs ExpLeak floor",
    "norse ExpFilter",
]


def around(leaf, shape):
    """A model, and a call that takes and gives (steps, samples, ...)."""
    weights = nn.Linear(shape[0], shape[0]) if len(shape) == 1 else nn.Conv2d(shape[0], shape[0], 1)
    weights.weight.data += torch.eye(shape[0]).view_as(weights.weight)
    neuron = leaf.module
    model = nn.ModuleDict({"weights": weights, "neuron": neuron}).eval()

    def first(returned):
        return returned[0] if isinstance(returned, tuple) else returned

    def call(x):
        functional.reset_net(neuron)
        if isinstance(neuron, StatefulLayer):
            neuron.reset_states()
        drive = weights(x.flatten(0, 1)).unflatten(0, x.shape[:2])
        if leaf.time == "steps_first":
            return first(neuron(drive))
        if leaf.time == "samples_first":
            return neuron(drive.transpose(0, 1)).transpose(0, 1)
        state, outputs = (), []
        if isinstance(neuron, snn.SpikingNeuron):
            neuron.reset_mem()
        for step in drive:
            returned = neuron(step, *state)
            outputs.append(first(returned))
            state = returned[1:] if hasattr(neuron, "p") else ()
        return torch.stack(outputs)

    return model, call


@pytest.mark.parametrize("neuron", NEURONS)
@torch.no_grad()
def test_a_neuron_gives_the_same_in_integers(neuron):
    leaf, x = prepared(neuron)
    x = torch.cat([x.roll(n, 0) for n in range(4)], dim=1)  # a compile needs 32 samples
    model, call = around(leaf, x.shape[2:])
    snnrtl.compile(model, "net", example=x, call=call, weight_bits=12, verilog_samples=0)
    expected, actual = call(x).double(), output_of("net", x)
    assert (actual - expected).abs().sum() <= 0.03 * expected.abs().sum()


@torch.no_grad()
def test_a_subtraction_past_the_limit_of_spikes_is_a_saturation():
    leaf, x = prepared("sinabs IAF max2 subtract")
    model, call = around(leaf, x.shape[2:])
    with pytest.raises(snnrtl.CheckError, match="saturat"):
        snnrtl.compile(model, "net", example=x, call=call, verilog_samples=0)


@pytest.mark.parametrize("threshold", [float("inf"), 1e9])
@torch.no_grad()
def test_a_threshold_out_of_reach_makes_a_readout(threshold):
    torch.manual_seed(0)
    readout = LIFNode(v_threshold=threshold, step_mode="m")
    model, x = nn.Sequential(nn.Linear(6, 3), readout).eval(), torch.rand(5, 40, 6)

    def call(x):
        functional.reset_net(model)
        model(x)
        return readout.v

    snnrtl.compile(model, "net", example=x, call=call, verilog_samples=0)
    torch.testing.assert_close(output_of("net", x).float(), call(x), atol=0.02, rtol=0)
