"""Turns the weighted and pooling terms into nodes of the float graph."""

from dataclasses import replace

import numpy as np

from snnrtl.compiler.frontend.linear_nodes import operations_of
from snnrtl.compiler.frontend.pytorch.events import Array, Numbers, Sliding
from snnrtl.compiler.frontend.pytorch.origin import Origin
from snnrtl.compiler.frontend.pytorch.streams import Edge, Streams, flat, form_of, stream_places
from snnrtl.compiler.frontend.pytorch.terms import NOTHING, Across, Product, Slide
from snnrtl.compiler.layout import Form, Layout
from snnrtl.compiler.nodes import Node
from snnrtl.compiler.operations import Conv, Dense, Gain, SumPool
from snnrtl.errors import InputError
from snnrtl.spec.shared.layer import MOST_LAYER_WEIGHTS
from snnrtl.spec.shared.raster import MOST_KERNEL_SIDE, MOST_PIXELS_A_SIDE


def _as_in_nir(
    streams: Streams, origin: Origin, node: int, form: Form, kind: str, **fields: object
) -> int:
    """By the rules and within the limits of NIR's node of that kind."""
    given = Node(origin.node.name, kind, {k: v for k, v in fields.items() if v is not None})
    try:
        steps = list(operations_of(given, form))
    except InputError as error:
        raise origin.refusal(str(error).removeprefix(str(given.refusal("")))) from None
    if kind == "MaxPool2d" and streams.nodes[node].form.layout != form.layout:
        # A maximum compares the values of a channel, so its source must know its channels.
        node = streams.add(origin, Gain(np.ones(1)), form, node)
    for operation, result in steps:
        if isinstance(operation, Dense | Conv | SumPool):
            operation = replace(operation, node=origin.node)
        node = streams.add(origin, operation, result, node)
    return node


