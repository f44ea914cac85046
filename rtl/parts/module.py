"""Marks the generators that become Verilog modules of their own."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from myhdl import block

from snnrtl.rtl.parts.signals import Instance, Instances

_Arguments = ParamSpec("_Arguments")


def module(generator: Callable[_Arguments, Instances]) -> Callable[_Arguments, Instance]:
    """As `block`, but a call only notes its arguments: the converter builds each module once.

    The wires among the arguments become ports, and the constants parameters, whose values the
    generator must not look at. Calls whose other arguments are equal share a module. The
    docstring's first line is the module's line of purpose. The arguments are read later, so the
    caller must not change them after the call.
    """
    if not generator.__doc__:
        raise TypeError(f"the module {generator.__name__} needs a docstring that gives its purpose")

    @wraps(generator)
    def call(*args: Any, **kwargs: Any) -> Instances:
        return []

    vars(call)["body"] = block(generator)
    return block(call)


def body_of(instance: Instance) -> Callable[..., Instance] | None:
    """The block that builds its inside, if the instance is a module's."""
    return vars(instance.func).get("body")


def opened(instance: Instance) -> Instance:
    """With its inside built in place, as that of a design's top must be."""
    body = body_of(instance)
    return body(*instance.args, **instance.kwargs) if body else instance
