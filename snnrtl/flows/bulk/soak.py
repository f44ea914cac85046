"""A bench's stimulus on the bulk path: far more cycles than cocotb affords, with stalls."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from random import Random
from typing import Any

from snnrtl.flows.bulk.harness import Harness
from snnrtl.flows.bulk.workload import Workload
from snnrtl.flows.design import Design
from snnrtl.flows.simulators.verilator import Verilator
from snnrtl.tb.common.batch import Batch, batch_of
from snnrtl.tb.common.bench import BlockBench
from snnrtl.tb.common.traffic import take_cycles

SOAK_CYCLES = 30_000


def _batches(bench: BlockBench[Any], seed: int) -> Iterator[Batch]:
    """What the directed tests send, and then random traffic."""
    directed = (make(Random(f"{seed} {name}")) for name, make in bench.directed().items())
    drawn = take_cycles(bench, bench.random(Random(f"{seed} soak")), SOAK_CYCLES)
    for (port, _), alike in groupby(chain(*directed, drawn), lambda t: (t.port, len(t.beats))):
        yield batch_of([each.beats for each in alike], port)


class Soak:
    """Built once, for any number of runs."""

    def __init__(self, design: Design, verilog: str, folder: Path, seed: int) -> None:
        self.design, self.folder, bench = design, folder, design.bench()
        self.workload = Workload(bench, cache(lambda: list(_batches(bench, seed))))
        harness = Harness(design, folder, stalls=True)
        self.beats = harness.write_stimulus(self.workload.pieces())
        self.built = harness.build(Verilator, verilog, None)

    def finding(self, folder: Path, *plusargs: str, explained: bool = True) -> str | None:
        """What went wrong, if anything. `folder` is this run's own."""
        if folder != self.folder:
            (folder / "stimulus.bin").symlink_to((self.folder / "stimulus.bin").absolute())
        harness = Harness(self.design, folder, stalls=True)
        ending = harness.run(self.built, self.beats, plusargs)
        responses = harness.read_responses()
        if not (fault := self.workload.first_fault(responses, ending)):
            return None
        return str(self.workload.explain(fault, responses, ending)) if explained else "a fault"
