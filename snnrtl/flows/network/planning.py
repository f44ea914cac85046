"""Plans a network's hardware for the options of a compile, and refuses what cannot be met."""

from collections.abc import Callable
from functools import partial

from snnrtl.compiler.cost.estimate import Estimate, estimate
from snnrtl.compiler.cost.workload import ASSUMPTION, assumed_workload, workloads
from snnrtl.compiler.plan.goal import Goal, Room
from snnrtl.compiler.plan.planner import Plan, plan_hardware
from snnrtl.errors import InputError
from snnrtl.flows.network.options import Options
from snnrtl.flows.synthesis.devices import DEVICES, RESOURCES, Device, find_device
from snnrtl.spec.network import NetworkSpec
from snnrtl.tb.common.arrays import Array

_NAMES = RESOURCES | {"bram18": "RAMB18"}
_PARTS_TO_NAME = 2
_MORE_MARGIN = 1.01


def _room(device: Device) -> Room:
    return Room(device.part, device.target, device.holds)


class Planning:
    """`stream` is the check data as the port takes it; `has_events` if it came as events."""

    def __init__(
        self, network: NetworkSpec, stream: Array | None, options: Options, has_events: bool
    ) -> None:
        self._network, self._stream = network, stream
        self._goal = Goal(
            speed=options.speed,
            cycles=options.cycles,
            room=_room(find_device(options.device)) if options.device else None,
            packing=options.packing,
            input_stream=options.input_stream or ("events" if has_events else "dense"),
            mesh=None if options.mesh is None else options.mesh_settings,
        )
        self._workloads = (
            [assumed_workload(network, options.mode == "count")]
            if stream is None
            else workloads(network, stream)
        )

    def plan(self) -> Plan:
        plan_for = partial(plan_hardware, self._network, self._workloads)
        plan = plan_for(self._goal)
        _check(plan, self._goal, plan_for)
        remarks = [ASSUMPTION] * (self._stream is None) + _about_room(
            plan.estimate, self._goal.room
        )
        return plan._replace(remarks=(*remarks, *plan.remarks))

    def is_too_slow(self, plan: Plan, samples: int, cycles_a_step: float) -> bool:
        """Whether the Verilog's run of the first samples breaks the promise of `--cycles`.

        If so, the next plan allows for the error of the estimate.
        """
        if not (self._goal.cycles and samples) or self._stream is None:
            return False
        on_those = estimate(plan.network, workloads(self._network, self._stream[:samples]))
        error = cycles_a_step / on_those.cycles
        if is_slow := plan.estimate.cycles * error > self._goal.cycles:
            self._goal = self._goal._replace(margin=max(error, self._goal.margin) * _MORE_MARGIN)
        return is_slow


def _check(plan: Plan, goal: Goal, plan_for: Callable[[Goal], Plan]) -> None:
    room = goal.room
    if room and room.excess(plan.estimate.fullest_chip, with_margin=False).any():
        raise InputError(
            f"the network does not fit the {room.part}: its smallest design needs "
            f"{_shortage(plan.estimate, room)}. {_larger_parts(plan.estimate, room)}; fewer "
            "--weight-bits or --state-bits make it smaller"
        )
    if not goal.cycles or plan.promised_cycles(goal.margin) <= goal.cycles:
        return
    fewest = f"the fewest is {plan.promised_cycles(goal.margin):,}"
    free = plan_for(goal._replace(room=None)) if room else plan
    if room and free.promised_cycles(goal.margin) <= goal.cycles:
        raise InputError(
            f"no design with {goal.cycles:,} cycles a step fits the {room.part}, where {fewest}. "
            f"It needs {_shortage(free.estimate, room)}. {_larger_parts(free.estimate, room)}"
        )
    where = f" on the {room.part}" if room else ""
    hint = "".join(f"; {remark}" for remark in plan.remarks if "--input-stream" in remark)
    raise InputError(f"no design takes {goal.cycles:,} cycles a step{where}: {fewest}{hint}")


def _shortage(found: Estimate, room: Room) -> str:
    """What it lacks; or else what it has too little to spare of."""
    used = found._replace(family=room.family).fullest_chip
    excess = room.excess(used, with_margin=False)
    excess = excess if excess.any() else room.excess(used)
    return ", and ".join(
        f"about {amount:,.10g} {_NAMES[name]}, where it has {room.holds[name]:,.10g}"
        for (name, amount), over in zip(used._asdict().items(), excess, strict=True)
        if over
    )


def _larger_parts(found: Estimate, room: Room) -> str:
    """The smallest that hold it, those of the same family first."""
    devices = sorted(DEVICES, key=lambda each: (each.target != room.family, each.holds["luts"]))
    parts = [
        device.part
        for device in devices
        if not _room(device).excess(found._replace(family=device.target).fullest_chip).any()
    ]
    if not parts:
        return "No part that snnrtl knows holds it, but --mesh with --chips spreads it over several"
    return f"It would fit the {' or the '.join(parts[:_PARTS_TO_NAME])}"


def _about_room(found: Estimate, room: Room | None) -> list[str]:
    if not room:
        return []
    if room.excess(found.fullest_chip).any():
        return [
            f"it barely fits the {room.part}: it needs {_shortage(found, room)}. `snnrtl synth "
            f"--device {room.part}` gives the exact figures"
        ]
    used = found.fullest_chip
    shares = (
        f"{100 * getattr(used, name) / room.holds[name]:.0f} % of its {_NAMES[name]}"
        for name in ("luts", "ffs", "bram18")
    )
    return [f"it fits the {room.part}, with about {', '.join(shares)}"]
