"""Writes neurons.tar.xz: the frameworks' neurons, as they export them, and their outputs.

It needs torch, snnTorch 1.0.0, Sinabs 3.1.3, Norse 1.1.0, SpikingJelly 2.0.0, Rockpool 3.1.0 and
Spyx 1.0.0. A file's name starts with its framework; `options` in its .npz select its rules. For two
samples it also has the `potentials`, as the framework shows them after each step.
"""

import tarfile
from itertools import pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory

import nir
import norse.torch as norse
import numpy as np
import sinabs
import sinabs.activation as activation
import sinabs.layers as sl
import snntorch as snn
import spyx.nn as spyx
import torch
from flax import nnx
from norse.torch.functional.reset import reset_subtract
from norse.torch.utils.export_nir import _extract_norse_module
from rockpool.nn import modules as rockpool
from rockpool.nn.modules.torch.nir import _extract_rockpool_module
from sinabs.nir import _extract_sinabs_module
from snntorch.export_nir import _extract_snntorch_module
from spikingjelly.activation_based import neuron as jelly
from spikingjelly.activation_based.nir_exchange.to_nir import _ModuleMapper
from spyx.nir import to_nir as spyx_to_nir
from torch import nn

SAMPLES, STEPS, INPUTS, SIZE = 8, 40, 6, 5
torch.manual_seed(0)
X = (torch.rand(SAMPLES, STEPS, INPUTS) < torch.rand(SAMPLES, 1, INPUTS)).float()


def each(value):
    return torch.full((SIZE,), value)


def weights(gain=1.0):
    linear = nn.Linear(INPUTS, SIZE)
    linear.weight.data = gain * (torch.randn(SIZE, INPUTS) + 0.2)
    return linear


def stepped(step, currents):
    """`step` gives the spikes and the potentials."""
    steps = [[torch.tensor(np.asarray(each)) for each in step(now)] for now in currents.unbind(1)]
    return [torch.stack(each, dim=1) for each in zip(*steps, strict=True)]


def of_snntorch():
    resets = {
        ("subtract", True): "",
        ("subtract", False): "--reset subtract-now",
        ("zero", True): "--reset zero-late",
        ("zero", False): "--reset zero",
        ("none", True): "--reset none",
    }
    kinds = (snn.Leaky, snn.Synaptic, snn.RLeaky, snn.RSynaptic)
    for kind, ((reset, delay), options) in product(kinds, resets.items()):
        more = {"alpha": each(0.6)} if "Synaptic" in kind.__name__ else {}
        more |= {"linear_features": SIZE} if kind.__name__[0] == "R" else {}
        cell = kind(
            beta=each(0.8), threshold=each(1.5), reset_mechanism=reset, reset_delay=delay, **more
        )
        linear, spikes, mems = weights(), [], []
        state = [torch.zeros(SAMPLES, SIZE) for _ in range(1 + len(more))]
        for step in range(STEPS):
            given = cell(linear(X[:, step]), *state)
            state = given if kind.__name__[0] == "R" else given[1:]
            spikes.append(given[0])
            mems.append(given[-1].clone())
        nodes = map(_extract_snntorch_module, (linear, cell))
        name = f"snntorch_{kind.__name__}_{reset}{'' if delay else '_at_once'}"
        yield name, options, nodes, torch.stack(spikes, dim=1), torch.stack(mems, dim=1)


def of_sinabs():
    ann = nn.Sequential(weights(4.0), nn.ReLU())
    converted = sinabs.from_model(ann, spike_threshold=torch.tensor(4.0), batch_size=SAMPLES)
    linear, cell = converted.spiking_model
    spikes = cell(linear(X.flatten(0, 1))).unflatten(0, X.shape[:2])
    yield "sinabs_from_model", "", map(_extract_sinabs_module, (linear, cell)), spikes
    lif = {"tau_mem": each(5.0), "spike_threshold": each(0.5)}
    for name, options, cell in (
        ("IAF", "--floor none", sl.IAF()),
        ("IAF_single", "--single-spike --floor none", sl.IAF(spike_fn=activation.SingleSpike)),
        ("IAF_zero", "--reset zero --floor none", sl.IAF(reset_fn=activation.MembraneReset())),
        ("IAF_floor", "--floor threshold", sl.IAF(torch.tensor(2.0), min_v_mem=-2.0)),
        ("LIF", "", sl.LIF(**lif)),
        ("LIF_unscaled", "--no-norm-input", sl.LIF(**lif, norm_input=False)),
        ("LIF_floor", "--floor -1", sl.LIF(**lif, min_v_mem=-1.0)),
        ("ExpLeak", "", sl.ExpLeak(each(5.0))),
        ("ExpLeak_scaled", "--norm-input", sl.ExpLeak(each(5.0), norm_input=True)),
    ):
        linear = weights(2.0)
        found = stepped(lambda now, cell=cell: (cell(now[:, None])[:, 0], cell.v_mem), linear(X))
        yield f"sinabs_{name}", options, map(_extract_sinabs_module, (linear, cell)), *found


