"""Random designs from the whole range that each parameter's rule allows.

A bench's `draw_settings` gives a small design whose values suit each other. A draw moves one of
its parameters to an end of its range, or anywhere inside it, and makes the others fit.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import combinations, cycle, islice, product
from random import Random
from typing import Any, NamedTuple

from snnrtl.errors import InputError
from snnrtl.flows.benches.sizes import SIZES, magnitude
from snnrtl.flows.design import Block, Design
from snnrtl.spec.base import Parameter
from snnrtl.spec.network import MOST_LAYERS, Layers
from snnrtl.spec.rules import Choice, Flag, Numbers, Pair, Rule, Whole
from snnrtl.spec.shared.arrangement import MOST_GROUP_TAPS, Arrangement
from snnrtl.spec.shared.graph_rules import JsonList
from snnrtl.spec.shared.layer import MOST_LANES
from snnrtl.spec.values import signed_range

Settings = Mapping[str, Any]

_SMALL = 8  # a size up to this needs no other to shrink
_TRIES, _TRIES_FOR_A_SIZE = 200, 15
_MOST_FOLLOWERS = 4
_SHORTEST_ROUND = 50  # odd seeds before an end comes again
_ROW = 32  # the widest that a kernel and a chip may be
_MORE_ENDS = 0.15  # the odds that a further parameter, if it costs nothing, goes to an end too
_LAYER = (
    "neuron_layer",
    {"neurons": 1, "min_input": 0, "max_input": 1, "threshold": "1", "bias": "1"},
)


class Towards(NamedTuple):
    """Of a list, whose numbers only the spec limits: move one as near to this as it allows."""

    number: int


class End(NamedTuple):
    name: str
    value: Any


def ends_of(rule: Rule) -> list[Any]:
    """Every choice, or both ends of the range."""
    match rule:
        case Whole(low, high):
            return [low, high]
        case Pair(low, high):
            return [(low, low), (high, low), (low, high)]
        case Choice(options):
            return list(options)
        case Flag():
            return [False, True]
        case Numbers():
            return [Towards(signed_range(64)[end]) for end in (0, -1)]
        case Arrangement():
            return ["auto", "sum", "1", str(MOST_GROUP_TAPS)]
        case Layers():
            # A delay shares its neurons' core, so even a mesh has room for the longest.
            delay = "delay_layer", {"size": 1, "delays": "1"}
            return [[_LAYER], [*[_LAYER] * (MOST_LAYERS - 1), delay]]
        case JsonList():  # it must suit the layers, so only the bench draws one
            return [None]
    raise NotImplementedError(f"a regression needs the ends of {type(rule).__name__}")


@cache
def ends(block: Block) -> list[End]:
    """In a mixed order, so that a few seeds meet many parameters."""
    found = [End(p.name, end) for p in block.spec_type.parameters() for end in ends_of(p.rule)]
    return Random(block.name).sample(found, len(found))


def _anywhere(rng: Random, rule: Rule) -> Any:
    """Each number of digits is as likely as any other."""
    match rule:
        case Whole(low, high):
            reach = 1 << rng.randint(1, max(-low, high).bit_length())
            return rng.randint(max(low, -reach), min(high, max(low, 0) + reach))
        case Pair(low, high):
            side = _anywhere(rng, Whole(low, high))
            return tuple(rng.sample([side, rng.randint(low, min(side, _SMALL))], 2))
        case Numbers():
            return Towards(_anywhere(rng, Whole(-(2**63), 2**63 - 1)))
        case Arrangement():
            return str(_anywhere(rng, Whole(1, MOST_GROUP_TAPS)))
        case Layers():
            return [_LAYER] * _anywhere(rng, Whole(1, MOST_LAYERS))
    return rng.choice(ends_of(rule))


def random_design(block: Block, seed: int, number: int = 0) -> Design:
    """Odd seeds walk through the block's ends; the others draw from anywhere in a range."""
    rng, walk = Random(f"{block.name} {seed} {number}"), ends(block)
    turn, is_odd = divmod(seed + number, 2)
    place = turn % max(len(walk), _SHORTEST_ROUND)
    if is_odd and place < len(walk) and (found := design_at(block, walk[place], rng)):
        return found
    while True:
        name, _, rule, *_ = rng.choice(block.spec_type.parameters())
        if found := design_at(block, End(name, _anywhere(rng, rule)), rng):
            return found


