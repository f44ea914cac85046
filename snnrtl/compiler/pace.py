"""The cycles that a step may take, and the least hardware with which a layer keeps to them."""

from collections.abc import Callable, Sequence
from math import gcd
from typing import Literal, NamedTuple, TypeVar

from snnrtl.spec.conv_layer import RADIXES, ConvLayerSpec
from snnrtl.spec.delay_layer import DelayLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.feedback_layer import FeedbackLayerSpec
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.repeat_layer import RepeatLayerSpec
from snnrtl.spec.scale_layer import ScaleLayerSpec
from snnrtl.spec.shared.activity import Activity
from snnrtl.spec.shared.graph import Phase
from snnrtl.spec.shared.kernels import MOST_WEIGHTS
from snnrtl.spec.shared.layer import MOST_LANES, LayerSpec
from snnrtl.spec.shared.map_layer import MapLayerSpec
from snnrtl.spec.slice_layer import SliceLayerSpec

Option = TypeVar("Option")

SET_BITS = 0.3  # of those in use, as in rate-coded images
PLANES_IN_A_STEP = 2  # counts of more than 3 spikes in one step are rare
USUAL_ACCUMULATORS = 128
LEAST_ACCUMULATORS = 16  # fewer would save less than their control costs
USUAL_CYCLES_A_WINDOW = 2
WIDEST_BEAT = 64  # lanes
# Of a sample's cycles, for a layer that runs once in it: that one delays the first step too.
SHARE_FOR_ONE_RUN = 0.75


class Goal(NamedTuple):
    """What the hardware is chosen for. None of it changes an output."""

    speed: float = 1  # 1 is the pace of the slowest layer in its usual form
    on_counts: bool = False
    packing: str = "none"
    engine: Literal["lookup", "events"] | None = None  # of every convolution that can have it

    @property
    def activity(self) -> Activity:
        return Activity(SET_BITS) if self.on_counts else Activity(SET_BITS, PLANES_IN_A_STEP)


class Budget(NamedTuple):
    """One layer's part in the goal."""

    goal: Goal  # on counts, if its one step stands for a whole sample
    runs: int  # the steps that it takes in a sample; 1 for all, where nothing says how many
    pace: float  # the cycles that each of them may take


def expected_cycles(layer: LayerSpec, goal: Goal) -> int:
    """Of a step; an estimate where the spikes decide."""
    match layer:
        case DenseLayerSpec() | ConvLayerSpec():
            return layer.cycles_at(goal.activity)
        case RecurrentLayerSpec(feedback=feedback):
            return layer.step_cycles - feedback.step_cycles + feedback.cycles_at(goal.activity)
    return layer.step_cycles


def budgets(network: NetworkSpec, goal: Goal) -> list[Budget]:
    """For each layer. No choice of engines changes them.

    Running some layers once makes the others no larger: each keeps the hardware that it would
    have if all ran in every step, and the slowest of them sets the cycles of a sample.
    """
    layers, runs = network.layers, _runs(network)
    steps = max(runs)
    goals = [goal._replace(on_counts=True) if count < steps else goal for count in runs]
    usual = list(map(_usual_cycles, layers, goals))
    in_every_step = max(_usual_cycles(layer, goal) for layer in layers)
    sample = max(
        count
        * max(max(own, _narrow_cycles(layer, in_every_step)) / goal.speed, _fewest_cycles(layer))
        for layer, count, own in zip(layers, runs, usual, strict=True)
    )
    paces = [sample / count for count in runs]
    for n, layer in enumerate(layers):
        if runs[n] < steps and not isinstance(layer, RepeatLayerSpec):
            paces[n] = max(paces[n] * SHARE_FOR_ONE_RUN, usual[n] / goal.speed)
    return list(map(Budget, goals, runs, paces))


def _runs(network: NetworkSpec) -> list[int]:
    """The steps that each layer takes in a sample."""
    graph = network.graph
    stops = [layer.stop for layer in graph.layers if isinstance(layer, ReadoutLayerSpec)]
    steps = graph.repeats or max(stops, default=1)
    phases = ([graph.phases[source] for source in sources] for sources in graph.sources)
    return [steps if Phase.STEPPING in own else 1 for own in phases]


