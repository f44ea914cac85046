"""Rate-coded integration: every spike adds its input's weight."""

from collections.abc import Iterable
from itertools import compress

from snnrtl.spec.rate_integrator import RateIntegratorSpec
from snnrtl.spec.values import BIT, wholes


def integrate_trains(
    spec: RateIntegratorSpec, positions: Iterable[Iterable[int]], weights: Iterable[int]
) -> int:
    """`positions` holds, for each position of the trains, one spike or none for each input."""
    checked = spec.weights.check(weights)
    potential = 0
    for spikes in positions:
        potential += sum(compress(checked, wholes("spikes", spikes, BIT, spec.inputs)))
    return potential
