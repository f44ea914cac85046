"""The same function as `pool_layer`."""

from snnrtl.models.pool_layer import model as model
