"""Trains a small Norse network, and writes net.nir and check.npz. See docs/exporting.md."""

import nir
import numpy as np
import torch
from norse.torch import LIFCell, LIFParameters, SequentialState, to_nir
from torch import nn

INPUTS, HIDDEN, CLASSES, STEPS = 16, 24, 4, 25


def samples(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Spikes as (samples, steps, inputs), and labels. A class has its own busy inputs."""
    labels = torch.randint(CLASSES, (count,))
    is_busy = torch.arange(INPUTS) % CLASSES == labels[:, None, None]
    return (torch.rand(count, STEPS, INPUTS) < 0.1 + 0.4 * is_busy).float(), labels


def neurons(size: int) -> nn.Module:
    # NIR cannot write scalars. v_reset stays 0, because the exporter leaves it out.
    ones = torch.ones(size)
    return LIFCell(
        LIFParameters(tau_syn_inv=200 * ones, tau_mem_inv=100 * ones, v_leak=0 * ones, v_th=ones)
    )


def spike_counts(net: nn.Module, x: torch.Tensor) -> torch.Tensor:
    state, outputs = None, []
    for step in x.unbind(1):
        spikes, state = net(step, state)
        outputs.append(spikes)
    return torch.stack(outputs).sum(0)


torch.manual_seed(0)
net = SequentialState(
    nn.Linear(INPUTS, HIDDEN), neurons(HIDDEN), nn.Linear(HIDDEN, CLASSES), neurons(CLASSES)
)
optimiser = torch.optim.Adam(net.parameters(), lr=0.02)
for _ in range(60):
    x, labels = samples(32)
    optimiser.zero_grad()
    nn.functional.cross_entropy(spike_counts(net, x), labels).backward()
    optimiser.step()

x, labels = samples(100)
with torch.no_grad():
    counts = spike_counts(net, x)
np.savez_compressed("check.npz", x=x.bool().numpy(), counts=counts.numpy(), labels=labels.numpy())

# One step of one sample, with no batch axis.
nir.write("net.nir", to_nir(net, x[0, 0]))
