"""The cost model against yosys and a simulator, on networks that it was not fitted to."""

import numpy as np
import pytest
from unfitted import conv_net, mlp, synthesised

from snnrtl.compiler.plan.goal import Goal

CASES = {
    "dense layers": (lambda: mlp(41), Goal(packing="xc7")),
    "events": (lambda: conv_net(42, 0.02, 8, leaks=False), Goal(input_stream="events")),
}


@pytest.mark.parametrize(("draw", "goal"), CASES.values(), ids=CASES)
def test_area_is_within_15_per_cent_and_cycles_within_10(draw, goal):
    drawn = draw()
    plan = drawn.planned(goal)
    assert plan.estimate.cycles == pytest.approx(drawn.simulated_cycles(plan), rel=0.1)
    found, area = plan.estimate.resources, synthesised(plan)
    assert (found.luts, found.ffs) == pytest.approx((area.luts, area.ffs), rel=0.15)
    assert found.bram18 == pytest.approx(area.bram18, rel=0.15, abs=1)


@pytest.mark.parametrize(("draw", "goal"), CASES.values(), ids=CASES)
def test_a_design_for_quiet_data_keeps_its_worst_case_on_full_steps(draw, goal):
    drawn = draw()
    plan, full = drawn.planned(goal), np.ones_like(drawn.x)
    two, four = (n * drawn._replace(x=full[:1, :n]).simulated_cycles(plan) for n in (2, 4))
    assert plan.estimate.cycles < (four - two) / 2 <= plan.estimate.worst_cycles
