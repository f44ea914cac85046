"""The user's model and evaluation code, run under watch and then left as they were."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import torch
from torch.nn.modules.module import register_module_forward_pre_hook

from snnrtl.compiler.frontend.pytorch.neurons import (
    Leaf,
    Own,
    UnsupportedNeuronError,
    leaf_of,
    neuron_method,
)
from snnrtl.compiler.frontend.pytorch.neurons.neuron import Module, Tensor
from snnrtl.compiler.frontend.pytorch.origin import Named, Origin, here, user_call
from snnrtl.compiler.frontend.pytorch.snapshot import Snapshot
from snnrtl.errors import InputError, SnnrtlError

# It stands in for a neuron's call, and gets its leaf, the real method and that one's arguments.
Watcher: TypeAlias = Callable[[Leaf, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]

_LONGEST_CAUSE = 300


class CallFailedError(InputError):
    """The user's code raised an exception, or gave no tensor."""


class Subject:
    def __init__(self, model: Module, call: Callable[[Any], Any], own: Own) -> None:
        self.names: dict[int, Named] = {}
        self.takes_arrays = False
        self._call, self._own, self._snapshot = call, own, Snapshot()
        self._neurons: list[tuple[Module, str]] = []
        self._leaves: dict[int, Leaf] = {}
        self._modules: list[Module] = []  # held, so that no other module gets the id of one
        self._is_in_neuron = False
        self._adopt(model, "")
        self._in_model = set(self.names)

    @contextmanager
    def preserved(self) -> Iterator[None]:
        with torch.random.fork_rng(devices=[]), torch.no_grad(), ExitStack() as stack:
            if "torch._dynamo" in sys.modules:  # compiled code would hide its operations
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            stack.callback(self._snapshot.restore)
            yield

    def origin(self, leaf: Leaf) -> Origin:
        return here(self.names, module=self.names[id(leaf.module)])

    def run(self, x: Tensor, watcher: Watcher, *modes: Any) -> Tensor:
        """With the same random numbers each time. The user's code may change `x`."""
        torch.default_generator.manual_seed(0)
        given = x.numpy() if self.takes_arrays else x
        with ExitStack() as stack:
            stack.enter_context(register_module_forward_pre_hook(self._meet))
            for module, method in self._neurons:
                stack.callback(_put_back, module, method, vars(module).get(method))
                module.__dict__[method] = partial(
                    self._watched, watcher, module, getattr(module, method)
                )
            try:
                with ExitStack() as around:
                    for mode in modes:
                        around.enter_context(mode)
                    result = user_call(self._call, given)
            except (SnnrtlError, MemoryError):
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}".splitlines()[0][:_LONGEST_CAUSE]
                raise CallFailedError(
                    f"the model fails on the example of shape {tuple(x.shape)} with {cause}; give "
                    "call= your evaluation code, with its reset, and example= a batch that it takes"
                ) from error
        return _one_tensor(result)

    def _adopt(self, root: Module, prefix: str) -> None:
        self._snapshot.add(root)
        for path, module in root.named_modules(prefix=prefix):
            if id(module) in self.names:
                continue
            has_parts = any(name != "parametrizations" for name, _ in module.named_children())
            self.names[id(module)] = named = Named(path, type(module).__name__, has_parts)
            self._modules.append(module)
            if isinstance(module, torch.jit.ScriptModule):
                raise Origin(named).refusal(
                    "is TorchScript, which hides its operations; give the module it was made from"
                )
            if method := neuron_method(module, self._own):
                self._neurons.append((module, method))

    def _meet(self, module: Module, _: object) -> None:
        """`call` may use modules that are not in the model. The next run watches those too."""
        if id(module) not in self.names and not self._is_in_neuron:
            self._adopt(module, type(module).__name__)
        if module.training and id(module) in self._in_model:
            raise here(self.names, module=self.names[id(module)]).refusal(
                "is in training mode, where dropout and batch normalisation act differently; "
                "call model.eval() first"
            )

    def _watched(
        self, watcher: Watcher, module: Module, method: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        if self._is_in_neuron:
            return method(*args, **kwargs)
        self._meet(module, args)
        self._is_in_neuron = True
        try:
            if id(module) not in self._leaves:
                with torch._C.DisableTorchFunction():
                    self._leaves[id(module)] = leaf_of(module, self._own)
            return watcher(self._leaves[id(module)], method, args, kwargs)
        except UnsupportedNeuronError as error:
            raise here(self.names, module=self.names[id(module)]).refusal(str(error)) from None
        finally:
            self._is_in_neuron = False


def _put_back(module: Module, method: str, own: object) -> None:
    del module.__dict__[method]
    if own:
        module.__dict__[method] = own


def _one_tensor(result: object) -> Tensor:
    """Neurons and their networks return their output first, and then their states."""
    while isinstance(result, tuple) and result:
        result = result[0]
    if not isinstance(result, torch.Tensor):
        raise CallFailedError(
            f"the model returns {type(result).__name__}; give call= a function that returns one "
            "tensor, such as the spikes stacked or summed over the steps"
        )
    return result


def as_array(tensor: Tensor) -> Any:
    """numpy has no bfloat16."""
    tensor = tensor.detach().cpu()
    return np.asarray((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy())
