"""A NIR file and its check data become a float graph, with all that was assumed on the way."""

from pathlib import Path

from snnrtl.compiler.frontend.dynamics import apply_rules, describe_time_constants
from snnrtl.compiler.frontend.from_nir import from_nir
from snnrtl.compiler.frontend.read import read
from snnrtl.compiler.reach import check_alive, check_time_step
from snnrtl.errors import InputError
from snnrtl.flows.network.check_data import Data, plain_interface, read_check
from snnrtl.flows.network.finding import find_network
from snnrtl.flows.network.options import TOLERANCE, Options
from snnrtl.flows.network.trained import Reference, Trained


def import_nir(source: Path, options: Options) -> Trained:
    if options.check is None and (options.verilog_samples or options.tolerance != TOLERANCE):
        raise InputError("--tolerance and --verilog-samples need --check too")
    graph, assumptions = from_nir(read(source))
    options.hints.check_names(graph)
    if readings := read_check(graph, options):
        data, rules, graph, outputs, remarks = find_network(graph, readings)
        theirs = data.counts[:, None] if data.has_steps and data.counts is not None else None
        interface, reference = (
            data.interface,
            Reference(data.x, data.labels, outputs, theirs, remarks),
        )
    else:
        data, rules, reference = None, options.hints.for_network(graph), None
        interface, graph = plain_interface(graph, options), apply_rules(graph, rules)
    tensors = (
        each._replace(
            are_spikes=graph.gives_spikes(
                graph.outputs[each.name], takes_spikes=interface.code.is_plain
            )
        )
        for each in interface.outputs
    )
    interface = interface._replace(outputs=tuple(tensors))
    assumptions += [*rules.describe(), *describe_time_constants(graph)]
    record = {**rules._asdict(), "options": rules.options}
    trained = Trained(graph, record, interface, reference, assumptions)
    check_alive(graph, interface.code.ends, trained.horizon, rules.dt)
    if not options.dt and not (data and data.recordings):
        check_time_step(graph, trained.horizon, rules.dt)
    if options.inputs == "constant" or (options.inputs is None and data and _shows_images(data)):
        trained = trained.with_constant_input()
    return trained.described()


def _shows_images(data: Data) -> bool:
    """Each sample repeats one step, and that has more than spikes."""
    x, interface = data.x, data.interface
    is_graded = interface.code.top > 1 and interface.mode == "step"
    return is_graded and interface.steps == x.shape[1] > 1 and all((s == s[0]).all() for s in x)
