"""Keeps the number of each element of each tensor that holds data.

The numbers shadow the tensors' memory, so views share them as they share values, and a write
through one view shows in all the others.
"""

from hashlib import sha1
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided

from snnrtl.compiler.frontend.pytorch.events import ZERO, Array, Numbers, Source, Trace
from snnrtl.compiler.frontend.pytorch.neurons.neuron import Tensor
from snnrtl.compiler.frontend.pytorch.origin import X
from snnrtl.compiler.frontend.pytorch.subject import as_array


class Numbering:
    def __init__(self, x: Tensor) -> None:
        self.trace = Trace()
        # Each memory is held, so that no later tensor gets its address.
        self._shadows: dict[int, tuple[Any, Numbers]] = {}
        self._weights: dict[tuple[object, ...], Array] = {}
        self._x = x
        self.write(x, self.trace.add(Source(origin=X), tuple(x.shape)))

    def shadow(self, value: object) -> Numbers | None:
        """A view of a tensor's numbers, if its memory has ever held data."""
        if isinstance(value, np.ndarray):
            is_x = np.may_share_memory(value, as_array(self._x)) and min(value.strides) >= 0
            return self.shadow(torch.from_numpy(value)) if is_x else None
        if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
            return None
        address = value.untyped_storage().data_ptr()
        if 0 <= address - self._x.data_ptr() < self._x.nbytes:  # numpy may have cut it from x
            address = self._x.data_ptr()
        if address not in self._shadows or not value.numel():
            return None
        memory, numbers = self._shadows[address]
        if memory.nbytes() != len(numbers) * value.element_size():
            return None
        own = numbers[(value.data_ptr() - address) // value.element_size() :]
        return as_strided(own, tuple(value.shape), [own.itemsize * n for n in value.stride()])

    def is_data(self, value: object) -> bool:
        shadow = self.shadow(value)
        return shadow is not None and bool(shadow.flat[0] > ZERO or shadow.max() > ZERO)

    def read(self, value: object) -> Numbers:
        """Of a tensor or a plain number, data or not."""
        shadow = self.shadow(value)
        return self.trace.constant(self.values(value)) if shadow is None else shadow.copy()

    def write(self, tensor: Tensor, numbers: Numbers) -> None:
        memory = tensor.untyped_storage()
        if tensor.numel() and self.shadow(tensor) is None:
            whole = tensor.new_empty(0).set_(memory)
            is_whole = tensor.numel() == len(whole)
            rest = np.zeros(len(whole), np.int32) if is_whole else self.read(whole)
            self._shadows[memory.data_ptr()] = memory, rest
        if (shadow := self.shadow(tensor)) is not None:
            shadow[...] = numbers

    def values(self, value: object) -> Array:
        """Of a constant."""
        if isinstance(value, torch.Tensor):
            return np.array(as_array(value.to_dense()))
        return np.array(value)

    def weights(self, value: object) -> Array:
        """Equal weights are one array, however often the model computes them."""
        array = np.ascontiguousarray(self.values(value))
        key = array.shape, array.dtype, sha1(array.data, usedforsecurity=False).digest()
        return self._weights.setdefault(key, array)
