"""The sum of the loaded weights that spikes select: from tables in RAM, or from registers."""

from collections.abc import Sequence

from myhdl import block

from snnrtl.rtl.parts.adder_tree import Term, add_all
from snnrtl.rtl.parts.lookup.cascade import cascade
from snnrtl.rtl.parts.lookup.grouping import Taps, loadable_groups, tables_of
from snnrtl.rtl.parts.lookup.loading import weight_register
from snnrtl.rtl.parts.lookup.table_filler import TableWrites, table_filler
from snnrtl.rtl.parts.lookup.xc7 import SHARED_INPUTS, one_port_ram
from snnrtl.rtl.parts.memory import ram, register
from snnrtl.rtl.parts.module import module
from snnrtl.rtl.parts.selection import choose, gate
from snnrtl.rtl.parts.signals import Instances, Reset, Wire, flag, like, named, signed, unsigned
from snnrtl.rtl.parts.stages import Stages
from snnrtl.rtl.parts.stream import Stream
from snnrtl.rtl.parts.wiring import join, resize, split
from snnrtl.spec.shared.arrangement import ArrangedSpec
from snnrtl.spec.values import sum_range

# xc7's LUT RAM holds a third more if it is written where it is read. That takes a selector for
# each tap, which this many kernels repay.
KERNELS_FOR_ONE_PORT = 3


class Store:
    """Where the weights of a bank of kernels are kept. A group of one tap has a register."""

    def __init__(self, spec: ArrangedSpec, taps: int, kernels: int = 1) -> None:
        self.spec, self.kernels = spec, kernels
        self.groups = loadable_groups(spec, taps)
        self.tables = [table for group in self.groups for table in tables_of(group)]
        self.has_ram = len(self.groups) < taps
        self.one_port = spec.packed and self.has_ram and kernels >= KERNELS_FOR_ONE_PORT
        self.weights = {
            (kernel, group[0]): signed(spec.weight_bits)
            for kernel in range(kernels)
            for group in self.groups
            if len(group) == 1
        }
        widest = max(map(len, self.tables))
        entry = self.term(widest).wire
        self.writes = TableWrites(
            flag(), unsigned(kernels * len(self.tables)), unsigned(widest), entry
        )
        self._numbers = {table[0]: n for n, table in enumerate(self.tables)}

    def term(self, taps: int) -> Term:
        return Term.for_values(sum_range(self.spec.weight_range, taps))

    def enable(self, kernel: int, first_tap: int) -> Wire:
        return self.writes.enables(kernel * len(self.tables) + self._numbers[first_tap])


@block
def load_store(
    clk: Wire, rst: Reset, load: Stream, busy: Wire | None, loaded: Wire, store: Store
) -> Instances:
    """Takes a load of weights into the store.

    `loaded` is low after reset and during a load; data must not enter then. A load begins once
    nothing keeps the block `busy`.
    """
    weight_bits = store.spec.weight_bits
    if not store.has_ram:
        weights = unsigned(weight_bits * len(store.weights))
        return (
            weight_register(clk, rst, load, busy, loaded, weights),
            named("weight", split(weights, list(store.weights.values()))),
        )
    filling, enables, address, entry = store.writes  # noqa: RUF059  (the wires take these names)
    sizes, weight = [len(table) for table in store.tables], signed(weight_bits)
    # The last entry of a table of one tap is its weight.
    selected = [
        named(f"weight{n}", register(clk, store.enable(*place), weight, store.weights[place]))
        for n, place in enumerate(store.weights)
    ]
    return (
        named(
            "filler",
            table_filler(
                clk, rst, load, busy, loaded, weight_bits, store.spec.packed, sizes, store.writes
            ),
        ),
        [resize(entry, weight), selected] if selected else [],
    )


@module
def loadable_unit(
    clk: Wire,
    spikes: Sequence[Wire],
    write: Wire,
    write_address: Wire | None,
    value: Wire,
    total: Wire,
) -> Instances:
    """A lookup unit whose table of sums is in RAM, so that its weights can be loaded.

    Without a `write_address`, it is packed for xc7, and written where the spikes point.
    """
    if write_address is None and len(spikes) <= SHARED_INPUTS:
        return named("ram", one_port_ram(clk, write, spikes, value, total))
    address = unsigned(len(spikes))
    written = address if write_address is None else write_address
    return ram(clk, write, written, value, address, total), join(spikes, address)


@block
def ram_unit(
    clk: Wire, spikes: Sequence[Wire], enable: Wire, store: Store, total: Wire
) -> Instances:
    """A loadable lookup unit, with the table filler's wires cut to its size."""
    value, written = like(total), None if store.one_port else unsigned(len(spikes))
    return (
        resize(store.writes.entry, value),
        named("", loadable_unit(clk, spikes, enable, written, value, total)),
        [] if written is None else [resize(store.writes.address, written)],
    )


@block
def loaded_group(
    clk: Wire, spikes: Sequence[Wire], store: Store, kernel: int, group: Taps, total: Wire
) -> Instances:
    """The sum of one group: a lookup unit, and a cascade for the taps that it cannot hold."""
    if len(group) == 1:
        return gate(spikes[group[0]], store.weights[kernel, group[0]], total)
    tables, units = tables_of(group), []
    so_far = [*(store.term(table[-1] + 1 - group[0]).wire for table in tables[:-1]), total]
    for n, table in enumerate(tables):
        entry = store.term(len(table)).wire if n else so_far[0]
        inputs, enable = [spikes[tap] for tap in table], store.enable(kernel, table[0])
        units.append(named(f"unit{n}", ram_unit(clk, inputs, enable, store, entry)))
        if n:
            # The sums are in RAM, so each table of the cascade takes one stored bit.
            bits = [[entry(min(place, len(entry) - 1))] for place in range(len(so_far[n]))]
            step = cascade(so_far[n - 1], bits, [(0, 1)] * len(bits), so_far[n])
            units.append(named(f"step{n}", step))
    return units


@block
def kernel_sum(
    spikes: Sequence[Wire], store: Store, kernel: int, stages: Stages, total: Wire
) -> Instances:
    """One kernel: the sum of its groups."""
    terms = [store.term(len(group)) for group in store.groups]
    return (
        [
            named(
                f"group{n}", loaded_group(stages.clk, spikes, store, kernel, group, terms[n].wire)
            )
            for n, group in enumerate(store.groups)
        ],
        named("tree", add_all(terms, total, stages, store.spec.packed)),
    )


@block
def loaded_sums(
    spikes: Sequence[Wire], store: Store, stages: Stages, totals: Sequence[Wire]
) -> Instances:
    """A total for each kernel. The store is read in the first cycle only."""
    reads, selectors, writes = list(spikes), [], store.writes
    for table in store.tables if store.one_port else ():
        for place, tap in enumerate(table):
            reads[tap] = flag()
            selector = choose(writes.filling, spikes[tap], writes.address(place), reads[tap])
            selectors.append(named(f"tap{tap}", selector))
    return selectors, [
        named(f"kernel{n}", kernel_sum(reads, store, n, stages, total))
        for n, total in enumerate(totals)
    ]
