"""Proofs: each must hold, reach its cover, and fail on its planted bug."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.conversion.convert import (
    convert,
    generate_verilog,
    memory_files,
    with_cell_models,
)
from snnrtl.flows.design import Block
from snnrtl.flows.formal.free_clocks import with_free_clocks
from snnrtl.flows.formal.model_checker import (
    ENGINES,
    INDUCTION,
    RANDOM_TRAFFIC,
    Verdict,
    can_happen,
    formal_source,
    open_wrapper,
)
from snnrtl.flows.system.files import BUILD, write_texts
from snnrtl.tb.common.proof import IGNORES_A_STALL, Bug

FOLDER = BUILD / "prove"
PARTS = "parts"
SECONDS = 300
_PART_BITS = 4
_LONGEST_TRACE = 200
_SECONDS_AT_RANDOM = 10
# Random resets would let nothing get far.
_ONE_RESET = "prep -top proof -flatten; delete -input proof/w:again; connect -set again 1'b0"
_PART_BUGS = {
    "stage": IGNORES_A_STALL,
    "skid_buffer": Bug(r"= \S+spare_tvalid \? \S+ :", "="),
    "fifo": Bug(r"\(\w*after_tail == \w*head\)", "1'b0"),
    "broadcast": Bug(r"\(s_axis_tvalid && onward_tready\)", "s_axis_tvalid"),
    "stream_gate": Bug(r"\(s_axis_tvalid && is_open\)", "s_axis_tvalid"),
}
_FIFO_DEPTHS = (1, 3, 4, 5)


class Obligation(NamedTuple):
    owner: str
    name: str
    wrapper: str
    verilog: str
    defines: Mapping[str, object]
    bug: Bug
    depth: int | None = None
    memories: Mapping[str, str] = {}
    free_clocks: bool = False
    engines: Mapping[str, float] = ENGINES


class ProofResult(NamedTuple):
    obligation: Obligation
    problem: str | None


def part_obligations() -> Iterator[Obligation]:
    for part, bug in _PART_BUGS.items():
        for depth in _FIFO_DEPTHS if part == "fifo" else (0,):
            name = f"{part} of depth {depth}" if depth else part
            request = {"part": part, "bits": _PART_BITS, "depth": depth}
            yield Obligation(
                PARTS,
                f"{name}: handshake, and each beat once, in order",
                formal_source("stream_part.v"),
                convert(request, "stream_part"),
                {"BITS": _PART_BITS, part.upper(): 1},
                bug,
            )


def block_obligations(block: Block) -> Iterator[Obligation]:
    design = block.design(block.graded[0])
    outputs = [port for port in design.spec.ports.values() if not port.is_input]
    body = [
        f"wire {port.name}_stalled; keeps_the_rules #({port.width}) {port.name}_rules (clk, rst, "
        f"dut_{port.name}_valid, {port.name}_ready, dut_{port.name}_word, {port.name}_stalled);"
        for port in outputs
    ]
    body += [
        f"always @* if (rst) assert (!dut_{name}_{'ready' if port.is_input else 'valid'});"
        for name, port in design.spec.ports.items()
    ]
    wrapper = open_wrapper(design.spec, ["dut"], [*body, "assign reached = m_axis_stalled;"])
    verilog = generate_verilog(design, "dut")
    name, memories = "handshake of each output, and no beat in reset", memory_files(design)
    yield Obligation(
        block.name, name, wrapper, verilog, {}, design.bench().handshake_bug, None, memories
    )
    for proof in design.bench().proofs():
        designs = [BLOCKS[name].design(settings=each) for name, each in proof.blocks.items()]
        verilog = "\n".join(map(generate_verilog, designs))
        if proof.cut:
            verilog = re.sub(rf"assign {proof.cut} = .*", "", verilog)
        wrapper = formal_source(proof.wrapper)
        yield Obligation(
            block.name,
            proof.name,
            wrapper,
            verilog,
            proof.defines,
            proof.bug,
            proof.depth,
            free_clocks=proof.free_clocks,
            engines=INDUCTION if proof.is_inductive else ENGINES,
        )


def _reaching_inside(wrapper: str) -> str:
    """`wire x = dut.y;` is no Verilog for yosys, which has an attribute for it."""
    inner = r"(?m)^ *wire (\[\d+:0\] |)(\w+) = (\w+\.\S+);"
    return re.sub(inner, r"(* hierconn *) wire \1\\\3 ; wire \1\2 = \\\3 ;", wrapper)


def prove(obligation: Obligation, parent: Path) -> ProofResult:
    folder = parent / re.sub(r"[^\w+-]+", "_", f"{obligation.owner} {obligation.name}")
    folder.mkdir(exist_ok=True)
    buggy, places = re.subn(*obligation.bug, obligation.verilog)
    prepared = with_free_clocks if obligation.free_clocks else with_cell_models
    texts = {
        "streams.v": formal_source("streams.v"),
        "wrapper.v": "".join(f"`define {k} {v}\n" for k, v in obligation.defines.items())
        + _reaching_inside(obligation.wrapper),
        "design.v": prepared(obligation.verilog),
        "buggy.v": prepared(buggy),
    }
    write_texts(folder, {**texts, **obligation.memories})
    questions: Sequence[tuple[str, str, Verdict, str]] = (
        ("proof", "design.v", Verdict.NEVER, "an assertion fails"),
        ("cover", "design.v", Verdict.HAPPENS, "its cover is never reached, so it may be empty"),
        ("bug", "buggy.v", Verdict.HAPPENS, "it holds with the planted bug too"),
    )
    for name, source, wanted, problem in questions:
        if source == "buggy.v" and not places:
            return ProofResult(obligation, f"its bug has no place: {obligation.bug.pattern}")
        reading = [f"read_verilog {source}", "read_verilog -formal streams.v wrapper.v"]
        # To find a trace, random traffic is the quickest, and then a bounded search.
        if wanted == Verdict.HAPPENS and not obligation.depth:
            asking = folder, name, [*reading, _ONE_RESET], name == "cover", None
            if can_happen(*asking, _SECONDS_AT_RANDOM, RANDOM_TRAFFIC) == wanted:
                continue
        depth = obligation.depth or (_LONGEST_TRACE if wanted == Verdict.HAPPENS else None)
        verdict = can_happen(
            folder, name, reading, name == "cover", depth, SECONDS, obligation.engines
        )
        if verdict != wanted:
            reason = f"no verdict in {SECONDS} s" if verdict == Verdict.UNDECIDED else problem
            return ProofResult(obligation, f"{reason}; see {folder / name}.log")
    return ProofResult(obligation, None)
