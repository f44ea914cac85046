from argparse import Namespace

from snnrtl.commands.shared import Result, say, selection
from snnrtl.flows.selection import select_design
from snnrtl.flows.synthesis.devices import RESOURCES, find_device
from snnrtl.flows.synthesis.synthesise import (
    Report,
    Synthesis,
    as_record,
    netlist_tests,
    one_chip,
    synthesise,
)
from snnrtl.flows.synthesis.targets import find_target
from snnrtl.flows.system.files import BUILD


def execute(arguments: Namespace) -> Result:
    device = None if arguments.device is None else find_device(arguments.device)
    target = find_target(arguments.target, device)
    design = one_chip(select_design(*selection(arguments), target.name), arguments.chip)
    job = Synthesis(
        design,
        target,
        arguments.bare,
        arguments.seeds,
        arguments.check,
        arguments.simulator,
        BUILD,
        device,
    )
    report = synthesise(job)
    title = f"{design.module} on {target.name}" + ", bare datapath" * job.bare
    if packing := design.spec.settings().get("packing"):
        title += f", with packing={packing}"
    rows = [*_rows(job, report), ("files", str(job.folder))]
    say(arguments, "\n".join([title, *(f"  {name:17}{value}" for name, value in rows)]))
    result = as_record(job, report)
    if not device:
        return result
    short = " and ".join(RESOURCES[name] for name in device.lacking(report.area))
    remedy = "; compile it with --device, fewer --weight-bits, or more --chips" * bool(
        design.stored
    )
    verdict = f"does not fit the {device.part}: too few {short}{remedy}"
    say(arguments, verdict if short else f"fits the {device.part}")
    return {"passed": not short, **result}


def _used(job: Synthesis, report: Report, resource: str) -> str:
    used = getattr(report.area, resource)
    most = job.device and job.device.holds[resource]
    return f"{used:,.10g}" + (f" of {most:,.10g} ({100 * used / most:.0f} %)" if most else "")


def _rows(job: Synthesis, report: Report) -> list[tuple[str, str]]:
    area = report.area
    rows = [
        *((title, _used(job, report, name)) for name, title in RESOURCES.items()),
        ("logic depth", f"{area.logic_depth}"),
        ("largest fan-out", f"{area.max_fanout:,}"),
    ]
    if report.routes:
        seeds = ", ".join(f"{each.fmax_mhz:.0f}" for each in report.routes)
        where = report.routes[0].device
        rows.append(("Fmax", f"{report.fmax_mhz} MHz on the {where}; the median of {seeds}"))
    else:
        rows.append(("Fmax", "not routed" + "; ecp5 and ice40 can be" * (not job.target.router)))
    tests, way_out = netlist_tests(job, area), "--simulator verilator runs the whole bench"
    if report.transactions is None:
        why = f", since that would take hours; {way_out}" * (job.check and tests is None)
        return [*rows, ("netlist", f"not checked{why}")]
    how = ", mapped again without block RAM" * (area.bram18 > 0 and not job.target.models_block_ram)
    what, rest = (f"the test `{tests[0]}`", f"; {way_out}") if tests else ("the bench", "")
    return [*rows, ("netlist", f"passed {what}{how}: {report.transactions:,} transactions{rest}")]
