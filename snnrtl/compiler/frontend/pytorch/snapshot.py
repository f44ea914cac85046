"""Puts modules back as they were. `deepcopy` cannot: trained neurons' states hold gradients."""

from copy import copy
from typing import Any

import torch

from snnrtl.compiler.frontend.pytorch.neurons.neuron import Module, Tensor


class Snapshot:
    """The attributes of modules, what their lists and tables hold, and their tensors' values."""

    def __init__(self) -> None:
        self._containers: dict[int, tuple[Any, Any]] = {}
        self._tensors: dict[int, tuple[Tensor, Tensor, Tensor]] = {}

    def add(self, module: Module) -> None:
        waiting = [module]
        while waiting:
            value = waiting.pop()
            if id(value) in self._containers or id(value) in self._tensors:
                continue
            if isinstance(value, torch.nn.Module):
                waiting.append(vars(value))
            elif isinstance(value, torch.Tensor) and not torch.nn.parameter.is_lazy(value):
                self._tensors[id(value)] = value, value.data, value.data.clone()
            elif isinstance(value, dict | list | set):
                self._containers[id(value)] = value, copy(value)
                waiting += value.values() if isinstance(value, dict) else value
            elif isinstance(value, tuple):
                waiting += value

    def restore(self) -> None:
        for container, content in self._containers.values():
            container.clear()
            (container.extend if isinstance(container, list) else container.update)(content)
        for tensor, memory, values in self._tensors.values():
            if tensor.layout != torch.strided:
                continue
            with torch.inference_mode(tensor.is_inference()):
                if not tensor.data.is_set_to(memory):
                    tensor.data = memory
                if not torch.equal(memory, values) and all(memory.stride()):
                    memory.copy_(values)
