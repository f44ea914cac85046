"""Spiking-neural-network hardware, with every transaction checked against a golden model."""

from importlib import import_module
from typing import TYPE_CHECKING

from snnrtl.errors import CheckError, InputError, SnnrtlError, ToolError

if TYPE_CHECKING:
    from snnrtl.api import compile, memory_files, run, simulate, synth, verilog
    from snnrtl.compiler.frontend.pytorch.neurons import Neuron

__all__ = [
    "CheckError",
    "InputError",
    "Neuron",
    "SnnrtlError",
    "ToolError",
    "compile",
    "memory_files",
    "run",
    "simulate",
    "synth",
    "verilog",
]


def __getattr__(name: str) -> object:
    # On first use, so that the models and `snnrtl --help` do not wait for numpy and cocotb.
    if name == "Neuron":
        return import_module("snnrtl.compiler.frontend.pytorch.neurons").Neuron
    if name in __all__:
        return getattr(import_module("snnrtl.api"), name)
    raise AttributeError(f"module 'snnrtl' has no attribute {name!r}")
