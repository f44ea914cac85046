"""The form of a framework's table, and what the tables share."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, NoReturn

from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    ONE_STEP,
    Describe,
    Module,
    Tensor,
    UnsupportedNeuronError,
)

DESCRIBE_IT = "describe it with neurons={ItsClass: describe}, as docs/pytorch.md shows"


class Calling(NamedTuple):
    """Where a module's tensors are. An attribute's name may go on into a dict: `a.key`."""

    time: str = ONE_STEP
    returns: Sequence[str] = ()  # the role of each tensor; by default the output, and then state
    keeps: Mapping[str, str] = MappingProxyType({})  # the attributes that the next call starts from
    records: Mapping[str, str] = MappingProxyType({})  # others that a call sets
    method: str = "forward"


class Table(NamedTuple):
    """By class name. A module takes the row of the nearest class that it derives from."""

    rows: Mapping[str, Describe]
    calling: Callable[[Module], Calling]


def refused(reason: str, nearest: str, *classes: str) -> dict[str, Describe]:
    """Rows for neurons that the hardware cannot be."""

    def refuse(_: Module) -> NoReturn:
        raise UnsupportedNeuronError(f"{reason}, which the hardware cannot do; use {nearest}")

    return dict.fromkeys(classes, refuse)


def unknown(*classes: str) -> dict[str, Describe]:
    """Rows for base classes, which say nothing of what a neuron does."""

    def refuse(_: Module) -> NoReturn:
        raise UnsupportedNeuronError(f"is a neuron that snnrtl does not know; {DESCRIBE_IT}")

    return dict.fromkeys(classes, refuse)


def firing(spike_function: Callable[[Tensor], Tensor], nearest: str) -> str:
    """Tries a surrogate function around the threshold, since any function may be given."""
    import torch

    distances = torch.tensor([-3, -0.3, -1e-6, 0, 1e-6, 0.3, 3]).repeat(16, 1)
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        spikes = spike_function(distances.clone())
    for fires, expected in ("above", distances > 0), ("at", distances >= 0):
        if torch.allclose(spikes.float(), expected.float(), atol=1e-6):
            return fires
    raise UnsupportedNeuronError(
        f"has a spike function that is smooth or random, and no step from 0 to 1; use {nearest}"
    )
