"""A layer of float neurons in fixed point: its constants, and the width of its state."""

from collections.abc import Iterator, Mapping
from math import ceil, log2
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.graph import FloatNode
from snnrtl.compiler.layout import shortest
from snnrtl.compiler.nodes import Floats
from snnrtl.compiler.reach import HORIZON
from snnrtl.compiler.rounding import ROUNDING_ERROR, are_whole, fewest_fraction_bits
from snnrtl.spec.neuron_layer import (
    CONSTANTS,
    DECAY,
    DRIVE,
    LEVEL,
    MOST_DECAY_BITS,
    SUBTRACTING,
    NeuronLayerSpec,
)
from snnrtl.spec.shared.constants import MOST_PRODUCT_BITS
from snnrtl.spec.shared.layer import LARGEST_VALUE, MOST_VALUE_BITS
from snnrtl.spec.values import signed_bits, span

HEADROOM = 4  # thresholds that a state of the user's width should hold
_MOST_FRACTION_BITS = 24


class Precision(NamedTuple):
    weight_bits: int = 8
    state_bits: int | None = None
    horizon: int = HORIZON  # steps of the worst input that a state can take
    fixed_steps: int | None = None  # of every sample, where the hardware counts them


class Sums(NamedTuple):
    """What the neurons take from the integer layer before them."""

    values: range
    units: Floats  # what 1 is worth, for each neuron
    bias: Floats
    is_exact: bool  # no weight was rounded
    faintest: float  # the largest weight of the row where that is least


def widest_state(decay_bits: int) -> int:
    return min(MOST_VALUE_BITS, MOST_PRODUCT_BITS - decay_bits)


def _of(constants: Mapping[str, Floats], *kinds: str) -> dict[str, Floats]:
    return {name: values for name, values in constants.items() if CONSTANTS[name].kind in kinds}


