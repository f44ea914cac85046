"""What the capture of a PyTorch model gives. This file does not load torch."""

from typing import NamedTuple

from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.host_side import HostSide
from snnrtl.models.execution import Samples


class Captured(NamedTuple):
    """Arrays are (samples, steps, values), with the values in the order of their node's shape."""

    graph: FloatGraph  # with one Input, and the one output "output"
    host: HostSide
    x: Samples  # the example; behind an encoder, the spikes that the framework drew
    output: Samples  # what `call` gave, before the host's final functions
    assumptions: list[str]
