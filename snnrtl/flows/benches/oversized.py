"""What a regression does with a design that would take too long to simulate."""

from random import Random

import numpy as np

from snnrtl.errors import CheckError
from snnrtl.flows.benches.cocotb_run import Failure
from snnrtl.flows.benches.simulate import Outcome, Simulation
from snnrtl.flows.benches.sizes import Reach, reach
from snnrtl.flows.conversion.convert import generate_verilog
from snnrtl.flows.design import Design
from snnrtl.spec.ports import DATA_OUT
from snnrtl.spec.values import describe
from snnrtl.tb.common.predictor import BenchFailure, Predictor
from snnrtl.tb.common.traffic import take_cycles
from snnrtl.tb.common.verdicts import Tally
from snnrtl.tb.families.layers import LayerBench


def check_oversized(simulation: Simulation, replay: str) -> Outcome:
    """The model's answer must fit the ports; and the design must convert, if that is in reach."""
    design = simulation.design
    converts = reach(design) == Reach.CONVERTED
    try:
        _run_model(design, Random(simulation.seed))
        if converts:
            generate_verilog(design)
    except (BenchFailure, CheckError) as error:
        return Outcome(simulation, [], Failure(str(error), replay=replay))
    test = "model_and_conversion" if converts else "model"
    return Outcome(simulation, [Tally(test, simulation.seed, 0, 0, 0, 0, None, [])], None)


def _run_model(design: Design, rng: Random) -> None:
    bench = design.bench()
    if isinstance(bench, LayerBench):
        # As an array, since a step may have millions of beats.
        given = bench.spec.output
        outputs = bench.model(np.array([[bench.random_step(rng)]]))[DATA_OUT]
        fits = all(int(end) in given.values for end in (outputs.min(), outputs.max()))
        if outputs.size != given.size or not fits:
            raise BenchFailure(f"the model's step is not {given.size} of {describe(given.values)}")
        return
    predictor = Predictor(bench)
    for transaction in take_cycles(bench, bench.random(rng), 1):
        for expected in predictor.accept(transaction):
            bench.ports[expected.port].pack(expected.beat)
