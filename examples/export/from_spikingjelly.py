"""Trains a small SpikingJelly network, and writes net.nir and check.npz. See docs/exporting.md."""

import numpy as np
import torch
from spikingjelly.activation_based import functional, neuron
from spikingjelly.activation_based.nir_exchange import export_to_nir
from torch import nn

INPUTS, HIDDEN, CLASSES, STEPS = 16, 24, 4, 25


def samples(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Spikes as (samples, steps, inputs), and labels. A class has its own busy inputs."""
    labels = torch.randint(CLASSES, (count,))
    is_busy = torch.arange(INPUTS) % CLASSES == labels[:, None, None]
    return (torch.rand(count, STEPS, INPUTS) < 0.1 + 0.4 * is_busy).float(), labels


def spike_counts(net: nn.Module, x: torch.Tensor) -> torch.Tensor:
    functional.reset_net(net)
    return torch.stack([net(step) for step in x.unbind(1)]).sum(0)


torch.manual_seed(0)
net = nn.Sequential(
    nn.Linear(INPUTS, HIDDEN),
    neuron.LIFNode(tau=8.0, decay_input=False),
    nn.Linear(HIDDEN, CLASSES),
    neuron.LIFNode(tau=8.0, decay_input=False),
)
optimiser = torch.optim.Adam(net.parameters(), lr=0.01)
for _ in range(60):
    x, labels = samples(32)
    optimiser.zero_grad()
    nn.functional.cross_entropy(spike_counts(net, x), labels).backward()
    optimiser.step()

x, labels = samples(100)
with torch.no_grad():
    counts = spike_counts(net, x)
np.savez_compressed("check.npz", x=x.bool().numpy(), counts=counts.numpy(), labels=labels.numpy())

# The exporter runs one step of one sample, which the state of a whole batch would not fit.
functional.reset_net(net)
export_to_nir(net, x[:1, 0], "net.nir")
