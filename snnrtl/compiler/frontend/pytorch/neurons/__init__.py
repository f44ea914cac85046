"""Reads neuron modules, through a table for each framework. It imports none of them."""

from collections.abc import Mapping
from typing import TypeAlias

from snnrtl.compiler.frontend.pytorch.neurons import norse, sinabs, snntorch, spikingjelly
from snnrtl.compiler.frontend.pytorch.neurons.leaf import Leaf, Result
from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    Describe,
    Module,
    Neuron,
    UnsupportedNeuronError,
)
from snnrtl.compiler.frontend.pytorch.neurons.table import Calling, Table

__all__ = ["Leaf", "Neuron", "Own", "Result", "UnsupportedNeuronError", "leaf_of", "neuron_method"]

Own: TypeAlias = Mapping[type, Describe] | None  # the user's `neurons=`

TABLES: dict[str, Table] = {
    "norse": norse.TABLE,
    "sinabs": sinabs.TABLE,
    "snntorch": snntorch.TABLE,
    "spikingjelly": spikingjelly.TABLE,
}


def _look_up(module: Module, own: Own) -> tuple[Describe | None, Calling]:
    describe = None
    for ancestor in type(module).__mro__:
        describe = describe or (own or {}).get(ancestor)
        table = TABLES.get(ancestor.__module__.partition(".")[0])
        if table and ancestor.__name__ in table.rows:
            return describe or table.rows[ancestor.__name__], table.calling(module)
    return describe, Calling()


def neuron_method(module: Module, own: Own = None) -> str | None:
    """The method that runs a neuron, even one that will be refused. None for any other module."""
    describe, calling = _look_up(module, own)
    return calling.method if describe else None


def leaf_of(module: Module, own: Own = None) -> Leaf:
    """Reads a neuron's parameters as they are now."""
    describe, calling = _look_up(module, own)
    try:
        neuron = describe(module) if describe else None
    except AttributeError as error:
        raise UnsupportedNeuronError(
            f"lacks an attribute that its description reads ({error}); check the framework's "
            "version, or your own description, against docs/pytorch.md"
        ) from error
    if not isinstance(neuron, Neuron):
        raise UnsupportedNeuronError(
            f"is described by a function that returns {type(neuron).__name__}; "
            "return snnrtl.Neuron(...)"
        )
    return Leaf(module, neuron, calling)
