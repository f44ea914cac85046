"""Synthesis for the benchmarks: ours and da4ml's, through the same flow."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from snnrtl.flows.catalog import BLOCKS
from snnrtl.flows.synthesis.mapping import Mapped
from snnrtl.flows.synthesis.synthesise import Report, Synthesis, synthesise
from snnrtl.flows.synthesis.targets import TARGETS
from snnrtl.flows.system.files import BUILD
from snnrtl.flows.system.process import in_parallel
from snnrtl.progress import progress_bar
from snnrtl.tb.common.arrays import Array

Job: TypeAlias = Callable[[], Report]

# The baseline is plain RTL. The same adders packed by hand show what lookup alone is worth.
PLAIN_ADDERS: dict[str, Any] = {"arrangement": "sum", "packing": "none"}
PACKED_ADDERS: dict[str, Any] = {"arrangement": "sum"}
LOOKUP: dict[str, Any] = {"arrangement": "auto"}
THREE_WAY_HEADER = (
    *("plain adders, LUTs / FFs", "packed adders", "lookup"),
    *("times fewer LUTs than plain", "than packed"),
)


def ours(
    block: str,
    target: str = "xc7",
    *,
    bare: bool = True,
    seeds: int = 0,
    check: bool = False,
    **parameters: Any,
) -> Job:
    design = BLOCKS[block].design_for(target, settings=parameters)
    job = Synthesis(design, TARGETS[target], bare, seeds, check, build=BUILD / "bench")
    return partial(synthesise, job)


def bank(kernels: Array) -> dict[str, Any]:
    """The parameters for these kernels, one in each row."""
    return {"weights": kernels.ravel().tolist(), "kernels": len(kernels)}


def da4ml(kernels: Array, input_bits: int) -> Job:
    """Its combinational adder graph. A register behind it would add no LUT."""
    # An optional extra, which the other benchmarks do without.
    from da4ml.codegen import RTLModel
    from da4ml.trace import FixedVariableArrayInput, comb_trace

    inputs = FixedVariableArrayInput((kernels.shape[1],))
    outputs = inputs.quantize(0, input_bits, 0) @ kernels.T.astype("float32")
    with TemporaryDirectory() as folder:
        RTLModel(comb_trace(inputs, outputs), "peer", folder).write()
        # Its lookup_table.v is not used, and does not load without a memory file.
        paths = sorted(path for path in Path(folder).rglob("*.v") if path.stem != "lookup_table")
        verilog = "\n".join(path.read_text() for path in paths)
    return lambda: Report(Mapped(verilog, "peer", TARGETS["xc7"]).area)


def measure(jobs: Iterable[Job]) -> list[Report]:
    listed = list(jobs)
    return list(progress_bar(len(listed), "designs", in_parallel(call, listed)))


def luts(jobs: Iterable[Job]) -> list[int]:
    return [report.area.luts for report in measure(jobs)]


def times(baseline: float, own: float) -> str:
    return f"{baseline / own:.2f}"


def three_way(block: str, target: str, stages: Sequence[int], **parameters: Any) -> list[str]:
    """Cells for `THREE_WAY_HEADER`. Each form takes the `stages` that make it smallest."""
    forms = (PLAIN_ADDERS, PACKED_ADDERS, LOOKUP) if target == "xc7" else (PLAIN_ADDERS, LOOKUP)
    reports = measure(
        ours(
            block,
            target,
            check=form is LOOKUP and n == 1 and target == "xc7",
            stages=n,
            **form,
            **parameters,
        )
        for form in forms
        for n in stages
    )
    areas = [(report.area.luts, report.area.ffs) for report in reports]
    *baselines, own = (min(areas[n : n + len(stages)]) for n in range(0, len(areas), len(stages)))
    gap = [""] * (target != "xc7")
    *sizes, own_size = (f"{luts:,} / {ffs:,}" for luts, ffs in (*baselines, own))
    return [*sizes, *gap, own_size, *(times(luts, own[0]) for luts, _ in baselines), *gap]
