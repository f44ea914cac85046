"""Lookup units in block RAM. A word holds the sum of a few rows of weights, for many kernels."""

from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.lookup.grouping import subset_sums, sums_of
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.signals import Instances, Wire, named, unsigned
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.wiring import join, split
from snnrtl.rtl.parts.wrapped_memory import file_rom
from snnrtl.spec.shared.summed_rows import RowTable
from snnrtl.spec.values import signed_bits


def _words(table: RowTable) -> list[int]:
    """The kernels' sums side by side, each as wide as it needs."""
    words = [0] * (1 << len(table.taps))
    for weights in reversed([*table.weights.values()]):
        bits = signed_bits(sums_of(weights))
        sums = subset_sums(weights)
        words = [word << bits | own % (1 << bits) for word, own in zip(words, sums, strict=True)]
    return words


@module
def sum_of_tables(terms: Sequence[Term], stages: Stages, packed: bool, total: Wire) -> Instances:
    """One kernel: adds its entries of all tables."""
    return add_all(terms, total, stages, packed)


@block
def summed_rows(
    planes: Sequence[Sequence[Wire]],
    tables: Sequence[RowTable],
    stages: Stages,
    packed: bool,
    totals: Sequence[Wire],
) -> Instances:
    """Gives each kernel's sum over some bit planes, the lowest first. The RAMs are a stage."""
    clk, advance, depth = stages
    terms, instances = [list[Term]() for _ in totals], []
    contents, read = [_words(table) for table in tables], True if advance is None else advance
    for place, plane in enumerate(planes):
        for n, (taps, weights) in enumerate(tables):
            for kernel, own in weights.items():
                terms[kernel].append(Term.for_values(sums_of(own), place))
            entries = [terms[kernel][-1].wire for kernel in weights]
            address, word = unsigned(len(taps)), unsigned(sum(map(len, entries)))
            instances += [
                named(f"plane{place}_address{n}", join([plane[tap] for tap in taps], address)),
                named(f"plane{place}_table{n}", file_rom(clk, read, address, contents[n], word)),
                named(f"plane{place}_entries{n}", split(word, entries)),
            ]
    adders = stages.of_depth(depth - 1)
    return instances, [
        named(f"kernel{n}", sum_of_tables(terms[n], adders, packed, total))
        for n, total in enumerate(totals)
    ]
