"""Mutants of a design's netlist, and whether one can ever be told from the original."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from snnrtl.flows.conversion.convert import generate_verilog, memory_files, with_cell_models
from snnrtl.flows.conversion.port_text import instance, stream_wires
from snnrtl.flows.design import Design
from snnrtl.flows.formal.model_checker import (
    MERGING_LOGIC,
    Verdict,
    can_happen,
    formal_source,
    open_wrapper,
)
from snnrtl.flows.system.files import write_texts
from snnrtl.flows.system.yosys import yosys

QUICK_SECONDS, EQUIVALENCE_SECONDS = 10, 15
# A register must stay even if the mutant no longer reads it.
_OPEN_REGISTERS = (
    "memory_map; setattr -set keep 1 t:*dff*; opt_clean; dffunmap; rename -enumerate; "
    "expose -evert-dff"
)
_SELECT_BITS = 16
_MODES = {
    "inv": "inverted",
    "const0": "stuck at 0",
    "const1": "stuck at 1",
    "cnot0": "inverted while bit {} is 0",
    "cnot1": "inverted while bit {} is 1",
}


class Mutant(NamedTuple):
    number: int  # 0 would be the original
    options: str  # of yosys's `mutate`

    def describe(self, source: Sequence[str]) -> str:
        found = dict(re.findall(r"-(\w+) (\S+)", self.options))
        lines = re.findall(r"-src \S+?:(\d+)\.", self.options)
        where = (
            f"line {lines[-1]}: {source[int(lines[-1]) - 1].strip()}" if lines else found["cell"]
        )
        kind = found["cell"].lstrip("$").partition("$")[0]
        if kind == "procdff" and "wire" in found:
            where = f"register {found['wire']}"  # one `always` holds many
        change = _MODES[found["mode"]].format(found.get("ctrlbit"))
        return f"{kind} {found['port']}[{found['portbit']}] {change}, {where}"


class Netlist:
    """Word-level cells. Tables become logic, so that their entries are mutated too."""

    def __init__(self, design: Design, folder: Path, count: int, seed: int) -> None:
        self.design, self.folder, self.name = design, folder, design.block.name
        self.source = with_cell_models(generate_verilog(design))
        (folder / f"{self.name}.v").write_text(self.source)
        write_texts(folder, memory_files(design))
        (folder / "streams.v").write_text(formal_source("streams.v"))
        (folder / "miter.v").write_text(self._miter())
        preparing = [
            f"read_verilog {self.name}.v",
            "proc -norom",
            f"prep -flatten -top {self.name}",
        ]
        # With every value defined, the simulator and the prover see the same mutant.
        preparing += ["pmuxtree", "setundef -zero", "opt_clean"]
        listing = f"mutate -list {2 * count} -seed {seed} -o mutants.txt"
        yosys(
            folder,
            "list",
            [
                *preparing,
                "write_rtlil original.il",
                listing,
                _OPEN_REGISTERS,
                "write_json open.json",
            ],
        )
        (folder / "lockstep.v").write_text(self._lockstep())
        # A broken clock is no fault of the logic, and asynchronous read ports have no controls.
        listed = (folder / "mutants.txt").read_text().splitlines()
        usable = [line for line in listed if not re.search(r"-port (\w*CLK|RD_EN|RD_.RST) ", line)]
        chosen = Random(seed).sample(usable, min(count, len(usable)))
        self.mutants = [Mutant(n, line.removeprefix("mutate ")) for n, line in enumerate(chosen, 1)]

    def all_in_one(self) -> str:
        """One design with the block's ports, in which `+mutant=N` switches a mutant on."""
        planting = [
            f"mutate -ctrl mutant {_SELECT_BITS} {n} {options}" for n, options in self.mutants
        ]
        writing = [f"rename {self.name} mutants", "opt_clean", "write_verilog -noattr mutants.v"]
        yosys(self.folder, "plant", ["read_rtlil original.il", *planting, *writing])
        ports = stream_wires(self.design.spec)
        declared = [f"{way} [{width - 1}:0] {name}" for name, (way, width) in ports.items()]
        return "\n".join(
            [
                (self.folder / "mutants.v").read_text(),
                f"module {self.name} (input clk, input rst, {', '.join(declared)});",
                f"reg [{_SELECT_BITS - 1}:0] mutant;",
                'initial if (!$value$plusargs("mutant=%d", mutant)) $finish;',
                instance("mutants", "all", [f".{name}({name})" for name in ("mutant", *ports)]),
                "endmodule\n",
            ]
        )

    def changes_no_register(self, mutant: Mutant) -> bool:
        """Most harmless mutants do not. That is quick to prove, with one copy of the state."""
        if re.search(r"-cell \S*(dff|mem)|-port (Q|RD_|WR_)", mutant.options):
            return False
        name = f"mutant{mutant.number}_lockstep"
        steps = [*self._both(mutant), _OPEN_REGISTERS, "read_verilog -formal streams.v lockstep.v"]
        verdict = can_happen(self.folder, name, steps, False, None, QUICK_SECONDS, MERGING_LOGIC)
        return verdict == Verdict.NEVER

    def can_differ(self, mutant: Mutant) -> Verdict:
        """From equal states, under any legal traffic and resets, for all time."""
        name = f"mutant{mutant.number}"
        steps = [*self._both(mutant), "memory_map; opt_clean; setundef -zero -init"]
        steps.append("read_verilog -formal streams.v miter.v")
        return can_happen(self.folder, name, steps, False, None, EQUIVALENCE_SECONDS)

    def _both(self, mutant: Mutant) -> list[str]:
        return [
            "read_rtlil original.il",
            f"copy {self.name} original",
            f"mutate {mutant.options}",
            f"rename {self.name} mutant",
        ]

    def _lockstep(self) -> str:
        """Both copies read the original's registers, and must want to write the same to them."""
        ports = json.loads((self.folder / "open.json").read_text())["modules"][self.name]["ports"]
        registers = {
            name[:-2]: len(port["bits"]) for name, port in ports.items() if name[-2:] == ".q"
        }
        lines, connections = [], {"original": list[str](), "mutant": []}
        for n, (name, bits) in enumerate(registers.items()):
            lines.append(
                f"reg [{bits - 1}:0] q{n} = 0; wire [{bits - 1}:0] original{n}, mutant{n};"
            )
            lines.append(f"always @(posedge clk) q{n} <= original{n};")
            lines.append(f"always @* assert (original{n} == mutant{n});")
            for module, own in connections.items():
                own += [f".\\{name}.q (q{n})", f".\\{name}.d ({module}{n})"]
        return self._miter(lines, connections)

    def _miter(
        self, more: Sequence[str] = (), connections: Mapping[str, list[str]] | None = None
    ) -> str:
        body = list(more)
        for name, port in self.design.spec.ports.items():
            wires = ["ready"] if port.is_input else ["valid", "word"]
            for wire in wires:
                matters = f"original_{name}_valid && " if wire == "word" else ""
                same = f"original_{name}_{wire} == mutant_{name}_{wire}"
                body.append(f"always @* if ({matters}!rst) assert ({same});")
        for name in self.design.spec.pins:
            body.append(f"always @* if (!rst) assert (original_{name} == mutant_{name});")
        return open_wrapper(
            self.design.spec, ["original", "mutant"], [*body, "assign reached = 0;"], connections
        )
