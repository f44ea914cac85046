"""What a neuron module does in a step, and how it is called. Each table, or the user, says so."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from snnrtl.errors import InputError

Module: TypeAlias = Any
Tensor: TypeAlias = Any
Values: TypeAlias = Any  # a number, or a tensor or array that broadcasts over the neurons

# The names that `Cells` has for them.
RESETS = {
    "subtract": "soft",
    "subtract_next": "delayed",
    "subtract_owed": "subtract",
    "value": "value",
    "value_next": "late",
    "none": "none",
}
ROLES = {"spikes": "spikes", "potential": "potentials", "peak": "peaks", "state": None}

FIRINGS = ("above", "at", "multi")
ONE_STEP, STEPS_FIRST, SAMPLES_FIRST = "step", "steps_first", "samples_first"
FOLDED = "folded"  # samples and steps share the first axis
REPEATED = "repeated"  # it takes one step, and gives `seq_length` of them
TIMES = (ONE_STEP, STEPS_FIRST, SAMPLES_FIRST)


class UnsupportedNeuronError(InputError):
    """Its message goes on from the module's name: "has ..., which ...; use ..."."""


@dataclass(frozen=True, kw_only=True)
class Neuron:
    """A description of a neuron class. In each step, with the input x:

        i = gain * (weights(x) + recurrent(the last step's spikes))
        i = current = current_decay * current + i            only with current_decay
        v = decay * v + i + bias

    Then the neuron fires and is reset. docs/pytorch.md explains each field.
    """

    decay: Values = 1.0
    gain: Values = 1.0
    bias: Values = 0.0
    start: Values = 0.0
    current_decay: Values | None = None
    current_is_late: bool = False

    threshold: Values | None = 1.0  # None: it never fires
    fires: str = "above"
    max_spikes: int | None = None
    spike_size: Values = 1.0
    reset: str = "subtract"
    reset_value: Values = 0.0
    subtracts: Values | None = None  # in place of the threshold
    floor: Values | None = None
    adaptation_step: Values | None = None
    adaptation_decay: Values = 1.0
    channel_axis: int | None = None  # values with one axis lie along this one of a step's input

    weights: Callable[[Tensor], Tensor] | None = None
    recurrent: Callable[[Tensor], Tensor] | None = None
    recurrent_skips_first_step: bool = False  # and so does its bias

    # Left out, these are as in the framework's class that the module derives from, if any.
    time: str | None = None
    returns: Sequence[str] | None = None
    keeps: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.returns, str):
            object.__setattr__(self, "returns", (self.returns,))
        _choose("fires", self.fires, FIRINGS)
        _choose("reset", self.reset, tuple(RESETS))
        _choose("time", self.time or ONE_STEP, TIMES)
        for field, roles in ("returns", self.returns or ()), ("keeps", (self.keeps or {}).values()):
            for role in roles:
                _choose(field, role, tuple(ROLES))


def _choose(field: str, given: str, allowed: Sequence[str]) -> None:
    if given not in allowed:
        raise InputError(f"a Neuron has {given!r} for {field}; allowed: {', '.join(allowed)}")


Describe: TypeAlias = Callable[[Module], Neuron]
