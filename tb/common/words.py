"""`Port.pack` and `Port.unpack` for many beats at once. A word is a row of big-endian bytes."""

import numpy as np

from snnrtl.spec.ports import Field, Port
from snnrtl.tb.common.arrays import Array, Arrays


def whole_bytes(bits: int) -> int:
    return -(-bits // 8)


def pack_words(port: Port, fields: Arrays, size: int) -> Array:
    """Each beat as `size` bytes. The values must be 64-bit integers, in range."""
    beats = len(next(iter(fields.values())))
    bits = np.zeros((beats, 8 * size), np.uint8)
    for field in port.fields:
        low, width = port.places[field.name]
        lanes = np.ascontiguousarray(fields[field.name], "<i8").reshape(beats, -1, 1)
        used = lanes.view(np.uint8)[..., : whole_bytes(field.bits)]
        spread = np.unpackbits(used.ravel(), bitorder="little").reshape(*used.shape[:2], -1)
        bits[:, low : low + width] = spread[..., : field.bits].reshape(beats, width)
    return np.packbits(bits.ravel(), bitorder="little").reshape(beats, size)[:, ::-1]


def unpack_words(port: Port, words: Array) -> dict[str, Array]:
    bits = np.unpackbits(words[:, ::-1], axis=1, bitorder="little")
    return {
        field.name: _read_field(field, bits[:, low : low + field.width])
        for field in port.fields
        for low in [port.places[field.name].low]
    }


def _read_field(field: Field, bits: Array) -> Array:
    lanes = bits.reshape(len(bits), field.lanes or 1, field.bits)
    wide = np.zeros((*lanes.shape[:2], 8), np.uint8)
    wide[..., : whole_bytes(field.bits)] = np.packbits(lanes, axis=2, bitorder="little")
    values: Array = wide.view("<i8")[..., 0]
    if field.signed:
        values = values << 64 - field.bits >> 64 - field.bits
    return values if field.lanes else values[:, 0]
