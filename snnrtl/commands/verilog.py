from argparse import Namespace

from snnrtl.commands.shared import Result, say, selected_design
from snnrtl.flows.conversion.output_folder import write_verilog


def execute(arguments: Namespace) -> Result:
    path = write_verilog(selected_design(arguments), arguments.output, arguments.name)
    say(arguments, f"wrote {path}")
    return {"file": str(path), "module": path.stem}
