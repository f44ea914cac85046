"""Works out the shapes, and turns the chain's nodes into stages of plain operations."""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.frontend.chain import SPIKING, Chain, Link, find_chain
from snnrtl.compiler.frontend.nodes import Floats, Graph, Node
from snnrtl.compiler.operations import Bias, Conv, Dense, Gain, Layout, Operation, Pool
from snnrtl.errors import InputError
from snnrtl.spec.network import MOST_LAYERS
from snnrtl.spec.shared.layer import MOST_LAYER_WEIGHTS, MOST_VALUES_A_STEP
from snnrtl.spec.shared.raster import MOST_KERNEL_SIDE, Axis, Raster

_MOST_AXES = 8


class Form(NamedTuple):
    """The shape that NIR sees, and the order in which the stream carries it."""

    shape: tuple[int, ...]
    layout: Layout

    def each(self, node: Node, field: str, default: float | None = None, **more: bool) -> Floats:
        """A field's value for each place, given for all, for each channel, or in full."""
        given = node.floats(field, default, **more)
        if given.size == self.layout.size:
            return self.layout.to_stream(given.ravel())
        while given.ndim > len(self.shape) and len(given) == 1:
            given = given[0]
        by_channel = given.reshape(-1, *[1] * (len(self.shape) - 1))
        if given.ndim == 1 < len(given) == self.shape[0] == self.shape[-1] and np.ptp(given):
            raise node.refusal(
                f"has {field} of shape {given.shape}, which may be for the channels or the columns "
                f"of {self.shape}; for channels, give it the shape {by_channel.shape}"
            )
        for option in (given, by_channel):
            sizes = zip(option.shape[::-1], self.shape[::-1], strict=False)
            if option.ndim <= len(self.shape) and all(own in (1, size) for own, size in sizes):
                return self.layout.to_stream(np.broadcast_to(option, self.shape).ravel())
        raise node.refusal(f"has {field} of shape {given.shape}, and its input has {self.shape}")


class Stage(NamedTuple):
    operations: list[Operation]
    neurons: Node | None
    feedback: list[Operation] | None
    input: Form
    output: Form


class Normalised(NamedTuple):
    stages: list[Stage]
    assumptions: list[str]


def normalise(graph: Graph) -> Normalised:
    chain = find_chain(graph)
    if len(chain.links) > MOST_LAYERS // 4:
        raise InputError(f"there are {len(chain.links)} layers; allowed: {MOST_LAYERS // 4}")
    for link in chain.links:
        ends_chain = link is chain.links[-1] and link.feedback is None
        if link.neurons and link.neurons.kind not in SPIKING and not ends_chain:
            raise link.neurons.refusal(
                "does not spike, and only spikes travel between layers; it may be the last node"
            )
    count = min(chain.source.floats("shape").size, _MOST_AXES)
    declared, failures = tuple(chain.source.sizes("shape", count, 1)), []
    # Exporters leave axes of the batch, or of time, in front.
    for first in range(len(declared)):
        walk = _Walk(chain, declared[first:])
        try:
            stages = list(walk.stages())
            _check_output(chain.sink, stages[-1].output.shape, prod(declared[:first]))
        except InputError as error:
            failures.append((walk.nodes_passed, -first, error))
            continue
        notes = [
            f"{node.label} does not lead to the output, and is left out" for node in chain.unused
        ]
        if first:
            notes.append(
                f"the input's shape is {declared[first:]}; the rest of {declared} is a batch"
            )
        return Normalised(stages, notes)
    raise max(failures, key=lambda failure: failure[:2])[2]


def _check_output(sink: Node, shape: tuple[int, ...], batch: int) -> None:
    """A shape that differs shows that the file lacks an operation, or that we misread one."""
    if not np.size(sink.fields.get("shape", ())):
        return
    declared = sink.sizes("shape", min(sink.floats("shape").size, _MOST_AXES), 1)
    for first in range(len(declared) + 1):
        if prod(declared[:first]) in (1, batch) and same_shape(declared[first:], shape):
            return
    raise sink.refusal(
        f"has the shape {tuple(declared)}, and the nodes before it give {shape}; export the "
        "network again, with every operation as a module"
    )


def same_shape(one: Sequence[int], other: Sequence[int]) -> bool:
    """But for axes of 1; or one is the other, flattened."""
    one, other = ([size for size in shape if size != 1] for shape in (one, other))
    return prod(one) == prod(other) and (one == other or min(len(one), len(other)) <= 1)


def _as_map(shape: Sequence[int]) -> Layout:
    return Layout(shape[0], *[1] * (3 - len(shape)), *shape[1:])


