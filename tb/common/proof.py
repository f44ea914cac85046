"""What a block asks the prover for."""

from collections.abc import Mapping
from typing import NamedTuple


class Bug(NamedTuple):
    """A regular expression and its replacement, for the generated Verilog."""

    pattern: str
    replacement: str


IGNORES_A_STALL = Bug(r"\(m_axis_tready \|\| \(!m_axis_tvalid\w*\)\)", "1'b1")


class Proof(NamedTuple):
    """It counts only if it holds, its wrapper's `reached` can rise, and its bug breaks it."""

    name: str
    wrapper: str  # a file of `formal/`
    blocks: Mapping[str, Mapping[str, object]]  # the parameters of each block in the wrapper
    defines: Mapping[str, object]
    bug: Bug
    depth: int | None = None  # cycles from reset; None is for all time, by induction
    free_clocks: bool = False  # the wrapper says in each step which clocks have an edge
    is_inductive: bool = False  # the wrapper states every invariant that it needs
    cut: str | None = None  # a wire of the block that the wrapper drives in its place


def wrong_input_bit(bit: int) -> Bug:
    """The next bit of `s_axis_tdata` spoils this one, or the lowest that a module gets of it."""
    read = rf"s_axis_tdata\[{bit}\]|(?<=\.spikes\()s_axis_tdata(\[\d+:\d+\])?(?=\))"
    return Bug(read, rf"(\g<0> ^ s_axis_tdata[{bit + 1}])")
