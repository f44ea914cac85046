"""A block cut in two: its datapath as a module of its own, and the shell that goes around it.

The datapath is the instance that the block calls `datapath`. Its wires and streams are the ports.
"""

from collections.abc import Sequence

from myhdl import block

from snnrtl.errors import InputError
from snnrtl.flows.conversion.interface import Interface
from snnrtl.rtl.parts.instance import instance
from snnrtl.rtl.parts.module import opened
from snnrtl.rtl.parts.signals import Instance, Instances, Wire

DATAPATH = "datapath"


def datapath_of(top: Instance) -> Instance:
    datapath = opened(_find_datapath(top))
    for wire in _ports(datapath).values():
        wire._markRead()  # an unused `rst` is no fault here
    return datapath


def shell_of(top: Instance, module: str, outputs: Sequence[str]) -> Instance:
    """The block, with an instance of `module` in the datapath's place."""
    datapath = _find_datapath(top)
    top.subs[top.subs.index(datapath)] = _outside(module, _ports(datapath), outputs)
    return top


def _find_datapath(top: Instance) -> Instance:
    for child in top.subs:
        if child.name == DATAPATH and isinstance(child, type(top)):
            return child
    raise InputError(f"{top.func.__name__} has no datapath of its own; leave out --bare")


@block
def _outside(module: str, ports: dict[str, Wire], outputs: Sequence[str]) -> Instances:
    inputs = {name: [wire] for name, wire in ports.items() if name not in outputs}
    return instance(module, inputs, {name: [ports[name]] for name in outputs})


def _ports(datapath: Instance) -> dict[str, Wire]:
    return Interface(datapath).top_ports
