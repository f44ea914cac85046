"""A neuron module as the tracer needs it: the tensors of each call, and the `Cells` behind them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from inspect import signature
from typing import Any, NamedTuple

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.pytorch.neurons.cells import cells_of, each_neuron, loop_of
from snnrtl.compiler.frontend.pytorch.neurons.neuron import (
    FOLDED,
    ONE_STEP,
    REPEATED,
    ROLES,
    SAMPLES_FIRST,
    STEPS_FIRST,
    Module,
    Neuron,
    Tensor,
    UnsupportedNeuronError,
)
from snnrtl.compiler.frontend.pytorch.neurons.table import Calling
from snnrtl.compiler.layout import Form
from snnrtl.compiler.nodes import Floats


class Result(NamedTuple):
    """A tensor that a call returns, or leaves in the module. It ends with the call's last step."""

    tensor: Tensor
    emits: str | None  # as in `Cells`; None for state that the hardware does not give out
    time: str  # how its steps lie


class Leaf:
    """The neurons' input is `weights(input) + recurrent(the last step's spikes)`.

    Both take one step, are None where there is none, and are plain PyTorch for the tracer to run.
    """

    def __init__(self, module: Module, neuron: Neuron, calling: Calling) -> None:
        self.module, self.neuron = module, neuron
        self.time = neuron.time or calling.time
        self.weights = neuron.weights
        self.recurrent: Callable[[Tensor], Tensor] | None = loop_of(neuron)
        self.recurrent_skips_first_step = neuron.recurrent_skips_first_step
        output = "potential" if neuron.threshold is None else "spikes"
        self._returns = neuron.returns or calling.returns or (output,)
        self._keeps = calling.keeps if neuron.keeps is None else neuron.keeps
        self._records = calling.records
        self._method = calling.method

    def input(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Tensor:
        return self._arguments(args, kwargs)[0]

    def state(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Tensor]:
        """Before a call: what it goes on from. Each is a constant, or a result of the last call."""
        given = self._arguments(args, kwargs)[1:]
        return list(_tensors(given)) or list(_tensors([*map(self._attribute, self._keeps)]))

    def results(self, input_: Tensor, returned: Any) -> list[Result]:
        """After a call. The first is its output. One tensor may be there twice."""
        roles = iter(self._returns)
        found = [(tensor, next(roles, "state")) for tensor in _tensors(returned)]
        for name, role in (*self._keeps.items(), *self._records.items()):
            found += [(tensor, role) for tensor in _tensors(self._attribute(name))]
        if not found:
            raise UnsupportedNeuronError("returns no tensor; make it return its spikes")
        step_axes = input_.ndim - (self.time in (STEPS_FIRST, SAMPLES_FIRST))
        sequence = SAMPLES_FIRST if self.time in (SAMPLES_FIRST, FOLDED) else STEPS_FIRST
        times = [STEPS_FIRST if self.time == REPEATED else self.time]
        times += [sequence if tensor.ndim > step_axes else ONE_STEP for tensor, _ in found[1:]]
        return [Result(t, ROLES[role], time) for (t, role), time in zip(found, times, strict=True)]

    def steps_first(self, tensor: Tensor, time: str | None = None) -> Tensor:
        """As (steps, samples, ...), by views alone. `time` is by default that of the input."""
        time = time or self.time
        if time == FOLDED:
            sizes = self.module.batch_size, self.module.num_timesteps
            tensor = tensor.reshape(*sizes, *tensor.shape[1:])
        if time == REPEATED:
            return tensor.expand(self.module.seq_length, *tensor.shape)
        if time == ONE_STEP:
            return tensor.unsqueeze(0)
        return tensor if time == STEPS_FIRST else tensor.transpose(0, 1)

    def cells(self, form: Form, emits: str = "spikes", is_in_loop: bool = False) -> Cells:
        """For neurons of this form: that of one step of one sample."""
        return cells_of(self.neuron, form, emits, is_in_loop)

    def spike_sizes(self, form: Form) -> Floats:
        """The module's spikes are those of its `Cells` times these."""
        return each_neuron(self.neuron, "spike_size", form)

    def _arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        if args:
            return [*args, *kwargs.values()]
        method = getattr(type(self.module), self._method)
        bound = signature(method).bind(self.module, **kwargs)
        return [*bound.args[1:], *bound.kwargs.values()]

    def _attribute(self, name: str) -> Any:
        name, _, key = name.partition(".")
        value = getattr(self.module, name, None)
        return value.get(key) if key and value is not None else value


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, tuple | list | Mapping):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors(part)
    elif hasattr(value, "detach"):
        yield value