def of_norse():
    leak = {"tau_mem_inv": each(200.0), "v_leak": each(0.2)}
    lif = leak | {"v_th": each(1.0)}
    subtracting = lif | {"v_leak": each(0.0), "reset_method": reset_subtract}
    for name, options, cell in (
        ("LIF", "", norse.LIFCell(norse.LIFParameters(tau_syn_inv=each(400.0), **lif))),
        ("LIFBox", "", norse.LIFBoxCell(norse.LIFBoxParameters(**lif))),
        (
            "LIFBox_soft",
            "--reset subtract",
            norse.LIFBoxCell(norse.LIFBoxParameters(**subtracting)),
        ),
        ("LIBox", "", norse.LIBoxCell(norse.LIBoxParameters(**leak))),
        ("IAF", "", norse.IAFCell(norse.IAFParameters(v_th=each(3.0), v_reset=each(-2.0)))),
    ):
        linear, state, spikes, vs = weights(2.0), None, [], []
        for step in range(STEPS):
            spike, state = cell(linear(X[:, step]), state)
            spikes.append(spike)
            vs.append(state.v)
        nodes = list(map(_extract_norse_module, (linear, cell)))
        if name == "IAF":  # Norse 1.1 leaves it out of the file
            nodes[1].v_reset = cell.p.v_reset.detach()
        yield f"norse_{name}", options, nodes, torch.stack(spikes, dim=1), torch.stack(vs, dim=1)


def of_spikingjelly():
    for name, cell in (
        ("IF", jelly.IFNode(v_reset=-0.5)),
        ("LIF", jelly.LIFNode(tau=3.0, v_reset=0.25)),
        ("LIF_undecayed", jelly.LIFNode(tau=3.0, decay_input=False)),
        ("CUBALIF", jelly.CUBALIFNode(v_threshold=2.0, v_reset=-0.25)),
    ):
        net = nn.Sequential(weights(1.5), cell)
        mappers = _ModuleMapper(net, X[:1, 0]).map_dict
        nodes = [mappers[type(module)](module) for module in net]
        yield (
            f"spikingjelly_{name}",
            "",
            nodes,
            *stepped(lambda now, net=net: (net(now), net[1].v), X),
        )


def of_rockpool():
    lif = {"tau_mem": each(0.01), "threshold": each(1.5)}
    for name, options, cell in (
        ("LIF", "", rockpool.LIFTorch(SIZE, tau_syn=0.002, **lif)),
        (
            "LIF_single",
            "--single-spike",
            rockpool.LIFTorch(SIZE, tau_syn=0.001, max_spikes_per_dt=torch.tensor(1.0), **lif),
        ),
        ("LIF_slow", "--dt 0.002", rockpool.LIFTorch(SIZE, tau_syn=0.004, dt=2e-3, **lif)),
        ("LIFNeuron", "", rockpool.LIFNeuronTorch(SIZE, **lif)),
        ("ExpSyn", "", rockpool.ExpSynTorch(SIZE, tau=each(0.005))),
    ):
        linear = weights()
        spikes, _, record = cell(linear(X), record=True)
        nodes = _extract_snntorch_module(linear), _extract_rockpool_module(cell)
        yield f"rockpool_{name}", options, nodes, spikes, record.get("vmem", spikes)


def of_spyx():
    shape, more = (SIZE,), {"beta": 0.8, "threshold": 1.5, "rngs": nnx.Rngs(0)}
    for cell in (spyx.IF(shape), spyx.LIF(shape, **more), spyx.CuBaLIF(shape, alpha=0.6, **more)):
        linear, states = weights(), [cell.initial_state(SAMPLES)]

        def step(now, cell=cell, states=states):
            spikes, states[0] = cell(now.numpy(), states[0])
            return spikes, states[0][:, :SIZE]

        ends = ({name: np.array(shape)} for name in ("input", "output"))
        nodes = _extract_snntorch_module(linear), spyx_to_nir(cell, *ends).nodes["layer_0"]
        yield f"spyx_{type(cell).__name__}", "", nodes, *stepped(step, linear(X))


def main():
    target = Path(__file__).with_name("neurons.tar.xz")
    with TemporaryDirectory() as folder, tarfile.open(target, "w:xz") as archive, torch.no_grad():
        for source in (of_snntorch, of_sinabs, of_norse, of_spikingjelly, of_rockpool, of_spyx):
            for name, options, (linear, cell), *outputs in source():
                nodes = {"input": nir.Input(np.array([INPUTS])), "linear": linear, "cell": cell}
                nodes["output"] = nir.Output(np.array([SIZE]))
                graph = nir.NIRGraph(nodes, list(pairwise(nodes)), type_check=False)
                nir.write(Path(folder, f"{name}.nir"), graph)
                arrays = {"spikes": outputs[0]}
                arrays |= {"potentials": outputs[1][:2]} if outputs[1:] else {}
                np.savez(Path(folder, name), x=X.bool(), options=options, **arrays)
        for path in sorted(Path(folder).iterdir()):
            archive.add(path, path.name)


if __name__ == "__main__":
    main()
