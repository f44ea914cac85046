"""Lists of constants that repeat over the values of a step, so that a channel's stands once."""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import lcm

from snnrtl.errors import InputError
from snnrtl.spec.values import bits_for, span, wholes

MOST_PRODUCT_BITS = 62  # the models then stay exact in 64-bit numbers
_BITS_OF_1024_ROWS = 18

Column = bytes  # one bit of each word of a table


def check_repeating(
    name: str, constants: Sequence[int], allowed: range, size: int, what: str = "values of a step"
) -> None:
    if size % len(constants):
        raise InputError(
            f"{name} has {len(constants)} values; allowed: a divisor of the {size} {what}"
        )
    wholes(name, constants, allowed)


def table_words(lanes: int, lists: Iterable[Sequence[int]]) -> int:
    """The beats after which every lane's constants repeat."""
    return lcm(lanes, *map(len, lists)) // lanes


def table_columns(values: Sequence[int], lanes: int, words: int) -> list[list[Column]]:
    """For each lane, each bit of its entries of one list."""
    bits = range(max(1, bits_for(span(min(values), max(values)))))
    period = table_words(lanes, [values])
    entries = list(values) * (lanes * period // len(values))
    return [
        [bytes(each >> n & 1 for each in entries[lane::lanes]) * (words // period) for n in bits]
        for lane in range(lanes)
    ]


def varying_columns(fields: Iterable[list[list[Column]]]) -> list[Column]:
    """Those that a table must hold, each once."""
    columns = dict.fromkeys(column for lanes in fields for column in chain(*lanes))
    return [column for column in columns if 0 in column and 1 in column]


def rows_for_block_ram(width: int) -> int:
    """Those of the fewest blocks that are so wide. Synthesis takes none for a table far shorter."""
    return 1024 if width <= _BITS_OF_1024_ROWS else 512
