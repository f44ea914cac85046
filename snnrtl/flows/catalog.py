"""The blocks and their named configurations. Every flow, test and table reads this."""

import json

from snnrtl.errors import InputError
from snnrtl.flows.design import Block
from snnrtl.spec.aggregator import AggregatorSpec
from snnrtl.spec.chip_link import ChipLinkSpec
from snnrtl.spec.conv_layer import ConvLayerSpec
from snnrtl.spec.count_conv import CountConvSpec
from snnrtl.spec.deaggregator import DeaggregatorSpec
from snnrtl.spec.delay_layer import DelayLayerSpec
from snnrtl.spec.dense_layer import DenseLayerSpec
from snnrtl.spec.encoder import EncoderSpec
from snnrtl.spec.event_conv_layer import EventConvLayerSpec
from snnrtl.spec.event_dense_layer import EventDenseLayerSpec
from snnrtl.spec.event_neuron_layer import EventNeuronLayerSpec
from snnrtl.spec.event_pool_layer import EventPoolLayerSpec
from snnrtl.spec.fan_out_table import FanOutTableSpec
from snnrtl.spec.global_pool_layer import GlobalPoolLayerSpec
from snnrtl.spec.integrator import IntegratorSpec
from snnrtl.spec.line_buffer import LineBufferSpec
from snnrtl.spec.link import LinkSpec
from snnrtl.spec.lut_conv import LutConvSpec
from snnrtl.spec.merger import MergerSpec
from snnrtl.spec.mesh import MeshSpec
from snnrtl.spec.mesh_network import MeshNetworkSpec
from snnrtl.spec.network import NetworkSpec
from snnrtl.spec.neuron_layer import NeuronLayerSpec
from snnrtl.spec.pipeline import PipelineSpec
from snnrtl.spec.pool import PoolSpec
from snnrtl.spec.pool_layer import PoolLayerSpec
from snnrtl.spec.rate_integrator import RateIntegratorSpec
from snnrtl.spec.readout_layer import ReadoutLayerSpec
from snnrtl.spec.recurrent_layer import RecurrentLayerSpec
from snnrtl.spec.repeat_layer import RepeatLayerSpec
from snnrtl.spec.router import RouterSpec
from snnrtl.spec.scale_layer import ScaleLayerSpec
from snnrtl.spec.slice_layer import SliceLayerSpec

_WIDE_KERNEL = "weights=-128,127,-77,45,101,-3,64,-110,19"
_KERNEL_5X5 = "weights=" + ",".join(str(tap * 37 % 61 - 30) for tap in range(25))
_THREE_KERNELS = "kernels=3 weights=" + ",".join(str(tap**2 * 29 % 256 - 128) for tap in range(27))


def _layers(*layers: str) -> str:
    """Each as its kind, then NAME=VALUE words."""
    items = [(kind, dict(w.split("=") for w in words)) for kind, *words in map(str.split, layers)]
    return "layers=" + json.dumps(items, separators=(",", ":"))


