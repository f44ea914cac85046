"""How deep the queues between layers must be.

Where branches meet again, each must hold what the fork sends while the others are still on their
way. So an input of a join gets room for the most that any other input can lag behind their common
fork, and for the most that its own branch can run ahead of it. Then no branch is full while another
is empty, which is the only way for the graph to deadlock.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from itertools import product
from math import ceil
from operator import and_
from typing import NamedTuple

from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.delay_layer import DelayLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.feedback_layer import FeedbackLayerSpec
from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.repeat_layer import RepeatLayerSpec
from snnrtl.spec.scale_layer import ScaleLayerSpec
from snnrtl.spec.shared.chain_cycles import CYCLES_THROUGH_A_LAYER
from snnrtl.spec.shared.graph import PORT, ByInput, Edge, Graph
from snnrtl.spec.shared.kinds import ELEMENTWISE
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.spec.shared.map_layer import MapLayerSpec
from snnrtl.spec.shared.raster import Axis, Raster
from snnrtl.spec.slice_layer import SliceLayerSpec

BEATS_IN_A_LAYER = 2  # at the least: each ends in a skid buffer
STEPS_IN_A_DENSE_LAYER = 2  # one arrives while another is summed
WINDOWS_IN_AN_ACCUMULATOR = 3  # and a third is read
CYCLES_THROUGH_A_DELAY = 6
CYCLES_THROUGH_A_READOUT = 6
SAMPLES_IN_A_REPEAT = 2
_BEGIN_STEPS = FeedbackLayerSpec | RepeatLayerSpec  # each gives steps that it has stored
_START = PORT - 1  # stands before those and the port


class _Skew(NamedTuple):
    """How far an output can be from an input. Each has got through some share of its steps."""

    lag: Fraction = Fraction()  # steps behind, when it has given all that it can
    cycles: int = 0  # and as many cycles more, when it is at full speed
    lead: Fraction = Fraction()  # steps ahead, when it has taken all that it can

    def then(self, other: "_Skew") -> "_Skew":
        return _Skew(self.lag + other.lag, self.cycles + other.cycles, self.lead + other.lead)


def _worst(skews: list[_Skew]) -> _Skew:
    return _Skew(*map(max, zip(_Skew(), *skews, strict=True)))


def _turning_points(axis: Axis) -> set[int]:
    """The windows between which a lag changes evenly: the ends, and where padding begins."""
    inside = (axis.size + axis.padding - axis.kernel) // axis.stride
    return {n for n in (0, inside, inside + 1, axis.windows - 1) if 0 <= n < axis.windows}


def _window_skew(raster: Raster) -> _Skew:
    rows, columns = raster
    pixels, gaps = rows.size * columns.size, []
    for y, x in product(*map(_turning_points, raster)):
        row, column = (n * a.stride + a.kernel - a.padding for n, a in ((y, rows), (x, columns)))
        needed = min(pixels, (row - 1) * columns.size + min(column, columns.size))
        gaps.append(Fraction(needed, pixels) - Fraction(y * columns.windows + x, raster.windows))
    # The last window waits for the last pixel, which may end the sample.
    lag = max(*gaps, Fraction(1, raster.windows))
    return _Skew(lag, CYCLES_THROUGH_A_LAYER, max(Fraction(), -min(gaps)))


def _turn(layer: LayerSpec) -> Fraction:
    """How far apart the sources of a join can be."""
    if isinstance(layer, JoinLayerSpec) and layer.takes_turns:
        return Fraction(1, layer.pixels)
    return Fraction()


def _layer_skew(layer: LayerSpec) -> _Skew:
    match layer:
        case LayerSpec(follows_events=True):
            # One event can end a step's silence, at either end of the layer.
            return _Skew(Fraction(STEPS_IN_A_DENSE_LAYER), CYCLES_THROUGH_A_LAYER, Fraction(1))
        case DenseLayerSpec():
            return _Skew(Fraction(STEPS_IN_A_DENSE_LAYER), CYCLES_THROUGH_A_LAYER)
        case ConvLayerSpec() if layer.parallel:
            waiting = Fraction(WINDOWS_IN_AN_ACCUMULATOR, layer.raster.windows)
            waiting += Fraction(bool(layer.input_lanes), layer.height)  # for the end of a row
            return _window_skew(layer.raster).then(_Skew(waiting))
        case MapLayerSpec():
            return _window_skew(layer.raster)
        case JoinLayerSpec():
            return _Skew(_turn(layer), layer.stages + BEATS_IN_A_LAYER, _turn(layer))
        case SliceLayerSpec():
            lag = Fraction(layer.start, layer.size) + Fraction(1, layer.output.beats)
            return _Skew(lag, layer.longest_silence, 1 - Fraction(layer.stop, layer.size))
        case ReadoutLayerSpec():
            return _Skew(Fraction(1), CYCLES_THROUGH_A_READOUT)
        case RecurrentLayerSpec():
            return _Skew(cycles=layer.cells.longest_silence + BEATS_IN_A_LAYER)
        case DelayLayerSpec():
            return _Skew(cycles=CYCLES_THROUGH_A_DELAY)
        case NeuronLayerSpec() | ScaleLayerSpec():
            return _Skew(cycles=layer.longest_silence)
    # Any layer gives a step's output once it has that step's input.
    return _Skew(Fraction(1), CYCLES_THROUGH_A_LAYER + layer.output.beats)


def _link_skew(graph: Graph, edge: Edge) -> _Skew:
    """Of the converters, if there are any."""
    offered, taken = graph.stream(edge.source), graph.taken(edge)
    if offered.sparse or taken.sparse:
        return _Skew(Fraction(1), CYCLES_THROUGH_A_LAYER, Fraction(1))
    widens, narrows = offered.lanes % taken.lanes > 0, taken.lanes % offered.lanes > 0
    return _Skew(Fraction(widens, taken.beats), widens, Fraction(narrows, offered.beats))


def _private_path(graph: Graph, edge: Edge) -> list[Edge]:
    """An edge and those before it, back to where the branch forks, joins or begins."""
    path = [edge]
    while (n := path[-1].source) != PORT and not graph.forks(n):
        is_read_out = isinstance(graph.layers[path[-1].taker], ReadoutLayerSpec)
        if is_read_out or isinstance(graph.layers[n], JoinLayerSpec | _BEGIN_STEPS):
            break
        path += graph.into(n)
    return path


def _is_free(graph: Graph, path: list[Edge]) -> bool:
    """Whether it has a layer that begins steps to itself, so that it holds up no other branch."""
    n, taker, _ = path[-1]
    is_own = n != PORT and not graph.forks(n) and graph.phases[n] == graph.phases[taker]
    return is_own and isinstance(graph.layers[n], _BEGIN_STEPS)


class Branch(NamedTuple):
    """What one input of a join needs queued on the edges that it has to itself."""

    edges: list[Edge]  # from the join backwards
    safe_steps: Fraction  # on all of them together, so that the graph cannot deadlock
    place: Edge  # where a queue is smallest
    depth: int  # there, in beats of the edge's source, so that the join keeps its full speed


def _branch(graph: Graph, path: list[Edge], need: _Skew) -> Branch:
    steps, cycles, most = need.lag + need.lead, need.cycles, Fraction(1)
    for edge in path[1:]:
        layer = graph.layers[edge.taker]
        has_events = layer.follows_events or graph.stream(edge.source).sparse
        if isinstance(layer, DenseLayerSpec | ReadoutLayerSpec) and not has_events:
            held = _layer_skew(layer).then(_link_skew(graph, edge))
            steps, cycles, most = steps - held.lag - held.lead, cycles - held.cycles, Fraction()
        else:
            steps -= Fraction(BEATS_IN_A_LAYER, layer.output.beats)
    places = path[:1]
    for edge in path[1:]:
        if not isinstance(graph.layers[edge.taker], ELEMENTWISE):
            break
        places.append(edge)
    place = min(places, key=lambda edge: graph.stream(edge.source).bits)
    beats = graph.stream(place.source).beats
    beats_a_cycle = min(Fraction(1), Fraction(beats, graph.taken(path[0]).beats))
    depth = max(0, ceil(steps * beats + max(0, cycles) * beats_a_cycle))
    # No layer waits for a later step. So a branch that holds a whole one never blocks another.
    return Branch(path, min(steps, most), place, depth)


def branches(graph: Graph) -> Iterator[Branch]:
    """Of every join."""
    if all(len(own) == 1 for own in graph.sources):
        return
    skews = {_START: _Skew(), PORT: _Skew()}
    # A bit for each source that lies on every way to a layer.
    dominators = {_START: 1, PORT: 3}
    # What a readout counts from, in samples: all that has been repeated.
    repeated, before_repeats = _Skew(), -1
    for n, layer in enumerate(graph.layers):
        edges = [] if isinstance(layer, _BEGIN_STEPS) else graph.into(n)
        if isinstance(layer, RepeatLayerSpec):
            before = graph.sources[n][0]
            repeated = _worst([repeated, skews[before].then(_Skew(Fraction(SAMPLES_IN_A_REPEAT)))])
            before_repeats &= dominators[before]
        if isinstance(layer, JoinLayerSpec):
            edges = [edge for edge in edges if not _is_free(graph, _private_path(graph, edge))]
        arriving = {edge: skews[edge.source].then(_link_skew(graph, edge)) for edge in edges}
        common = reduce(and_, [dominators[edge.source] for edge in edges] or [1])
        fork = skews[common.bit_length() - 1 + _START]
        for edge in edges if len(edges) > 1 else ():
            others = _worst([skew for other, skew in arriving.items() if other != edge])
            lead = arriving[edge].lead - fork.lead + _turn(layer) * (edge.place > 0)
            need = _Skew(others.lag - fork.lag, others.cycles - fork.cycles, lead)
            yield _branch(graph, _private_path(graph, edge), need)
        skews[n] = _worst([*arriving.values()]).then(_layer_skew(layer)) if edges else _Skew()
        if graph.repeats and isinstance(layer, ReadoutLayerSpec):
            skews[n], common = repeated.then(_layer_skew(layer)), before_repeats
        dominators[n] = common | 1 << n - _START


def _after_a_stride(graph: Graph, edge: Edge) -> int:
    """A stride gives its rows in bursts. A queue evens them out, if the next layer is slow."""
    if edge.source == PORT or isinstance(taker := graph.layers[edge.taker], FeedbackLayerSpec):
        return 0
    source = graph.layers[edge.source]
    return source.burst if source.burst > 1 and taker.step_cycles > source.output.beats else 0


def queue_depths(graph: Graph) -> ByInput:
    """For each input of each layer; 0 is no queue."""
    least = {branch.place: branch.depth for branch in branches(graph)}
    return tuple(
        tuple(max(least.get(edge, 0), _after_a_stride(graph, edge)) for edge in graph.into(n))
        for n in range(len(graph.layers))
    )
