"""The shape of an ordered set of addresses, a tree of bitmaps, and what it takes to walk one."""

MOST_DIGIT_BITS = 3


def digit_bits(address_bits: int) -> list[int]:
    """The bits of an address that each level deals with, from the root down."""
    levels = -(-address_bits // MOST_DIGIT_BITS)
    return [(address_bits + n) // levels for n in range(levels)]


def tree_of(addresses: int) -> list[int]:
    """`digit_bits` for so many addresses."""
    return digit_bits(max(1, (addresses - 1).bit_length()))


def full_walk(addresses: int) -> int:
    """The most cycles of a walk: one for each address, and one for each word that holds some."""
    cycles, words = addresses, addresses
    for bits in reversed(tree_of(addresses)):
        words = -(-words >> bits)
        cycles += words
    return cycles
