"""Where a JPEG's pixel data ends, for files and streams that do not say so properly."""

import re
from typing import NamedTuple

START = b"\xff\xd8\xff"
END = b"\xff\xd9"

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # within a scan, FF is followed only by 0 or by a restart number
_START_OF_IMAGE, _END_OF_IMAGE, _START_OF_SCAN = 0xD8, 0xD9, 0xDA
_FRAMES, _PROGRESSIVE_FRAMES = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA), (0xC2, 0xCA)
_COEFFICIENTS = 64  # of a block


class Extent(NamedTuple):
    end: int | None  # the offset of the marker that ends the picture, or None if the data stops first
    has_last_scan: bool


def extent(data: bytes | bytearray) -> Extent:
    """Follow the JPEG that `data` begins with, until its scans have given every coefficient of every colour.

    Segments are passed over by their length, since one may hold a thumbnail, which is a JPEG too.
    """
    position, missing, progressive = 2, None, False
    while marker := _MARKER.search(data, position):
        kind = data[marker.start() + 1]
        if missing == 0 or kind in (_START_OF_IMAGE, _END_OF_IMAGE):
            return Extent(marker.start(), missing == 0)
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if position > len(data):
            break
        if kind in _FRAMES and position > marker.end() + 7:
            missing, progressive = data[marker.end() + 7] * _COEFFICIENTS, kind in _PROGRESSIVE_FRAMES
        elif kind == _START_OF_SCAN and missing and position > marker.end() + 5:
            colours, (first, last, precision) = data[marker.end() + 2], data[position - 3 : position]
            if not progressive:
                missing -= colours * _COEFFICIENTS
            elif precision % 16 == 0:  # it gives their lowest bit
                missing -= colours * (last - first + 1)
    return Extent(None, missing == 0)


def ended(data: bytes, filler: int) -> bytes:
    """Return a JPEG that stops in its last scan, with filler and an end marker added.

    A decoder reads the filler only if pixels are missing. So the picture is whole if two fillers give the same one.
    """
    filling = bytes([filler]) * 64
    data = data.rstrip(b"\xff")  # it would make a marker of the filler
    return data + b"".join(filling + bytes([0xFF, restart]) for restart in range(0xD0, 0xD8)) + END
