"""The windows of an image."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from snnrtl.errors import InputError
from snnrtl.spec.shared.raster import Raster

Pixel = TypeVar("Pixel")


def windows(raster: Raster, image: Sequence[Sequence[Pixel]], zero: Pixel) -> Iterator[list[Pixel]]:
    """Each window, row by row, as its pixels, row by row. `zero` lies outside the image."""
    rows, columns = raster
    if len(image) != rows.size or any(len(line) != columns.size for line in image):
        raise InputError(f"the image needs {rows.size} rows of {columns.size} pixels")

    def pixel(y: int, x: int) -> Pixel:
        return image[y][x] if 0 <= y < rows.size and 0 <= x < columns.size else zero

    for row in range(rows.windows):
        for column in range(columns.windows):
            top = row * rows.stride - rows.padding
            left = column * columns.stride - columns.padding
            yield [
                pixel(y, x)
                for y in range(top, top + rows.kernel)
                for x in range(left, left + columns.kernel)
            ]
