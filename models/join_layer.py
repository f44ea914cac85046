"""The sum of the sources, each times a power of two; or their values in turn, pixel by pixel."""

import numpy as np

from snnrtl.models.execution import NodeModel, Samples
from snnrtl.spec.join_layer import JoinLayerSpec


def model(spec: JoinLayerSpec) -> NodeModel:
    def add(*sources: Samples) -> Samples:
        terms = zip(sources, spec.source_shifts, strict=True)
        first, *others = (values.astype(np.int64) * 2**shift for values, shift in terms)
        total: Samples = sum(others, first)
        return total

    def concatenate(*sources: Samples) -> Samples:
        steps = sources[0].shape[:2]
        maps = [each.reshape(*steps, spec.pixels, each.shape[2] // spec.pixels) for each in sources]
        return np.concatenate(maps, axis=3, dtype=np.int64).reshape(*steps, spec.output.size)

    return add if spec.mode == "sum" else concatenate
