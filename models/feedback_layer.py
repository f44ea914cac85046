"""The source's step before, and zeros in a sample's first step."""

import numpy as np

from snnrtl.models.execution import NodeModel, Samples
from snnrtl.spec.feedback_layer import FeedbackLayerSpec


def model(spec: FeedbackLayerSpec) -> NodeModel:
    """For a source whose steps are known already."""
    held: Samples = np.zeros((1, 1, spec.size), np.int64)

    def shift(inputs: Samples) -> Samples:
        nonlocal held
        steps = np.concatenate([np.broadcast_to(held, (len(inputs), 1, spec.size)), inputs], axis=1)
        held = steps[:, -1:]
        return steps[:, :-1]

    return shift


def closing_model(spec: FeedbackLayerSpec, samples: int) -> NodeModel:
    """For a source that comes later, of which `execute` brings the step before."""
    zeros = np.zeros((samples, 1, spec.size), np.int64)
    return lambda before: zeros if before is None else before
