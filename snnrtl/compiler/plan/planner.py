"""From a goal to a hardware plan with its estimate."""

from collections.abc import Callable, Sequence
from math import ceil
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from snnrtl.compiler.cost.estimate import Estimate, estimate
from snnrtl.compiler.cost.workload import Workload
from snnrtl.compiler.place import place
from snnrtl.compiler.plan.goal import (
    Goal,
    Score,
    balanced,
    fastest,
    fastest_within,
    price,
    smallest_within,
)
from snnrtl.compiler.plan.menu import Menu
from snnrtl.compiler.plan.search import Search
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.shared.graph import PORT

_NOTHING = 1.05  # a smaller gain is none
_MUCH_FASTER = 1.5
_CORRECTIONS = 3
_CLOSE_ENOUGH = 1.02


class Plan(NamedTuple):
    network: NetworkSpec
    estimate: Estimate
    remarks: tuple[str, ...] = ()

    def promised_cycles(self, margin: float) -> int:
        """A step on the check data takes at most so many."""
        return ceil(self.estimate.cycles * margin)


def plan_hardware(network: NetworkSpec, workloads: Sequence[Workload], goal: Goal) -> Plan:
    """It searches on the first workload, and estimates on all.

    Where no design has the goal's cycles or fits its room, the plan is the nearest that there is.
    """
    return _Planner(Menu(network, workloads[0], goal), workloads).plan()


class _Planner:
    def __init__(self, menu: Menu, workloads: Sequence[Workload]) -> None:
        self._menu, self._workloads, self._goal = menu, workloads, menu.goal
        self._search = Search(menu)

    def plan(self) -> Plan:
        goal = self._goal
        if goal.cycles:
            plan = self._within(goal.cycles, lambda each: each.promised_cycles(goal.margin))
        else:
            plan = self._at_speed(self._best(balanced))
        plan = self._without_idle_packing(plan)
        return plan._replace(remarks=(*plan.remarks, *self._about_the_port(plan)))

    def _best(self, score: Score) -> Plan:
        return self._planned(score)[0]

    def _planned(self, score: Score) -> tuple[Plan, float]:
        """With the cycles that the search expected, from its one workload.

        The search sees a mesh's chips as one. Its room shrinks until each of them fits.
        """
        goal, room = self._goal, self._goal.room
        chips = self._menu.mesh.chip_count if self._menu.mesh else 1
        own = room and room.scaled(chips)
        for _ in range(_CORRECTIONS):
            found = self._search.best(score, own)
            network = self._search.network(found.draft)
            network = network if goal.mesh is None else place(network, goal.mesh)
            plan = Plan(network, estimate(network, self._workloads, goal.family))
            if not (room and own) or own.excess(found.resources).any():
                break
            if not (excess := room.excess(plan.estimate.fullest_chip)).any():
                break
            own = own.scaled(np.where(excess, own.shares(found.resources) / (1.01 + excess), 1))
        return plan, found.cycles

    def _within(self, most: float, cycles_of: Callable[[Plan], float]) -> Plan:
        """The search's aim is corrected by what all the workloads show."""
        plans, aim = [], most
        for _ in range(_CORRECTIONS):
            plan, expected = self._planned(smallest_within(aim))
            plans.append(plan)
            corrected = most * expected / cycles_of(plan)
            is_met = cycles_of(plan) <= most
            if (expected > aim and not is_met) or (is_met and corrected < aim * _CLOSE_ENOUGH):
                break
            aim = corrected if is_met else min(corrected, expected * 0.999)
        if not any(cycles_of(each) <= most for each in plans):
            plans.append(self._best(fastest))
        score = smallest_within(most)
        return min(plans, key=lambda p: score(np.array(p.estimate.resources), cycles_of(p)))

    def _at_speed(self, usual: Plan) -> Plan:
        speed, cycles = self._goal.speed, usual.estimate.cycles
        if speed == 1:
            return usual
        option, estimated = f"--speed {speed:g}", attrgetter("estimate.cycles")
        plan = self._within(cycles / speed, estimated)
        if speed < 1 and price(plan.estimate.resources) * _NOTHING > price(
            usual.estimate.resources
        ):
            return usual._replace(remarks=(f"{option} buys nothing: it would save no area",))
        if plan.estimate.cycles <= cycles / speed:
            return plan
        plan = self._within(plan.estimate.cycles * _NOTHING, estimated)
        if (gain := cycles / plan.estimate.cycles) < _NOTHING:
            return usual._replace(remarks=(f"{option} buys nothing: no design is much faster",))
        return plan._replace(remarks=(f"{option} is out of reach; this design has {gain:.2f}",))

    def _without_idle_packing(self, plan: Plan) -> Plan:
        if self._goal.packing == "none" or plan.estimate.gains_by_packing:
            return plan
        remark = f"--packing {self._goal.packing} buys nothing: no layer of this design can use it"
        return plan._replace(remarks=(*plan.remarks, remark))

    def _about_the_port(self, plan: Plan) -> list[str]:
        """Where the input is sparse, it plans again for an event port of no more area."""
        port, workload = plan.network.input, self._workloads[0]
        events = workload.a_step(workload.streams[PORT].events())
        may_limit = port.beats * _MUCH_FASTER**2 >= plan.estimate.cycles
        if (
            port.sparse
            or workload.is_assumed
            or events * _MUCH_FASTER > port.beats
            or not may_limit
        ):
            return []
        most = price(plan.estimate.resources)
        other = _Planner(self._menu.with_event_port(), self._workloads)
        cycles = other._best(fastest_within(most)).estimate.cycles
        if cycles * _MUCH_FASTER > plan.estimate.cycles:
            return []
        return [f"with --input-stream events, the same area would take {cycles:,.0f} cycles a step"]