def _spread(origin: Origin, weights: Array, places: Numbers, size: int) -> Array:
    """Weights for all `size` inputs, from those for the ones at these places."""
    if np.array_equal(places, np.arange(size)):
        return weights
    if (count := weights.size // len(places) * size) > MOST_LAYER_WEIGHTS:
        raise origin.refusal(f"needs {count:,} weights; allowed: at most {MOST_LAYER_WEIGHTS:,}")
    spread = np.zeros((size, len(weights), *weights.shape[2:]))
    np.add.at(spread, places[places != NOTHING], weights.swapaxes(0, 1)[places != NOTHING])
    return spread.swapaxes(0, 1)


def product(streams: Streams, origin: Origin, kind: Product, edge: Edge) -> Edge:
    (outputs, inputs), source = kind.weights.shape, streams.nodes[edge.node]
    if (runs := len(edge.places) // inputs) == 1:
        weights = _spread(origin, kind.weights, edge.places, source.size)
        own = flat(source.size)
        node = _as_in_nir(streams, origin, edge.node, own, "Affine", weight=weights, bias=kind.bias)
        return Edge(node, np.arange(outputs))
    # The runs are the pixels of a 1x1 convolution.
    sides = source.form.layout[1:] if source.form.layout.pixels == runs else (1, runs)
    sliding = Sliding(sides, *[(1, 1)] * 3, *[(0, 0)] * 2)
    conv = Slide("conv", inputs, sliding, kind.weights[:, :, None, None], kind.bias)
    by_channel = edge._replace(places=edge.places.reshape(runs, inputs).T.ravel())
    return Edge(slide(streams, origin, conv, by_channel).node, np.arange(runs * outputs))


def map_form(kind: Slide) -> Form:
    shape = kind.channels, *kind.sliding.sizes
    return Form(shape, Layout.of_map(shape))


def slide(streams: Streams, origin: Origin, kind: Slide, edge: Edge) -> Edge:
    form, sliding, node = map_form(kind), kind.sliding, edge.node
    order, own = form.layout.to_stream(edge.places), streams.form(edge).layout
    if kind.weights is None:
        node = streams.arranged(origin, node, order, form)
        kernel, stride, padding = (
            (spare, *each)[-2:]
            for spare, each in ((1, sliding.kernel), (1, sliding.stride), (0, sliding.front))
        )
        node = _pool(streams, origin, kind.mode, node, form.layout, kernel, stride, padding)
        return Edge(node, stream_places(streams.nodes[node].form))
    weights, padding = _evenly_padded(kind.weights, sliding)
    picked = streams.channels_of(node, order, form.layout)
    if picked and kind.groups == 1 and own.pixels == form.layout.pixels:
        weights = _spread(origin, weights, picked[0], own.channels)
        form = map_form(kind._replace(channels=own.channels))
    else:
        node = streams.arranged(origin, node, order, form)
    fields = {"weight": weights, "bias": kind.bias, "groups": kind.groups, "padding": padding}
    name = f"Conv{len(sliding.sizes)}d"
    node = _as_in_nir(streams, origin, node, form, name, stride=sliding.stride, **fields)
    return Edge(node, stream_places(streams.nodes[node].form))


def _evenly_padded(weights: Array, sliding: Sliding) -> tuple[Array, tuple[int, ...]]:
    """Zeros in the kernel stand for its dilation, and for the padding that one side lacks."""
    padding = tuple(map(max, sliding.front, sliding.back))
    if max(sliding.dilation) == 1 and sliding.front == sliding.back:
        return weights, padding
    sides, taps = [], []
    axes = zip(sliding.kernel, sliding.dilation, sliding.front, sliding.back, strict=True)
    for (kernel, dilation, front, back), both in zip(axes, padding, strict=True):
        span = (kernel - 1) * dilation + 1
        sides.append(span + 2 * both - front - back)
        taps.append(slice(both - front, both - front + span, dilation))
    spread = np.zeros((*weights.shape[:2], *sides))
    spread[:, :, *taps] = weights
    return spread, padding


def _pool(
    streams: Streams,
    origin: Origin,
    mode: str,
    node: int,
    layout: Layout,
    kernel: tuple[int, ...],
    stride: tuple[int, ...],
    padding: tuple[int, ...] = (0, 0),
) -> int:
    fields = {"kernel_size": kernel, "stride": stride, "padding": padding}
    form = Form(tuple(layout), layout)
    return _as_in_nir(streams, origin, node, form, f"{mode.title()}Pool2d", **fields)


def across(streams: Streams, origin: Origin, kind: Across, edge: Edge) -> Edge:
    """A pool, where each run lies at even distances on the stream."""
    own, length = streams.form(edge).layout, kind.length
    runs = np.sort(edge.places.reshape(-1, length), axis=1)
    channels = int(runs[0, 1] - runs[0, 0])
    rows = own.size // length // max(channels, 1)
    if (
        streams.is_whole(edge)
        and (np.diff(runs, axis=1) == channels).all()
        and (rows == 1 or (length <= MOST_KERNEL_SIDE and rows <= MOST_PIXELS_A_SIDE))
    ):
        is_global = (channels, length) == (own.channels, own.pixels)
        layout = own if is_global else Layout(channels, rows, length)
        kernel = own[1:] if is_global else (1, length)
        stride = (1, 1) if rows == 1 else kernel
        node = _pool(streams, origin, kind.mode, edge.node, layout, kernel, stride)
        if rows == own.pixels:  # it ran over channels, and the map stays
            streams.nodes[node] = streams.nodes[node]._replace(
                form=form_of(own._replace(channels=channels))
            )
        return Edge(node, runs[:, 0] // (channels * length) * channels + runs[:, 0] % channels)
    if kind.mode == "sum":
        if (count := len(runs) * own.size) > MOST_LAYER_WEIGHTS:
            raise origin.refusal(
                f"sums values that only {count:,} weights can gather; allowed: at most "
                f"{MOST_LAYER_WEIGHTS:,}. Use a pool or a convolution"
            )
        weights = np.zeros((len(runs), own.size + 1))
        np.add.at(weights, (np.arange(len(runs))[:, None], runs), 1)
        all_values = edge._replace(places=np.arange(own.size))
        return product(streams, origin, Product(weights[:, :-1], None), all_values)
    layout = Layout(len(runs), 1, length)
    node = streams.arranged(origin, edge.node, runs.T.ravel(), form_of(layout))
    node = _pool(streams, origin, "max", node, layout, (1, length), (1, 1))
    return Edge(node, np.arange(len(runs)))
