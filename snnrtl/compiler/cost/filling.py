"""The cycles that a run takes beyond its steps' own, while the first passes through the layers."""

from collections.abc import Sequence

from snnrtl.compiler.cost import held_steps
from snnrtl.compiler.cost.timing import depth
from snnrtl.compiler.cost.workload import Workload
from snnrtl.spec.shared.graph import PORT, Graph
from snnrtl.spec.shared.map_layer import MapLayerSpec


def filling_cycles(graph: Graph, workload: Workload, own: Sequence[float], pace: float) -> float:
    """`own` has each layer's cycles a step, and `pace` is the network's."""
    steps = {n: each.values.shape[1] for n, each in workload.streams.items()}
    # When each stream's first step begins and ends.
    times = {PORT: (0.0, float(workload.streams[PORT].beats(graph.port).mean()))}
    stepping = 0.0
    for n, layer in enumerate(graph.layers):
        earlier = [times[source] for source in graph.sources[n] if source < n] or [(0.0, 0.0)]
        begin, end = (max(each) + depth(layer) for each in zip(*earlier, strict=True))
        runs = max(steps[n], steps[graph.sources[n][0]])
        work, stepping = own[n] * workload.steps / runs, max(stepping, own[n] * (runs > 1))
        if held_steps(layer):
            begin, end = end + max(0, work - layer.output.beats), end + work
        elif isinstance(layer, MapLayerSpec):
            rows = layer.raster.rows
            lag = min(1, (rows.kernel - rows.padding) / rows.size)
            begin, end = begin + lag * (end - begin), end + lag * work
        times[n] = begin, max(end, begin + work * (not held_steps(layer)))
    later_steps = (graph.repeats or 1) - 1
    return max(0, times[len(own) - 1][1] + later_steps * (stepping - pace) - pace)
