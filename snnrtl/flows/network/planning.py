"""Plans a network's hardware for the options of a compile, and refuses what cannot be met."""

from collections.abc import Callable, Sequence

from snnrtl.compiler.cost.estimate import Estimate
from snnrtl.compiler.cost.workload import ASSUMPTION, Workload, assumed_workload, workloads
from snnrtl.compiler.plan.goal import Goal, Room
from snnrtl.compiler.plan.planner import Plan, plan_hardware
from snnrtl.errors import InputError
from snnrtl.flows.network.options import Options
from snnrtl.flows.synthesis.devices import DEVICES, RESOURCES, Device, find_device
from snnrtl.spec.network import NetworkSpec
from snnrtl.tb.common.arrays import Array

_PARTS_TO_NAME = 2


def _room(device: Device) -> Room:
    return Room(device.part, device.target, device.holds)


def planned(
    network: NetworkSpec, stream: Array | None, options: Options, has_events: bool = False
) -> Plan:
    """`stream` is the check data as the port takes it; `has_events` if it came as events."""
    goal = Goal(
        speed=options.speed,
        cycles=options.cycles,
        room=_room(find_device(options.device)) if options.device else None,
        packing=options.packing,
        input_stream=options.input_stream or ("events" if has_events else "dense"),
        event_layers=options.mesh is None,
        mesh=None if options.mesh is None else options.mesh_settings,
    )
    loads: Sequence[Workload] = (
        [assumed_workload(network, options.mode == "count")]
        if stream is None
        else workloads(network, stream)
    )

    def plan_for(other: Goal) -> Plan:
        return plan_hardware(network, loads, other)

    plan = plan_for(goal)
    _check(plan, goal, plan_for)
    remarks = [ASSUMPTION] * (stream is None) + _about_room(plan.estimate, goal.room)
    return plan._replace(remarks=(*remarks, *plan.remarks))


def _check(plan: Plan, goal: Goal, plan_for: Callable[[Goal], Plan]) -> None:
    room = goal.room
    if room and room.excess(plan.estimate.fullest_chip, with_margin=False).any():
        raise InputError(
            f"the network does not fit the {room.part}: its smallest design needs "
            f"{_shortage(plan.estimate, room)}. {_larger_parts(plan.estimate, room)}; fewer "
            "--weight-bits or --state-bits make it smaller"
        )
    if not goal.cycles or plan.promised_cycles <= goal.cycles:
        return
    fewest = f"the fewest is {plan.promised_cycles:,}"
    if room and (free := plan_for(goal._replace(room=None))).promised_cycles <= goal.cycles:
        raise InputError(
            f"no design with {goal.cycles:,} cycles a step fits the {room.part}, where {fewest}. "
            f"It needs {_shortage(free.estimate, room)}. {_larger_parts(free.estimate, room)}"
        )
    hint = "".join(f"; {remark}" for remark in plan.remarks if "--input-stream" in remark)
    raise InputError(f"no design takes {goal.cycles:,} cycles a step: {fewest}{hint}")


def _shortage(estimate: Estimate, room: Room) -> str:
    """What it lacks; or else what it has too little to spare of."""
    used = estimate._replace(family=room.family).fullest_chip
    excess = room.excess(used, with_margin=False)
    excess = excess if excess.any() else room.excess(used)
    return " and ".join(
        f"about {amount:,g} {RESOURCES[name]} of {room.holds[name]:,g}"
        for (name, amount), over in zip(used._asdict().items(), excess, strict=True)
        if over
    )


def _larger_parts(estimate: Estimate, room: Room) -> str:
    """The smallest that hold it, those of the same family first."""
    devices = sorted(DEVICES, key=lambda each: (each.target != room.family, each.holds["luts"]))
    parts = [
        device.part
        for device in devices
        if not _room(device).excess(estimate._replace(family=device.target).fullest_chip).any()
    ]
    if not parts:
        return "No part that snnrtl knows holds it, but --mesh with --chips spreads it over several"
    return f"It would fit the {' or the '.join(parts[:_PARTS_TO_NAME])}"


def _about_room(estimate: Estimate, room: Room | None) -> list[str]:
    if not room:
        return []
    if room.excess(estimate.fullest_chip).any():
        return [
            f"it barely fits the {room.part}, with {_shortage(estimate, room)}; `snnrtl synth "
            f"--device {room.part}` gives the exact figures"
        ]
    used = estimate.fullest_chip
    shares = (
        f"{100 * getattr(used, name) / room.holds[name]:.0f} % of its {RESOURCES[name]}"
        for name in ("luts", "ffs", "bram18")
    )
    return [f"it fits the {room.part}, with about {', '.join(shares)}"]
