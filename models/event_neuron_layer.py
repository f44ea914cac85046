"""Which neurons the hardware visits changes no result, so the model is `neuron_layer`'s."""

from snnrtl.models.neuron_layer import model

__all__ = ["model"]
