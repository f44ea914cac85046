from argparse import Namespace

from snnrtl.commands.shared import Result, say, selected_blocks
from snnrtl.flows.reports.datasheet import parameter_table, tables


def execute(arguments: Namespace) -> Result:
    blocks = selected_blocks(arguments)
    if arguments.block:
        text = "\n\n".join([blocks[0].summary, *(t.as_text() for t in tables(blocks[0]).values())])
    else:
        text = "\n".join(f"{block.name:19}{block.summary}" for block in blocks)
    if not arguments.json:
        say(arguments, text)
        return {}  # the layers' defaults would load numpy
    return {
        "blocks": [
            {
                "name": block.name,
                "summary": block.summary,
                "configurations": block.configs,
                "parameters": parameter_table(block).as_records(),
            }
            for block in blocks
        ]
    }
