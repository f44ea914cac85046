from argparse import Namespace

from snnrtl.commands.shared import Result, say, selection
from snnrtl.flows.conversion.output_folder import write_verilog
from snnrtl.flows.selection import select_block


def execute(arguments: Namespace) -> Result:
    path = write_verilog(select_block(*selection(arguments)), arguments.output, arguments.name)
    say(arguments, f"wrote {path}")
    return {"file": str(path), "module": path.stem}