def design_at(block: Block, end: End, rng: Random) -> Design | None:
    """A design that has this value; None if the search finds none that is accepted."""
    for settings in _candidates(block, end, rng):
        if design := _accepted(block, settings):
            if isinstance(end.value, Towards):
                return _pushed(design, end.name, end.value.number, rng)
            return _with_more_ends(design, end.name, rng)
    return None


def _accepted(block: Block, settings: Settings) -> Design | None:
    with suppress(InputError):
        design = block.design(settings=settings)
        design.bench()
        return design
    return None


def _changed(design: Design, name: str, value: Any) -> Design | None:
    own = {each.name: getattr(design.spec, each.name) for each in design.spec.parameters()}
    return _accepted(design.block, own | {name: value})


def _small_designs(block: Block, rng: Random) -> Iterator[Settings]:
    bench = block.design().bench()
    while True:
        with suppress(InputError):
            yield bench.draw_settings(rng)


def _candidates(block: Block, end: End, rng: Random) -> Iterator[Settings]:
    """First small designs as they come. Then the least ones, in which few sizes grow with it."""
    parameters, sizes = block.spec_type.parameters(), SIZES.get(block.name, {})
    drawn = _small_designs(block, rng)
    if isinstance(end.value, Towards):
        yield from (small for small in islice(drawn, _TRIES) if small.get(end.name))
        return
    own, size = {end.name: end.value}, magnitude(end.value) if end.name in sizes else 0
    if size <= _SMALL:
        yield from ({**small, **own} for small in islice(drawn, _TRIES))
    followers = [each for each in parameters if each.name in sizes and each.name != end.name]
    others = [each for each in parameters if each.name not in sizes]
    for count in range(_MOST_FOLLOWERS + 1 if size else 1):
        for attempt, small in enumerate(islice(drawn, _TRIES_FOR_A_SIZE if size else _TRIES)):
            odds = min(attempt / 10, 0.8)
            settings = {**small, **{p.name: _roomy(p, rng) for p in others if rng.random() < odds}}
            settings |= {p.name: _least(p, small, rng, size) for p in followers} | own
            for some, spare in product(combinations(followers, count), (0, 1)):
                yield settings | {p.name: _following(p, end.value, spare, small) for p in some}


def _least(parameter: Parameter, small: Settings, rng: Random, beside: int) -> Any:
    """Of a size. One that is left out may mean "all", which is too many beside a huge one."""
    name, default, rule, *_ = parameter
    match rule:
        case Numbers():
            return default and small[name][:1]
        case Whole(low, _):
            may_be_left_out = default is None and beside <= MOST_LANES
            return rng.choice((None, low)) if may_be_left_out else low
        case Pair(low, _):
            return low, low
        case Layers():
            return [_LAYER]
    return default


def _roomy(parameter: Parameter, rng: Random) -> Any:
    """Of any other parameter: a value that may leave more room than the drawn one did."""
    _, default, rule, *_ = parameter
    if default is None:
        return None
    return [1] if isinstance(rule, Numbers) else rng.choice(ends_of(rule))


def _following(parameter: Parameter, value: Any, spare: int, small: Settings) -> Any:
    """As large as that other parameter's value: as many neurons as lanes, say."""
    name, default, rule, *_ = parameter
    sides = [side + spare for side in value] if isinstance(value, tuple) else None
    size = magnitude(sides) if sides else magnitude(value) + spare
    match rule:
        case Numbers(most):
            return default and list(islice(cycle(small[name]), min(size, most)))
        case Whole(_, high):
            return min(size, high)
        case Pair(_, high):
            sides = sides or [min(size, _ROW), min(-(-size // _ROW), _ROW)]
            return tuple(min(side, high) for side in sides)
        case Layers():
            return [(_LAYER[0], _LAYER[1] | {"neurons": size})]
    return default


def _pushed(design: Design, name: str, number: int, rng: Random) -> Design:
    """By bisection, with the spec as the judge."""
    numbers = list(getattr(design.spec, name))
    place = rng.randrange(len(numbers))
    good, bad = numbers[place], number + (1 if number > numbers[place] else -1)
    while abs(bad - good) > 1:
        numbers[place] = (good + bad) // 2
        if moved := _changed(design, name, numbers):
            design, good = moved, numbers[place]
        else:
            bad = numbers[place]
    return design


def _with_more_ends(design: Design, kept: str, rng: Random) -> Design:
    """Faults hide where two ends meet."""
    for name, _, rule, *_ in design.spec.parameters():
        is_free = name != kept and name not in SIZES.get(design.block.name, {})
        if is_free and not isinstance(rule, Numbers) and rng.random() < _MORE_ENDS:
            design = _changed(design, name, rng.choice(ends_of(rule))) or design
    return design
