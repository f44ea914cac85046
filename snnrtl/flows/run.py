"""A user's arrays through a block: on its model, or on its Verilog with every beat checked."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from snnrtl.errors import CheckError, InputError
from snnrtl.flows.bulk import SCOPE, Ending, Harness, Response, time_ns
from snnrtl.flows.catalog import Design
from snnrtl.flows.convert import generate_verilog
from snnrtl.flows.files import BUILD, fresh_folder
from snnrtl.flows.process import stop_programs
from snnrtl.flows.simulators import SIMULATORS
from snnrtl.flows.simulators.base import Simulator
from snnrtl.flows.waves import Waves
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Beat, Port
from snnrtl.tb.common.arrays import Arrays, Columns
from snnrtl.tb.common.batch import Batch
from snnrtl.tb.common.bench import BlockBench, Transaction
from snnrtl.tb.common.predictor import Expectation, Predictor, unexpected

ENGINES = ("model", *SIMULATORS)


@dataclass(frozen=True)
class Run:
    """The cycle counts are None on the model, which is untimed."""

    outputs: Arrays
    transactions: int
    cycles: int | None = None
    cycles_per_result: float | None = None
    waves: Waves | None = None


def run(
    design: Design,
    arrays: Arrays,
    on: str = "icarus",
    waves: bool = False,
    verilog: str | None = None,
) -> Run:
    """`verilog` stands in for the block's own."""
    if on not in ENGINES:
        raise InputError(f"cannot run on {on!r}; allowed: {', '.join(ENGINES)}")
    job = _Job(design.bench(), arrays)
    if on == "model":
        if waves:
            raise InputError("the model is untimed and has no waves; run on a simulator")
        expected, transactions = job.predict()
        return Run(job.bench.to_arrays(expected), transactions)
    with ExitStack() as stack:
        if waves:
            folder = stack.enter_context(fresh_folder(BUILD / "run" / design.block.name))
        else:
            folder = Path(stack.enter_context(TemporaryDirectory()))
        harness = Harness(design, folder)
        beats = harness.write_stimulus(job.pieces())
        verilog = verilog or generate_verilog(design)
        probe = Waves(design, folder, SCOPE, SIMULATORS[on]) if waves else None
        built = harness.build(SIMULATORS[on], verilog, probe)
        if probe:
            probe.write_layout(verilog, None)
        try:
            return _simulate(job, harness, built, beats, probe)
        except CheckError as error:
            raise CheckError(f"{error}\n{probe.hint}") if probe else error from None


@dataclass(frozen=True)
class _Job:
    bench: BlockBench[Any]
    arrays: Arrays

    def pieces(self) -> Iterator[Batch]:
        return (piece for batch in self.bench.from_arrays(self.arrays) for piece in batch.pieces())

    def predict(self) -> tuple[Columns, int]:
        """What the model gives on each output, and how many transactions went in."""
        outputs = [port for port in self.bench.spec.ports.values() if not port.is_input]
        settings: Beat = {}
        parts, transactions = [{port.name: _no_beats(port) for port in outputs}], 0
        for piece in self.pieces():
            if piece.port == DATA_IN:
                parts.append(dict(self.bench.predict_batch(piece, settings)))
                transactions += len(piece.ends())
            else:
                settings = {**settings, **list(piece.transactions())[-1][0]}
        columns = {
            port.name: {
                name: np.concatenate([part[port.name][name] for part in parts if port.name in part])
                for name in port.places
            }
            for port in outputs
        }
        return columns, transactions

    def expectation(self, port: str, index: int) -> Expectation | None:
        """The cause of one output beat. It is slow, and only a failure needs it."""
        predictor = Predictor(self.bench)
        expectations = (
            expectation
            for piece in self.pieces()
            for beats in piece.transactions()
            for expectation in predictor.accept(Transaction(beats, piece.port))
            if expectation.port == port
        )
        return next(islice(expectations, index, None), None)


def _no_beats(port: Port) -> Arrays:
    return {
        field.name: np.zeros((0, field.lanes) if field.lanes else 0, np.int64)
        for field in port.fields
    }


def _simulate(
    job: _Job, harness: Harness, built: Simulator, beats: int, waves: Waves | None
) -> Run:
    # The model works while the simulator does.
    with ThreadPoolExecutor(1) as pool:
        try:
            simulation = pool.submit(harness.run, built, beats)
            expected, transactions = job.predict()
            ending = simulation.result()
        except BaseException:
            stop_programs()
            raise
    responses = {port.name: harness.read_response(port) for port in harness.outputs}
    _compare(job, expected, responses, ending)
    last_output = max(int(each.cycles.max(initial=0)) for each in responses.values())
    results = responses[DATA_OUT].cycles
    return Run(
        job.bench.to_arrays({name: each.fields for name, each in responses.items()}),
        transactions,
        cycles=last_output - ending.first_input + 1 if last_output else 0,
        cycles_per_result=float(np.diff(results).mean()) if len(results) > 1 else None,
        waves=waves,
    )


def _compare(job: _Job, expected: Columns, responses: dict[str, Response], ending: Ending) -> None:
    """Raise for the earliest beat that is wrong, missing or extra."""
    faults = []
    for port, (fields, cycles) in responses.items():
        owed = len(next(iter(expected[port].values())))
        both = min(owed, len(cycles))
        differs = np.zeros(both, bool)
        for name, actual in fields.items():
            unequal = actual[:both] != expected[port][name][:both]
            differs |= unequal.any(axis=1) if unequal.ndim > 1 else unequal
        if differs.any() or owed != len(cycles):
            index = int(differs.argmax()) if differs.any() else both
            faults.append(
                (int(cycles[index]) if index < len(cycles) else ending.cycle, port, index)
            )
    problem = {
        "hang": "hang: the design stopped taking input",
        "endless": "hang: the design never fell quiet",
        "unknown": "a tvalid or tready is X or Z",
    }.get(ending.reason)
    if faults and (min(faults)[0] < ending.cycle or not problem):
        cycle, port, index = min(faults)
        message = _describe(job, responses[port], port, index)
        raise CheckError(f"at {time_ns(cycle):.0f} ns: {message}")
    if problem:
        raise CheckError(f"at {time_ns(ending.cycle):.0f} ns: {problem}")


def _describe(job: _Job, response: Response, port: str, index: int) -> str:
    expectation = job.expectation(port, index)
    row = Batch({name: rows[index : index + 1] for name, rows in response.fields.items()})
    for [actual] in row.transactions():
        return expectation.mismatch(actual) if expectation else unexpected(port, actual)
    assert expectation
    return expectation.missing()
