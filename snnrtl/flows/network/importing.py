"""A NIR file and its check data become a float graph, with all that was assumed on the way."""

from pathlib import Path
from typing import NamedTuple

from snnrtl.compiler.frontend.dynamics import apply_rules, describe_time_constants
from snnrtl.compiler.frontend.frameworks import Rules
from snnrtl.compiler.frontend.from_nir import from_nir
from snnrtl.compiler.frontend.read import read
from snnrtl.compiler.graph import FloatGraph
from snnrtl.compiler.interface import Interface
from snnrtl.compiler.reach import HORIZON, check_alive, check_time_step
from snnrtl.errors import InputError
from snnrtl.flows.network.check_data import plain_interface, read_check
from snnrtl.flows.network.finding import Found, find_network
from snnrtl.flows.network.options import Options

_ROOM = 2  # a state is sized for this many times the check data's steps


class Trained(NamedTuple):
    graph: FloatGraph
    rules: Rules
    interface: Interface
    found: Found | None  # without check data, None
    horizon: int  # steps that the states must last for
    assumptions: list[str]


def import_nir(source: Path, options: Options) -> Trained:
    graph, assumptions = from_nir(read(source))
    options.hints.check_names(graph)
    readings = read_check(graph, options)
    found = find_network(graph, readings) if readings else None
    interface = found.data.interface if found else plain_interface(graph, options)
    rules = found.rules if found else options.hints.for_network(graph)
    graph = found.graph if found else apply_rules(graph, rules)
    outputs = (
        each._replace(are_spikes=graph.gives_spikes(graph.outputs[each.name]))
        for each in interface.outputs
    )
    interface = interface._replace(outputs=tuple(outputs))
    steps = max(interface.steps or 0, found.data.x.shape[1] if found else 0)
    horizon = max(HORIZON, _ROOM * steps)
    check_alive(graph, interface.max_input, horizon, rules.dt)
    if not options.dt and not (found and found.data.recordings):
        check_time_step(graph, horizon, rules.dt)
    assumptions += [*rules.describe(), *describe_time_constants(graph)]
    assumptions += _of_interface(interface, horizon)
    return Trained(graph, rules, interface, found, horizon, assumptions)


def _of_interface(interface: Interface, horizon: int) -> list[str]:
    lines = [f"an input is at most {interface.max_input} in a step (--max-input)"]
    if interface.mode == "step" and not interface.chose_state_bits:
        lines.append(f"states are sized for {horizon:,} steps of the worst input")
    if interface.mode == "count":
        if not interface.steps:
            raise InputError(
                "count mode needs the number of steps that a count is out of; give --steps"
            )
        lines.append(
            f"count mode: each layer runs once, on counts out of {interface.steps} steps. Leaks, "
            "resets and the order of spikes are ignored, so results differ from the framework's"
        )
    return lines
