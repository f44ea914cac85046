"""FPGAs by name, and what each holds, from its maker's data sheet."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from snnrtl.errors import InputError


class Device(NamedTuple):
    part: str
    target: str
    holds: Mapping[str, float]  # by the names of `Area`
    options: str = ""  # of nextpnr
    grade: str = ""

    @property
    def name(self) -> str:
        return self.part + self.grade


def _holding(luts: int, ffs: int, carries: int, bram18: float, dsps: int) -> dict[str, float]:
    return {"luts": luts, "ffs": ffs, "carries": carries, "bram18": bram18, "dsps": dsps}


def _xc7(part: str, slices: int, bram18: int, dsps: int) -> Device:
    return Device(part, "xc7", _holding(4 * slices, 8 * slices, slices, bram18, dsps))


def _ecp5(size: int, luts: int, bram18: int, dsps: int) -> Device:
    holds, options = _holding(luts, luts, luts // 2, bram18, dsps), "--package CABGA381 --speed 8"
    return Device(f"LFE5U-{size}F", "ecp5", holds, f"--{size}k {options}", "-8")


# For each target that is routed, the smallest first.
DEVICES = (
    _xc7("xc7a15t", 2600, 50, 45),
    _xc7("xc7a35t", 5200, 100, 90),
    _xc7("xc7a50t", 8150, 150, 120),
    _xc7("xc7a100t", 15850, 270, 240),
    _xc7("xc7a200t", 33650, 730, 740),
    _xc7("xc7k160t", 25350, 650, 600),
    _xc7("xc7k325t", 50950, 890, 840),
    _xc7("xc7s25", 3650, 90, 80),
    _xc7("xc7s50", 8150, 150, 120),
    _xc7("xc7z010", 4400, 120, 80),
    _xc7("xc7z020", 13300, 280, 220),
    _ecp5(25, 24288, 56, 28),
    _ecp5(45, 43848, 108, 72),
    _ecp5(85, 83640, 208, 156),
    Device("iCE40HX8K", "ice40", _holding(7680, 7680, 7680, 8, 0), "--hx8k --package ct256"),
)


def find_device(name: str) -> Device:
    """A package and a speed grade may follow the part's name."""
    for device in DEVICES:
        if re.match(rf"{device.part}(?!\d)", str(name), re.IGNORECASE):
            return device
    known = ", ".join(device.part for device in DEVICES)
    raise InputError(f"unknown device {name!r:.80}; allowed: {known}")