_BLOCKS = (
    Block(
        "encoder",
        "counts raw spike trains, and saturates with a flag",
        EncoderSpec,
        {
            "single_spike": "inputs=1 max_count=1",
            "max300": "inputs=3 max_count=300",
            "max1023": "inputs=2 max_count=1023",
        },
        graded=("default", "max300"),
    ),
    Block(
        "pool",
        "max or sum pooling on counts",
        PoolSpec,
        {
            "max3x3": "inputs=9 max_count=300",
            "max_signed": "inputs=5 signed=true",
            "sum": "mode=sum",
            "sum3x3_signed": "inputs=9 mode=sum signed=true max_count=1023",
        },
        graded=("default", "sum3x3_signed"),
    ),
    Block(
        "integrator",
        "compressed integration: counts times weights, one digit a cycle",
        IntegratorSpec,
        {
            "radix2_msb_packed": "order=msb packing=xc7",
            "radix2_lsb_signed": "inputs=9 signed=true",
            "radix4_max300": "inputs=5 radix=4 order=msb max_count=300",
            "radix8_signed": "inputs=3 radix=8 order=msb signed=true weight_bits=16",
            "radix8_lsb_max1023": "inputs=9 radix=8 max_count=1023 weight_bits=4",
            "radix16_lsb_signed": "inputs=4 radix=16 signed=true max_count=1023",
            "single_spike": "inputs=1 max_count=1 weight_bits=2",
            "lookup": "arrangement=auto load=serial packing=xc7",
            "lookup_radix4": "inputs=9 arrangement=4+4+1 radix=4 stages=1 weight_bits=5",
        },
        graded=("default", "radix16_lsb_signed", "lookup_radix4"),
    ),
    Block(
        "rate_integrator",
        "the rate-coded baseline: one position of the trains a cycle",
        RateIntegratorSpec,
        {
            "short_trains": "inputs=9 max_count=5",
            "single_spike": "inputs=1 max_count=1",
            "lookup": "inputs=6 max_count=7 arrangement=auto load=serial",
        },
        graded=("short_trains", "default"),
    ),
    Block(
        "lut_conv",
        "lookup convolution of a window of spikes, and the comparator",
        LutConvSpec,
        {
            "4+4+1": f"arrangement=4+4+1 {_WIDE_KERNEL} threshold=64",
            "9": f"arrangement=9 {_WIDE_KERNEL} threshold=-77",
            "sum": f"arrangement=sum {_WIDE_KERNEL} threshold=19",
            "5x5": f"{_KERNEL_5X5} weight_bits=6 threshold=10",
            "4+4+1_loadable": "arrangement=4+4+1 loadable=true threshold=-1",
            "4+5_loadable": "arrangement=4+5 loadable=true threshold=100",
            "9_loadable": "arrangement=9 loadable=true",
            "sum_loadable": "arrangement=sum loadable=true threshold=1",
            "packed_bank": f"{_THREE_KERNELS} packing=xc7 threshold=30",
            "packed_5x5": f"{_KERNEL_5X5} weight_bits=6 packing=xc7",
            "loadable_bank": "kernels=3 taps=9 loadable=true packing=xc7 threshold=-20",
            "serial_bank": "kernels=2 taps=5 loadable=true load=serial arrangement=sum stages=2",
        },
        graded=("default", "9", "4+4+1_loadable", "loadable_bank"),
    ),
    Block(
        "count_conv",
        "fixed kernels on a window of counts: bit planes through lookup units",
        CountConvSpec,
        {
            "packed_bank": f"{_THREE_KERNELS} packing=xc7",
            "radix8": f"{_WIDE_KERNEL} radix=8 max_count=300 skip_empty=false",
            "radix256": f"{_WIDE_KERNEL} radix=256 packing=xc7",
        },
        graded=("default", "radix8"),
    ),
    Block(
        "line_buffer",
        "pixels to windows: any kernel, stride and padding",
        LineBufferSpec,
        {
            "padded": "height=5 width=7 padding=1 channels=2 value_bits=3",
            "strided": "height=9 width=8 kernel=2x5 stride=3x2 padding=0x2",
            "pointwise": "height=2 width=1 kernel=1",
        },
        graded=("padded", "strided"),
    ),
    Block(
        "aggregator",
        "packs a request's targets into the least number of packets",
        AggregatorSpec,
        {
            "compact": "format=compact targets_per_packet=3",
            "unicast": "targets_per_packet=1 format=compact",
            "tiny": "targets_per_packet=4 capacity=2 chip_bits=0 core_bits=2 axon_bits=1",
            "wide": "targets_per_packet=16 capacity=5 chip_bits=32 core_bits=32 axon_bits=13",
        },
        graded=("compact", "default"),
    ),
    Block(
        "deaggregator",
        "turns packets back into axon events",
        DeaggregatorSpec,
        {
            "compact": "format=compact targets_per_packet=3",
            "unicast": "targets_per_packet=1 format=compact",
            "wide": "targets_per_packet=9 chip_bits=0 core_bits=32 axon_bits=13",
        },
        graded=("default", "compact"),
    ),
    Block(
        "pipeline",
        "all three techniques: an image in, axon events out",
        PipelineSpec,
        {
            "small": "height=9 width=12 padding=1 max_count=15 arrangement=4+4+1 pool_mode=sum "
            "threshold=8 tile=2 targets_per_packet=3 format=compact",
            "tight": "height=6 width=8 padding=1 max_count=3 weight_bits=3 threshold=3 "
            "weights=3,-1,1,-4,2,-3,1,3,-2,-3,1,2,3,-4,1,-1,-2,3 tile=2 targets_per_packet=3 "
            "capacity=2 chip_bits=1 core_bits=2 axon_bits=6",
            "strided": "height=8 width=11 kernel=2x3 stride=1x2 weights=-128,127,5,-9,77,1 "
            "arrangement=sum pool=1 threshold=0 fan_out=5 tile=3 capacity=2",
        },
        graded=("tight",),
    ),
    Block(
        "conv_layer",
        "a network's convolution: maps of counts in, sums out",
        ConvLayerSpec,
        {
            "grouped": "height=3 width=5 kernel=1x2 stride=1x2 channels=4 groups=2 max_input=5 "
            "weight_bits=4",
            "in_ram": "height=2 width=3 kernel=2x3 padding=0x1 kernels=4 max_input=20 radix=4 "
            "weight_bits=3 tables=ram output_lanes=2",
            "on_events": "height=2 width=2 channels=2 kernels=3 padding=1 parallel=2 "
            "table_inputs=2",
            "banks": "height=3 width=2 channels=4 kernels=2 kernel=2x2 padding=1 stride=2x1 "
            "weight_bits=3 parallel=2 input_lanes=2 output_lanes=2 banks=2 packing=xc7",
        },
        graded=("default", "in_ram", "grouped", "banks"),
    ),
    Block(
        "dense_layer",
        "a network's dense layer, event-driven",
        DenseLayerSpec,
        {
            "counts": "inputs=6 input_lanes=3 outputs=7 parallel=3 max_input=11 weight_bits=4",
            "one_beat": "inputs=5 input_lanes=5 outputs=4 output_lanes=2 parallel=2 max_input=3 "
            "banks=3 packing=xc7",
            "tables": "inputs=16 input_lanes=8 outputs=3 weight_bits=4 banks=2 table_inputs=2",
        },
        graded=("default", "counts", "tables", "one_beat"),
    ),
    Block(
        "event_conv_layer",
        "a network's convolution on events: only windows with spikes take cycles",
        EventConvLayerSpec,
        {
            "banks": "height=3 width=3 channels=1 kernels=4 padding=1 banks=3 output_lanes=2 "
            "parallel=4 max_input=3 multiples=2 weight_bits=4",
            "strided": "height=6 width=4 channels=2 groups=2 kernel=3x1 stride=2x3 banks=2 "
            "parallel=1 backlog=1 weight_bits=4",
            "one_row": "height=2 width=3 channels=3 kernels=3 kernel=1x2 max_input=2 weight_bits=4",
        },
        graded=("default", "banks"),
    ),
    Block(
        "event_dense_layer",
        "a network's dense layer on events",
        EventDenseLayerSpec,
        {
            "counts": "inputs=5 outputs=6 output_lanes=2 parallel=4 max_input=7 multiples=2 "
            "weight_bits=4",
            "one_pass": "inputs=3 outputs=2 weight_bits=3",
        },
        graded=("default", "counts"),
    ),
    Block(
        "pool_layer",
        "a network's sum or max pooling, before or after the neurons",
        PoolLayerSpec,
        {
            "signed": "height=3 width=4 channels=1 kernel=2x3 stride=2x1 padding=0x1 "
            "min_input=-128 max_input=127",
            "max_spikes": "mode=max height=2 width=4 lanes=1",
            "max_padded": "mode=max height=2 width=3 kernel=2 stride=2x1 padding=1x0 "
            "min_input=-6 max_input=7",
        },
        graded=("default", "signed", "max_spikes", "max_padded"),
    ),
    Block(
        "event_pool_layer",
        "the same pooling on streams of events",
        EventPoolLayerSpec,
        {
            "signed": "height=2 width=5 channels=5 kernel=1x2 stride=1x2 min_input=-8 max_input=7",
            "max_spikes": "mode=max height=1 width=2 channels=65 kernel=1x2 stride=1x2",
            "max_signed": "mode=max height=5 width=2 lanes=2 min_input=-6 max_input=7",
        },
        graded=("default", "signed", "max_signed"),
    ),
    Block(
        "global_pool_layer",
        "a network's pooling of whole maps, with an accumulator for each channel",
        GlobalPoolLayerSpec,
        {
            "currents": "pixels=3 channels=8 lanes=2 min_input=-20 max_input=21",
            "max_spikes": "mode=max channels=2 lanes=2",
            "max_currents": "mode=max pixels=2 channels=6 min_input=-8 max_input=7",
        },
        graded=("currents", "max_currents"),
    ),
    Block(
        "delay_layer",
        "a network's delays, in whole steps, with one for each value",
        DelayLayerSpec,
        {"lanes": "size=4 lanes=4 delays=5,1,5,2 min_input=-4 max_input=3"},
        graded=("default", "lanes"),
    ),
    Block(
        "neuron_layer",
        "a network's neurons: IF, LIF, CubaLIF, I and LI",
        NeuronLayerSpec,
        {
            "synaptic": "neurons=4 lanes=2 fire=at reset=value synapse_decay=11,13,4,2 rest=-2 "
            "reset_value=-6,9,5,-10 decay=9,10,22,21 threshold=85,77,42,50 fraction_bits=1",
            "subtract": "neurons=24 reset=subtract threshold=30,41,55 bias=3,-4 decay=17",
            "multi": "neurons=3 fire=multi reset=soft floor=-7,-26,0 decay=16 threshold=7,10,25 "
            "max_count=6",
            "late": "neurons=2 reset=late reset_value=-3",
            "counting": "neurons=2 fire=multi reset=soft decay=0 threshold=3 bias=5 max_count=15",
            "readout": "neurons=2 fire=never reset=none",
            "potentials": "neurons=1 reset=soft emits=potentials synapse_decay=8 "
            "current_is_late=true",
            "adaptive": "neurons=2 fire=at reset=soft decay=8 threshold=20,30 "
            "adaptation_step=16,9 adaptation_decay=12,8",
            "peaks": "neurons=1 reset=value emits=peaks",
            "repeating": "neurons=2 fire=multi reset=soft decay=15 threshold=5,9 max_count=10 "
            "divider_bits=2",
            "table": "neurons=4 lanes=2 fire=multi reset=soft decay=0 threshold=9,21,13,30 "
            "fraction_bits=1 max_count=11 divider_bits=2 divides_by_table=true",
        },
        graded=("default", "synaptic", "multi", "adaptive", "repeating", "table"),
    ),
    Block(
        "event_neuron_layer",
        "a network's neurons on events: it visits only those that can change",
        EventNeuronLayerSpec,
        {
            "repeating": "neurons=64 lanes=2 fire=multi reset=soft decay=16 threshold=14,25,17,31 "
            "floor=-14,-25,-3,0 max_count=3 divider_bits=0",
            "leaky": "neurons=96 decay=12",
            "biased": "neurons=9 reset=value bias=30,0,-2 decay=8",
        },
        graded=("biased", "repeating", "leaky"),
    ),
    Block(
        "recurrent_layer",
        "a network's neurons, with their spikes fed back",
        RecurrentLayerSpec,
        {
            "multi": "neurons=4 lanes=2 parallel=2 fire=multi reset=soft max_count=3 "
            "threshold=20,31 synapse_decay=6",
            "passes": "neurons=4 parallel=1 weight_bits=4 threshold=9,6 state_bits=6 decay=13 "
            "min_input=-16 max_input=15 weights=7,-8,3,5,-3,6,-7,1,2,4,-5,-8,-6,-1,7,4",
            "banks": "neurons=12 lanes=6 parallel=6 banks=2 threshold=9 weight_bits=4",
        },
        graded=("passes",),
    ),
    Block(
        "scale_layer",
        "multiplies a network's values by constants, and adds an offset",
        ScaleLayerSpec,
        {"table": "size=4 lanes=2 factors=7,-5,13,-16 shift=2 offset=243"},
        graded=("table",),
    ),
    Block(
        "slice_layer",
        "keeps one run of each step's values",
        SliceLayerSpec,
        {"tail": "size=6 start=2 outputs=4 lanes=2 min_input=-3 max_input=5"},
    ),
    Block(
        "repeat_layer",
        "gives each step several times, so that what is constant is computed once",
        RepeatLayerSpec,
        {"one_beat": "size=2 lanes=2 steps=2 min_input=-4 max_input=3"},
    ),
    Block(
        "readout_layer",
        "gives one step for a sample: a sum, or a maximum, over its steps",
        ReadoutLayerSpec,
        {"max": "mode=max size=2 lanes=2 first=1 stop=4 min_input=-6 max_input=7"},
        graded=("default", "max"),
    ),
    Block(
        "network",
        "a graph of layers; `snnrtl compile` makes one from a trained network",
        NetworkSpec,
        {
            "maps": _layers(
                "conv_layer height=4 width=4 channels=1 kernel=2 padding=1x0 weight_bits=4",
                "neuron_layer neurons=30 threshold=5,3 state_bits=6",
                "pool_layer height=5 width=3 channels=2 stride=2x1",
                "dense_layer inputs=8 input_lanes=4 outputs=3 weight_bits=4",
                "recurrent_layer neurons=3 threshold=9 bias=6 weight_bits=3",
            ),
            "clamped": _layers(
                "neuron_layer neurons=4 lanes=2 min_input=-5 max_input=5 state_bits=5 "
                "synapse_decay=8 threshold=3 fire=multi reset=soft max_count=2"
            ),
            "skip": "sources=[[-1],[0],[0],[1,2],[3],[4],[4,5],[6],[7]] "
            + _layers(
                "repeat_layer size=8 steps=2",
                "conv_layer height=4 width=2 channels=1 kernels=1 kernel=3x1 padding=1x0 "
                "weights=1,2,-1",
                "scale_layer size=8 factors=3",
                "join_layer shifts=1,0",
                "neuron_layer neurons=8 threshold=6",
                "delay_layer size=8 delays=1",
                "join_layer mode=concat pixels=8 lanes=2",
                "global_pool_layer pixels=8 channels=2 lanes=2",
                "readout_layer size=2 stop=2",
            ),
            "loop": "sources=[[-1],[6],[1],[0,2],[3],[4],[5],[-1],[4,7]] "
            + _layers(
                "slice_layer size=3 outputs=2 max_input=3",
                "feedback_layer size=1 max_input=3",
                "dense_layer inputs=1 input_lanes=1 outputs=2 weights=-4,-1",
                "join_layer",
                "neuron_layer neurons=2 threshold=2",
                "dense_layer inputs=2 input_lanes=2 outputs=1 weights=1,1",
                "neuron_layer neurons=1 threshold=1 decay=0 reset=none",
                "slice_layer size=3 start=2 outputs=1",
                "join_layer mode=concat",
            ),
            "events": "input_lanes=2 "
            + _layers(
                "event_conv_layer height=2 width=3 channels=1 kernel=1x2 weights=2,-2,0,3",
                "event_neuron_layer neurons=8 lanes=2 threshold=2 reset=soft decay=16 state_bits=5",
                "event_pool_layer height=2 width=2 channels=2 lanes=2",
                "scale_layer size=2 factors=2",
                "event_dense_layer inputs=2 outputs=2 weights=1,-1,2,1",
            ),
        },
        graded=("default", "clamped", "events"),
    ),
    Block(
        "fan_out_table",
        "turns a firing neuron into its request",
        FanOutTableSpec,
        {"fixed": "neurons=4 fan_out=2 chip_bits=0 core_bits=3 table=5,-1,2047,9,-1,-1,-1,1024"},
    ),
    Block(
        "link",
        "packets as flits, without their trailing invalid segments",
        LinkSpec,
        {
            "narrow": "flit_bits=5 targets_per_packet=3 format=compact chip_bits=1 core_bits=3",
            "wide": "flit_bits=63 targets_per_packet=4",
        },
        graded=("default", "narrow"),
    ),
    Block(
        "merger",
        "a step's spikes as lists, bitmaps and markers on a link, and back",
        MergerSpec,
        {"by_request": "scope=request targets_per_packet=4 capacity=2"},
    ),
    Block(
        "router",
        "dimension-ordered routing of flits, with fair arbitration",
        RouterSpec,
        {"shallow": "depth=3 flit_bits=30 chip=87 core=684"},
        graded=("shallow",),
    ),
    Block(
        "mesh",
        "routers in a grid, addressed by chip and core",
        MeshSpec,
        {"two_chips": "size=3x1 chips=2x1 depth=3 flit_bits=30 dropped_bits=4"},
        graded=("two_chips",),
    ),
    Block(
        "chip_link",
        "a narrow, credit-based link between chips with unrelated clocks",
        ChipLinkSpec,
        {
            "wide": "flit_bits=7 credits=4 delay=0",
            "two_ends": "loopback=false flit_bits=7 link_bits=3 credits=4",
        },
    ),
    Block(
        "mesh_network",
        "a network on the cores of a mesh; `snnrtl compile --mesh` makes one",
        MeshNetworkSpec,
        {
            "split": "size=3x1 core_neurons=2 scope=request "
            + _layers(
                "dense_layer inputs=3 input_lanes=3 outputs=4 weight_bits=4 max_input=2",
                "neuron_layer neurons=4 threshold=4,6 bias=3 fire=multi reset=soft max_count=3",
            ),
            "events": "targets_per_packet=2 "
            + _layers("event_pool_layer height=2 width=2 channels=13 max_input=300"),
        },
    ),
)
BLOCKS = {block.name: block for block in _BLOCKS}


def find_block(name: str) -> Block:
    if name not in BLOCKS:
        raise InputError(f"unknown block {name!r}; allowed: {', '.join(BLOCKS)}")
    return BLOCKS[name]
