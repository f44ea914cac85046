"""A user's arrays through a block: on its model, or on its Verilog with every beat checked."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from snnrtl.errors import CheckError, InputError
from snnrtl.flows.bulk.harness import SCOPE, Harness, time_ns
from snnrtl.flows.bulk.workload import Workload
from snnrtl.flows.conversion.convert import generate_verilog, with_cell_models
from snnrtl.flows.design import Design
from snnrtl.flows.simulators import SIMULATORS
from snnrtl.flows.simulators.base import Simulator, blaming_edits
from snnrtl.flows.simulators.meters import Meters
from snnrtl.flows.simulators.waves import Waves
from snnrtl.flows.system.files import BUILD, fresh_folder
from snnrtl.flows.system.process import workers
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.shared.grid import FLIT_BITS
from snnrtl.tb.common.arrays import Arrays, Columns
from snnrtl.tb.families.layers import LayerBench

ENGINES = ("model", *SIMULATORS)
# After the last sample. An event layer's longest silence may be far beyond any real run.
LONGEST_WAIT_FOR_AN_EXTRA_BEAT = 20_000


@dataclass(frozen=True)
class Run:
    """The cycle counts are None on the model, which is untimed."""

    outputs: Arrays
    transactions: int
    cycles: int | None = None
    cycles_per_result: float | None = None
    waves: Waves | None = None
    accuracy: float | None = None  # in per cent, of a network that was given labels
    link_flits: Mapping[str, int] = field(default_factory=dict)  # on each link of a mesh
    unicast_bits: int | None = None  # that one packet for each target would put on them
    saturations: int = 0  # of a network's states and spike counts, as its model counts them
    status: Mapping[str, bool] = field(default_factory=dict)  # a network's flags, at the end
    meters: Meters | None = None  # of a compiled network, on a simulator

    @property
    def link_bits(self) -> int | None:
        return FLIT_BITS * sum(self.link_flits.values()) if self.link_flits else None


def run(
    design: Design,
    arrays: Arrays,
    on: str = "icarus",
    waves: bool = False,
    verilog: str | None = None,
    inside: bool | None = None,
) -> Run:
    """`verilog` stands in for the block's own.

    With `inside`, a design's inner streams are checked too; by default they are on Icarus.
    """
    if on not in ENGINES:
        raise InputError(f"cannot run on {on!r}; allowed: {', '.join(ENGINES)}")
    bench = design.bench()
    workload = Workload(bench, lambda: bench.from_arrays(arrays))
    if on == "model":
        if waves:
            raise InputError("the model is untimed and has no waves; run on a simulator")
        expected, transactions, saturations, raised = workload.prediction
        status = {name: name in raised for name in bench.flags}
        return Run(
            _outputs(workload, expected), transactions, saturations=saturations, status=status
        )
    with ExitStack() as stack:
        if waves:
            folder = stack.enter_context(fresh_folder(BUILD / "run" / design.block.name))
        else:
            folder = Path(stack.enter_context(TemporaryDirectory()))
        if on == "icarus" if inside is None else inside:
            bench.watch_inside()
        harness = Harness(
            design, folder, bench.inner_ports, bench.counted_links, metered=bool(design.stored)
        )
        beats = harness.write_stimulus(workload.pieces())
        verilog = with_cell_models(verilog or generate_verilog(design))
        probe = Waves(design, folder, SCOPE, SIMULATORS[on]) if waves else None
        with blaming_edits(design):
            built = harness.build(SIMULATORS[on], verilog, probe)
        if probe:
            probe.write_layout(verilog, None)
        try:
            return replace(_simulate(workload, harness, built, beats), waves=probe)
        except CheckError as error:
            if not probe:
                raise
            probe.write_layout(verilog, error.time_ns, str(error))
            raise CheckError(f"{error}\n{probe.hint}") from None


def _outputs(workload: Workload, columns: Columns) -> Arrays:
    arrays = workload.bench.to_arrays(columns)
    return {name: array.astype(np.int64, copy=False) for name, array in arrays.items()}


def _simulate(workload: Workload, harness: Harness, built: Simulator, beats: int) -> Run:
    # The model works while the simulator does.
    with workers() as pool:
        inside = workload.bench.ports != workload.bench.spec.ports
        plusargs = ["+inside"] * inside
        if isinstance(workload.bench, LayerBench):
            samples = sum(len(batch.ends()) for batch in workload.batches())
            plusargs += [f"+samples={samples}", f"+afterwards={LONGEST_WAIT_FOR_AN_EXTRA_BEAT}"]
        simulation = pool.submit(harness.run, built, beats, plusargs)
        transactions = workload.prediction.transactions
        ending = simulation.result()
    responses = harness.read_responses()
    if fault := workload.first_fault(responses, ending):
        error = workload.explain(fault, responses, ending)
        error.time_ns = time_ns(fault.cycle)
        raise error
    last_output = max(int(each.cycles.max(initial=0)) for each in responses.values())
    results = responses[DATA_OUT].cycles
    return Run(
        _outputs(workload, {name: each.fields for name, each in responses.items()}),
        transactions,
        cycles=last_output - ending.first_input + 1 if last_output else 0,
        cycles_per_result=float(np.diff(results).mean()) if len(results) > 1 else None,
        link_flits=ending.counts,
        meters=ending.meters,
        saturations=workload.prediction.saturations,
        status={
            name: any(digits[n] == "1" for _, digits in ending.flags)
            for n, name in enumerate(workload.bench.flags)
        },
    )
