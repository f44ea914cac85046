"""How a compiled network's streams stand for the trained one's arrays."""

from collections.abc import Iterator, Sequence
from math import isfinite, prod
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.host_side import HostSide
from snnrtl.compiler.input_code import InputCode
from snnrtl.compiler.layout import Layout
from snnrtl.errors import InputError
from snnrtl.models.execution import Samples

LAYOUTS = ("samples-first", "steps-first")
UNCHECKED = (
    "UNCHECKED: this network was compiled with --unchecked. Nothing shows that it is the one that "
    "was trained; compile it with --check"
)


class Tensor(NamedTuple):
    """One of the network's inputs or outputs."""

    name: str
    shape: tuple[int, ...]
    layout: Layout
    are_spikes: bool = True  # or else potentials


def placed(tensors: Sequence[Tensor]) -> Iterator[tuple[Tensor, slice]]:
    """Each with its values' places in a step, where they lie one after another."""
    start = 0
    for tensor in tensors:
        yield tensor, slice(start, start := start + tensor.layout.size)


def _joined(parts: Sequence[Samples]) -> Samples:
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


class Interface(NamedTuple):
    mode: str
    steps: int | None  # T in count mode; in step mode, the number that it was compiled for
    code: InputCode  # of an input in one step
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    # A potential is `value * scale + offset`. There are no scales where all outputs are spikes.
    # Both lists repeat over the outputs, in the stream's order.
    output_scale: tuple[float, ...] | None = None
    output_offset: tuple[float, ...] = (0.0,)
    layout: str | None = None  # of the check data's x
    checked: bool | None = None  # against the framework's outputs; format 1 does not say
    chose_state_bits: bool = False  # the user did, and so accepts that states saturate
    repeats: int = 1  # if more, a sample is one step on the port, which is held for so many
    host: HostSide | None = None  # how a PyTorch model's own arrays are arranged
    time_step: float | None = None  # that the check data's events were binned with

    def check(self) -> None:
        """For one that was read from a file. It raises ValueError or TypeError."""
        tensors = (*self.inputs, *self.outputs)
        sizes = [size for each in tensors for size in (*each.shape, *each.layout)]
        if not (
            self.mode in ("step", "count")
            and all(
                type(size) is int and size > 0
                for size in (self.steps or 1, self.code.top, self.repeats, *sizes)
            )
            and self.layout in (None, *LAYOUTS)
            and all(prod(each.shape) == each.layout.size for each in tensors)
            and all(map(isfinite, (*(self.output_scale or ()), *self.output_offset, *self.code)))
        ):
            raise ValueError(self)

    @property
    def port_code(self) -> InputCode:
        return self.code.summed(self.steps or 1) if self.mode == "count" else self.code

    @property
    def input_size(self) -> int:
        return sum(each.layout.size for each in self.inputs)

    @property
    def output_size(self) -> int:
        return sum(each.layout.size for each in self.outputs)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of one step of `x`."""
        return self.inputs[0].shape if len(self.inputs) == 1 else (self.input_size,)

    def without_repeats(self, x: Samples) -> Samples:
        """Of (samples, steps, values): where the input is constant, its one step."""
        if self.repeats == 1 or x.shape[1] == 1:
            return x
        changing = next((n for n, sample in enumerate(x) if (sample != sample[0]).any()), None)
        if changing is not None or x.shape[1] != self.repeats:
            fault = (
                f"has {x.shape[1]} steps" if changing is None else f"changes in sample {changing}"
            )
            raise InputError(
                f"x {fault}, and the network holds one input for {self.repeats} steps; compile it "
                "with --inputs varying"
            )
        return x[:, :1]

    def on_the_port(self, x: Samples) -> Samples:
        """The user's (samples, steps, values) as the stream's whole numbers."""
        if self.mode == "step":
            return self.in_stream_order(self.code.encode(self.without_repeats(x)))
        if x.shape[1] == 1:
            return self.in_stream_order(self.port_code.encode(x))
        narrow = np.min_scalar_type(self.port_code.top)
        return self.in_stream_order(self.code.encode(x).sum(axis=1, keepdims=True, dtype=narrow))

    def in_stream_order(self, x: Samples) -> Samples:
        return _joined([each.layout.to_stream(x[..., own]) for each, own in placed(self.inputs)])

    def in_framework_terms(self, stream: Samples) -> Samples:
        """The output stream in NIR's order, and in the framework's unit."""
        if self.output_scale is not None:
            lists = self.output_scale, self.output_offset
            scale, offset = (np.resize(each, stream.shape[2]) for each in lists)
            stream = stream * scale + offset
        return _joined(
            [each.layout.from_stream(stream[..., at]) for each, at in placed(self.outputs)]
        )
