from argparse import Namespace
from dataclasses import fields
from functools import partial
from pathlib import Path

from snnrtl.commands.model_file import is_model_file, load_model
from snnrtl.commands.shared import Result, say
from snnrtl.compiler.interface import UNCHECKED
from snnrtl.flows.network.capturing import import_model
from snnrtl.flows.network.compiling import compile_network
from snnrtl.flows.network.importing import import_nir
from snnrtl.flows.network.options import Options
from snnrtl.flows.network.report import REPORT
from snnrtl.flows.network.trained import Trained


def _import_model_file(word: str, options: Options) -> Trained:
    return import_model(load_model(word), options)


def execute(arguments: Namespace) -> Result:
    given = {item.name: getattr(arguments, item.name) for item in fields(Options)}
    options = Options(**{name: value for name, value in given.items() if value is not None})
    word = arguments.network
    front_end = (
        partial(_import_model_file, word)
        if is_model_file(word)
        else partial(import_nir, Path(word))
    )
    result = compile_network(front_end, arguments.output, options, partial(say, arguments))
    say(
        arguments,
        f"wrote {result.folder}: {options.name}.v, {REPORT} and {len(result.files) - 2} more files",
    )
    if not result.checked:
        say(arguments, UNCHECKED)
    return result.as_record()
