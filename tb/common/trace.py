"""The cocotb module behind the timing diagrams: a short, checked run, with every cycle noted."""

import json
from pathlib import Path
from random import Random
from typing import Any

import cocotb

from snnrtl.tb.common.environment import Environment
from snnrtl.tb.common.pins import Pin
from snnrtl.tb.common.request import requested_bench
from snnrtl.tb.common.traffic import take_cycles
from snnrtl.tb.common.verdicts import TRACE_FILE

_CYCLES = 24


class _Tracer:
    def __init__(self, pins: list[Pin]) -> None:
        self.pins, self.cycles = pins, list[dict[str, str]]()

    def on_edge(self) -> None:
        self.cycles.append({pin.name: pin.text() for pin in self.pins})

    def can_skip_edge(self) -> bool:
        return False


@cocotb.test()
async def trace(dut: Any) -> None:
    bench, rng = requested_bench()[0], Random(1)
    env = Environment(dut, bench, rng, foreign=False)
    await env.reset(2)
    names = (f"{port.name}_{wire}" for port in bench.spec.ports.values() for wire in port.widths)
    env.clocking.observers.append(tracer := _Tracer([Pin(getattr(dut, name)) for name in names]))
    await env.clocking.sleep(2)
    drawn = take_cycles(bench, iter(bench.paced(rng)), _CYCLES)
    settings = [item for item in drawn if item.port not in bench.data_ports]
    await env.send([*settings[:1], *(item for item in drawn if item.port in bench.data_ports)])
    await env.finish()
    Path(TRACE_FILE).write_text(json.dumps(tracer.cycles))
