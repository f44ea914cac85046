"""One module through MyHDL's converter, with the guards against silent miscompiles."""

import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from myhdl import ToVerilogWarning

from snnrtl.errors import CheckError
from snnrtl.flows.conversion.tidy import tidy
from snnrtl.flows.conversion.wide_constants import sized_to_their_wires
from snnrtl.rtl.parts.signals import Instance, Wire


def convert_module(inside: Instance, choose_ports: Callable[[], Mapping[str, Wire]]) -> str:
    """The module is called `top`. `choose_ports` runs once each wire's drivers are known."""

    def infer_interface() -> None:
        ports = choose_ports()
        vars(inside).update(argnames=list(ports), argdict=ports)

    # `_clear` would build the whole module a second time, and throw it away.
    vars(inside).update(_inferInterface=infer_interface, _clear=lambda: None)
    with TemporaryDirectory() as folder, warnings.catch_warnings():
        # A forgotten `.next`, or a process that was not returned, only warns.
        warnings.simplefilter("error", ToVerilogWarning)
        inside.convert(
            "Verilog",
            name="top",
            path=folder,
            testbench=False,
            no_myhdl_header=True,
            initial_values=False,
            timescale="1ns/1ps",
        )
        verilog = Path(folder, "top.v").read_text()
    if label := re.search(r"^ *\(?-\S+: begin", verilog, re.MULTILINE):
        raise CheckError(
            f"MyHDL wrote a negative case label, which never matches: {label[0].strip()}. "
            "Compare with a precomputed constant, or use separate ifs"
        )
    if unnamed := re.search(r"(?m)^(?!//).*\b(True|False)\b.*", verilog):
        raise CheckError(
            f"MyHDL wrote a constant as Python does: {unnamed[0].strip()}. Hold it in a variable "
            "of a block"
        )
    return sized_to_their_wires(tidy(verilog))
