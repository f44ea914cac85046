"""Trains a small snnTorch network, and writes net.nir and check.npz. See docs/exporting.md."""

import nir
import numpy as np
import snntorch
import torch
from snntorch.export_nir import export_to_nir
from torch import nn

INPUTS, HIDDEN, CLASSES, STEPS = 16, 24, 4, 25


def samples(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Spikes as (samples, steps, inputs), and labels. A class has its own busy inputs."""
    labels = torch.randint(CLASSES, (count,))
    is_busy = torch.arange(INPUTS) % CLASSES == labels[:, None, None]
    return (torch.rand(count, STEPS, INPUTS) < 0.1 + 0.4 * is_busy).float(), labels


def neurons(size: int) -> nn.Module:
    # The exporter takes the layer's shape from beta and the threshold, so neither is a scalar.
    return snntorch.Leaky(torch.full((size,), 0.9), torch.ones(size), init_hidden=True)


def spike_counts(net: nn.Sequential, x: torch.Tensor) -> torch.Tensor:
    for layer in net:
        if isinstance(layer, snntorch.Leaky):
            layer.reset_mem()
    return torch.stack([net(step) for step in x.unbind(1)]).sum(0)


torch.manual_seed(0)
net = nn.Sequential(
    nn.Linear(INPUTS, HIDDEN), neurons(HIDDEN), nn.Linear(HIDDEN, CLASSES), neurons(CLASSES)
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

# One step of one sample; `ignore_dims` keeps the batch axis out of the file's shapes.
nir.write("net.nir", export_to_nir(net, x[:1, 0], ignore_dims=[0]))
