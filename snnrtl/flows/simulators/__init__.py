"""The simulators, behind one interface."""

from snnrtl.errors import InputError
from snnrtl.flows.simulators.base import Simulator
from snnrtl.flows.simulators.icarus import Icarus
from snnrtl.flows.simulators.verilator import Verilator

SIMULATORS: dict[str, type[Simulator]] = {"icarus": Icarus, "verilator": Verilator}


def find_simulator(name: str) -> type[Simulator]:
    if name not in SIMULATORS:
        raise InputError(f"unknown simulator {name!r}; allowed: {', '.join(SIMULATORS)}")
    return SIMULATORS[name]