class FixedPoint:
    """Precision follows the weights': more bits there give more in the state and the decay."""

    def __init__(self, node: FloatNode, sums: Sums, given: Precision) -> None:
        assert node.cells
        self.node, self.cells, self.sums, self.given = node, node.cells, sums, given
        cells = node.cells
        floats = cells._asdict() | {"bias": sums.bias}
        constants = {name: floats[name] for name in CONSTANTS if floats[name] is not None}
        self.levels = {name: v / sums.units for name, v in _of(constants, LEVEL, DRIVE).items()}
        self.decays = _of(constants, DECAY)
        leaks = np.abs(1 - np.concatenate(list(self.decays.values())))
        leaks = leaks[(leaks != 0) & (leaks != 1)]
        # A slow leak takes little off in a step, and rounding must not swallow it.
        slowness = min(8, max(0, ceil(-log2(leaks.min())) - 4)) if leaks.size else 0
        self.decay_bits = min(given.weight_bits + 4 + slowness, MOST_DECAY_BITS) * bool(leaks.size)
        self.is_an_amount = cells.fire == "multi" or cells.reset in SUBTRACTING
        self.fraction_bits = self._fraction_bits(given.weight_bits // 2 + slowness)

    @property
    def is_exact(self) -> bool:
        """It rounds nothing that could change an output."""
        rounded = (v for name, v in self.levels.items() if name != "threshold" or self.is_an_amount)
        all_whole = all(are_whole(values * 2.0**self.fraction_bits).all() for values in rounded)
        return self.sums.is_exact and not self.decay_bits and all_whole

    def _fraction_bits(self, for_leak: int) -> int:
        def to_resolve(values: Floats) -> int:
            smallest = np.abs(values).min(where=values != 0, initial=np.inf)
            return ceil(self.given.weight_bits + 4 - log2(smallest)) if values.any() else 0

        thresholds = np.abs(self.levels["threshold"])
        bits = to_resolve(thresholds if thresholds.any() else np.array([self.sums.faintest]))
        least = min(bits, bits + 8 - self.given.weight_bits)  # as for 8-bit weights
        # A bias comes in every step. Beside rounded weights, it need be little finer than they.
        for_bias = to_resolve(np.concatenate(list(_of(self.levels, DRIVE).values())))
        if self.sums.is_exact:
            bits = max(bits, for_bias)
        elif not thresholds.all():
            bits = max(bits, min(for_bias, self.given.weight_bits))
        bits = min(max(bits, for_leak * bool(self.decay_bits)), _MOST_FRACTION_BITS)
        if not self.decay_bits:
            every = np.concatenate(list(self.levels.values()))
            bits, _ = fewest_fraction_bits(every, bits)
        widest = self.given.state_bits or widest_state(self.decay_bits)
        lists = self.levels | {n: v * 2.0**self.decay_bits for n, v in self.decays.items()}
        spare = widest - self._worst_bits(lists, 0)
        if thresholds.any():
            # The worst case is rare, and is not worth a coarse threshold.
            spare = bits if self.given.state_bits else max(spare, least)
            spare = min(spare, widest - 1 - ceil(log2(HEADROOM * thresholds.max())))
        return max(0, min(bits, spare))

    def _worst_bits(self, lists: Mapping[str, Floats], fraction_bits: int) -> int:
        drive = max(-self.sums.values[0], self.sums.values[-1]) << fraction_bits
        grows = any((decay > 1).any() for decay in self.decays.values())
        steps = self.given.horizon if grows else self.given.fixed_steps or self.given.horizon
        return _worst_bits(lists, drive, self.cells.fire, self.decay_bits, steps)

    def settings(self) -> Iterator[tuple[str, object]]:
        cells, node = self.cells, self.node.origin
        lists = {name: np.rint(v * 2.0**self.decay_bits) for name, v in self.decays.items()}
        lists |= {name: np.rint(v * 2.0**self.fraction_bits) for name, v in self.levels.items()}
        # Rounded so that a whole potential fires just when it would against the true threshold.
        exact = self.levels["threshold"] * 2.0**self.fraction_bits
        is_whole = np.abs(exact - lists["threshold"]) <= ROUNDING_ERROR * np.abs(exact)
        safe = {"above": np.floor, "at": np.ceil}.get(cells.fire, np.rint)(exact)
        safe = np.where(is_whole, lists["threshold"], safe)
        lists["threshold"] = np.maximum(safe, 1) if self.is_an_amount else safe
        for name, values in lists.items():
            if np.abs(values).max() > LARGEST_VALUE // 2:
                raise node.refusal(
                    f"has a {name} of {np.abs(values).max():.3g} steps of its weights; allowed: "
                    f"at most 2^{MOST_VALUE_BITS - 2}. Check --from and --dt"
                )
            yield name, tuple(map(int, shortest(values, self.node.form.layout.channels)))
        held = max(np.abs(values).max() for values in _of(lists, LEVEL).values())
        needed = signed_bits(span(-1, int(held) * (1 + (cells.reset == "subtract"))))
        if (self.given.state_bits or needed) < needed:
            raise node.refusal(
                f"needs {needed} bits for its threshold; raise --state-bits, or lower --weight-bits"
            )
        for_a_sum = signed_bits(self.sums.values)
        if not cells.gives_spikes and (self.given.state_bits or for_a_sum) < for_a_sum:
            raise node.refusal(
                f"needs {for_a_sum} bits for one step's input; raise --state-bits, or lower "
                "--weight-bits"
            )
        worst = min(self._worst_bits(lists, self.fraction_bits), widest_state(self.decay_bits))
        yield "state_bits", self.given.state_bits or max(needed, worst)
        yield from (("fraction_bits", self.fraction_bits), ("decay_bits", self.decay_bits))
        for name, *_ in NeuronLayerSpec.parameters():
            if name in cells._fields and name not in CONSTANTS:
                yield name, getattr(cells, name)


def _worst_bits(
    lists: Mapping[str, Floats], drive: int, fire: str, decay_bits: int, horizon: int
) -> int:
    """Of a state that takes this much in every step."""

    def built_up(name: str) -> float:
        return 1 / max(1 - float(lists[name].max()) / 2**decay_bits, 1 / horizon)

    most = {name: float(np.abs(values).max()) for name, values in lists.items()}
    state = drive + most["bias"] + 1
    if "synapse_decay" in lists:
        state *= built_up("synapse_decay")
    state += most["rest"] + most["reset_value"] + most["threshold"]
    is_emptied = fire == "multi" and ("floor" in most or not most["decay"])
    state = state + most.get("floor", 0) if is_emptied else state * built_up("decay")
    return signed_bits(span(-2, ceil(state)))


def is_narrowed(spec: NeuronLayerSpec) -> bool:
    """Its state has fewer bits than it would get by default."""
    lists = {name: np.array(values, float) for name, values in spec.constants.items()}
    drive = max(-spec.min_input, spec.max_input) << spec.fraction_bits
    worst = _worst_bits(lists, drive, spec.fire, spec.decay_bits, HORIZON)
    return spec.state_bits < min(worst, widest_state(spec.decay_bits))
