"""Writes adaptive.npz: the spikes of Sinabs 3.1.3's and Norse 1.1.0's adaptive neurons.

Their exporters cannot write these, so `tests/test_adaptive.py` states the same neurons by hand.
"""

from pathlib import Path

import norse.torch as norse
import numpy as np
import sinabs.activation as activation
import sinabs.layers as sl
import torch

SAMPLES, STEPS, INPUTS, SIZE = 8, 60, 6, 5
torch.manual_seed(0)
X = (torch.rand(SAMPLES, STEPS, INPUTS) < torch.rand(SAMPLES, 1, INPUTS)).float()
WEIGHTS, BACK = torch.randn(SIZE, INPUTS) + 0.8, torch.randn(SIZE, SIZE).fill_diagonal_(0)
TAU_ADAPT = torch.tensor([4.0, 9.0, 20.0, 30.0, 60.0])
LSNN = norse.LSNNParameters(
    tau_adapt_inv=1000 / TAU_ADAPT, v_reset=torch.tensor(-0.2), beta=torch.tensor(0.7)
)


def alif(**options):
    return sl.ALIF(tau_mem=5.0, tau_adapt=TAU_ADAPT, adapt_scale=6.0, **options)(X @ WEIGHTS.T)


def stepped(cell, inputs):
    state, spikes = None, []
    for step in inputs.unbind(1):
        output, state = cell(step, state)
        spikes.append(output)
    return torch.stack(spikes, 1)


recurrent = norse.LSNNRecurrentCell(
    INPUTS, SIZE, LSNN, input_weights=WEIGHTS, recurrent_weights=BACK
)
SPIKES = {
    "alif": alif(),
    "alif_synaptic": alif(tau_syn=3.0, min_v_mem=-0.1),
    "alif_zero": alif(reset_fn=activation.MembraneReset(), norm_input=False),
    "lsnn": stepped(norse.LSNNCell(LSNN), X @ WEIGHTS.T),
    "lsnn_recurrent": stepped(recurrent, X),
}
np.savez_compressed(
    Path(__file__).with_name("adaptive.npz"),
    x=X.numpy().astype(np.uint8),
    weights=WEIGHTS.detach().numpy(),
    back=BACK.detach().numpy(),
    tau_adapt=TAU_ADAPT.numpy(),
    **{name: each.detach().numpy().astype(np.uint8) for name, each in SPIKES.items()},
)
