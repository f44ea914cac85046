"""What MyHDL cannot say: an instance of a module from elsewhere, and a wire that is constant."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple, TypeAlias

from myhdl import block

from snnrtl.rtl.parts.signals import Instance, Instances, Wire, is_cut_bit

# A port's wires, lowest first. A bool is a constant bit.
Pins: TypeAlias = Mapping[str, Sequence[Wire | bool]]


class _Text(NamedTuple):
    """Written late: signals get their names during conversion."""

    module: str
    inputs: Pins
    outputs: Pins

    def __str__(self) -> str:
        name = next(iter(self.outputs.values()))[0]
        pins = {**self.inputs, **self.outputs}
        connections = ", ".join(f".{pin}({joined(wires)})" for pin, wires in pins.items())
        return f"{self.module} {name}_cell ({connections});"


def joined(wires: Sequence[Wire | bool]) -> str:
    """In Verilog, once they have their names. Neighbouring bits of a word are one piece."""
    pieces = []
    for _, run in groupby(enumerate(wires), lambda each: _run_of(*each)):
        low, *rest = (wire for _, wire in run)
        if isinstance(low, bool):
            pieces.append(f"1'b{low:d}")
        elif rest:
            part = f"[{low._left + len(rest)}:{low._left}]" * (len(rest) + 1 < len(low._sig))
            pieces.append(f"{low._sig}{part}")
        else:
            pieces.append(str(low))
    return pieces[0] if len(pieces) == 1 else f"{{{', '.join(reversed(pieces))}}}"


def _run_of(place: int, wire: Wire | bool) -> object:
    return (id(wire._sig), wire._left - place) if is_cut_bit(wire) else place


@block
def _no_process() -> Instances:
    """Shows MyHDL the variables of a block that has only text."""
    return []


@block
def verbatim(
    text: object, reads: Iterable[Wire], drives: Iterable[Wire], kind: str = "wire"
) -> Instances:
    """Verilog that MyHDL cannot write. `text` becomes a string once the wires have names."""
    note_uses(reads, drives, kind)
    # MyHDL finds `text` through the instances that a block makes.
    return _no_process()


vars(verbatim)["verilog_code"] = "$text"


def note_uses(reads: Iterable[Wire], drives: Iterable[Wire], kind: str = "wire") -> None:
    """Tell MyHDL what a text does, so that it declares the wires and checks their drivers."""
    for wire in reads:
        wire._markUsed()
        wire._markRead()
    for wire in drives:
        wire._markUsed()
        wire.driven = kind


@block
def instance(
    module: str, inputs: Pins, outputs: Pins, *, files: Mapping[str, str] | None = None
) -> Instances:
    """An instance of a module from elsewhere: a vendor's cell, or a wrapper.

    `module` is its name, with any parameters, and `files` are the texts that it reads, by name.
    The caller must hold each wire by name.
    """
    reads, drives = (
        [wire for wires in pins.values() for wire in wires if not isinstance(wire, bool)]
        for pins in (inputs, outputs)
    )
    return verbatim(_Text(module, inputs, outputs), reads + drives, drives)


def files_of(each: Instance) -> Mapping[str, str]:
    """Those that an `instance` reads. Any other block has none."""
    return (each.func is vars(instance)["func"] and each.kwargs.get("files")) or {}


@block
def tie(value: int, wire: Wire) -> Instances:
    """Holds a wire at one value. Unlike a `constant`, it keeps its sign."""
    literal = f"{len(wire)}'h{value % (1 << len(wire)):x}"  # noqa: F841
    wire._markUsed()
    wire.driven = "wire"
    return _no_process()


vars(tie)["verilog_code"] = "assign $wire = $literal;"
