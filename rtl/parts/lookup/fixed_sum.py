"""The sum of the fixed weights that spikes select. A group of spikes is the address of its sum."""

from collections.abc import Sequence

from myhdl import Constant, always_comb, block, intbv

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.lookup.cascade import cascade
from snnrtl.rtl.parts.lookup.folding import best_fold, folded_pair
from snnrtl.rtl.parts.lookup.grouping import (
    Taps,
    common_shift,
    fixed_groups,
    subset_sums,
    sums_of,
    tables_of,
)
from snnrtl.rtl.parts.lookup.lookup_unit import lookup_unit
from snnrtl.rtl.parts.lookup.xc7 import SHARED_INPUTS, column, packed_table
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instance, Instances, Wire, named
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.wiring import ignore
from snnrtl.spec.shared.arrangement import ArrangedSpec


@module
def packed_unit(spikes: Sequence[Wire], weights: Sequence[int], total: Wire) -> Instances:
    """A lookup unit in xc7's cells, which hold two bits of its table each."""
    unread = [spike for spike, weight in zip(spikes, weights, strict=True) if not weight]
    table = named("table", packed_table(spikes, subset_sums(weights), total))
    return table, [ignore(unread)] if unread else []


@block
def fixed_unit(
    spikes: Sequence[Wire], weights: Sequence[int], packed: bool, total: Wire
) -> Instances:
    """The sum of a few weights: from a table, or for one weight from a selector."""
    if packed and 1 < len(weights) <= SHARED_INPUTS and any(weights):
        return named("", packed_unit(spikes, weights, total))
    if len(weights) > 1:
        parameters = [Constant(intbv(weight, total.min, total.max)) for weight in weights]
        return named("", lookup_unit(spikes, parameters, total))

    spike, bits = spikes[0], len(total)
    pattern = weights[0] % (1 << bits)

    @always_comb
    def selector() -> None:
        total.next = intbv(pattern)[bits:] if spike else intbv(0)[bits:]

    return selector


@block
def fixed_group(
    spikes: Sequence[Wire], weights: Sequence[int], packed: bool, total: Wire
) -> Instances:
    """The sum of one group: a lookup unit, and a cascade for the taps that it cannot hold."""
    head, *steps = tables = tables_of(range(len(weights)))
    so_far = [Term.for_values(sums_of(weights[: table[-1] + 1])).wire for table in tables[:-1]]
    so_far.append(total)
    units = [named("", fixed_unit(spikes[: len(head)], weights[: len(head)], packed, so_far[0]))]
    for n, table in enumerate(steps, 1):
        sums, places = subset_sums([weights[tap] for tap in table]), range(len(so_far[n]))
        selectors = [[spikes[tap] for tap in table] for _ in places]
        addends = [column(sums, place) for place in places]
        units.append(named(f"step{n}", cascade(so_far[n - 1], selectors, addends, so_far[n])))
    return units


def _pair_to_fold(groups: Sequence[Taps], weights: Sequence[int]) -> list[Taps]:
    """Packed adders take three terms each, so only an odd number of terms fills them all."""
    small = [
        group
        for group in groups
        if len(group) <= SHARED_INPUTS and any(weights[tap] for tap in group)
    ]
    return [] if len(groups) % 2 or len(small) < 2 else small[:2]


@module
def fixed_sum(
    spikes: Sequence[Wire],
    weights: Sequence[int],
    spec: ArrangedSpec,
    stages: Stages | None,
    total: Wire,
) -> Instances:
    """One kernel: the sum of the fixed weights that the spikes select."""
    groups = fixed_groups(spec, weights)
    unread = sorted(set(range(len(spikes))).difference(*groups))
    pair = _pair_to_fold(groups, weights) if spec.packed else []
    if pair:
        groups = [[*pair[0], *pair[1]], *(group for group in groups if group not in pair)]
    terms: list[Term] = []
    units: list[Instance] = []
    for n, group in enumerate(groups):
        shift = common_shift([weights[tap] for tap in group])
        inputs, scaled = [spikes[tap] for tap in group], [weights[tap] >> shift for tap in group]
        terms.append(Term.for_values(sums_of(scaled), shift))
        if pair and not n:
            fold = best_fold(weights, pair[0], pair[1], spec.arrangement == "auto")
            unit = folded_pair(spikes, weights, fold, terms[n].wire)
        else:
            unit = fixed_group(inputs, scaled, spec.packed, terms[n].wire)
        units.append(named(f"group{n}", unit))
    return (
        units,
        named("", add_all(terms, total, stages, spec.packed)),
        [ignore([spikes[tap] for tap in unread])] if unread else [],
    )
