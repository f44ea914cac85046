"""Timing constraints for the modules that have pins to another chip."""

from snnrtl.flows.conversion.board import chip_module
from snnrtl.flows.conversion.convert import SIGNATURE, chips_of
from snnrtl.flows.design import Design
from snnrtl.flows.system.rendering import render
from snnrtl.spec.base import Spec
from snnrtl.tb.common.verdicts import PERIOD_NS

_FORMATS = ("xdc", "sdc")


def top_modules(design: Design, module: str) -> dict[str, Spec]:
    """Of a board, they are the chips."""
    chips = {chip_module(module, n): chip.spec for n, chip in enumerate(chips_of(design))}
    return chips or {module: design.spec}


def constraint_files(design: Design, module: str) -> dict[str, str]:
    return {
        f"{top}.{suffix}": render(
            "link_constraints.tcl",
            signature=SIGNATURE.replace("//", "#"),
            top=top,
            period=float(PERIOD_NS),
            links=links,
            ports={name: name + "[*]" * (pin.bits > 1) for name, pin in spec.pins.items()},
            is_xdc=suffix == "xdc",
        )
        for top, spec in top_modules(design, module).items()
        if (links := [pin.removesuffix("_rx_clk") for pin in spec.pins if pin.endswith("_rx_clk")])
        for suffix in _FORMATS
    }
