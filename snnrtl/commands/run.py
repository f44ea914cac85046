import shlex
from argparse import Namespace

from snnrtl.commands.shared import Result, program, say, selection
from snnrtl.compiler.interface import UNCHECKED
from snnrtl.errors import CheckError, InputError
from snnrtl.flows.bulk.npz import check_replaceable, write_npz
from snnrtl.flows.network.events import read_input
from snnrtl.flows.network.running import NetworkRun
from snnrtl.flows.network.samples import InputOptions
from snnrtl.flows.running import run_selected, select_for_run
from snnrtl.flows.system.files import check_lasting, replacing


def execute(arguments: Namespace) -> Result:
    how = InputOptions(*(getattr(arguments, name) for name in InputOptions._fields))
    chosen, output = select_for_run(*selection(arguments), how), arguments.output
    check_lasting(output)
    with read_input(arguments.input) as arrays:
        if output.exists() and output.samefile(arguments.input):
            raise InputError(f"--output {output} would replace the input; choose another file")
        check_replaceable(output)
        has_counts = "counts" in arrays
        try:
            result = run_selected(chosen, arrays, arguments.on, arguments.waves, how)
        except CheckError as error:
            replay = [program(), *arguments.words, *["--waves"] * (not arguments.waves)]
            raise CheckError(f"{error}\n  replay:   {shlex.join(replay)}") from None
    with replacing(output) as file:
        write_npz(file, result.outputs)

    shapes = {name: array.shape for name, array in result.outputs.items()}
    timing = "" if result.cycles is None else f" in {result.cycles} cycles, all as the model says"
    unit = "samples" if isinstance(result, NetworkRun) else "transactions"
    say(arguments, f"{result.transactions} {unit} on {arguments.on}{timing}")
    if result.link_bits and result.unicast_bits:
        fewer = result.unicast_bits / result.link_bits
        say(arguments, f"{result.link_bits:,} link bits: {fewer:.2f} times fewer than unicast")
    if result.accuracy is not None:
        say(arguments, f"accuracy {result.accuracy:.1f} %")
    more = _of_network(arguments, result, has_counts) if isinstance(result, NetworkRun) else {}
    say(arguments, f"wrote {output}: " + ", ".join(f"{name} {shapes[name]}" for name in shapes))
    if result.waves:
        say(arguments, result.waves.hint)
    return {
        "on": arguments.on,
        "transactions": result.transactions,
        "cycles": result.cycles,
        "cycles_per_result": result.cycles_per_result,
        "accuracy": result.accuracy,
        "link_bits": result.link_bits,
        "unicast_bits": result.unicast_bits,
        "output": str(output),
        "arrays": shapes,
        **more,
    }


def _of_network(arguments: Namespace, result: NetworkRun, has_counts: bool) -> Result:
    if result.agreement:
        say(arguments, result.agreement.describe())
    elif has_counts:
        say(arguments, "the input's counts are not compared: they are no outputs of this network")
    say(arguments, "\n".join(result.describe()))
    if result.saturations:
        say(arguments, f"{result.saturations:,} saturations")
    if result.checked is False:
        say(arguments, UNCHECKED)
    agreement = result.agreement and result.agreement._asdict()
    own = {"checked": result.checked, "agreement": agreement, "saturations": result.saturations}
    return own | result.as_record()
