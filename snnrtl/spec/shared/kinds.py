"""The kinds of layer that a network can hold, by name."""

from collections.abc import Mapping, Sequence

from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.delay_layer import DelayLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.event_conv_layer import EventConvLayerSpec
from snnrtl.spec.event_dense_layer import EventDenseLayerSpec
from snnrtl.spec.event_neuron_layer import EventNeuronLayerSpec
from snnrtl.spec.event_pool_layer import EventPoolLayerSpec
from snnrtl.spec.feedback_layer import FeedbackLayerSpec
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.join_layer import JoinLayerSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.repeat_layer import RepeatLayerSpec
from snnrtl.spec.scale_layer import ScaleLayerSpec
from snnrtl.spec.shared.layer import LayerSpec, SignedLayerSpec, Steps
from snnrtl.spec.slice_layer import SliceLayerSpec
from snnrtl.spec.values import refusal

LAYER_TYPES: dict[str, type[LayerSpec]] = {
    "conv_layer": ConvLayerSpec,
    "dense_layer": DenseLayerSpec,
    "pool_layer": PoolLayerSpec,
    "global_pool_layer": GlobalPoolLayerSpec,
    "neuron_layer": NeuronLayerSpec,
    "recurrent_layer": RecurrentLayerSpec,
    "scale_layer": ScaleLayerSpec,
    "delay_layer": DelayLayerSpec,
    "join_layer": JoinLayerSpec,
    "slice_layer": SliceLayerSpec,
    "feedback_layer": FeedbackLayerSpec,
    "repeat_layer": RepeatLayerSpec,
    "readout_layer": ReadoutLayerSpec,
    # Each computes what the kind without `event_` does, on streams of events.
    "event_conv_layer": EventConvLayerSpec,
    "event_dense_layer": EventDenseLayerSpec,
    "event_pool_layer": EventPoolLayerSpec,
    "event_neuron_layer": EventNeuronLayerSpec,
}
EVENT_TYPES = {
    kind.removeprefix("event_"): spec_type
    for kind, spec_type in LAYER_TYPES.items()
    if kind.startswith("event_")
}
# Each value of their output comes from the same value of their input.
ELEMENTWISE = NeuronLayerSpec | ScaleLayerSpec | DelayLayerSpec
_KINDS = {spec_type: kind for kind, spec_type in LAYER_TYPES.items()}


def kind_of(layer: LayerSpec) -> str:
    return _KINDS[type(layer)]


def plain_kind(layer: LayerSpec) -> str:
    """What it computes, whichever block does that."""
    return kind_of(layer).removeprefix("event_")


def on_events(layer: LayerSpec, **hardware: object) -> LayerSpec:
    """The same function in the block that follows events. Some rules and kinds allow none."""
    return _rebuilt(layer, f"event_{plain_kind(layer)}", hardware)


def as_plain(layer: LayerSpec, **hardware: object) -> LayerSpec:
    """The same function in the block for dense streams."""
    return _rebuilt(layer, plain_kind(layer), hardware)


def _rebuilt(layer: LayerSpec, kind: str, hardware: Mapping[str, object]) -> LayerSpec:
    own = (each.name for each in layer.parameters() if not each.is_hardware)
    function = {name: getattr(layer, name) for name in own}
    plainest = LAYER_TYPES[kind].plainest(function) if kind in LAYER_TYPES else {}
    return build_layer(kind, {**function, **plainest, **hardware})


def build_layer(
    kind: str, settings: Mapping[str, object], sources: Sequence[Steps] = ()
) -> LayerSpec:
    """With the outputs of its `sources`, it takes its input ranges from those."""
    if kind not in LAYER_TYPES:
        raise refusal("a layer's kind", kind, ", ".join(LAYER_TYPES))
    spec_type, inherited = LAYER_TYPES[kind], dict[str, object]()
    lows, highs = ([steps.values[end] for steps in sources] for end in (0, -1))
    highs = [max(high, 1) for high in highs]
    if sources and spec_type is JoinLayerSpec:
        sizes = [steps.size for steps in sources]
        inherited = {"sizes": sizes, "min_inputs": lows, "max_inputs": highs}
    elif sources:
        inherited = {"max_input": highs[0]}
        if issubclass(spec_type, SignedLayerSpec):
            inherited["min_input"] = lows[0]
    return spec_type.from_settings({**settings, **inherited})
