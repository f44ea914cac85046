"""A request in, and Verilog and the contents of its ROMs out, as files of the working folder.

A request is a `block` and its `spec`, or a stream `part`. With `half`, it asks for the block's
`datapath` alone, or its `shell` around a `module` that has these `outputs`.
"""

import pickle
import sys
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from myhdl import ConversionError, ToVerilogWarning

from snnrtl.errors import CheckError, InputError
from snnrtl.flows.conversion.bare import datapath_of, shell_of
from snnrtl.flows.conversion.hierarchy import Hierarchy
from snnrtl.flows.conversion.reset_gate import gate_in_reset
from snnrtl.flows.conversion.stream_parts import instantiate_part
from snnrtl.rtl.parts.module import opened
from snnrtl.rtl.parts.signals import Bundle, Instance, flag, reset
from snnrtl.rtl.parts.stream import Stream
from snnrtl.spec.base import Spec


def _arguments(generator: Any, streams: dict[str, Stream]) -> dict[str, Any]:
    """A port that the generator does not name, such as `s_axis_east`, is a member of `s_axis`."""
    arguments: dict[str, Any] = {}
    for name, stream in streams.items():
        if name in signature(generator.func).parameters:
            arguments[name] = stream
        else:
            stem, _, suffix = name.rpartition("_")
            setattr(arguments[stem], suffix, stream)
    return arguments


def instantiate(name: str, spec: Spec) -> Instance:
    pins, ports = spec.pins, spec.ports
    generator = getattr(import_module(f"snnrtl.rtl.{name}"), name)
    stems = dict.fromkeys(pin.partition("_")[0] for pin in pins)
    bundles = {stem: Bundle.of(pins, stem) for stem in stems}
    streams = {name: Stream.of(port) for name, port in ports.items()}
    wires = {"clk": flag(), "rst": reset(), **bundles, **_arguments(generator, streams)}
    top = opened(generator(spec=spec, **wires))
    # The module's ports are taken from these arguments.
    gated = {name: gate_in_reset(top, port, streams[name]) for name, port in ports.items()}
    top.kwargs |= _arguments(generator, gated)
    return top


def _requested(request: dict[str, Any]) -> Instance:
    if "part" in request:
        return instantiate_part(**request)
    top = instantiate(request["block"], request["spec"])
    if request.get("half") == "shell":
        return shell_of(top, request["module"], request["outputs"])
    return datapath_of(top) if "half" in request else top


def main() -> None:
    try:
        design = Hierarchy(_requested(pickle.loads(Path("request.pickle").read_bytes())))
        for name, text in {"design.v": design.verilog, **design.files}.items():
            Path(name).write_text(text)
    except InputError as error:
        print(error)
        sys.exit(error.status)
    except (CheckError, ConversionError, ToVerilogWarning) as error:
        sys.exit(str(error))
