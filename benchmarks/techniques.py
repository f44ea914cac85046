"""One trained network with each of the three techniques on and off."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from engines import AREA, AREA_HEADER, COUNTS, ROWS, SPIKES, Commands, Row, area_cells
from measuring import times

from snnrtl.errors import CheckError
from snnrtl.flows.network.folder import folder_files, read_folder, stored_design, write_folder
from snnrtl.flows.reports.table import Table
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.shared.layer import LayerSpec
from snnrtl.tb.common.arrays import Array

STEPS, CHIPS = 255, 2
STEPPED_IMAGES = 3  # on Verilator; each takes as long as a hundred in count mode
_COUNTS = ROWS["counts"]
_STEPS = Row("", SPIKES, "--packing xc7", "--from sinabs")
_MESH = f"{_STEPS.options} --mesh 2x2 --chips {CHIPS}x1"


class Variant(NamedTuple):
    row: Row
    lookup: Mapping[str, Any] | None = None  # what changes in the plan's lookup convolutions


VARIANTS = {
    "counts": Variant(_COUNTS),
    "steps": Variant(_STEPS),
    "luts": Variant(_COUNTS, {"tables": "luts"}),
    "adders": Variant(_COUNTS, {"tables": "luts", "arrangement": "sum"}),
    "merged": Variant(_STEPS._replace(options=_MESH)),
    "unicast": Variant(_STEPS._replace(options=f"{_MESH} --targets-per-packet 1")),
}
# For each technique, its variants; the last is without it.
TECHNIQUES = {
    "compressed integration": {"counts": "on: count mode", "steps": "off: 255 rate-coded steps"},
    "lookup convolution": {
        "counts": "on: as planned",
        "luts": "on: all tables in LUTs",
        "adders": "off: `arrangement=sum`",
    },
    "packet aggregation": {"merged": "on: shared packets", "unicast": "off: a packet a spike"},
}


def _rebuild(folder: Path, lookup: Mapping[str, Any]) -> None:
    """The same plan with other lookup convolutions, which no option of `compile` chooses."""
    compiled, layers = read_folder(folder), list[LayerSpec]()
    for layer in compiled.spec.layers:
        is_lookup = type(layer) is ConvLayerSpec and layer.parallel is None
        layers.append(replace(layer, **lookup) if is_lookup else layer)
    spec = replace(compiled.spec, layers=tuple(layers))
    if "arrangement" in lookup and spec == compiled.spec:
        raise CheckError("the plan has no lookup convolution to compare")
    design = stored_design(spec, folder, compiled.design.module)
    files = folder_files(compiled._replace(design=design, spec=spec), {})
    write_folder(folder, design.module, files)


def _measure(name: str, arrays: Mapping[str, Array]) -> dict[str, Any]:
    """An image's cycles and link bits, and the area of all chips."""
    row, lookup = VARIANTS[name]
    commands = Commands(f"techniques-{name}", row)
    commands.compile()
    if lookup:
        _rebuild(commands.folder / "net", lookup)
    run = commands.run({"x": arrays["x"][: None if row is _COUNTS else STEPPED_IMAGES]}).record
    chips = [["--chip", str(n)] for n in range(CHIPS)] if "--chips" in row.options else [[]]
    areas = [commands.synth(*chip).record for chip in chips]
    # No hardware changes an output, so each mode's accuracy is measured once.
    scored = commands.run(arrays, on="model").record if name in ("counts", "steps") else {}
    return {
        "accuracy": scored.get("accuracy"),
        **{key: (run[key] or 0) / run["transactions"] for key in ("cycles", "link_bits")},
        **{key: sum(area[key] for area in areas) for key in AREA},
    }


def tables(rng: np.random.Generator) -> Iterator[tuple[str, Table]]:
    counts = {name: COUNTS().unseen[name] for name in ("x", "labels")}
    pixels = counts["x"].reshape(len(counts["x"]), 1, -1)
    draws = rng.integers(0, STEPS, (len(pixels), STEPS, pixels.shape[2]), np.uint8)
    spikes = counts | {"x": draws < pixels}
    found = {
        name: _measure(name, counts if each.row is _COUNTS else spikes)
        for name, each in VARIANTS.items()
    }
    rows = []
    for technique, variants in TECHNIQUES.items():
        costs = [found[name]["luts"] * found[name]["cycles"] for name in variants]
        for (name, words), cost in zip(variants.items(), costs, strict=True):
            own = found[name]
            accuracy = found["counts" if VARIANTS[name].row is _COUNTS else "steps"]["accuracy"]
            bits = f"{own['link_bits']:,.0f}" if own["link_bits"] else ""
            figures = f"{accuracy:.0f} %", f"{own['cycles']:,.0f}", bits, *area_cells(own)
            rows.append([technique, words, *figures, times(costs[-1], cost)])
    header = "technique", "built", "accuracy", "cycles an image", "link bits an image", *AREA_HEADER
    yield "techniques", Table((*header, "times fewer LUTs x cycles"), rows, plain=True)
