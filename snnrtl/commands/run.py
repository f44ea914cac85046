import shlex
from argparse import Namespace

from snnrtl.commands.shared import Result, program, say, selected_design
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.files import check_writable, replacing
from snnrtl.flows.npz import read_npz, write_npz
from snnrtl.flows.run import run


def execute(arguments: Namespace) -> Result:
    design, output = selected_design(arguments), arguments.output
    check_writable(output)
    with read_npz(arguments.input) as arrays:
        if output.exists() and output.samefile(arguments.input):
            raise InputError(f"--output {output} would replace the input; choose another file")
        try:
            result = run(design, arrays, arguments.on, arguments.waves)
        except CheckError as error:
            replay = [program(), *arguments.words, *["--waves"] * (not arguments.waves)]
            raise CheckError(f"{error}\n  replay:   {shlex.join(replay)}") from None
    with replacing(output) as file:
        write_npz(file, result.outputs)

    shapes = {name: array.shape for name, array in result.outputs.items()}
    timing = "" if result.cycles is None else f" in {result.cycles} cycles, all as the model says"
    say(arguments, f"{result.transactions} transactions on {arguments.on}{timing}")
    say(arguments, f"wrote {output}: " + ", ".join(f"{name} {shapes[name]}" for name in shapes))
    if result.waves:
        say(arguments, result.waves.hint)
    return {
        "on": arguments.on,
        "transactions": result.transactions,
        "cycles": result.cycles,
        "cycles_per_result": result.cycles_per_result,
        "output": str(output),
        "arrays": shapes,
    }
