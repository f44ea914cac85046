"""PyTorch's convolutions and pools, each as events."""

from math import prod
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from snnrtl.compiler.frontend.pytorch.arithmetic import Operation, UnbuildableError, handles
from snnrtl.compiler.frontend.pytorch.events import Numbers, Sliding, Window
from snnrtl.compiler.frontend.pytorch.neurons.neuron import Tensor


def _ranks(*names: str) -> list[str]:
    return [name.format(rank) for name in names for rank in (1, 2, 3)]


def _rank(op: Operation) -> int:
    return int(op.origin.function.removesuffix("_with_indices")[-2])


def _each(value: Any, rank: int) -> tuple[int, ...]:
    return tuple(map(int, np.broadcast_to(value, rank)))


def _window(
    op: Operation, input: Tensor, kernel: Any, stride: Any, padding: Any, dilation: Any, **own: Any
) -> Numbers:
    rank = _rank(op)
    sizes, windows = tuple(input.shape[-rank:]), np.array(op.shape[-rank:])
    kernel, stride, dilation = (np.array(_each(e, rank)) for e in (kernel, stride, dilation))
    span = (kernel - 1) * dilation + 1
    if isinstance(padding, str):
        padding = (span - 1) // 2 * (padding == "same")
    front = np.array(_each(padding, rank))
    # With ceil_mode, or "same" and an even kernel, the last window reaches further.
    back = np.maximum(front, (windows - 1) * stride + span - sizes - front)
    numbers, result = op.read(input), np.empty(op.shape, np.int32)
    geometry, view = np.array([sizes, kernel, stride, dilation, front, back]), result
    idle = np.flatnonzero((kernel == 1) & (stride == 1) & (back == 0))
    if rank == 3 and len(idle):  # it slides over two axes, and the third is time
        numbers, view = (np.moveaxis(each, idle[0] - rank, 0) for each in (numbers, result))
        geometry = np.delete(geometry, idle[0], axis=1)
        if own["mode"] == "conv":
            own["weights"] = op.weights(own["weights"].squeeze(2 + idle[0]))
    sliding = Sliding(*map(tuple, geometry.tolist()))
    channels = input.shape[-rank - 1] if own["mode"] == "conv" else 1
    maps = numbers.reshape(-1, channels, prod(sliding.sizes))
    event = Window(origin=op.origin, operands=(maps,), sliding=sliding, **own)
    view[...] = op.trace.add(event, view.shape)
    return result


@handles(*_ranks("conv{}d"))
def _convolve(
    op: Operation,
    input: Tensor,
    weight: Tensor,
    bias: Tensor = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Numbers:
    own = {"weights": op.weights(weight), "bias": None if bias is None else op.weights(bias)}
    geometry = weight.shape[2:], stride, padding, dilation
    return _window(op, input, *geometry, mode="conv", channel_groups=groups, **own)


@handles(*_ranks("max_pool{}d", "max_pool{}d_with_indices"))
def _max_pool(
    op: Operation,
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Numbers:
    return _window(op, input, kernel_size, stride or kernel_size, padding, dilation, mode="max")


@handles(*_ranks("avg_pool{}d"))
def _average_pool(
    op: Operation,
    input: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    *more: Any,
    **named: Any,
) -> Numbers:
    """PyTorch itself says by what each window is divided."""
    rank, geometry = _rank(op), (kernel_size, stride or kernel_size, padding)
    sums = _window(op, input, *geometry, 1, mode="sum")
    ones = torch.ones(1, 1, *input.shape[-rank:], dtype=torch.float64)
    means = getattr(functional, f"avg_pool{rank}d")(ones, *geometry, *more, **named)[0, 0].numpy()
    counts = np.ones(())
    axes = zip(ones.shape[2:], means.shape, *(_each(each, rank) for each in geometry), strict=True)
    for size, windows, kernel, step, front in axes:
        starts = np.arange(windows) * step - front
        counts = np.multiply.outer(counts, np.minimum(starts + kernel, size) - starts.clip(0))
    return op.scaled(sums, 1 / np.rint(counts / means))


@handles(*_ranks("lp_pool{}d"))
def _power_pool(
    op: Operation,
    input: Tensor,
    norm_type: float,
    kernel_size: Any,
    stride: Any = None,
    ceil_mode: bool = False,
) -> Numbers:
    """Sinabs's SumPool2d is this, with the power 1."""
    if norm_type != 1:
        raise UnbuildableError("pools powers of its values; use norm_type=1, or average pooling")
    means = _average_pool(op, input, kernel_size, stride, 0, ceil_mode)
    return op.scaled(means, prod(_each(kernel_size, _rank(op))))


@handles(
    *_ranks("adaptive_avg_pool{}d", "adaptive_max_pool{}d", "adaptive_max_pool{}d_with_indices")
)
def _adaptive_pool(op: Operation, input: Tensor, *_: Any, **__: Any) -> Numbers:
    rank, mode = _rank(op), "max" if "max" in op.origin.function else "sum"
    sizes, windows = np.array(input.shape[-rank:]), np.array(op.shape[-rank:])
    if not (sizes % windows).any():
        kernel = sizes // windows
        if (windows == 1).all():
            pooled = op.reduced(op.read(input), mode, list(range(-rank, 0)))
        else:
            pooled = _window(op, input, kernel, kernel, 0, 1, mode=mode)
        return pooled if mode == "max" else op.scaled(pooled, 1 / kernel.prod())
    shares = np.ones((1, 1))
    for size, count in zip(sizes, windows, strict=True):
        along = functional.adaptive_avg_pool1d(torch.eye(size, dtype=torch.float64), int(count))
        shares = np.kron(shares, along.numpy().T)
    maps = op.read(input).reshape(-1, sizes.prod())
    if mode == "sum":
        return op.weighted(maps, op.weights(shares))
    most = np.count_nonzero(shares, axis=1).max()
    return op.reduced(maps[:, [np.resize(np.flatnonzero(row), most) for row in shares]], mode, -1)
