"""Images as flat lists of pixels, row by row."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import islice, product
from random import Random
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from snnrtl.errors import InputError
from snnrtl.models.line_buffer import windows
from snnrtl.spec.shared.raster import Raster
from snnrtl.tb.common.arrays import Array

Item = TypeVar("Item")


def in_rows(items: Sequence[Item], width: int) -> list[Sequence[Item]]:
    return [items[first : first + width] for first in range(0, len(items), width)]


def check_image_cost(cost: int, most: int, unit: str) -> None:
    """A model holds one whole image, with all that follows from it."""
    if cost > most:
        raise InputError(
            f"one image would take {cost:,} {unit} to check; allowed: at most {most:,}. "
            "Lower height or width: only the Verilog can be had at this size"
        )


def pixels_for_windows(raster: Raster, count: int) -> int:
    """How many pixels must come before the first `count` windows of an image are whole."""
    height, width = raster.rows.size, raster.columns.size
    numbered = in_rows(range(1, height * width + 1), width)
    return max(map(max, islice(windows(raster, numbered, 0), count)))


def draw_raster(rng: Random, largest: int) -> dict[str, Any]:
    kernel = rng.randint(1, 4), rng.randint(1, 4)
    return {
        "height": rng.randint(2, largest),
        "width": rng.randint(2, largest),
        "kernel": kernel,
        "stride": (rng.randint(1, 3), rng.randint(1, 3)),
        "padding": tuple(rng.randrange(side) for side in kernel),
    }


def fashion_mnist() -> dict[str, Array]:
    """The shipped images by name, each 28x28 counts out of 255. See `data/README.md`."""
    images = {}
    for entry in sorted(files("snnrtl.tb.data").iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".png"):
            with entry.open("rb") as file:
                images[entry.name.removesuffix(".png")] = np.asarray(Image.open(file))
    return images


def pattern_images(height: int, width: int, bits: int) -> Iterator[list[int]]:
    """Images whose bit planes hold, in 3x3 tiles, all 512 patterns.

    Tiles are cut short where the image is smaller than one.
    """
    rows, columns = min(3, height), min(3, width)
    patterns = list(range(1 << rows * columns))
    while patterns:
        image = [0] * (height * width)
        tops, lefts = range(0, height - rows + 1, rows), range(0, width - columns + 1, columns)
        for top, left, plane in product(tops, lefts, range(bits)):
            pattern = patterns.pop() if patterns else 0
            for tap, (y, x) in enumerate(product(range(rows), range(columns))):
                image[(top + y) * width + left + x] |= (pattern >> tap & 1) << plane
        yield image