class _Walk:
    def __init__(self, chain: Chain, shape: tuple[int, ...]) -> None:
        self.chain, self.nodes_passed = chain, 0
        kinds = (node.kind for link in chain.links for node in link.linear if node.kind != "Scale")
        is_map = next(kinds, "").endswith(("1d", "2d")) and len(shape) <= 3
        self.form = Form(shape, _as_map(shape) if is_map else Layout(prod(shape)))

    def stages(self) -> Iterator[Stage]:
        self._check_size(self.chain.source)
        return map(self._stage, self.chain.links)

    def _stage(self, link: Link) -> Stage:
        taken, operations = self.form, self._operations(link.linear)
        given, feedback = self.form, None
        if link.neurons:
            for field in ("tau", "tau_mem", "r", "v_threshold"):
                given.each(link.neurons, field, 0, infinite=True)
        if link.neurons and link.feedback is not None:
            # A node that the input passes too adds its bias once.
            shared = {node.name for node in link.linear}
            feedback = [
                each
                for each in self._operations(link.feedback)
                if not (isinstance(each, Bias) and each.node.name in shared)
            ]
            if self.form.layout.size != given.layout.size:
                raise link.neurons.refusal(f"of shape {given.shape} is fed back {self.form.shape}")
            if self.form.layout != given.layout:
                order = given.layout.to_stream(
                    self.form.layout.from_stream(np.arange(given.layout.size))
                )
                feedback.append(Dense(link.neurons, np.eye(len(order))[order]))
            self.form = given
        return Stage(operations, link.neurons, feedback, taken, given)

    def _operations(self, nodes: Sequence[Node]) -> list[Operation]:
        makers: dict[str, Callable[[Node], Iterator[Operation]]] = {
            **dict.fromkeys(("Affine", "Linear"), self._dense),
            **dict.fromkeys(("Conv1d", "Conv2d"), self._conv),
            **dict.fromkeys(("SumPool2d", "AvgPool2d"), self._pool),
        }
        operations: list[Operation] = []
        for node in nodes:
            if node.kind == "Flatten":
                self.form = self.form._replace(shape=(self.form.layout.size,))
            elif node.kind == "Scale":
                operations.append(Gain(node, self.form.each(node, "scale")))
            else:
                operations += makers[node.kind](node)
            self.nodes_passed += 1
        return operations

    def _check_size(self, node: Node) -> None:
        if (size := self.form.layout.size) > MOST_VALUES_A_STEP:
            raise node.refusal(f"gives {size:,} values; allowed: at most {MOST_VALUES_A_STEP:,}")

    def _weights(self, node: Node, axes: int) -> Floats:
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

    def _bias(self, node: Node) -> Iterator[Operation]:
        given, layout = node.floats("bias", 0).ravel(), self.form.layout
        if len(given) not in (1, layout.channels):
            raise node.refusal(f"has {len(given)} biases for {layout.channels} outputs")
        if given.any():
            yield Bias(node, np.resize(given, layout.size))

    def _dense(self, node: Node) -> Iterator[Operation]:
        weights, layout = self._weights(node, 2), self.form.layout
        if weights.shape[1] != layout.size:
            raise node.refusal(f"takes {weights.shape[1]} values, and gets {self.form.shape}")
        self.form = Form((len(weights),), Layout(len(weights)))
        yield Dense(node, layout.to_stream(weights))
        yield from self._bias(node)

    def _slide(self, node: Node, axes: Sequence[tuple[int, int, int]], channels: int) -> Raster:
        """`axes` are each a kernel, stride and padding."""
        layout, all_axes = self.form.layout, [(1, 1, 0), *axes][-2:]
        raster = Raster(*(Axis(size, *own) for size, own in zip(layout[1:], all_axes, strict=True)))
        if min(raster.shape) < 1 or max(axis.kernel for axis in raster) > MOST_KERNEL_SIDE:
            raise node.refusal(
                f"has a window of {[kernel for kernel, *_ in axes]} on {self.form.shape}; allowed: "
                f"one that fits, of at most {MOST_KERNEL_SIDE} a side"
            )
        self.form = Form((channels, *raster.shape[-len(axes) :]), Layout(channels, *raster.shape))
        self._check_size(node)
        return raster

    def _need_map(self, node: Node, axes: int) -> Layout:
        shape, layout = self.form
        if len(shape) != 1 + axes or layout != _as_map(shape):
            raise node.refusal(f"needs channels and {axes} more axes, and gets {shape}")
        return layout

    def _conv(self, node: Node) -> Iterator[Operation]:
        count = int(node.kind[-2])
        layout, weights = self._need_map(node, count), self._weights(node, 2 + count)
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
            axes.append(
                (kernel, strides[n], kernel // 2 if named == "same" else paddings[n] + extra)
            )
            if kernel <= MOST_KERNEL_SIDE:
                spread = np.zeros((*weights.shape[: 2 + n], kernel, *weights.shape[3 + n :]))
                taps = slice(front, front + span, dilations[n])
                spread.swapaxes(0, 2 + n)[taps] = weights.swapaxes(0, 2 + n)
                weights = spread
        raster = self._slide(node, axes, len(weights))
        yield Conv(node, np.moveaxis(weights, 1, -1).reshape(len(weights), -1), raster, groups)
        yield from self._bias(node)

    def _pool(self, node: Node) -> Iterator[Operation]:
        layout, kernel = self._need_map(node, 2), node.sizes("kernel_size", 2, 1)
        stride = node.sizes("stride", 2, 1) if "stride" in node.fields else kernel
        axes = list(zip(kernel, stride, node.sizes("padding", 2, 0, 0), strict=True))
        yield Pool(node, self._slide(node, axes, layout.channels))
        if node.kind == "AvgPool2d":
            yield Gain(node, np.array([1 / prod(kernel)]))
