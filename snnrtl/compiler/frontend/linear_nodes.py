"""NIR's linear nodes and pools as operations, with the shapes that they give."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from snnrtl.compiler.layout import Form, Layout
from snnrtl.compiler.nodes import Floats, Node
from snnrtl.compiler.operations import (
    Bias,
    Conv,
    Dense,
    Gain,
    MaxPool,
    Operation,
    Reorder,
    SumPool,
    is_global,
)
from snnrtl.spec.shared.layer import MOST_LAYER_WEIGHTS, MOST_VALUES_A_STEP
from snnrtl.spec.shared.raster import MOST_KERNEL_SIDE, Axis, Raster

Steps = Iterator[tuple[Operation, Form]]


def operations_of(node: Node, form: Form) -> Steps:
    """In turn, each with the form that it gives."""
    if node.kind == "Scale":
        return iter([(Gain(form.each(node, "scale")), form)])
    if node.kind in ("Affine", "Linear"):
        return _dense(node, form)
    return _conv(node, form) if node.kind.startswith("Conv") else _pool(node, form)


def check_size(node: Node, size: int) -> None:
    if size > MOST_VALUES_A_STEP:
        raise node.refusal(f"gives {size:,} values; allowed: at most {MOST_VALUES_A_STEP:,}")


def reordered(form: Form, layout: Layout) -> Steps:
    """Nothing, where the stream has this layout's order already."""
    order = layout.to_stream(form.layout.from_stream(np.arange(layout.size)))
    if (order != np.arange(layout.size)).any():
        yield Reorder(order), Form(form.shape, layout)


def _weights(node: Node, axes: int) -> Floats:
    weights = node.floats("weight")
    while weights.ndim > axes and len(weights) == 1:
        weights = weights[0]
    if weights.ndim != axes:
        raise node.refusal(f"has weights of shape {weights.shape}; they need {axes} axes")
    if weights.size > MOST_LAYER_WEIGHTS:
        raise node.refusal(
            f"has {weights.size:,} weights; allowed: at most {MOST_LAYER_WEIGHTS:,} a layer"
        )
    return weights


def _bias(node: Node, form: Form) -> Steps:
    biases, layout = node.floats("bias", 0).ravel(), form.layout
    if len(biases) not in (1, layout.channels):
        raise node.refusal(f"has {len(biases)} biases for {layout.channels} outputs")
    if biases.any():
        yield Bias(np.resize(biases, layout.size)), form


def _dense(node: Node, form: Form) -> Steps:
    weights = _weights(node, 2)
    if weights.shape[1] != form.layout.size:
        raise node.refusal(f"takes {weights.shape[1]} values, and gets {form.shape}")
    output = Form((len(weights),), Layout(len(weights)))
    yield Dense(node, form.layout.to_stream(weights)), output
    yield from _bias(node, output)


def _map_layout(node: Node, form: Form, axes: int) -> Layout:
    if len(form.shape) != 1 + axes:
        raise node.refusal(f"needs channels and {axes} more axes, and gets {form.shape}")
    return Layout.of_map(form.shape)


def _slide(
    node: Node, form: Form, axes: Sequence[tuple[int, int, int]], channels: int
) -> tuple[Raster, Form]:
    """`axes` are each a kernel, stride and padding."""
    sizes, all_axes = Layout.of_map(form.shape)[1:], [(1, 1, 0), *axes][-2:]
    raster = Raster(*(Axis(size, *own) for size, own in zip(sizes, all_axes, strict=True)))
    is_large = max(axis.kernel for axis in raster) > MOST_KERNEL_SIDE
    if min(raster.shape) < 1 or (is_large and not ("Pool" in node.kind and is_global(raster))):
        raise node.refusal(
            f"has a window of {[kernel for kernel, *_ in axes]} on {form.shape}; allowed: "
            f"one that fits, of at most {MOST_KERNEL_SIDE} a side"
        )
    check_size(node, channels * raster.windows)
    return raster, Form((channels, *raster.shape[-len(axes) :]), Layout(channels, *raster.shape))


def _conv(node: Node, form: Form) -> Steps:
    count = int(node.kind[-2])
    layout, weights = _map_layout(node, form, count), _weights(node, 2 + count)
    [groups] = node.sizes("groups", 1, 1, 1)
    if weights.shape[1] * groups != layout.channels or len(weights) % groups:
        raise node.refusal(
            f"has weights of shape {weights.shape} in {groups} groups, and gets "
            f"{layout.channels} channels"
        )
    named = node.fields.get("padding")
    named = named if isinstance(named, str) and named in ("same", "valid") else None
    paddings = [0] * count if named else node.sizes("padding", count, 0, 0)
    strides, dilations = (node.sizes(field, count, 1, 1) for field in ("stride", "dilation"))
    if named == "same" and max(strides) > 1:
        raise node.refusal(
            f"has the padding 'same' at a stride of {max(strides)}, which frameworks place "
            "differently; give the padding in pixels"
        )
    axes = []
    for n in range(count):
        # Zeros in the kernel stand for its dilation, and for padding that is uneven or wide.
        span = (weights.shape[2 + n] - 1) * dilations[n] + 1
        extra = max(0, paddings[n] - span + 1)
        front, back = (1 - span % 2, 0) if named == "same" else (extra, extra)
        kernel = front + span + back
        axes.append((kernel, strides[n], kernel // 2 if named == "same" else paddings[n] + extra))
        if kernel <= MOST_KERNEL_SIDE:
            spread = np.zeros((*weights.shape[: 2 + n], kernel, *weights.shape[3 + n :]))
            taps = slice(front, front + span, dilations[n])
            spread.swapaxes(0, 2 + n)[taps] = weights.swapaxes(0, 2 + n)
            weights = spread
    raster, output = _slide(node, form, axes, len(weights))
    yield from reordered(form, layout)
    yield Conv(node, np.moveaxis(weights, 1, -1).reshape(len(weights), -1), raster, groups), output
    yield from _bias(node, output)


def _pool(node: Node, form: Form) -> Steps:
    layout, kernel = _map_layout(node, form, 2), node.sizes("kernel_size", 2, 1)
    stride = node.sizes("stride", 2, 1) if "stride" in node.fields else kernel
    axes = list(zip(kernel, stride, node.sizes("padding", 2, 0, 0), strict=True))
    raster, output = _slide(node, form, axes, layout.channels)
    if any(axis.padding >= axis.kernel for axis in raster):
        raise node.refusal("has windows that hold only padding; pad by less than the window")
    yield from reordered(form, layout)
    yield MaxPool(raster) if node.kind == "MaxPool2d" else SumPool(node, raster), output
    if node.kind == "AvgPool2d":
        yield Gain(np.array([1 / prod(kernel)])), output
