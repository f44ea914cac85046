"""Mutants of a design's netlist, and whether one can ever be told from the original."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from snnrtl.flows.conversion.convert import generate_verilog, memory_files, with_cell_models
from snnrtl.flows.conversion.port_text import instance, stream_wires
from snnrtl.flows.design import Design
from snnrtl.flows.formal.model_checker import (
    COMPARING,
    MERGING_LOGIC,
    NEARLY_IN_STEP,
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

    @property
    def parts(self) -> dict[str, str]:
        return dict(re.findall(r"-(\w+) (\S+)", self.options))

    @property
    def is_in_logic(self) -> bool:
        """Then it has the same registers as the original."""
        return not re.search(r"-cell \S*(dff|mem)|-port (Q|RD_|WR_)", self.options)

    def describe(self, source: Sequence[str]) -> str:
        found = self.parts
        lines = re.findall(r"-src \S+?:(\d+)\.", self.options)
        where = (
            f"line {lines[-1]}: {source[int(lines[-1]) - 1].strip()}" if lines else found["cell"]
        )
        # Such as $flatten\layer0.\lane1.$add$network.v:7$9
        scope, _, own = found["cell"].removeprefix("$flatten").partition("$")
        kind, path = own.partition("$")[0] or "memory", scope.replace("\\", "").rstrip(".")
        if kind == "procdff" and "wire" in found:
            where = f"register {found['wire']}"  # one `always` holds many
        where = f"in {path}, {where}" if path else where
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
        ports = json.loads((folder / "open.json").read_text())["modules"][self.name]["ports"]
        self._registers = {
            name[:-2]: len(port["bits"]) for name, port in ports.items() if name[-2:] == ".q"
        }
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
        return mutant.is_in_logic and self._stays_in_step(mutant, ())

    def can_differ(self, mutant: Mutant) -> Verdict:
        """From equal states, under any legal traffic and resets, for all time.

        Many a mutant changes only a value that is never used, in the registers right behind it.
        """
        if mutant.is_in_logic and self._stays_in_step(mutant, self._registers_fed_by(mutant)):
            return Verdict.NEVER
        name = f"mutant{mutant.number}"
        steps = [*self._both(mutant), "memory_map; opt_clean; setundef -zero -init"]
        steps.append("read_verilog -formal streams.v miter.v")
        return can_happen(self.folder, name, steps, False, None, EQUIVALENCE_SECONDS, COMPARING)

    def _stays_in_step(self, mutant: Mutant, apart: Collection[str]) -> bool:
        """No output ever differs, nor any register but those `apart`."""
        name = f"mutant{mutant.number}_lockstep" + "_apart" * bool(apart)
        (self.folder / f"{name}.v").write_text(self._lockstep(apart))
        steps = [*self._both(mutant), _OPEN_REGISTERS, f"read_verilog -formal streams.v {name}.v"]
        engines = NEARLY_IN_STEP if apart else MERGING_LOGIC
        verdict = can_happen(self.folder, name, steps, False, None, QUICK_SECONDS, engines)
        return verdict == Verdict.NEVER

    def _registers_fed_by(self, mutant: Mutant) -> set[str]:
        name = f"mutant{mutant.number}_cone"
        marking = f"setattr -set fault 1 c:{mutant.parts['cell']}"
        listing = f"select -write {name}.txt a:fault %co* o:*.d %i"
        yosys(self.folder, name, ["read_rtlil original.il", marking, _OPEN_REGISTERS, listing])
        return set(re.findall(r"/(.+)\.d", (self.folder / f"{name}.txt").read_text()))

    def _both(self, mutant: Mutant) -> list[str]:
        return [
            "read_rtlil original.il",
            f"copy {self.name} original",
            f"mutate {mutant.options}",
            f"rename {self.name} mutant",
        ]

    def _lockstep(self, apart: Collection[str]) -> str:
        """Both copies read the original's registers, and must want to write the same to them."""
        lines, connections = [], {"original": list[str](), "mutant": []}
        for n, (name, bits) in enumerate(self._registers.items()):
            for module, own in connections.items():
                lines.append(
                    f"reg [{bits - 1}:0] {module}_q{n} = 0; wire [{bits - 1}:0] {module}{n};"
                )
                lines.append(f"always @(posedge clk) {module}_q{n} <= {module}{n};")
                owner = module if name in apart else "original"
                own += [f".\\{name}.q ({owner}_q{n})", f".\\{name}.d ({module}{n})"]
            if name not in apart:
                lines.append(f"always @* assert (original{n} == mutant{n});")
        return self._miter(lines, connections)

    def _miter(
        self, more: Sequence[str] = (), connections: Mapping[str, list[str]] | None = None
    ) -> str:
        body = list(more)
        for name, port in self.design.spec.ports.items():
            wires = ["ready"] if port.is_input else ["valid", "word"]
            for wire in wires:
                matters = f"if (original_{name}_valid) " if wire == "word" else ""
                same = f"original_{name}_{wire} == mutant_{name}_{wire}"
                body.append(f"always @* {matters}assert ({same});")
        for name in self.design.spec.pins:
            body.append(f"always @* if (!rst) assert (original_{name} == mutant_{name});")
        return open_wrapper(
            self.design.spec, ["original", "mutant"], [*body, "assign reached = 0;"], connections
        )
