"""One run of each step's values."""

from snnrtl.models.execution import NodeModel
from snnrtl.spec.slice_layer import SliceLayerSpec


def model(spec: SliceLayerSpec) -> NodeModel:
    return lambda inputs: inputs[..., spec.start : spec.start + spec.outputs]