def cheapest(options: Sequence[Option], cycles: Callable[[Option], float], pace: float) -> Option:
    """The first that keeps the pace; or else the fastest."""
    return next((each for each in options if cycles(each) <= pace), min(options, key=cycles))


def divisors(number: int, most: int = WIDEST_BEAT) -> list[int]:
    return [size for size in range(1, min(number, most) + 1) if number % size == 0]


def summing_cycles(dense: DenseLayerSpec, goal: Goal, accumulators: int, lanes: int = 1) -> int:
    return dense.summing_cycles(goal.activity.events(dense.input), accumulators, lanes)


def accumulators_for(dense: DenseLayerSpec, goal: Goal, lanes: int, pace: float) -> int:
    """The fewest that keep the pace, if `lanes` of them are read in a cycle."""
    least = min(dense.outputs, LEAST_ACCUMULATORS)
    passes = range(1, min(dense.outputs + 1, MOST_LANES))
    sizes = {-(-dense.outputs // (count * lanes)) * lanes for count in passes}
    options = sorted(size for size in sizes if size <= MOST_LANES)
    options = [size for size in options if size >= least] or options
    return cheapest(options, lambda size: summing_cycles(dense, goal, size, lanes), pace)


def radixes(conv: ConvLayerSpec) -> Sequence[int]:
    """Those that its lookup units can have; none if it has too many weights for them."""
    return RADIXES[: min(conv.input.bits, MOST_WEIGHTS // conv.rows.size)]


def lane_options(layer: LayerSpec) -> list[int]:
    """Of a layer whose only hardware parameter is `lanes`, and that is as fast as it is wide."""
    match layer:
        case DelayLayerSpec() | FeedbackLayerSpec() | ScaleLayerSpec() | JoinLayerSpec(mode="sum"):
            return divisors(layer.output.size)
        case RepeatLayerSpec() | ReadoutLayerSpec():
            return divisors(layer.size)
        case GlobalPoolLayerSpec():
            return divisors(layer.channels)
        case SliceLayerSpec():
            return divisors(gcd(layer.size, layer.start, layer.outputs))
        case JoinLayerSpec():
            pixel, widest = sum(layer.shares), MOST_LANES if layer.pixels > 1 else WIDEST_BEAT
            return [*divisors(gcd(*layer.shares)), *[pixel] * (pixel <= widest)]
    return []


def one_lane_cycles(layer: LayerSpec) -> int:
    """Of a layer that has `lane_options`."""
    return layer.step_cycles * layer.output.lanes


def _fewest_cycles(layer: LayerSpec) -> float:
    """No other layer gains by being faster than this one can ever be."""
    if options := lane_options(layer):
        return one_lane_cycles(layer) / options[-1]
    return layer.raster.padded_pixels if isinstance(layer, MapLayerSpec) else 1


def _narrow_cycles(layer: LayerSpec, pace: float) -> float:
    """Of a layer that follows this pace by its lanes. With one lane it may still be faster."""
    if isinstance(layer, NeuronLayerSpec):
        return min(layer.neurons, pace)
    return min(one_lane_cycles(layer), pace) if lane_options(layer) else 0


def _usual_cycles(layer: LayerSpec, goal: Goal) -> float:
    """Those of a layer that can follow any pace by its lanes do not count."""
    match layer:
        case DenseLayerSpec():
            return summing_cycles(layer, goal, min(layer.outputs, USUAL_ACCUMULATORS))
        case RecurrentLayerSpec():
            return _usual_cycles(layer.feedback, goal) + layer.neurons
        case ConvLayerSpec() if options := radixes(layer):
            usual = min(layer.input.bits, USUAL_CYCLES_A_WINDOW)
            return layer.scan_cycles(max(usual, layer.digits_at(options[-1]).places))
        case ConvLayerSpec(on_events=DenseLayerSpec() as dense):
            return layer.raster.windows * _usual_cycles(dense, goal)
        case NeuronLayerSpec():
            return layer.longest_silence
    return 0 if lane_options(layer) else layer.step_cycles
