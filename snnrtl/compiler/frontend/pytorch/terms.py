"""The model with its steps rolled up: what it computes in every step, for one sample.

A term's values are a flat list, in the framework's order. Their order on a stream is chosen later.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from snnrtl.compiler.float_neurons import Cells
from snnrtl.compiler.frontend.pytorch.events import Array, Numbers, Population, Sliding
from snnrtl.compiler.frontend.pytorch.origin import Origin
from snnrtl.compiler.operations import Readout, Sum

NOTHING = -1  # a place that holds a zero


class Port(NamedTuple):
    """Elements of x, or spikes drawn from it."""

    numbers: Numbers  # (steps, values)


class Pick(NamedTuple):
    places: Numbers  # among its sources' values, which lie one after another


class Affine(NamedTuple):
    factors: Array
    terms: Array


class Product(NamedTuple):
    """The same weights on each of some runs of values, such as tokens."""

    weights: Array
    bias: Array | None


class Slide(NamedTuple):
    mode: str  # conv, sum or max
    channels: int  # of its source
    sliding: Sliding
    weights: Array | None = None
    bias: Array | None = None
    groups: int = 1


class Across(NamedTuple):
    """The sum or the maximum of each run of `length` values."""

    mode: str
    length: int


class Neurons(NamedTuple):
    population: Population
    emits: str
    shape: tuple[int, ...]


class Late(NamedTuple):
    steps: int


Kind: TypeAlias = (
    Port | Pick | Affine | Sum | Product | Slide | Across | Neurons | Cells | Late | Readout
)


@dataclass(eq=False, repr=False)
class Term:
    origin: Origin
    kind: Kind
    size: int
    sources: list["Term"] = field(default_factory=list)

    def then(self, kind: Kind, size: int | None = None, origin: Origin | None = None) -> "Term":
        return Term(origin or self.origin, kind, size or self.size, [self])

    def picked(self, places: Numbers) -> "Term":
        is_all = np.array_equal(places, np.arange(self.size))
        return self if is_all else self.then(Pick(places), len(places))

    def scaled(self, origin: Origin, factors: Array | float, terms: Array | float = 0) -> "Term":
        if np.all(factors == 1) and not np.any(terms):
            return self
        own = (np.broadcast_to(np.asarray(each, float), self.size) for each in (factors, terms))
        return self.then(Affine(*own), origin=origin)

    @property
    def is_never_negative(self) -> bool:
        """It is made of spikes, by operations that keep their sign."""
        met, waiting = {self}, [self]
        while waiting:
            match kind := (term := waiting.pop()).kind:
                case Neurons(emits="spikes"):
                    continue
                case Affine() if min(kind.factors.min(), kind.terms.min()) >= 0:
                    pass
                case Pick() | Sum() | Across() | Late() | Readout() | Slide(weights=None):
                    pass
                case _:
                    return False
            waiting += (new := set(term.sources) - met)
            met |= new
        return True

    def filtered(self, origin: Origin, decay: Array) -> "Term":
        """A running sum that keeps `decay` of itself in each step."""
        cells = Cells.passing(self.size)._replace(decay=np.broadcast_to(decay, self.size) * 1.0)
        return self.then(cells, origin=origin)


def total(origin: Origin, terms: list[Term]) -> Term:
    return terms[0] if len(terms) == 1 else Term(origin, Sum(), terms[0].size, terms)
