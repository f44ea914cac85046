"""Events change no value, so the model is the plain layer's."""

from snnrtl.models.conv_layer import model as model
