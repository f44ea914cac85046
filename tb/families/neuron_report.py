"""What a wrong neuron was doing in the model, and where to find it in the waves."""

from collections.abc import Sequence
from itertools import islice

from snnrtl.models.network import layer_model
from snnrtl.models.neuron_layer import Neurons
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.tb.common.arrays import Array
from snnrtl.tb.common.bench import NeuronSite


def neuron_report(
    spec: NeuronLayerSpec, inputs: Array, neuron: int, sites: Sequence[NeuronSite]
) -> list[str]:
    """`inputs` is one sample, up to the step that went wrong. `sites` hold this layer."""
    model = layer_model(spec)
    assert isinstance(model, Neurons)
    model(inputs)
    values = " ".join(f"{name}={each[..., neuron].item()}" for name, each in model.seen.items())
    lanes = (site.lane_of(neuron) for site in sites if neuron in site.neurons)
    return [f"  model:    {values}", *(f"  lane:     {lane}" for lane in islice(lanes, 1))]
