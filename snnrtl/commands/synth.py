from argparse import Namespace

from snnrtl.commands.shared import Result, record, say, selected_network, selected_settings
from snnrtl.flows.catalog import DEFAULT_CONFIG, find_block
from snnrtl.flows.synthesis.synthesise import Report, Synthesis, as_record, one_chip, synthesise
from snnrtl.flows.synthesis.targets import find_target


def execute(arguments: Namespace) -> Result:
    target = find_target(arguments.target)
    if network := selected_network(arguments):
        design = network.design
    else:
        config, settings = arguments.config or DEFAULT_CONFIG, selected_settings(arguments)
        design = find_block(arguments.block).design_for(target.name, config, settings)
    design = one_chip(design, arguments.chip)
    job = Synthesis(
        design, target, arguments.bare, arguments.seeds, arguments.check, arguments.simulator
    )
    report = synthesise(job)
    title = f"{design.module} on {target.name}" + ", bare datapath" * job.bare
    if packing := design.spec.settings().get("packing"):
        title += f", with packing={packing}"
    rows = [*_rows(job, report), ("files", str(job.folder))]
    say(arguments, "\n".join([title, *(f"  {name:17}{value}" for name, value in rows)]))
    return record(job.folder, as_record(job, report))


def _rows(job: Synthesis, report: Report) -> list[tuple[str, str]]:
    area = report.area
    rows = [
        ("LUTs", f"{area.luts:,}"),
        ("flip-flops", f"{area.ffs:,}"),
        ("carry cells", f"{area.carries:,}"),
        ("18-kbit RAMs", f"{area.bram18:g}"),
        ("DSPs", f"{area.dsps:,}"),
        ("logic depth", f"{area.logic_depth}"),
        ("largest fan-out", f"{area.max_fanout:,}"),
    ]
    if report.routes:
        seeds = ", ".join(f"{each.fmax_mhz:.0f}" for each in report.routes)
        where = report.routes[0].device
        rows.append(("Fmax", f"{report.fmax_mhz} MHz on the {where}; the median of {seeds}"))
    else:
        rows.append(("Fmax", "not routed" + "; ecp5 and ice40 can be" * (not job.target.router)))
    if report.transactions is None:
        return [*rows, ("netlist", "not checked")]
    how = ", mapped again without block RAM" * (area.bram18 > 0 and not job.target.models_block_ram)
    return [*rows, ("netlist", f"passed the bench{how}: {report.transactions:,} transactions")]
