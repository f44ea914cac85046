"""Events change no value, so the model is the plain layer's."""

from snnrtl.models.dense_layer import model as model
