"""Pictures of a network's spikes, for its report."""

from base64 import b64encode
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

import numpy as np
from PIL import Image

from snnrtl.models.network import trace
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.tb.common.arrays import Array

_MOST_ROWS, _MOST_STEPS, _MOST_SAMPLES = 160, 1000, 32


class Raster(NamedTuple):
    title: str
    png: str  # in base64
    shown: int  # neurons, evenly spread
    size: int


def rasters(network: NetworkSpec, stream: Array) -> Iterator[Raster]:
    """Of the first sample; or of the first few, where each is a single step."""
    part = stream[:_MOST_SAMPLES] if stream.shape[1] == 1 else stream[:1, :_MOST_STEPS]
    yield _raster("input", part)
    for n, (values, _) in enumerate(trace(network.layers, part, network.sources)):
        if isinstance(network.layers[n], NeuronLayerSpec):
            yield _raster(f"layer {n}", values)


def _raster(title: str, values: Array) -> Raster:
    size = values.shape[2]
    rows = np.linspace(0, size - 1, min(size, _MOST_ROWS)).round().astype(int)
    levels = np.abs(values.reshape(-1, size).T[rows].astype(float))
    shades = 255 - 255 * np.sqrt(levels / max(levels.max(), 1))
    Image.fromarray(shades.astype(np.uint8)).save(file := BytesIO(), "png")
    return Raster(title, b64encode(file.getvalue()).decode(), len(rows), size)
