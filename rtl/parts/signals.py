"""Making signals, and naming instances."""

from typing import TYPE_CHECKING, TypeAlias

from myhdl import Constant, ResetSignal, Signal, SignalType, intbv, modbv

if TYPE_CHECKING:
    from myhdl import _Block, _Instances

Wire: TypeAlias = SignalType
Reset: TypeAlias = ResetSignal
Instance: TypeAlias = "_Block"
Instances: TypeAlias = "_Instances"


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


def like(wire: Wire, bits: int | None = None) -> Wire:
    """A new signal of the same kind, by default as wide."""
    if wire.min is None and bits is None:
        return flag()
    return number(bits or len(wire), is_signed(wire))


def named(name: str, instance: Instance) -> Instance:
    """Set the prefix that the instance's signals carry in the Verilog."""
    instance.name = name
    return instance
