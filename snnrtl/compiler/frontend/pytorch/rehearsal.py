"""Runs the model on the whole example, to find what a trace cannot show: noise and stale state."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from snnrtl.compiler.frontend.pytorch.neurons import Leaf
from snnrtl.compiler.frontend.pytorch.neurons.neuron import Tensor
from snnrtl.compiler.frontend.pytorch.origin import CALL, Origin
from snnrtl.compiler.frontend.pytorch.subject import Subject, as_array


class Rehearsal:
    """One run, with a checksum of what each neuron gave."""

    def __init__(self, subject: Subject, x: Tensor) -> None:
        self._subject = subject
        self.checksums: list[tuple[Origin, int]] = []
        self.noisy: Origin | None = None
        self.lengths: set[int] = set()  # of the sequences that neurons took
        self.batches: set[int] = set()  # the samples that they seemed to take
        self.values = 0  # that neurons gave
        self.output = subject.run(x.clone(), self._watch)
        self.calls = len(self.checksums)
        self.checksums.append((CALL, _checksum(self.output)))

    def _watch(
        self, leaf: Leaf, method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        before, origin = torch.get_rng_state(), self._subject.origin(leaf)
        returned = method(*args, **kwargs)
        if not torch.equal(before, torch.get_rng_state()):
            self.noisy = self.noisy or origin
        results = leaf.results(leaf.input(args, kwargs), returned)
        shape = leaf.steps_first(results[0].tensor, results[0].time).shape
        self.lengths.add(shape[0])
        self.batches.update(shape[1:2])
        self.values += results[0].tensor.numel()
        self.checksums.append((origin, _checksum(*(each.tensor for each in results if each.emits))))
        return returned


def _checksum(*tensors: Tensor) -> int:
    checksum = 0
    for tensor in tensors:
        checksum = zlib.crc32(np.ascontiguousarray(as_array(tensor)).data, checksum)
    return checksum


def repeatable(subject: Subject, x: Tensor, first: Rehearsal) -> Rehearsal:
    """The first run may start from a state that training left, so it need not be like the rest."""
    before, run = first, Rehearsal(subject, x)
    if run.noisy:
        raise run.noisy.refusal(
            "draws random numbers, and the hardware's neurons have no noise; add the noise only "
            "while self.training"
        )
    if before.checksums != run.checksums:
        before, run = run, Rehearsal(subject, x)
    for (origin, one), (_, other) in zip(before.checksums, run.checksums, strict=False):
        if one != other:
            raise origin.refusal(
                "gives another result when the same example is run again: a reset is missing, or "
                "it gets random numbers that are not torch's. Give call= a function that resets "
                "the neurons first, with utils.reset, functional.reset_net or sinabs.reset_states"
            )
    return run
