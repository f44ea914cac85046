"""The words that SystemVerilog reserves."""

from functools import cache
from importlib.resources import files


@cache
def keywords() -> frozenset[str]:
    return frozenset(files("snnrtl.flows.conversion").joinpath("keywords.txt").read_text().split())
