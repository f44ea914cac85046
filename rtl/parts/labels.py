"""Verilog names for wires that no Python variable holds, such as the registers of a pipeline."""

from collections.abc import Mapping, Sequence
from typing import Any

from snnrtl.rtl.parts.signals import Instance, Wire


def labelled(wires: Mapping[str, Wire], instances: Sequence[Instance]) -> Sequence[Instance]:
    """Return this from a block, and its wires are named as if these were its variables.

    MyHDL takes a block's variables from the first instance that it returns.
    """
    first: Any
    for first in instances[:1]:
        first.callinfo.symdict = {**wires, **first.callinfo.symdict, **wires}
    return instances


def delay_label(name: str, cycles: int) -> str:
    """Of the register that holds the value `name` this many stages later."""
    return f"{name}_d{cycles}".lstrip("_") if cycles else name
