"""The `snnrtl` command: its arguments, and how it ends."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from snnrtl.errors import InputError, SnnrtlError, files_as_input

_SIMULATORS = "icarus (the default) or verilator"
_LAYOUTS = "of a network's x: samples-first or steps-first, where that is not clear"
_TIME_STEP = "that (x, y, p, t) events are binned with, in the unit of t"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version  # it would slow every command

        print(f"snnrtl {version('snnrtl')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="snnrtl",
        description="Spiking-neural-network hardware, checked against golden models.",
        epilog="exit status: 0 passed; 1 a check failed; 2 bad input or a missing tool",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, example: str, any_block: bool | None = None
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  snnrtl {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if any_block is not None:
            folder = name in ("sim", "run", "synth")
            sub.add_argument(
                "block",
                metavar="BLOCK" + "|DIR" * folder,
                nargs="?" if any_block else None,
                help="a name from `snnrtl list`"
                + ", or a compiled folder (./NAME or block:NAME if a name is both)" * folder
                + "; all blocks if left out" * any_block,
            )
        sub.add_argument("--json", action="store_true", help="print one JSON object")
        if name in ("verilog", "sim", "run", "synth"):
            sub.add_argument("--config", metavar="NAME", help="start from a named configuration")
            sub.add_argument(
                "-p",
                "--parameter",
                dest="parameters",
                action="append",
                default=[],
                metavar="NAME=VALUE",
                help="set a parameter; `snnrtl list BLOCK` names them",
            )
        return sub

    command("list", "show the blocks, or one block's parameters and ports", "integrator", True)

    sub = command("verilog", "write a block's Verilog", "integrator -p radix=4 -o out", False)
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder")
    sub.add_argument("--name", help="name of the module and its file; by default the block's")

    sub = command("sim", "check the Verilog against the golden models", "pool --seed 7", True)
    sub.add_argument("--seed", type=int, default=1, metavar="N", help="seed of all stimulus (1)")
    sub.add_argument(
        "--test", dest="tests", action="append", default=[], metavar="NAME", help="only this test"
    )
    sub.add_argument("--waves", action="store_true", help="write waves and a GTKWave layout")
    sub.add_argument("--simulator", default="icarus", help=_SIMULATORS)
    sub.add_argument(
        "--rtl",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="check your Verilog or SystemVerilog in the block's place",
    )
    sub.add_argument(
        "-I",
        "--include",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a folder of your include files",
    )
    sub.add_argument("--top", metavar="MODULE", help="your top module, if it is not clear")
    sub.add_argument(
        "--patience",
        type=int,
        metavar="CYCLES",
        help="silence that counts as a hang of yours (2000)",
    )
    sub.add_argument("--view", action="store_true", help="write waves, and open GTKWave")

    example = "integrator -p inputs=4 --input in.npz --output out.npz"
    sub = command("run", "put your own arrays through a block or a network", example, False)
    sub.add_argument("--layout", help=_LAYOUTS)
    sub.add_argument("--time-step", type=float, metavar="T", help=_TIME_STEP)
    sub.add_argument("--steps", type=int, metavar="N", help="cut or pad events to so many steps")
    sub.add_argument(
        "--input", type=Path, required=True, metavar="FILE", help="an .npz file, or .npy of events"
    )
    sub.add_argument("--output", type=Path, required=True, metavar="FILE", help="an .npz file")
    sub.add_argument("--on", default="icarus", help=f"model, or {_SIMULATORS}")
    sub.add_argument("--waves", action="store_true", help="write waves and a GTKWave layout")

    summary = "run every configuration and random ones, with lint and coverage"
    sub = command("regress", summary, "integrator --seeds 20", True)
    sub.add_argument("--seeds", type=int, default=3, metavar="N", help="how many seeds (3)")
    sub.add_argument("--seed", type=int, default=1, metavar="N", help="the first of them (1)")
    sub.add_argument("--simulator", default="icarus", help=_SIMULATORS)

    command("prove", "prove the blocks, and the stream `parts`, with yosys", "lut_conv", True)

    sub = command("mutate", "grade the benches by faults planted in the netlist", "pool", True)
    sub.add_argument("--mutants", type=int, default=200, metavar="N", help="for each block (200)")
    sub.add_argument("--seed", type=int, default=1, metavar="N", help="picks the mutants (1)")

    summary = "measure area and Fmax on an FPGA family, and check the netlist"
    sub = command("synth", summary, "integrator -p radix=4 --target ecp5", False)
    sub.add_argument("--target", help="xc7 (the default), ecp5 or ice40")
    sub.add_argument("--device", metavar="PART", help="such as xc7a35t; fails if it does not fit")
    sub.add_argument("--chip", type=int, metavar="N", help="of a folder that has several")
    sub.add_argument("--bare", action="store_true", help="the datapath without its stream shell")
    sub.add_argument(
        "--seeds",
        type=int,
        default=3,
        metavar="N",
        help="routes for the median Fmax (3); 0 for none",
    )
    sub.add_argument(
        "--no-check", dest="check", action="store_false", help="do not run the bench on the netlist"
    )
    sub.add_argument("--simulator", help="icarus or verilator; by default by the netlist's size")

    summary = "turn a trained network into a folder of Verilog"
    _add_compile_options(command("compile", summary, "net.nir --check outputs.npz -o build/net"))
    return parser


def _add_compile_options(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "network",
        metavar="NET.nir|FILE.py:FUNCTION",
        help="an exported network, or a function that returns a PyTorch model and its data",
    )
    sub.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder")
    sub.add_argument("--name", help="of the top module and its file (network)")

    add = sub.add_argument_group(
        "how the neurons behave; --check finds these by itself",
        "With NODE= an option is for that layer alone. `default` is the framework's own value.",
    ).add_argument

    def for_layers(option: str, meaning: str, value: str = "HOW", dest: str | None = None) -> None:
        add(option, dest=dest, action="append", metavar=f"[NODE=]{value}", help=meaning)

    frameworks = "snntorch, sinabs, norse, spikingjelly, rockpool, spyx or nir"
    for_layers("--from", frameworks, "NAME", "framework")
    add("--dt", type=float, metavar="S", help="the time step, if it is not the framework's usual")
    for_layers("--reset", "subtract, zero or none; for snnTorch also subtract-now or zero-late")
    for_layers("--fire", "once: Sinabs and Rockpool give at most one spike a step")
    for_layers("--floor", "Sinabs's min_v_mem: threshold (minus it), none, or a number", "V")
    for_layers("--norm", "Sinabs's norm_input: yes or no")
    for_layers("--emit", "potentials: the last neurons put those out, and not their spikes", "WHAT")
    add("--single-spike", action="store_true", help="the same as --fire once")
    add("--no-norm-input", action="store_true", help="the same as --norm no")
    add("--norm-input", action="store_true", help="the same as --norm yes")

    add = sub.add_argument_group("evidence").add_argument
    add("--check", type=Path, metavar="FILE", help="an .npz of x, the framework's counts, labels")
    add("--unchecked", action="store_true", help="compile without that evidence; each run says so")
    add("--layout", help=_LAYOUTS)
    add("--time-step", type=float, metavar="T", help=_TIME_STEP)
    add(
        "--tolerance",
        type=float,
        metavar="POINTS",
        help="of accuracy, or per cent of a value, to lose (3)",
    )
    add("--verilog-samples", type=int, metavar="N", help="to simulate (some seconds' worth)")
    add("--area", action="store_true", help="synthesise each layer, and report its xc7 LUTs")

    add = sub.add_argument_group("hardware").add_argument
    add("--mode", help="step (the default), or count: each layer runs once, on spike counts")
    add("--steps", type=int, metavar="T", help="in a sample; --check data sets it")
    add("--weight-bits", type=int, metavar="N", help="2 to 24 (8, and more where it is needed)")
    add("--state-bits", type=int, metavar="N", help="by default enough for the worst case")
    add("--max-input", type=int, metavar="N", help="spikes in a step (1); --check data sets it")
    add(
        "--input-range",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="of real or signed inputs; by default twice what --check shows",
    )
    add("--inputs", help="constant over a sample's steps, or varying; --check data sets it")
    add("--input-stream", help="dense, or events: only what is not zero; --check data sets it")
    add("--cycles", type=int, metavar="N", help="the smallest design with at most N cycles a step")
    add("--speed", type=float, metavar="X", help="2 spends area to double the pace, 0.5 saves (1)")
    add("--device", metavar="PART", help="an FPGA that the design must fit, such as xc7a35t")
    add("--packing", help="none (the default), or xc7 for Xilinx cells in the lookup units")

    add = sub.add_argument_group("many cores").add_argument
    add("--mesh", metavar="WxH", help="place the layers on a mesh of this many cores")
    add("--chips", metavar="WxH", help="spread the cores over chips, with a top module each (1x1)")
    add("--core-axons", type=int, metavar="N", help="inputs of one core (4096)")
    add("--core-neurons", type=int, metavar="N", help="neurons of one core (8192)")
    add("--targets-per-packet", type=int, metavar="T", help="in a list (15); 1 is the baseline")
    add("--link-bits", type=int, metavar="N", help="data wires between chips, each way (8)")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)  # so that clean-up runs
    try:
        result, status = _execute(words)
        if "--json" in words:
            with files_as_input():
                print(json.dumps(result), flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except SnnrtlError as error:
        print(f"snnrtl: {error}", file=sys.stderr)
        return error.status
    except KeyboardInterrupt:
        print("snnrtl: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    return status


def _execute(words: list[str]) -> tuple[dict[str, object], int]:
    """What `--json` prints, and the exit status."""
    try:
        arguments = _parser().parse_args(words, argparse.Namespace())
        arguments.words = words
        # Each command loads only what it uses.
        with files_as_input():
            result = import_module(f"snnrtl.commands.{arguments.command}").execute(arguments)
    except SnnrtlError as error:
        print(f"snnrtl: {error}", file=sys.stderr)
        return {"error": str(error)}, error.status
    return result, 0 if result.get("passed", True) else 1
