from dataclasses import dataclass

from snnrtl.errors import InputError
from snnrtl.spec.base import parameter
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port, last_flag
from snnrtl.spec.rules import Whole
from snnrtl.spec.shared.raster import RasterSpec
from snnrtl.spec.values import unsigned_range

MOST_WINDOW_BITS = 65536


@dataclass(frozen=True, kw_only=True)
class LineBufferSpec(RasterSpec):
    channels: int = parameter(1, Whole(1, 1024), "values in a pixel")
    value_bits: int = parameter(8, Whole(1, 32), "width of one value")

    def check(self) -> None:
        super().check()
        if (bits := self.raster.taps * self.channels * self.value_bits) > MOST_WINDOW_BITS:
            raise InputError(
                f"a window would take {bits} bits; allowed: at most {MOST_WINDOW_BITS}. "
                "Lower kernel, channels or value_bits"
            )

    @property
    def value_range(self) -> range:
        return unsigned_range(self.value_bits)

    def list_ports(self) -> list[Port]:
        values, lanes = self.value_range, self.raster.taps * self.channels
        pixel = Field(
            "pixel", values, "one pixel's channels; pixels come row by row", self.channels
        )
        window = Field("window", values, "by row, then column, then channel", lanes)
        return [
            Port(DATA_IN, (pixel,)),
            Port(DATA_OUT, (window, last_flag("the image's last window"))),
        ]
