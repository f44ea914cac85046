"""Making signals, and naming instances."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

from myhdl import Constant, ResetSignal, Signal, SignalType, intbv, modbv

from snnrtl.errors import CheckError
from snnrtl.spec.ports import Pin

if TYPE_CHECKING:
    from myhdl import _Block, _Instances

Wire: TypeAlias = SignalType
Reset: TypeAlias = ResetSignal
Instance: TypeAlias = "_Block"
Instances: TypeAlias = "_Instances"


class Bundle:
    """Plain wires by name. As a port `status`, the wire `fault` is the pin `status_fault`."""

    def __init__(self, **wires: Wire) -> None:
        vars(self).update(wires)

    @classmethod
    def of(cls, pins: Mapping[str, Pin], stem: str) -> "Bundle":
        """Those pins whose names begin with the stem."""
        own = {name: pin.bits for name, pin in pins.items() if name.startswith(f"{stem}_")}
        wires = {name: flag() if bits == 1 else unsigned(bits) for name, bits in own.items()}
        return cls(**{name.removeprefix(f"{stem}_"): wire for name, wire in wires.items()})

    def __getitem__(self, name: str) -> Wire:
        wire: Wire = vars(self)[name]
        return wire

    def under(self, stem: str) -> "Bundle":
        own = {name: wire for name, wire in vars(self).items() if name.startswith(f"{stem}_")}
        return Bundle(**{name.removeprefix(f"{stem}_"): wire for name, wire in own.items()})


def flag(initial: bool = False) -> Wire:
    return Signal(initial)


def reset() -> Reset:
    return ResetSignal(False, active=True, isasync=False)


def unsigned(bits: int, initial: int = 0) -> Wire:
    return Signal(modbv(initial, min=0, max=1 << bits))


def signed(bits: int) -> Wire:
    return Signal(modbv(0, min=-(1 << bits - 1), max=1 << bits - 1))


def counter(states: int, initial: int = 0) -> Wire:
    """A signal for the numbers below `states`."""
    return unsigned(max(1, (states - 1).bit_length()), initial)


def constant(value: int, bits: int) -> Wire:
    """Always unsigned: conversion drops a constant's sign."""
    return Constant(intbv(value, min=0, max=1 << bits))


def constant_flag(value: bool) -> Wire:
    return Constant(value)


def number(bits: int, is_signed: bool) -> Wire:
    return signed(bits) if is_signed else unsigned(bits)


def is_signed(wire: Wire) -> bool:
    return wire.min is not None and wire.min < 0


def is_cut_bit(value: object) -> TypeGuard[Wire]:
    """One bit of a word, as `word(n)` gives it. It has no name of its own."""
    return hasattr(value, "_left")


def like(wire: Wire, bits: int | None = None) -> Wire:
    """A new signal of the same kind, by default as wide."""
    if wire.min is None and bits is None:
        return flag()
    return number(bits or len(wire), is_signed(wire))


def check_widths(part: str, *widths: int) -> None:
    """Verilog would cut or pad in silence. Where that is meant, `resize` and `cut` say so."""
    if len(set(widths)) > 1:
        raise CheckError(f"{part} joins unequal widths: {' and '.join(map(str, widths))} bits")


def named(name: str, instance: Instance) -> Instance:
    """Name a module's instance in the Verilog, or set the prefix of a block's wires."""
    instance.name = name
    return instance
