from dataclasses import dataclass
from functools import cached_property

from snnrtl.errors import InputError
from snnrtl.spec.aggregator import AggregatorSpec
from snnrtl.spec.base import parameter
from snnrtl.spec.count_conv import CountConvSpec
from snnrtl.spec.lut_conv import THRESHOLDS
from snnrtl.spec.pool import POOL_MODES
from snnrtl.spec.ports import DATA_IN, DATA_OUT, Field, Port, last_flag
from snnrtl.spec.rules import Choice, Numbers, Pair, Whole
from snnrtl.spec.shared.arrangement import ArrangedSpec
from snnrtl.spec.shared.counts import CountSpec
from snnrtl.spec.shared.dot_product import check_result_width
from snnrtl.spec.shared.raster import MOST_KERNEL_SIDE, Axis, Raster, RasterSpec
from snnrtl.spec.values import BIT, product_range, sum_range, wholes

FEATURES_OUT = "m_axis_features"
SPIKES_OUT = "m_axis_spikes"
PACKETS_OUT = "m_axis_packets"

EDGE_KERNELS = (
    *(-1, 0, 1, -2, 0, 2, -1, 0, 1),  # brighter to the right
    *(1, 0, -1, 2, 0, -2, 1, 0, -1),  # brighter to the left
    *(-1, -2, -1, 0, 0, 0, 1, 2, 1),  # brighter below
    *(-1, -1, -1, -1, 8, -1, -1, -1, -1),  # brighter than its surroundings
)


@dataclass(frozen=True, kw_only=True)
class PipelineSpec(AggregatorSpec, ArrangedSpec, CountSpec, RasterSpec):
    weights: tuple[int, ...] = parameter(
        EDGE_KERNELS, Numbers(4096), "the kernels in turn, each row by row; one for each channel"
    )
    pool: tuple[int, int] = parameter(
        (2, 2), Pair(1, MOST_KERNEL_SIDE), "size, and stride, of the pooling window"
    )
    pool_mode: str = parameter(
        "max", POOL_MODES, "what pooling makes of a window, as `mode` in `pool`"
    )
    threshold: int = parameter(200, THRESHOLDS, "a pooled value of this or more is a spike")
    fan_out: int = parameter(
        3, Choice((1, 3, 5, 7)), "a spike reaches fan_out x fan_out windows of the next layer"
    )
    tile: int = parameter(5, Whole(1, 64), "places those windows on cores: tile x tile on each")
    chip_bits: int = parameter(8, Whole(1, 32), "width of a chip number; each channel has a chip")

    def check(self) -> None:
        super().check()
        self.pool_raster.check("pool")
        wholes("weights", self.weights, self.weight_range)
        if len(self.weights) % self.raster.taps:
            raise InputError(
                f"weights has {len(self.weights)} values; allowed: a multiple of the kernel's "
                f"{self.raster.taps} taps"
            )
        self.check_arrangement(self.raster.taps)
        check_result_width(Field("a pooled value", self.pooled_range, ""))
        tile_rows, tile_columns = self.tiles
        for name, bits, needed in (
            ("chip", self.chip_bits, len(self.kernels)),
            ("core", self.core_bits, tile_rows * tile_columns),
            ("axon", self.axon_bits, (self.tile * self.fan_out) ** 2),
        ):
            if needed > 1 << bits:
                raise InputError(
                    f"{name}_bits is {bits}, and the fan-out reaches {needed} {name}s; "
                    f"allowed: at least {(needed - 1).bit_length()}"
                )

    @cached_property
    def convolution(self) -> CountConvSpec:
        return CountConvSpec(
            weights=self.weights,
            kernels=len(self.weights) // self.raster.taps,
            weight_bits=self.weight_bits,
            max_count=self.max_count,
            arrangement=self.arrangement,
            packing=self.packing,
            skip_empty=False,
        )

    @cached_property
    def kernels(self) -> list[tuple[int, ...]]:
        return self.convolution.split(self.weights)

    @property
    def pool_raster(self) -> Raster:
        return Raster(*map(Axis, self.raster.shape, self.pool, self.pool))

    @property
    def tiles(self) -> tuple[int, int]:
        """The rows and columns of cores on each chip."""
        rows, columns = self.pool_raster.shape
        return -(-rows // self.tile), -(-columns // self.tile)

    @property
    def features(self) -> Field:
        values = sum_range(product_range(self.code_range, self.weight_range), self.raster.taps)
        return Field("features", values, "one window's sum with each kernel", len(self.kernels))

    @property
    def pooled_range(self) -> range:
        terms = self.pool_raster.taps if self.pool_mode == "sum" else 1
        return sum_range(self.features.values, terms)

    def list_ports(self) -> list[Port]:
        count = Field("count", self.count_range, "one pixel; pixels come row by row")
        spikes = Field("spikes", BIT, "one pooled position of each channel", len(self.kernels))
        return [
            Port(DATA_IN, (count,)),
            Port(FEATURES_OUT, (self.features, last_flag("the image's last window"))),
            Port(SPIKES_OUT, (spikes, last_flag("the image's last position"))),
            self.packet_port(PACKETS_OUT),
            self.target_port(DATA_OUT),
        ]
