"""A firing neuron becomes its request."""

from collections.abc import Sequence

from snnrtl.spec.fan_out_table import FanOutTableSpec
from snnrtl.spec.shared.packet import Target


def request(spec: FanOutTableSpec, neuron: int, table: Sequence[int] | None = None) -> list[Target]:
    """`table` stands for a load. A neuron past the last row has no targets."""
    row = (table or spec.table or ())[neuron * spec.fan_out : (neuron + 1) * spec.fan_out]
    targets = []
    for word in (word for word in row if word >= 0):
        rest, core = divmod(word, 1 << spec.core_bits)
        axon, chip = divmod(rest, 1 << spec.chip_bits)
        targets.append(Target(chip, core, axon))
    return targets
