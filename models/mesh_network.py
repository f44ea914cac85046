"""What each core of a mesh receives, and what one packet for each target would cost.

The outputs are those of the same network on one core: see `network.py`.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from snnrtl.models.execution import Samples
from snnrtl.models.network import LayerOutput, trace
from snnrtl.spec.mesh_network import Core, MeshNetworkSpec
from snnrtl.spec.shared.grid import Node


def stage_outputs(spec: MeshNetworkSpec, inputs: Samples) -> Iterator[LayerOutput]:
    """The host's, which is the input; then each stage's, with the saturations since the last."""
    yield LayerOutput(inputs)
    results, saturations = {stage[0].source for stage in spec.stages}, 0
    for n, output in enumerate(trace(spec.layers, inputs, spec.sources)):
        saturations += output.saturations
        if n in results:
            yield LayerOutput(output.values, saturations)
            saturations = 0


def a_core_saturates(spec: MeshNetworkSpec, inputs: Samples) -> bool:
    """A map that is split by rows lacks the neurons whose spikes no window takes."""
    return any(
        output.saturations
        for stage, sent in zip(spec.stages[1:], stage_outputs(spec, inputs), strict=False)
        for core in stage
        if (own := core.network)
        for output in trace(own.layers, received(core, sent.values), own.sources)
    )


def received(core: Core, sent: Samples) -> Samples:
    before, after = max(0, -core.inputs.start), max(0, core.inputs.stop - sent.shape[2])
    own = sent[..., max(0, core.inputs.start) : core.inputs.stop]
    return np.pad(own, ((0, 0), (0, 0), (before, after)))


def unicast_flits(spec: MeshNetworkSpec, inputs: Samples) -> Counter[tuple[Node, str]]:
    """On each link: a flit for each set bit and sink, for each marker, and for each credit."""
    flits = Counter[tuple[Node, str]]()
    for stage, sent in zip(spec.stages, stage_outputs(spec, inputs), strict=True):
        steps = sent.values.shape[0] * sent.values.shape[1]
        for core in stage:
            bits = sent.values.astype(np.int64) % (1 << core.output.bits)
            largest = bits[..., core.outputs.start : core.outputs.stop].max(axis=2)
            markers = int(np.maximum(np.frexp(largest)[1], 1).sum())
            for sink in spec.sinks(core):
                share = core.shares_with(sink)
                spikes = int(np.bitwise_count(bits[..., share.start : share.stop]).sum())
                flits.update(dict.fromkeys(spec.grid.path(core.node, sink.node), spikes + markers))
                flits.update(dict.fromkeys(spec.grid.path(sink.node, core.node), steps))
    return flits
