"""FPGAs by name, and what each holds, from its maker's data sheet."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from snnrtl.errors import InputError

# By the names of `Area`.
RESOURCES = {
    "luts": "LUTs",
    "ram_luts": "LUTs for RAM",
    "ffs": "flip-flops",
    "carries": "carry cells",
    "bram18": "18-kbit RAMs",
    "dsps": "DSPs",
}
# What follows a routed part's name: its speed grade, its package and its temperature range.
_ENDING = re.compile(r"(?:-(?P<grade>\d))?(?:-?(?P<package>[A-Z]+\d+)[CI]?)?(?:-?TR)?")
_ECP5_GRADES = ("8", "7", "6")
_ECP5_PACKAGES = {
    "BG381": "CABGA381",
    "MG285": "CSFBGA285",
    "BG256": "CABGA256",
    "TG144": "TQFP144",
    "BG554": "CABGA554",
    "BG756": "CABGA756",
}


class Device(NamedTuple):
    part: str
    target: str
    holds: Mapping[str, float]
    # Of a part that is routed. The first grade and the first package are the default.
    size_option: str = ""
    grades: tuple[str, ...] = ()
    packages: Mapping[str, str] = {}  # nextpnr's name for each
    only_by_name: bool = False  # it is much slower than the rest of its family

    @property
    def name(self) -> str:
        return "-".join([self.part, *self.grades[:1]])

    @property
    def options(self) -> list[str]:
        """Of nextpnr."""
        speed = ["--speed", self.grades[0]] if self.grades else []
        return [self.size_option, "--package", next(iter(self.packages.values())), *speed]

    def lacking(self, area: object) -> list[str]:
        """The resources that it has too few of."""
        return [name for name, most in self.holds.items() if getattr(area, name) > most]


def _holding(*amounts: float) -> dict[str, float]:
    return dict(zip(RESOURCES, amounts, strict=True))


def _xc7(part: str, slices: int, ram_slices: int, bram18: int, dsps: int) -> Device:
    """Only a SLICEM can be RAM or a shift register."""
    holds = _holding(4 * slices, 4 * ram_slices, 8 * slices, slices, bram18, dsps)
    return Device(part, "xc7", holds)


def _ecp5(size: int, luts: int, bram18: int, dsps: int, packages: str) -> Device:
    """A tile of eight LUTs can be one RAM, which takes six of them."""
    holds = _holding(luts, luts // 8 * 6, luts, luts // 2, bram18, dsps)
    sold_in = {name: _ECP5_PACKAGES[name] for name in packages.split()}
    return Device(f"LFE5U-{size}F", "ecp5", holds, f"--{size}k", _ECP5_GRADES, sold_in)


def _ice40(name: str, luts: int, rams: int, dsps: int, packages: str) -> Device:
    """Its RAMs have 4 kbit. An UltraPlus has larger ones too, which cannot start with weights."""
    holds = _holding(luts, 0, luts, luts, rams / 4, dsps)
    sold_in = {each: each.lower() for each in packages.split()}
    return Device(f"iCE40{name}", "ice40", holds, f"--{name.lower()}", (), sold_in)


# For each target that is routed, the smallest first.
DEVICES = (
    _xc7("xc7a15t", 2600, 800, 50, 45),
    _xc7("xc7a25t", 3650, 1250, 90, 80),
    _xc7("xc7a35t", 5200, 1600, 100, 90),
    _xc7("xc7a50t", 8150, 2400, 150, 120),
    _xc7("xc7a75t", 11800, 3568, 210, 180),
    _xc7("xc7a100t", 15850, 4750, 270, 240),
    _xc7("xc7a200t", 33650, 11550, 730, 740),
    _xc7("xc7k70t", 10250, 3350, 270, 240),
    _xc7("xc7k160t", 25350, 8750, 650, 600),
    _xc7("xc7k325t", 50950, 16000, 890, 840),
    _xc7("xc7k355t", 55650, 20350, 1430, 1440),
    _xc7("xc7k410t", 63550, 22650, 1590, 1540),
    _xc7("xc7k420t", 65150, 23750, 1670, 1680),
    _xc7("xc7k480t", 74650, 27150, 1910, 1920),
    _xc7("xc7s25", 3650, 1250, 90, 80),
    _xc7("xc7s50", 8150, 2400, 150, 120),
    _xc7("xc7z010", 4400, 1500, 120, 80),
    _xc7("xc7z020", 13300, 4350, 280, 220),
    _ecp5(25, 24288, 56, 28, "BG381 MG285 BG256 TG144"),
    _ecp5(45, 43848, 108, 72, "BG381 MG285 BG256 TG144 BG554"),
    _ecp5(85, 83640, 208, 156, "BG381 MG285 BG554 BG756"),
    _ice40("UP5K", 5280, 30, 8, "SG48 UWG30")._replace(only_by_name=True),
    _ice40("HX8K", 7680, 32, 0, "CT256 CM225 CB132 BG121"),
)


def find_device(name: str) -> Device:
    """A speed grade and a package may follow the part's name, as in its order number."""
    for device in DEVICES:
        if part := re.match(rf"{device.part}(?!\d)", str(name), re.IGNORECASE):
            return _as_ordered(device, name[part.end() :]) if device.packages else device
    known = ", ".join(device.part for device in DEVICES)
    raise InputError(f"unknown device {name!r:.80}; allowed: {known}")


def _as_ordered(device: Device, ending: str) -> Device:
    """With only the grade and the package that the ending names."""
    found = _ENDING.fullmatch(ending.upper())
    grade, package = found.groups() if found else ("", "")
    grades = tuple(each for each in device.grades if grade in (None, each))
    packages = {key: own for key, own in device.packages.items() if package in (None, key, own)}
    if not packages or (grade and not grades):
        allowed = f"the speed grades {', '.join(device.grades)}, then " * bool(device.grades)
        raise InputError(
            f"there is no {device.part} that ends in {ending!r:.40}; allowed: {allowed}the "
            f"packages {', '.join(device.packages)}"
        )
    return device._replace(grades=grades, packages=packages)
